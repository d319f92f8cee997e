use schemars::JsonSchema;
use serde::Deserialize;

use crate::LoadPatterns;
use crate::operations::{Id, ImportOptions, Nothing, table};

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

table! {
    "commands" {
        match_command, "GET /v1/match", "Get the tool call that a request stands for" .requires("text")
            => |call, request| call.match_command(request).await;
        list_commands, "GET /v1/commands", "List patterns"
            => |call, filter| call.list_patterns(filter).await;
        add_command, "POST /v1/commands", "Add a pattern" .requires("trigger").requires("tool")
            => |call, pattern| call.add_pattern(pattern).await;
        ensure_command, "PUT /v1/commands", "Add a pattern, or bring it up to date"
            .requires("trigger").requires("tool")
            => |call, pattern| call.ensure_pattern(pattern).await;
        get_command, "GET /v1/commands/{id}", "Get a pattern"
            => |call, Id { id }| call.get_pattern(&id).await;
        update_command, "PATCH /v1/commands/{id}", "Change a pattern, keeping what it has learned"
            => |call, update| call.update_pattern(update).await;
        remove_command, "DELETE /v1/commands/{id}", "Remove a pattern"
            => |call, Id { id }| call.remove_pattern(&id).await;
        record_outcome, "POST /v1/commands/{id}/outcomes", "Record how a proposed call went"
            => |call, outcome| call.record_outcome(outcome).await;
        persist_command, "POST /v1/commands/{id}/persist", "Store a runtime pattern"
            => |call, Id { id }| call.persist_pattern(&id).await;
        load_commands, "POST /v1/imports/commands", "Ensure each pattern of a JSON or XML file"
            .takes_file()
            => |call, Load { session, options }| {
                let mut request = LoadPatterns::new(call.input()).allow_secrets(options.allow_secrets);
                request.session = session;
                call.load_patterns(request).await
            };
        list_tools, "GET /v1/tools", "List the registered tools"
            => |call, Nothing {}| call.list_tools().await;
        register_tool, "POST /v1/tools", "Register a tool, so that calls to it are checked" .requires("name")
            => |call, tool| call.register_tool(tool).await;
        remove_tool, "DELETE /v1/tools/{name}", "Remove a tool"
            => |call, Name { name }| call.remove_tool(&name).await;
    }
}
