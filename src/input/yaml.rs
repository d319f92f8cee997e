//! YAML, read as the JSON that it stands for, without forgetting how a number was written.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use serde_saphyr::budget::BudgetBreach;

use super::{mistakes, place, too_deep};
use crate::{Error, ErrorCode, Json, Result};

/// The most text that a file may stand for once its aliases are written out.
const EXPANDED_BYTES: usize = 4 << 20;

#[derive(Clone, PartialEq)]
pub(crate) enum Yaml {
    Null,
    Text(String),
    /// A number or a boolean, or else a text without quotes: only its field can tell.
    Plain {
        written: String,
        value: Value,
    },
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

impl Yaml {
    /// Parses a text that starts on `first_line` of the file `name`. Only `true` and `false` are
    /// booleans, and `007` is a text, so that a tag `no` and an id with leading zeros survive.
    pub(crate) fn parse(text: &str, name: &str, first_line: u64) -> Result<Self> {
        let options = || {
            serde_saphyr::options! {
                strict_booleans: true,
                leading_zero_numbers_as_strings: true,
                non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
                with_snippet: false,
                budget: serde_saphyr::budget! {
                    max_depth: Json::MAX_DEPTH,
                    max_total_scalar_bytes: EXPANDED_BYTES,
                },
            }
        };
        // The parser gives a scalar's value or its spelling, never both, so it is asked twice.
        let spelled = |value: Value| match value {
            Value::Null => Ok(Self::Null),
            _ => serde_saphyr::with_deserializer_from_str_with_options(text, options(), |yaml| {
                Spelling(&value).deserialize(yaml)
            }),
        };
        serde_saphyr::from_str_with_options(text, options()).and_then(spelled).map_err(|error| {
            let within = error.location().map_or(1, |location| location.line().max(1));
            refusal(&error, text, within).at(place(name, first_line + within - 1))
        })
    }

    /// A scalar as it was written.
    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Plain { written: text, .. } => Some(text),
            _ => None,
        }
    }

    /// Makes texts of a scalar, or of those in a list: version `1.10` is not `1.1`.
    pub(crate) fn quote(&mut self) {
        match self {
            Self::Plain { written, .. } => *self = Self::Text(std::mem::take(written)),
            Self::List(items) => items.iter_mut().for_each(Self::quote),
            _ => {}
        }
    }

    pub(crate) fn texts(texts: impl IntoIterator<Item = String>) -> Self {
        Self::List(texts.into_iter().map(Self::Text).collect())
    }
}

fn refusal(error: &serde_saphyr::Error, text: &str, line: u64) -> Error {
    let over = |limit: String| {
        let message =
            format!("with its aliases written out, the YAML is over the limit of {limit}");
        Error::new(ErrorCode::LimitExceeded, message)
    };
    match error {
        serde_saphyr::Error::AliasError { error, .. } => refusal(error, text, line),
        serde_saphyr::Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        serde_saphyr::Error::Budget { breach: BudgetBreach::Nodes { nodes }, .. } => {
            over(format!("{} values", nodes - 1))
        }
        serde_saphyr::Error::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => {
            over(format!("{} MiB", EXPANDED_BYTES >> 20))
        }
        _ => match error.to_string().split(" at line ").next().unwrap_or_default() {
            // The scanner looks ahead through brackets, and stops before the budget is asked.
            "recursion limit exceeded" => too_deep(),
            cause => {
                mistakes::on_line(Error::invalid(format!("invalid YAML: {cause}")), text, line)
            }
        },
    }
}

impl Serialize for Yaml {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Plain { written, value } => match written.parse::<Json>() {
                Ok(as_written) => as_written.serialize(serializer),
                Err(_) => value.serialize(serializer),
            },
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(name, value)| (name, value)))
            }
        }
    }
}

/// Reads a node whose value is known, for the spelling of its scalars.
struct Spelling<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for Spelling<'_> {
    type Value = Yaml;

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<Yaml, D::Error> {
        match self.0 {
            Value::Null => IgnoredAny::deserialize(yaml).map(|_| Yaml::Null),
            Value::String(_) => String::deserialize(yaml).map(Yaml::Text),
            Value::Bool(_) | Value::Number(_) => String::deserialize(yaml)
                .map(|written| Yaml::Plain { written, value: self.0.clone() }),
            Value::Array(items) => yaml.deserialize_seq(Items(items)),
            Value::Object(entries) => yaml.deserialize_map(Entries(entries)),
        }
    }
}

struct Items<'a>(&'a [Value]);

impl<'de> de::Visitor<'de> for Items<'_> {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Yaml, A::Error> {
        let mut items = Vec::new();
        while let Some(item) =
            list.next_element_seed(Spelling(self.0.get(items.len()).unwrap_or(&Value::Null)))?
        {
            items.push(item);
        }
        Ok(Yaml::List(items))
    }
}

struct Entries<'a>(&'a Map<String, Value>);

impl<'de> de::Visitor<'de> for Entries<'_> {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Yaml, A::Error> {
        let mut entries = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            let value = self.0.get(&name).ok_or_else(|| de::Error::custom("a key is no text"))?;
            entries.push((name, map.next_value_seed(Spelling(value))?));
        }
        Ok(Yaml::Map(entries))
    }
}
