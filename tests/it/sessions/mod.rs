//! Sessions, and the requests that are built from them.

mod agent;
mod compaction;
mod crossing;
mod entries;
mod escaping;
mod folders;
mod forks;
mod forms;
mod growth;
mod histories;
mod kinds;
mod order;
mod own_form;
mod pairs;
mod pop;
mod prefix;
mod tools;
mod tree;
mod usage;
pub mod validator;

use annal::{AppendEntries, BuildContext, Context, Engine, Form, Json, Omission, Role, SetTools};
pub use entries::MESSAGES;
use serde_json::{Value, json};

pub const PROVIDER_FORMS: [Form; 3] = [Form::OpenAi, Form::Responses, Form::Anthropic];

pub fn on(session: &str, form: Form) -> BuildContext {
    BuildContext::default().session(session).form(form)
}

pub async fn append(engine: &Engine, messages: impl IntoIterator<Item = Value>) {
    let messages = messages.into_iter().map(|message| Json::encode(&message).unwrap());
    engine.append_entries(AppendEntries::new("s").messages(messages.collect())).await.unwrap();
}

pub async fn say(engine: &Engine, role: Role, text: &str) {
    engine.append_entries(AppendEntries::new("s").text(role, text)).await.unwrap();
}

pub fn said(role: &str, text: impl AsRef<str>) -> Value {
    json!({"role": role, "content": text.as_ref()})
}

/// A turn of the model that calls the tool `look` once for each id.
pub fn calls(ids: impl IntoIterator<Item: AsRef<str>>) -> Value {
    let call = |id: &str| json!({"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}});
    json!({"role": "assistant", "content": null, "tool_calls": ids.into_iter().map(|id| call(id.as_ref())).collect::<Vec<_>>()})
}

pub fn result(id: impl AsRef<str>, text: impl AsRef<str>) -> Value {
    json!({"role": "tool", "tool_call_id": id.as_ref(), "content": text.as_ref()})
}

/// Calls that are each answered by about 25 tokens.
pub fn tool_turns(numbers: std::ops::Range<u32>) -> impl Iterator<Item = Value> {
    numbers.flat_map(|n| {
        [
            calls([format!("c{n}")]),
            result(format!("c{n}"), format!("finding {n}: {}", "word ".repeat(20))),
        ]
    })
}

pub fn body(context: &Context) -> Value {
    context.request.decode().unwrap()
}

/// Builds a context that is valid and within its budget.
pub async fn built(engine: &Engine, request: BuildContext) -> Context {
    let context = engine.build_context(request).await.unwrap();
    validator::assert_valid(&context);
    context
}

/// A session `s` with these messages.
pub async fn session(messages: impl IntoIterator<Item = Value>) -> crate::fixture::Store {
    let store = crate::fixture::Store::new().await;
    append(&store, messages).await;
    store
}

pub async fn define(engine: &Engine, tools: &Value) {
    let tools = Json::encode(tools).unwrap().decode().unwrap();
    engine.set_tools(SetTools::new("s").definitions(tools)).await.unwrap();
}

/// A message with a list of blocks or parts.
pub fn blocks(role: &str, content: impl IntoIterator<Item = Value>) -> Value {
    json!({"role": role, "content": Vec::from_iter(content)})
}

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// A build with room for everything. It may have items that the validator does not know.
pub async fn whole(engine: &Engine, form: Form) -> Context {
    engine.build_context(on("s", form).budget(100_000)).await.unwrap()
}

/// A request's messages or items, without cache markers.
pub fn turns(context: &Context) -> Vec<Value> {
    let list = if context.form == Form::Responses { "input" } else { "messages" };
    serde_json::from_value(validator::unmarked(&body(context)[list])).unwrap()
}

/// The names of what a build reports as left out for this reason.
pub fn lost(context: &Context, why: Omission) -> Vec<&str> {
    let items = context.left_out.iter().filter(|item| item.reason == why.as_str());
    items.filter_map(|item| item.name.as_deref()).collect()
}
