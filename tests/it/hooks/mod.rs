//! `annal hook`: the real binary, given each client's documented messages.

mod capture;
mod clients;
mod faults;
mod inject;
mod setup;

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::cli::Home;

const DECISION: &str = "We decided to keep invoices in PostgreSQL, because they need transactions.";

/// A home whose folder `shop` is a repository, and the project of that name.
pub struct Shop(pub Home);

impl Shop {
    pub fn new() -> Self {
        let home = Home::new();
        home.check_out("shop", "main");
        home.write("shop/annal.toml", "project = 'shop'\n");
        home.write("shop/src/money.rs", "pub const CENTS: u64 = 100;\n");
        Self(home)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.0.json_in("shop", line)
    }

    /// Whatever it is given, it has to exit with 0 and print one JSON object.
    #[track_caller]
    fn raw(&self, words: &str, input: &[u8]) -> Value {
        let mut command = self.0.command_in("", &format!("hook --timeout 100 {words}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(0));
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(reply.is_object(), "{reply}");
        reply
    }

    fn failures(&self) -> String {
        std::fs::read_to_string(self.0.path("store/hook-failures.log")).unwrap_or_default()
    }

    /// One of Claude Code's events, which must not fail.
    #[track_caller]
    pub fn event(&self, session: &str, name: &str, mut fields: Value) -> Value {
        (fields["hook_event_name"], fields["session_id"]) = (name.into(), session.into());
        fields["cwd"] = self.0.path("shop").to_str().into();
        let reply = self.raw("claude-code", fields.to_string().as_bytes());
        assert_eq!(self.failures(), "");
        reply
    }

    #[track_caller]
    fn injected(&self, session: &str, name: &str, fields: Value) -> String {
        let reply = self.event(session, name, fields);
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().into()
    }

    #[track_caller]
    pub fn start(&self, session: &str, source: &str) -> String {
        self.injected(session, "SessionStart", json!({"source": source}))
    }

    #[track_caller]
    pub fn prompt(&self, session: &str, text: &str) -> String {
        self.injected(session, "UserPromptSubmit", json!({"prompt": text}))
    }

    #[track_caller]
    fn read(&self, session: &str, file: &str) -> String {
        let input = json!({"file_path": self.0.path("shop").join(file)});
        let fields = json!({"tool_name": "Read", "tool_input": input, "tool_response": "OUTPUT"});
        self.injected(session, "PostToolUse", fields)
    }

    #[track_caller]
    pub fn answer(&self, session: &str, text: &str) {
        assert_eq!(self.event(session, "Stop", json!({"last_assistant_message": text})), json!({}));
    }

    /// The text of each entry.
    fn said(&self, session: &str) -> Vec<String> {
        let messages = self.json(&format!("session export {session}"))["messages"].take();
        let text = |message: &Value| message["content"].as_str().unwrap().into();
        messages.as_array().unwrap().iter().map(text).collect()
    }

    fn has_stored(&self, text: &str) -> bool {
        crate::users::holds(&self.0.path("store"), text)
    }
}
