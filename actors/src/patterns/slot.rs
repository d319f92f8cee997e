//! Slots: their notation, their types, and the values that they take.

use std::fmt;

use annal_events::{Json, words};

use super::phrase::{Phrase, fold};
use crate::{Error, Result};

words! {
    /// What a slot's text has to be.
    pub enum SlotType as "slot type" {
        String = "string",
        Integer = "integer",
        Number = "number",
        Boolean = "boolean",
        List = "list",
    }
}

/// With ASCII for full-width characters. A whole fold would also read `5²` as 52.
fn narrow(text: &str) -> String {
    let narrow = |c| match c {
        '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
        c => c,
    };
    text.chars().map(narrow).collect()
}

impl SlotType {
    /// The type with this name, or with one of its usual other names.
    pub fn named(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "str" | "text" => Some(Self::String),
            "int" => Some(Self::Integer),
            "float" => Some(Self::Number),
            "bool" => Some(Self::Boolean),
            "array" => Some(Self::List),
            name => name.parse().ok(),
        }
    }

    fn read(self, text: &str) -> Option<Json> {
        match self {
            Self::String | Self::List => Some(Json::string(text)),
            Self::Integer => {
                let fits = |n: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(n);
                narrow(text).parse().ok().filter(fits)?.to_string().parse().ok()
            }
            Self::Number => {
                let text = narrow(text);
                let number = text.parse().ok().filter(|number: &f64| number.is_finite())?;
                text.parse().or_else(|_| Json::encode(&number)).ok()
            }
            Self::Boolean => match fold(text).as_str() {
                "true" | "yes" | "on" => "true".parse().ok(),
                "false" | "no" | "off" => "false".parse().ok(),
                _ => None,
            },
        }
    }
}

/// A named part of a trigger.
#[derive(Debug, Clone)]
pub struct Slot {
    pub(super) name: String,
    pub(super) slot_type: SlotType,
    /// Each allowed value, with its folded tokens. None means any.
    pub(super) allowed: Vec<(String, Vec<String>)>,
}

fn folded_tokens(text: &str) -> Vec<String> {
    Phrase::new(text).tokens.into_iter().map(|token| token.folded).collect()
}

/// Splits at each `separator` that no backslash escapes, at most `pieces - 1` times.
fn split_unescaped(text: &str, separator: char, pieces: usize) -> Vec<&str> {
    let mut is_escaped = false;
    text.splitn(pieces, |c| {
        let splits = c == separator && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        splits
    })
    .collect()
}

fn unescape(text: &str) -> String {
    let mut chars = text.trim().chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) }))
        .collect()
}

impl Slot {
    pub fn new(name: &str, slot_type: SlotType, allowed: Vec<String>) -> Result<Self> {
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        if !is_name {
            return Err(Error::invalid(format!("`{name}` is not a slot's name")).with_hint(
                "start with a letter, and use letters, digits, _ and -; write \\{ for a plain brace",
            ));
        }
        let is_wrong = |value: &&String| value.trim().is_empty() || slot_type.read(value).is_none();
        if let Some(value) = allowed.iter().find(is_wrong) {
            let message = format!("the {slot_type} slot `{name}` cannot allow the value `{value}`");
            return Err(Error::invalid(message)
                .with_hint("allow only values of the slot's type, and no empty one"));
        }
        let with_tokens = |value: String| {
            let tokens = folded_tokens(&value);
            (value, tokens)
        };
        let allowed = allowed.into_iter().map(with_tokens).collect();
        Ok(Self { name: name.into(), slot_type, allowed })
    }

    /// Reads what follows a `{`, and returns what follows the slot.
    pub(super) fn parse(text: &str) -> Result<(Self, &str)> {
        let [inside, rest] = split_unescaped(text, '}', 2)[..] else {
            return Err(Error::invalid("the trigger has a `{` that is never closed")
                .with_hint("close the slot, or write \\{ for a plain brace"));
        };
        let (name, rule) = inside.split_once(':').unwrap_or((inside, "string"));
        let values =
            |list| split_unescaped(list, '|', usize::MAX).into_iter().map(unescape).collect();
        let typed_values =
            rule.split_once(':').and_then(|(word, list)| Some((SlotType::named(word)?, list)));
        let (slot_type, allowed) = match (SlotType::named(rule), typed_values) {
            (Some(slot_type), _) => (slot_type, Vec::new()),
            (_, Some((slot_type, list))) => (slot_type, values(list)),
            _ if rule.contains('|') => (SlotType::String, values(rule)),
            _ => {
                return Err(Error::invalid(format!(
                    "the slot `{name}` has the unknown type `{rule}`"
                ))
                .with_hint("use string, integer, number, boolean, list, or values such as a|b"));
            }
        };
        Ok((Self::new(name.trim(), slot_type, allowed)?, rest))
    }

    /// Whether it can take a text of any length.
    pub(super) fn is_free(&self) -> bool {
        self.slot_type == SlotType::List
            || self.slot_type == SlotType::String && self.allowed.is_empty()
    }

    /// The fewer texts it takes, the higher.
    pub(super) fn narrowness(&self) -> usize {
        match self.slot_type {
            SlotType::List => 1 + usize::from(!self.allowed.is_empty()),
            _ if !self.allowed.is_empty() => 6,
            SlotType::String => 0,
            SlotType::Number => 3,
            SlotType::Integer => 4,
            SlotType::Boolean => 5,
        }
    }

    /// The value of a captured text, unless it fails the type.
    pub(super) fn value(&self, text: &str) -> Option<Json> {
        if self.slot_type != SlotType::List {
            return self.one_value(text);
        }
        let items: Option<Vec<_>> = items(text).map(|item| self.one_value(item)).collect();
        items.filter(|items| !items.is_empty()).map(Json::array)
    }

    /// An allowed value is given in its declared spelling.
    fn one_value(&self, text: &str) -> Option<Json> {
        if self.allowed.is_empty() {
            return self.slot_type.read(text);
        }
        let tokens = folded_tokens(text);
        let exact = self.allowed.iter().find(|(value, _)| value == text);
        let (value, _) = exact.or_else(|| self.allowed.iter().find(|(_, it)| *it == tokens))?;
        self.slot_type.read(value)
    }
}

/// The items of a list, which commas and the word "and" separate.
fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '，', '、']).flat_map(|piece| {
        let (mut items, mut start, mut at) = (Vec::new(), 0, 0);
        for word in piece.split_inclusive(char::is_whitespace) {
            if word.trim_end().eq_ignore_ascii_case("and") {
                items.push(&piece[start..at]);
                start = at + word.len();
            }
            at += word.len();
        }
        items.push(&piece[start..]);
        items.into_iter().map(str::trim).filter(|item| !item.is_empty())
    })
}

/// The notation that `parse` reads, with its braces.
impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape = |(value, _): &(String, _)| {
            value.replace('\\', "\\\\").replace('|', "\\|").replace('}', "\\}")
        };
        let values = self.allowed.iter().map(escape).collect::<Vec<_>>().join("|");
        let name = &self.name;
        match (self.slot_type, self.allowed.len()) {
            (SlotType::String, 0) => write!(f, "{{{name}}}"),
            (SlotType::String, 2..) if !values.contains(':') => write!(f, "{{{name}:{values}}}"),
            (slot_type, 0) => write!(f, "{{{name}:{slot_type}}}"),
            (slot_type, _) => write!(f, "{{{name}:{slot_type}:{values}}}"),
        }
    }
}
