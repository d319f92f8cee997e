//! SWE-agent: its `history` is what the model saw, and its `trajectory` says the same by steps.

use super::{Conversation, Record, Turn, chat, result};
use crate::import::report::Tally;
use crate::import::value::{list, take, text};

fn conversation(Record { value: mut about, place }: Record, tally: &Tally) -> Conversation {
    for (name, reason) in
        [("trajectory", "steps that repeat the history"), ("replay_config", "the run's settings")]
    {
        if !take(&mut about, name).is_null() {
            tally.pass_over(reason, format!("{place}, `{name}`"));
        }
    }
    let turn = |(at, mut fields)| {
        let [role, content, calls, answers] =
            ["role", "content", "tool_calls", "tool_call_ids"].map(|it| take(&mut fields, it));
        let message = match text(&role) {
            "tool" => result(answers[0].clone(), content, false),
            role => chat(role, content, calls),
        };
        Turn::new(&format!("{place}, message {}", at + 1), message).keeping(fields)
    };
    let turns = list(take(&mut about, "history")).into_iter().enumerate().map(turn).collect();
    Conversation { about, turns, ..Conversation::default() }
}

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    records.into_iter().map(|record| conversation(record, tally)).collect()
}
