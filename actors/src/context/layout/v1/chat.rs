//! OpenAI's chat form.

use annal_events::Json;
use annal_events::event::Role;

use super::message::v1::{is_anthropic_only, reads_as_failure};
use super::message::{Block, Call};
use super::script::{Answer, Said, Script, Turn};
use super::{Message, NUDGE, Object, Rendered, Unit, wrapped};

/// The fields through which annal itself is told what an entry is.
const OWN_FIELDS: &[&str] = &["entry_type", "metadata", "timestamp", "is_error", "function_call"];

fn tool_call(call: &Call, id: &str, name: &str) -> Json {
    let fields =
        if call.fields.get("input").is_some() { Object::default() } else { call.fields.clone() }
            .with_text("id", id);
    if fields.get("custom").is_some() {
        return fields
            .clone()
            .with("custom", fields.object("custom").with_text("name", name))
            .into();
    }
    let mut function = fields.object("function").with_text("name", name);
    if function.text("arguments").is_none() {
        function = function
            .with_text("arguments", if call.arguments.is_empty() { "{}" } else { &call.arguments });
    }
    fields
        .without(&["name", "arguments"])
        .with_text("type", "function")
        .with("function", function)
        .into()
}

fn text_part(text: &str) -> Json {
    Object::typed("text").with_text("text", text).into()
}

/// The content that `keep` lets through as parts, and the rest as text.
fn content(message: &Message, keep: impl Fn(&Block) -> bool) -> Json {
    if !message.blocks.iter().any(|block| block.as_text().is_some() && keep(block)) {
        return Json::string(&message.text());
    }
    let part = |block: &Block| match block {
        Block::Image(_, fields)
            if keep(block) && fields.object("image_url").get("url").is_some() =>
        {
            Some(fields.clone().into())
        }
        Block::Image(address, _) if keep(block) => Some(
            Object::typed("image_url")
                .with("image_url", Object::default().with_text("url", address))
                .into(),
        ),
        Block::Other(kind, fields, _) if keep(block) && kind == "input_file" => {
            Some(Object::typed("file").with("file", fields.clone().without(&["type"])).into())
        }
        Block::Other(_, fields, _) | Block::Text(_, Some(fields)) if keep(block) => {
            Some(fields.clone().into())
        }
        block => block.as_text().as_deref().map(text_part),
    };
    Json::array(message.blocks.iter().filter_map(part))
}

/// A message of Anthropic's form in the chat form, with nothing left out but cache markers.
pub(in crate::context) fn translate(message: &Message) -> Json {
    let is_cited = |block: &Block| matches!(block, Block::Text(_, Some(fields)) if fields.get("citations").is_some());
    let is_kept = |block: &Block| !matches!(block, Block::Text(..)) || is_cited(block);
    let mut fields = message.fields.clone().with("content", content(message, is_kept));
    if let Some(id) = &message.answers {
        let blocks = message.fields.list("content").unwrap_or_default();
        let result = blocks.first().and_then(Object::of).unwrap_or_default();
        let has_failed = message.role == Role::Error;
        let needs_flag = has_failed || reads_as_failure(&message.blocks);
        fields = fields
            .with_text("role", "tool")
            .with_text("tool_call_id", id)
            .with_some("is_error", Json::encode(&has_failed).ok().filter(|_| needs_flag))
            .with_all(result.without(&[
                "type",
                "tool_use_id",
                "content",
                "is_error",
                "cache_control",
            ]));
    }
    let thinking = message.blocks.iter().filter_map(|block| {
        if let Block::Thinking(_, json) = block { Some(json.clone()) } else { None }
    });
    let calls = message.calls().map(|call| tool_call(call, &call.id, &call.name));
    fields
        .with_list("thinking_blocks", thinking.collect())
        .with_list("tool_calls", calls.collect())
        .into()
}

/// The message's own fields, under this role, with content that the role may have.
fn base(message: &Message, role: &str) -> Object {
    let fields = if message.is_anthropic { Object::default() } else { message.fields.clone() }
        .with_text("role", role);
    let is_plain_part = |block: &Block| matches!(block, Block::Text(_, Some(_)) | Block::Call(_));
    let has_plain_parts = fields.list("content").is_some_and(|parts| !parts.is_empty())
        && message.blocks.iter().all(is_plain_part);
    let has_text = fields.get("content").is_some_and(|content| content.as_str().starts_with('"'));
    let needs_none = fields.get("content").is_none()
        && message.text().is_empty()
        && message.calls().next().is_some();
    let has_name = fields
        .text("name")
        .is_some_and(|name| !name.is_empty() && super::message::legalise(&name, 64) == name);
    let fields = if has_name { fields } else { fields.without(&["name"]) };
    if has_text || has_plain_parts || needs_none {
        return without_foreign_fields(fields);
    }
    let is_kept = |block: &Block| match block {
        Block::Other(kind, _, _) => {
            !is_anthropic_only(kind) && !message.is_anthropic && role != "tool"
        }
        Block::Image(..) => role == "user",
        _ => false,
    };
    without_foreign_fields(fields.with("content", content(message, is_kept)))
}

/// OpenAI refuses a part that has a field of Anthropic's.
fn without_foreign_fields(message: Object) -> Object {
    let Some(parts) = message.list("content") else { return message };
    let own = |part: Json| {
        Object::of(&part).map_or(part, |part| part.without(&["cache_control", "citations"]).into())
    };
    message.with("content", Json::array(parts.into_iter().map(own)))
}

fn plain(message: &Message) -> Json {
    let role = match message.role {
        Role::System if message.fields.text("role").as_deref() == Some("developer") => "developer",
        Role::System => "system",
        _ => "user",
    };
    base(message, role).only(&["role", "content", "name"]).into()
}

/// Unknown fields go back, since some providers need theirs.
fn assistant(said: &Said) -> Json {
    let message = &said.entry.message;
    let calls =
        message.calls().zip(&said.ids).map(|(call, id)| tool_call(call, id, &call.legal_name()));
    let fields =
        base(message, "assistant").without(OWN_FIELDS).with_list("tool_calls", calls.collect());
    if said.keeps_thinking { fields } else { fields.without(&["thinking_blocks"]) }.into()
}

fn result(answer: &Answer) -> Json {
    let fields = match &answer.result {
        Some(shown) if shown.preview.is_none() => base(&shown.entry.message, "tool"),
        _ => Object::by("tool").with_text("content", &answer.text()),
    };
    fields
        .with_text("tool_call_id", &answer.id)
        .only(&["role", "tool_call_id", "name", "content"])
        .into()
}

fn user(text: &str) -> Json {
    Object::by("user").with_text("content", text).into()
}

pub(super) fn render(script: &Script, allowed: Option<&[String]>) -> Rendered {
    let mut messages: Vec<_> = script.prompt.iter().map(|entry| plain(&entry.message)).collect();
    for turn in &script.turns {
        match turn {
            Turn::Said(said)
                if matches!(said.entry.message.role, Role::Assistant | Role::Thought) =>
            {
                messages.push(assistant(said));
                messages.extend(said.answers.iter().map(result));
            }
            Turn::Said(said) => messages.push(plain(&said.entry.message)),
            Turn::Report(shown) => messages.push(user(&shown.report())),
            Turn::Notice(text) => messages.push(user(&wrapped(text))),
            Turn::Nudge => messages.push(user(NUDGE)),
        }
    }
    let tools: Vec<_> = script.tools.iter().map(|tool| tool.for_chat()).collect();
    let named = |name: &String| {
        Object::typed("function").with("function", Object::default().with_text("name", name)).into()
    };
    let choice = allowed.map(|names| match names {
        [] => Json::string("none"),
        names => Object::typed("allowed_tools")
            .with(
                "allowed_tools",
                Object::default()
                    .with_text("mode", "auto")
                    .with("tools", Json::array(names.iter().map(named))),
            )
            .into(),
    });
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
