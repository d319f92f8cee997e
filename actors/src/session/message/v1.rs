//! How layout 1 reads a message. Its receipts replay through this, so nothing here may change.

use annal_events::Json;
use annal_events::event::Role;

use super::{Block, Call, Message, Object};
use crate::{Error, Result};

pub(super) fn text_of(value: Option<&Json>) -> String {
    value.map_or(String::new(), |value| value.decode().unwrap_or_else(|_| value.to_string()))
}

pub(super) fn call(fields: Object, details: &Object) -> Block {
    let arguments = text_of(details.get("arguments").or(details.get("input")));
    let (id, name) =
        (fields.text("id").unwrap_or_default(), details.text("name").unwrap_or_default());
    Block::Call(Call { id, name, arguments, fields })
}

fn image_address(block: &Object) -> Option<String> {
    let source = block.object("source");
    let inline =
        || Some(format!("data:{};base64,{}", source.text("media_type")?, source.text("data")?));
    block
        .object("image_url")
        .text("url")
        .or_else(|| block.text("image_url"))
        .or_else(|| source.text("url"))
        .or_else(inline)
}

fn block(json: Json, role: Role) -> Block {
    let Some(block) = Object::of(&json) else {
        return Block::Text(text_of(Some(&json)), None);
    };
    let kind = block.text("type").unwrap_or_default();
    match (kind.as_str(), block.text("text").or_else(|| block.text("refusal"))) {
        ("text", Some(text)) => Block::Text(text, Some(block)),
        ("input_text" | "output_text" | "refusal" | "", Some(text)) => Block::Text(text, None),
        ("text" | "", None) => Block::Text(json.to_string(), None),
        ("thinking" | "redacted_thinking" | "reasoning", _) => Block::Thinking(kind, json),
        ("tool_use", _) if role == Role::Assistant => call(block.clone(), &block),
        ("tool_use" | "tool_result", _) => Block::Text(json.to_string(), None),
        ("image" | "image_url" | "input_image", _) if let Some(address) = image_address(&block) => {
            Block::Image(address, block)
        }
        _ => Block::Other(kind, block, String::new()),
    }
}

/// The chat form has no flag for a failure, and this is how tools say it there.
pub(crate) fn reads_as_failure(blocks: &[Block]) -> bool {
    let start = match blocks.first() {
        Some(Block::Text(text, _)) => text.get(..6),
        _ => None,
    };
    start.is_some_and(|start| start.eq_ignore_ascii_case("error:"))
}

fn is_result(block: &Json) -> bool {
    Object::of(block).is_some_and(|block| block.text("type").as_deref() == Some("tool_result"))
}

pub(super) fn role(fields: &Object) -> Result<Role> {
    let word = fields.text("role").unwrap_or_default();
    let role = match word.as_str() {
        "developer" => Role::System,
        "function" => Role::Tool,
        word => word.parse().map_err(Error::invalid)?,
    };
    Ok(match fields.text("entry_type").as_deref() {
        Some("thought") if fields.get("tool_calls").is_none() => Role::Thought,
        Some("tool_result") => Role::Tool,
        Some("error") => Role::Error,
        _ => role,
    })
}

pub(super) fn calls(fields: &Object) -> Result<Vec<Block>> {
    let invalid = || Error::invalid("`tool_calls` is an array of calls, each with an `id`");
    let read = |json: &Json| {
        let fields =
            Object::of(json).filter(|call| call.text("id").is_some()).ok_or_else(invalid)?;
        let details =
            ["function", "custom"].into_iter().find_map(|name| Object::of(fields.get(name)?));
        Ok(call(fields.clone(), &details.unwrap_or(fields)))
    };
    let listed = fields
        .get("tool_calls")
        .map_or(Some(Vec::new()), |_| fields.list("tool_calls"))
        .ok_or_else(invalid)?;
    let old_style = fields
        .get("function_call")
        .and_then(Object::of)
        .map(|details| Ok(call(Object::default(), &details)));
    listed.iter().map(read).chain(old_style).collect()
}

pub(crate) fn read(json: &Json) -> Result<Message> {
    let fields = Object::of(json).unwrap_or_default();
    let (mut role, metadata) = (role(&fields)?, fields.object("metadata"));
    let result = fields
        .list("content")
        .and_then(|blocks| Object::of(blocks.first().filter(|block| is_result(block))?));
    if result.is_some() {
        role = Role::Tool;
    }
    let holder = result.as_ref().unwrap_or(&fields);
    let mut blocks: Vec<_> = fields
        .list("thinking_blocks")
        .into_iter()
        .flatten()
        .map(|json| block(json, role))
        .collect();
    match (holder.get("content"), holder.list("content")) {
        (_, Some(list)) => blocks.extend(list.into_iter().map(|json| block(json, role))),
        (Some(text), _) if text.as_str().starts_with('"') || role == Role::Tool => {
            blocks.push(Block::Text(text_of(Some(text)), None))
        }
        (None, _) if role == Role::Assistant || role == Role::Tool => {}
        _ => {
            return Err(Error::invalid(format!(
                "a {role} message needs `content`: a text or an array of parts"
            )));
        }
    }
    if role == Role::Assistant {
        blocks.extend(fields.text("refusal").map(|text| Block::Text(text, None)));
        blocks.extend(calls(&fields)?);
    }
    let has_anthropic_block = |kind: &str| {
        matches!(kind, "thinking" | "redacted_thinking" | "tool_use" | "image")
            || is_anthropic_only(kind)
    };
    let kinds = fields
        .list("content")
        .into_iter()
        .flatten()
        .filter_map(|block| Object::of(&block)?.text("type"));
    let is_anthropic = result.is_some()
        || fields.get("stop_reason").is_some()
        || kinds.into_iter().any(|kind| has_anthropic_block(&kind));
    let answers = ["tool_call_id", "tool_use_id"].into_iter().find_map(|name| holder.text(name));
    let says_it_failed = holder.flag("is_error").or(metadata.flag("is_error"));
    if role == Role::Tool
        && says_it_failed.unwrap_or_else(|| result.is_none() && reads_as_failure(&blocks))
    {
        role = Role::Error;
    }
    let tool = fields.text("name").or_else(|| metadata.text("tool_name"));
    Ok(Message { answers, tool, is_anthropic, ..Message::new(role, fields, blocks) })
}

pub(crate) fn is_anthropic_only(kind: &str) -> bool {
    matches!(kind, "document" | "search_result" | "container_upload")
        || kind.ends_with("_tool_use")
        || kind.ends_with("_tool_result")
}
