//! The messages of a Letta agent file: a conversation for each agent.

use serde_json::{Value, json};

use super::{Conversation, Record, Turn, chat, result};
use crate::import::report::Tally;
use crate::import::value::{is_blank, list, take, text};

fn messages(fields: &mut Value) -> Vec<Value> {
    let [role, mut content, calls, answers, returns] =
        ["role", "content", "tool_calls", "tool_call_id", "tool_returns"]
            .map(|it| take(fields, it));
    if let Value::Array(parts) = content {
        let is_thought = |part: &Value| text(&part["type"]).contains("reasoning");
        let (thoughts, parts): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_thought);
        let bare = |part: Value| match part["text"].as_str() {
            Some(text) => json!({"type": "text", "text": text}),
            None => part,
        };
        (fields["reasoning"], content) = (thoughts.into(), parts.into_iter().map(bare).collect());
    }
    let returned = |mut it: Value| {
        let call = it.get("tool_call_id").filter(|id| !id.is_null()).unwrap_or(&answers).clone();
        result(call, take(&mut it, "func_response"), it["status"] == "error")
    };
    match text(&role) {
        "tool" if returns[0]["func_response"].is_null() => vec![result(answers, content, false)],
        "tool" => list(returns).into_iter().map(returned).collect(),
        _ if is_blank(&content) && is_blank(&calls) => Vec::new(),
        // A call that waits for the user's consent.
        "approval" => vec![chat("assistant", content, calls)],
        "summary" => vec![chat("user", content, calls)],
        role => vec![chat(role, content, calls)],
    }
}

fn conversation(mut agent: Value, file: &str, tally: &Tally) -> Conversation {
    let name = agent["name"].as_str().or(agent["id"].as_str()).map(String::from);
    let place = format!("{file}, agent {}", name.as_deref().unwrap_or_default());
    let (all, mut turns) = (list(take(&mut agent, "messages")), Vec::new());
    if all.first().is_some_and(|first| first["role"] != "system") && !is_blank(&agent["system"]) {
        turns.push(Turn::new(&place, chat("system", agent["system"].take(), Value::Null)));
    }
    for (at, mut fields) in all.into_iter().enumerate() {
        let (place, time) =
            (format!("{place}, message {}", at + 1), take(&mut fields, "created_at"));
        let messages = messages(&mut fields);
        if messages.is_empty() {
            tally.pass_over("empty", &place);
        }
        let turn = |message| Turn::new(&place, message).at(time.clone()).keeping(fields.clone());
        turns.extend(messages.into_iter().map(turn));
    }
    tally.pass_over("an agent's tools and settings", place);
    Conversation { title: name.clone(), name, turns, ..Conversation::default() }
}

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    let mut conversations = Vec::new();
    for Record { value: mut file, place } in records {
        if !is_blank(&file["blocks"]) || !is_blank(&file["core_memory"]) {
            tally.pass_over("memory blocks, which an import of memories takes", &place);
        }
        // Early files have one agent, at the top.
        let agents =
            file.get_mut("agents").map(|all| list(all.take())).unwrap_or_else(|| vec![file]);
        conversations.extend(agents.into_iter().map(|agent| conversation(agent, &place, tally)));
    }
    conversations
}
