//! The command map.

use annal::LoadPatterns;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Id, ImportOptions, Nothing};
use crate::server::http::operation::{Operation, operation};

#[derive(Deserialize, JsonSchema)]
struct Name {
    /// The tool's name.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Load {
    /// Binds the patterns to this session, which must exist.
    session: Option<String>,
    #[serde(flatten)]
    options: ImportOptions,
}

pub fn operations() -> Vec<Operation> {
    vec![
        operation(
            "GET /v1/match",
            "match_command",
            "Get the tool call that a request stands for",
            async |call, request| call.match_command(request).await,
        )
        .requires(&["text"]),
        operation("GET /v1/commands", "list_commands", "List patterns", async |call, filter| {
            call.list_patterns(filter).await
        }),
        operation("POST /v1/commands", "add_command", "Add a pattern", async |call, pattern| {
            call.add_pattern(pattern).await
        })
        .requires(&["trigger", "tool"]),
        operation(
            "PUT /v1/commands",
            "ensure_command",
            "Add a pattern, or bring it up to date",
            async |call, pattern| call.ensure_pattern(pattern).await,
        )
        .requires(&["trigger", "tool"]),
        operation(
            "GET /v1/commands/{id}",
            "get_command",
            "Get a pattern",
            async |call, Id { id }| call.get_pattern(&id).await,
        ),
        operation(
            "PATCH /v1/commands/{id}",
            "update_command",
            "Change a pattern, keeping what it has learned",
            async |call, update| call.update_pattern(update).await,
        ),
        operation(
            "DELETE /v1/commands/{id}",
            "remove_command",
            "Remove a pattern",
            async |call, Id { id }| call.remove_pattern(&id).await,
        ),
        operation(
            "POST /v1/commands/{id}/outcomes",
            "record_outcome",
            "Record how a proposed call went",
            async |call, outcome| call.record_outcome(outcome).await,
        ),
        operation(
            "POST /v1/commands/{id}/persist",
            "persist_command",
            "Store a runtime pattern",
            async |call, Id { id }| call.persist_pattern(&id).await,
        ),
        operation(
            "POST /v1/imports/commands",
            "load_commands",
            "Ensure each pattern of a JSON or XML file",
            async |call, it: Load| {
                let mut request =
                    LoadPatterns::new(call.input()).allow_secrets(it.options.allow_secrets);
                request.session = it.session;
                call.load_patterns(request).await
            },
        )
        .takes_file(),
        operation(
            "GET /v1/tools",
            "list_tools",
            "List the registered tools",
            async |call, Nothing {}| call.list_tools().await,
        ),
        operation(
            "POST /v1/tools",
            "register_tool",
            "Register a tool, so that calls to it are checked",
            async |call, tool| call.register_tool(tool).await,
        )
        .requires(&["name"]),
        operation(
            "DELETE /v1/tools/{name}",
            "remove_tool",
            "Remove a tool",
            async |call, Name { name }| call.remove_tool(&name).await,
        ),
    ]
}
