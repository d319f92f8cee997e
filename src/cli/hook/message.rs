//! What each client sends to a hook, and what it takes back.

use std::path::PathBuf;

use annal::hooks::Event;
use annal::{Error, Result, Workspace};
use serde_json::{Value, json};

use super::files;
use crate::global::variable;
use crate::output::line;
use crate::setup::Client;

pub struct Message {
    /// The one that sent it. Cursor runs Claude Code's hooks as well as its own.
    pub client: Client,
    /// The one whose configuration has the hook.
    installed_for: Client,
    fields: Value,
}

impl Message {
    pub fn new(installed_for: Client, fields: Value) -> Result<Self> {
        if !fields["hook_event_name"].is_string() {
            return Err(Error::invalid("the event has no `hook_event_name`")
                .with_hint("a coding agent has to run this command; `annal setup CLIENT --hooks` arranges that"));
        }
        let client =
            if fields["cursor_version"].is_string() { Client::Cursor } else { installed_for };
        Ok(Self { client, installed_for, fields })
    }

    /// The first of these fields that is a text and not empty.
    fn text(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.fields[name].as_str().filter(|text| !text.is_empty()))
    }

    pub fn name(&self) -> &str {
        self.text(&["hook_event_name"]).unwrap_or_default()
    }

    pub fn session(&self) -> Result<String> {
        let id = self.text(&["conversation_id", "session_id"]);
        let id = id.ok_or_else(|| {
            Error::invalid("the event has no `session_id`").with_hint("upgrade annal")
        })?;
        Ok(format!("{}-{id}", self.client.name()))
    }

    /// Cursor writes a folder on Windows as `/c:/…`.
    fn root(&self) -> Option<&str> {
        let root = self.fields["workspace_roots"][0].as_str()?;
        Some(
            root.strip_prefix('/')
                .filter(|it| cfg!(windows) && it.get(1..2) == Some(":"))
                .unwrap_or(root),
        )
    }

    /// What its relative paths start from.
    fn folder(&self) -> PathBuf {
        self.text(&["cwd"]).or(self.root()).unwrap_or(".").into()
    }

    /// That of its folder, unless the agent has wandered out of the project that it was started in.
    pub fn workspace(&self) -> Result<Workspace> {
        let started_in = match self.client {
            Client::ClaudeCode => variable("CLAUDE_PROJECT_DIR"),
            Client::Gemini => variable("GEMINI_PROJECT_DIR"),
            Client::Cursor => self.root().map(Into::into),
            Client::Codex => None,
        };
        let own = Workspace::around(self.folder());
        match started_in.map(Workspace::around).transpose()? {
            Some(first)
                if own.as_ref().ok().and_then(|it| it.project().ok()) != Some(first.project()?) =>
            {
                Ok(first)
            }
            _ => own,
        }
    }

    /// None for one that annal has no use for.
    pub fn event(&self) -> Option<Event> {
        let turn =
            self.text(&["turn_id", "prompt_id", "generation_id", "timestamp"]).map(String::from);
        Some(match self.name() {
            "SessionStart" | "sessionStart" => Event::Started {
                is_afresh: matches!(self.text(&["source"]), Some("compact" | "clear")),
            },
            "UserPromptSubmit" | "BeforeAgent" | "beforeSubmitPrompt" => {
                Event::Prompted { text: self.text(&["prompt"])?.into(), turn }
            }
            "PostToolUse" | "AfterTool" | "postToolUse" => {
                let tool = self.text(&["tool_name"]).filter(|tool| !tool.contains("annal"))?;
                let files = files::touched(&self.fields["tool_input"], &self.folder());
                let in_own_window = self.text(&["agent_id"]).is_none();
                (!files.is_empty()).then(|| Event::Touched {
                    tool: tool.into(),
                    files,
                    in_own_window,
                })?
            }
            "Stop" | "AfterAgent" | "afterAgentResponse" => {
                let text = self.text(&["last_assistant_message", "prompt_response", "text"])?;
                Event::Answered { text: text.into(), turn }
            }
            // Gemini CLI sends `auto` before every call, whether it then compresses or not.
            "PreCompress" if self.text(&["trigger"]) != Some("auto") => Event::Compacting,
            "preCompact" => Event::Compacting,
            "SessionEnd" | "sessionEnd" => Event::Ended,
            _ => return None,
        })
    }

    pub fn reply(&self, context: Option<String>, warnings: &[String]) -> Value {
        let mut reply = json!({});
        if self.client == Client::Cursor {
            context
                .iter()
                .for_each(|context| reply["additional_context"] = context.as_str().into());
            if self.name() == "beforeSubmitPrompt" {
                reply["continue"] = true.into();
            }
        }
        if self.installed_for != Client::Cursor {
            if let Some(context) = context {
                reply["hookSpecificOutput"] =
                    json!({"hookEventName": self.name(), "additionalContext": context});
            }
            if !warnings.is_empty() {
                let lines: Vec<_> =
                    warnings.iter().take(5).map(|it| format!("annal: {}", line(it))).collect();
                reply["systemMessage"] = lines.join("\n").into();
            }
        }
        reply
    }
}
