use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Usage, is_default};
use crate::{EventId, Json, words};

words! {
    /// Who an entry of a session comes from.
    #[non_exhaustive]
    pub enum Role as "role" {
        /// Instructions for the model.
        System = "system",
        /// The user.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// The model's reasoning, as text of its own.
        Thought = "thought",
        /// The result of a tool call.
        Tool = "tool",
        /// A tool call that failed, or any other failure.
        Error = "error",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(default, skip_serializing_if = "is_default")]
    pub fork: Option<Fork>,
}

/// The session whose first entries another one shares.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub session: EventId,
    pub entries: u64,
}

/// The id that the caller chose for a session. Its project is its record's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionName {
    pub id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EntryPlace {
    /// The event that started the session.
    pub session: EventId,
    /// The entry's place in the session, from 0.
    pub index: u64,
    pub role: Role,
    /// When set, the entries from this index to this entry become the system prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt_from: Option<u64>,
    /// It came in one message with tool results, as a runtime's reminders do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aside: bool,
}

impl EntryPlace {
    /// Whether it becomes the request that is being worked on.
    pub fn is_request(&self) -> bool {
        self.role == Role::User && !self.aside
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EntryBody {
    /// A message in OpenAI chat or Anthropic form, as the caller gave it.
    pub message: Json,
    pub tokens: u64,
    pub tokenizer: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OfSession {
    pub session: EventId,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Goals {
    pub goals: Vec<String>,
}

/// Every tool that a session has had, in the order that they came.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tools {
    pub definitions: Vec<Json>,
    /// Those that the latest set left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retired: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mask {
    /// Names, or prefixes that end in `*`. None allows all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Archival {
    pub session: EventId,
    /// No window starts before this entry any more.
    pub before: u64,
    /// The goals, the user's request and the errors go too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clear: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub session: EventId,
    pub entries: Range<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SummaryLinks {
    pub span: Span,
    /// The job that it completes.
    pub job: EventId,
    /// The tokens that the call used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub used: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SummaryBody {
    pub content: String,
    pub writer: String,
    pub provider: String,
    pub model: String,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
}
