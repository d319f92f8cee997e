//! What the `GenerationQueue` is asked, and its replies.

use annal_events::EventId;
use annal_events::event::JobSpec;
use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{JobState, PausedProvider};
use crate::Progress;

/// A call that has to be made.
pub(crate) struct Planned {
    pub spec: JobSpec,
    /// An estimate of its input.
    pub tokens: u64,
    /// The indexes in the plan of the calls for its children.
    pub after: Vec<usize>,
}

/// Retries or cancels one job, or all of the project's that it makes sense for.
#[derive(Serialize)]
pub struct ChangeJobs {
    pub id: Option<String>,
    pub cancel: bool,
}

/// What retrying or cancelling did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct JobsChanged {
    /// How many jobs it changed.
    pub jobs: u64,
}

/// Which jobs to list, newest first.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ListJobs {
    /// Those of every project. Refused to a caller that is bound to one.
    pub all_projects: bool,
    /// Only those in these states.
    pub states: Vec<JobState>,
    /// The most jobs. Defaults to 100.
    #[setters(into = false)]
    pub limit: Option<usize>,
}

/// How to work the queue off.
#[derive(Debug, Clone, Default, Serialize, Setters)]
#[non_exhaustive]
pub struct WorkQueue {
    /// Wait for more jobs instead of returning when none is left.
    pub follow: bool,
    /// Follows the jobs.
    #[serde(skip)]
    pub progress: Progress,
}

#[derive(Serialize)]
pub struct Work {
    pub request: WorkQueue,
    /// Work on these alone, and return when the last has ended.
    pub only: Option<Vec<EventId>>,
    /// Stop when its sender is dropped.
    #[serde(skip)]
    pub stop: oneshot::Receiver<()>,
}

/// What a worker did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Worked {
    /// Jobs that it completed.
    pub done: u64,
    /// Jobs that it gave up on.
    pub failed: u64,
    /// Jobs that were no longer needed.
    pub dropped: u64,
    /// Jobs that are still open, because their provider is paused or not configured here.
    pub remaining: u64,
    /// The providers that are paused.
    pub paused: Vec<PausedProvider>,
}
