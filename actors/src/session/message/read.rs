//! Reading a message that has a role, and telling whole replies and Responses items from those.

use annal_events::Json;
use annal_events::event::{Form, Role};

use super::v1::{calls, reads_as_failure, role, text_of};
use super::{Block, Message, Object, items, part};
use crate::{Error, Result};

/// A result as Anthropic or the Vercel AI SDK writes it. In a turn of the model, the SDK's is one
/// that the provider has made.
fn is_result(part: &Json, message: &Object) -> bool {
    match Object::of(part).unwrap_or_default().kind().as_str() {
        "tool_result" => true,
        "tool-result" => !message.is("role", "assistant"),
        _ => false,
    }
}

/// The entries that a message makes. Where one holds several results, each becomes an entry of its
/// own, so that it can be previewed and restored alone.
pub(crate) fn split(message: Json) -> Vec<Json> {
    let has_result = ["tool_result", "tool-result"].iter().any(|it| message.as_str().contains(it));
    let fields = has_result.then(|| Object::of(&message)).flatten().unwrap_or_default();
    let parts = fields.list("content").unwrap_or_default();
    let (results, rest): (Vec<_>, Vec<_>) =
        parts.into_iter().partition(|it| is_result(it, &fields));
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
    let is_of_sharegpt = fields.list("conversations").is_some() || has("from") && has("value");
    Error::invalid("a message is an object with a `role`").with_hint(if is_wrapper {
        "this one wraps a message: give only what is under `message`"
    } else if fields.list("input").is_some() {
        "this looks like a request to the Responses API: give only what is under `input`"
    } else if has("call_id") {
        "this looks like an item of the Responses API: give its `type` too"
    } else if is_of_sharegpt {
        "this looks like ShareGPT's form: give `messages`, each with `role` and `content`"
    } else if has("error") {
        "this looks like a provider's error, which is no reply: retry the call"
    } else {
        r#"give a message, a Responses item or a whole reply, such as {"role": "user", "content": "Hello"}"#
    })
}

fn origin(fields: &Object, parts: &[Object]) -> Option<Form> {
    let has_any = |names: &[&str]| names.iter().any(|name| fields.get(name).is_some());
    let homes: Vec<_> = parts.iter().filter_map(part::home).collect();
    let could_be_item = homes.iter().all(|&home| home == Form::Responses)
        && !parts.iter().any(|part| matches!(part.kind().as_str(), "text" | "reasoning" | ""))
        && !has_any(&["entry_type"])
        && ["user", "assistant", "system", "developer"].iter().any(|it| fields.is("role", it));
    if has_any(&["tool_calls", "tool_call_id", "function_call", "thinking_blocks"]) {
        Some(Form::OpenAi)
    } else if has_any(&["stop_reason", "clear_at", "output_config"])
        || fields.is("type", "message") && has_any(&["model"])
    {
        Some(Form::Anthropic)
    } else if could_be_item
        && (fields.is("type", "message") || has_any(&["phase"]) || !homes.is_empty())
    {
        Some(Form::Responses)
    } else {
        let of_sdk = has_any(&["providerOptions"]).then_some(Form::Text);
        homes.into_iter().find(|&home| home != Form::Responses).or(of_sdk)
    }
}

/// The content of a result of the Vercel AI SDK, and whether it failed.
fn sdk_output(result: &Object) -> (Vec<Block>, bool) {
    let output = result.object("output");
    let (kind, value) = (output.kind(), output.get("value").or(output.get("reason")));
    let blocks = match kind.as_str() {
        "content" => part::read_all(value, Role::Tool),
        "execution-denied" if value.is_none() => vec![Block::Text(kind.clone(), None)],
        _ => {
            let value = value.or(result.get("output")).or(result.get("result"));
            vec![Block::Text(text_of(value), None)]
        }
    };
    let has_failed = kind.starts_with("error") || kind == "execution-denied";
    (blocks, has_failed || result.flag("isError") == Some(true))
}

fn with_role(fields: Object) -> Result<Message> {
    let parts = fields.list("content").unwrap_or_default();
    let result = parts.first().filter(|part| is_result(part, &fields)).and_then(Object::of);
    let (speaker, metadata) = (role(&fields)?, fields.object("metadata"));
    let mut role = if result.is_some() { Role::Tool } else { speaker };
    let origin = origin(&fields, &parts.iter().filter_map(Object::of).collect::<Vec<_>>());
    let holder = result.as_ref().unwrap_or(&fields);

    let thinking = fields.list("thinking_blocks").into_iter().flatten();
    let mut blocks: Vec<_> = thinking.map(|json| part::read(json, role)).collect();
    let mut has_failed = holder.is("status", "failed").then_some(true);
    match holder.get("content") {
        _ if holder.is("type", "tool-result") => {
            let (output, is_error) = sdk_output(holder);
            blocks.extend(output);
            has_failed = Some(is_error);
        }
        Some(it) if it.as_str().starts_with(['"', '[']) || role == Role::Tool => {
            blocks.extend(part::read_all(Some(it), role));
        }
        None if matches!(role, Role::Assistant | Role::Tool) => {}
        None if role == Role::System && fields.get("output_config").is_some() => {}
        _ => {
            return Err(Error::invalid(format!(
                "a {role} message needs `content`: a text or an array of parts"
            )));
        }
    }
    if result.is_some() {
        // Release 0.1 kept several results of the Vercel AI SDK in one entry.
        blocks.extend(parts.into_iter().skip(1).map(|json| part::read(json, role)));
    }
    if role == Role::Assistant {
        let spoken = fields.object("audio").text("transcript").filter(|_| blocks.is_empty());
        let texts = spoken.into_iter().chain(fields.text("refusal"));
        blocks.extend(texts.map(|text| Block::Text(text, None)));
        blocks.extend(calls(&fields)?);
    }
    let has_failed = has_failed.or(holder.flag("is_error")).or(metadata.flag("is_error"));
    if role == Role::Tool
        && has_failed.unwrap_or_else(|| result.is_none() && reads_as_failure(&blocks))
    {
        role = Role::Error;
    }
    let answers =
        ["tool_call_id", "tool_use_id", "toolCallId"].iter().find_map(|it| holder.text(it));
    let tool = holder.text("toolName").or(fields.text("name")).or(metadata.text("tool_name"));
    let is_reply = origin == Some(Form::Anthropic)
        && ["stop_reason", "model", "id", "usage"].iter().any(|it| fields.get(it).is_some());
    let items = match origin {
        Some(Form::Responses) => vec![items::Item { fields: fields.clone(), is_call: false }],
        _ => Vec::new(),
    };
    let reply = is_reply.then(|| fields.clone());
    Ok(Message {
        answers,
        tool,
        origin,
        reply,
        items,
        result,
        ..Message::new(role, fields, blocks)
    })
}

/// Its first choice is the one that the conversation goes on with.
fn completion(reply: Object, choices: &[Json]) -> Result<Message> {
    let choice = choices.first().and_then(Object::of).unwrap_or_default();
    let message = choice.get("message").and_then(Object::of).ok_or_else(|| {
        Error::invalid("this chat completion has no `message` in its first choice")
            .with_hint("join the chunks of a stream into one completion first")
    })?;
    let role = message.text("role").unwrap_or("assistant".into());
    let message = with_role(message.with_text("role", &role))?;
    Ok(Message { origin: Some(Form::OpenAi), reply: Some(reply), ..message })
}

impl Message {
    pub fn read(json: &Json) -> Result<Self> {
        let fields = Object::of(json).unwrap_or_default();
        if fields.text("role").is_some() {
            let has_tools = fields.is("type", "additional_tools");
            return if has_tools { Ok(items::single(fields)) } else { with_role(fields) };
        }
        if let Some(choices) = fields.list("choices") {
            return completion(fields, &choices);
        }
        match fields.list("output") {
            Some(output) if fields.get("type").is_none() && fields.get("call_id").is_none() => {
                items::reply(fields, &output)
            }
            _ if items::is_item(&fields) => Ok(items::single(fields)),
            _ => Err(without_role(&fields)),
        }
    }
}
