//! OpenAI's chat form.

use annal_events::Json;
use annal_events::event::{Omission, Role};

use super::crossing::{Crossing, OWN_FIELDS, Piece, Place};
use super::message::{Block, Call, legalise};
use super::script::{Answer, Reply, Script, Turn};
use super::{NUDGE, Object, Rendered, Unit, wrapped};
use crate::session::history::Entry;

fn tool_call(crossing: &Crossing, entry: &Entry, call: &Call, id: &str) -> Json {
    let is_own =
        crossing.is_own(entry) && !matches!(call.fields.kind().as_str(), "tool_use" | "tool-call");
    if !is_own {
        crossing.lose_call_fields(entry, call);
    }
    let fields = if is_own { call.fields.clone() } else { Object::default() };
    let kind = if call.is_custom() { "custom" } else { "function" };
    let details = fields.object(kind).with_text("name", &call.legal_name());
    let details = match call.is_custom() {
        true if details.text("input").is_some() => details,
        true => details.with_text("input", &call.arguments),
        false => call.with_arguments(details),
    };
    let fields = fields.without(&["name", "arguments", "input"]).with_text("id", id);
    fields.with_text("type", kind).with(kind, details).into()
}

/// The message's own fields, if it came in this form, under this role and with this content.
fn message(crossing: &Crossing, entry: &Entry, role: &str, pieces: Vec<Piece>) -> Object {
    if !crossing.is_own(entry) {
        crossing.lose_fields(entry);
        return Object::by(role).with("content", crossing.content(pieces));
    }
    let mut fields = entry.message.fields.clone().without(OWN_FIELDS).with_text("role", role);
    if fields.text("name").is_some_and(|name| name.is_empty() || legalise(&name, 64) != name) {
        crossing.lose(entry, "name");
        fields = fields.without(&["name"]);
    }
    let is_as_given = match (&pieces[..], fields.get("content")) {
        ([Piece::Text(text)], Some(_)) => fields.is("content", text),
        ([], None) => entry.message.calls().next().is_some(),
        (_, None) => fields.get("audio").is_some(),
        _ => false,
    };
    if is_as_given { fields } else { fields.with("content", crossing.content(pieces)) }
}

fn told(crossing: &Crossing, entry: &Entry) -> Option<Json> {
    let (role, place) = match entry.message.role {
        Role::System if entry.message.fields.is("role", "developer") => {
            ("developer", Place::System)
        }
        Role::System => ("system", Place::System),
        _ => ("user", Place::User),
    };
    let pieces = crossing.pieces(entry, place);
    let has_nothing_left = pieces.is_empty() && place == Place::System && !crossing.is_own(entry);
    Some(message(crossing, entry, role, pieces).into()).filter(|_| !has_nothing_left)
}

/// A completion says more of its message than a request may.
fn without_output_fields(crossing: &Crossing, entry: &Entry, message: Object) -> Object {
    if message.list("annotations").is_some_and(|annotations| !annotations.is_empty()) {
        crossing.lose(entry, "annotations");
    }
    let audio = message.get("audio").and_then(Object::of).map(|audio| audio.only(&["id"]).into());
    message.without(&["annotations"]).with_some("audio", audio)
}

fn assistant(crossing: &Crossing, reply: &Reply) -> Option<Json> {
    let (first, rest) = reply.entries.split_first()?;
    let is_own = crossing.is_own(first);
    // These are fields of the message, and no part of its content.
    let thinking = first.message.fields.list("thinking_blocks").filter(|_| is_own);
    let has_refusal = is_own && first.message.fields.get("content").is_some();
    let refusal = first.message.fields.text("refusal").filter(|_| has_refusal);
    let blocks = first.message.blocks.iter().skip(thinking.as_ref().map_or(0, Vec::len));
    let mut pieces: Vec<_> = blocks
        .filter(|it| !matches!(it, Block::Text(text, None) if Some(text) == refusal.as_ref() && !first.message.fields.is("content", text)))
        .filter_map(|block| crossing.piece(first, block, Place::Model))
        .collect();
    for entry in rest {
        crossing.lose_fields(entry);
        pieces.extend(crossing.pieces(entry, Place::Model));
    }
    let is_mute = pieces.is_empty();
    let mut fields = message(crossing, first, "assistant", pieces);
    if is_mute && !is_own && reply.ids.is_empty() {
        return None;
    }
    if is_own && first.message.reply.is_some() {
        fields = without_output_fields(crossing, first, fields);
    }
    if thinking.is_some_and(|blocks| !blocks.is_empty()) && first.index < crossing.signed {
        crossing.note(Some(first.index), "thinking_blocks", Omission::Unsigned);
        fields = fields.without(&["thinking_blocks"]);
    }
    let calls = reply.calls().map(|(entry, call, id)| tool_call(crossing, entry, call, id));
    Some(fields.with_list("tool_calls", calls.collect()).into())
}

fn result(crossing: &Crossing, answer: &Answer) -> Json {
    let fields = match answer.whole() {
        Some(entry) => {
            let fields = message(
                crossing,
                entry,
                "tool",
                crossing.result_pieces(entry, answer.has_failed()),
            );
            // Without an id, its name only said which call it answers.
            if entry.message.answers.is_some() { fields } else { fields.without(&["name"]) }
        }
        None => Object::by("tool").with_text("content", &answer.text()),
    };
    fields.with_text("tool_call_id", &answer.id).into()
}

fn user(text: &str) -> Json {
    Object::by("user").with_text("content", text).into()
}

pub(super) fn render(script: &Script, crossing: &Crossing, allowed: Option<&[String]>) -> Rendered {
    let tools = crossing.tools(&script.tools);
    let mut messages: Vec<_> = script.prompt.iter().filter_map(|it| told(crossing, it)).collect();
    for turn in &script.turns {
        match turn {
            Turn::Reply(reply) => {
                messages.extend(assistant(crossing, reply));
                messages.extend(reply.answers.iter().map(|answer| result(crossing, answer)));
            }
            Turn::Told(entry) => messages.extend(told(crossing, entry)),
            Turn::Report(shown) => messages.push(user(&crossing.report(shown))),
            Turn::Notice(text) => messages.push(user(&wrapped(text))),
            Turn::Nudge => messages.push(user(NUDGE)),
        }
    }
    let choice = crossing.choice(&tools, allowed);
    let tools: Vec<Json> = tools.into_iter().map(|(_, definition)| definition.into()).collect();
    let request = Object::default()
        .with_list("tools", tools.clone())
        .with("messages", Json::array(messages.clone()))
        .with_some("tool_choice", choice.clone());
    Rendered {
        request: request.into(),
        needs_nudge: messages.is_empty(),
        units: Unit::all(&tools, messages),
        choice,
        ..Rendered::empty()
    }
}
