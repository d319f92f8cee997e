//! What a context and a context tree are asked for with.

use std::path::PathBuf;

use annal_events::event::Form;
use annal_events::{EventId, Hash, Json};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::command::digest;
use crate::memory::{Audience, DEFAULT_THRESHOLD};
use crate::workspace::Site;
use crate::{Progress, Result, Writer};

/// What to build a context from.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct BuildContext {
    /// What the context is wanted for.
    #[setters(into)]
    pub query: Option<String>,
    /// The session whose window to include.
    #[setters(into)]
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// The most tokens. Defaults to 8,000.
    pub budget: u64,
    /// The shape of the result.
    pub form: Form,
    /// Whom the memories are for.
    #[serde(flatten)]
    pub audience: Audience,
    /// The least confidence of a memory. Defaults to 0.3.
    pub threshold: f64,
    /// Files and folders of the workspace to put first, with their frames. A file may end in `:LINE`.
    #[setters(into)]
    pub paths: Vec<PathBuf>,
    /// First scan the workspace and outline what has changed, and index every file however long that
    /// takes. With a query, a workspace of over 1,000 files is not outlined. A dry run does this too.
    pub scan: bool,
    /// Serve no lines of files. A query then finds outlines instead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_code: bool,
    /// With a query, leave spare room empty instead of giving it to memories that do not match.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub matches_only: bool,
    /// Follows the indexing and the outlining.
    #[serde(skip)]
    pub progress: Progress,

    /// For this request, the only tools that may be called: names, or prefixes that end in `*`.
    /// Defaults to the session's mask.
    pub allow_tools: Option<Vec<String>>,
    /// Also say the mask in the conversation, for servers that ignore `allowed_tools` in `tool_choice`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub say_mask: bool,
    /// Refuse unless the session is at this revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_revision: Option<u64>,
    /// Include the session's context tree. Each line is added once per window, when it is new.
    pub tree: Option<TreeOptions>,
    /// The goals are said again once they are more than this many entries behind. Defaults to 20.
    /// With 0 they are always last, and no request extends the one before.
    pub goals_every: u64,
    /// The writer that summarises, through the queue, what a compaction archives.
    #[setters(into)]
    pub summary_writer: Option<String>,

    /// Log no receipt. A caller that may only read can do this.
    pub dry_run: bool,
}

impl Default for BuildContext {
    fn default() -> Self {
        Self {
            query: None,
            session: None,
            budget: 8000,
            form: Form::Text,
            audience: Audience::default(),
            threshold: DEFAULT_THRESHOLD,
            paths: Vec::new(),
            scan: false,
            no_code: false,
            matches_only: false,
            progress: Progress::default(),

            allow_tools: None,
            say_mask: false,
            if_revision: None,
            tree: None,
            goals_every: 20,
            summary_writer: None,

            dry_run: false,
        }
    }
}

/// Builds a context.
#[derive(Serialize)]
pub struct BuildRequest {
    pub request: BuildContext,
    /// The workspace whose code and frames it may have.
    pub site: Option<Site>,
    /// The writer that the request names.
    #[serde(skip)]
    pub summariser: Option<Writer>,
    /// The gateway's call that it is for.
    #[serde(skip)]
    pub call: Option<EventId>,
}

impl BuildRequest {
    /// What an idempotency key covers: the request, as any checkout would make it.
    pub(super) fn digest_without_site(&self) -> Result<Hash> {
        let mut request = self.request.clone();
        if let Some(site) = &self.site {
            request.paths.iter_mut().for_each(|path| *path = site.portable(path));
        }
        digest(&Self { request, site: None, summariser: None, call: None })
    }
}

/// How to build a context tree, and how much of it a prompt gets.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct TreeOptions {
    /// Raises the nodes that have its words. In a context, it defaults to the context's query.
    #[setters(into)]
    pub query: Option<String>,
    /// The base: an array of nodes, each with `title` and maybe `id`, `type`, `description`, `priority` and `children`.
    pub template: Option<Json>,
    /// The most lines. Defaults to 20.
    pub max_nodes: usize,
    /// The most tokens. Defaults to 500.
    pub max_tokens: u64,
    /// The most tool executions of each kind: running, failed and others. Defaults to 10.
    pub max_executions: usize,
}

impl Default for TreeOptions {
    fn default() -> Self {
        Self { query: None, template: None, max_nodes: 20, max_tokens: 500, max_executions: 10 }
    }
}
