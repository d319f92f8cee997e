//! From a caller's messages to entries: whether they are valid, and what they cost.

use annal_events::event::{EntryBody, Role};
use annal_events::{EventId, Json};
use jiff::Timestamp;

use super::message::{self, Block, Message, Object};
use super::tokens;
use super::usage::Reported;
use crate::limits::{ENTRY_BYTES, check_count, check_size};
use crate::{Error, Result, Tokenizer};

#[derive(Clone)]
pub(crate) struct NewEntry {
    pub role: Role,
    pub aside: bool,
    /// A new system prompt starts with it, wherever it stands.
    pub changes_prompt: bool,
    pub instruction: Option<Instruction>,
    /// What it says of the request that it is the reply to.
    pub reported: Option<Reported>,
    pub said: Option<Timestamp>,
    pub body: EntryBody,
}

impl NewEntry {
    pub(super) fn keep_time(&mut self) {
        let fields = Object::of(&self.body.message).unwrap_or_default();
        self.said = fields.text("timestamp").and_then(|time| time.parse().ok());
    }
}

/// A message that can be a system prompt, or part of one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Instruction {
    System,
    Developer,
}

/// What only sets something for the turns after it is none.
fn instruction(message: &Message) -> Option<Instruction> {
    let fields = &message.fields;
    let is_setting =
        ["clear_at", "output_config", "tools"].iter().any(|it| fields.get(it).is_some())
            || fields.get("role").is_none();
    let kind =
        if fields.is("role", "developer") { Instruction::Developer } else { Instruction::System };
    (message.role == Role::System && !is_setting).then_some(kind)
}

fn read(message: Json) -> Result<Vec<(Message, Json)>> {
    check_size("a session entry", message.as_str().len(), ENTRY_BYTES)?;
    // Refuses what is well-formed and yet no text, such as half a surrogate pair.
    message.decode::<serde_json::Value>()?;
    let checked = |json| Ok((Message::read(&json).and_then(check_calls)?, json));
    message::split(message).into_iter().map(checked).collect()
}

fn check_calls(message: Message) -> Result<Message> {
    let Some(at) = message.calls().position(|call| call.name.trim().is_empty()) else {
        return Ok(message);
    };
    Err(Error::invalid(format!("tool call {} of the message has no name", at + 1))
        .with_hint("name its tool: in `function.name`, or in the `name` of a `tool_use` block"))
}

/// Refuses whatever appending this message would refuse.
pub fn check_message(message: &Json) -> Result<()> {
    read(message.clone()).map(drop)
}

/// A message's first text, and the names of the tools that it calls.
pub fn gist(message: &Json) -> (String, Vec<String>) {
    let Ok(message) = Message::read(message) else { return Default::default() };
    let text = message.blocks.iter().find_map(|block| match block {
        Block::Text(text, _) => Some(text.clone()),
        _ => None,
    });
    (
        text.unwrap_or_else(|| message.text()),
        message.calls().map(|call| call.name.clone()).collect(),
    )
}

pub(crate) fn prepare_all(
    messages: Vec<Json>,
    prompt_changes: &[usize],
    tokenizer: &dyn Tokenizer,
) -> Result<Vec<NewEntry>> {
    check_count("entries in one append", messages.len(), 10_000)?;
    let mut entries = Vec::new();
    let count = messages.len();
    for (place, message) in messages.into_iter().enumerate() {
        let placed = |error: Error| match count {
            1 => error,
            _ => error.at(format!("message {} of {count}", place + 1)),
        };
        let changes_prompt = prompt_changes.binary_search(&place).is_ok();
        for (at, (read, message)) in read(message).map_err(placed)?.into_iter().enumerate() {
            let body = EntryBody {
                message,
                tokens: tokens::estimate(&read, tokenizer),
                tokenizer: tokenizer.name().into(),
            };
            entries.push(NewEntry {
                role: read.role,
                aside: at > 0 && !read.is_result()
                    || read.fields.is("type", "mcp_approval_response"),
                instruction: instruction(&read),
                reported: Reported::of(&read),
                changes_prompt,
                said: None,
                body,
            });
        }
        check_count("entries in one append", entries.len(), EventId::MAX_PER_RECORD - 2)?;
    }
    Ok(entries)
}
