"""What a sync and an async engine share: where requests go, and whom they are for."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from . import _native
from ._threads import CANCEL, in_thread
from ._values import Page, encode, error_of

if TYPE_CHECKING:
    from ._remote import Remote

T = TypeVar("T")
H = TypeVar("H", bound="Handle")

File = bytes | str | os.PathLike[str]
"""A file's bytes, or its path."""


class Scope(NamedTuple):
    project: str | None
    user: str | None
    idempotency_key: str | None = None


class Owned(Protocol):
    project_id: str | None
    user_id: str | None


def _has_bytes(write: object) -> bool:
    return isinstance(write, dict) and isinstance(write.get("value", ""), bytes | None)


class Handle:
    def __init__(self, backend: _native.Store | Remote, scope: Scope) -> None:
        self._backend, self._scope = backend, scope

    @property
    def project(self) -> str | None:
        """The project that its requests name. Without one, a server uses the token's or its own."""
        return self._scope.project

    @property
    def user_id(self) -> str | None:
        """The end user that its requests are for."""
        return self._scope.user

    def in_project(self: H, project: str) -> H:
        """A handle on the same engine, whose requests are made in this project."""
        return type(self)(self._backend, self._scope._replace(project=project))

    def for_user(self: H, user_id: str) -> H:
        """A handle that sees this end user's things and the shared ones, and writes the user's."""
        if not isinstance(user_id, str):
            raise TypeError(f"a user's id is a str, not {type(user_id).__name__}")
        return type(self)(self._backend, self._scope._replace(user=user_id))

    def with_idempotency_key(self: H, key: str) -> H:
        """A handle for one write that may be repeated. A repeat gives the first result."""
        return type(self)(self._backend, self._scope._replace(idempotency_key=key))

    def _owns(self, thing: Owned) -> bool:
        """Whether it is of exactly the project and user that this handle writes for."""
        project, user, _ = self._scope
        if not isinstance(self._backend, _native.Store):
            rights = self._backend.rights
            project, user = project or rights["project"], user or rights.get("bound_to_user")
        return (thing.project_id, thing.user_id) == (project, user)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(project={self.project!r}, user_id={self.user_id!r})"

    def _call(
        self,
        name: str,
        route: str,
        kind: type[T],
        fields: dict[str, Any],
        file: File | None = None,
    ) -> T:
        # An iterator is read once, and a later page asks again.
        given = ((key, it) for key, it in fields.items() if it is not None)
        fields = {key: list(it) if hasattr(it, "__next__") else it for key, it in given}
        if file is not None and not isinstance(file, bytes):
            with open(file, "rb") as opened:
                file = opened.read()
        if isinstance(self._backend, _native.Store):
            try:
                reply = self._call_embedded(self._backend, name, fields, file)
            except _native.Failure as failure:
                raise error_of(failure.args[0]) from None
        else:
            reply = json.loads(
                self._backend.call(route, encode(fields), self._scope, file, CANCEL.get())
            )
        result = kind(reply)  # type: ignore[call-arg]
        if isinstance(result, Page):
            result._after = lambda cursor: self._call(name, route, kind, fields | cursor)
        return result

    def _call_embedded(
        self, store: _native.Store, name: str, fields: dict[str, Any], file: bytes | None
    ) -> Any:
        """Values of host state can be large, and so go beside the JSON."""
        cancel = it.native if (it := CANCEL.get()) else None
        if name == "read_state":
            text, values = store.read_state(encode(fields), self._scope, cancel)
            page = json.loads(text)
            for stored, value in zip(page["values"], values, strict=True):
                stored |= {} if value is None else {"value": value}
            return page
        if name == "write_state" and all(map(_has_bytes, writes := fields.get("writes", [None]))):
            request = encode(fields | {"writes": [{**it, "value": None} for it in writes]})
            return json.loads(
                store.write_state(request, [it["value"] for it in writes], self._scope, cancel)
            )
        return json.loads(store.call(name, encode(fields), self._scope, file, cancel))

    async def _call_async(
        self, name: str, route: str, kind: type[T], fields: dict[str, Any], file: File | None = None
    ) -> T:
        return await in_thread(self._call, name, route, kind, fields, file)
