//! Reading the Responses form: a single item, or a whole reply with its `output`.

use annal_events::Json;
use annal_events::event::{Form, Role};

use super::v1::{reads_as_failure, text_of};
use super::{Block, Call, Message, Object, part};
use crate::{Error, Result};

pub(crate) struct Item {
    pub fields: Object,
    /// It is the next of its message's calls.
    pub is_call: bool,
}

/// The calls that the caller answers, each with the type of its answer.
const CALLS: &[(&str, &str)] = &[
    ("function_call", "function_call_output"),
    ("custom_tool_call", "custom_tool_call_output"),
    ("computer_call", "computer_call_output"),
    ("local_shell_call", "local_shell_call_output"),
    ("shell_call", "shell_call_output"),
    ("apply_patch_call", "apply_patch_call_output"),
];
/// The same, where the item's `execution` is `client`.
const CLIENT_CALLS: &[(&str, &str)] = &[
    ("tool_search_call", "tool_search_output"),
    ("video_read_call", "video_read_call_output"),
    ("video_metadata_call", "video_metadata_call_output"),
];

/// The type of the item that answers this one, if the caller has to.
pub(crate) fn output_type(item: &Object) -> Option<&'static str> {
    let kind = item.kind();
    let of_client = CLIENT_CALLS.iter().filter(|_| item.is("execution", "client"));
    CALLS.iter().chain(of_client).find(|(call, _)| *call == kind).map(|(_, output)| *output)
}

fn is_output(item: &Object) -> bool {
    let kind = item.kind();
    let is_of_client = item.is("execution", "client")
        || kind == "video_metadata_call_output" && item.get("execution").is_none();
    let of_client = CLIENT_CALLS.iter().filter(|_| is_of_client);
    CALLS.iter().chain(of_client).any(|(_, output)| *output == kind)
}

/// Types that no SDK has yet count too. A block without its message does not, nor a line of
/// another program's log.
pub(super) fn is_item(fields: &Object) -> bool {
    let (kind, has) = (fields.kind(), |name| fields.get(name).is_some());
    let is_something_else = has("payload") && has("timestamp")
        || fields.object("message").get("role").is_some()
        || part::home(fields).is_some()
        || ["", "message", "text", "function", "human", "ai", "system", "tool", "error"]
            .contains(&kind.as_str());
    matches!(kind.as_str(), "reasoning" | "compaction")
        || !is_something_else && (has("id") || has("call_id") || kind.contains('_'))
}

/// The id of the call that an output answers.
fn answered(output: &Object) -> Option<String> {
    output
        .text("call_id")
        .or(output.text("id").filter(|_| output.is("type", "local_shell_call_output")))
}

/// One of the provider's own tools goes by its type, with what it was asked to do as its arguments.
fn call(item: &Object) -> Call {
    let kind = item.kind();
    let (name, arguments) = match kind.as_str() {
        "function_call" => (item.text("name"), text_of(item.get("arguments"))),
        "custom_tool_call" => (item.text("name"), text_of(item.get("input"))),
        _ => {
            let asked = item.clone().without(&["type", "id", "call_id", "status", "execution"]);
            (kind.strip_suffix("_call").map(str::to_owned), Json::from(asked).to_string())
        }
    };
    let id = item.text("call_id").unwrap_or_default();
    Call { id, name: name.unwrap_or_default(), arguments, fields: item.clone() }
}

fn blocks(item: &Object, is_call: bool) -> Vec<Block> {
    match item.kind().as_str() {
        _ if is_call => vec![Block::Call(call(item))],
        "message" => part::read_all(item.get("content"), Role::Assistant),
        "reasoning" => vec![Block::Thinking("reasoning".into(), item.clone().into())],
        _ => vec![part::other(item.clone())],
    }
}

fn output(item: &Object) -> Message {
    let blocks = match (item.kind().as_str(), item.get("output")) {
        ("function_call_output" | "custom_tool_call_output", output) => {
            part::read_all(output, Role::Tool)
        }
        ("computer_call_output", _) => vec![part::other(item.object("output"))],
        _ => vec![Block::Text(part::prose(item), None)],
    };
    let has_failed = item.is("status", "failed") || reads_as_failure(&blocks);
    let role = if has_failed { Role::Error } else { Role::Tool };
    Message {
        answers: answered(item),
        tool: item.text("name"),
        ..Message::new(role, item.clone(), blocks)
    }
}

pub(super) fn single(item: Object) -> Message {
    let is_call = output_type(&item).is_some();
    let role = match item.kind().as_str() {
        "reasoning" => Role::Thought,
        "mcp_approval_response" => Role::User,
        "additional_tools" | "configuration_update" | "compaction_trigger" => Role::System,
        _ => Role::Assistant,
    };
    let message = match is_output(&item) {
        true => output(&item),
        false => Message::new(role, item.clone(), blocks(&item, is_call)),
    };
    Message {
        origin: Some(Form::Responses),
        items: vec![Item { fields: item, is_call }],
        ..message
    }
}

/// A call whose output is in the same reply was run by the provider.
pub(super) fn reply(reply: Object, output: &[Json]) -> Result<Message> {
    let typed = |item: &Json| Object::of(item).filter(|item| !item.kind().is_empty());
    let output: Vec<_> = output.iter().map(typed).collect::<Option<_>>().ok_or_else(|| {
        Error::invalid("the `output` of a reply is an array of items, each with a `type`")
    })?;
    let outputs = output.iter().filter(|item| item.kind().ends_with("_output"));
    let settled: Vec<_> = outputs.filter_map(answered).collect();
    let item = |fields: Object| {
        let is_settled = fields.text("call_id").is_some_and(|id| settled.contains(&id));
        Item { is_call: output_type(&fields).is_some() && !is_settled, fields }
    };
    let items: Vec<_> = output.into_iter().map(item).collect();
    let blocks = items.iter().flat_map(|item| blocks(&item.fields, item.is_call)).collect();
    Ok(Message {
        origin: Some(Form::Responses),
        reply: Some(reply),
        items,
        ..Message::new(Role::Assistant, Object::by("assistant"), blocks)
    })
}
