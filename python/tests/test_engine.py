import asyncio
import inspect
import pickle
from datetime import date, datetime, timedelta, timezone

import anthropic
import httpx2
import openai
import pytest
from conftest import OWNER

import annal


def test_what_is_done_most(engine):
    then = datetime(2025, 3, 1, 12, 0, 0, 120000, timezone(timedelta(hours=2)))
    memory = engine.remember(
        "Orders are stored in PostgreSQL", id="a/b ü?", created_at=then, tags={"db"}
    )
    assert (memory.created_at, memory.tags, memory.expires_at) == (then, ["db"], None)
    assert engine.get_memory("a/b ü?").content == memory.content
    (found,) = engine.search("where are orders", tags=["db"], to_date=date(2025, 3, 1)).memories
    assert repr(found).startswith("SearchHit(id='a/b ü?', type='memory', name='Orders")
    assert pickle.loads(pickle.dumps(found)) == found
    context = engine.build_context("orders", budget=2000)
    assert "PostgreSQL" in context.request
    assert engine.show_context(context.receipt) == context
    assert engine.for_user("ada").remember("Lives in Ghent").user_id == "ada"
    assert engine.search("Ghent").total == engine.in_project("blog").search("orders").total == 0
    once = engine.with_idempotency_key("k")
    assert once.remember("One", key="n").id == once.remember("One", key="n").id
    with pytest.raises(AttributeError, match="no field 'contnet'"):
        _ = memory.contnet


def test_a_page_iterates_through_the_pages_after_it(engine, tmp_path):
    (tmp_path / "m.jsonl").write_text("".join(f'{{"content": "m{n}"}}\n' for n in range(7)))
    assert engine.import_memories(tmp_path / "m.jsonl", scope="project").created == 7
    page = engine.list_memories(limit=3)
    assert len(page.memories) == 3
    assert sorted(it.content for it in page) == [f"m{n}" for n in range(7)]
    assert [it.position for it in engine.list_records(limit=2)] == list(range(7, 0, -1))


def test_an_error_has_its_class_and_its_hint(engine):
    for call, kind, words in [
        (lambda: engine.get_memory("absent"), annal.NotFound, "absent"),
        (lambda: engine.remember("x", confidence=2), annal.InvalidInput, "confidence"),
        (lambda: engine.remember("x", confidence=float("nan")), annal.InvalidInput, "float"),
        (lambda: engine.remember("\ud83d"), annal.InvalidInput, "surrogate"),
        (lambda: engine.remember("x", data=object()), annal.InvalidInput, "object is not JSON"),
        (lambda: engine.put_value("n", "k", b"", if_revision=4), annal.Conflict, "revision 0"),
    ]:
        with pytest.raises(kind, match=words) as caught:
            call()
        assert caught.value.hint
        assert pickle.loads(pickle.dumps(caught.value)).code == kind.__name__
    engine.close()
    with pytest.raises(annal.Closed):
        engine.remember("late")


def test_a_hint_names_a_method(engine):
    with pytest.raises(annal.NotFound, match=r"hint: `list_elements\(\)` shows"):
        engine.get_memory("absent")


def test_a_server_that_is_absent_or_refuses_the_token_says_so(server):
    assert annal.connect(f"{server}/#token={OWNER}").list_memories().total == 0
    with pytest.raises(annal.Unauthorized):
        annal.connect(server, "wrong").list_memories()
    with pytest.raises(annal.Unavailable, match="cannot reach"):
        annal.connect("http://127.0.0.1:0", OWNER).list_memories()


def test_every_read_without_arguments_gives_the_same_embedded_and_remote(server, tmp_path):
    remote = annal.connect(server, OWNER, project="shop")
    local = annal.open(tmp_path / "store", project="shop", workspace=tmp_path)
    with remote, local:
        local.remember("Orders")
        (tmp_path / ".gitignore").write_text("tokens\n")
        assert local.scan().root == remote.scan().root
        remote.append("chat", {"role": "user", "content": "Hi"})
        compared = 0
        for name, method in inspect.getmembers(local, inspect.ismethod):
            required = [
                it for it in inspect.signature(method).parameters.values() if it.default is it.empty
            ]
            if not required and name.startswith(
                ("list_", "get_", "pack_", "check_", "draw_", "call_")
            ):
                own, other = method().to_dict(), getattr(remote, name)().to_dict()
                assert own.keys() == other.keys()
                assert own == other or name in ("get_tree_status", "pack_memories", "get_stats"), (
                    name
                )
                compared += 1
    assert compared > 15


def test_sdk_objects_go_in_and_the_request_goes_straight_to_create(engine):
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    block = {"type": "text", "text": "Found it."}
    replies = {
        "completions": {"choices": [{"index": 0, "message": message}]},
        "messages": {"type": "message", "role": "assistant", "content": [block]},
        "responses": {"object": "response", "output": []},
    }
    sent = []

    def answer(request):
        sent.append(request.content.decode())
        return httpx2.Response(200, json=replies[request.url.path.split("/")[-1]])

    client = httpx2.Client(transport=httpx2.MockTransport(answer))
    options = {"api_key": "k", "base_url": "http://127.0.0.1", "http_client": client}
    gpt, claude = openai.OpenAI(**options), anthropic.Anthropic(**options)

    def request(form):
        return engine.build_context(session="s", form=form).request | {"model": "m"}

    engine.append(
        "s", {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Où?"}
    )
    engine.append("s", gpt.chat.completions.create(**request("openai")).choices[0].message)
    engine.append("s", {"role": "tool", "tool_call_id": "c1", "content": "Here"})
    engine.append("s", claude.messages.create(**request("anthropic"), max_tokens=9))
    gpt.responses.create(**request("responses"))
    assert engine.get_entries("s", "2").entries[0].message == message
    assert all(words in sent[2] for words in ["Be brief.", "Où?", "look", "Here", "Found it."])


def test_host_state_takes_bytes_beyond_the_usual_limit_of_a_body(engine):
    value = bytes(range(256)) * 60_000
    assert engine.put_value("n", "k", value) == 1
    assert engine.get_value("n", "k").value == value
    assert (engine.put_value("n", "k", None), engine.get_value("n", "k")) == (0, None)


async def test_the_async_twin(engine, tmp_path):
    public = [name for name in dir(annal.Engine) if name[0] != "_" and name != "aio"]
    assert [name for name in public if not hasattr(annal.AsyncEngine, name)] == []
    await asyncio.gather(*(engine.aio.remember(f"note {n}") for n in range(40)))
    assert len([it async for it in await engine.aio.list_memories(limit=7)]) == 40
    async with await annal.open_async(tmp_path / "store", project="shop") as other:
        assert (await other.search("note")).total == 40


def test_no_keys_are_not_all_keys(engine):
    engine.put_value("n", "k", b"")
    assert list(engine.read_state("n", keys=[])) == []


async def test_cancelling_a_call_hangs_up_on_a_silent_server():
    accepted = asyncio.Queue()
    async with await asyncio.start_server(
        lambda *ends: accepted.put_nowait(ends), "127.0.0.1"
    ) as silent:
        url = f"http://127.0.0.1:{silent.sockets[0].getsockname()[1]}"
        call = asyncio.create_task(annal.connect(url, OWNER, timeout=600).aio.list_memories())
        reader, writer = await accepted.get()
        await reader.readline()
        call.cancel()
        await asyncio.wait_for(reader.read(), 60)
        assert reader.at_eof()
        writer.close()
