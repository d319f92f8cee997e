use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{EventId, Json};

/// Which pattern an event defines. Its project is its record's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PatternRevision {
    pub subject: EventId,
    pub revision: u64,
    /// The event that started the session that it is bound to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<EventId>,
}

/// A whole revision of a pattern.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PatternBody {
    pub id: String,
    pub trigger: String,
    pub tool: String,
    /// An object of templates. Without it, each slot is the parameter of its name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Option<Json>,
    /// The declared confidence, from which learning starts.
    pub confidence: f64,
    pub origin: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub inactive: bool,
    /// The caller's id for the session in the skeleton.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub examples: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub past: PastUsage,
}

/// The use that a file reports for a pattern, from before this store knew it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PastUsage {
    #[serde(skip_serializing_if = "is_default")]
    pub successes: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub failures: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub average_latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "is_default", with = "crate::time::optional")]
    pub last_used: Option<Timestamp>,
}

/// Outcomes of a pattern's calls: one, or all that it had gathered when it was persisted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Trials {
    pub subject: EventId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub successes: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failures: u64,
    /// How many of them have a latency.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timed: u64,
    /// The sum of those latencies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub latency_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolPlace {
    /// The earlier registration of the same name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaces: Option<EventId>,
}

/// A tool. Its project is its record's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolBody {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The JSON Schema of its parameters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schema: Option<Json>,
}
