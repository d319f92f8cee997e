"""Writes the package's methods, results and errors from the table of operations.

usage: python generate.py PATH_TO_BINARY FOLDER, and then `ruff format FOLDER`
"""

import json
import keyword
import re
import subprocess
import sys
import tempfile
import textwrap
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

NOTE = "# `generate.py` writes this file.\n"
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
# These routes are the server's own, and no rows of the table.
OWN_ROUTES = {"check_health", "follow_log", "get_metrics", "get_openapi", "get_rights"}


def document(binary: str) -> Schema:
    with tempfile.TemporaryDirectory() as home:
        command = [binary, "serve", "--store", home, "--no-project", "--json"]
        command += ["--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout is not None
                url = json.loads(server.stdout.readline())["url"]
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                return dict(json.load(opener.open(f"{url}/openapi.json")))
            finally:
                server.terminate()


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def class_name(name: str) -> str:
    return name.split("/")[-1].split("_of_")[0]


def prose(text: str, indent: int, hanging: str = "") -> str:
    text = re.sub(r"\[`(?:\w+::)*(\w+)`\](\([^)]*\))?", r"`\1`", " ".join(text.split()))
    text = text.replace("\\", "\\\\").replace('"""', "'''")
    return textwrap.fill(text, 96 - indent, subsequent_indent=" " * indent + hanging)


def annotation(schema: Schema | bool, is_given: bool) -> str:
    """What a caller may give is wider than what a result has."""
    if isinstance(schema, bool):
        return "Any"
    if "$ref" in schema:
        name = class_name(schema["$ref"])
        return "str" if name == "ErrorCode" else name
    if {"format": "date"} in schema.get("anyOf", []):
        return "datetime | date | str"
    if "anyOf" in schema:
        return " | ".join(annotation(it, is_given) for it in schema["anyOf"])
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    return " | ".join(of_kind(kind, schema, is_given) for kind in kinds) or "Any"


def of_kind(kind: str, schema: Schema, is_given: bool) -> str:
    if kind == "array":
        item = annotation(schema.get("items", True), is_given)
        return f"{'Sequence' if is_given else 'list'}[{item}]"
    if kind == "object":
        value = annotation(schema.get("additionalProperties", True), is_given)
        return f"{'Mapping' if is_given else 'dict'}[str, {value}]"
    if kind != "string":
        return SCALARS[kind]
    if "enum" in schema:
        return f"Literal{[word for word in schema['enum'] if word is not None]}"
    if "contentEncoding" in schema:
        return "bytes"
    return "datetime" if schema.get("format") == "date-time" else "str"


def optional(kind: str) -> str:
    return kind if kind == "Any" or kind.endswith("None") else f"{kind} | None"


def result(name: str, schema: Schema) -> Iterator[str]:
    kinds = {field: annotation(it, False) for field, it in schema["properties"].items()}
    cursor = next((it for it in ["cursor", "to"] if f"next_{it}" in kinds), None)
    items = next((field for field, kind in kinds.items() if kind.startswith("list[")), "")
    base = f"Page[{kinds[items][len('list[') : -1]!r}]" if cursor else "Result"
    yield f"class {class_name(name)}({base}):\n"
    yield f'    """{prose(schema.get("description", name), 4)}"""\n'
    if cursor:
        yield f"    _items, _cursor = {items!r}, {cursor!r}\n"
    for field, kind in kinds.items():
        has_default = kind == "bool" or kind.startswith("list[")
        is_there = has_default or field in schema.get("required", [])
        yield f"    {identifier(field)}: {kind if is_there else optional(kind)}"
        if description := schema["properties"][field].get("description"):
            yield f'    """{prose(description, 4)} """'


def spelled(name: str, schema: Schema) -> str:
    """The ends of a period are named as on the command line. `from` is a keyword."""
    is_end = name in ("from", "to") and {"format": "date"} in schema.get("anyOf", [])
    return f"{name}_date" if is_end else name


def fields_of(path: str, operation: Schema) -> tuple[dict[str, Schema], list[str], bool]:
    """Its fields, those that are required with the path's first, and whether it takes a file."""
    own = [it for it in operation["parameters"] if "name" in it]
    fields = {
        it["name"]: it.get("schema", {}) | {"description": it.get("description", "")} for it in own
    }
    content = operation.get("requestBody", {}).get("content", {})
    body = content.get("application/json", {}).get("schema", {})
    required = re.findall(r"{(\w+)}", path) + body.get("required", [])
    required += [it["name"] for it in own if it["required"] and it["in"] == "query"]
    fields = {spelled(*it): it[1] for it in (fields | body.get("properties", {})).items()}
    return fields, required, "application/octet-stream" in content


def method(route: str, operation: Schema, is_async: bool) -> Iterator[str]:
    name, (fields, required, takes_file) = operation["operationId"], fields_of(route, operation)
    reply = operation["responses"]["200"]["content"]["application/json"]["schema"]
    kind = f"results.{class_name(reply['$ref'])}" if "$ref" in reply else "dict"
    # Two required fields have no natural order.
    in_path = required[: route.count("{")]
    positional = required if len(required) <= len(in_path) + 1 else in_path
    if not required and "query" in fields:
        positional = ["query"]

    def parameter(field: str) -> str:
        given = annotation(fields[field], True)
        if field == "paths":
            given = "Sequence[str | PathLike[str]]"
        return f"{identifier(field)}: {given if field in required else optional(given) + ' = None'}"

    keywords = [parameter(it) for it in sorted(fields) if it not in positional]
    parameters = ["self", *map(parameter, positional), *["file: File"] * takes_file]
    parameters += ["*", *keywords] if keywords else []
    returned = "dict[str, Any]" if kind == "dict" else kind
    yield f"    {'async ' * is_async}def {name}({', '.join(parameters)}) -> {returned}:"
    yield f'        """{prose(operation["summary"], 8)}.\n'
    described = {
        it: schema["description"] for it, schema in fields.items() if schema.get("description")
    }
    yield "        Args:" if described else ""
    yield from (
        " " * 12 + prose(f"{identifier(it)}: {text}", 12, "    ") for it, text in described.items()
    )
    request = ", ".join(f"{field!r}: {identifier(field)}" for field in fields)
    call = "await self._call_async" if is_async else "self._call"
    file = ", file" * takes_file
    yield f'        """\n        return {call}({name!r}, {route!r}, {kind}, {{{request}}}{file})\n'


def operations(api: Schema, is_async: bool) -> Iterator[str]:
    yield '"""Every operation, as a method."""\n' + NOTE
    yield "from __future__ import annotations\n\nfrom collections.abc import Mapping, Sequence"
    yield "from datetime import date, datetime\nfrom os import PathLike"
    yield "from typing import Any, Literal\n"
    yield "from . import results\nfrom ._handle import File, Handle\n"
    yield f"class {'Async' * is_async}Operations(Handle):"
    for path, methods in api["paths"].items():
        for verb, operation in methods.items():
            if operation["operationId"] not in OWN_ROUTES:
                yield from method(f"{verb.upper()} {path}", operation, is_async)


def results(schemas: dict[str, Schema]) -> Iterator[str]:
    yield '"""What the operations give."""\n' + NOTE
    yield "from __future__ import annotations\n\nfrom datetime import datetime"
    yield "from typing import Any, Literal\n\nfrom ._values import Page, Result\n"
    for name, schema in schemas.items():
        if name not in ("ErrorCode", "Health", "Rights"):
            yield from result(name, schema)


def errors(codes: list[Schema]) -> Iterator[str]:
    yield '"""An exception for each error code."""\n' + NOTE
    yield textwrap.dedent('''
        class Error(Exception):
            """Why an operation was refused or failed, and in `hint` what to do about it."""

            def __init__(self, message: str, hint: str) -> None:
                super().__init__(message, hint)
                self.message, self.hint, self.code = message, hint, type(self).__name__

            def __str__(self) -> str:
                return f"{self.message}\\nhint: {self.hint}"
    ''')
    for code in codes:
        yield f'class {code["const"]}(Error):\n    """{prose(code["description"], 4)}"""\n'


def main(binary: str, folder: Path) -> None:
    api = document(binary)
    schemas = api["components"]["schemas"]
    for name, lines in [
        ("_operations", operations(api, False)),
        ("_async_operations", operations(api, True)),
        ("results", results(schemas)),
        ("errors", errors(schemas["ErrorCode"]["oneOf"])),
    ]:
        (folder / f"{name}.py").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
