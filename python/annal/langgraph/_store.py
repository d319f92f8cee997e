"""LangGraph's items as memories.

A memory's `data` has the item's namespace, key and value, and its content the text to search. Its
id is a hash of the first two, and it has a tag for each start of its namespace.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from .. import errors
from .._engine import AsyncEngine, Engine, blocking
from .._threads import in_thread
from ..results import Element, SearchHit

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def _hash(*parts: object) -> str:
    return "langgraph-" + hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"an item's value is JSON, and a {type(value).__name__} is not")


def _texts(value: Any, path: str = "") -> Iterator[str]:
    """A line for each value within, after the name of its field."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _texts(inner, f"{name}: ")
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner, path)
    elif value is not None:
        yield f"{path}{value}"


def _passes(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    if not any(name.startswith("$") for name in wanted):
        return isinstance(value, dict) and all(
            _passes(value.get(k), it) for k, it in wanted.items()
        )
    return all(_compares(value, name, it) for name, it in wanted.items())


def _compares(value: Any, name: str, other: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == other) == (name == "$eq")
    if name not in _ORDERS:
        raise ValueError(f"unsupported operator: {name}")
    for kind in (float, str):
        with contextlib.suppress(ValueError, TypeError):
            if kind is float or (isinstance(value, str) and isinstance(other, str)):
                return bool(_ORDERS[name](kind(value), kind(other)))
    return False


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(it in ("*", own) for it, own in pairs)


def _item(memory: Element | SearchHit) -> SearchItem:
    data, score = memory.data, memory.score if isinstance(memory, SearchHit) else None
    times = memory.created_at, memory.updated_at
    return SearchItem(tuple(data["namespace"]), data["key"], data["value"], *times, score)


class AnnalStore(BaseStore):
    """A store whose items are memories, sync and async. A query is annal's search.

    Args:
        fields: The paths of a value that are searched, unless a put gives its own. Defaults to all.
        allow_secrets: Store a value even if it holds what looks like a credential.
    """

    def __init__(
        self,
        engine: Engine | AsyncEngine,
        *,
        fields: Sequence[str] | None = None,
        allow_secrets: bool = False,
    ) -> None:
        self.engine, self.fields, self.allow_secrets = blocking(engine), fields, allow_secrets

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run operations in order. As in LangGraph's own stores, reads do not see their batch."""
        ops = list(ops)
        results = [self._read(op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                self._put(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await in_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp) and (memory := self._own(_hash(op.namespace, op.key))):
            it = _item(memory)
            times = {"created_at": it.created_at, "updated_at": it.updated_at}
            return Item(value=it.value, key=it.key, namespace=it.namespace, **times)
        if isinstance(op, SearchOp):
            found = (it for it in self._search(op) if _passes(it.value, op.filter or {}))
            return list(islice(found, op.offset, op.offset + op.limit))
        if isinstance(op, ListNamespacesOp):
            own = {it.namespace for it in self._search(SearchOp(()))}
            fitting = (
                it for it in own if all(_fits(it, rule) for rule in op.match_conditions or ())
            )
            return sorted({it[: op.max_depth] for it in fitting})[op.offset : op.offset + op.limit]
        return None

    def _search(self, op: SearchOp) -> Iterator[SearchItem]:
        tags = [_hash(op.namespace_prefix)]
        if not (op.query and op.query.strip()):
            listed = self.engine.list_memories(tags=tags, limit=100)
            yield from (_item(it) for it in listed if self.engine._owns(it))
            return
        limit, seen = op.offset + op.limit, set()
        while True:
            found = self.engine.search(op.query, tags=tags, limit=limit)
            own = [it for it in found.memories if self.engine._owns(it)]
            yield from (_item(it) for it in own if it.id not in seen)
            if found.total <= limit:
                return
            limit, seen = 4 * limit + 1, {it.id for it in own}

    def _own(self, id: str) -> Element | None:
        """A lookup also finds shared memories, which are another store's items."""
        with contextlib.suppress(errors.NotFound):
            memory = self.engine.get_memory(id)
            return memory if self.engine._owns(memory) else None
        return None

    def _put(self, op: PutOp) -> None:
        id = _hash(op.namespace, op.key)
        if op.value is None:
            with contextlib.suppress(errors.NotFound):
                if self._own(id):
                    self.engine.forget(id)
            return
        value, paths = (
            json.loads(json.dumps(dict(op.value), default=_plain)),
            op.index or self.fields,
        )
        texts = (
            [it for path in paths for it in get_text_at_path(value, path)]
            if paths
            else _texts(value)
        )
        text = "" if op.index is False else "\n".join(texts).strip()
        memory: dict[str, Any] = {
            "content": text or "An item that is not searched",
            "is_active": bool(text),
            "data": {"namespace": op.namespace, "key": op.key, "value": value},
            "allow_secrets": self.allow_secrets,
        }
        tags = [_hash(op.namespace[:end]) for end in range(len(op.namespace) + 1)]
        try:
            self.engine.add_element("memory", id=id, tags=tags, **memory)
        except errors.AlreadyExists:
            self.engine.update_memory(id, **memory)
