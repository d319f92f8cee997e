//! Reading a provider's reply: the entries that it makes, and what it cost.

use annal_events::event::{CallStatus, Form, Usage};
use annal_events::{Hash, Json};
use serde_json::Value;

use super::EndCall;
use crate::Tokenizer;
use crate::session::message::Object;
use crate::session::{self, NewEntry};

#[derive(Default)]
pub(crate) struct Answer {
    /// A reply with the status 200 can still be an error.
    pub status: CallStatus,
    pub entries: Vec<NewEntry>,
    /// Why it makes no entries, if it cannot be read.
    pub fault: Option<crate::Error>,
    pub model: Option<String>,
    pub(super) usage: Option<Usage>,
    pub(super) cache_write_tokens: u64,
    /// As the provider gave it, unless it tells nothing of the request's size.
    pub(super) reported: Option<Json>,
    pub(super) handles: Vec<Hash>,
}

/// The usage with all input in `input_tokens`, and how much of that was written to the cache.
fn usage(usage: &Value) -> Option<(Usage, u64)> {
    let number = |paths: &[&str]| paths.iter().find_map(|path| usage.pointer(path)?.as_u64());
    // Only Anthropic counts these apart.
    let [read, written] =
        ["/cache_read_input_tokens", "/cache_creation_input_tokens"].map(|it| number(&[it]));
    let apart = |own: u64| [read, written].into_iter().flatten().fold(own, u64::saturating_add);
    let input = number(&["/prompt_tokens"]).or(number(&["/input_tokens"]).map(apart))?;
    let cached = ["/prompt_tokens_details/cached_tokens", "/input_tokens_details/cached_tokens"];
    let writes =
        ["/prompt_tokens_details/cache_write_tokens", "/input_tokens_details/cache_write_tokens"];
    let output = number(&["/completion_tokens", "/output_tokens"]).unwrap_or(0);
    Some((
        Usage::new(input, output, number(&cached).or(read).unwrap_or(0)),
        number(&writes).or(written).unwrap_or(0),
    ))
}

impl Answer {
    pub(crate) fn read(end: &EndCall, tokenizer: &dyn Tokenizer) -> Self {
        let json = end.reply.as_deref().and_then(|reply| reply.parse::<Json>().ok());
        let fields = json.as_ref().and_then(Object::of).unwrap_or_default();
        let field =
            |name| fields.get(name).and_then(|it| it.decode::<Value>().ok()).unwrap_or_default();
        let has_failed = fields.get("error").is_some() || fields.is("status", "failed");
        let status = match end.status {
            CallStatus::Completed if has_failed => CallStatus::Failed,
            status => status,
        };
        // A client sends a Responses reply back as its items, and any other as one message.
        let items = fields.list("output").filter(|_| end.form == Form::Responses);
        let is_whole = items.is_none();
        let messages =
            items.or(json.map(|json| vec![json])).filter(|_| status == CallStatus::Completed);
        let entries = session::prepare_all(messages.unwrap_or_default(), &[], tokenizer);
        let (usage, cache_write_tokens) = usage(&field("usage")).unzip();
        let conversation = end.conversation.clone().filter(|_| status == CallStatus::Completed);
        let handles = fields.text("id").into_iter().chain(conversation).filter(|_| !is_whole);
        let ran_tools = |item: &Json| {
            let kind = Object::of(item).unwrap_or_default().kind();
            !["message", "reasoning", "function_call", "custom_tool_call"].contains(&&*kind)
        };
        let tells_size = !is_whole && !fields.list("output").iter().flatten().any(ran_tools);
        Self {
            status,
            fault: entries.as_ref().err().cloned(),
            entries: entries.unwrap_or_default(),
            model: fields.text("model"),
            reported: fields.get("usage").filter(|_| tells_size && usage.is_some()).cloned(),
            usage,
            cache_write_tokens: cache_write_tokens.unwrap_or(0),
            handles: handles.map(Hash::of).collect(),
        }
    }
}
