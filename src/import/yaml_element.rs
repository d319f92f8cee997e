//! An element in YAML: a `metadata` map that describes it, and a `data` map of its type's fields.

use super::fields::{canonical, check_spelling};
use super::yaml_map::YamlMap;
use crate::input::yaml::Yaml;
use crate::{ElementType, Error, Json, Result};

/// Fields of `data` that every element has a place for.
const COMMON: &str = "content metadata related_to search_index date_created content_hash";
/// Those that a memory has a place for as well. In another type's `data` they are its own.
const OF_MEMORIES: &str = "scope project_id project repo_id repo task_id task agent_id agent \
    expires_at expires is_active status confidence kind details key source tags links";

pub(super) fn read(text: &str, file: &str) -> Result<Json> {
    element(Yaml::parse(text, file, 1)?).map_err(|error| error.at(file))
}

/// Whether it is meant as an element. A folder may have YAML of any other kind.
pub(super) fn has_type(yaml: &Yaml) -> bool {
    fn field<'a>(map: &'a Yaml, name: &str) -> Option<&'a Yaml> {
        let Yaml::Map(entries) = map else { return None };
        entries.iter().find(|(own, _)| canonical(own) == name).map(|(_, value)| value)
    }
    field(yaml, "metadata")
        .is_some_and(|head| field(head, "type").or(field(yaml, "type")).is_some())
}

fn element(yaml: Yaml) -> Result<Json> {
    let Yaml::Map(entries) = yaml else {
        return Err(not_an_element());
    };
    let (mut parts, mut rest) = (YamlMap::default(), Vec::new());
    for (name, value) in entries {
        match is_among("metadata data", &name) {
            true => parts.add(&name, value)?,
            false => rest.push((name, value)),
        }
    }
    let Some(Yaml::Map(head)) = parts.take("metadata") else {
        return Err(not_an_element());
    };
    let mut element = YamlMap::of([head, rest].concat())?;
    let element_type: ElementType =
        element.text("type")?.ok_or_else(not_an_element)?.parse().map_err(Error::invalid)?;
    let is_memory = element_type == ElementType::Memory;
    if !is_memory && element.get("scope").is_some() {
        let message = format!("only a memory has a scope, and this is of type {element_type}");
        return Err(Error::invalid(message).with_hint("move `scope` into `data`"));
    }

    let mut own = Vec::new();
    for (name, value) in parts.take_map("data")? {
        if is_among(COMMON, &name) || is_memory && is_among(OF_MEMORIES, &name) {
            element.add(&name, value)?;
            continue;
        }
        if is_memory {
            check_spelling(&name)?;
        }
        own.push((name, value));
    }
    if !own.is_empty() {
        element.add("data", Yaml::Map(own))?;
    }

    let (needed, stand_ins) =
        if is_memory { ("content", ["description", "name"]) } else { ("name", ["title", "id"]) };
    for stand_in in stand_ins {
        if element.text(needed)?.is_none()
            && let Some(text) = element.text(stand_in)?
        {
            element.set(needed, Yaml::Text(text.into()));
        }
    }
    element.into_json()
}

fn is_among(fields: &str, name: &str) -> bool {
    let name = canonical(name);
    fields.split(' ').any(|field| canonical(field) == name)
}

fn not_an_element() -> Error {
    Error::invalid("an element is a map whose `metadata` has a `type`")
        .with_hint("give each element a file, and keep other YAML files apart; a list of memories goes in JSON")
}
