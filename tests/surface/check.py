"""Compares what annal offers with what each release offered. `.ci/surface` runs it.

A listing is a set of facts, each a line `SUBJECT | FACT`. Two rules decide what is a break:

- A fact that starts with `needs` is a demand on callers. It may go, but a subject that was
  released may not get a new one.
- Any other fact is an offer. More may come, but none may go.

Before a listing is trusted, breaks are planted in what it is made from, and it has to show each.
"""

import json
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import interfaces
import rust_api
from binary import Binary

TESTS = Path(__file__).parent.parent
Edits = list[tuple[str, str]]

# What to replace, and with what, in the JSON of the help pages, the OpenAPI document, and so on.
PLANTED: dict[str, Edits] = {
    "commands": [
        ('"annal unlink"', '"annal detach"'),
        ("--force ", "--forced "),
        ("--force ", "--force <LEVEL> "),
        ("[alias: --agent]", ""),
        ("text, json, ", "text, "),
        ("Also: --expected-revision", ""),
        ("annal scan [OPTIONS]", "annal scan [OPTIONS] --depth <N>"),
        ("[QUERY]", "<QUERY>"),
    ],
    "routes": [
        ('"/v1/memories"', '"/v2/memories"'),
        ('"revision"', '"version_number"'),
        ('"integer"', '"string"'),
        ('"type": "boolean"', '"type": ["boolean", "null"]'),
        ('"required": false', '"required": true'),
        ('"required": []', '"required": ["content"]'),
        ('"KeyReused"', '"Reused"'),
    ],
    "tools": [
        ('"remember"', '"memorise"'),
        ('"min_strength"', '"strength"'),
        ('"integer"', '"string"'),
        ('"required": ["query"]', '"required": ["query", "limit"]'),
        ('"global", ', ""),
    ],
    "replies": [
        ('"next_cursor"', '"cursor"'),
        ('"revision": 1', '"revision": "1"'),
        ('"NotFound"', '"Missing"'),
        ('"status 2"', '"status 1"'),
    ],
}
# And what has to pass.
HARMLESS: dict[str, Edits] = {
    "commands": [
        ("\\nOptions:\\n", "\\nOptions:\\n      --new <N>  New\\n"),
        ("Print help", "Help"),
    ],
    "routes": [('"properties": {', '"properties": {"new": {}, '), ("The reply.", "A reply.")],
    "tools": [('"properties": {', '"properties": {"new": {}, '), ('["query"]', "[]")],
    "replies": [('"revision": 1', '"new": 0, "revision": 2'), ('"hint": "', '"hint": "Now, ')],
}


def breaks(released: set[str], now: set[str]) -> list[str]:
    subjects = {fact.split(" | ")[0] for fact in released}
    # A field that a reply happened to leave empty only has to be there.
    now = now | {f"{fact.split(' | ')[0]} | gives null" for fact in now if " => " in fact}
    gone = [f"gone: {it}" for it in released - now if " | needs " not in it]
    demands = [it for it in now - released if " | needs " in it]
    return sorted(gone + [f"new: {it}" for it in demands if it.split(" | ")[0] in subjects])


def blind_spots(
    source: str, facts: Callable[[str], set[str]], planted: Edits, harmless: Edits
) -> Iterator[str]:
    before = facts(source)
    for old, new in planted + harmless:
        found = breaks(before, facts(source.replace(old, new)))
        if old not in source or bool(found) != ((old, new) in planted):
            yield f"the check misjudges {old!r} turned into {new!r}: {found[:3]}"


def of_library(folder: Path, faults: list[str]) -> dict[str, set[str]]:
    faults += blind_spots(
        rust_api.SAMPLE, rust_api.sample_listing, rust_api.BREAKS, rust_api.ADDITIONS
    )
    features = tomllib.loads((TESTS.parent / "Cargo.toml").read_text())["features"]
    offered = {f"feature {it} | exists" for it in features if not it.startswith("_")}
    offered |= {f"feature {it} | is on by default" for it in features["default"]}
    return {"library": rust_api.listing(folder) | offered}


def of_binary(path: Path, faults: list[str]) -> dict[str, set[str]]:
    with tempfile.TemporaryDirectory() as home:
        binary = Binary(path, Path(home))
        sources: dict[str, tuple[Any, Callable[[Any], Iterable[str]]]] = {
            "commands": (binary.help_pages(), interfaces.commands),
            "routes": (binary.http("GET", "/openapi.json")[1], interfaces.routes),
            "tools": (binary.tools(), interfaces.tools),
            "replies": (binary.replies(), interfaces.replies),
        }
    listings = {}
    for name, (source, lister) in sources.items():

        def facts(text: str, lister: Callable[[Any], Iterable[str]] = lister) -> set[str]:
            return set(lister(json.loads(text)))

        faults += blind_spots(json.dumps(source), facts, PLANTED[name], HARMLESS[name])
        listings[name] = set(lister(source))
    return listings


def main(subject: Path, output: Path | None = None) -> None:
    faults: list[str] = []
    excused = (TESTS / "surface/excused.txt").read_text().splitlines()
    listings = (of_library if subject.is_dir() else of_binary)(subject.resolve(), faults)
    for name, now in listings.items():
        for release in sorted(TESTS.glob("released/*/")):
            if not (output and release.samefile(output)):
                released = set((release / f"{name}.txt").read_text().splitlines())
                found = [it for it in breaks(released, now) if it not in excused]
                faults += [f"{name} of {release.name}: {it}" for it in found]
                print(f"{name}: {len(found)} breaks of the {len(released)} facts of {release.name}")
    if faults:
        sys.exit("\n".join(f"error: {fault}" for fault in faults))
    for name, now in listings.items():
        if output:
            with (output / f"{name}.txt").open("x") as file:
                file.writelines(f"{fact}\n" for fact in sorted(now))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
