"""The package beside its peers, in one run: python bench.py FOLDER PATH_TO_VERSUS

It needs an optimised wheel, `langgraph-checkpoint-sqlite` and `mem0ai`, and a network namespace
with only loopback. `cargo bench --bench versus --no-run` prints the path of the second argument.
"""

import itertools
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import annal

RNG = random.Random(1)
WORDS = ["".join(RNG.choices("bdfgklmnprstaeiou", k=RNG.randint(3, 9))) for _ in range(20_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text(size: int) -> str:
    return " ".join(RNG.choices(WORDS, cum_weights=ZIPF, k=size // 3))[:size]


def race(calls: Sequence[Callable[[int], object]], rounds: int, last: int = 0) -> list[float]:
    """The calls take turns. Gives each one's median milliseconds, over its `last` rounds or all."""
    times: list[list[float]] = [[] for _ in calls]
    for round in range(rounds):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call(round)
            own.append((time.perf_counter() - start) * 1e3)
    return [statistics.median(own[-last:]) for own in times]


def row(what: str, values: Sequence[float], baseline: str) -> None:
    print(
        f"{what:<40}{values[0]:>10.3f}{values[1]:>10.3f}{values[0] / values[1]:>8.3f}  {baseline}"
    )


def saver(folder: Path) -> None:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph

    from annal.langgraph import AnnalSaver

    def turn_with(saver: Any) -> Callable[[int], object]:
        builder: Any = StateGraph(MessagesState)
        builder.add_node("reply", lambda _: {"messages": [("ai", text(500))]})
        graph = builder.add_edge(START, "reply").compile(checkpointer=saver)
        config = {"configurable": {"thread_id": "t"}}
        return lambda _: graph.invoke({"messages": [("user", text(500))]}, config)

    (folder / "sqlite").mkdir()
    connection = sqlite3.connect(folder / "sqlite/db", check_same_thread=False)
    connection.execute("PRAGMA synchronous = FULL")
    with annal.open(folder / "saver") as engine:
        turns = [turn_with(AnnalSaver(engine)), turn_with(SqliteSaver(connection))]
        row("LangGraph at turn 1,000, ms", race(turns, 1000, 50), "SqliteSaver")
    connection.close()
    files = [(folder / name).rglob("*") for name in ["saver", "sqlite"]]
    row(
        "its files, MB",
        [sum(it.stat().st_size for it in own) / 1e6 for own in files],
        "SqliteSaver",
    )


class HashEmbedder:
    def embed(self, text: str, memory_action: object = None) -> list[float]:
        vector = [0.0] * 384
        for word in text.split():
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
        return vector


def search(folder: Path, versus: str) -> None:
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder / "mem0")}
    mem0 = __import__("mem0")
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    qdrant = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
    settings = {"llm": unused, "embedder": unused, "history_db_path": str(folder / "history")}
    peer = mem0.Memory.from_config(
        settings | {"vector_store": {"provider": "qdrant", "config": qdrant}}
    )
    peer.embedding_model, peer.llm = HashEmbedder(), None
    with annal.open(folder / "search", project="p") as engine:
        for memory in [text(300) for _ in range(2000)]:
            peer.add(memory, user_id="p", infer=False)
            engine.remember(memory)
        engine.update_indexes()
        queries = [" ".join(RNG.choices(WORDS[30:3000], k=3)) for _ in range(200)]

        def ours(n: int) -> object:
            return engine.search(queries[n % 200]).memories[0].content

        def theirs(n: int) -> object:
            return peer.search(queries[n], top_k=10, threshold=0.0, filters={"user_id": "p"})

        row("search at 2,000 memories, ms", race([ours, theirs], 200), "mem0")
        command = [versus, "--bench", "--searches-in", str(folder / "search")]
        pairs = [
            (
                race([ours], 2000)[0],
                json.loads(
                    subprocess.check_output(command, input="\n".join(queries * 10).encode())
                ),
            )
            for _ in range(5)
        ]
        row("the same, ms", [statistics.median(it) for it in zip(*pairs, strict=True)], "from Rust")
    peer.vector_store.client.close()


def start(folder: Path) -> None:
    def python(source: str) -> Callable[[int], object]:
        return lambda _: subprocess.run([sys.executable, "-c", source], check=True)

    opening = python(f"import annal; annal.open({str(folder / 'search')!r})")
    row("import and open, ms", race([opening, python("")], 40), "an empty interpreter")


if __name__ == "__main__":
    search(Path(sys.argv[1]), sys.argv[2])
    start(Path(sys.argv[1]))
    saver(Path(sys.argv[1]))
