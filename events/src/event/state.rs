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

/// Where the words of one node of a context tree come from.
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
    /// A title and a description that the log does not have as they stand.
    Words(String, String),
}
