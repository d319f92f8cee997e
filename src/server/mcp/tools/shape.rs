//! The library's replies, less what would cost a model tokens and tell it nothing.

use annal::hint::{FrontEnd, Hint};
use annal::{Element, Json, Result, SearchHit};
use serde::Serialize;
use serde_json::Value;

use crate::server::mcp::paging::{Reply, to_value};

/// How much of a text an item of a list shows.
const PREVIEW_CHARS: usize = 2000;

/// Only the fields that `names` lists, with spaces between them.
pub fn only(value: &impl Serialize, names: &str) -> Result<Value> {
    let Ok(mut fields) = Json::encode(value)?.fields() else { return to_value(value) };
    fields.retain(|(name, _)| names.split(' ').any(|wanted| wanted == name));
    to_value(&Json::object(fields.iter().map(|(name, field)| (name.as_str(), field.clone()))))
}

/// Without the fields that are null or empty.
pub fn filled(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| match field {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        });
    }
    value
}

pub fn each<T>(items: &[T], shape: impl Fn(&T) -> Result<Value>) -> Result<Vec<Value>> {
    items.iter().map(shape).collect()
}

/// An element in a list.
pub fn preview(element: &Element) -> Result<Value> {
    let names = "id type description content details tags kind key scope confidence author \
        revision updated_at user_id paths branch shared learned_from";
    let mut shown = filled(only(element, names)?);
    if element.scope.is_none() {
        shown["name"] = element.name.as_str().into();
    }
    for name in ["content", "details", "description"] {
        let text = shown[name].as_str().unwrap_or_default();
        if let Some((cut, _)) = text.char_indices().nth(PREVIEW_CHARS) {
            shown[name] = format!("{}…", &text[..cut]).into();
            shown["truncated"] = true.into();
        }
    }
    Ok(shown)
}

/// A memory that a search found. A long one shows the passage that matched.
pub fn hit(hit: &SearchHit) -> Result<Value> {
    let mut shown = preview(&hit.memory)?;
    // The nearest are found however far they are, which a model has to be able to tell.
    if !hit.matched {
        shown["found_by"] = hit.found_by.as_str().into();
    }
    if let Some((passage, fields)) = hit.passage.as_deref().zip(shown.as_object_mut()) {
        fields.remove("details");
        fields.insert("content".into(), passage.into());
        fields.insert("truncated".into(), true.into());
    }
    Ok(shown)
}

/// A search's warnings, or if it found nothing for want of a model, how to get one.
pub fn add_warnings(reply: &mut Reply, warnings: Vec<String>, lacks_model: bool) {
    if !warnings.is_empty() {
        reply.value["warnings"] = warnings.into();
    } else if lacks_model && cfg!(feature = "model") {
        reply.value["hint"] = Hint::InstallModel.wording(FrontEnd::Mcp).into();
    }
}

/// The answer to a write, which does not repeat the text.
pub fn written(element: &Element) -> Result<Reply> {
    Reply::of(filled(only(element, "id type revision status scope project_id user_id shared")?))
}
