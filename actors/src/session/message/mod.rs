//! Reading a message, in OpenAI chat or Anthropic form, into what every form is rendered from.

mod object;
mod pairing;
mod tool;

use annal_events::Json;
use annal_events::event::Role;

pub(crate) use object::Object;
pub(crate) use pairing::Pairing;
pub(crate) use tool::Tool;

use crate::{Error, Result};

pub(crate) const ERASED: &str = "[erased]";

pub(crate) struct Message {
    pub role: Role,
    /// As it was given.
    pub fields: Object,
    /// Its content, and its calls.
    pub blocks: Vec<Block>,
    /// For a result, the id of its call, if it says.
    pub answers: Option<String>,
    /// For a result, the name of its tool, if it says.
    pub tool: Option<String>,
    /// It has something that only Anthropic's form has.
    pub is_anthropic: bool,
}

pub(crate) enum Block {
    /// With the block that it came in, if any.
    Text(String, Option<Object>),
    /// With its address, which may be a `data:` one.
    Image(String, Object),
    /// Signed or encrypted reasoning, with its type.
    Thinking(String, Json),
    Call(Call),
    /// With its type.
    Other(String, Object),
}

pub(crate) struct Call {
    pub id: String,
    pub name: String,
    /// JSON, unless the model got it wrong.
    pub arguments: String,
    /// As it was given: an item of `tool_calls`, or a `tool_use` block.
    pub fields: Object,
}

fn text_of(value: Option<&Json>) -> String {
    value.map_or(String::new(), |value| value.decode().unwrap_or_else(|_| value.to_string()))
}

fn call(fields: Object, details: &Object) -> Block {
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
        _ => Block::Other(kind, block),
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

/// The entries that a message makes. Anthropic's form holds several results in one message, and
/// each becomes an entry of its own, so that it can be previewed and restored alone.
pub(crate) fn split(message: Json) -> Vec<Json> {
    let fields = message
        .as_str()
        .contains("tool_result")
        .then(|| Object::of(&message))
        .flatten()
        .unwrap_or_default();
    let (results, rest): (Vec<_>, Vec<_>) =
        fields.list("content").unwrap_or_default().into_iter().partition(is_result);
    if results.is_empty() || results.len() + rest.len() == 1 {
        return vec![message];
    }
    let contents = results
        .into_iter()
        .map(|result| vec![result])
        .chain(Some(rest).filter(|rest| !rest.is_empty()));
    contents.map(|content| fields.clone().with_list("content", content).into()).collect()
}

/// Says what to do about the shapes that are most often taken for a message.
fn without_role(fields: &Object) -> Error {
    let has = |name| fields.get(name).is_some();
    let is_wrapper = fields.object("message").get("role").is_some();
    let is_of_responses = has("call_id") || fields.list("input").is_some();
    let is_of_sharegpt = fields.list("conversations").is_some() || has("from") && has("value");
    Error::invalid("a message is an object with a `role`").with_hint(if is_wrapper {
        "this one wraps a message: give only what is under `message`"
    } else if is_of_responses {
        "this looks like the Responses API's form: give OpenAI's chat form, or Anthropic's"
    } else if is_of_sharegpt {
        "this looks like ShareGPT's form: give `messages`, each with `role` and `content`"
    } else {
        r#"give OpenAI's chat form or Anthropic's, such as {"role": "user", "content": "Hello"}"#
    })
}

fn role(fields: &Object) -> Result<Role> {
    let word = fields.text("role").ok_or_else(|| without_role(fields))?;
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

fn calls(fields: &Object) -> Result<Vec<Block>> {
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

impl Message {
    pub fn read(json: &Json) -> Result<Self> {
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
        let answers =
            ["tool_call_id", "tool_use_id"].into_iter().find_map(|name| holder.text(name));
        let says_it_failed = holder.flag("is_error").or(metadata.flag("is_error"));
        if role == Role::Tool
            && says_it_failed.unwrap_or_else(|| result.is_none() && reads_as_failure(&blocks))
        {
            role = Role::Error;
        }
        let tool = fields.text("name").or_else(|| metadata.text("tool_name"));
        Ok(Self { role, fields, blocks, answers, tool, is_anthropic })
    }

    /// What stands in for a message that was erased.
    pub fn erased(role: Role) -> Self {
        let speaker = match role {
            Role::Thought => Role::Assistant,
            Role::Error => Role::Tool,
            role => role,
        };
        let fields = Object::by(speaker.as_str()).with_text("content", ERASED);
        Self {
            role,
            fields,
            blocks: vec![Block::Text(ERASED.into(), None)],
            answers: None,
            tool: None,
            is_anthropic: false,
        }
    }

    pub fn is_result(&self) -> bool {
        matches!(self.role, Role::Tool | Role::Error)
    }

    pub fn has_thinking(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block, Block::Thinking(..)))
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
    }

    /// Its content as text, with a word in brackets for each attachment.
    pub fn text(&self) -> String {
        self.blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n")
    }
}

impl Block {
    pub fn as_text(&self) -> Option<String> {
        match self {
            Self::Text(text, _) => Some(text.clone()),
            Self::Image(..) => Some("[image]".into()),
            Self::Other(kind, _) => Some(format!("[{kind}]")),
            Self::Thinking(..) | Self::Call(_) => None,
        }
    }
}

impl Call {
    /// Its name as providers accept it.
    pub fn legal_name(&self) -> String {
        if self.name.is_empty() { "unnamed".into() } else { legalise(&self.name, 64) }
    }
}

/// The start of a name or an id, in the characters that every provider accepts.
pub(crate) fn legalise(name: &str, length: usize) -> String {
    name.chars()
        .take(length)
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .collect()
}

pub(crate) fn is_anthropic_only(kind: &str) -> bool {
    matches!(kind, "document" | "search_result" | "container_upload")
        || kind.ends_with("_tool_use")
        || kind.ends_with("_tool_result")
}
