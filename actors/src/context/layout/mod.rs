//! How the parts of a receipt become a request.
//!
//! A receipt names its layout, and replays through it for ever. So not a byte of a released layout's
//! output may change, and neither may how `session::message` reads an entry for it. A change is made
//! for a new layout only.
//!
//! | Layout | Differs from the one before |
//! |---|---|
//! | 1 | |
//! | 2 | It has excerpts, so the text form also escapes their heading in an entry |

mod anthropic;
mod chat;
pub(super) mod fact;
pub(super) mod notice;
mod responses;
mod script;
mod text;

use annal_events::event::{Form, Receipt};
use annal_events::{Json, StoreError};
pub(super) use chat::translate;
use script::Script;
pub(super) use script::preview;
pub(crate) use text::quote;

use crate::Result;
use crate::session::history::History;
use crate::session::message::{self, ERASED, Message, Object, Pairing, Tool};

pub(super) const VERSION: u32 = 2;
const NUDGE: &str = "[Continue.]";

/// A step of a request's prefix, without cache markers.
#[derive(PartialEq)]
pub(super) enum Unit {
    /// Sent as it stands: a piece of the text form, or a tool's definition.
    Text(String),
    Message(Json),
}

impl Unit {
    fn all(tools: &[Json], messages: impl IntoIterator<Item = Json>) -> Vec<Self> {
        tools
            .iter()
            .map(|tool| Self::Text(tool.to_string()))
            .chain(messages.into_iter().map(Self::Message))
            .collect()
    }

    pub(super) fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Message(json) => json.as_str(),
        }
    }
}

pub(super) struct Rendered {
    pub request: Json,
    /// In the text form, what `request` is the JSON string of.
    pub text: Option<String>,
    /// In the order in which a provider reads them.
    pub units: Vec<Unit>,
    /// The mask, where a form sends it beside the prefix.
    pub choice: Option<Json>,
    /// The provider would refuse it for want of a user's turn at its end.
    pub needs_nudge: bool,
}

impl Rendered {
    fn empty() -> Self {
        Self {
            request: Json::string(""),
            text: None,
            units: Vec::new(),
            choice: None,
            needs_nudge: false,
        }
    }

    /// What stands in for a whole context.
    pub(super) fn gap() -> Self {
        Self { request: Json::string(ERASED), text: Some(ERASED.into()), ..Self::empty() }
    }

    /// The bytes to send.
    pub(super) fn prompt(&self) -> &str {
        self.text.as_deref().unwrap_or(self.request.as_str())
    }
}

pub(super) fn render(history: &History<'_, '_>, receipt: &Receipt) -> Result<Rendered> {
    if !(1..=VERSION).contains(&receipt.layout) {
        return Err(StoreError::Newer(format!("a receipt has layout {}", receipt.layout)).into());
    }
    let allowed =
        receipt.allowed.as_ref().map(|allowed| history.names_of(allowed)).transpose()?.flatten();
    let (script, allowed) = (Script::of(history, receipt)?, allowed.as_deref());
    Ok(match receipt.form {
        Form::OpenAi => chat::render(&script, allowed),
        Form::Responses => responses::render(&script, allowed),
        Form::Anthropic => anthropic::render(&script),
        _ => text::render(&script, receipt.layout),
    })
}

/// Whether a mask has to be said in the conversation. Changing Anthropic's `tool_choice` would
/// lose the cache of every message.
pub(super) fn says_mask(form: Form) -> bool {
    !matches!(form, Form::OpenAi | Form::Responses)
}
