"""The library's public API, from rustdoc's JSON.

Every type goes by its public path, so the listing does not show which crate or module defines it.
"""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from os import environ
from pathlib import Path
from typing import Any

Json = Any
INTERNAL = "(internal)"
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}


def only(tagged: Json) -> tuple[str, Json]:
    """The tag and the content of one of rustdoc's enums."""
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


class Crate:
    """One crate's JSON, and how to spell the types in it."""

    def __init__(self, document: Json, public: dict[str, str]) -> None:
        self.index: Json = document["index"]
        self.paths: Json = document["paths"]
        self.root: Json = self.item(document["root"])
        self.public = public

    def item(self, id: int) -> Json:
        return self.index[str(id)]

    def origin(self, id: int) -> str:
        """The path at which an item is defined."""
        return "::".join(self.paths.get(str(id), {"path": ["annal"]})["path"])

    def name(self, id: int) -> str:
        origin = self.origin(id)
        crate, last = origin.split("::")[0], origin.split("::")[-1]
        if origin in self.public:
            return self.public[origin]
        if crate.startswith("annal"):
            return INTERNAL
        return last if crate in ("std", "core", "alloc") else f"{crate.split('_')[0]}::{last}"

    def all(self, types: Json, separator: str = ", ") -> str:
        return separator.join(map(self.spell, types))

    def path(self, path: Json) -> str:
        return self.name(path["id"]) + (self.spell(path["args"]) if path["args"] else "")

    def signature(self, inputs: Json, output: Json) -> str:
        return f"({self.all(inputs)})" + (f" -> {self.spell(output)}" if output else "")

    def spell(self, tagged: Json) -> str:
        """A type, a bound or a list of arguments. An unknown kind is an error."""
        match only(tagged):
            case ("generic" | "primitive" | "lifetime" | "outlives", name):
                return str(name)
            case ("resolved_path", path):
                return self.path(path)
            case ("type", inner):
                return self.spell(inner)
            case ("const" | "constant", constant):
                return str(constant["expr"])
            case ("borrowed_ref", to):
                words = [to["lifetime"], "mut" if to["is_mutable"] else "", self.spell(to["type"])]
                return "&" + " ".join(filter(None, words))
            case ("tuple", types):
                return f"({self.all(types)})"
            case ("slice", inner):
                return f"[{self.spell(inner)}]"
            case ("array", array):
                return f"[{self.spell(array['type'])}; {array['len']}]"
            case ("impl_trait", bounds):
                return "impl " + self.all(bounds, " + ")
            case ("dyn_trait", dyn):
                bounds = [self.path(it["trait"]) for it in dyn["traits"]]
                return "dyn " + " + ".join(filter(None, [*bounds, dyn["lifetime"]]))
            case ("trait_bound", bound):
                return ("?" if bound["modifier"] == "maybe" else "") + self.path(bound["trait"])
            case ("use", captured):
                return f"use<{', '.join(only(it)[1] for it in captured)}>"
            case ("qualified_path", path):
                return f"{self.spell(path['self_type'])}::{path['name']}"
            case ("function_pointer", pointer):
                inputs = [it for _, it in pointer["sig"]["inputs"]]
                return "fn" + self.signature(inputs, pointer["sig"]["output"])
            case ("parenthesized", call):
                return self.signature(call["inputs"], call["output"])
            case ("angle_bracketed", list):
                bound = [it["name"] + self.spell(it["binding"]) for it in list["constraints"]]
                return f"<{', '.join([*map(self.spell, list['args']), *bound])}>"
            case ("equality", term):
                return " = " + self.spell(term)
            case ("constraint", bounds):
                return ": " + self.all(bounds, " + ")
            case ("bound_predicate", it):
                return f"{self.spell(it['type'])}: {self.all(it['bounds'], ' + ')}"
            case ("lifetime_predicate", it):
                return f"{it['lifetime']}: {' + '.join(it['outlives'])}"
        raise ValueError(f"rustdoc's JSON has something new: {tagged}")

    def generics(self, generics: Json) -> str:
        parts = []
        for param in generics["params"]:
            kind, about = only(param["kind"])
            if kind != "type" or not about["is_synthetic"]:
                bounds = self.all(about.get("bounds", []), " + ")
                default = (
                    f" = {self.spell(about['default'])}"
                    if kind == "type" and about["default"]
                    else ""
                )
                parts.append(param["name"] + (f": {bounds}" if bounds else "") + default)
        parts += map(self.spell, generics["where_predicates"])
        return f"<{', '.join(parts)}>" if parts else ""

    def facts(self, name: str, item: Json) -> Iterator[str]:
        kind, it = only(item["inner"])
        is_closed = "non_exhaustive" not in item["attrs"]
        match kind:
            case "function":
                inputs = [type for _, type in it["sig"]["inputs"]]
                takes_self = [first for first, _ in it["sig"]["inputs"][:1]] == ["self"]
                words = [word for word in ("async", "unsafe") if it["header"][f"is_{word}"]]
                shape = self.generics(it["generics"]) + self.signature(inputs, it["sig"]["output"])
                yield f"{name} | {' '.join([*words, 'method' if takes_self else 'fn'])}{shape}"
                yield from [f"{name} | const"] * it["header"]["is_const"]
            case "struct_field":
                yield f"{name} | field {self.spell(it)}"
            case "constant" | "assoc_const" | "static":
                yield f"{name} | const {self.spell(it['type'])}"
            case "type_alias" | "assoc_type":
                target = self.spell(it["type"]) if it["type"] else self.all(it["bounds"], " + ")
                yield f"{name} | type{self.generics(it['generics'])} {target}"
            case "struct" | "variant":
                generics = self.generics(it["generics"]) if kind == "struct" else ""
                shape, inner = only(it["kind"])
                fields = inner["fields"] if isinstance(inner, dict) else inner or []
                has_hidden = None in fields or (
                    isinstance(inner, dict) and inner["has_stripped_fields"]
                )
                is_closed = is_closed and not has_hidden
                yield f"{name} | {kind}{generics}"
                yield from [f"{name} | can be written out, as {shape}"] * is_closed
                yield from self.members(name, [id for id in fields if id is not None], is_closed)
            case "enum":
                yield f"{name} | enum{self.generics(it['generics'])}"
                yield from [f"{name} | can be matched in full"] * is_closed
                yield from self.members(name, it["variants"], is_closed)
                number = -1
                for variant in map(self.item, it["variants"] if is_closed else []):
                    given = variant["inner"]["variant"]["discriminant"]
                    number = int(given["value"]) if given else number + 1
                    yield f"{name}::{variant['name']} | number {number}"
            case "trait":
                supertraits = self.all(it["bounds"], " + ") or "no supertrait"
                yield f"{name} | trait{self.generics(it['generics'])}: {supertraits}"
                yield from [f"{name} | dyn compatible"] * it["is_dyn_compatible"]
                for member in map(self.item, it["items"]):
                    yield from self.facts(f"{name}::{member['name']}", member)
                    member_kind, about = only(member["inner"])
                    default = {"function": "has_body", "assoc_const": "value", "assoc_type": "type"}
                    if not about[default[member_kind]]:
                        yield f"{name} | needs {member['name']}"
            case _:
                yield f"{name} | {kind}"

    def members(self, owner: str, ids: list[int], are_needed: bool) -> Iterator[str]:
        for member in map(self.item, ids):
            yield from self.facts(f"{owner}::{member['name']}", member)
            yield from [f"{owner} | needs {member['name']}"] * are_needed

    def impls(self) -> Iterator[str]:
        for item in self.index.values():
            kind, it = only(item["inner"])
            if kind != "impl" or it["blanket_impl"] or it["is_negative"] or item["crate_id"]:
                continue
            owner, trait = self.spell(it["for"]), self.path(it["trait"]) if it["trait"] else ""
            if (
                INTERNAL in owner + trait
                or "annal::" not in owner + trait
                or trait in UNSTABLE_TRAITS
            ):
                continue
            if trait:
                yield f"{owner} | impl{self.generics(it['generics'])} {trait}"
            for member in map(self.item, it["items"]):
                if "assoc_type" in member["inner"] or member["visibility"] == "public":
                    name = f"<{owner} as {trait}>" if trait else owner
                    for fact in self.facts(f"{name}::{member['name']}", member):
                        yield re.sub(r"\bSelf\b", owner, fact)


def listing(folder: Path) -> set[str]:
    """The facts about `annal`, from a folder with its JSON and that of its internal crates."""
    public: dict[str, str] = {}
    crates = {
        it.stem: Crate(json.loads(it.read_text()), public) for it in folder.glob("annal*.json")
    }
    defined = {
        crate.origin(item["id"]): (crate, item)
        for crate in crates.values()
        for item in crate.index.values()
        if item["crate_id"] == 0 and str(item["id"]) in crate.paths
    }
    exports: list[tuple[str, str]] = []

    def walk(prefix: str, crate: Crate, module: Json) -> None:
        for item in map(crate.item, module["inner"]["module"]["items"]):
            use = item["inner"].get("use")
            origin = crate.origin((use or item)["id"])
            name = prefix if use and use["is_glob"] else f"{prefix}::{(use or item)['name']}"
            if origin in defined and "module" in defined[origin][1]["inner"]:
                walk(name, *defined[origin])
            else:
                exports.append((name, origin))

    walk("annal", crates["annal"], crates["annal"].root)
    facts = set()
    # A type with several names goes by each in turn, so that a further name hides no fact.
    for order in (sorted(exports), sorted(exports, reverse=True)):
        public.update((origin, name) for name, origin in order)
        for name, origin in exports:
            if origin.startswith("annal"):
                crate, item = defined[origin]
                facts |= set(crate.facts(name, item))
            else:
                facts.add(f"{name} | is {origin.split('::')[0]}::{origin.split('::')[-1]}")
        facts |= {fact for crate in crates.values() for fact in crate.impls()}
    return facts


SAMPLE = """
pub struct Point { pub x: u8, }
#[non_exhaustive] #[derive(Clone)] pub struct Request { pub id: String, }
pub struct Handle(std::sync::Arc<u8>);
impl Handle { pub async fn get(&self, id: &str) -> Option<Request> { None } }
pub enum Side { Left, Right, }
#[non_exhaustive] pub enum Code { Busy, Closed, }
pub trait Provider { fn model(&self) -> u8; fn limit(&self) {} }
"""
BREAKS = [
    ("pub struct Point", "struct Point"),
    ("pub x: u8", "pub x: u16"),
    ("pub x: u8,", "pub x: u8, pub y: u8"),
    ("pub x: u8,", "pub x: u8, y: u8"),
    ("pub id: String", "pub name: String"),
    ("#[derive(Clone)]", ""),
    ("std::sync::Arc", "std::rc::Rc"),
    ("id: &str", "id: String"),
    ("Option<Request>", "Option<Point>"),
    ("async fn", "fn"),
    ("pub enum Side", "#[non_exhaustive] pub enum Side"),
    ("Right,", "Right, Up"),
    ("Left, Right", "Right, Left"),
    ("Busy, ", ""),
    ("fn limit(&self) {}", "fn limit(&self);"),
    ("-> u8;", "-> u8; fn name(&self);"),
    ("trait Provider", "trait Provider: Send"),
]
ADDITIONS = [
    ("pub id: String,", "pub id: String, pub user: u8"),
    ("Busy,", "Busy, Late,"),
    ("-> u8;", "-> u8; fn name(&self) {}"),
    ("id: &str", "name: &str"),
    (
        "pub struct Point { pub x: u8, }",
        "mod a { pub struct Dot { pub x: u8 } } pub use a::Dot as Point;",
    ),
    ("pub enum Side", "pub use Request as Query; pub enum Side"),
]


def sample_listing(source: str) -> set[str]:
    """The facts about a crate with this source."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "- --crate-name annal --edition 2024 -Zunstable-options --output-format json -o"
        env = {**environ, "RUSTC_BOOTSTRAP": "1"}
        subprocess.run(
            ["rustdoc", *flags.split(), folder], input=source, text=True, env=env, check=True
        )
        return listing(Path(folder))
