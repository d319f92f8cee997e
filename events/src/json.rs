use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

/// A JSON value kept as text, so that its key order, numbers and escapes never change.
///
/// Only the white space between tokens is dropped, which keeps every value on one line.
#[derive(Clone, PartialEq, Eq)]
pub struct Json(String);

/// Why a text is not acceptable as [`Json`].
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(String);

impl Json {
    /// The deepest nesting that is accepted.
    pub const MAX_DEPTH: usize = 100;

    /// Serialises a value.
    pub fn encode(value: &impl Serialize) -> Result<Self, JsonError> {
        serde_json::to_string(value).map(Self).map_err(|error| JsonError(error.to_string()))
    }

    /// A JSON string that holds `text`.
    pub fn string(text: &str) -> Self {
        Self(serde_json::Value::from(text).to_string())
    }

    /// A JSON object with these fields, in this order.
    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Json)>) -> Self {
        let field = |(name, value): (&str, Json)| format!("{}:{value}", Self::string(name));
        Self(format!("{{{}}}", fields.into_iter().map(field).collect::<Vec<_>>().join(",")))
    }

    /// A JSON array of these items.
    pub fn array(items: impl IntoIterator<Item = Json>) -> Self {
        let items: Vec<_> = items.into_iter().map(|item| item.0).collect();
        Self(format!("[{}]", items.join(",")))
    }

    /// Deserialises the value.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, JsonError> {
        serde_json::from_str(&self.0).map_err(|error| JsonError(error.to_string()))
    }

    /// The fields of an object, in their order, and with any that repeat.
    pub fn fields(&self) -> Result<Vec<(String, Json)>, JsonError> {
        struct Fields;

        impl<'de> de::Visitor<'de> for Fields {
            type Value = Vec<(String, Json)>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect()
            }
        }

        serde_json::Deserializer::from_str(&self.0)
            .deserialize_map(Fields)
            .map_err(|error| JsonError(error.to_string()))
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `valid` must be well-formed.
    fn minify(valid: &str) -> Result<Self, JsonError> {
        let mut text = String::with_capacity(valid.len());
        let (bytes, mut next, mut depth, mut kept) = (valid.as_bytes(), 0, 0, 0);
        while let Some(byte) = bytes.get(next) {
            let at = next;
            next += 1;
            match byte {
                b'"' => next = end_of_string(bytes, next),
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                b' ' | b'\t' | b'\r' | b'\n' => {
                    text.push_str(&valid[kept..at]);
                    kept = at + 1;
                }
                _ => {}
            }
            if depth > Self::MAX_DEPTH {
                let limit = Self::MAX_DEPTH;
                return Err(JsonError(format!("nesting is over the limit of {limit} levels")));
            }
        }
        text.push_str(&valid[kept..]);
        Ok(Self(text))
    }
}

/// Where the string ends that goes on at `at`.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        match bytes[at - 1] {
            b'"' => return at,
            _ => at += 1,
        }
    }
    bytes.len()
}

impl FromStr for Json {
    type Err = JsonError;

    fn from_str(text: &str) -> Result<Self, JsonError> {
        let raw: &RawValue =
            serde_json::from_str(text).map_err(|error| JsonError(error.to_string()))?;
        Self::minify(raw.get())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            let raw: &RawValue = serde_json::from_str(&self.0).map_err(ser::Error::custom)?;
            raw.serialize(serializer)
        } else {
            serializer.serialize_str(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let raw = Box::<RawValue>::deserialize(deserializer)?;
            Self::minify(raw.get()).map_err(de::Error::custom)
        } else {
            String::deserialize(deserializer).map(Self)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_numbers_and_escapes_survive_the_log() {
        let json: Json =
            "{ \"z\" : 1.10,\r\n \"a\": [1e400, \"\\u00e9 \\\" \\\\\" ] }".parse().unwrap();
        let stored = rmp_serde::to_vec_named(&json).unwrap();
        let read: Json = rmp_serde::from_slice(&stored).unwrap();
        assert_eq!(
            serde_json::to_string(&read).unwrap(),
            r#"{"z":1.10,"a":[1e400,"\u00e9 \" \\"]}"#
        );
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth)).parse::<Json>();
        assert!(nested(100).is_ok());
        assert!(nested(101).unwrap_err().to_string().contains("100 levels"));
    }
}
