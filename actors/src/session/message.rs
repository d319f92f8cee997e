//! Reading a message in OpenAI chat form: whether it is valid, and what it costs.

use annal_events::Json;
use annal_events::event::{EntryBody, Role};
use serde_json::Value;

use crate::limits::{ENTRY_BYTES, check_count, check_size};
use crate::{Error, Result, Tokenizer};

/// What a provider adds around each message, and before its reply.
pub(super) const MESSAGE_TOKENS: u64 = 4;
/// Images and other attachments are priced by providers in their own ways, so this is an estimate.
const ATTACHMENT_TOKENS: u64 = 1600;

pub(super) struct Entry {
    pub role: Role,
    pub body: EntryBody,
}

/// Refuses whatever appending this message would refuse.
pub fn check_message(message: &Json) -> Result<Role> {
    read(message).map(|(role, _)| role)
}

fn read(message: &Json) -> Result<(Role, Value)> {
    check_size("a session entry", message.as_str().len(), ENTRY_BYTES)?;
    let value: Value = message.decode()?;
    let role = match value.get("role").and_then(Value::as_str) {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool") => Role::Tool,
        Some(other) => {
            return Err(Error::invalid(format!(
                "invalid role: {other} (use system, user, assistant, tool)"
            )));
        }
        None => return Err(Error::invalid("a message is an object with a `role`")),
    };
    match &value["content"] {
        Value::String(_) | Value::Array(_) => {}
        Value::Null if role == Role::Assistant || role == Role::Tool => {}
        _ => {
            return Err(Error::invalid(format!(
                "a {role} message needs `content`: a text or an array of parts"
            )));
        }
    }
    if role == Role::Tool && !value["tool_call_id"].is_string() {
        return Err(Error::invalid("a tool message needs the `tool_call_id` that it answers")
            .with_hint("pass --call-id, or add the field"));
    }
    let is_call = |call: &Value| call["id"].is_string();
    match &value["tool_calls"] {
        Value::Null => Ok((role, value)),
        Value::Array(calls) if calls.iter().all(is_call) => Ok((role, value)),
        _ => Err(Error::invalid("`tool_calls` is an array of calls, each with an `id`")),
    }
}

pub(super) fn prepare_all(messages: Vec<Json>, tokenizer: &dyn Tokenizer) -> Result<Vec<Entry>> {
    check_count("entries in one append", messages.len(), 10_000)?;
    let prepare = |message: Json| {
        let (role, value) = read(&message)?;
        let tokens = MESSAGE_TOKENS + value_tokens(&value, tokenizer);
        Ok(Entry { role, body: EntryBody { message, tokens, tokenizer: tokenizer.name().into() } })
    };
    messages.into_iter().map(prepare).collect()
}

/// The tokens of a message as a provider is sent it.
pub(super) fn tokens(message: &Json, tokenizer: &dyn Tokenizer) -> Result<u64> {
    Ok(MESSAGE_TOKENS + value_tokens(&message.decode()?, tokenizer))
}

fn value_tokens(value: &Value, tokenizer: &dyn Tokenizer) -> u64 {
    match value {
        Value::Null => 0,
        Value::String(text) => tokenizer.count(text),
        Value::Array(items) => items.iter().map(|item| value_tokens(item, tokenizer)).sum(),
        Value::Object(_)
            if matches!(value["type"].as_str(), Some("image_url" | "input_audio" | "file")) =>
        {
            ATTACHMENT_TOKENS
        }
        Value::Object(fields) => fields.values().map(|field| value_tokens(field, tokenizer)).sum(),
        Value::Bool(_) | Value::Number(_) => 1,
    }
}
