use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{EventId, Json, words};

words! {
    /// Which part of a session's state a value belongs to.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Section as "section" {
        /// What is being worked on.
        #[default]
        Task = "task",
        /// How the user likes things done.
        Preferences = "preferences",
        /// Facts about the user.
        UserData = "user_data",
    }
}

words! {
    /// How a tool's execution, a workflow or one of its steps stands.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum RunStatus as "status" {
        /// It has started.
        Running = "running",
        /// It ended well.
        #[default]
        Succeeded = "succeeded",
        /// It ended badly.
        Failed = "failed",
        /// It was given up.
        Cancelled = "cancelled",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionValue {
    pub section: Section,
    /// The task has none.
    #[serde(skip_serializing_if = "is_default")]
    pub key: String,
    /// None unsets it.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<Json>,
}

/// A tool's execution, or without a `tool` a workflow or one of its steps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub workflow: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<String>,
    pub status: RunStatus,
    #[serde(skip_serializing_if = "is_default")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Option<String>,
}

/// Where the words of one node of a context tree come from. Whatever the log has is referred to
/// and not copied, so that erasing it there erases it from every receipt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Value(EventId),
    Activity(EventId),
    /// An entry, which of its calls, and the entry that answers that.
    Call {
        entry: u64,
        number: u64,
        result: Option<u64>,
    },
    /// The workflow that this record is of, as its steps leave it.
    Workflow {
        record: EventId,
        status: RunStatus,
    },
    /// One revision of a pattern, and what its outcomes had made of it.
    Learned {
        pattern: EventId,
        confidence: f64,
        successes: u64,
        failures: u64,
    },
    /// The event that started the session.
    Session(EventId),
    /// The project's id, which is never erased.
    Project(String),
    /// A node of the request's template. Like its query, the log has it nowhere else.
    Template {
        title: String,
        description: String,
    },
    /// A template's line in the receipt of a fork's ancestor, by its place among the parts.
    Inherited {
        receipt: EventId,
        part: u64,
    },
    /// The start of a description.
    Cut {
        of: Box<Fact>,
        bytes: u64,
    },
    /// Says that a step is no longer current.
    Lapsed(Box<Fact>),
}

impl Fact {
    /// The fact that it has its title from.
    pub fn origin(&self) -> &Self {
        match self {
            Self::Cut { of, .. } | Self::Lapsed(of) => of.origin(),
            fact => fact,
        }
    }

    /// The event whose payload has its words, unless entries or the receipt itself have.
    pub fn payload(&self) -> Option<EventId> {
        match *self.origin() {
            Self::Value(event)
            | Self::Activity(event)
            | Self::Session(event)
            | Self::Workflow { record: event, .. }
            | Self::Learned { pattern: event, .. }
            | Self::Inherited { receipt: event, .. } => Some(event),
            _ => None,
        }
    }
}
