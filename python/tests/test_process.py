"""The package in a process: signals, forks, exits, the GIL, the command and the guide."""

import json
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import COMMAND, OWNER

import annal


def start(folder, source, *arguments):
    command = [sys.executable, "-u", "-c", textwrap.dedent(source), *arguments]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(process):
    try:
        return process.communicate(timeout=100)[0], process.returncode
    finally:
        process.kill()


def test_the_command_shares_the_store_and_has_its_exit_statuses(embedded, tmp_path):
    def run(line):
        command = [COMMAND, "--store", tmp_path / "store", "--project", "shop", *line.split()]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    embedded.remember("From Python", id="m")
    assert json.loads(run("memory get m --json").stdout)["content"] == "From Python"
    assert run("memory add shell").returncode == 0
    assert embedded.search("shell").total == 1
    assert [run(line).returncode for line in ["memory get absent", "memory --bad"]] == [1, 2]
    assert run("--version").stdout == f"annal {annal.__version__}\n"
    subprocess.run(
        [COMMAND, "setup", "claude-code"], cwd=tmp_path, env={"HOME": tmp_path}, check=True
    )
    assert str(COMMAND) in (tmp_path / ".mcp.json").read_text()


WAITING = """
    import asyncio, socket, threading, annal
    # A provider that never answers.
    listener = socket.create_server(("127.0.0.1", 0))
    open("config.toml", "w").write(f'''
        providers.p = {{provider_type = "openai", model = "m", endpoint = "http://127.0.0.1:{listener.getsockname()[1]}"}}
        agents.w.provider = "p"
        agents.w.system_prompt = "s"
        agents.w.metadata = {{user_prompt_file = "f", user_prompt_directory = "d"}}
    ''')
    engine = annal.open(".", project="p", workspace="ws")
"""


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "ws").mkdir()
    (tmp_path / "ws/a.txt").write_text("text")
    return tmp_path


def test_a_call_releases_the_gil_and_answers_ctrl_c(workspace):
    source = """
    import signal
    # A shell's background job starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    held = []
    threading.Thread(target=lambda: (held.append(listener.accept()), print("waiting"))).start()
    try:
        engine.generate_frames(path="a.txt")
    except KeyboardInterrupt:
        print(engine.remember("after").content)
    """
    process = start(workspace, WAITING + source)
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(signal.SIGINT)
    assert finish(process) == ("after\n", 0)


def test_a_cancelled_call_and_an_unclosed_engine_let_the_process_end(workspace):
    source = """
    async def main():
        call = asyncio.create_task(engine.aio.generate_frames(path="a.txt"))
        held.append(await asyncio.to_thread(listener.accept))
        call.cancel()
    held = []
    asyncio.run(main())
    """
    assert finish(start(workspace, WAITING + source)) == ("", 0)


def test_after_a_fork_a_store_says_what_to_do_and_a_server_works(tmp_path, server):
    source = """
    import os, sys, warnings, annal
    warnings.simplefilter("ignore")
    local, remote = annal.open("store", project="shop"), annal.connect(*sys.argv[1:])
    local.remember("one"), remote.remember("two")
    if os.fork() == 0:
        for call in [lambda: local.search("one"), lambda: annal.open("other")]:
            try:
                call()
            except annal.Closed as error:
                print("spawn" in error.hint)
        print(remote.remember("three").content)
        del local
        sys.exit(0)
    print(os.wait()[1], local.list_memories().total, remote.list_memories().total)
    """
    assert finish(start(tmp_path, source, server, OWNER)) == ("True\nTrue\nthree\n0 3 3\n", 0)


def test_a_langgraph_agent_that_is_killed_mid_run_resumes(tmp_path):
    source = """
    import operator, sys, time, annal
    from typing import Annotated, TypedDict
    from annal.langgraph import AnnalSaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        done: Annotated[list, operator.add]

    def step(name):
        def run(state):
            print(name)
            time.sleep(100 * (name == sys.argv[1]))
            return {"done": [name]}
        return name, run

    builder = StateGraph(State).add_sequence([step(it) for it in "abc"]).add_edge(START, "a")
    graph = builder.compile(checkpointer=AnnalSaver(annal.open("store")))
    given = None if sys.argv[1] == "resume" else {"done": []}
    print(graph.invoke(given, {"configurable": {"thread_id": "t"}}, durability="sync")["done"])
    """
    first = start(tmp_path, source, "b")
    assert [first.stdout.readline() for _ in "ab"] == ["a\n", "b\n"]
    first.kill()
    finish(first)
    assert finish(start(tmp_path, source, "resume")) == ("b\nc\n['a', 'b', 'c']\n", 0)


def test_the_readme_runs(tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    (block,) = re.findall(r"```python\n(import annal\n.*?)```", readme, re.DOTALL)
    output, status = finish(start(tmp_path, block))
    assert status == 0, output
    assert "Orders are stored in PostgreSQL" in output


def test_the_guide_runs(tmp_path):
    guide = (Path(__file__).parents[2] / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert len(blocks) >= 5
    output, status = finish(start(tmp_path, "\n".join(blocks)))
    assert status == 0, output
    assert "Orders are stored in PostgreSQL" in output
