use std::fmt;

use annal_events::{JsonError, StoreError};
use serde::Serialize;

use crate::hint::{FrontEnd, Hint};

/// The result of any operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of error, for programs to match on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request or a file is malformed.
    InvalidInput,
    /// The request is past a size limit.
    LimitExceeded,
    /// The text holds what looks like a credential.
    SecretDetected,
    /// There is no such thing, or none that the caller may see.
    NotFound,
    /// The path is outside the workspace, or not in its scanned tree.
    PathNotInTree,
    /// The project has no node with this NodeID.
    NodeNotFound,
    /// The writer has no provider, or one that is not configured.
    ProviderNotConfigured,
    /// The writer lacks a prompt that the request needs.
    MissingPrompts,
    /// The provider refused the key, and is paused.
    Unauthorized,
    /// The provider went on throttling, or its quota is spent.
    RateLimited,
    /// The provider gave no usable answer.
    ProviderFailed,
    /// The id is taken.
    AlreadyExists,
    /// The thing is not in the state or at the revision that the request expects.
    Conflict,
    /// The idempotency key was used for another request.
    KeyReused,
    /// What the request needs has been erased.
    Erased,
    /// The caller may not do this.
    Forbidden,
    /// The parts that a context cannot do without are over its budget.
    CannotFit,
    /// Another process holds the store's lock, or too much work is waiting. Nothing was written.
    Busy,
    /// The request took longer than it allowed.
    Timeout,
    /// A commit failed, and the write may or may not be in the log.
    OutcomeUnknown,
    /// The store's file is damaged.
    Damaged,
    /// The store was written by a newer release.
    NewerStore,
    /// The upstream cannot be reached, or refuses this node. Nothing was written.
    Unavailable,
    /// The upstream's history is not this replica's. The replica neither follows nor writes.
    Diverged,
    /// The store is a replica of something other than the upstream that is set, or of nothing.
    WrongUpstream,
    /// A file could not be read or written.
    Io,
    /// The engine has been closed.
    Closed,
}

impl ErrorCode {
    /// Whether the request itself is at fault, whatever the store holds.
    pub fn is_bad_input(self) -> bool {
        matches!(self, Self::InvalidInput | Self::LimitExceeded | Self::SecretDetected)
    }

    /// Whether the store or its upstream could not take the request: [`Self::Busy`],
    /// [`Self::Unavailable`] or [`Self::OutcomeUnknown`].
    ///
    /// Most outages pass, but not one that a wrong password causes, so report them while you wait.
    /// After an unknown outcome, repeat a write only if it has an idempotency key or is harmless twice.
    pub fn is_outage(self) -> bool {
        matches!(self, Self::Unavailable | Self::Busy | Self::OutcomeUnknown)
    }

    fn usual_hint(self) -> Hint {
        match self {
            Self::InvalidInput => "correct the input and try again".into(),
            Self::LimitExceeded => "shorten the input, or split it into parts".into(),
            Self::SecretDetected => Hint::AllowSecrets,
            Self::NotFound => "check the id and the project".into(),
            Self::PathNotInTree | Self::NodeNotFound => Hint::Scan,
            Self::ProviderNotConfigured => Hint::ConfigureProvider,
            Self::MissingPrompts => "give the writer a `system_prompt`, and `user_prompt_file` and `user_prompt_directory` in its `metadata`, or name the writer `outline`, which needs none".into(),
            Self::Unauthorized => Hint::CheckKeyAndRetry,
            Self::RateLimited => Hint::WaitAndRetry,
            Self::ProviderFailed => Hint::RetryFailedJobs,
            Self::AlreadyExists => "update it, or choose another id".into(),
            Self::Conflict => "read it again, and retry from its current revision".into(),
            Self::KeyReused => "use a new idempotency key for each distinct request".into(),
            Self::Erased => "erasure cannot be undone; write it anew if it is wanted".into(),
            Self::Forbidden => Hint::LacksRight,
            Self::CannotFit => "raise the budget".into(),
            Self::Busy => "try again; if it persists, look for a stopped annal process".into(),
            Self::Timeout => "allow more time, or ask for less".into(),
            Self::OutcomeUnknown => Hint::CheckOutcome,
            Self::Damaged => Hint::Salvage,
            Self::NewerStore => "upgrade annal, and restart whatever has the store open".into(),
            Self::Unavailable => "nothing was written; check the upstream and its URL, and try again".into(),
            Self::Diverged => Hint::ChooseHistory,
            Self::WrongUpstream => Hint::OneStoreForEachLog,
            Self::Io => "check the path, its permissions and the free space".into(),
            Self::Closed => Hint::EngineClosed,
        }
    }
}

/// Why an operation was refused or failed, and what to do about it.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Error {
    #[serde(rename = "error")]
    message: String,
    code: ErrorCode,
    hint: String,
    /// The further faults that an import has found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_errors: Vec<String>,
    /// What `hint` is a wording of.
    #[serde(skip)]
    suggestion: Box<Hint>,
}

/// Errors that read the same are equal, however their hints were given.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (&self.message, self.code, &self.hint) == (&other.message, other.code, &other.hint)
    }
}

impl Error {
    /// An error with the usual hint for its code.
    pub fn new(code: ErrorCode, message: impl fmt::Display) -> Self {
        let suggestion = Box::new(code.usual_hint());
        let hint = suggestion.wording(FrontEnd::Cli);
        Self { message: message.to_string(), code, hint, other_errors: Vec::new(), suggestion }
    }

    /// An [`ErrorCode::InvalidInput`].
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorCode::InvalidInput, message)
    }

    pub(crate) fn not_found(what: &str, id: &str) -> Self {
        Self::new(ErrorCode::NotFound, format!("{what} not found: {id}"))
    }

    pub(crate) fn bad_cursor(cursor: &str) -> Self {
        Self::invalid(format!("invalid cursor: {cursor}"))
            .with_hint("pass the `next_cursor` of the page before")
    }

    /// Replaces the hint.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        self.suggest(Hint::Text(hint.into()))
    }

    /// Replaces the hint with one that each front end words in its own terms.
    #[doc(hidden)]
    #[must_use]
    pub fn suggest(self, hint: Hint) -> Self {
        Self { suggestion: Box::new(hint), ..self }.worded_for(FrontEnd::Cli)
    }

    #[doc(hidden)]
    #[must_use]
    pub fn worded_for(self, front_end: FrontEnd) -> Self {
        Self { hint: self.suggestion.wording(front_end), ..self }
    }

    /// Puts a place, such as a file's line, before the message.
    #[must_use]
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_others(self, others: impl Iterator<Item = Self>) -> Self {
        Self { other_errors: others.map(|other| other.message).collect(), ..self }
    }

    #[doc(hidden)]
    pub fn suggestion(&self) -> &Hint {
        &self.suggestion
    }

    /// The further faults that an import has found.
    pub fn other_errors(&self) -> &[String] {
        &self.other_errors
    }

    /// The kind of error.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// What to do next.
    pub fn hint(&self) -> &str {
        &self.hint
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Eq for Error {}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::Io(_) => ErrorCode::Io,
            StoreError::Damaged(_) | StoreError::BadRecord { .. } | StoreError::Panicked(_) => {
                ErrorCode::Damaged
            }
            StoreError::Replaced(_) => {
                return Self::new(ErrorCode::Io, error).with_hint("nothing was written; put the store back, or restart this process to use what is there now");
            }
            StoreError::Newer(_) => ErrorCode::NewerStore,
            StoreError::Busy | StoreError::Overloaded => ErrorCode::Busy,
            StoreError::Locked => {
                return Self::new(ErrorCode::Busy, error).with_hint("try again; if it persists, look in pg_stat_activity for a stalled node, a missing standby or VACUUM FULL");
            }
            StoreError::OutcomeUnknown(_) => ErrorCode::OutcomeUnknown,
            StoreError::Closed => ErrorCode::Closed,
            StoreError::Unavailable(_) => ErrorCode::Unavailable,
            StoreError::Diverged(_) => ErrorCode::Diverged,
            StoreError::WrongUpstream(_) => ErrorCode::WrongUpstream,
            StoreError::NeedsUpstream(_) => {
                return Self::new(ErrorCode::WrongUpstream, error).suggest(Hint::SetUpstream);
            }
        };
        Self::new(code, error)
    }
}

impl From<JsonError> for Error {
    fn from(error: JsonError) -> Self {
        Self::invalid(format!("invalid JSON: {error}"))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorCode::Io, error)
    }
}
