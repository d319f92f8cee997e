//! The `queue` view: jobs by state, and what each provider's limits have been spent on.

use annal_events::event::{
    Claim, Failure, FailureKind, JobSchedule, JobSpec, Move, Priority, Stage, Task,
};
use annal_events::{Event, EventId, Hash, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::JobState;
use crate::partition;

pub(crate) static VIEW: View = View { name: "queue", fold };

pub(crate) const MINUTE: i64 = 60_000_000;

/// Then a job → its [`Row`].
pub(crate) fn jobs() -> Key {
    Key::new(0)
}

/// Then a job, for each of a partition's.
pub(crate) fn of_partition(partition: Option<&str>) -> Key {
    Key::new(1).optional(partition)
}

/// The queued jobs of all providers.
pub(crate) fn all_queued() -> Key {
    Key::new(2)
}

/// Then a priority, highest first, and a job.
pub(crate) fn queued(provider: &str) -> Key {
    all_queued().text(provider)
}

/// Then a job.
pub(crate) fn running(provider: &str) -> Key {
    Key::new(3).text(provider)
}

/// A [`request_hash`] → the job for it, until that is done.
pub(crate) fn by_request(request: Hash) -> Key {
    Key::new(4).bytes(request.as_bytes())
}

/// Then a provider → its [`ProviderState`].
pub(crate) fn providers() -> Key {
    Key::new(5)
}

/// Then a start and a claim → that start and the call's tokens, for about the last minute.
pub(crate) fn spent(provider: &str) -> Key {
    all_spent().text(provider)
}

fn all_spent() -> Key {
    Key::new(6)
}

/// Then the event of each failed attempt → its job and its partition.
pub(crate) fn failures() -> Key {
    Key::new(7)
}

/// Then each job of a project, or of one of its users.
pub(crate) fn of_project(project: Option<&str>) -> Key {
    Key::new(8).optional(project)
}

/// Equal for equal requests. A lesson is the same whichever memories are like it now.
pub(crate) fn request_hash(partition: Option<&str>, spec: &JobSpec) -> Result<Hash> {
    let mut spec = std::borrow::Cow::Borrowed(spec);
    if matches!(spec.task, Task::Learn(_))
        && let Task::Learn(task) = &mut spec.to_mut().task
    {
        task.known.clear();
    }
    Ok(Hash::of(rmp_serde::to_vec(&(partition, spec))?))
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Row {
    pub id: EventId,
    pub partition: Option<String>,
    pub provider: String,
    pub request: Hash,
    pub state: JobState,
    pub priority: Priority,
    pub tokens: u64,
    pub after: Vec<EventId>,
    pub attempts: u32,
    pub created: i64,
    pub not_before: Wait,
    pub lease: Option<Lease>,
    /// The event of its last failure.
    pub failure: Option<(EventId, FailureKind)>,
    /// The event that completed it.
    pub result: Option<EventId>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub claim: EventId,
    pub worker: Uuid,
    pub start: i64,
    pub until: i64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Wait {
    since: i64,
    pub until: i64,
}

impl Wait {
    /// When it ends. One that has not begun was set by a clock that was ahead, and is void.
    pub(super) fn end(self, now: i64) -> i64 {
        if self.since > now { now } else { self.until }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ProviderState {
    pub name: String,
    pub last_start: Option<i64>,
    /// It has asked for no calls meanwhile.
    pub held: Wait,
    /// The job whose failure paused it, and that failure's event.
    pub paused: Option<(EventId, EventId, FailureKind)>,
}

impl Row {
    fn index_key(&self) -> Option<Key> {
        match self.state {
            JobState::Queued => {
                Some(queued(&self.provider).bytes(&[!(self.priority as u8)]).event(self.id))
            }
            JobState::Running => Some(running(&self.provider).event(self.id)),
            _ => None,
        }
    }

    fn store(&self, table: &mut Table<'_>) -> Result<()> {
        if let Some(key) = self.index_key() {
            table.put(&key, &())?;
        }
        match self.state {
            JobState::Done => table.delete(&by_request(self.request))?,
            _ => table.put(&by_request(self.request), &self.id)?,
        }
        table.put(&jobs().event(self.id), self)
    }
}

/// Changes a job, with its indexes.
fn change(
    table: &mut Table<'_>,
    job: EventId,
    edit: impl FnOnce(&mut Table<'_>, &mut Row) -> Result<()>,
) -> Result<()> {
    let Some(mut row) = table.get::<Row>(&jobs().event(job))? else {
        return Ok(());
    };
    row.index_key().map_or(Ok(()), |key| table.delete(&key))?;
    edit(table, &mut row)?;
    row.lease.take_if(|_| row.state != JobState::Running);
    row.store(table)
}

fn change_provider(
    table: &mut Table<'_>,
    provider: &str,
    edit: impl FnOnce(&mut ProviderState),
) -> Result<()> {
    let key = providers().text(provider);
    let mut provider_state = table
        .get(&key)?
        .unwrap_or(ProviderState { name: provider.into(), ..ProviderState::default() });
    edit(&mut provider_state);
    table.put(&key, &provider_state)
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    for (id, event) in record.events() {
        match event {
            Event::JobQueued(place, Some(spec)) => queue(table, record, id, place, spec)?,
            Event::JobClaimed(claim) => {
                change(table, claim.job, |table, job| claimed(table, job, id, claim))?
            }
            Event::JobFailed(failure, _) => {
                table.put(&failures().event(id), &(failure.job, &record.project))?;
                change(table, failure.job, |table, job| {
                    failed(table, job, id, failure, record.time.as_microsecond())
                })?;
            }
            Event::ProjectErased(it) if it.stage == Stage::Started => {
                erase_project(table, record.project.as_deref())?
            }
            Event::JobMoved(moved) => change(table, moved.job, |_, job| {
                match moved.how {
                    Move::Raised(priority) => job.priority = priority,
                    Move::Released => {
                        (job.state, job.attempts) =
                            (JobState::Queued, job.attempts.saturating_sub(1))
                    }
                    Move::Retried => {
                        (job.state, job.attempts, job.not_before) =
                            (JobState::Queued, 0, Wait::default());
                        job.failure = None;
                    }
                    Move::Cancelled => job.state = JobState::Cancelled,
                    Move::Dropped => job.state = JobState::Dropped,
                }
                Ok(())
            })?,
            Event::ProviderResumed(resumed) => {
                change(table, resumed.paused_by, |table, job| {
                    change_provider(table, &job.provider, |provider_state| {
                        provider_state.paused = None
                    })
                })?;
            }
            Event::Summarised(links, _) => complete(table, links.job, id, links.used)?,
            Event::Learned(it) => it.job.map_or(Ok(()), |job| complete(table, job, id, it.used))?,
            Event::FrameAdded(links, _) => {
                links.job.map_or(Ok(()), |job| complete(table, job, id, links.used))?
            }
            _ => {}
        }
    }
    Ok(())
}

/// A replay does not see the project's jobs, nor what they did to their providers. So that it ends
/// with the same rows, every provider starts afresh.
fn erase_project(table: &mut Table<'_>, project: Option<&str>) -> Result<()> {
    for job in table.events_under(&of_project(project))? {
        if let Some(row) = table.get::<Row>(&jobs().event(job))? {
            row.index_key().map_or(Ok(()), |key| table.delete(&key))?;
            table.delete(&by_request(row.request))?;
            table.delete(&of_partition(row.partition.as_deref()).event(job))?;
            table.delete(&jobs().event(job))?;
        }
    }
    [of_project(project), providers(), all_spent()].iter().try_for_each(|it| table.delete_all(it))
}

fn queue(
    table: &mut Table<'_>,
    record: &Record,
    id: EventId,
    place: &JobSchedule,
    spec: &JobSpec,
) -> Result<()> {
    table.put(&of_partition(record.project.as_deref()).event(id), &())?;
    table.put(&of_project(partition::project(record.project.as_deref())).event(id), &())?;
    let row = Row {
        id,
        partition: record.project.clone(),
        provider: spec.provider.clone(),
        request: request_hash(record.project.as_deref(), spec)?,
        state: JobState::Queued,
        priority: place.priority,
        tokens: place.tokens,
        after: place.after.clone(),
        attempts: 0,
        created: record.time.as_microsecond(),
        not_before: Wait::default(),
        lease: None,
        failure: None,
        result: None,
    };
    row.store(table)
}

fn claimed(table: &mut Table<'_>, job: &mut Row, id: EventId, claim: &Claim) -> Result<()> {
    let start = claim.start.as_microsecond();
    (job.state, job.attempts) = (JobState::Running, job.attempts + 1);
    job.lease =
        Some(Lease { claim: id, worker: claim.worker, start, until: claim.until.as_microsecond() });
    if job.tokens > 0 {
        let spent = spent(&job.provider);
        table.delete_between(&spent, &spent.clone().signed(start - 2 * MINUTE))?;
        table.put(&spent.signed(start).event(id), &(start, job.tokens))?;
    }
    change_provider(table, &job.provider, |provider_state| {
        // A start that is far ahead of this one is from a wrong clock.
        let last = provider_state.last_start.filter(|&last| last < start + MINUTE);
        provider_state.last_start = last.max(Some(start))
    })
}

fn failed(
    table: &mut Table<'_>,
    job: &mut Row,
    id: EventId,
    failure: &Failure,
    now: i64,
) -> Result<()> {
    job.failure = Some((id, failure.kind));
    job.state = if failure.retry.is_some() { JobState::Queued } else { JobState::Failed };
    job.not_before = Wait { since: now, until: failure.retry.map_or(0, |at| at.as_microsecond()) };
    change_provider(table, &job.provider, |provider_state| match failure.kind {
        FailureKind::RateLimited => {
            provider_state.held =
                Wait { since: now, until: provider_state.held.end(now).max(job.not_before.until) }
        }
        FailureKind::Unauthorized | FailureKind::OutOfQuota => {
            provider_state.paused = Some((job.id, id, failure.kind))
        }
        _ => {}
    })
}

fn complete(table: &mut Table<'_>, job: EventId, result: EventId, used: Option<u64>) -> Result<()> {
    change(table, job, |table, job| {
        (job.state, job.result) = (JobState::Done, Some(result));
        match job.lease.zip(used).filter(|_| job.tokens > 0) {
            Some((lease, used)) => table.put(
                &spent(&job.provider).signed(lease.start).event(lease.claim),
                &(lease.start, used),
            ),
            None => Ok(()),
        }
    })
}
