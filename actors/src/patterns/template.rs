//! Parameter templates. They are parsed before anything is captured, so a capture is only a value.

use annal_events::Json;

use super::align::Captures;
use super::phrase::fold;
use super::trigger::Trigger;
use crate::limits::{ENTRY_BYTES, check_size};
use crate::{Error, Result};

/// What stands between `${` and `}`.
pub(super) struct Reference {
    source: Source,
    /// Whether the value must equal the text or differ from it, and that text, folded.
    test: Option<(bool, String)>,
}

enum Source {
    Slot(usize),
    Wildcard(usize),
}

pub(super) enum Template {
    Literal(Json),
    Value(Reference),
    /// `[${a}, ${b}]`. A list among them gives its items.
    Items(Vec<Reference>),
    /// Texts, with a reference between each two.
    Text(Vec<String>, Vec<Reference>),
    Array(Vec<Template>),
    Object(Vec<(String, Template)>),
}

fn as_text(value: &Json) -> String {
    match value.decode::<Vec<Json>>() {
        Ok(items) => items.iter().map(as_text).collect::<Vec<_>>().join(", "),
        Err(_) => value.decode().unwrap_or_else(|_| value.to_string()),
    }
}

impl Reference {
    /// Reads what follows a `${`, and returns what follows the reference.
    fn parse<'a>(text: &'a str, trigger: &Trigger) -> Result<(Self, &'a str)> {
        let malformed = || {
            Error::invalid(format!("invalid template: ${{{text}"))
                .with_hint("write ${name} or ${name == 'value'}, or $${ for a plain ${")
        };
        let (name, mut rest) = text.split_at(text.find(['}', '=', '!']).ok_or_else(malformed)?);
        let mut test = None;
        if let Some(operand) = rest.strip_prefix("==").or(rest.strip_prefix("!=")) {
            let operand = operand.trim_start();
            let quote = operand.chars().next().filter(|c| matches!(c, '\'' | '"'));
            let (value, after) =
                quote.and_then(|quote| operand[1..].split_once(quote)).ok_or_else(malformed)?;
            test = Some((rest.starts_with('='), fold(value)));
            rest = after.trim_start();
        }
        let rest = rest.strip_prefix('}').ok_or_else(malformed)?;
        let name = name.trim();
        let source = match name.parse::<usize>() {
            Ok(n) => (1..=trigger.wildcards()).contains(&n).then(|| Source::Wildcard(n - 1)),
            Err(_) => trigger.slots().position(|slot| slot.name == name).map(Source::Slot),
        };
        let source = source.ok_or_else(|| {
            Error::invalid(format!("a parameter uses `{name}`, which the trigger does not capture"))
                .with_hint("name a slot, or count the wildcards from 1; write $${ for a plain ${")
        })?;
        Ok((Self { source, test }, rest))
    }

    /// `spent` counts the bytes of all references, which a template can repeat many times.
    fn value(&self, captures: &Captures, spent: &mut usize) -> Result<Json> {
        let value = match self.source {
            Source::Slot(n) => captures.slots[n].1.clone(),
            Source::Wildcard(n) => Json::string(&captures.wildcards[n]),
        };
        *spent += value.as_str().len();
        check_size("the call", *spent, ENTRY_BYTES)?;
        match &self.test {
            Some((equal, text)) => {
                Ok(Json::encode(&((fold(&as_text(&value)) == *text) == *equal))?)
            }
            None => Ok(value),
        }
    }
}

impl Template {
    /// Without `parameters`, each slot is the parameter of its name.
    pub(super) fn of(parameters: Option<&Json>, trigger: &Trigger) -> Result<Self> {
        let Some(parameters) = parameters else {
            let value = |n| Self::Value(Reference { source: Source::Slot(n), test: None });
            let slots = trigger.slots().enumerate();
            return Ok(Self::Object(
                slots.map(|(n, slot)| (slot.name.clone(), value(n))).collect(),
            ));
        };
        if !parameters.as_str().starts_with('{') {
            return Err(Error::invalid("the parameters must be a JSON object"));
        }
        Self::parse(parameters, trigger)
    }

    fn parse(json: &Json, trigger: &Trigger) -> Result<Self> {
        Ok(match json.as_str().as_bytes().first() {
            Some(b'{') => {
                let (mut fields, mut names) = (Vec::new(), std::collections::HashSet::new());
                for (name, value) in json.fields()? {
                    if !names.insert(name.clone()) {
                        return Err(Error::invalid(format!(
                            "the parameter `{name}` is given twice"
                        ))
                        .with_hint("give each parameter once"));
                    }
                    fields.push((name, Self::parse(&value, trigger)?));
                }
                Self::Object(fields)
            }
            Some(b'[') => {
                let items = json.decode::<Vec<Json>>()?;
                Self::Array(items.iter().map(|it| Self::parse(it, trigger)).collect::<Result<_>>()?)
            }
            Some(b'"') => Self::parse_text(&json.decode::<String>()?, trigger)?,
            _ => Self::Literal(json.clone()),
        })
    }

    fn parse_text(mut rest: &str, trigger: &Trigger) -> Result<Self> {
        let (mut texts, mut references, mut text) = (Vec::new(), Vec::new(), String::new());
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                text.extend([before, "${"]);
                rest = after;
                continue;
            }
            texts.push(std::mem::take(&mut text) + before);
            let reference;
            (reference, rest) = Reference::parse(after, trigger)?;
            references.push(reference);
        }
        texts.push(text + rest);
        Ok(match &texts[..] {
            [before, after] if before.is_empty() && after.is_empty() => {
                Self::Value(references.remove(0))
            }
            [open, commas @ .., close]
                if (open.trim(), close.trim()) == ("[", "]")
                    && commas.iter().all(|it| it.trim() == ",") =>
            {
                Self::Items(references)
            }
            _ => Self::Text(texts, references),
        })
    }

    pub(super) fn fill(&self, captures: &Captures) -> Result<Json> {
        self.render(captures, &mut 0)
    }

    fn render(&self, captures: &Captures, spent: &mut usize) -> Result<Json> {
        Ok(match self {
            Self::Literal(json) => json.clone(),
            Self::Value(reference) => reference.value(captures, spent)?,
            Self::Items(references) => {
                let mut items = Vec::new();
                for reference in references {
                    let value = reference.value(captures, spent)?;
                    items.extend(
                        value.decode::<Vec<Json>>().unwrap_or_else(|_| vec![value.clone()]),
                    );
                }
                Json::array(items)
            }
            Self::Text(texts, references) => {
                let mut text = texts[0].clone();
                for (reference, after) in references.iter().zip(&texts[1..]) {
                    text.extend(
                        [&as_text(&reference.value(captures, spent)?), after].map(String::as_str),
                    );
                }
                Json::string(&text)
            }
            Self::Array(items) => Json::array(
                items
                    .iter()
                    .map(|item| item.render(captures, spent))
                    .collect::<Result<Vec<_>>>()?,
            ),
            Self::Object(fields) => {
                let mut rendered = Vec::new();
                for (name, value) in fields {
                    rendered.push((name.as_str(), value.render(captures, spent)?));
                }
                Json::object(rendered)
            }
        })
    }
}
