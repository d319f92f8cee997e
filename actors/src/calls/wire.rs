//! A client's request, taken apart without changing a byte of it.

use std::fmt;
use std::ops::Range;

use annal_events::event::Form;
use annal_events::{Hash, Json};
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::limits::check_count;
use crate::session::message::Object;
use crate::{Error, Result};

const MAX_MESSAGES: usize = 20_000;

/// The fields that a built context takes the place of.
pub(super) const CONTEXT_FIELDS: [&str; 5] =
    ["messages", "input", "system", "instructions", "tools"];

/// Where a JSON text has a part that was borrowed from it.
fn span_in(text: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + part.get().len()
}

/// The members of a JSON object, each with the place of its value.
pub(super) fn members(text: &str) -> serde_json::Result<Vec<(String, Range<usize>)>> {
    struct Members<'a>(&'a str);

    impl<'de> Visitor<'de> for Members<'de> {
        type Value = Vec<(String, Range<usize>)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let members = std::iter::from_fn(|| map.next_entry::<String, &RawValue>().transpose());
            members.map(|it| it.map(|(name, value)| (name, span_in(self.0, value)))).collect()
        }
    }

    let mut reader = serde_json::Deserializer::from_str(text);
    let members = reader.deserialize_map(Members(text))?;
    reader.end().map(|()| members)
}

/// Bytes of a request that stand for a message.
#[derive(Clone)]
pub(super) struct Span {
    pub bytes: Range<usize>,
    /// If they are only its content, its role.
    role: Option<&'static str>,
}

#[derive(Clone)]
pub struct Request {
    pub form: Form,
    pub(super) body: String,
    pub(super) members: Vec<(String, Range<usize>)>,
    /// The system prompt, and the messages after it.
    pub(super) prompt: Vec<Span>,
    pub(super) messages: Vec<Span>,
}

impl Serialize for Request {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.form, &self.body).serialize(serializer)
    }
}

fn is_instruction(message: &str) -> bool {
    #[derive(Deserialize)]
    struct Head {
        role: String,
        #[serde(rename = "type")]
        kind: Option<String>,
    }
    serde_json::from_str::<Head>(message).is_ok_and(|head| {
        ["system", "developer"].contains(&&*head.role) && head.kind.is_none_or(|it| it == "message")
    })
}

impl Request {
    /// It refuses only what is no JSON object. Whether the request is valid is for its provider to say.
    pub fn parse(form: Form, body: Vec<u8>) -> Result<Self> {
        let unreadable = |why: &dyn fmt::Display| {
            Error::invalid(format!("the body is not a JSON object: {why}"))
                .with_hint("send it as JSON in UTF-8, and not compressed")
        };
        let body = String::from_utf8(body).map_err(|error| unreadable(&error))?;
        let members = members(&body).map_err(|error| unreadable(&error))?;
        let mut request = Self { form, body, members, prompt: Vec::new(), messages: Vec::new() };
        let (prompt, messages) = match form {
            Form::Responses => (request.span("instructions"), request.span("input")),
            Form::Anthropic => (request.span("system"), request.span("messages")),
            _ => (None, request.span("messages")),
        };
        request.prompt.extend(prompt.map(|bytes| Span { bytes, role: Some("system") }));
        let Some(bytes) = messages else { return Ok(request) };
        let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(&request.body[bytes.clone()]) else {
            request.messages.push(Span { bytes, role: Some("user") });
            return Ok(request);
        };
        check_count("messages", items.len(), MAX_MESSAGES)?;
        let opening = items.iter().take_while(|it| is_instruction(it.get())).count();
        let mut spans =
            items.iter().map(|it| Span { bytes: span_in(&request.body, it), role: None });
        request.prompt.extend(spans.by_ref().take(opening));
        request.messages.extend(spans);
        Ok(request)
    }

    fn span(&self, name: &str) -> Option<Range<usize>> {
        let (_, bytes) = self.members.iter().rfind(|(own, _)| own == name)?;
        Some(bytes.clone()).filter(|bytes| &self.body[bytes.clone()] != "null")
    }

    /// A field, unless it is absent or of another type.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(&self.body[self.span(name)?]).ok()
    }

    pub fn body(&self) -> &str {
        &self.body
    }

    pub fn into_body(self) -> String {
        self.body
    }

    pub fn is_streamed(&self) -> bool {
        self.field("stream") == Some(true)
    }

    pub(super) fn text(&self, span: &Span) -> &str {
        &self.body[span.bytes.clone()]
    }

    pub(super) fn message(&self, span: &Span) -> Result<Json> {
        let json: Json = self.text(span).parse()?;
        Ok(span.role.into_iter().fold(json, |it, role| Object::by(role).with("content", it).into()))
    }

    /// The provider's id of the history that it holds for this request: a reply's, or a conversation's.
    pub(super) fn handle(&self) -> Option<String> {
        let ids = ["previous_response_id", "conversation"].map(|name| self.field(name));
        ids.into_iter()
            .flatten()
            .find_map(|id| handle_in(&id))
            .filter(|_| self.form == Form::Responses)
    }

    /// The provider's id of the conversation that it is in.
    pub fn conversation(&self) -> Option<String> {
        handle_in(&self.field("conversation")?).filter(|_| self.form == Form::Responses)
    }

    /// What stands between the first two messages, which is taken to stand between all.
    pub(super) fn separator(&self) -> &str {
        match &self.messages[..] {
            [first, second, ..] => &self.body[first.bytes.end..second.bytes.start],
            _ => ",",
        }
    }

    /// From the start of the first message to the end of the last.
    pub(super) fn history(&self) -> Option<Range<usize>> {
        Some(self.messages.first()?.bytes.start..self.messages.last()?.bytes.end)
    }

    /// The hash of the bytes that its receipt gives.
    pub(super) fn seal(&self) -> Hash {
        let is_even =
            |pair: &[Span]| &self.body[pair[0].bytes.end..pair[1].bytes.start] == self.separator();
        let Some(history) = self.history().filter(|_| !self.messages.windows(2).all(is_even))
        else {
            return Hash::of(&self.body);
        };
        let mut even = self.body.clone();
        even.replace_range(
            history,
            &Vec::from_iter(self.messages.iter().map(|it| self.text(it))).join(self.separator()),
        );
        Hash::of(even)
    }

    /// The fields that are no part of a context, as far as they are JSON that can be kept.
    pub(super) fn parameters(&self) -> Object {
        let members = self.members.iter().filter(|(name, _)| !CONTEXT_FIELDS.contains(&&**name));
        members.fold(Object::default(), |all, (name, bytes)| {
            all.with_some(name, self.body[bytes.clone()].parse().ok())
        })
    }
}

/// An id, or an object with one.
fn handle_in(value: &serde_json::Value) -> Option<String> {
    value.as_str().or(value["id"].as_str()).map(str::to_owned)
}

/// A request with a built context in the place of its history. Whether the provider may store it stays
/// the client's choice.
pub fn with_context(request: &Request, context: &Json) -> Json {
    joined(request, Object::of(context).unwrap_or_default().without(&["store"]))
}

pub(super) fn joined(request: &Request, context: Object) -> Json {
    let mut body = request.parameters().without(&["previous_response_id", "conversation"]);
    for (name, value) in context.iter() {
        if body.get(name).is_none() {
            body = body.with(name, value.clone());
        }
    }
    // Those that a session cannot hold go as they came.
    let tools = request.field("tools").filter(|_| body.get("tools").is_none());
    body.with_some("tools", tools).into()
}
