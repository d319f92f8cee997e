"""The facts about the command line, the HTTP server and the MCP tools."""

import json
import re
from collections.abc import Iterator
from typing import Any

Json = Any
OPTION = (
    r"^  (?:(-\w), |    )?(--[\w-]+|[<\[][A-Z_]+[>\]])(\.\.\.)?( \[?<[^>]+>)?(.*(?:\n {7,}.*)*)"
)


def commands(pages: dict[str, str]) -> Iterator[str]:
    for command, page in pages.items():
        yield f"{command} | exists"
        # The global options are listed once, where all commands get them.
        own = page if command == "annal" else re.sub(r"Global options:\n(?:  .*\n)+", "", page)
        yield from [f"{command} | takes the global options"] * (own != page)
        usage = re.findall(r"^Usage: (.*)", page, re.M)[0]
        positions = 0
        for short, name, repeats, value, text in re.findall(OPTION, own, re.M):
            if not name.startswith("-"):
                positions += 1
                if name.startswith("<") and name in usage.split():
                    yield f"{command} | needs argument {positions}"
                name = f"argument {positions}"
            text = " ".join(text.split())
            yield f"{command} | takes {name}" + (" with a value" if value else "")
            yield from [f"{command} | takes {name} with no value"] * ("[" in value)
            yield from [f"{command} | takes {name} repeated"] * bool(repeats)
            for words in [short, *re.findall(r"\[alias(?:es)?: (.*?)\]", text)]:
                yield from (f"{command} | takes {it} for {name}" for it in words.split(", ") if it)
            for words in re.findall(r"\[possible values: (.*?)\]", text):
                yield from (f"{command} | takes {name} {it}" for it in words.split(", "))
        # Of a choice such as `<--path <PATH>|--node <HEX>>`, the first stands for all.
        yield from (f"{command} | needs {it}" for it in re.findall(r" <?(--[\w-]+)", usage))
        yield from (f"{command} | accepts {it}" for it in re.findall(r"^Also: (.*)", page, re.M))


def schema(
    subject: str, given: Json, root: Json, is_input: bool, within: tuple[str, ...] = ()
) -> Iterator[str]:
    """An input may come to take more, and an output to give fewer kinds of value."""
    given = given if isinstance(given, dict) else {}
    if "$ref" in given:
        if given["$ref"] not in within:
            yield from schema(
                subject, resolve(given, root), root, is_input, (*within, given["$ref"])
            )
        return
    choices = [it for key in ("anyOf", "oneOf", "allOf") for it in given.get(key, [])]
    for choice in choices:
        yield from schema(subject, choice, root, is_input, within)
    types = given.get("type", [] if choices else "anything")
    values = given.get("enum", [given["const"]] if "const" in given else [])
    verb = "takes" if is_input else "gives"
    yield from (f"{subject} | {verb} {json.dumps(value)}" for value in values if value is not None)
    for type in [types] if isinstance(types, str) else types:
        if not is_input:
            yield f"{subject} | needs handling as {type}"
        if is_input if type == "null" else not (is_input and values):
            yield f"{subject} | {verb} {type}"
    for name, field in given.get("properties", {}).items():
        is_required = name in given.get("required", [])
        yield from [f"{subject} | needs {name}"] * (is_input and is_required)
        yield from [f"{subject}.{name} | is always there"] * (not is_input and is_required)
        yield from schema(f"{subject}.{name}", field, root, is_input, within)
    for at, item in enumerate(given.get("prefixItems", [])):
        yield from schema(f"{subject}[{at}]", item, root, is_input, within)
    for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if given.get(key):
            yield from schema(subject + suffix, given[key], root, is_input, within)


def resolve(given: Json, root: Json) -> Json:
    if "$ref" not in given:
        return given
    for name in given["$ref"].split("/")[1:]:
        root = root[name]
    return root


def contents(subject: str, holder: Json, root: Json, is_input: bool) -> Iterator[str]:
    if "schema" in holder:
        yield from schema(subject, holder["schema"], root, is_input)
    for media, content in holder.get("content", {}).items():
        yield f"{subject} | is {media}"
        yield from schema(subject, content.get("schema"), root, is_input)


def routes(document: Json) -> Iterator[str]:
    for status, response in document["components"]["responses"].items():
        yield from contents(f"status {status}", response, document, False)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield f"{route} | is {operation['operationId']}"
            yield from [f"{route} | needs a token"] * (operation.get("security") != [])
            for parameter in (resolve(it, document) for it in operation.get("parameters", [])):
                name = f"{parameter['in']} {parameter['name']}"
                yield from [f"{route} | needs {name}"] * parameter.get("required", False)
                yield from contents(f"{route} {name}", parameter, document, True)
            body = operation.get("requestBody", {})
            yield from [f"{route} | needs a body"] * body.get("required", False)
            yield from contents(f"{route} body", body, document, True)
            reply = operation["responses"]["200"]
            yield from (f"{route} | sends {header}" for header in reply.get("headers", {}))
            yield from contents(f"{route} reply", reply, document, False)


def tools(sets: dict[str, Json]) -> Iterator[str]:
    for name, offered in sets.items():
        for tool in offered:
            yield f"{tool['name']} | is among the {name} tools"
            yield from schema(tool["name"], tool["inputSchema"], tool["inputSchema"], True)


def shape(subject: str, value: Json) -> Iterator[str]:
    kinds = {
        bool: "boolean",
        int: "integer",
        float: "number",
        str: "string",
        list: "array",
        dict: "object",
    }
    yield f"{subject} | gives {kinds.get(type(value), 'null')}"
    for name, field in value.items() if isinstance(value, dict) else []:
        yield from shape(f"{subject}.{name}", field)
    for item in value if isinstance(value, list) else []:
        yield from shape(f"{subject}[]", item)


def replies(calls: dict[str, Json]) -> Iterator[str]:
    for call, (ending, values) in calls.items():
        yield f"{call} | ends with {ending}"
        for value in values:
            yield from shape(f"{call} => reply", value)
            if isinstance(value, dict) and "error" in value and "code" in value:
                yield f"{call} | fails with {value['code']}"
