//! Command + views → events, or a refusal.

use std::time::Duration;

use annal_events::event::{
    Claim, Failure, FailureKind, FailureMessage, JobMove, JobSchedule, Move, Outcome, Priority,
    Resumption,
};
use annal_events::{Event, EventId, Moment, Transaction, Views};
use jiff::Timestamp;
use uuid::Uuid;

use super::schedule::{WorkerCapacity, schedule};
use super::view::{self, ProviderState, Row, VIEW};
use super::{ChangeJobs, JobState, Planned, query};
use crate::command::Decision;
use crate::{Access, Error, ErrorCode, Hint, ProviderError, ProviderLimits, Result};

/// What a worker has beyond its call's timeout, before its job may be taken over.
const GRACE: Duration = Duration::from_secs(10);

fn moved(job: EventId, how: Move) -> Event {
    Event::JobMoved(JobMove { job, how })
}

fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

/// Whoever asks in person for a paused provider's work has presumably mended it.
fn resumption(views: &Views<'_>, provider: &str) -> Result<Option<Event>> {
    let provider_state =
        views.table(&VIEW)?.get::<ProviderState>(&view::providers().text(provider))?;
    Ok(provider_state
        .and_then(|provider_state| provider_state.paused)
        .map(|(paused_by, ..)| Event::ProviderResumed(Resumption { paused_by })))
}

/// How a plan is asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct JobOptions {
    pub priority: Priority,
    pub is_awaited: bool,
    pub skip_failed: bool,
}

/// Queues a plan. Equal requests share a job, at the higher priority. One that ended without a
/// result is queued again under its own id, so the jobs that come after it still wait for it.
pub(crate) fn enqueue(
    txn: &mut Transaction<'_>,
    access: &Access,
    plan: &[Planned],
    output_tokens: u64,
    JobOptions { priority, is_awaited, skip_failed }: JobOptions,
) -> Result<Decision> {
    let mut jobs: Vec<EventId> = Vec::new();
    if let Some(first) = plan.first().filter(|_| is_awaited) {
        let events = resumption(txn.views(), &first.spec.provider)?.into_iter().collect();
        access.append(txn, access.partition(), events)?;
    }
    for chunk in plan.chunks(256) {
        let (views, moment, mut events) = (txn.views(), txn.moment(), Vec::new());
        for Planned { spec, tokens, after } in chunk {
            let equal = view::by_request(view::request_hash(access.partition(), spec)?);
            if let Some(id) = views.table(&VIEW)?.get(&equal)? {
                let job = query::row(views, id)?;
                let starts_afresh =
                    job.state == JobState::Dropped || !job.state.is_open() && !skip_failed;
                events.extend(starts_afresh.then(|| moved(id, Move::Retried)));
                events.extend((job.priority < priority).then(|| moved(id, Move::Raised(priority))));
                jobs.push(id);
            } else {
                let place = JobSchedule {
                    priority,
                    tokens: tokens + output_tokens,
                    after: after.iter().map(|&index| jobs[index]).collect(),
                };
                jobs.push(moment.event(events.len()));
                events.push(Event::JobQueued(place, Some(Box::new(spec.clone()))));
            }
        }
        access.append(txn, access.partition(), events)?;
    }
    Ok(Decision {
        partition: access.partition().map(str::to_owned),
        outcome: Outcome { events: jobs, counts: Vec::new() },
        ..Decision::default()
    })
}

pub(super) fn change(
    txn: &mut Transaction<'_>,
    access: &Access,
    change: &ChangeJobs,
) -> Result<Decision> {
    let applies = |job: &Row| match change.cancel {
        true => job.state.is_open(),
        false => {
            job.state == JobState::Failed || job.state == JobState::Cancelled && change.id.is_some()
        }
    };
    let named = change.id.as_deref().map(|id| query::find(txn.views(), access, id)).transpose()?;
    if let Some(job) = named.as_ref().filter(|job| !applies(job)) {
        let (id, verb) =
            (query::public_id(job.id), if change.cancel { "cancelled" } else { "retried" });
        return Err(Error::new(
            ErrorCode::Conflict,
            format!("job {id} is {}, and cannot be {verb}", job.state),
        )
        .suggest(Hint::ListJobs("states".into())));
    }
    let mut count = 0;
    for job in named.map_or_else(|| query::rows_of(txn.views(), access), |job| Ok(vec![job]))? {
        access.check_write(job.partition.as_deref())?;
        let mut events = Vec::new();
        if !change.cancel && (applies(&job) || job.state.is_open()) {
            events.extend(resumption(txn.views(), &job.provider)?);
        }
        if applies(&job) {
            count += 1;
            events.push(moved(job.id, if change.cancel { Move::Cancelled } else { Move::Retried }));
        }
        access.append(txn, job.partition.as_deref(), events)?;
    }
    Ok(Decision::counted(access, vec![count], Vec::new()))
}

/// What cancels the open jobs of the request's user.
pub(crate) fn cancellations(views: &Views<'_>, access: &Access) -> Result<Vec<Event>> {
    let open = query::rows_of(views, access)?.into_iter().filter(|job| job.state.is_open());
    Ok(open.map(|job| moved(job.id, Move::Cancelled)).collect())
}

/// Ends abandoned attempts, and claims what may start. The outcome is the claimed jobs, and how
/// many jobs failed for good.
pub(super) fn claim(
    txn: &mut Transaction<'_>,
    capacity: &WorkerCapacity,
    worker: Uuid,
) -> Result<Decision> {
    let (access, now) = (&capacity.access, txn.moment().now);
    let limits = |job: &Row| {
        capacity
            .providers
            .get(&job.provider)
            .map(|provider| provider.limits.clone())
            .unwrap_or_default()
    };
    let mut failed = 0;
    for job in schedule(txn.views(), capacity, now.as_microsecond())?.abandoned {
        let error = ProviderError::new(FailureKind::Transient, "its worker died or stalled");
        let (event, will_retry) = failure(&job, &error, &limits(&job), now, Duration::ZERO);
        failed += u64::from(!will_retry);
        access.append(txn, job.partition.as_deref(), vec![event])?;
    }
    let mut claimed = Vec::new();
    for (job, start) in schedule(txn.views(), capacity, now.as_microsecond())?.starts {
        let start = Timestamp::from_microsecond(start).unwrap_or(now);
        let until = later(later(start, limits(&job).timeout), GRACE);
        access.append(
            txn,
            job.partition.as_deref(),
            vec![Event::JobClaimed(Claim { job: job.id, worker, start, until })],
        )?;
        claimed.push(job.id);
    }
    Ok(Decision {
        partition: access.partition().map(str::to_owned),
        outcome: Outcome { events: claimed, counts: vec![failed] },
        ..Decision::default()
    })
}

/// Also says whether the job will be retried.
fn failure(
    job: &Row,
    error: &ProviderError,
    limits: &ProviderLimits,
    now: Timestamp,
    delay: Duration,
) -> (Event, bool) {
    let may_pass = matches!(error.kind, FailureKind::Transient | FailureKind::RateLimited);
    let retry = (may_pass && job.attempts < limits.max_attempts).then(|| later(now, delay));
    let message =
        FailureMessage { message: error.message[..error.message.floor_char_boundary(1000)].into() };
    (
        Event::JobFailed(Failure { job: job.id, kind: error.kind, retry }, Some(Box::new(message))),
        retry.is_some(),
    )
}

/// Refuses unless `claim` is the job's present one. Returns the job's partition.
pub(crate) fn check_claim(
    views: &Views<'_>,
    job: EventId,
    claim: EventId,
) -> Result<Option<String>> {
    let job = views.table(&VIEW)?.get::<Row>(&view::jobs().event(job))?;
    match job.and_then(|job| Some((job.lease?, job.partition))) {
        Some((lease, partition)) if lease.claim == claim => Ok(partition),
        _ => Err(Error::new(ErrorCode::Conflict, "the job has been taken over or cancelled")),
    }
}

/// How an attempt ends without a result.
pub(super) enum Ending {
    Moved(Move),
    Failed { error: ProviderError, limits: ProviderLimits, delay: Duration },
}

/// The outcome counts 1 if the job has failed for good.
pub(super) fn end(
    views: &Views<'_>,
    job: EventId,
    claim: EventId,
    ending: &Ending,
    moment: Moment,
) -> Result<Decision> {
    let partition = check_claim(views, job, claim)?;
    let (event, goes_on) = match ending {
        Ending::Moved(how) => (moved(job, *how), true),
        Ending::Failed { error, limits, delay } => {
            failure(&query::row(views, job)?, error, limits, moment.now, *delay)
        }
    };
    Ok(Decision {
        partition,
        events: vec![event],
        outcome: Outcome { events: Vec::new(), counts: vec![u64::from(!goes_on)] },
        about: Vec::new(),
    })
}
