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
