//! Patterns from JSON objects: `{toolName, nlpPattern, id?, version?, isActive?, source?}`.

use std::io::Cursor;

use annal_actors::limits::ELEMENT_BYTES;

use super::fields::{Fields, canonical};
use super::patterns::{Found, MapFile};
use crate::input::{Piece, Shape, split};
use crate::{Error, Input, Json, NewPattern, Result};

const SHAPE: Shape = Shape {
    item: "a pattern",
    lists: &["patterns"],
    limit: ELEMENT_BYTES,
    raw_limit: ELEMENT_BYTES,
};

pub(super) fn read(name: &str, text: String) -> Result<MapFile> {
    let mut file = MapFile::default();
    split(Input::stream(name, Cursor::new(text)), &SHAPE, &mut |piece| {
        if let Piece::Item(item) = piece {
            let mut found = Found {
                line: item.line,
                id: None,
                pattern: Ok(NewPattern::default()),
                warnings: Vec::new(),
            };
            found.pattern = pattern(&item.json, &mut found);
            file.patterns.push(found);
        }
        Ok(())
    })?;
    Ok(file)
}

fn required(fields: &mut Fields, name: &str, short: &str) -> Result<String> {
    let text = fields.text(name)?.map_or_else(|| fields.text(short), |text| Ok(Some(text)))?;
    text.ok_or_else(|| Error::invalid(format!("`{name}` is missing")))
}

fn active(fields: &mut Fields) -> Result<Option<bool>> {
    let Some(value) = fields.raw("is_active") else {
        return Ok(None);
    };
    match value.as_str().trim_matches('"').trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(Some(true)),
        "false" | "no" | "0" => Ok(Some(false)),
        _ => Err(Error::invalid(format!("`isActive` must be true or false, not {value}"))),
    }
}

fn pattern(object: &Json, found: &mut Found) -> Result<NewPattern> {
    let mut fields = Fields::of(object)?;
    found.id = fields.text("id")?;
    let trigger = required(&mut fields, "nlpPattern", "trigger")?;
    let mut pattern = NewPattern::new(trigger, required(&mut fields, "toolName", "tool")?);
    let confidence = |text: String| {
        let wrong =
            |_| Error::invalid(format!("`confidence` must be a number such as 0.8, not {text}"));
        text.trim().parse().map_err(wrong)
    };
    pattern.confidence = fields.text("confidence")?.map(confidence).transpose()?;
    pattern.active = active(&mut fields)?;
    pattern.origin = fields.text("source")?;
    pattern.version = fields.text("version")?;
    pattern.group = fields.text("group")?;
    pattern.parameters = fields.raw("parameters");
    pattern.examples = fields.typed("examples", "a list of texts")?.unwrap_or_default();
    for (name, _) in object.fields()? {
        if fields.has(&canonical(&name)) {
            found.warnings.push(format!("the field `{name}` is ignored"));
        }
    }
    Ok(pattern)
}
