"""Runs a binary as a user would, in a scratch home, and collects what it says."""

import http.client
import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template
from typing import Any

Json = Any
HERE = Path(__file__).parent
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}
# Help does not show these, so each is tried wherever it could be.
HIDDEN_COMMANDS = ["forget", "get", "register", "remove", "show"]
HIDDEN_FLAGS = {
    "command": "allow-secret expected-revision latency session-id source",
    "context": "agent-id allow-secret max-nodes node-id repo-id session-id task-id",
    "element": "agent-id allow-secret expected-revision metadata metadata-set repo-id tags task-id",
    "memory": "agent-id allow-secret expected-revision metadata metadata-set repo-id tag tags "
    "task-id",
    "session": "duration-ms expected-revision limit name pref session-id task task-id "
    "tool-call-id user-data",
    "stats": "project-id",
    "watch": "agent-id",
}


class Binary:
    def __init__(self, path: Path, home: Path) -> None:
        self.path, self.shop = path, home / "shop"
        self.env = {"HOME": str(home), "ANNAL_STORE": str(home / "store"), "ANNAL_PROJECT": "shop"}
        shutil.copytree(HERE / "shop", self.shop)
        (self.shop / "annal.toml").touch()

    def run(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.path, *args],
            cwd=self.shop,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
        )

    @contextmanager
    def running(self, *args: str) -> Iterator[subprocess.Popen[str]]:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [self.path, *args], cwd=self.shop, env=self.env, stdin=pipe, stdout=pipe, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def help_pages(self, *command: str) -> dict[str, str]:
        """The help of a command and of those below it, with a line for each hidden name."""
        page = self.run(*command, "-h").stdout
        listed = re.search(r"^Commands:\n((?:  .*\n)+)", page, re.M)
        pages: dict[str, str] = {}
        if listed:
            for name in set(re.findall(r"^  (\S+)", listed[1], re.M)) - {"help"}:
                pages |= self.help_pages(*command, name)
            for name in HIDDEN_COMMANDS:
                page += f"Also: {name}\n" * (self.run(*command, name, "-h").returncode == 0)
        else:
            for flag in HIDDEN_FLAGS.get(command[0], "").split():
                # The last argument is refused, so nothing runs.
                said = self.run(*command, f"--{flag}=1", "--no-such-flag").stderr
                page += f"Also: --{flag}\n" * (f"unexpected argument '--{flag}" not in said)
        return {" ".join(["annal", *command]): page, **pages}

    def mcp(self, flags: str, method: str, params: Json) -> Json:
        with self.running("mcp", *flags.split()) as server:
            assert server.stdin
            for id, request in enumerate([("initialize", HELLO), (method, params)]):
                message = {"jsonrpc": "2.0", "id": id, "method": request[0], "params": request[1]}
                print(json.dumps(message), file=server.stdin, flush=True)
                reply = next_json(server)
            return reply.get("result", {})

    def tools(self) -> dict[str, Json]:
        sets = {"default": "", "all": "--tools all", "read-only": "--tools all --read-only"}
        return {name: self.mcp(flags, "tools/list", {})["tools"] for name, flags in sets.items()}

    def http(self, method: str, path: str, body: str | None = None) -> tuple[int, Json]:
        with self.running("--json", "serve", "--listen", "127.0.0.1:0") as server:
            listening = next_json(server)
            connection = http.client.HTTPConnection(listening["url"].split("/")[2], timeout=120)
            headers = {
                "Authorization": f"Bearer {listening['token']}",
                "Content-Type": "application/json",
            }
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            is_json = "json" in response.headers.get_content_type()
            text = response.read().decode()
            return response.status, json.loads(text) if is_json else None

    def call(self, line: str) -> tuple[str, list[Json]]:
        """How a line of `calls.txt` ended, and the JSON values that it gave."""
        match line.split(maxsplit=2):
            case ["tool", name, arguments]:
                result = self.mcp(
                    "--tools all", "tools/call", {"name": name, "arguments": json.loads(arguments)}
                )
                return "an error" if result.get("isError") else "a result", [
                    result.get("structuredContent")
                ]
            case ["http", method, rest]:
                status, reply = self.http(method, *rest.split(maxsplit=1))
                return f"status {status}", [reply]
            case ["annal", "watch" | "serve", *_]:
                with self.running("--json", *shlex.split(line)[1:]) as process:
                    return "a first line", [next_json(process)]
        done = self.run("--json", *shlex.split(line)[1:])
        output = done.stdout + (done.stderr if done.returncode else "")
        return f"status {done.returncode}", [json.loads(it) for it in output.splitlines()]

    def replies(self) -> dict[str, tuple[str, list[Json]]]:
        latest: dict[str, str] = {}
        replies = {}
        for line in (HERE / "calls.txt").read_text().splitlines():
            if line and not line.startswith("#"):
                replies[line] = self.call(Template(line).safe_substitute(latest))
                latest.update(re.findall(r'"(\w+)": "([^"]*)"', json.dumps(replies[line])))
        return replies


def next_json(process: subprocess.Popen[str]) -> Json:
    assert process.stdout
    return json.loads(process.stdout.readline())
