//! Codex: Responses items, and events for its own display, which mostly repeat them.

use serde_json::{Value, json};

use super::{BOOKKEEPING, Conversation, INJECTED, Record, Turn};
use crate::import::report::Tally;
use crate::import::value::{take, text, texts};

/// How the messages start that Codex writes in the user's name.
const PREAMBLES: [&str; 6] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<recommended_plugins>",
    "<skill>",
];

fn message(role: &str, words: &str) -> Value {
    let kind = if role == "user" { "input_text" } else { "output_text" };
    json!({"type": "message", "role": role, "content": [{"type": kind, "text": words}]})
}

/// The message that an event shows, if it shows one.
fn shown(event: &Value) -> Option<Value> {
    let (kind, words) = match text(&event["type"]) {
        "item_completed" => (&event["item"]["type"], &event["item"]["content"]),
        _ => (&event["type"], &event["message"]),
    };
    let role = match text(kind) {
        "user_message" | "UserMessage" => "user",
        "agent_message" | "AgentMessage" => "assistant",
        _ => return None,
    };
    Some(message(role, &texts(words).collect::<String>()))
}

/// What a message and its event have in common.
fn identity(item: &Value) -> Option<String> {
    let is_label = |text: &&str| text.starts_with("<image") || text.starts_with("</image");
    let words: String = texts(&item["content"]).filter(|text| !is_label(text)).collect();
    Some(format!("{}: {}", item["role"].as_str()?, words.trim()))
}

fn is_injected(item: &Value) -> bool {
    let is_preamble = |text: &str| PREAMBLES.iter().any(|it| text.trim_start().starts_with(it));
    let mut texts = texts(&item["content"]).peekable();
    item["role"] == "developer"
        || item["role"] == "user" && texts.peek().is_some() && texts.all(is_preamble)
}

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    let mut conversation = Conversation::default();
    // The latest message while its twin has not come, and whether it was the event.
    let mut single = None::<(usize, bool)>;
    for Record { value: mut line, place } in records {
        let (mut payload, time) = (take(&mut line, "payload"), take(&mut line, "timestamp"));
        let is_event = line["type"] == "event_msg";
        let item = match text(&line["type"]) {
            "response_item" => Some(payload),
            "event_msg" => shown(&payload),
            "session_meta" if conversation.about.is_null() => {
                take(&mut payload, "base_instructions");
                conversation.id = payload["id"].as_str().map(String::from);
                conversation.about = payload;
                None
            }
            // Early versions wrote the items bare.
            kind if payload.is_null() && !kind.is_empty() => Some(line),
            _ => {
                conversation.id = conversation.id.take().or(line["id"].as_str().map(String::from));
                None
            }
        };
        let Some(item) = item.filter(|item| item["type"] != "ghost_snapshot") else {
            tally.pass_over(BOOKKEEPING, place);
            continue;
        };
        if is_injected(&item) {
            tally.pass_over(INJECTED, place);
            continue;
        }
        let turns = &mut conversation.turns;
        let mut turn = Turn { identity: identity(&item), ..Turn::new(&place, item) }.at(time);
        match single {
            _ if turn.identity.is_none() => turns.push(turn),
            Some((at, was_event))
                if was_event != is_event && turns[at].identity == turn.identity =>
            {
                if was_event {
                    std::mem::swap(&mut turn, &mut turns[at]);
                    // The item stands after its reasoning, which the event may have come before.
                    turns[at..].rotate_left(1);
                }
                tally.pass_over("an event that repeats a message", turn.place);
                single = None;
            }
            _ => {
                single = Some((turns.len(), is_event));
                turns.push(turn);
            }
        }
    }
    vec![conversation]
}
