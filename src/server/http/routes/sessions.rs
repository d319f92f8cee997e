//! Sessions and their context trees.

use annal::{Json, SessionSummary, TreeOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::server::http::operation::{Operation, operation};

#[derive(Deserialize, JsonSchema)]
struct Session {
    /// The session's id.
    session: String,
}

#[derive(Deserialize, JsonSchema)]
struct Entries {
    /// The session's id.
    session: String,
    /// An entry's index, such as `12`, or a range, such as `3-40`.
    handle: String,
}

#[derive(Deserialize, JsonSchema)]
struct SetGoals {
    /// The session's id.
    session: String,
    /// The new goals, in place of the old.
    goals: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct GetTree {
    /// The session's id.
    session: String,
    /// An array of nodes that the tree starts from.
    // Raw JSON cannot pass through a flattened field.
    template: Option<Json>,
    #[serde(flatten)]
    options: TreeOptions,
}

/// A session's goals.
#[derive(Serialize, JsonSchema)]
struct Goals {
    /// In their order.
    goals: Vec<String>,
}

/// A session's tools.
#[derive(Serialize, JsonSchema)]
struct SessionTools {
    /// The names of all that are defined.
    tools: Vec<String>,
    /// Those that may be called.
    allowed_tools: Vec<String>,
}

pub fn operations() -> Vec<Operation> {
    vec![
        operation(
            "GET /v1/sessions",
            "list_sessions",
            "List sessions, those written to last first",
            async |call, filter| call.list_sessions(filter).await,
        ),
        operation(
            "GET /v1/sessions/{session}",
            "get_session",
            "Get where a session stands",
            async |call, Session { session }| call.session_summary(&session).await,
        ),
        operation(
            "POST /v1/sessions/{session}/entries",
            "append_entries",
            "Add messages to a session, which starts if it does not exist",
            async |call, entries| call.append_entries(entries).await,
        )
        .requires(&["messages"]),
        operation(
            "GET /v1/sessions/{session}/entries/{handle}",
            "get_entries",
            "Get entries exactly as they were given",
            async |call, it: Entries| call.restore_entries(&it.session, &it.handle).await,
        ),
        operation(
            "POST /v1/sessions/{session}/entries/{handle}/restore",
            "restore_entries",
            "Bring entries back into the window",
            async |call, it: Entries| call.restore_into_window(&it.session, &it.handle).await,
        ),
        operation(
            "GET /v1/sessions/{session}/transcript",
            "export_session",
            "Get the whole history, in OpenAI chat form",
            async |call, Session { session }| call.export_session(&session).await,
        ),
        operation(
            "POST /v1/sessions/{session}/transcript",
            "import_session",
            "Append a transcript in OpenAI chat or Anthropic form",
            async |call, Session { session }| call.import_session(&session, call.input()).await,
        )
        .takes_file(),
        operation(
            "PUT /v1/sessions/{session}/goals",
            "set_goals",
            "Replace the goals",
            async |call, it: SetGoals| {
                call.set_goals(&it.session, &it.goals).await.map(|_| Goals { goals: it.goals })
            },
        ),
        operation(
            "PUT /v1/sessions/{session}/tools",
            "set_tools",
            "Define the tools, or mask some",
            async |call, request| {
                let session = call.set_tools(request).await?;
                let SessionSummary { tools, allowed_tools, .. } =
                    call.session_summary(&session.id).await?;
                Ok(SessionTools { tools, allowed_tools })
            },
        ),
        operation(
            "POST /v1/sessions/{session}/forks",
            "fork_session",
            "Start a session from the entries of another",
            async |call, request| call.fork_session(request).await,
        )
        .requires(&["id"]),
        operation(
            "POST /v1/sessions/{session}/compact",
            "compact_session",
            "Archive older entries now",
            async |call, request| {
                call.session_summary(&call.compact_session(request).await?.id).await
            },
        ),
        operation(
            "POST /v1/sessions/{session}/clear",
            "clear_session",
            "Archive all but the system prompt, and drop the goals",
            async |call, Session { session }| {
                call.session_summary(&call.clear_session(&session).await?.id).await
            },
        ),
        operation(
            "PATCH /v1/sessions/{session}/state",
            "set_state",
            "Set the task, preferences and user data",
            async |call, request| call.set_state(request).await,
        ),
        operation(
            "POST /v1/sessions/{session}/activities",
            "record_activity",
            "Record a tool's execution or a workflow's step",
            async |call, request| call.record_activity(request).await,
        ),
        operation(
            "GET /v1/sessions/{session}/tree",
            "get_context_tree",
            "Get the context tree",
            async |call, mut it: GetTree| {
                it.options.template = it.template;
                call.context_tree(&it.session, it.options).await
            },
        ),
    ]
}
