//! The text form.

use annal_events::Json;

use super::script::{Script, Shown, Turn};
use super::{NUDGE, Rendered, Unit, notice};
use crate::context::layout::text::body;

/// A line that could pass for one of the layout's own headings gets a backslash.
fn section(role: &str, body: &str) -> String {
    const OWN: [&str; 9] = [
        "tools",
        "conversation",
        "system",
        "developer",
        "user",
        "assistant",
        "thought",
        "tool",
        "error",
    ];
    let mut text = format!("\n### {role}\n");
    for line in body.split('\n') {
        let title = line.trim().strip_prefix('#').map(|rest| rest.trim_start_matches('#').trim());
        if title.is_some_and(|title| {
            OWN.iter().chain(notice::headings(1)).any(|own| own.eq_ignore_ascii_case(title))
        }) {
            text.push('\\');
        }
        text = text + line + "\n";
    }
    text
}

pub(super) fn render(script: &Script) -> Rendered {
    let result = |shown: &Shown| section(shown.entry.message.role.as_str(), &shown.text());
    let mut pieces: Vec<_> = script
        .prompt
        .iter()
        .map(|entry| format!("{}\n", entry.message.text().trim_end()))
        .collect();
    if !script.tools.is_empty() {
        let tools = script.tools.iter().map(|tool| notice::item(&tool.described()));
        pieces.push(tools.fold("## Tools\n".to_owned(), |text, tool| text + &tool));
    }
    pieces.iter_mut().skip(1).for_each(|piece| piece.insert(0, '\n'));
    let mut has_begun = false;
    for turn in &script.turns {
        let gap = if pieces.is_empty() { "" } else { "\n" };
        if !matches!(turn, Turn::Notice(_)) && !std::mem::replace(&mut has_begun, true) {
            pieces.push(format!("{gap}## Conversation\n"));
        }
        match turn {
            Turn::Notice(text) => pieces.push(format!("{gap}{text}")),
            Turn::Report(shown) => pieces.push(result(shown)),
            Turn::Nudge => pieces.push(section("user", NUDGE)),
            Turn::Said(said) => {
                pieces.push(section(said.entry.message.role.as_str(), &body(&said.entry.message)));
                let answers = said.answers.iter();
                pieces.extend(answers.map(|answer| {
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
