//! Claude Code: a line for each piece of an Anthropic message, among lines of its own.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;

use super::{BOOKKEEPING, Conversation, INJECTED, Record, Turn, UNKNOWN};
use crate::import::report::Tally;
use crate::import::value::{is_blank, take, text, texts};

/// How a slash command and its output start.
const COMMANDS: [&str; 3] = ["<command-name>", "<command-message>", "<local-command-"];

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    let (mut by_agent, mut seen) = (BTreeMap::<_, Conversation>::new(), HashSet::new());
    for Record { value: mut line, place } in records {
        let mut message = take(&mut line, "message");
        let is_queued = line["attachment"]["type"] == "queued_command";
        let (role, content) = match text(&take(&mut line, "type")) {
            role @ ("user" | "assistant") => (role.to_owned(), take(&mut message, "content")),
            // What the user typed while the model was at work.
            "attachment" if is_queued => ("user".into(), take(&mut line["attachment"], "prompt")),
            _ => {
                let title = line["summary"].as_str().or(line["customTitle"].as_str());
                let main = by_agent.entry(None).or_default();
                main.title = title.map(String::from).or(main.title.take());
                main.about = main.title.as_ref().map(|it| json!({"title": it})).unwrap_or_default();
                tally.pass_over(if message.is_null() { BOOKKEEPING } else { UNKNOWN }, place);
                continue;
            }
        };
        let is_command = |text: &str| {
            let has_words =
                text.split_once("<command-args>").is_some_and(|it| !it.1.starts_with("</"));
            !has_words && COMMANDS.iter().any(|it| text.trim_start().starts_with(it))
        };
        let reason = match line["uuid"].as_str() {
            Some(id) if !seen.insert(id.to_owned()) => Some("a repeat of an earlier line"),
            _ if is_blank(&content) => Some("empty"),
            _ if line["isMeta"] == true => Some(INJECTED),
            _ if role == "user" && texts(&content).next().is_some_and(is_command) => {
                Some("a command to the client")
            }
            _ => None,
        };
        if let Some(reason) = reason {
            tally.pass_over(reason, place);
            continue;
        }
        let agent = (line["isSidechain"] == true).then(|| match line["agentId"].as_str() {
            Some(agent) => format!("agent-{agent}"),
            None => format!("{}-agents", text(&line["sessionId"])),
        });
        let group = message["id"].as_str().filter(|_| content.is_array()).map(String::from);
        // The second is the client's copy of the result that the message has.
        let [time, _] = ["timestamp", "toolUseResult"].map(|it| take(&mut line, it));
        take(&mut message, "role");
        let turn = Turn::new(&place, json!({"role": role, "content": content}));
        let turn = Turn { group, ..turn }.at(time).keeping(line).keeping(message);
        by_agent.entry(agent).or_default().turns.push(turn);
    }
    by_agent.into_iter().map(|(name, conversation)| Conversation { name, ..conversation }).collect()
}
