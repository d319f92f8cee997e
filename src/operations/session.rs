use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operations::table;
use crate::{Json, SessionSummary, TreeOptions};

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

table! {
    "sessions" {
        list_sessions, "GET /v1/sessions", "List sessions, those written to last first"
            => |call, filter| call.list_sessions(filter).await;
        get_session, "GET /v1/sessions/{session}", "Get where a session stands"
            => |call, Session { session }| call.session_summary(&session).await;
        append_entries, "POST /v1/sessions/{session}/entries",
            "Add messages to a session, which starts if it does not exist" .requires("messages")
            => |call, entries| call.append_entries(entries).await;
        get_entries, "GET /v1/sessions/{session}/entries/{handle}", "Get entries exactly as they were given"
            => |call, Entries { session, handle }| call.restore_entries(&session, &handle).await;
        restore_entries, "POST /v1/sessions/{session}/entries/{handle}/restore",
            "Bring entries back into the window"
            => |call, Entries { session, handle }| call.restore_into_window(&session, &handle).await;
        export_session, "GET /v1/sessions/{session}/transcript", "Get the whole history, in OpenAI chat form"
            => |call, Session { session }| call.export_session(&session).await;
        import_session, "POST /v1/sessions/{session}/transcript",
            "Append a transcript in OpenAI chat or Anthropic form" .takes_file()
            => |call, Session { session }| call.import_session(&session, call.input()).await;
        set_goals, "PUT /v1/sessions/{session}/goals", "Replace the goals"
            => |call, SetGoals { session, goals }| {
                call.set_goals(&session, &goals).await.map(|_| Goals { goals })
            };
        set_tools, "PUT /v1/sessions/{session}/tools", "Define the tools, or mask some"
            => |call, request| {
                let session = call.set_tools(request).await?;
                let SessionSummary { tools, allowed_tools, .. } = call.session_summary(&session.id).await?;
                Ok(SessionTools { tools, allowed_tools })
            };
        fork_session, "POST /v1/sessions/{session}/forks", "Start a session from the entries of another"
            .requires("id")
            => |call, request| call.fork_session(request).await;
        compact_session, "POST /v1/sessions/{session}/compact", "Archive older entries now"
            => |call, request| call.session_summary(&call.compact_session(request).await?.id).await;
        clear_session, "POST /v1/sessions/{session}/clear",
            "Archive all but the system prompt, and drop the goals"
            => |call, Session { session }| call.session_summary(&call.clear_session(&session).await?.id).await;
        set_state, "PATCH /v1/sessions/{session}/state", "Set the task, preferences and user data"
            => |call, request| call.set_state(request).await;
        record_activity, "POST /v1/sessions/{session}/activities",
            "Record a tool's execution or a workflow's step"
            => |call, request| call.record_activity(request).await;
        get_context_tree, "GET /v1/sessions/{session}/tree", "Get the context tree"
            => |call, GetTree { session, template, mut options }| {
                options.template = template;
                call.context_tree(&session, options).await
            };
    }
}
