"""Checkpoints as host state. A thread is a namespace, with these keys:

| Key | Value |
|---|---|
| `c/NS/CHECKPOINT` | The checkpoint less its channels' values, its metadata and its parent's id |
| `v/NS/CHANNEL/VERSION` | A channel's value. It follows the version before, and costs the change |
| `w/NS/CHECKPOINT/TASK/INDEX` | A pending write |
"""

from __future__ import annotations

import builtins
import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from .. import errors
from .._engine import AsyncEngine, Engine, blocking
from .._threads import in_thread
from ..results import StateValue

_THREADS = "langgraph/"


def _key(*parts: object) -> str:
    return "/".join(quote(str(part), safe="") for part in parts)


def _parts(key: str) -> list[str]:
    return [unquote(part) for part in key.split("/")]


def _namespace(thread_id: object) -> str:
    return _THREADS + _key(thread_id)


def _config(thread_id: object, ns: str, checkpoint_id: str) -> RunnableConfig:
    return {
        "configurable": {
            "thread_id": thread_id,
            "checkpoint_ns": ns,
            "checkpoint_id": checkpoint_id,
        }
    }


class AnnalSaver(BaseCheckpointSaver[str]):
    """A checkpointer, sync and async. Its threads belong to the engine's project and user."""

    def __init__(
        self, engine: Engine | AsyncEngine, *, serde: SerializerProtocol | None = None
    ) -> None:
        super().__init__(serde=serde)
        self.engine = blocking(engine)

    def _write(self, thread_id: object, key: str, value: Any, *labels: str) -> dict[str, Any]:
        kind, data = self.serde.dumps_typed(value)
        packed = json.dumps([kind, *labels]).encode() + b"\n" + data
        return {"namespace": _namespace(thread_id), "key": key, "value": packed}

    def _load(self, stored: StateValue) -> tuple[Any, builtins.list[str]]:
        head, _, data = (stored.value or b"").partition(b"\n")
        kind, *labels = json.loads(head)
        return self.serde.loads_typed((kind, data)), labels

    def _tuple(self, thread_id: object, key: str, saved: dict[str, Any]) -> CheckpointTuple:
        namespace, (_, ns, checkpoint_id) = _namespace(thread_id), _parts(key)
        keys = [_key("v", ns, *it) for it in saved["checkpoint"]["channel_versions"].items()]
        values = {}
        # Over HTTP the keys are in the URL.
        for start in range(0, len(keys), 32):
            for stored in self.engine.read_state(namespace, keys=keys[start : start + 32]):
                values[_parts(stored.key)[2]] = self._load(stored)[0]
        writes = []
        for stored in self.engine.read_state(namespace, prefix=_key("w", ns, checkpoint_id, "")):
            (value, (channel, path)), (*_, task, index) = self._load(stored), _parts(stored.key)
            writes.append(((path, task, int(index)), (task, channel, value)))
        return CheckpointTuple(
            config=_config(thread_id, ns, checkpoint_id),
            checkpoint=saved["checkpoint"] | {"channel_values": values},
            metadata=saved["metadata"],
            parent_config=_config(thread_id, ns, saved["parent"]) if saved["parent"] else None,
            pending_writes=[write for _, write in sorted(writes, key=lambda it: it[0])],
        )

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        """The checkpoint that a config names, or else its thread's newest."""
        thread_id, ns = (
            config["configurable"]["thread_id"],
            config["configurable"].get("checkpoint_ns", ""),
        )
        named = get_checkpoint_id(config)
        keys = [_key("c", ns, named)] if named else None
        page = self.engine.read_state(
            _namespace(thread_id), keys=keys, prefix=_key("c", ns, ""), reverse=True, limit=1
        )
        return next((self._tuple(thread_id, it.key, self._load(it)[0]) for it in page.values), None)

    def _stored(self, config: RunnableConfig | None) -> Iterator[tuple[object, StateValue]]:
        """With their threads, newest first."""
        asked = config["configurable"] if config else {}
        threads = [asked.get("thread_id")]
        if threads == [None]:
            threads = [_parts(it)[1] for it in self.engine.list_namespaces(prefix=_THREADS)]
        ns = asked.get("checkpoint_ns")
        prefix = "c/" if ns is None else _key("c", ns, "")
        pages = (
            (it, self.engine.read_state(_namespace(it), prefix=prefix, reverse=True))
            for it in threads
        )
        found = ((thread, stored) for thread, page in pages for stored in page)
        if ns is not None and len(threads) == 1:
            return found
        return iter(sorted(found, key=lambda it: _parts(it[1].key)[2], reverse=True))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """The checkpoints of a thread, or of all, newest first."""
        only, end = config and get_checkpoint_id(config), before and get_checkpoint_id(before)

        def matching() -> Iterator[CheckpointTuple]:
            for thread_id, stored in self._stored(config):
                own = _parts(stored.key)[2]
                if (only and own != only) or (isinstance(end, str) and own >= end):
                    continue
                saved = self._load(stored)[0]
                if all(saved["metadata"].get(name) == it for name, it in (filter or {}).items()):
                    yield self._tuple(thread_id, stored.key, saved)

        return islice(matching(), limit)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        """Store a checkpoint and its new values, in one commit."""
        thread_id, ns = (
            config["configurable"]["thread_id"],
            config["configurable"].get("checkpoint_ns", ""),
        )
        values = checkpoint["channel_values"]
        saved = {
            "checkpoint": {name: it for name, it in checkpoint.items() if name != "channel_values"},
            "metadata": get_checkpoint_metadata(config, metadata),
            "parent": get_checkpoint_id(config),
        }
        # A thread that was deleted while it ran has lost the values that have not changed.
        parent = [_key("c", ns, saved["parent"])]
        if (
            saved["parent"]
            and not self.engine.read_state(
                _namespace(thread_id), keys=parent, keys_only=True
            ).values
        ):
            new_versions = checkpoint["channel_versions"]
        writes = [
            self._write(thread_id, _key("v", ns, channel, version), values[channel])
            for channel, version in new_versions.items()
            if channel in values
        ]
        self.engine.write_state(
            [*writes, self._write(thread_id, _key("c", ns, checkpoint["id"]), saved)]
        )
        return _config(thread_id, ns, checkpoint["id"])

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        """Store what a task has written. Only an error, an interrupt or the like is replaced."""
        asked, by_index = config["configurable"], {}
        place = (asked.get("checkpoint_ns", ""), asked["checkpoint_id"], task_id)
        for at, (channel, value) in enumerate(writes):
            index = WRITES_IDX_MAP.get(channel, at)
            write = self._write(
                asked["thread_id"], _key("w", *place, index), value, channel, task_path
            )
            by_index[index] = write | {"if_revision": 0 if index >= 0 else None}
        try:
            self.engine.write_state(list(by_index.values()))
        except errors.Conflict:
            for write in by_index.values():
                with contextlib.suppress(errors.Conflict):
                    self.engine.write_state([write])

    def delete_thread(self, thread_id: str) -> None:
        """Erase a thread. A token that may not erase only deletes it, and leaves it in the log."""
        namespace = _namespace(thread_id)
        try:
            with contextlib.suppress(errors.NotFound):
                self.engine.erase_namespace(namespace)
        except errors.Forbidden:
            # Checkpoints sort first, so none is left without its values.
            while page := self.engine.read_state(namespace, keys_only=True, limit=5000).values:
                self.engine.write_state(
                    [{"namespace": namespace, "key": it.key, "value": None} for it in page]
                )

    def get_next_version(self, current: str | None, channel: None) -> str:
        """A version that sorts after `current`, and that no other branch has."""
        return f"{int(str(current or 0).split('.')[0]) + 1:010}.{secrets.token_hex(6)}"

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await in_thread(self.get_tuple, config)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        found = self.list(config, filter=filter, before=before, limit=limit)
        while saved := await in_thread(lambda: next(found, None)):
            yield saved

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await in_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await in_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await in_thread(self.delete_thread, thread_id)
