//! A session's tools, which are masked and never removed.

use annal_events::event::{Allowed, Mask, Tools};
use annal_events::{EventId, Json, Views};

use super::message::Tool;
use super::view::Settings;
use crate::limits::{ENTRY_BYTES, LIST_ITEMS, check_count, check_size};
use crate::{Error, Result};

pub(crate) fn defined_by(views: &Views<'_>, event: Option<EventId>) -> Result<Tools> {
    Ok(event.map(|event| views.log().payload(event)).transpose()?.flatten().unwrap_or_default())
}

pub(crate) fn mask_of(views: &Views<'_>, settings: &Settings) -> Result<Mask> {
    Ok(settings
        .mask
        .map(|event| views.log().payload(event))
        .transpose()?
        .flatten()
        .unwrap_or_default())
}

pub(crate) fn names(definitions: &[Json]) -> Result<Vec<String>> {
    definitions.iter().map(|definition| Ok(Tool::read(definition)?.name)).collect()
}

/// Refuses whatever setting these tools on a new session would refuse.
pub fn check_tools(definitions: &[Json]) -> Result<()> {
    merge(Tools::default(), definitions).map(drop)
}

/// A known tool keeps its place, a new one goes last, and one that is left out is retired.
pub(crate) fn merge(Tools { mut definitions, .. }: Tools, given: &[Json]) -> Result<Tools> {
    check_count("tools", given.len(), LIST_ITEMS)?;
    let (mut known, given_names) = (names(&definitions)?, names(given)?);
    for (at, (name, definition)) in given_names.iter().zip(given).enumerate() {
        if given_names[..at].contains(name) {
            return Err(Error::invalid(format!("the tool {name} is defined twice"))
                .with_hint("keep one definition of each name"));
        }
        match known.iter().position(|known| known == name) {
            // Some runtimes write the same definition with its keys in another order each time.
            Some(place)
                if definitions[place].decode::<serde_json::Value>()?
                    == definition.decode::<serde_json::Value>()? => {}
            Some(place) => definitions[place] = definition.clone(),
            None => {
                known.push(name.clone());
                definitions.push(definition.clone());
            }
        }
    }
    check_count("tools", definitions.len(), LIST_ITEMS)?;
    check_size(
        "the list of tools",
        definitions.iter().map(|tool| tool.as_str().len()).sum(),
        ENTRY_BYTES,
    )?;
    known.retain(|name| !given_names.contains(name));
    Ok(Tools { definitions, retired: known })
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// A pattern that matches nothing is a slip, which would leave the model without the tool.
pub(crate) fn check_mask(tools: &Tools, allow: &[String]) -> Result<()> {
    check_count("names in a mask", allow.len(), LIST_ITEMS)?;
    let names = names(&tools.definitions)?;
    match allow.iter().find(|pattern| !names.iter().any(|name| matches(pattern, name))) {
        Some(pattern) => Err(Error::invalid(format!("no tool of the session matches {pattern}"))
            .with_hint("`annal session tools` lists them; a prefix ends in *")),
        None => Ok(()),
    }
}

/// The tools that may be called, unless all may. `asked` stands in for the session's own mask.
pub(crate) fn allowed(
    views: &Views<'_>,
    settings: &Settings,
    asked: Option<&[String]>,
) -> Result<Option<Allowed>> {
    let (tools, own) = (defined_by(views, settings.tools)?, mask_of(views, settings)?.allow);
    asked.map_or(Ok(()), |asked| check_mask(&tools, asked))?;
    let allow = asked.or(own.as_deref());
    if allow.is_none() && tools.retired.is_empty() {
        return Ok(None);
    }
    let is_allowed = |name: &String| {
        !tools.retired.contains(name)
            && allow.is_none_or(|allow| allow.iter().any(|pattern| matches(pattern, name)))
    };
    let names = names(&tools.definitions)?;
    let places: Vec<_> =
        (0..).zip(&names).filter(|(_, name)| is_allowed(name)).map(|(place, _)| place).collect();
    Ok(settings.tools.filter(|_| places.len() < names.len()).map(|tools| Allowed { tools, places }))
}
