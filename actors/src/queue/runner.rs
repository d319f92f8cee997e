//! How the queue runs tasks without understanding them.

use std::path::Path;

use annal_events::event::{JobSpec, Task};
use annal_events::{EventId, Views};

use crate::command::{Reply, Write};
use crate::{Completion, Material, Prompt, Result, Tokenizer};

/// The steps of a job that depend on what its task is. Each is given the job's partition.
pub(crate) struct TaskRunner {
    /// What to show the provider, within so many tokens unless it counts none.
    pub gather: Gather,
    /// Whether this machine, whose store is in that folder, has what the task is about.
    pub is_local: fn(&Views<'_>, &Path, Option<&str>, &Task) -> Result<bool>,
    /// Says what is wrong with a reply that has to have a certain form.
    pub check: fn(&Task, &str) -> Result<(), String>,
    /// Logs the result, in the event that also completes the job.
    pub finish: Box<dyn Fn(Write, Answer) -> Reply<()> + Send + Sync>,
}

type Gather = fn(&Views<'_>, Option<&str>, &Task, &dyn Tokenizer, Option<u64>) -> Result<Material>;

/// What a provider has made of a job.
pub(crate) struct Answer {
    pub job: EventId,
    pub claim: EventId,
    pub partition: Option<String>,
    pub spec: JobSpec,
    pub model: String,
    pub prompt: std::sync::Arc<Prompt>,
    pub completion: Completion,
    /// The events whose payloads the prompt was made from.
    pub sources: Vec<EventId>,
    pub is_input_cut: bool,
}
