//! A session's whole history, in chat form.

use annal_events::event::Form;
use annal_events::{Json, Views};
use serde::Serialize;

use super::layout;
use crate::session::history::{Entry, History};
use crate::session::message::{Block, Message, Object, part, v1};
use crate::session::query::{find, prompt_changes};
use crate::session::{overview, tools};
use crate::{Access, Result};

/// Whether Anthropic could not be sent it again from the chat form.
fn needs_own_form(message: &Message) -> bool {
    let is_thinking = |block: &&Block| matches!(block, Block::Thinking(..));
    let calls = message.calls().map(|call| &call.fields);
    let says_more = calls.chain(&message.result).any(|block| {
        !block.clone().only(&["toolset_name", "status", "caller"]).filled_besides(&[]).is_empty()
    });
    // Nothing would say whose these are.
    let is_unknown = |block: &Block| match block {
        Block::Text(_, Some(text)) => {
            !text.filled_besides(&["type", "text", "citations", "cache_control"]).is_empty()
        }
        Block::Other(_, other, _) => part::home(other).is_none(),
        _ => false,
    };
    says_more
        || message.blocks.iter().any(is_unknown)
        || message.is_paused()
        || message.blocks.iter().skip_while(is_thinking).any(|block| is_thinking(&block))
}

fn in_chat_form(entry: &Entry) -> Json {
    let (message, given) = (&entry.message, entry.given());
    match message.origin {
        Some(Form::OpenAi) if message.reply.is_some() => message.fields.clone().into(),
        Some(Form::Anthropic | Form::OpenAi) if !needs_own_form(message) => {
            let read = v1::read(&given).ok().filter(|read| read.is_anthropic);
            let translated = read.map_or(given, |read| layout::translate(&read));
            // The other fields of a whole reply are about the call, and no chat message may have them.
            let turn = Object::of(&translated).filter(|_| message.reply.is_some());
            turn.map_or(translated, |it| {
                it.only(&["role", "content", "thinking_blocks", "tool_calls"]).into()
            })
        }
        _ => given,
    }
}

/// The whole history of a session.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Transcript {
    /// Every entry, in OpenAI chat form. One that was given in that form is unchanged, and so is
    /// one that it cannot hold, such as a Responses item.
    pub messages: Vec<Json>,
    /// The definitions of its tools, as they were given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Json>,
    /// Its goals.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub goals: Vec<String>,
    /// The indexes of the messages, after the first, at which a new system prompt starts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompt_changes: Vec<u64>,
}

pub fn export(views: &Views<'_>, access: &Access, id: &str) -> Result<Transcript> {
    let (session, state) = find(views, access, id)?;
    let history = History::of(views, Some(session))?;
    let messages = (0..state.entries)
        .map(|index| Ok(in_chat_form(&*history.pass(index)?)))
        .collect::<Result<_>>()?;
    Ok(Transcript {
        messages,
        tools: tools::defined_by(views, state.settings.tools)?.definitions,
        goals: overview::goals(views, &state.settings)?,
        prompt_changes: prompt_changes(views, access, id)?,
    })
}
