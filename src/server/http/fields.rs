//! From a path, a query and a body to a request of the library, by that request's schema.

use std::collections::BTreeMap;

use annal::{Error, Json, Period, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The times for which a bare date means that day's end.
const ENDS: &[&str] = &["to", "until", "expires_at"];

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Path,
    Query,
    Body,
}

pub struct Field {
    pub place: Place,
    pub is_required: bool,
    is_time: bool,
    schema: Value,
}

/// All that a caller can set. Whatever the schema leaves out is refused.
pub struct Fields {
    fields: BTreeMap<String, Field>,
    fixed: Vec<(String, Json)>,
}

impl Fields {
    /// The fields of `R`. Those that `path` does not name are in `rest`.
    pub fn of<R: JsonSchema>(path: &str, rest: Place) -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<R>().to_value();
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let field = |(name, schema): (&String, &Value)| {
            let place = if path.contains(&format!("{{{name}}}")) { Place::Path } else { rest };
            let is_required = place == Place::Path || required.iter().any(|it| it == name);
            let is_time = schema["format"] == "date-time";
            (name.clone(), Field { place, is_required, is_time, schema: schema.clone() })
        };
        let fields = schema["properties"].as_object().into_iter().flatten().map(field).collect();
        Self { fields, fixed: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.fields.iter().map(|(name, field)| (name.as_str(), field))
    }

    pub fn require(&mut self, name: &str) {
        self.fields.get_mut(name).expect("the request has this field").is_required = true;
    }

    pub fn fix(&mut self, name: &str, value: &str) {
        self.fields.remove(name).expect("the request has this field");
        self.fixed.push((name.into(), Json::string(value)));
    }

    pub fn move_to_query(&mut self) {
        for field in self.fields.values_mut().filter(|field| field.place == Place::Body) {
            field.place = Place::Query;
        }
    }

    /// The request as one JSON object. What the body holds is kept as it was written.
    pub fn gather(
        &self,
        path: Vec<(String, String)>,
        query: Vec<(String, String)>,
        body: &[u8],
    ) -> Result<Json> {
        let mut given: BTreeMap<String, Json> = self.fixed.iter().cloned().collect();
        given.extend(path.into_iter().map(|(name, text)| (name, Json::string(&text))));
        let mut parameters = BTreeMap::<_, Vec<_>>::new();
        query.into_iter().for_each(|(name, text)| parameters.entry(name).or_default().push(text));
        for (name, texts) in parameters {
            let value = self.find(&name, Place::Query)?.read(&texts).map_err(|it| it.at(&name))?;
            given.insert(name, value);
        }
        for (name, value) in members(body)? {
            check(&self.find(&name, Place::Body)?.schema, &value).map_err(|it| it.at(&name))?;
            if given.insert(name.clone(), value).is_some() {
                return Err(repeated().at(name));
            }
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
        Ok(Json::object(given.iter().map(|(name, value)| (name.as_str(), value.clone()))))
    }

    fn find(&self, name: &str, place: Place) -> Result<&Field> {
        let known = self.fields.get(name);
        known.filter(|field| field.place == place).ok_or_else(|| {
            let names: Vec<_> =
                self.iter().filter(|(_, it)| it.place == place).map(|(name, _)| name).collect();
            let what = if place == Place::Body { "field" } else { "parameter" };
            let is_global = ["project", "no_project"].contains(&name).then_some(Place::Query);
            let hint = match known.map(|field| field.place).or(is_global) {
                Some(Place::Path) => "the path gives it".into(),
                Some(Place::Query) => "it belongs in the query".into(),
                Some(Place::Body) => "it belongs in the JSON body".into(),
                None if names.is_empty() => format!("this route has no {what}s of its own"),
                None => format!("the {what}s are {}", names.join(", ")),
            };
            Error::invalid(format!("unknown {what}: {name}")).with_hint(hint)
        })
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
        if self.place == Place::Path {
            schema.insert("minLength".into(), 1.into());
        }
        if self.place != Place::Body {
            schema.extend(self.kind().map(|kind| ("type".into(), kind.into())));
            if let Some(Value::Array(words)) = schema.get_mut("enum") {
                words.retain(|word| !word.is_null());
            }
        }
        schema.into()
    }

    /// The value that a parameter's texts stand for.
    fn read(&self, texts: &[String]) -> Result<Json> {
        let wrong = |what| Error::invalid(format!("expected {what}"));
        match (self.kind(), texts) {
            (Some("array"), _) => Ok(Json::array(texts.iter().map(|text| Json::string(text)))),
            (Some("string"), [text]) => Ok(Json::string(text)),
            (Some("boolean"), [text]) => Ok(Json::encode(&boolean(text)?)?),
            (Some("integer"), [text]) => {
                Ok(Json::encode(&text.parse::<u64>().map_err(|_| wrong("a whole number from 0"))?)?)
            }
            (Some("number"), [text]) => {
                let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
                Ok(Json::encode(&number.ok_or_else(|| wrong("a number"))?)?)
            }
            (_, [text]) => Ok(text.parse()?),
            _ => Err(repeated()),
        }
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
                None => {
                    let names: Vec<_> = known.keys().map(String::as_str).collect();
                    Err(Error::invalid(format!("unknown field: {name}"))
                        .with_hint(format!("the fields are {}", names.join(", "))))
                }
            })
        }
        _ => Ok(()),
    }
}

pub fn repeated() -> Error {
    Error::invalid("it is given more than once")
}

pub fn boolean(text: &str) -> Result<bool> {
    text.to_ascii_lowercase().parse().map_err(|_| Error::invalid("expected true or false"))
}

fn time(name: &str, value: &Json) -> Result<Json> {
    let Ok(text) = value.decode::<String>() else { return Ok(value.clone()) };
    let period: Period = text.parse()?;
    Ok(Json::encode(&if ENDS.contains(&name) { period.end() } else { period.start() })?)
}

fn members(body: &[u8]) -> Result<Vec<(String, Json)>> {
    let text = str::from_utf8(body).map_err(|_| Error::invalid("the body is not UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.is_empty() {
        return Ok(Vec::new());
    }
    text.parse::<Json>()?.fields().map_err(|_| Error::invalid("the body is not a JSON object"))
}

/// The request that [`Fields::gather`] gave. An error names its field.
pub fn decode<R: DeserializeOwned>(request: &Json) -> Result<R> {
    let mut text = serde_json::Deserializer::from_str(request.as_str());
    serde_path_to_error::deserialize(&mut text).map_err(|error| {
        // The column would be one of the gathered text, which the caller has not seen.
        let reason = error.inner().to_string();
        let refusal = Error::invalid(reason.rsplit_once(" at line ").map_or(&*reason, |it| it.0));
        if error.path().iter().len() == 0 { refusal } else { refusal.at(error.path()) }
    })
}
