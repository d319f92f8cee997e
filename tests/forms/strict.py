"""Checks a JSON value against a type of an SDK, and allows no field that the type does not name.

The SDKs' request types are `TypedDict`s, which they do not check at run time.
"""

import collections.abc
import functools
import types
from typing import Any, Literal, Union

import pydantic
import typing_extensions as typing

REQUIRED: Any = typing.Required
WRAPPERS = (REQUIRED, typing.NotRequired, typing.Annotated)
UNIONS = (Union, types.UnionType)


def bare(kind: Any) -> Any:
    while typing.get_origin(kind) in WRAPPERS:
        kind = typing.get_args(kind)[0]
    return kind


def alternatives(kind: Any) -> list[Any]:
    kind = bare(kind)
    if typing.get_origin(kind) in UNIONS:
        return [inner for option in typing.get_args(kind) for inner in alternatives(option)]
    return [kind]


@functools.cache
def fields(kind: Any) -> dict[str, tuple[Any, bool]]:
    """Each field of an object's type, with its own type and whether it is required."""
    if typing.is_typeddict(kind):
        hints = typing.get_type_hints(kind, include_extras=True)
        return {name: (it, typing.get_origin(it) is REQUIRED) for name, it in hints.items()}
    if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel):
        kind.model_rebuild()
        declared = kind.model_fields.items()
        return {it.alias or name: (it.annotation, it.is_required()) for name, it in declared}
    return {}


def tags(kind: Any) -> set[str]:
    """The values that `type` can have in any of a union's objects."""
    typed = (fields(option).get("type") for option in alternatives(kind))
    literals = (option for field in typed if field for option in alternatives(field[0]))
    return {tag for literal in literals for tag in typing.get_args(literal)}


def object_faults(value: dict[str, Any], kind: Any, path: str) -> list[str]:
    known = fields(kind)
    missing = (name for name, (_, required) in known.items() if required and name not in value)
    found = [f"{path} lacks {name}" for name in missing]
    for name, field in value.items():
        if name in known:
            found += faults(field, known[name][0], f"{path}.{name}")
        else:
            found.append(f"{path} has the unknown field {name}")
    return found


def faults(value: Any, kind: Any, path: str = "request") -> list[str]:
    options = alternatives(kind)
    if len(options) > 1:
        tag = value.get("type") if isinstance(value, dict) else None
        likely = [it for it in options if isinstance(tag, str) and tag in tags(it)] or options
        # A fault deep in a value is more likely the one that was meant.
        tried = [faults(value, option, path) for option in likely]
        return min(tried, key=lambda found: (bool(found), -len(found[0]) if found else 0))
    kind = options[0]
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in (Any, object):
        return []
    if origin is Literal:
        holds = any(type(value) is type(it) and value == it for it in arguments)
    elif fields(kind) and isinstance(value, dict):
        return object_faults(value, kind, path)
    elif origin in (dict, collections.abc.Mapping) and isinstance(value, dict):
        return [it for key in value for it in faults(value[key], arguments[1], f"{path}.{key}")]
    elif origin not in (None, dict) and issubclass(list, origin) and isinstance(value, list):
        items = enumerate(value)
        return [it for at, item in items for it in faults(item, arguments[0], f"{path}[{at}]")]
    else:
        holds = type(value) is kind or (kind is float and type(value) is int)
    return [] if holds else [f"{path} cannot be {value!r:.80}"]
