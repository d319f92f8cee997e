//! An element in YAML: a `metadata` map that describes it, and a `data` map of its type's fields.

use serde::Deserialize;
use serde_json::Value;

use super::folder::{Object, Verbatim};
use crate::input::yaml;
use crate::{ElementType, Error, Result};

#[derive(Deserialize)]
struct Head {
    metadata: Verbatim,
}

/// Fields of `data` that every element has a place for.
const COMMON: &[&str] = &[
    "content",
    "metadata",
    "search_index",
    "searchindex",
    "date_created",
    "datecreated",
    "content_hash",
    "contenthash",
];

pub(super) fn read(text: &str, file: &str) -> Result<Object> {
    let Value::Object(mut rest) = yaml::parse(text, file, 1)? else {
        return Err(not_an_element(file));
    };
    let Some(Value::Object(mut element)) = rest.remove("metadata") else {
        return Err(not_an_element(file));
    };
    yaml::parse::<Head>(text, file, 1)?.metadata.restore(&mut element);
    let element_type =
        element.get("type").and_then(Value::as_str).ok_or_else(|| not_an_element(file))?;
    let element_type: ElementType =
        element_type.parse().map_err(|error| Error::invalid(error).at(file))?;

    match rest.remove("data") {
        Some(Value::Object(data)) => {
            let (common, own): (Object, Object) =
                data.into_iter().partition(|(name, _)| COMMON.contains(&name.as_str()));
            element.extend(common);
            element.extend((!own.is_empty()).then(|| ("data".into(), own.into())));
        }
        None | Some(Value::Null) => {}
        Some(_) => return Err(Error::invalid("`data` must be a map").at(file)),
    }
    element.extend(rest);

    let text_of = |name: &str| {
        element.get(name).and_then(Value::as_str).filter(|text| !text.trim().is_empty())
    };
    let (needed, stand_ins) = if element_type == ElementType::Memory {
        ("content", ["description", "name"])
    } else {
        ("name", ["title", "id"])
    };
    if text_of(needed).is_none()
        && let Some(stand_in) = stand_ins.into_iter().find_map(text_of)
    {
        element.insert(needed.into(), stand_in.into());
    }
    Ok(element)
}

fn not_an_element(file: &str) -> Error {
    Error::invalid("an element is a map whose `metadata` has a `type`")
        .at(file)
        .with_hint("move other YAML files out of the folder")
}
