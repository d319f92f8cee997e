//! How the parts of a receipt become a request.
//!
//! A receipt names its layout, and replays through it for ever. So not a byte of a released layout's
//! output may change, and neither may how an entry is read for it. Layout 1 is in `v1` and in
//! `session::message::v1`, and shares only the words of notices with the present one.
//!
//! `script` puts the parts in order, `crossing` decides what a form can carry of each entry,
//! `escape` keeps stored text apart from annal's words, and each form's file spells the result.

mod anthropic;
mod attachments;
mod chat;
mod crossing;
pub(super) mod escape;
pub(super) mod fact;
pub(super) mod notice;
mod responses;
mod script;
mod server_calls;
mod text;
mod v1;

use annal_events::event::{Form, Part, Receipt};
use annal_events::{Json, StoreError};
use crossing::Crossing;
pub(super) use crossing::Loss;
use script::Script;
pub(super) use script::preview;
pub(crate) use text::quote;
pub(super) use v1::translate;

use crate::Result;
use crate::session::history::History;
use crate::session::message::{self, ERASED, Message, Object, Pairing, Tool};

pub(super) const VERSION: u32 = 2;
const NUDGE: &str = "[Continue.]";

/// A notice as a user's message, marked so that a model does not take it for the user's words.
fn wrapped(notice: &str) -> String {
    format!("<context>\n{notice}</context>")
}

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

    pub(super) fn is_system_message(&self) -> bool {
        matches!(self, Self::Message(json) if Object::of(json).is_some_and(|it| it.is("role", "system")))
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
    /// It lacks its last notices, which cannot follow a turn that the provider has paused.
    pub has_waiting_notices: bool,
    pub losses: Vec<Loss>,
}

impl Rendered {
    fn empty() -> Self {
        Self {
            request: Json::string(""),
            text: None,
            units: Vec::new(),
            choice: None,
            needs_nudge: false,
            has_waiting_notices: false,
            losses: Vec::new(),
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

/// `history` has to be read for the receipt's layout.
pub(super) fn render(history: &History<'_, '_>, receipt: &Receipt) -> Result<Rendered> {
    if !(1..=VERSION).contains(&receipt.layout) {
        return Err(StoreError::Newer(format!("a receipt has layout {}", receipt.layout)).into());
    }
    let allowed =
        receipt.allowed.as_ref().map(|allowed| history.names_of(allowed)).transpose()?.flatten();
    let (form, allowed) = (receipt.form, allowed.as_deref());
    if receipt.layout == 1 {
        return v1::render(history, receipt, allowed);
    }
    let script = Script::of(history, receipt)?;
    let has_archive = receipt.included.iter().any(|it| matches!(it.part, Part::Archive(_)));
    let crossing = Crossing {
        form,
        signed: receipt.window.signed,
        unpaired: server_calls::unpaired(&script.turns, form, has_archive),
        losses: Default::default(),
    };
    let rendered = match form {
        Form::OpenAi => chat::render(&script, &crossing, allowed),
        Form::Responses => responses::render(&script, &crossing, allowed),
        Form::Anthropic => anthropic::render(&script, &crossing),
        _ => text::render(&script, &crossing),
    };
    Ok(Rendered { losses: crossing.losses.into_inner(), ..rendered })
}

/// A request as its client spelled it. If part of that is erased, its entries stand in for it, with their gaps.
pub(super) fn as_sent(
    history: &History<'_, '_>,
    receipt: &Receipt,
    text: Option<String>,
) -> Result<Rendered> {
    let Some(text) = text else {
        let mut receipt = Receipt { layout: VERSION, ..receipt.clone() };
        receipt.included.retain(|it| !matches!(it.part, Part::Fields(_)));
        return render(history, &receipt);
    };
    let request = text.parse().unwrap_or_else(|_| Json::string(&text));
    Ok(Rendered { request, text: Some(text), ..Rendered::empty() })
}

/// Whether a mask has to be said in the conversation. Changing Anthropic's `tool_choice` would
/// lose the cache of every message.
pub(super) fn says_mask(form: Form) -> bool {
    !matches!(form, Form::OpenAi | Form::Responses)
}
