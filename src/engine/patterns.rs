use annal_actors::patterns::{self, EnsurePattern, PersistPattern, RemovePattern, RemoveTool};
use tracing::instrument;

use crate::{
    CommandMatch, Engine, ListPatterns, LoadPatterns, Loaded, MatchCommand, NewPattern, NewTool,
    Pattern, PatternOutcome, PatternPage, Result, SavedPattern, Tool, ToolList, UpdatePattern,
    import,
};

/// The command map: from phrases to tool calls, without a model.
impl Engine {
    /// The call that a request stands for, or the reason why there is none. Nothing is run, and
    /// nothing is written.
    ///
    /// ```
    /// # use annal::{Engine, MatchCommand, NewPattern};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// engine.add_pattern(NewPattern::new("show {count:integer} commits", "git_log")).await?;
    /// let call = engine.match_command(MatchCommand::new("Please show 5 commits.")).await?;
    /// assert_eq!(call.tool.as_deref(), Some("git_log"));
    /// assert_eq!(call.parameters, Some(r#"{"count": 5}"#.parse()?));
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn match_command(&self, request: MatchCommand) -> Result<CommandMatch> {
        let access = self.access()?;
        self.blocking(move |store, actors| {
            patterns::match_command(&actors.patterns, store, &access, &request)
        })
        .await
    }

    /// Adds a pattern, unless the project has its id or, if it has none, its trigger and tool.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn add_pattern(&self, pattern: NewPattern) -> Result<SavedPattern> {
        self.write(pattern).await
    }

    /// Adds a pattern, or brings the one that is there up to date. That keeps what it has learned,
    /// and its confidence, origin and active flag unless they are given.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn ensure_pattern(&self, pattern: NewPattern) -> Result<SavedPattern> {
        self.write(EnsurePattern(pattern)).await
    }

    /// Ensures each pattern of a JSON or XML file. A malformed file writes nothing. A faulty
    /// pattern in a sound file is reported, and the others are loaded.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn load_patterns(&self, request: LoadPatterns) -> Result<Loaded> {
        import::patterns(self, request).await
    }

    /// Changes a pattern.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn update_pattern(&self, update: UpdatePattern) -> Result<SavedPattern> {
        self.write(update).await
    }

    /// Stores a runtime pattern, with what it has learned. A stored one is left as it is.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn persist_pattern(&self, id: &str) -> Result<Pattern> {
        self.write(PersistPattern(id.into())).await
    }

    /// Removes a pattern, and returns it as it was.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn remove_pattern(&self, id: &str) -> Result<Pattern> {
        self.write(RemovePattern(id.into())).await
    }

    /// Records how a proposed call went, which moves the pattern's confidence.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn record_outcome(&self, outcome: PatternOutcome) -> Result<Pattern> {
        self.write(outcome).await
    }

    /// One pattern.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn get_pattern(&self, id: &str) -> Result<Pattern> {
        let (access, id) = (self.access()?, id.to_owned());
        self.blocking(move |store, actors| patterns::get(&actors.patterns, store, &access, &id))
            .await
    }

    /// Lists patterns.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_patterns(&self, filter: ListPatterns) -> Result<PatternPage> {
        let access = self.access()?;
        self.blocking(move |store, actors| {
            patterns::list(&actors.patterns, store, &access, &filter)
        })
        .await
    }

    /// Registers a tool, so that calls to it are checked against its schema.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn register_tool(&self, tool: NewTool) -> Result<Tool> {
        self.write(tool).await
    }

    /// Removes a tool and its `nlp` phrase. Other patterns that name it stay, and go unchecked.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn remove_tool(&self, name: &str) -> Result<Tool> {
        self.write(RemoveTool(name.into())).await
    }

    /// The project's tools, and those that have no project.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_tools(&self) -> Result<ToolList> {
        self.read(|at| patterns::list_tools(at.views, at.access)).await
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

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
                    let request = LoadPatterns::new(call.input()).allow_secrets(options.allow_secrets);
                    call.load_patterns(LoadPatterns { session, ..request }).await
                };
            list_tools, "GET /v1/tools", "List the registered tools"
                => |call, Nothing {}| call.list_tools().await;
            register_tool, "POST /v1/tools", "Register a tool, so that calls to it are checked" .requires("name")
                => |call, tool| call.register_tool(tool).await;
            remove_tool, "DELETE /v1/tools/{name}", "Remove a tool"
                => |call, Name { name }| call.remove_tool(&name).await;
        }
    }
}
