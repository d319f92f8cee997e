//! Cursor: a line for each message, in Anthropic's blocks. It records no times, and few results.

use serde_json::json;

use super::{BOOKKEEPING, Conversation, Record, Turn};
use crate::import::report::Tally;
use crate::import::value::{is_blank, take};

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    let (mut turns, mut calls) = (Vec::new(), 0);
    for Record { value: mut line, place } in records {
        let [role, mut message, time] =
            ["role", "message", "timestamp"].map(|it| take(&mut line, it));
        let mut content = take(&mut message, "content");
        if role.is_null() || is_blank(&content) {
            tally.pass_over(BOOKKEEPING, place);
            continue;
        }
        for block in content.as_array_mut().into_iter().flatten() {
            if block["type"] == "tool_use" && block["id"].is_null() {
                calls += 1;
                block["id"] = format!("call_{calls}").into();
            }
        }
        let turn = Turn::new(&place, json!({"role": role, "content": content}));
        turns.push(turn.at(time).keeping(line).keeping(message));
    }
    vec![turns.into()]
}
