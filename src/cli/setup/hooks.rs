//! annal's hooks in a client's configuration, edited so that all else in it stays.

use annal::Result;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};

use super::client::{Client, refusal};
use super::json::{JsonFormat, field, object_in, remove_if_empty, top};

const HOOKS: &str = "hooks";

impl Client {
    /// Relative to the workspace's root.
    pub fn hooks_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".claude/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    pub fn hooks_format(self) -> JsonFormat {
        JsonFormat { has_comments: matches!(self, Self::Cursor | Self::Gemini) }
    }

    fn events(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode | Self::Codex => {
                &["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"]
            }
            Self::Gemini => &[
                "SessionStart",
                "BeforeAgent",
                "AfterTool",
                "AfterAgent",
                "PreCompress",
                "SessionEnd",
            ],
            Self::Cursor => &[
                "sessionStart",
                "beforeSubmitPrompt",
                "postToolUse",
                "afterAgentResponse",
                "preCompact",
                "sessionEnd",
            ],
        }
    }

    /// What the user has to do before they run.
    pub fn trust(self) -> &'static str {
        match self {
            Self::ClaudeCode => "start Claude Code here and trust the folder; /hooks lists them",
            Self::Cursor => {
                "open this folder in Cursor and trust it; its settings list them under Hooks"
            }
            Self::Codex => {
                "start Codex here, trust the project, and trust each hook in /hooks; until then it skips them without a word"
            }
            Self::Gemini => {
                "start Gemini CLI here and trust the folder; it warns once about new hooks"
            }
        }
    }

    /// One item of an event's list.
    fn hook(self, event: &str, command: &str) -> CstInputValue {
        let timeout = match self {
            Self::Gemini => "10000",
            Self::Codex if event == "SessionEnd" => "3",
            _ => "10",
        };
        let mut handler = vec![
            ("command".into(), command.into()),
            ("timeout".into(), CstInputValue::Number(timeout.into())),
        ];
        if self == Self::Cursor {
            return CstInputValue::Object(handler);
        }
        handler.insert(0, ("type".into(), "command".into()));
        let matcher = (event == "PreCompress").then(|| ("matcher".into(), "manual".into()));
        let handlers = (HOOKS.into(), CstInputValue::Array(vec![CstInputValue::Object(handler)]));
        CstInputValue::Object(matcher.into_iter().chain([handlers]).collect())
    }
}

fn list_in(object: &CstObject, name: &str) -> Option<CstArray> {
    field(object, name)?.array_value()
}

/// The words of a handler's command, if that is just `annal hook CLIENT` and flags.
fn own_command(handler: &CstNode, client: Client) -> Option<Vec<String>> {
    let command = field(&handler.as_object()?, "command")?.value()?.as_string_lit()?;
    let words = shlex::split(&command.decoded_value().ok()?)?;
    let [program, verb, name, flags @ ..] = &words[..] else { return None };
    let program = program.rsplit(['/', '\\']).next()?;
    let is_chained = flags.iter().any(|word| ["&&", "||", "|", ";"].contains(&&**word));
    (program.starts_with("annal") && verb == "hook" && *name == client.name() && !is_chained)
        .then_some(words)
}

/// An item is a handler in Cursor's file, and a group of them in the others.
fn handlers(item: &CstNode) -> Vec<CstNode> {
    let group = item.as_object().and_then(|group| list_in(&group, HOOKS));
    group.map_or(vec![item.clone()], |list| list.elements())
}

/// The event and the command of each of annal's hooks.
pub fn installed(text: &str, client: Client) -> Result<Vec<(String, Vec<String>)>> {
    let root = client.hooks_format().parse(text)?;
    let mut found = Vec::new();
    for event in object_in(&top(&root)?, HOOKS)?.properties() {
        let items = event.array_value().map(|list| list.elements()).unwrap_or_default();
        let commands = items.iter().flat_map(handlers).filter_map(|it| own_command(&it, client));
        found.extend(commands.map(|command| (event.decoded_name().unwrap_or_default(), command)));
    }
    Ok(found)
}

pub fn remove(text: &str, client: Client) -> Result<String> {
    let root = client.hooks_format().parse(text)?;
    let events = object_in(&top(&root)?, HOOKS)?;
    for (event, _) in installed(text, client)? {
        for item in list_in(&events, &event).map(|list| list.elements()).unwrap_or_default() {
            let (own, others): (Vec<_>, Vec<_>) =
                handlers(&item).into_iter().partition(|it| own_command(it, client).is_some());
            match others.is_empty() && !own.is_empty() {
                true => item.remove(),
                false => own.into_iter().for_each(CstNode::remove),
            }
        }
        remove_if_empty(&events, &event);
    }
    remove_if_empty(&top(&root)?, HOOKS);
    Ok(root.to_string())
}

/// Adds a hook for each event that has none of annal's.
pub fn add(text: &str, client: Client, command: &[String]) -> Result<String> {
    let (root, present) = (client.hooks_format().parse(text)?, installed(text, client)?);
    let command = shlex::try_join(command.iter().map(String::as_str)).map_err(refusal)?;
    if client == Client::Cursor && field(&top(&root)?, "version").is_none() {
        top(&root)?.append("version", CstInputValue::Number("1".into()));
    }
    let events = object_in(&top(&root)?, HOOKS)?;
    for event in client.events().iter().filter(|event| present.iter().all(|it| it.0 != **event)) {
        let list = field(&events, event)
            .unwrap_or_else(|| events.append(event, CstInputValue::Array(Vec::new())));
        let list = list.array_value().ok_or_else(|| refusal(format!("`{event}` is not a list")))?;
        list.append(client.hook(event, &command));
    }
    Ok(root.to_string())
}
