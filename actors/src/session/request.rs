//! The commands of the `SessionContext`.

use annal_events::event::Role;
use annal_events::{EventId, Hash, Json};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::message::Object;
use crate::command::Write;
use crate::limits::{ELEMENT_BYTES, LIST_ITEMS, check_count, check_size};
use crate::{Error, Result, Writer};

/// Entries to add to the end of a session, which starts if it does not exist.
///
/// System messages that come before any other set the system prompt, unless it is the same already.
/// Later ones stay in their turn, as does a `developer` message once the conversation has begun.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct AppendEntries {
    /// The session's id, in the project of the engine handle.
    #[setters(skip)]
    #[serde(alias = "session_id")]
    pub session: String,
    /// Messages in OpenAI chat, Anthropic or Vercel AI SDK form, Responses items, or whole replies.
    /// They are kept as they are, unknown fields included.
    pub messages: Vec<Json>,
    /// Refuse unless the session is at this revision.
    pub if_revision: Option<u64>,
    /// The `usage` of the reply to the session's latest build, which corrects the token counts of
    /// later ones. A whole reply brings its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Json>,
    /// Append a system prompt even if the session has that very one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_repeats: bool,
}

impl AppendEntries {
    /// No entries yet, for this session.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }

    /// Adds a message, a Responses item or a whole reply.
    #[must_use]
    pub fn message(mut self, message: Json) -> Self {
        self.messages.push(message);
        self
    }

    /// Adds a plain message.
    #[must_use]
    pub fn text(self, role: Role, text: &str) -> Self {
        let (speaker, kind) = match role {
            Role::Thought => (Role::Assistant, Some(role)),
            Role::Error => (Role::User, Some(role)),
            role => (role, None),
        };
        let kind = kind.map(|kind| Json::string(kind.as_str()));
        self.message(
            Object::by(speaker.as_str())
                .with_text("content", text)
                .with_some("entry_type", kind)
                .into(),
        )
    }

    /// Adds the result of the tool call with this id.
    #[must_use]
    pub fn tool_result(self, call_id: &str, text: &str) -> Self {
        self.message(result(call_id, text).into())
    }

    /// Adds the failure of the tool call with this id.
    #[must_use]
    pub fn tool_error(self, call_id: &str, text: &str) -> Self {
        self.message(failed(result(call_id, text)).into())
    }

    /// Adds a result that names its tool. Without an id it answers that tool's first open call, if any.
    #[must_use]
    pub fn result_from(self, tool: &str, call_id: Option<&str>, text: &str) -> Self {
        self.message(named_result(tool, call_id, text).into())
    }

    /// Adds a failure that names its tool, in the same way.
    #[must_use]
    pub fn error_from(self, tool: &str, call_id: Option<&str>, text: &str) -> Self {
        self.message(failed(named_result(tool, call_id, text)).into())
    }
}

fn named_result(tool: &str, call_id: Option<&str>, text: &str) -> Object {
    let answer = Object::by("tool").with_some("tool_call_id", call_id.map(Json::string));
    answer.with_text("name", tool).with_text("content", text)
}

fn failed(result: Object) -> Object {
    result.with_some("is_error", Json::encode(&true).ok())
}

fn result(call_id: &str, text: &str) -> Object {
    Object::by("tool").with_text("tool_call_id", call_id).with_text("content", text)
}

/// Appends one chunk of a file.
#[derive(Default, Serialize)]
pub struct ImportEntries {
    pub request: AppendEntries,
    /// The hash of the whole file, so that an idempotency key covers it.
    pub file: Hash,
    /// It is not the first chunk, so system messages at its start stay in their turn.
    pub continues: bool,
    /// The places, in ascending order, of the messages at which a new system prompt starts.
    pub prompt_changes: Vec<usize>,
    /// A message's `timestamp` is the time of its entry.
    #[serde(skip)]
    pub keeps_times: bool,
}

#[derive(Serialize)]
pub struct SetGoals {
    pub session: String,
    pub goals: Vec<String>,
}

impl SetGoals {
    pub fn check(&self) -> Result<()> {
        check_count("goals", self.goals.len(), LIST_ITEMS)?;
        check_size("the list of goals", self.goals.iter().map(String::len).sum(), ELEMENT_BYTES)?;
        if self.goals.iter().any(|goal| goal.trim().is_empty()) {
            Err(Error::invalid("a goal is empty")
                .with_hint("give each goal a text; an empty list drops them all"))
        } else {
            Ok(())
        }
    }
}

/// A session's tools, and which of them may be called. The session starts if it does not exist.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SetTools {
    /// The session's id.
    #[setters(skip)]
    #[serde(alias = "session_id")]
    pub session: String,
    /// In OpenAI's, Anthropic's or MCP's form. A known tool keeps its place and a new one goes
    /// last. One that is left out is masked, not removed.
    pub definitions: Option<Vec<Json>>,
    /// The mask from now on: names, or prefixes that end in `*`. A lone `*` lifts it.
    pub allow: Option<Vec<String>>,
}

impl SetTools {
    /// No change yet, for this session.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }
}

/// A new session that shares the start of another, with the goals and tools that it then had.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ForkSession {
    /// The session to fork.
    #[setters(skip)]
    #[serde(alias = "session_id")]
    pub session: String,
    /// The fork's id.
    #[setters(skip)]
    pub id: String,
    /// The index of the last entry that they share. Defaults to the newest.
    pub through: Option<u64>,
}

impl ForkSession {
    /// Forks `session` at its end, as `id`.
    pub fn new(session: impl Into<String>, id: impl Into<String>) -> Self {
        Self { session: session.into(), id: id.into(), through: None }
    }
}

/// Takes back a session's newest entries. The log keeps them, and so do its receipts and its forks.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct PopEntries {
    /// The session's id.
    #[setters(skip)]
    #[serde(alias = "session_id")]
    pub session: String,
    /// The index of the last entry that stays. Defaults to the one before the newest.
    pub through: Option<u64>,
    /// Refuse unless the session is at this revision.
    pub if_revision: Option<u64>,
}

impl PopEntries {
    /// Takes back the newest entry of this session, if it has any.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }
}

/// Archives a session's older entries now, for every later build.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct CompactSession {
    /// The session's id.
    #[setters(skip)]
    #[serde(alias = "session_id")]
    pub session: String,
    /// How many of the newest entries stay, with the calls that they answer. Defaults to 10.
    pub keep: Option<u64>,
    /// The writer that summarises the rest, through the queue.
    #[setters(into)]
    pub summary_writer: Option<String>,
}

impl CompactSession {
    /// Keeps the newest ten entries of this session.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }
}

/// Compacts a session, or clears it.
#[derive(Serialize)]
pub struct ArchiveEntries {
    pub request: CompactSession,
    /// The writer that the request names.
    #[serde(skip)]
    pub summariser: Option<Writer>,
    pub clear: bool,
}

/// Says that a commit has archived a session's entries before `end`, and who is to summarise them.
/// It is answered once the job is queued. Nothing depends on that, so a failure is only logged.
pub(crate) struct Summarise {
    pub write: Write,
    pub writer: Writer,
    pub session: EventId,
    pub end: u64,
}

impl actix::Message for Summarise {
    type Result = ();
}

/// Brings entries back into the window.
#[derive(Serialize)]
pub struct RestoreEntries {
    pub session: String,
    pub handle: String,
}

/// Erases the entries of a handle, or without one the whole session.
#[derive(Serialize)]
pub struct EraseSession {
    pub session: String,
    pub handle: Option<String>,
}
