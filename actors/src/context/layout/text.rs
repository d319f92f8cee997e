//! The text form.

use annal_events::Json;
use annal_events::event::Omission;

use super::crossing::Crossing;
use super::script::{Script, Shown, Turn};
use super::{Message, NUDGE, Rendered, Unit, escape, notice};
use crate::session::history::Entry;

/// What it says, and the calls that it makes. Layout 1 has this too.
pub(super) fn body(message: &Message) -> String {
    let calls = message.calls().map(|call| format!("call {}({})", call.name, call.arguments));
    Some(message.text())
        .filter(|text| !text.is_empty())
        .into_iter()
        .chain(calls)
        .collect::<Vec<_>>()
        .join("\n")
}

/// An entry outside its conversation. Layout 1 has this too.
pub(crate) fn quote(entry: &Entry) -> String {
    format!("Entry {}, {}: {}", entry.index, entry.message.role, body(&entry.message))
}

fn section(role: &str, body: &str) -> String {
    format!("\n### {role}\n{}\n", escape::headings(body))
}

fn opening(script: &Script, crossing: &Crossing) -> Vec<String> {
    let mut pieces = Vec::new();
    for entry in &script.prompt {
        crossing.lose_all_but_text(entry);
        pieces.push(format!("{}\n", escape::headings(entry.message.text().trim_end())));
    }
    let mut tools = String::new();
    for tool in &script.tools {
        match tool.described() {
            Some(text) => tools += &escape::notice(&notice::item(&text)),
            None => crossing.note(None, &tool.name, Omission::Unsupported),
        }
    }
    pieces.extend((!tools.is_empty()).then(|| format!("## Tools\n{tools}")));
    pieces.iter_mut().skip(1).for_each(|piece| piece.insert(0, '\n'));
    pieces
}

pub(super) fn render(script: &Script, crossing: &Crossing) -> Rendered {
    let said = |entry: &Entry| {
        crossing.lose_all_but_text(entry);
        let body = body(&entry.message);
        let is_mute = body.is_empty() && entry.message.is_item();
        (!is_mute).then(|| section(entry.message.role.as_str(), &escape::turn(&body)))
    };
    let result = |shown: &Shown| {
        crossing.lose_all_but_text(&shown.entry);
        section(shown.entry.message.role.as_str(), &shown.text())
    };
    let (mut pieces, mut has_begun) = (opening(script, crossing), false);
    for turn in &script.turns {
        let gap = if pieces.is_empty() { "" } else { "\n" };
        if !matches!(turn, Turn::Notice(_)) && !std::mem::replace(&mut has_begun, true) {
            pieces.push(format!("{gap}## Conversation\n"));
        }
        match turn {
            Turn::Notice(text) => pieces.push(format!("{gap}{text}")),
            Turn::Report(shown) => pieces.push(result(shown)),
            Turn::Nudge => pieces.push(section("user", NUDGE)),
            Turn::Told(entry) => pieces.extend(said(entry)),
            Turn::Reply(reply) => {
                pieces.extend(reply.entries.iter().filter_map(|entry| said(entry)));
                pieces.extend(reply.answers.iter().map(|answer| {
                    answer.result.as_ref().map_or_else(|| section("tool", &answer.text()), result)
                }));
            }
        }
    }
    let text = pieces.concat();
    Rendered {
        request: Json::string(&text),
        text: Some(text),
        units: pieces.into_iter().map(Unit::Text).collect(),
        ..Rendered::empty()
    }
}
