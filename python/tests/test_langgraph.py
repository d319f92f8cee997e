import operator
import random
import sqlite3
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from annal.langgraph import AnnalSaver, AnnalStore


async def test_the_saver_passes_langgraphs_conformance_suite(engine):
    projects = iter(range(1000))

    @checkpointer_test(name="annal")
    async def saver():
        yield AnnalSaver(engine.in_project(f"p{next(projects)}").aio)

    report = await validate(saver)
    results = [it for it in report.results.values() if it.detected]
    assert [it.failures for it in results] == [[]] * 5
    assert report.passed_all_base()
    assert sum(it.tests_passed for it in results) > 40


class State(TypedDict):
    log: Annotated[list, operator.add]


def graph_with(saver):
    """Two parallel nodes, of which one is a subgraph that asks a question."""
    inner = StateGraph(State).add_node("ask", lambda _: {"log": [interrupt("Sure?")]})
    builder = StateGraph(State).add_node("inner", inner.add_edge(START, "ask").compile())
    builder.add_node("side", lambda state: {"log": [f"side {len(state['log'])}"]})
    return builder.add_edge(START, "inner").add_edge(START, "side").compile(checkpointer=saver)


def history(graph, config):
    return [
        (
            it.values,
            it.next,
            it.metadata["step"],
            [i.value for i in it.interrupts],
            [t.result for t in it.tasks],
        )
        for it in graph.get_state_history(config)
    ]


@pytest.mark.parametrize("seed", range(2))
def test_interrupts_subgraphs_time_travel_and_deletion_match_sqlite(engine, seed):
    savers = [AnnalSaver(engine), SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))]
    graphs, rng = [graph_with(saver) for saver in savers], random.Random(seed)
    for turn in range(14):
        thread, action, place = rng.choice(["a", "a/b c"]), rng.random(), rng.random()
        config = {"configurable": {"thread_id": thread}}
        for graph in graphs:
            states = list(graph.get_state_history(config))
            if states and action < 0.1:
                graph.checkpointer.delete_thread(thread)
            elif states and action < 0.35:
                graph.update_state(
                    states[int(place * len(states))].config, {"log": ["edit"]}, "side"
                )
            elif states and states[0].interrupts:
                graph.invoke(Command(resume=f"yes {turn}"), config)
            else:
                graph.invoke({"log": [f"turn {turn}"]}, config)
        assert history(graphs[0], config) == history(graphs[1], config)
    ours, theirs = ([it.metadata["step"] for it in saver.list(None)] for saver in savers)
    assert ours
    assert sorted(ours) == sorted(theirs)


async def test_a_bound_token_without_the_right_to_erase_has_threads_and_items(bound, embedded):
    graph, config = graph_with(AnnalSaver(bound)), {"configurable": {"thread_id": 7}}
    await graph.ainvoke({"log": []}, config)
    assert (await graph.ainvoke(Command(resume="yes"), config))["log"] == ["yes", "side 0"]
    assert AnnalSaver(embedded).get_tuple(config) is None
    await graph.checkpointer.adelete_thread("7")
    assert [it async for it in graph.checkpointer.alist(config)] == []
    await AnnalStore(bound).aput(("own",), "k", {"city": "Ghent"})
    assert AnnalStore(bound).list_namespaces() == [("own",)]
    assert AnnalStore(embedded).list_namespaces() == []


@pytest.mark.parametrize("seed", range(2))
def test_the_store_matches_langgraphs_own(engine, seed):
    ours, theirs, rng = AnnalStore(engine), InMemoryStore(), random.Random(seed)
    spaces = [("a",), ("a", "b"), ("ab",), ("a", "b", "c"), ("é", "b")]
    filters = [None, {"n": 1}, {"n": {"$gte": 2}}, {"n": {"$ne": 0}, "deep": {"x": [1]}}]

    def plain(item):
        return item and (item.namespace, item.key, item.value)

    for _ in range(80):
        space, key = rng.choice(spaces), rng.choice(["k", "l", "a b/c"])
        value = rng.choice([None, *[{"n": n, "deep": {"x": [n % 2]}} for n in range(4)]])
        index, wanted = rng.choice([None, False, ["n"]]), rng.choice(filters)
        for store in (ours, theirs):
            store.put(space, key, value, index=index)
        assert plain(ours.get(space, key)) == plain(theirs.get(space, key))
        prefix = rng.choice(spaces)[: rng.randint(0, 2)]
        found = [
            sorted(map(plain, it.search(prefix, filter=wanted, limit=99))) for it in (ours, theirs)
        ]
        assert found[0] == found[1]
    # LangGraph's own store still lists a namespace that has been emptied.
    for store, space in [(store, space) for store in (ours, theirs) for space in spaces]:
        store.put(space, "last", {})
    for options in [{}, {"max_depth": 1}, {"suffix": ("b",)}, {"prefix": ("*", "b"), "offset": 1}]:
        assert ours.list_namespaces(**options) == theirs.list_namespaces(**options)


def test_the_stores_search_is_annals(engine):
    store = AnnalStore(engine, fields=["text"])
    for n in range(12):
        store.put(("notes",), str(n), {"text": "refunds " * (n + 1), "n": n, "note": "parcels"})
    store.put(("notes",), "hidden", {"text": "refunds"}, index=False)
    store.put(("other",), "k", {"text": "refunds"})
    found = store.search(("notes",), query="a refund", limit=20)
    assert [it.key for it in found] == [str(n) for n in reversed(range(12))]
    assert found[0].score > found[-1].score > 0
    assert [
        it.key for it in store.search(("notes",), query="refund", filter={"n": 0}, limit=1)
    ] == ["0"]
    assert store.search(("notes",), query="parcels") == []
    assert engine.search("refunds").total == 13


def test_a_store_has_only_its_own_items(embedded, bound):
    shared, own = AnnalStore(embedded), AnnalStore(bound)
    shared.put(("n",), "k", {"text": "shared herons"})
    embedded.remember("A note about a library", tags=["langgraph"])
    own.put(("n",), "k", {"text": "own herons"})
    assert [it.value["text"] for it in own.search((), query="herons")] == ["own herons"]
    for _ in range(2):
        own.delete(("n",), "k")
    assert (own.get(("n",), "k"), own.search(())) == (None, [])
    assert [it.value["text"] for it in shared.search(())] == ["shared herons"]
    with pytest.raises(TypeError, match="bytes"):
        shared.put(("n",), "b", {"raw": b"x"})


def test_a_subgraph_does_not_store_the_history_again_each_turn(embedded):
    rng, config = random.Random(1), {"configurable": {"thread_id": "t"}}
    inner = StateGraph(MessagesState).add_node("say", lambda _: {"messages": [("ai", "Yes")]})
    outer = StateGraph(MessagesState).add_node("inner", inner.add_edge(START, "say").compile())
    graph = outer.add_edge(START, "inner").compile(checkpointer=AnnalSaver(embedded))

    def logged(message):
        before = embedded.list_records(limit=1).records[0].position
        graph.invoke({"messages": [("user", message)]}, config)
        return sum(len(str(it.to_dict())) for it in embedded.list_records(from_=before + 1))

    embedded.remember("The log starts here")
    assert logged(rng.randbytes(100_000).hex()) > 200_000
    assert logged("Again") < 50_000


def test_a_thread_that_is_deleted_while_it_runs_keeps_its_whole_state(embedded):
    class Pair(TypedDict):
        kept: int
        changed: int

    saver, config = AnnalSaver(embedded), {"configurable": {"thread_id": "t"}}
    builder = StateGraph(Pair).add_node("a", lambda _: saver.delete_thread("t") or {"changed": 2})
    graph = builder.add_edge(START, "a").compile(checkpointer=saver)
    graph.invoke({"kept": 1, "changed": 1}, config, durability="sync")
    assert graph.get_state(config).values == {"kept": 1, "changed": 2}
