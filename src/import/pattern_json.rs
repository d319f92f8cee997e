//! Patterns from JSON objects: `{toolName, nlpPattern, id?, version?, isActive?, source?}`.

use std::io::Cursor;

use annal_actors::limits::ELEMENT_BYTES;
use annal_actors::patterns::LoadedPattern;

use super::fields::{Fields, check_user};
use super::patterns::{Found, MapFile};
use crate::input::{Piece, Shape, split};
use crate::{Error, Input, Json, NewPattern, Result};

const SHAPE: Shape = Shape {
    item: "a pattern",
    lists: &["patterns"],
    limit: ELEMENT_BYTES,
    raw_limit: ELEMENT_BYTES,
};

pub(super) fn read(name: &str, text: String, user: Option<&str>) -> Result<MapFile> {
    let mut file = MapFile::default();
    split(Input::stream(name, Cursor::new(text)), &SHAPE, &mut |piece| {
        let (Piece::Item(object) | Piece::Envelope(object)) = &piece;
        if object.json.as_str().starts_with('{') {
            check_user(&object.json, user).map_err(|error| error.at(object.place(name)))?;
        }
        if let Piece::Item(item) = piece {
            let mut found = Found {
                line: item.line,
                id: None,
                pattern: Ok(LoadedPattern::default()),
                warnings: Vec::new(),
            };
            found.pattern = pattern(&item.json, &mut found);
            file.add(name, found)?;
        }
        Ok(())
    })?;
    Ok(file)
}

fn required(fields: &mut Fields, name: &str, short: &str) -> Result<String> {
    let text = fields.text(name)?.map_or_else(|| fields.text(short), |text| Ok(Some(text)))?;
    text.ok_or_else(|| Error::invalid(format!("`{name}` is missing")))
}

fn pattern(object: &Json, found: &mut Found) -> Result<LoadedPattern> {
    let mut fields = Fields::of(object)?;
    fields.user()?;
    found.id = fields.text("id")?;
    let trigger = required(&mut fields, "nlpPattern", "trigger")?;
    let mut pattern = NewPattern::new(trigger, required(&mut fields, "toolName", "tool")?);
    pattern.confidence = fields.number("confidence")?;
    pattern.active = fields.flag("isActive")?;
    pattern.origin = fields.text("source")?;
    pattern.version = fields.text("version")?;
    pattern.group = fields.text("group")?;
    pattern.parameters = fields.raw("parameters");
    pattern.examples = fields.typed("examples", "a list of texts")?.unwrap_or_default();
    found.warnings.extend(fields.unread().map(|name| format!("the field `{name}` is ignored")));
    Ok(LoadedPattern { pattern, ..LoadedPattern::default() })
}
