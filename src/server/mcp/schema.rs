//! Schemas of arguments, in the small part of JSON Schema that every client accepts.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use annal::{ElementType, JobState, Period, Role, RunStatus, Scope, SortBy, SortOrder, Status};
use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// A struct's documentation, and the schema of its fields.
pub fn of<T: JsonSchema>() -> (String, JsonObject) {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = flatten(settings.into_generator().into_root_schema_for::<T>().as_value());
    schema.entry("properties").or_insert(JsonObject::new().into());
    let description = schema.remove("description");
    (description.as_ref().and_then(Value::as_str).unwrap_or_default().into(), schema)
}

/// Clients refuse references, unions, nullable types and formats, and drop bounds and defaults.
fn flatten(schema: &Value) -> JsonObject {
    let keep = |(keyword, value): (&String, &Value)| {
        let value = match (keyword.as_str(), value) {
            ("type", Value::Array(types)) => types.iter().find(|name| *name != "null")?.clone(),
            ("type" | "required", _) => value.clone(),
            ("description", Value::String(text)) => text.replace('\n', " ").into(),
            ("enum", Value::Array(words)) => {
                words.iter().filter(|word| !word.is_null()).cloned().collect()
            }
            ("items", _) => flatten(value).into(),
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), flatten(field))).collect()
            }
            _ => return None,
        };
        Some((keyword.clone(), value))
    };
    schema.as_object().into_iter().flatten().filter_map(keep).collect()
}

/// A string argument that is read as one of the library's types, with the library's errors.
pub struct Parsed<T>(pub T);

pub fn parsed<T>(argument: Option<Parsed<T>>) -> Option<T> {
    argument.map(|it| it.0)
}

pub fn all_parsed<T>(arguments: Vec<Parsed<T>>) -> Vec<T> {
    arguments.into_iter().map(|it| it.0).collect()
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(de::Error::custom)
    }
}

macro_rules! schemas {
    ($($name:ty => $schema:tt,)*) => {$(
        impl JsonSchema for Parsed<$name> {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    ElementType => {"type": "string", "enum": ElementType::ALL},
    JobState => {"type": "string", "enum": JobState::ALL},
    Period => {"type": "string"},
    Role => {"type": "string", "enum": Role::ALL},
    RunStatus => {"type": "string", "enum": RunStatus::ALL},
    Scope => {"type": "string", "enum": Scope::ALL},
    SortBy => {"type": "string", "enum": SortBy::ALL},
    SortOrder => {"type": "string", "enum": SortOrder::ALL},
    Status => {"type": "string", "enum": Status::ALL},
}
