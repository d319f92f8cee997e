use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Node, Span, is_default};
use crate::{EventId, time, words};

words! {
    /// How soon a job runs. Within one priority, jobs run in the order that they came.
    #[derive(Default)]
    pub enum Priority as "priority" {
        /// After all else.
        Low = "low",
        /// The default.
        #[default]
        Normal = "normal",
        /// Someone is waiting.
        High = "high",
        /// Before all else.
        Urgent = "urgent",
    }
}

words! {
    /// Why a call to a provider failed.
    #[non_exhaustive]
    pub enum FailureKind as "failure" {
        /// It may pass: a timeout, a server's error, an empty or malformed reply.
        Transient = "transient",
        /// The provider asks for fewer calls.
        RateLimited = "rate_limited",
        /// This request will never succeed.
        Permanent = "permanent",
        /// The key was refused, so no request will. The provider is paused.
        Unauthorized = "unauthorized",
        /// The account's quota is spent. The provider is paused.
        OutOfQuota = "out_of_quota",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobPlace {
    pub priority: Priority,
    /// An estimate of the call's input and output.
    pub tokens: u64,
    /// The jobs that have to end first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<EventId>,
}

/// All that a worker in another process needs, apart from the provider itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobSpec {
    pub writer: String,
    pub provider: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub system: String,
    /// With its placeholders filled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instruction: String,
    pub task: Task,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Frame(FrameTask),
    Summary(Span),
}

impl Task {
    /// The path that a frame is for. A summary has an empty one.
    pub fn path(&self) -> &str {
        match self {
            Self::Frame(task) => &task.path,
            Self::Summary(_) => "",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FrameTask {
    pub root: String,
    pub path: String,
    pub node: Node,
    #[serde(rename = "type")]
    pub frame_type: String,
    /// Generate even if the node has a head by then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub force: bool,
}

/// One attempt at a job. The event's id is its fencing token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub job: EventId,
    pub worker: Uuid,
    /// The place that it reserves in its provider's limits: the call starts no sooner.
    #[serde(with = "time")]
    pub start: Timestamp,
    /// When another worker may take the job over, even from one that is alive.
    #[serde(with = "time")]
    pub until: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub job: EventId,
    pub kind: FailureKind,
    /// When to try again. Without it, the job has failed.
    #[serde(default, with = "time::optional", skip_serializing_if = "is_default")]
    pub retry: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailureMessage {
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobMove {
    pub job: EventId,
    pub how: Move,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    /// An equal request came with this higher priority.
    Raised(Priority),
    /// Its worker stopped in good order, so the attempt does not count.
    Released,
    /// It is queued again with a new budget of attempts.
    Retried,
    Cancelled,
    /// Its content has changed, or its result is there already.
    Dropped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resumption {
    /// The job whose failure paused the provider.
    pub paused_by: EventId,
}
