//! Asking for frames to be generated.

use annal_events::event::{FrameTask, Priority};
use annal_events::{EventId, Hash};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::workspace::{Site, Target};
use crate::{Progress, Writer};

/// Frames to generate: for a file, or for a folder and whatever in it lacks one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct GenerateFrames {
    /// The file or folder. Defaults to the whole workspace.
    #[setters(skip)]
    #[serde(flatten)]
    pub target: Target,
    /// Defaults to the one that is configured, or to `outline` if none is.
    pub writer: Option<String>,
    /// Defaults to `context-WRITER`.
    pub frame_type: Option<String>,
    /// Generate the target even if it has a head. What is in a folder is not forced.
    pub force: bool,
    /// Only queue the jobs, and do not wait for them.
    pub background: bool,
    /// Defaults to urgent in the background, and otherwise to high.
    pub priority: Option<Priority>,
    /// Leave jobs that have failed or were cancelled as they are. Otherwise they start afresh.
    pub skip_failed: bool,
    /// Only say which calls would be made.
    pub dry_run: bool,
    /// Follows the jobs while they are waited for.
    #[serde(skip)]
    pub progress: Progress,
}

impl GenerateFrames {
    /// Generates what the target lacks, and waits for it.
    pub fn new(target: impl Into<Target>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }
}

/// The reply to [`GenerateFrames`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Generated {
    /// The target's path.
    pub path: String,
    /// Its NodeID.
    pub node_id: Hash,
    /// Its head, unless that is still to be made.
    pub frame_id: Option<String>,
    /// The target's own job, unless it needed none.
    pub job_id: Option<String>,
    /// Whether it had a head already, so that nothing was done.
    pub skipped: bool,
    /// How many calls it took, or would take.
    pub calls: usize,
    /// In the background, whether a process is working the queue off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker_running: Option<bool>,
    /// In a dry run, an estimate of the input of all calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// In a dry run, the calls, in the order that they would be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Vec<PlannedCall>>,
}

/// A call that a dry run foresees.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PlannedCall {
    /// What it is for.
    pub path: String,
    /// An estimate of its input. A folder's is an upper bound.
    pub tokens: u64,
}

#[derive(Serialize)]
pub struct Enqueue {
    pub site: Site,
    pub writer: Writer,
    pub request: GenerateFrames,
}

pub struct Enqueued {
    pub(crate) task: FrameTask,
    /// Children first. The last is the target's own.
    pub jobs: Vec<EventId>,
}
