//! Arguments as clients really send them, made into what a tool's schema says.

use annal::operations::{disagree, other_spelling};
use annal::{Error, Result};
use rmcp::model::JsonObject;
use serde_json::Value;

use crate::server::text::brief;

/// The optional arguments in which the word `null` can be meant.
const FREE_TEXTS: &[&str] = &["content", "query"];

/// Only the schema decides what is parsed, so a text that looks like JSON stays a text.
pub fn conform(given: JsonObject, schema: &JsonObject) -> Result<JsonObject> {
    let fields = &schema["properties"];
    let required = schema.get("required").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let mut arguments = JsonObject::new();
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        let name =
            other_spelling(&name).filter(|other| fields.get(other).is_some()).unwrap_or(name);
        let field = fields.get(&name).ok_or_else(|| unknown(&name, fields))?;
        let is_optional = !required.iter().any(|required| *required == name);
        // Some models fill in every argument, with these for the ones that they do not mean.
        let is_absent = match value.as_str() {
            Some("") => is_optional,
            Some("null") => {
                field["type"] != "string"
                    || field.get("enum").is_some()
                    || is_optional && !FREE_TEXTS.contains(&name.as_str())
            }
            _ => false,
        };
        if !is_absent {
            let value = coerce(&value, field).ok_or_else(|| mismatch(&name, &value, field))?;
            if arguments.get(&name).is_some_and(|earlier| *earlier != value) {
                return Err(disagree(&name));
            }
            arguments.insert(name, value);
        }
    }
    match required.iter().filter_map(Value::as_str).find(|name| !arguments.contains_key(*name)) {
        Some(missing) => Err(Error::invalid(format!("{missing} is required"))
            .with_hint(format!("call again with `{missing}`"))),
        None => Ok(arguments),
    }
}

fn coerce(value: &Value, field: &Value) -> Option<Value> {
    let items = |items: &[Value]| items.iter().map(|it| coerce(it, &field["items"])).collect();
    match (field["type"].as_str()?, value) {
        (_, Value::Null) => None,
        ("string", Value::String(_)) | ("boolean", Value::Bool(_)) => Some(value.clone()),
        // The client has parsed a text that looked like JSON.
        ("string", _) => Some(value.to_string().into()),
        ("number", Value::Number(_)) => Some(value.clone()),
        ("integer", Value::Number(number)) => {
            let whole = number.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0);
            number.as_u64().or(whole.map(|it| it as u64)).map(Value::from)
        }
        ("array", Value::Array(given)) => items(given),
        ("array", Value::String(text)) if text.trim_start().starts_with('[') => {
            items(&serde_json::from_str::<Vec<Value>>(text).ok()?)
        }
        ("array", Value::String(text)) => Some(bare_list(text)),
        (_, Value::String(text)) => {
            let parsed: Value = text.to_ascii_lowercase().parse().ok()?;
            if parsed.is_string() { None } else { coerce(&parsed, field) }
        }
        _ => None,
    }
}

/// `a, b` is two items, and a sentence with a comma is one.
fn bare_list(text: &str) -> Value {
    let words: Vec<_> = text.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
    if words.iter().any(|word| word.contains(char::is_whitespace)) {
        vec![text].into()
    } else {
        words.into()
    }
}

fn mismatch(name: &str, value: &Value, field: &Value) -> Error {
    let wanted = match field["type"].as_str() {
        Some("integer") => "a whole number from 0 up",
        Some("number") => "a number",
        Some("boolean") => "true or false",
        _ => r#"a list of strings, such as ["a", "b"]"#,
    };
    Error::invalid(format!("{name} must be {wanted}, not {}", brief(&value.to_string(), 60)))
}

/// An ignored filter would pass for one that was applied.
fn unknown(name: &str, fields: &Value) -> Error {
    let name = brief(name, 60);
    let known: Vec<_> = fields.as_object().into_iter().flatten().map(|it| it.0.as_str()).collect();
    let nearest = known.iter().map(|known| (strsim::osa_distance(&name, known), known)).min();
    let guess = nearest.filter(|(distance, _)| *distance <= 2);
    let guess = guess.map_or(String::new(), |(_, known)| format!("did you mean `{known}`? "));
    Error::invalid(format!("unknown argument: {name}"))
        .with_hint(format!("{guess}The arguments are {}", known.join(", ")))
}
