"""Running a blocking call for asyncio, so that cancelling its task ends it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from . import _native

if TYPE_CHECKING:
    from socket import socket

P = ParamSpec("P")
T = TypeVar("T")


class Cancel:
    def __init__(self) -> None:
        self.native, self.is_set = _native.Cancel(), False
        self.waits_on: socket | None = None

    def set(self) -> None:
        self.is_set = True
        self.native.set()
        if waits_on := self.waits_on:
            from socket import SHUT_RDWR

            with contextlib.suppress(OSError):
                waits_on.shutdown(SHUT_RDWR)


CANCEL: ContextVar[Cancel | None] = ContextVar("annal_cancel", default=None)


async def in_thread(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    import asyncio

    cancel = Cancel()

    def run() -> T:
        CANCEL.set(cancel)
        return call(*args, **kwargs)

    try:
        return await asyncio.to_thread(run)
    finally:
        cancel.set()
