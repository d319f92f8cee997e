//! The reply to a request for frames.

use std::path::Path;

use annal_events::Views;
use annal_events::event::{FailureKind, FrameTask};

use super::Planning;
use crate::frames::{self, Enqueue, Enqueued, Generated, PlannedCall};
use crate::queue::query::{job, paused, public_id, row};
use crate::queue::{JobState, NO_ROOM_FOR_TEXT, Planned, has_worker};
use crate::{Access, Error, ErrorCode, Hint, Result};

fn generated(
    views: &Views<'_>,
    access: &Access,
    task: &FrameTask,
    calls: usize,
    has_head: bool,
) -> Result<Generated> {
    let head = frames::head_for(views, access.project(), task)?.filter(|_| has_head);
    Ok(Generated {
        path: task.path.clone(),
        node_id: task.node.id,
        frame_id: head.map(|head| frames::frame_id(views, head)).transpose()?,
        job_id: None,
        skipped: calls == 0,
        calls,
        worker_running: None,
        tokens: None,
        plan: None,
    })
}

impl Planning {
    /// A dry run.
    pub fn preview(
        &self,
        views: &Views<'_>,
        access: &Access,
        store: &Path,
        enqueue: &Enqueue,
    ) -> Result<Generated> {
        let (task, plan) = self.plan(views, access, store, enqueue)?;
        let call = |planned: Planned| PlannedCall {
            path: planned.spec.task.path().into(),
            tokens: planned.tokens,
        };
        let plan: Vec<_> = plan.into_iter().map(call).collect();
        let reply = generated(views, access, &task, plan.len(), plan.is_empty())?;
        Ok(Generated {
            tokens: Some(plan.iter().map(|call| call.tokens).sum()),
            plan: Some(plan),
            ..reply
        })
    }
}

/// The reply to a request whose jobs have been queued and, unless in the `background`, waited for.
pub fn conclude(
    views: &Views<'_>,
    access: &Access,
    store: &Path,
    Enqueued { task, jobs }: &Enqueued,
    background: bool,
) -> Result<Generated> {
    let own = jobs.last().map(|&job| row(views, job)).transpose()?;
    let has_ended_well = own.as_ref().is_none_or(|own| {
        own.state == JobState::Done || own.state == JobState::Dropped && !task.force
    });
    let reply = Generated {
        job_id: jobs.last().copied().map(public_id),
        worker_running: background.then(|| has_worker(store)),
        ..generated(views, access, task, jobs.len(), has_ended_well)?
    };
    if background || reply.frame_id.is_some() {
        return Ok(reply);
    }
    // The first job that did not end well is the cause. Its folders only follow from it.
    for &id in jobs {
        let row = row(views, id)?;
        let pause =
            paused(views, access)?.into_iter().find(|paused| paused.provider == row.provider);
        let (state, failure, job) = (row.state, row.failure, job(views, row)?);
        let path = job.path.unwrap_or_default();
        let (kind, why) = match (state, failure, pause) {
            (JobState::Failed, Some((_, kind)), _) => (kind, job.error.unwrap_or_default()),
            (JobState::Queued, _, Some(pause)) => (pause.kind, pause.error),
            (JobState::Done, ..) => continue,
            (JobState::Dropped, ..) if Some(&id) != jobs.last() => continue,
            (JobState::Dropped, ..) => {
                return Err(Error::new(
                    ErrorCode::Conflict,
                    format!("{path} has changed since its frame was asked for"),
                )
                .with_hint("ask again, by its path"));
            }
            _ => {
                return Err(Error::new(
                    ErrorCode::Conflict,
                    format!("the job for {path} is {state}"),
                )
                .suggest(Hint::ListJobs("jobs".into())));
            }
        };
        let code = match kind {
            FailureKind::Unauthorized => ErrorCode::Unauthorized,
            FailureKind::RateLimited | FailureKind::OutOfQuota => ErrorCode::RateLimited,
            _ => ErrorCode::ProviderFailed,
        };
        let error = Error::new(code, format!("no frame for {path} from {}: {why}", job.provider));
        return Err(match kind {
            FailureKind::OutOfQuota => error.suggest(Hint::CheckQuotaAndRetry),
            _ if why.starts_with(NO_ROOM_FOR_TEXT) => error.suggest(Hint::RaiseOutputLimit),
            _ => error,
        });
    }
    Ok(reply)
}
