"""From Python's values to a request's JSON, and from a reply's JSON to results."""

from __future__ import annotations

import binascii
import json
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from . import errors
from ._threads import in_thread

T = TypeVar("T")


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return binascii.b2a_base64(value, newline=False).decode()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Result):
        return value.to_dict()
    if hasattr(value, "model_dump"):
        # An SDK's own object, as that SDK would send it.
        unsent = getattr(value, "__api_exclude__", None)
        options = {"exclude_unset": True, "by_alias": True, "warnings": False}
        return value.model_dump(mode="json", exclude=unsent, **options)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)


def encode(value: Any) -> str:
    try:
        text = _ENCODER.encode(value)
        if not text.isascii():
            text.encode()
    except (TypeError, ValueError) as error:
        hint = "pass whole text, finite numbers, lists, dicts or an SDK's objects"
        raise errors.InvalidInput(str(error), hint) from None
    return text


def error_of(text: str | bytes) -> errors.Error:
    fields = json.loads(text)
    kind: type[errors.Error] = getattr(errors, fields["code"], errors.Error)
    return kind("\n".join([fields["error"], *fields.get("other_errors", [])]), fields["hint"])


def _time(text: str) -> datetime:
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    return datetime.fromisoformat(f"{seconds}.{fraction:0<6.6}+00:00")


@cache
def _converter(annotation: str) -> Callable[[Any], Any]:
    """From a field's JSON to its annotation's type. An absent list is empty, and a flag off."""
    if annotation.endswith(" | None"):
        present = _converter(annotation.removesuffix(" | None"))
        is_list = annotation.startswith("list[")
        return lambda value: present(value) if is_list or value is not None else None
    if annotation.startswith("list["):
        item = _converter(annotation[len("list[") : -1])
        return lambda value: list(map(item, value or ()))
    if annotation == "bool":
        return bool
    kind = vars(sys.modules["annal.results"]).get(annotation)
    convert: Callable[[Any], Any]
    if annotation == "datetime":
        convert = _time
    elif annotation == "bytes":
        return lambda value: binascii.a2b_base64(value) if isinstance(value, str) else value
    elif annotation.startswith("dict[str, "):
        member = _converter(annotation[len("dict[str, ") : -1])
        return lambda value: value and {key: member(it) for key, it in value.items()}
    elif isinstance(kind, type) and issubclass(kind, Result):
        convert = kind
    else:
        return lambda value: value
    return lambda value: None if value is None else convert(value)


class Result:
    """A reply. Its fields are attributes, which are converted when they are first read."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def to_dict(self) -> dict[str, Any]:
        """The reply's JSON, as the HTTP API and `--json` give it."""
        fields: dict[str, Any] = json.loads(encode(self._fields))
        return fields

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            annotation = type(self).__annotations__.get(name)
            if annotation is None:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            value = vars(self)[name] = _converter(annotation)(self._fields.get(name.rstrip("_")))
            return value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *type(self).__annotations__]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._fields,)

    def __repr__(self) -> str:
        shown = []
        for name, value in self._fields.items():
            name = name if name in type(self).__annotations__ else f"{name}_"
            if value not in (None, "", [], {}) and name in type(self).__annotations__:
                value = getattr(self, name)
                text = value.isoformat() if isinstance(value, datetime) else repr(value)
                shown.append(f"{name}={text if len(text) <= 200 else text[:199] + '…'}")
        return f"{type(self).__name__}({', '.join(shown)})"


class Page(Result, Generic[T]):
    """One page of a list. Iterating over it goes on through the pages after it."""

    _items: ClassVar[str]
    _cursor: ClassVar[str] = "cursor"
    _after: Callable[[dict[str, Any]], Any]

    def _next(self) -> dict[str, Any] | None:
        cursor = self._fields.get(f"next_{self._cursor}")
        return None if cursor is None else {self._cursor: cursor}

    def __iter__(self) -> Iterator[T]:
        page = self
        yield from getattr(page, self._items)
        while following := page._next():
            page = self._after(following)
            yield from getattr(page, self._items)

    async def __aiter__(self) -> AsyncIterator[T]:
        page: Page[T] | None = self
        while page is not None:
            for item in getattr(page, self._items):
                yield item
            following = page._next()
            page = await in_thread(self._after, following) if following else None
