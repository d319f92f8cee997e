//! One part of a message's content: what it is, whose it is, and what of it is prose.

use annal_events::Json;
use annal_events::event::{Form, Role};

use super::v1::{call, is_anthropic_only, text_of};
use super::{Attachment, Block, Call, Medium, Object};
use crate::secrets::is_encoded;

/// The form that a part belongs to, if only one has it. The text form stands for the Vercel AI SDK's.
pub(crate) fn home(part: &Object) -> Option<Form> {
    let has = |name| part.get(name).is_some();
    Some(match part.kind().as_str() {
        "image_url" => Form::OpenAi,
        "file" if has("file") => Form::OpenAi,
        "input_audio" if has("input_audio") => Form::OpenAi,
        "image" if has("source") => Form::Anthropic,
        "file" | "image" | "media" => Form::Text,
        "reasoning" if has("text") && !has("summary") => Form::Text,
        "thinking" | "redacted_thinking" | "tool_use" | "tool_result" | "compaction"
        | "tool_reference" | "browser_state" | "tool_addition" | "tool_removal"
        | "mcp_tool_listing" | "fallback" => Form::Anthropic,
        kind if is_anthropic_only(kind) => Form::Anthropic,
        kind if kind.starts_with("input_") || kind.starts_with("output_") => Form::Responses,
        kind if kind.contains('-') || has("providerOptions") => Form::Text,
        _ => return None,
    })
}

/// Whether this field of an object of this type is a signature or is encrypted.
pub(crate) fn is_opaque(kind: &str, field: &str) -> bool {
    field.starts_with("encrypted_")
        || field.ends_with("EncryptedContent")
        || matches!(field, "signature" | "thoughtSignature" | "fingerprint")
        || field.starts_with("thought_signature")
        || field == "data" && matches!(kind, "redacted_thinking" | "reasoning.encrypted")
}

/// Whether it holds nothing that a reader would look for.
fn is_technical(kind: &str, field: &str) -> bool {
    const NAMES: &[&str] = &[
        "type",
        "id",
        "role",
        "status",
        "execution",
        "caller",
        "cache_control",
        "prompt_cache_breakpoint",
        "providerOptions",
        "media_type",
        "input_schema",
        "parameters",
        "authorization",
        "headers",
    ];
    NAMES.contains(&field)
        || field.ends_with("_id")
        || field.ends_with("Id")
        || is_opaque(kind, field)
        || (kind, field) == ("image_generation_call", "result")
}

fn gather(json: &Json, prose: &mut Vec<String>) {
    if let Some(object) = Object::of(json) {
        gather_fields(&object, prose);
    } else if let Ok(items) = json.decode::<Vec<Json>>() {
        items.iter().for_each(|item| gather(item, prose));
    } else if let Ok(text) = json.decode::<String>() {
        prose.extend(Some(text).filter(|text| !text.is_empty() && !is_encoded(text)));
    }
}

fn gather_fields(object: &Object, prose: &mut Vec<String>) {
    if let Some(attachment) = Attachment::of(object) {
        return prose.extend(attachment.name);
    }
    let kind = object.kind();
    for (name, value) in object.iter().filter(|(name, _)| !is_technical(&kind, name)) {
        match name {
            "input" if value.as_str().starts_with('{') => prose.push(value.to_string()),
            "value" if kind.ends_with("json") => prose.push(value.to_string()),
            _ => gather(value, prose),
        }
    }
}

/// The texts in an object that are meant to be read, a line each.
pub(super) fn prose(object: &Object) -> String {
    let mut prose = Vec::new();
    gather_fields(object, &mut prose);
    prose.join("\n")
}

pub(super) fn other(part: Object) -> Block {
    let is_image = Attachment::of(&part).is_some_and(|it| it.medium == Medium::Image);
    let (word, prose) = (if is_image { "image".into() } else { part.kind() }, prose(&part));
    Block::Other(word, part, prose)
}

pub(super) fn read(json: Json, role: Role) -> Block {
    let Some(part) = Object::of(&json) else {
        return Block::Text(text_of(Some(&json)), None);
    };
    let kind = part.kind();
    match (kind.as_str(), part.text("text").or_else(|| part.text("refusal"))) {
        ("text" | "input_text" | "output_text" | "refusal" | "", Some(text)) => {
            Block::Text(text, Some(part))
        }
        ("text" | "", None) => Block::Text(json.to_string(), None),
        ("thinking" | "redacted_thinking" | "reasoning", _) => Block::Thinking(kind, json),
        ("tool_use", _) if role == Role::Assistant => call(part.clone(), &part),
        ("tool_use" | "tool_result", _) => Block::Text(json.to_string(), None),
        ("tool-call", _)
            if role == Role::Assistant && part.flag("providerExecuted") != Some(true) =>
        {
            Block::Call(Call {
                id: part.text("toolCallId").unwrap_or_default(),
                name: part.text("toolName").unwrap_or_default(),
                arguments: text_of(part.get("input").or(part.get("args"))),
                fields: part,
            })
        }
        _ => other(part),
    }
}

/// A text or a list of parts. Any other value counts as its JSON.
pub(super) fn read_all(content: Option<&Json>, role: Role) -> Vec<Block> {
    match content.map(|content| content.decode::<Vec<Json>>()) {
        None => Vec::new(),
        Some(Ok(parts)) => parts.into_iter().map(|part| read(part, role)).collect(),
        Some(Err(_)) => vec![Block::Text(text_of(content), None)],
    }
}
