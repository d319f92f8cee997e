"""Opening an engine, and the short ways to what is done most."""

from __future__ import annotations

import atexit
import os
import weakref
from typing import Any

from . import _native, results
from ._async_operations import AsyncOperations
from ._handle import Scope
from ._operations import Operations
from ._threads import in_thread
from ._values import error_of

Path = str | os.PathLike[str]

_STORES: weakref.WeakSet[_native.Store] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for store in list(_STORES):
        store.close()


class Engine(Operations):
    """A store, in this process or on a server. Any number of threads can share it."""

    remember = Operations.add_memory
    search = Operations.search_memories
    forget = Operations.remove_memory

    def append(
        self, session: str, *messages: Any, if_revision: int | None = None
    ) -> results.Session:
        """Add messages or whole replies to a session: dicts, or an SDK's own objects."""
        return self.append_entries(session, messages, if_revision=if_revision)

    def get_value(self, namespace: str, key: str) -> results.StateValue | None:
        """Get a value of host state, with its revision."""
        return next(iter(self.read_state(namespace, keys=[key])), None)

    def put_value(
        self, namespace: str, key: str, value: bytes | None, *, if_revision: int | None = None
    ) -> int:
        """Put a value of host state, or with None delete it. Gives its revision."""
        if isinstance(value, str):
            raise TypeError("a value is bytes; encode the text first")
        write = {"namespace": namespace, "key": key, "value": value, "if_revision": if_revision}
        return self.write_state([write]).revisions[0]

    @property
    def aio(self) -> AsyncEngine:
        """Its async twin."""
        return AsyncEngine(self._backend, self._scope)

    def close(self) -> None:
        """Finish the writes under way, and let go of the store. That closes every handle on it."""
        self._backend.close()

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncEngine(AsyncOperations):
    """An `Engine` for asyncio. Cancelling a call stops a read, and a write is whole or absent."""

    remember = AsyncOperations.add_memory
    search = AsyncOperations.search_memories
    forget = AsyncOperations.remove_memory

    async def append(
        self, session: str, *messages: Any, if_revision: int | None = None
    ) -> results.Session:
        """Add messages or whole replies to a session: dicts, or an SDK's own objects."""
        return await self.append_entries(session, messages, if_revision=if_revision)

    async def get_value(self, namespace: str, key: str) -> results.StateValue | None:
        """Get a value of host state, with its revision."""
        return next(iter(await self.read_state(namespace, keys=[key])), None)

    async def put_value(
        self, namespace: str, key: str, value: bytes | None, *, if_revision: int | None = None
    ) -> int:
        """Put a value of host state, or with None delete it. Gives its revision."""
        return await in_thread(
            self.blocking.put_value, namespace, key, value, if_revision=if_revision
        )

    @property
    def blocking(self) -> Engine:
        """Its blocking twin."""
        return Engine(self._backend, self._scope)

    async def close(self) -> None:
        """Finish the writes under way, and let go of the store. That closes every handle on it."""
        import asyncio

        await asyncio.to_thread(self._backend.close)

    async def __aenter__(self) -> AsyncEngine:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def blocking(engine: Engine | AsyncEngine) -> Engine:
    return engine if isinstance(engine, Engine) else engine.blocking


def open(
    dir: Path,
    *,
    project: str | None = None,
    user_id: str | None = None,
    workspace: Path | None = None,
    caller: str = "python",
) -> Engine:
    """Open the store in a folder, with its `config.toml`. The first write creates it.

    Args:
        project: Defaults to that of the workspace, if there is one.
        workspace: The folder whose code and frames may be served.
        caller: The name that writes are logged under.
    """
    try:
        store = _native.Store(os.path.expanduser(dir), workspace, caller)
    except _native.Failure as failure:
        raise error_of(failure.args[0]) from None
    _STORES.add(store)
    return Engine(store, Scope(store.project if project is None else project, user_id))


def connect(
    url: str,
    token: str | None = None,
    *,
    project: str | None = None,
    user_id: str | None = None,
    timeout: float = 120,
) -> Engine:
    """Reach the engine of `annal serve`. Nothing is sent until the first call.

    Args:
        url: The server's, or the link that it printed, which has a token.
        project: Defaults to the token's, or else the server's.
        timeout: How many seconds the server may be silent.
    """
    from ._remote import Remote

    return Engine(Remote(url, token, timeout), Scope(project, user_id))


async def open_async(
    dir: Path,
    *,
    project: str | None = None,
    user_id: str | None = None,
    workspace: Path | None = None,
    caller: str = "python",
) -> AsyncEngine:
    """`open`, for asyncio."""
    import asyncio

    return await asyncio.to_thread(
        lambda: open(dir, project=project, user_id=user_id, workspace=workspace, caller=caller).aio
    )


async def connect_async(
    url: str,
    token: str | None = None,
    *,
    project: str | None = None,
    user_id: str | None = None,
    timeout: float = 120,
) -> AsyncEngine:
    """`connect`, for asyncio."""
    return connect(url, token, project=project, user_id=user_id, timeout=timeout).aio
