use std::path::{Path, PathBuf};

use annal_actors::context;
use annal_actors::session::{self, ArchiveEntries, EraseSession, RestoreEntries, SetGoals};
use tracing::instrument;

use crate::{
    AppendEntries, CompactSession, ContextTree, Engine, Erased, ForkSession, Import,
    ImportSettings, ImportedSessions, Input, ListSessions, PopEntries, Popped, RecordActivity,
    Restored, Result, Session, SessionPage, SessionSummary, SetState, SetTools, Transcript,
    TreeOptions, Writer, import, session_files,
};

/// Sessions. A write goes to the session of exactly the handle's project and user. A read also finds
/// one that has no user, or no project.
impl Engine {
    /// The entries that best answer a query, archived or not, in one session or in all that the
    /// handle's project sees. They are ranked as memories are.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn search_sessions(
        &self,
        request: crate::SearchSessions,
    ) -> Result<crate::SessionResults> {
        let access = self.access()?;
        self.blocking(move |store, actors| {
            session::search::search(store, &actors.entry_index, &access, &request)
        })
        .await
    }

    /// Adds entries to a session, all or none.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn append_entries(&self, entries: AppendEntries) -> Result<Session> {
        self.write_unprepared(entries).await
    }

    /// Takes back the newest entry, or all after a given one, so that a turn can be made again.
    ///
    /// ```
    /// # use annal::{AppendEntries, Engine, PopEntries, Role};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// let turn = AppendEntries::new("chat").text(Role::User, "Hello.").text(Role::Assistant, "Bye.");
    /// engine.append_entries(turn).await?;
    /// let popped = engine.pop_entries(PopEntries::new("chat")).await?;
    /// assert_eq!((popped.entries[0].text.as_str(), popped.revision), ("Bye.", 3));
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn pop_entries(&self, request: PopEntries) -> Result<Popped> {
        self.write(request).await
    }

    /// Appends a transcript, of whatever [`AppendEntries`] takes: an array of messages, an object with
    /// `messages` or `entries`, or JSON Lines of either. An object's `system`, `tools` and `goals`
    /// are set too. The whole input is checked before anything is written.
    ///
    /// A path may also be a folder that [`Engine::export_session_files`] wrote. What was archived
    /// there is archived again.
    ///
    /// Credentials are redacted. For other programs' transcripts, see [`Engine::import_sessions`].
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_session(&self, session: &str, input: Input) -> Result<Session> {
        let settings = ImportSettings::default().format(crate::ImportFormat::Messages);
        let imported = import::sessions(self, session, Import::new(input), settings).await?;
        let ImportedSessions { session, report, .. } = imported;
        let mut session = session.ok_or_else(|| crate::Error::invalid("it holds no messages"))?;
        session.warnings = report.warnings;
        session.warnings.extend(
            (report.redacted > 0).then(|| format!("credentials redacted: {}", report.redacted)),
        );
        Ok(session)
    }

    /// Imports a file in any [format](crate::ImportFormat) that has messages, or a folder of them.
    /// One conversation goes into `session`, and each of several into a session whose id starts so.
    /// Of another program's transcript, only the turns that the session lacks are appended.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_sessions(
        &self,
        session: &str,
        request: Import,
        settings: ImportSettings,
    ) -> Result<ImportedSessions> {
        import::sessions(self, session, request, settings).await
    }

    /// The whole history of a session, whatever has been archived.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn export_session(&self, session: &str) -> Result<Transcript> {
        let session = session.to_owned();
        self.read(move |at| context::export(at.views, at.access, &session)).await
    }

    /// Writes `session_context.json`, `goals.md`, `errors.md` and `archive_*.json` to a folder, and returns their paths.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn export_session_files(
        &self,
        session: &str,
        dir: impl AsRef<Path>,
    ) -> Result<Vec<PathBuf>> {
        session_files::write(self, session, dir.as_ref()).await
    }

    /// Replaces a session's goals. The same goals again change nothing.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn set_goals(
        &self,
        session: &str,
        goals: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Session> {
        let goals = goals.into_iter().map(Into::into).collect();
        self.write(SetGoals { session: session.into(), goals }).await
    }

    /// Defines a session's tools, or masks some. The same tools again change nothing.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn set_tools(&self, request: SetTools) -> Result<Session> {
        self.write(request).await
    }

    /// Starts a session from the entries of another, without copying them.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn fork_session(&self, request: ForkSession) -> Result<Session> {
        self.write(request).await
    }

    /// Archives older entries now. A build does so by itself when it is over budget.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn compact_session(&self, request: CompactSession) -> Result<Session> {
        let summariser = self.summariser(&request.summary_writer)?;
        self.write(ArchiveEntries { request, summariser, clear: false }).await
    }

    /// Archives all entries but the system prompt, and drops the goals. The tools stay.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn clear_session(&self, session: &str) -> Result<Session> {
        self.write(ArchiveEntries {
            request: CompactSession::new(session),
            summariser: None,
            clear: true,
        })
        .await
    }

    /// The entries of a handle, such as `12` or `3-40`, exactly as they were given.
    ///
    /// ```
    /// # use annal::{AppendEntries, Engine, Role};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// engine.append_entries(AppendEntries::new("chat").text(Role::User, "Order 17 is late.")).await?;
    /// engine.clear_session("chat").await?;
    /// assert_eq!(engine.restore_entries("chat", "0").await?.entries.len(), 1);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn restore_entries(&self, session: &str, handle: &str) -> Result<Restored> {
        let (session, handle) = (session.to_owned(), handle.to_owned());
        self.read(move |at| session::restore(at.views, at.access, &session, &handle)).await
    }

    /// The same, and the next build adds them to the end of its window if they fit.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn restore_into_window(&self, session: &str, handle: &str) -> Result<Restored> {
        self.write(RestoreEntries { session: session.into(), handle: handle.into() }).await
    }

    /// Erases a session of exactly the handle's project and user: its id, entries, goals, tools, state,
    /// summaries and patterns. Its forks keep their own entries, and show gaps for its.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_session(&self, session: &str) -> Result<Erased> {
        self.write(EraseSession { session: session.into(), handle: None }).await
    }

    /// Erases the entries of a handle, and their summaries, in every fork that shares them. Those
    /// that were popped from the same indexes go too, unless a fork still has them.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_entries(&self, session: &str, handle: &str) -> Result<Erased> {
        self.write(EraseSession { session: session.into(), handle: Some(handle.into()) }).await
    }

    /// Sets a session's task, preferences and user data, which feed its context tree.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn set_state(&self, request: SetState) -> Result<Session> {
        self.write(request).await
    }

    /// Logs a tool's execution or a workflow's step, which feed the session's context tree.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn record_activity(&self, request: RecordActivity) -> Result<Session> {
        self.write(request).await
    }

    /// A session's present state, as a tree and as a prompt.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn context_tree(&self, session: &str, options: TreeOptions) -> Result<ContextTree> {
        let session = session.to_owned();
        self.read(move |at| at.actors.selector.tree(at.views, at.access, &session, &options))
            .await
            .inspect(|tree| self.runtime.counters.tree(tree))
    }

    /// Where a session stands.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn session_summary(&self, session: &str) -> Result<SessionSummary> {
        let session = session.to_owned();
        self.read(move |at| session::summarise(at.views, at.access, &session)).await
    }

    /// A page of the sessions of the handle's project and of none. For no user, it has every user's.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_sessions(&self, request: ListSessions) -> Result<SessionPage> {
        self.read(move |at| session::list(at.views, at.access, &request)).await
    }

    pub(super) fn summariser(&self, id: &Option<String>) -> Result<Option<Writer>> {
        id.as_deref().map(|id| self.writer(Some(id))).transpose()
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    #[derive(Deserialize, JsonSchema)]
    struct Session {
        /// The session's id.
        session: String,
    }

    #[derive(Deserialize, JsonSchema)]
    struct ImportSession {
        /// The session's id. For several conversations, what their sessions' ids start with.
        session: String,
        #[serde(flatten)]
        options: ImportOptions,
        #[serde(flatten)]
        how: ImportHow,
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
            search_sessions, "GET /v1/search/sessions", "Find entries of sessions, archived ones too"
                .requires("query")
                => |call, request| call.search_sessions(request).await;
            get_session, "GET /v1/sessions/{session}", "Get where a session stands"
                => |call, Session { session }| call.session_summary(&session).await;
            append_entries, "POST /v1/sessions/{session}/entries",
                "Add messages to a session, which starts if it does not exist" .requires("messages")
                => |call, entries| call.append_entries(entries).await;
            pop_entries, "POST /v1/sessions/{session}/pop", "Take back the newest entry, or all after a given one"
                => |call, request| call.pop_entries(request).await;
            get_entries, "GET /v1/sessions/{session}/entries/{handle}", "Get entries exactly as they were given"
                => |call, Entries { session, handle }| call.restore_entries(&session, &handle).await;
            restore_entries, "POST /v1/sessions/{session}/entries/{handle}/restore",
                "Bring entries back into the window"
                => |call, Entries { session, handle }| call.restore_into_window(&session, &handle).await;
            export_session, "GET /v1/sessions/{session}/transcript", "Get the whole history, in OpenAI chat form"
                => |call, Session { session }| call.export_session(&session).await;
            import_session, "POST /v1/sessions/{session}/transcript",
                "Append a transcript in any provider's form" .takes_file()
                => |call, Session { session }| call.import_session(&session, call.input()).await;
            import_sessions, "POST /v1/imports/sessions",
                "Import a transcript of any format, with an account of it" .takes_file()
                => |call, ImportSession { session, options, how }| {
                    call.import_sessions(&session, call.import(options), how.into()).await
                };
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
}
