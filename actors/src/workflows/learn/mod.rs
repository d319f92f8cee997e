//! Learning: a writer distils a session's new entries into memories, through the queue.
//!
//! A *lesson* is as many entries as fit one call. `plan` chooses them and the memories that are like
//! them, `material` is what the writer is shown, `reply` is the form of its answer, and `finish` stores
//! that in the commit that also completes the job and marks the entries as learned from.
//!
//! Two things keep it from feeding on itself: the writer is shown only what a user or a model said, less
//! any context in that, and a memory is stored only if the entries that it cites have its words.

mod finish;
mod material;
mod plan;
mod reply;

use annal_events::event::{FailureKind, Lesson};
use annal_events::{Event, EventId, Views};
pub(crate) use finish::FinishLesson;
pub(super) use finish::finish;
pub(super) use material::gather;
pub(super) use plan::enqueue;
pub use plan::{EnqueueLesson, IdleSession, idle_sessions};
pub(super) use reply::parse;
use serde::Serialize;

use crate::memory::{self, OtherMemory};
use crate::queue::JobState;
use crate::queue::query::{job, paused, row};
use crate::{Access, Error, ErrorCode, Hint, Result};

/// What was learned from a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Learned {
    /// How many entries were new.
    pub entries: u64,
    /// The memories that were added.
    pub created: Vec<OtherMemory>,
    /// Those whose places they took.
    pub superseded: Vec<OtherMemory>,
    /// The job that was left for a worker, since a caller that is bound to a user can run none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<String>,
}

fn add_lesson(views: &Views<'_>, lesson: &Lesson, learned: &mut Learned) -> Result<()> {
    for (subjects, list) in
        [(&lesson.created, &mut learned.created), (&lesson.superseded, &mut learned.superseded)]
    {
        for &subject in subjects {
            list.extend(memory::by_subject(views, subject)?.map(OtherMemory::new));
        }
    }
    Ok(())
}

/// Adds what a job has learned, once a worker has had its go at it. Refuses if that failed.
pub fn add_outcome(
    views: &Views<'_>,
    access: &Access,
    id: EventId,
    mut learned: Learned,
) -> Result<Learned> {
    let row = row(views, id)?;
    if let Some(result) = row.result
        && let Some(Event::Learned(lesson)) =
            views.log().record(result.position())?.events.get(result.index())
    {
        add_lesson(views, lesson, &mut learned)?;
    }
    let pause = paused(views, access)?.into_iter().find(|it| it.provider == row.provider);
    let (failure, job) = (row.failure.map(|(_, kind)| kind), job(views, row)?);
    let (kind, why) = match (job.state, pause) {
        (JobState::Done | JobState::Dropped, _) => return Ok(learned),
        (JobState::Queued, Some(pause)) => (Some(pause.kind), pause.error),
        (state, _) => (failure, job.error.unwrap_or_else(|| format!("its job is {state}"))),
    };
    let code = match kind {
        Some(FailureKind::Unauthorized) => ErrorCode::Unauthorized,
        Some(FailureKind::RateLimited | FailureKind::OutOfQuota) => ErrorCode::RateLimited,
        _ => ErrorCode::ProviderFailed,
    };
    let message = format!("nothing was learned from {} in job {}: {why}", job.provider, job.id);
    Err(Error::new(code, message).suggest(Hint::ListJobs("errors".into())))
}
