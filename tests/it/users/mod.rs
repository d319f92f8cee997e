//! End users: keeping them apart, and exporting and erasing them.

mod boundary;
mod cli;
mod erasure;
mod export;
mod lists;
mod retention;
mod single_things;

use std::path::Path;

use annal::{
    AppendEntries, BuildContext, Engine, ForkSession, Form, NewElement, NewLink, NewPattern,
    NewTool, PopEntries, RecordActivity, RemoveElement, Role, SetState, SetTools, UpdateElement,
};

use crate::fixture::{add_all, json, time};
use crate::sessions::on;

async fn say(engine: &Engine, session: &str, text: &str) {
    engine.append_entries(AppendEntries::new(session).text(Role::User, text)).await.unwrap();
}

async fn receipt(engine: &Engine, request: BuildContext) -> String {
    engine.build_context(request).await.unwrap().receipt.unwrap()
}

/// Gives the handle's owner something of every kind, under the same ids for all, with `mark` in each
/// text. Returns a receipt of its session `chat`.
pub async fn fill(engine: &Engine, mark: &str) -> String {
    let memory = |id: &str| NewElement::memory(format!("{id} orders {mark}")).id(id);
    let expired = memory("expired").expires_at(time("2020-01-01T00:00:00Z"));
    add_all(engine, [memory("old").key("k"), memory("m").key("k"), memory("gone"), expired]).await;
    let keyed = engine.with_idempotency_key("fill");
    keyed.add_element(NewElement::new(annal::ElementType::Skill, mark).id("skill")).await.unwrap();
    let update = UpdateElement::new("m").content(format!("revised orders {mark}"));
    engine.update_element(update).await.unwrap();
    engine.remove_element(RemoveElement::new("gone")).await.unwrap();
    engine.link(NewLink::new("m", mark, "skill").strength(0.5)).await.unwrap();

    for turn in ["first", "second", "popped"] {
        say(engine, "chat", &format!("{turn} orders {mark}")).await;
    }
    engine.pop_entries(PopEntries::new("chat")).await.unwrap();
    engine.set_goals("chat", [mark]).await.unwrap();
    let tool = json(&format!(r#"{{"name": "{mark}", "input_schema": {{"type": "object"}}}}"#));
    engine.set_tools(SetTools::new("chat").definitions(vec![tool])).await.unwrap();
    let state = SetState::new("chat").task(mark).user_data("name", annal::Json::string(mark));
    engine.set_state(state).await.unwrap();
    engine.record_activity(RecordActivity::new("chat").tool(mark)).await.unwrap();
    engine.fork_session(ForkSession::new("chat", "fork")).await.unwrap();
    say(engine, "fork", &format!("forked {mark}")).await;

    engine.add_pattern(NewPattern::new("open orders", mark).id("p")).await.unwrap();
    engine.register_tool(NewTool::new("t").description(mark)).await.unwrap();
    receipt(engine, BuildContext::default().query(format!("orders {mark}"))).await;
    let last = receipt(engine, on("chat", Form::OpenAi).query("orders")).await;
    let reply = json(&format!(r#"{{"role": "assistant", "content": "answered {mark}"}}"#));
    engine
        .record_call(annal::RecordCall::new(&last, reply).model(mark).no_append(true))
        .await
        .unwrap();
    last
}

/// Whether any file under a folder has these bytes.
pub fn holds(folder: &Path, text: &str) -> bool {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let text = regex::bytes::Regex::new(&regex::escape(text)).unwrap();
    files.filter_map(|file| std::fs::read(file.path()).ok()).any(|bytes| text.is_match(&bytes))
}
