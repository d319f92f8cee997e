//! The library's hints name commands and flags. Here they are put in the terms of the servers,
//! whose callers have tools or routes. One that has no such form says whom it is for.

use annal::{Error, ErrorCode};

/// What to say over MCP, and what over HTTP.
type Forms = (&'static str, &'static str);

/// By the command or flag that a hint names. The first that it names counts.
const BY_NAME: &[(&str, Forms)] = &[
    (
        "--allow-secrets",
        (
            "leave the credential out, and say where it is kept",
            "leave the credential out, or set `allow_secrets` if it is not a real one",
        ),
    ),
    (
        "--ignore-errors",
        ("call again with ignore_errors: true", "set `ignore_errors`, or `POST /v1/graph/clean`"),
    ),
    ("--repo", ("give `repo`, or choose another scope", "give `repo_id`, or choose another scope")),
    ("--task", ("give `task`, or choose another scope", "give `task_id`, or choose another scope")),
    (
        "--project",
        (
            "this workspace has no project; use the scope `global`",
            "give `project` in the query, or choose another scope",
        ),
    ),
    ("--session", ("give `session`", "give `session`")),
    (
        "--allow-tools",
        ("give at least one tool", "to mask all of a session's tools, give an empty `allow`"),
    ),
    (
        "`Engine::in_workspace`",
        (
            "this server's files are not open to this project",
            "the server's files are open only to its own project; `GET /v1/token` names it",
        ),
    ),
    (
        "`annal element list`",
        (
            "check the id; search_memories finds memories by their words",
            "`GET /v1/elements` shows the ids in this project",
        ),
    ),
    (
        "`annal element links`",
        (
            "get_element shows an element's links",
            "`GET /v1/elements/{id}/links` shows an element's links",
        ),
    ),
    (
        "`annal element`",
        (
            "this tool is for memories; get_element reads an element of any type",
            "use the routes under /v1/elements for other types",
        ),
    ),
    (
        "`annal session list`",
        (
            "check the id; list_sessions shows them, if this server offers it",
            "`GET /v1/sessions` shows the sessions, and `POST /v1/sessions/{session}/entries` starts one",
        ),
    ),
    (
        "`annal session tools`",
        (
            "get_session lists the tools; a prefix ends in *",
            "`GET /v1/sessions/{session}` lists the tools; a prefix ends in *",
        ),
    ),
    (
        "`annal context receipts`",
        ("pass the `receipt` that build_context gave", "`GET /v1/receipts` lists them"),
    ),
    (
        "`annal context get`",
        ("read_notes shows its notes", "`GET /v1/frames/history` shows its frames"),
    ),
    (
        "`annal context put`",
        ("write a note yourself with write_note", "write a note yourself with `POST /v1/frames`"),
    ),
    (
        "`annal command list`",
        ("list_patterns shows the ids", "`GET /v1/commands` shows the patterns"),
    ),
    (
        "`annal command update`",
        (
            "change it with save_pattern, or choose another id",
            "change it with `PUT /v1/commands`, or choose another id",
        ),
    ),
    ("`annal command tool list`", ("check the tool's name", "`GET /v1/tools` shows the tools")),
    (
        "`annal queue list`",
        (
            "list_jobs shows the jobs, with their states and errors",
            "`GET /v1/jobs` shows the jobs, and `POST /v1/queue/retry` queues failed ones again",
        ),
    ),
    (
        "`annal scan`",
        (
            IN_TREE,
            "give a path within the workspace, relative to its root; ignored files and symlinks are left out; if the file is new, `POST /v1/scans` first",
        ),
    ),
];

const IN_TREE: &str = "give an existing path within the workspace, relative to its root; ignored \
    files and symlinks are left out; if the file is new, call build_context with scan: true";

fn forms(hint: &str) -> Option<Forms> {
    BY_NAME.iter().find(|(name, _)| hint.contains(name)).map(|(_, forms)| *forms)
}

fn needs_the_command_line(hint: &str) -> bool {
    ["`annal ", " --", ".toml"].iter().any(|mark| hint.contains(mark))
}

pub fn for_mcp(error: &Error) -> String {
    let given = error.hint();
    match (error.code(), forms(given)) {
        (ErrorCode::PathNotInTree, _) => IN_TREE.into(),
        (ErrorCode::OutcomeUnknown, _) => {
            "check whether it was written before you repeat it".into()
        }
        (ErrorCode::Forbidden, _) => "this server was not given that right; tell the user".into(),
        (ErrorCode::Closed, _) => "the server is stopping; tell the user".into(),
        (_, Some((hint, _))) => hint.into(),
        _ if needs_the_command_line(given) => format!("tell the user: {given}"),
        _ => given.into(),
    }
}

pub fn for_http(error: &Error) -> String {
    let given = error.hint();
    match (error.code(), forms(given)) {
        (ErrorCode::Closed, _) => "the server is stopping; try again once it is back".into(),
        (_, Some((_, hint))) => hint.into(),
        // These name a flag of `serve` only after what the caller can do.
        (ErrorCode::Timeout | ErrorCode::Busy | ErrorCode::Forbidden, _) => given.into(),
        _ if needs_the_command_line(given) => format!("for whoever runs the server: {given}"),
        _ => given.into(),
    }
}
