//! Errors for a model, which has tools and arguments where a person has commands and flags.

use annal::{Error, ErrorCode};
use serde_json::{Value, json};

use crate::output::brief;

/// A part of one of the library's hints, and what to say instead.
const HINTS: &[(&str, &str)] = &[
    ("--ignore-errors", "call again with ignore_errors: true"),
    ("--repo", "give `repo`, or choose another scope"),
    ("--task", "give `task`, or choose another scope"),
    ("--project", "this workspace has no project; use the scope `global`"),
    ("`Engine::in_workspace`", "this server's files are not open to this project"),
    ("--session", "give `session`"),
    ("`annal element list`", "check the id; search_memories finds memories by their words"),
    ("`annal element links`", "get_element shows an element's links"),
    ("`annal element`", "this tool is for memories; get_element reads an element of any type"),
    ("`annal session list`", "check the id; list_sessions shows them, if this server offers it"),
    ("`annal context receipts`", "pass the `receipt` that build_context gave"),
    ("`annal command list`", "list_patterns shows the ids"),
    ("`annal context put`", "write a note yourself with write_note"),
    ("`annal queue list`", "list_jobs shows the jobs, with their states and errors"),
];

pub fn explain(error: &Error) -> Value {
    // A message may quote an argument, of any length.
    let (message, hint) = (brief(&error.to_string(), 600), brief(&hint(error), 600));
    json!({"error": message, "code": error.code(), "hint": hint})
}

fn hint(error: &Error) -> String {
    let given = error.hint();
    let by_code = match error.code() {
        ErrorCode::SecretDetected => Some("leave the credential out, and say where it is kept"),
        ErrorCode::PathNotInTree => Some(
            "give an existing path within the workspace, relative to its root; ignored files and \
             symlinks are left out; if the file is new, call build_context with scan: true",
        ),
        ErrorCode::OutcomeUnknown => Some("check whether it was written before you repeat it"),
        ErrorCode::Forbidden => Some("this server was not given that right; tell the user"),
        _ => None,
    };
    let by_text = || HINTS.iter().find(|(part, _)| given.contains(part)).map(|(_, hint)| *hint);
    match by_code.or_else(by_text) {
        Some(hint) => hint.into(),
        None if given.contains("`annal ") || given.contains(".toml") => {
            format!("tell the user: {given}")
        }
        None => given.into(),
    }
}
