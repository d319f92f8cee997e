"""The official Python client drives the binary that ANNAL_BINARY names."""

import json
import os

import anyio
import jsonschema
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import Implementation

BINARY = os.environ["ANNAL_BINARY"]
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=REVISIONS)
def mode(request):
    return request.param


@pytest.fixture
def connect(tmp_path, mode):
    workspace = tmp_path / "shop"
    workspace.mkdir()
    (workspace / "annal.toml").write_text('project = "shop"\n')
    (workspace / "pay.py").write_text("def pay(): ...\n")

    def client(*flags):
        server = StdioServerParameters(
            command=BINARY,
            args=["mcp", "--store", str(tmp_path / "store"), *flags],
            cwd=workspace,
            env={"HOME": str(tmp_path)},
        )
        info = Implementation(name="python-client", version="1")
        return Client(server, mode=mode, client_info=info, read_timeout_seconds=120)

    return client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def test_it_negotiates_and_lists_valid_tools(connect, mode):
    async with connect("--tools", "all") as client:
        assert client.protocol_version == REVISIONS[mode]
        assert client.server_info.name == "annal"
        assert "build_context" in client.instructions
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
    assert tools["search_memories"].annotations.read_only_hint
    assert tools["forget"].annotations.destructive_hint


async def test_every_default_tool(connect, tmp_path):
    async with connect() as client:
        await call(client, "remember", id="db", content="Orders are in MySQL", tags=["db"])
        await call(client, "remember", id="backup", content="Dump it nightly")
        await call(client, "update_memory", id="db", content="Orders are in PostgreSQL")
        await call(client, "link", **{"from": "db", "to": "backup"})
        note = await call(client, "write_note", path="pay.py", content="Amounts are cents.")
        reviewed = await call(client, "review_note", frame_id=note["frame_id"], still_true=True)
        assert reviewed["state"] == "fresh"

        found = await call(client, "search_memories", query="orders", limit="5")
        assert [memory["id"] for memory in found["memories"]] == ["db"]
        assert (await call(client, "get_element", id="db"))["revision"] == 2
        expanded = await call(client, "expand_memory_context", memory_id="db")
        assert expanded["relationship_map"] == {"backup": ["related_to"]}
        related = await call(client, "find_related_memories", element_id="backup")
        assert related["total_memories"] == 1
        assert (await call(client, "read_notes", path="pay.py"))["notes"][0]["state"] == "fresh"
        built = await call(client, "build_context", query="orders", paths=["pay.py"])
        assert all(word in built["context"] for word in ("PostgreSQL", "nightly", "cents"))

        await call(client, "forget", id="db")
        gone = await client.call_tool("get_element", {"id": "db"})
        assert gone.is_error
        assert gone.structured_content["code"] == "NotFound"

    log = await anyio.run_process([BINARY, "log", "--json", "--store", tmp_path / "store"])
    assert {json.loads(line)["by"] for line in log.stdout.splitlines()} == {"python-client"}


async def test_a_long_reply_is_read_with_cursors(connect):
    text = "".join(f"line {n} 备份\n" for n in range(4000))
    async with connect() as client:
        await call(client, "remember", id="long", content=text)
        pages = [await call(client, "get_element", id="long")]
        while cursor := pages[-1].get("next_cursor"):
            pages.append(await call(client, "get_element", id="long", cursor=cursor))
    assert len(pages) > 1
    assert "".join(page.get("content", "") for page in pages) == text


async def test_a_read_only_server_has_no_writers(connect, tmp_path):
    async with connect("--read-only") as client:
        with pytest.raises(MCPError, match="no tool remember"):
            await client.call_tool("remember", {"content": "x"})
        assert (await call(client, "build_context"))["receipt"] is None
    assert not (tmp_path / "store" / "annal.redb").exists()
