//! Stored conversations.

use annal::{
    AppendEntries, CompactSession, Error, ForkSession, ListSessions, RecordActivity, Result, Role,
    RunStatus, TreeOptions,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::shape;
use crate::server::mcp::paging::{Reply, to_value};
use crate::server::mcp::schema::{Parsed, parsed};
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Add an entry to a session, which starts if it does not exist. Give role and text, or message.
#[derive(Deserialize, JsonSchema)]
pub struct Append {
    session: String,
    role: Option<Parsed<Role>>,
    text: Option<String>,
    /// The call that a tool or error entry answers
    call_id: Option<String>,
    /// The tool that such an entry comes from
    tool: Option<String>,
    /// A whole message or reply in any provider's form, as JSON text
    message: Option<String>,
    /// Refuse unless the session is at this revision
    if_revision: Option<u64>,
}

impl Call for Append {
    const NAME: &str = "append_entry";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut entries = AppendEntries::new(self.session);
        entries.if_revision = self.if_revision;
        let tool = self.tool.filter(|tool| !tool.is_empty());
        let entries = match (parsed(self.role), self.text, self.call_id, tool, self.message) {
            (None, None, None, None, Some(message)) => entries.message(message.parse()?),
            (Some(role), Some(text), None, None, None) => entries.text(role, &text),
            (Some(Role::Tool), text, Some(call), None, None) => {
                entries.tool_result(&call, &text.unwrap_or_default())
            }
            (Some(Role::Error), Some(text), Some(call), None, None) => {
                entries.tool_error(&call, &text)
            }
            (Some(Role::Tool), text, call, Some(tool), None) => {
                entries.result_from(&tool, call.as_deref(), &text.unwrap_or_default())
            }
            (Some(Role::Error), Some(text), call, Some(tool), None) => {
                entries.error_from(&tool, call.as_deref(), &text)
            }
            _ => {
                return Err(Error::invalid("these arguments do not make an entry").with_hint(
                    "give role and text, with call_id and tool only for the roles tool and error; or message alone",
                ));
            }
        };
        Reply::of(cx.engine.append_entries(entries).await?)
    }
}

/// Where a session stands: its entries, goals, archive and unresolved errors.
#[derive(Deserialize, JsonSchema)]
pub struct Get {
    session: String,
}

impl Call for Get {
    const NAME: &str = "get_session";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let summary = cx.engine.session_summary(&self.session).await?;
        let mut shown = to_value(&summary)?;
        shown["unresolved_errors"] =
            shape::each(&summary.unresolved_errors, |it| shape::only(it, "index tool text"))?
                .into();
        Reply::of(shape::filled(shown))
    }
}

/// List sessions, those written to last first.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Default: 50
    limit: Option<usize>,
}

impl Call for List {
    const NAME: &str = "list_sessions";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let range = cx.range(self.limit.unwrap_or(50))?;
        let page = cx.engine.list_sessions(ListSessions::default().limit(range.end())).await?;
        let reply = Reply::of(json!({"sessions": range.of(&page.sessions), "total": page.total}))?;
        Ok(reply.followed_by(range.next(page.total)))
    }
}

/// Restore entries of a session exactly as they were given, archived or cut ones too.
#[derive(Deserialize, JsonSchema)]
pub struct Entries {
    session: String,
    /// An index from 0, such as 12, or a range, such as 3-40
    handle: String,
}

impl Call for Entries {
    const NAME: &str = "restore_entries";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let restored = cx.engine.restore_entries(&self.session, &self.handle).await?;
        let entries = shape::each(&restored.entries, |it| shape::only(it, "index role message"))?;
        Reply::of(json!({ "entries": entries }))
    }
}

/// Replace a session's goals, which its contexts repeat.
#[derive(Deserialize, JsonSchema)]
pub struct Goals {
    session: String,
    /// An empty list drops them all
    goals: Vec<String>,
}

impl Call for Goals {
    const NAME: &str = "set_goals";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(cx.engine.set_goals(&self.session, self.goals).await?)
    }
}

/// Archive a session's older entries. They can still be restored.
#[derive(Deserialize, JsonSchema)]
pub struct Compact {
    session: String,
    /// How many of the newest stay. Default: 10
    keep: Option<u64>,
}

impl Call for Compact {
    const NAME: &str = "compact_session";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut request = CompactSession::new(&self.session);
        request.keep = self.keep;
        cx.engine.compact_session(request).await?;
        let summary = cx.engine.session_summary(&self.session).await?;
        Reply::of(shape::only(&summary, "id entries window_start archived")?)
    }
}

/// Start a session from the entries of another.
#[derive(Deserialize, JsonSchema)]
pub struct Fork {
    session: String,
    /// The new session's id
    id: String,
    /// The index of the last entry that they share. Default: the newest
    through: Option<u64>,
}

impl Call for Fork {
    const NAME: &str = "fork_session";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut request = ForkSession::new(self.session, self.id);
        request.through = self.through;
        Reply::of(cx.engine.fork_session(request).await?)
    }
}

/// Record a tool's run or a workflow's step, for the session's context tree. Give tool or workflow.
#[derive(Deserialize, JsonSchema)]
pub struct Record {
    session: String,
    tool: Option<String>,
    workflow: Option<String>,
    step: Option<String>,
    /// Default: succeeded
    status: Option<Parsed<RunStatus>>,
    duration_ms: Option<u64>,
    /// Its result or its error
    detail: Option<String>,
}

impl Call for Record {
    const NAME: &str = "record_activity";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut run = RecordActivity::new(self.session);
        (run.tool, run.workflow, run.step) = (self.tool, self.workflow, self.step);
        (run.duration_ms, run.detail) = (self.duration_ms, self.detail);
        run.status = parsed(self.status).unwrap_or(run.status);
        Reply::of(cx.engine.record_activity(run).await?)
    }
}

/// A session's present state as a short prompt: its task, workflows and failures.
#[derive(Deserialize, JsonSchema)]
pub struct Tree {
    session: String,
    /// Raises what has these words
    query: Option<String>,
    /// Default: 500
    max_tokens: Option<u64>,
}

impl Call for Tree {
    const NAME: &str = "get_context_tree";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut options = TreeOptions::default();
        options.query = self.query;
        options.max_tokens = self.max_tokens.unwrap_or(options.max_tokens);
        let tree = cx.engine.context_tree(&self.session, options).await?;
        Reply::of(json!({"session": tree.session, "prompt": tree.prompt}))
    }
}
