//! Gemini CLI: a message has its calls and their results, and is written again as it grows.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{BOOKKEEPING, Conversation, INJECTED, Record, Turn, UNKNOWN};
use crate::import::report::Tally;
use crate::import::value::{is_blank, list, take, text, texts, written};

/// The last form of each message, where it first stood and with the time that it first had.
fn latest(records: Vec<Record>, about: &mut Value, tally: &Tally) -> Vec<Record> {
    let (mut messages, mut by_id) = (Vec::<Record>::new(), HashMap::new());
    for Record { value: mut line, place } in records {
        let mut found = list(take(&mut take(&mut line, "$set"), "messages"));
        if line.get("projectHash").is_some() {
            *about = line;
        } else if line.get("type").is_some() {
            found.push(line);
        } else if found.is_empty() {
            tally.pass_over(BOOKKEEPING, &place);
        }
        for mut value in found {
            let id = value["id"].as_str().map(String::from);
            let at = id.map_or(messages.len(), |id| *by_id.entry(id).or_insert(messages.len()));
            let place = place.clone();
            match messages.get_mut(at) {
                Some(earlier) => {
                    value["timestamp"] = earlier.value["timestamp"].take();
                    let earlier = std::mem::replace(earlier, Record { value, place });
                    tally.pass_over("an earlier form of a message", earlier.place);
                }
                None => messages.push(Record { value, place }),
            }
        }
    }
    messages
}

fn result(id: &Value, response: &Value) -> Value {
    let content = ["output", "error"].iter().find_map(|it| response.get(it)).unwrap_or(response);
    let has_failed = response.get("error").is_some();
    json!({"type": "tool_result", "tool_use_id": id, "content": written(content), "is_error": has_failed})
}

/// A part as one of Anthropic's blocks.
fn block(part: Value) -> Value {
    let (call, data) = (&part["functionCall"], &part["inlineData"]);
    if let Some(text) = texts(&part).next() {
        json!({"type": "text", "text": text})
    } else if let Some(answer) = part.get("functionResponse") {
        result(&answer["id"], &answer["response"])
    } else if call.is_object() {
        json!({"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]})
    } else if data.is_object() {
        let kind = if text(&data["mimeType"]).starts_with("image/") { "image" } else { "document" };
        let source =
            json!({"type": "base64", "media_type": data["mimeType"], "data": data["data"]});
        json!({"type": kind, "source": source})
    } else {
        json!({"type": "text", "text": part.to_string()})
    }
}

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    let (mut conversation, mut seen) = (Conversation::default(), HashSet::new());
    for Record { value: mut message, place } in latest(records, &mut conversation.about, tally) {
        let [kind, content, calls, time] =
            ["type", "content", "toolCalls", "timestamp"].map(|it| take(&mut message, it));
        let role = match text(&kind) {
            "user" => "user",
            "gemini" => "assistant",
            other => {
                let is_notice = ["info", "warning", "error"].contains(&other);
                tally.pass_over(if is_notice { BOOKKEEPING } else { UNKNOWN }, place);
                continue;
            }
        };
        let parts = if content.is_array() { list(content) } else { vec![content] };
        let (injected, parts): (Vec<_>, Vec<_>) = parts
            .into_iter()
            .partition(|it| texts(it).any(|it| it.starts_with("<session_context>")));
        injected.iter().for_each(|_| tally.pass_over(INJECTED, &place));
        let parts = parts.into_iter().filter(|it| !is_blank(it) && it["text"] != "");
        let (mut blocks, mut results) = (Vec::from_iter(parts.map(block)), Vec::new());
        for mut call in list(calls) {
            let outcome = take(&mut call, "result");
            let outcome = if outcome.is_array() { list(outcome) } else { vec![outcome] };
            for part in outcome.into_iter().filter(|it| !is_blank(it)) {
                results.push(match part.get("functionResponse") {
                    Some(answer) => result(&call["id"], &answer["response"]),
                    None if part.is_string() => result(&call["id"], &part),
                    None => block(part),
                });
            }
            blocks.push(block(json!({"functionCall": call})));
        }
        let before = conversation.turns.len();
        for (role, blocks) in [(role, blocks), ("user", results)] {
            // A call or a result may stand both in a part and among the calls.
            let is_new = |it: &Value| {
                let id = it["id"].as_str().or(it["tool_use_id"].as_str());
                id.is_none_or(|id| seen.insert((it["type"].to_string(), id.to_owned())))
            };
            for block in blocks.into_iter().filter(is_new) {
                let turn = Turn::new(&place, json!({"role": role, "content": [block]}));
                let group = message["id"].as_str().map(|id| format!("{role} {id}"));
                conversation
                    .turns
                    .push(Turn { group, ..turn }.at(time.clone()).keeping(message.clone()));
            }
        }
        if conversation.turns.len() == before && injected.is_empty() {
            tally.pass_over("empty, only thoughts, or a repeat of a result", place);
        }
    }
    vec![conversation]
}
