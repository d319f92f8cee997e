//! The commands of the `SessionContext`.

use std::path::PathBuf;

use annal_events::event::{Form, Role};
use annal_events::{Hash, Json};
use derive_setters::Setters;
use serde::Serialize;

use crate::frames::Site;
use crate::memory::{Audience, DEFAULT_THRESHOLD};
use crate::queue::Progress;

/// Entries to add to the end of a session, which starts if it does not exist.
///
/// System messages that come before any other set the system prompt. Later ones stay in their turn.
#[derive(Debug, Clone, Default, Serialize, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct AppendEntries {
    /// The session's id, in the project of the engine handle.
    #[setters(skip)]
    pub session: String,
    /// Messages in OpenAI chat form. They are kept whole, unknown fields included.
    pub messages: Vec<Json>,
    /// Refuse unless the session has exactly this many entries.
    pub if_revision: Option<u64>,
    /// The hash of the file that they come from, which an idempotency key then covers, and which of
    /// its chunks they are. Only the first can set the system prompt.
    #[doc(hidden)]
    #[setters(skip)]
    pub part_of: Option<(Hash, usize)>,
}

impl AppendEntries {
    /// No entries yet, for this session.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }

    /// Adds a message in OpenAI chat form.
    #[must_use]
    pub fn message(mut self, message: Json) -> Self {
        self.messages.push(message);
        self
    }

    /// Adds a plain message.
    #[must_use]
    pub fn text(self, role: Role, text: &str) -> Self {
        self.message(Json::object([
            ("role", Json::string(role.as_str())),
            ("content", Json::string(text)),
        ]))
    }

    /// Adds the result of the tool call with this id.
    #[must_use]
    pub fn tool_result(self, call_id: &str, text: &str) -> Self {
        let fields = [("role", "tool"), ("tool_call_id", call_id), ("content", text)];
        self.message(Json::object(fields.map(|(name, value)| (name, Json::string(value)))))
    }
}

/// What to build a context from.
#[derive(Debug, Clone, Serialize, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct BuildContext {
    /// What the context is wanted for.
    #[setters(into)]
    pub query: Option<String>,
    /// The session whose system prompt and newest turns to include.
    #[setters(into)]
    pub session: Option<String>,
    /// The most tokens. Defaults to 8,000.
    pub budget: u64,
    /// The shape of the result.
    pub form: Form,
    /// Whom the memories are for.
    pub audience: Audience,
    /// The least confidence of a memory. Defaults to 0.3.
    pub threshold: f64,
    /// Files and folders of the workspace whose frames to include.
    #[setters(into)]
    pub paths: Vec<PathBuf>,
    /// First scan the workspace, and outline what has changed. A dry run does this too.
    pub scan: bool,
    /// Follows the outlining.
    #[serde(skip)]
    pub progress: Progress,
    #[doc(hidden)]
    #[setters(skip)]
    pub site: Option<Site>,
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
            progress: Progress::default(),
            site: None,
            dry_run: false,
        }
    }
}
