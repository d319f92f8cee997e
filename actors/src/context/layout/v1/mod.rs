//! Layout 1. Only receipts of release 0.1 are rendered by it, and not a byte of its output may change.

mod anthropic;
mod chat;
mod responses;
mod script;
mod text;
mod tool;

use annal_events::event::{Form, Receipt};
pub(in crate::context) use chat::translate;
use script::Script;
use tool::Tool;

use super::{Rendered, Unit, notice};
use crate::Result;
use crate::session::history::History;
use crate::session::message::{self, Message, Object, Pairing};

const NUDGE: &str = "[Continue.]";

pub(super) fn render(
    history: &History<'_, '_>,
    receipt: &Receipt,
    allowed: Option<&[String]>,
) -> Result<Rendered> {
    let script = Script::of(history, receipt)?;
    Ok(match receipt.form {
        Form::OpenAi => chat::render(&script, allowed),
        Form::Responses => responses::render(&script, allowed),
        Form::Anthropic => anthropic::render(&script),
        _ => text::render(&script),
    })
}

fn wrapped(notice: &str) -> String {
    format!("<context>\n{}</context>", notice.replace("</context", "<\\/context"))
}
