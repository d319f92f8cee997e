//! The fields of a request, by its type's schema, and the way from JSON to that type.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Signature;
use crate::{Error, Json, Period, Result};

/// The members of a JSON object, each as it was written.
pub type Members = Vec<(String, Json)>;

/// The times for which a bare date means that day's end.
const ENDS: &[&str] = &["to", "until", "expires_at"];

/// The things whose ids go by two names, such as `agent` and `agent_id`. Every front end takes
/// each name wherever it takes the other. The library's request types do so by `serde(alias)`.
const NAMED_TWICE: &[&str] = &["agent", "node", "project", "receipt", "repo", "session", "task"];

/// `agent_id` for `agent`, and `agent` for `agent_id`.
pub fn other_spelling(name: &str) -> Option<String> {
    match name.strip_suffix("_id") {
        Some(short) => NAMED_TWICE.contains(&short).then(|| short.into()),
        None => NAMED_TWICE.contains(&name).then(|| format!("{name}_id")),
    }
}

/// The name that `from_date` or `to_date` stands for, if that field is a time.
fn without_date(name: &str) -> Option<&str> {
    name.strip_suffix("_date").filter(|short| ["from", "to"].contains(short))
}

/// The refusal of two values under the two spellings of a name.
pub fn disagree(name: &str) -> Error {
    let short = name.strip_suffix("_id").unwrap_or(name);
    Error::invalid(format!("`{short}` and `{short}_id` disagree")).with_hint("keep one of them")
}

/// Where a field travels over HTTP.
#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    Path,
    Query,
    Body,
}

#[derive(Clone)]
pub struct Field {
    pub location: Location,
    pub is_required: bool,
    is_time: bool,
    schema: Value,
}

/// All that a caller can set. Whatever the schema leaves out is refused.
#[derive(Clone)]
pub struct Fields {
    fields: BTreeMap<String, Field>,
    fixed: Members,
}

impl Fields {
    /// The fields of `R`. Those that `path` does not name are in `rest`.
    pub(super) fn of<R: JsonSchema>(path: &str, rest: Location) -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<R>().to_value();
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let field = |(name, schema): (&String, &Value)| {
            let location =
                if path.contains(&format!("{{{name}}}")) { Location::Path } else { rest };
            let is_required = location == Location::Path || required.iter().any(|it| it == name);
            let is_time = schema["format"] == "date-time";
            (name.clone(), Field { location, is_required, is_time, schema: schema.clone() })
        };
        let fields = schema["properties"].as_object().into_iter().flatten().map(field).collect();
        Self { fields, fixed: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.fields.iter().map(|(name, field)| (name.as_str(), field))
    }

    /// The field of this name, in either spelling.
    pub fn get(&self, name: &str) -> Option<&Field> {
        self.find(name).map(|(_, field)| field)
    }

    /// The same, with the spelling that the request's type has.
    fn find(&self, name: &str) -> Option<(&String, &Field)> {
        let other = || self.fields.get_key_value(&other_spelling(name)?);
        let time = || self.fields.get_key_value(without_date(name)?).filter(|(_, it)| it.is_time);
        self.fields.get_key_value(name).or_else(other).or_else(time)
    }

    /// The request that these members make. An error names its field.
    pub fn decode<R: DeserializeOwned>(&self, members: Members) -> Result<R> {
        let mut given: BTreeMap<String, Json> = self.fixed.iter().cloned().collect();
        let mut seen = BTreeSet::new();
        for (name, value) in members {
            let (own, field) =
                self.find(&name).ok_or_else(|| unknown(&name, self.fields.keys()))?;
            check(&field.schema, &value).map_err(|it| it.at(&name))?;
            if !seen.insert(without_date(&name).unwrap_or(&name).to_owned()) {
                return Err(repeated().at(name));
            }
            let value = match given.remove(own) {
                Some(earlier) => agreed(own, earlier, value)?,
                None => value,
            };
            given.insert(own.clone(), value);
        }
        for (name, field) in self.iter() {
            match given.get_mut(name) {
                None if field.is_required => {
                    return Err(Error::invalid(format!("{name} is required")));
                }
                Some(value) if field.is_time => {
                    *value = time(name, value).map_err(|it| it.at(name))?
                }
                _ => {}
            }
        }
        parse(&Json::object(given.iter().map(|(name, value)| (name.as_str(), value.clone()))))
    }
}

/// The options of a row that change its request.
impl Signature {
    /// A field that the request's type would default to empty, and that a caller has to give.
    pub(crate) fn requires(mut self, name: &str) -> Self {
        self.request.fields.get_mut(name).expect("the request has this field").is_required = true;
        self
    }

    /// Sets a field that the operation implies, so that a caller cannot.
    pub(crate) fn fixes(mut self, name: &str, value: &str) -> Self {
        self.request.fields.remove(name).expect("the request has this field");
        self.request.fixed.push((name.into(), Json::string(value)));
        self
    }

    /// Over HTTP the file is the body, so the fields are in the query.
    pub(crate) fn takes_file(mut self) -> Self {
        let in_body = self.request.fields.values_mut().filter(|it| it.location == Location::Body);
        in_body.for_each(|field| field.location = Location::Query);
        Self { takes_file: true, ..self }
    }
}

impl Field {
    /// The type of its values other than null, unless it takes any JSON.
    pub fn kind(&self) -> Option<&str> {
        kind(&self.schema)
    }

    /// Its schema as a caller meets it. Only a body can hold null.
    pub fn schema(&self) -> Value {
        let mut schema = self.schema.as_object().cloned().unwrap_or_default();
        if self.is_required || schema.get("default").is_some_and(Value::is_null) {
            schema.remove("default");
        }
        if self.is_time {
            schema.remove("format");
            schema.insert("anyOf".into(), json!([{"format": "date-time"}, {"format": "date"}]));
        }
        if self.location == Location::Path {
            schema.insert("minLength".into(), 1.into());
        }
        if self.location != Location::Body {
            schema.extend(self.kind().map(|kind| ("type".into(), kind.into())));
            if let Some(Value::Array(words)) = schema.get_mut("enum") {
                words.retain(|word| !word.is_null());
            }
        }
        schema.into()
    }
}

fn kind(schema: &Value) -> Option<&str> {
    schema["type"].as_str().or(schema["type"][0].as_str())
}

/// Refuses what serde would let by: an array for a struct, an object for a word, and unknown
/// fields in a type that the log also stores.
fn check(schema: &Value, value: &Json) -> Result<()> {
    match (kind(schema), value.as_str().bytes().next()) {
        (_, Some(b'n')) | (Some("string"), Some(b'"')) => Ok(()),
        (Some("string"), _) => Err(Error::invalid("expected a string")),
        (Some("array"), Some(b'[')) if kind(&schema["items"]).is_some() => {
            value.decode::<Vec<Json>>()?.iter().try_for_each(|item| check(&schema["items"], item))
        }
        (Some("object"), _) if let Some(known) = schema["properties"].as_object() => {
            let fields = value.fields().map_err(|_| Error::invalid("expected an object"))?;
            fields.iter().try_for_each(|(name, value)| match known.get(name) {
                Some(schema) => check(schema, value).map_err(|it| it.at(name)),
                None => Err(unknown(name, known.keys())),
            })
        }
        _ => Ok(()),
    }
}

/// The value of a field that is given in both spellings. Null is no value.
fn agreed(name: &str, one: Json, other: Json) -> Result<Json> {
    match (one.decode::<Value>()?, other.decode::<Value>()?) {
        (Value::Null, _) => Ok(other),
        (first, second) if second.is_null() || first == second => Ok(one),
        _ => Err(disagree(name)),
    }
}

pub fn repeated() -> Error {
    Error::invalid("it is given more than once")
}

fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let names: Vec<_> = known.map(String::as_str).collect();
    Error::invalid(format!("unknown field: {name}")).with_hint(match names.is_empty() {
        true => "it has no fields".into(),
        false => format!("the fields are {}", names.join(", ")),
    })
}

fn time(name: &str, value: &Json) -> Result<Json> {
    let Ok(text) = value.decode::<String>() else { return Ok(value.clone()) };
    let period: Period = text.parse()?;
    Ok(Json::encode(&if ENDS.contains(&name) { period.end() } else { period.start() })?)
}

fn parse<R: DeserializeOwned>(request: &Json) -> Result<R> {
    let mut text = serde_json::Deserializer::from_str(request.as_str());
    serde_path_to_error::deserialize(&mut text).map_err(|error| {
        // The column would be one of the gathered text, which the caller has not seen.
        let reason = error.inner().to_string();
        let refusal = Error::invalid(reason.rsplit_once(" at line ").map_or(&*reason, |it| it.0));
        if error.path().iter().len() == 0 { refusal } else { refusal.at(error.path()) }
    })
}
