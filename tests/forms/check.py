"""Has a binary build requests, and checks them against the types of the makers' own SDKs."""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typing_extensions as typing
from anthropic.types import message_create_params as messages
from anthropic.types.beta import message_create_params as beta_messages
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses

from strict import alternatives, faults, fields, tags

SAMPLES = json.loads(Path(__file__).with_name("samples.json").read_text(encoding="utf-8"))
TURNS = [turn for turn in SAMPLES["turns"] if not turn.get("beyond_sdk")]
REQUESTS: dict[str, Any] = {
    "openai": chat.CompletionCreateParamsNonStreaming,
    "responses": responses.ResponseCreateParamsNonStreaming,
    "anthropic": messages.MessageCreateParamsNonStreaming,
}
BETA: Any = beta_messages.MessageCreateParamsNonStreaming


def request_faults(form: str, request: dict[str, Any], *, beta: bool = False) -> list[str]:
    added = {"model": "m", "max_tokens": 1} if form == "anthropic" else {"model": "m"}
    return faults(request | added, BETA if beta and form == "anthropic" else REQUESTS[form])


def items_of(kind: Any, field: str) -> list[Any]:
    """The types that the list in a field may hold."""
    declared = (fields(it)[field][0] for it in alternatives(kind) if field in fields(it))
    lists = (typing.get_args(it) for option in declared for it in alternatives(option))
    return [item for arguments in lists if arguments for item in alternatives(arguments[0])]


def used_tags(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield str(value.get("type"))
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from used_tags(inner)


def unsampled() -> Iterator[str]:
    """The kinds of item and block that an SDK has and the samples lack."""
    for form, request in [*REQUESTS.items(), ("anthropic", BETA)]:
        items = items_of(request, "input" if form == "responses" else "messages")
        lists = ("content", "tool_calls")
        parts = [part for item in items for name in lists for part in items_of(item, name)]
        used = set(used_tags([turn for turn in TURNS if turn["form"] == form]))
        wanted = {tag for kind in items + parts for tag in tags(kind)}
        yield from (f"{form}: no sample has a {tag}" for tag in sorted(wanted - used))
    wanted = {tag for kind in items_of(REQUESTS["responses"], "tools") for tag in tags(kind)}
    for tag in sorted(wanted - set(used_tags(SAMPLES["tools"]["responses"]))):
        yield f"responses: no sample has the tool {tag}"


class Annal:
    def __init__(self, binary: str, folder: str) -> None:
        self.command = [binary, "--store", "store", "--project", "p", "--json"]
        self.folder = folder

    def run(self, *arguments: str, given: Any = None) -> Any:
        done = subprocess.run(
            [*self.command, *arguments],
            input=json.dumps(given),
            capture_output=True,
            encoding="utf-8",
            cwd=self.folder,
            env={"HOME": self.folder},
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"error: annal {' '.join(arguments)}: {done.stdout}{done.stderr}")
        return json.loads(done.stdout)

    def build(self, session: str, form: str, *more: str) -> Any:
        return self.run("context", "build", "--session", session, "--for", form, *more)["request"]


def history(turns: list[Any], *, interrupts: bool) -> list[Any]:
    entries = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Go."}]
    for number, turn in enumerate(turns):
        kept = turn["entries"][:-1] if interrupts else turn["entries"]
        text = json.dumps(kept, ensure_ascii=False).replace("§", str(number))
        entries += json.loads(text.replace("LONG", "word " * 3000))
        entries += [{"role": "user", "content": "Stop."}] if interrupts else []
    return entries


def built(annal: Annal) -> Iterator[tuple[str, str, dict[str, Any], bool]]:
    """Requests, each with what it is, its form, and whether it has blocks that are in beta."""
    annal.run("memory", "add", "Orders are kept in PostgreSQL")
    stable = [turn for turn in TURNS if "in beta" not in turn["name"]]
    shuffled = [random.Random(seed).sample(stable, 12) for seed in range(6)]
    for number, turns in enumerate([stable, TURNS, TURNS, *shuffled]):
        session, tools = f"s{number}", list(SAMPLES["tools"].values())[number % 3]
        entries = history(turns, interrupts=number % 3 == 2)
        annal.run("session", "import", session, "-", given={"messages": entries, "tools": tools})
        annal.run("session", "goals", session, "Finish")
        for form in REQUESTS:
            for options in (["1000000"], ["12000", "--allow-tools", "sql,look"], ["5500"]):
                request = annal.build(session, form, "--budget", *options)
                yield f"{session} at {options[0]}", form, request, turns is TURNS


def planted(form: str, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A valid request with one mistake each, of the kinds that a careless translation makes."""
    field = "input" if form == "responses" else "messages"
    text = {"type": "input_text" if form == "responses" else "text", "text": "Hi"}
    foreign = "prompt_cache_breakpoint" if form == "anthropic" else "cache_control"
    jpg = {"type": "image", "source": {"type": "base64", "media_type": "image/jpg", "data": "AA"}}
    parts: list[Any] = [text | {foreign: {}}, text | {"text": 7}, {"type": text["type"]}, jpg]
    for part in parts:
        yield request | {field: [*request[field], {"role": "user", "content": [part]}]}
    yield request | {field: [*request[field], {"role": "tool", "content": "Hi"}]}
    yield request | {"tools": [{"type": "function"}]}
    yield request | {"colour": "red"}


def main(binary: str) -> None:
    found, valid, count, mistakes = list(unsampled()), {}, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        for name, form, request, beta in built(Annal(binary, folder)):
            own = request_faults(form, request, beta=beta)
            found += [f"{form}, {name}: {fault}" for fault in own]
            count += 1
            if not own and not beta:
                valid[form] = request
    found += [f"{form}: no request was valid" for form in REQUESTS if form not in valid]
    for form, request in valid.items():
        for bad in planted(form, request):
            mistakes += 1
            if not request_faults(form, bad):
                found.append(f"{form}: a planted mistake passed: {json.dumps(bad)[-200:]}")
    if found:
        sys.exit("\n".join(f"error: {fault}" for fault in found))
    print(f"{count} requests are valid, and {mistakes} planted mistakes were caught")


if __name__ == "__main__":
    main(sys.argv[1])
