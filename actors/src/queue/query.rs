//! Reading jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use annal_events::event::{
    FailureKind, FailureMessage, FrameBody, JobSpec, LearnTask, Priority, SessionName, Task,
};
use annal_events::{EventId, Hash, Key, StoreError, Views, words};
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::view::{self, ProviderState, Row, VIEW};
use super::{ListJobs, has_worker};
use crate::{Access, Error, Hint, Result, users};

words! {
    /// Where a job stands.
    #[non_exhaustive]
    pub enum JobState as "job state" {
        /// It waits for its turn, or for its next attempt.
        Queued = "queued",
        /// A worker has claimed it.
        Running = "running",
        /// It has its result.
        Done = "done",
        /// Its attempts are used up, or could never succeed.
        Failed = "failed",
        /// A caller cancelled it.
        Cancelled = "cancelled",
        /// Its content changed first, or its result came from elsewhere.
        Dropped = "dropped",
    }
}

words! {
    /// What a job's writer is asked for.
    #[non_exhaustive]
    pub enum JobKind as "job kind" {
        /// A frame for a file or a folder.
        Frame = "frame",
        /// A summary of a session's entries.
        Summary = "summary",
        /// The memories that are to be learned from a session's entries.
        Lesson = "lesson",
    }
}

impl JobState {
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

/// A call to a provider that has been asked for.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Job {
    /// Its id.
    pub id: String,
    /// What it makes.
    pub kind: JobKind,
    /// Where it stands.
    pub state: JobState,
    /// How often it has been tried, by any process.
    pub attempts: u32,
    /// How soon it runs.
    pub priority: Priority,
    /// Its project.
    pub project_id: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// The path that it makes a frame for.
    pub path: Option<String>,
    /// The node at that path when it was asked for.
    pub node_id: Option<Hash>,
    /// The type of that frame.
    pub frame_type: Option<String>,
    /// The session whose entries it summarises or learns from instead.
    pub session: Option<String>,
    /// Its writer.
    pub writer: String,
    /// Its provider.
    pub provider: String,
    /// When it was asked for.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub created_at: Timestamp,
    /// When it will be tried again.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub retry_at: Option<Timestamp>,
    /// Why its last attempt failed.
    pub error: Option<String>,
    /// The frame that it made.
    pub frame_id: Option<String>,
}

/// A provider that is not called until someone retries, or asks for a frame and waits.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PausedProvider {
    /// Its name.
    pub provider: String,
    /// What paused it.
    pub kind: FailureKind,
    /// What it said.
    pub error: String,
}

/// The reply to [`ListJobs`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct JobPage {
    /// Newest first.
    pub jobs: Vec<Job>,
    /// How many jobs are in each state, whatever the filter.
    pub counts: BTreeMap<JobState, u64>,
    /// The providers that are paused.
    pub paused: Vec<PausedProvider>,
    /// Whether a process is working the queue off.
    pub worker_running: bool,
}

pub fn public_id(job: EventId) -> String {
    format!("j{job}")
}

pub(crate) fn row(views: &Views<'_>, job: EventId) -> Result<Row> {
    views
        .table(&VIEW)?
        .get(&view::jobs().event(job))?
        .ok_or_else(|| Error::not_found("job", &public_id(job)))
}

pub(crate) fn spec(views: &Views<'_>, job: EventId) -> Result<JobSpec> {
    Ok(views
        .log()
        .payload(job)?
        .ok_or_else(|| StoreError::Damaged(format!("the payload of job {job} is gone")))?)
}

/// Whether an equal request has a job to share.
pub(crate) fn has_job(views: &Views<'_>, partition: Option<&str>, spec: &JobSpec) -> Result<bool> {
    let equal = view::by_request(view::request_hash(partition, spec)?);
    Ok(views.table(&VIEW)?.get::<EventId>(&equal)?.is_some())
}

/// The jobs of the request's user, or else of its project and all users of that.
fn listed(access: &Access) -> Key {
    match access.user() {
        Some(_) => view::of_partition(access.partition()),
        None => view::of_project(access.project()),
    }
}

/// Those of them whose users have not been erased.
pub(crate) fn rows_of(views: &Views<'_>, access: &Access) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for key in views.table(&VIEW)?.scan(&listed(access))? {
        rows.extend(kept(views, row(views, key?.last_event()?)?)?);
    }
    Ok(rows)
}

/// An erased user's jobs keep their rows, which hold nothing of the user.
fn kept(views: &Views<'_>, row: Row) -> Result<Option<Row>> {
    Ok((!users::is_erased(views, row.partition.as_deref(), row.id.position())?).then_some(row))
}

/// A provider's message that has not been erased.
pub(crate) struct LoggedFailure {
    pub event: EventId,
    pub job: EventId,
    pub partition: Option<String>,
}

pub(crate) fn failures(views: &Views<'_>) -> Result<Vec<LoggedFailure>> {
    let mut all = Vec::new();
    for row in views.table(&VIEW)?.scan(&view::failures())? {
        let row = row?;
        let (event, (job, partition)) = (row.last_event()?, row.value()?);
        all.extend(views.log().has_payload(event)?.then_some(LoggedFailure {
            event,
            job,
            partition,
        }));
    }
    Ok(all)
}

pub(crate) fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<Row> {
    let job = id.strip_prefix('j').and_then(|job| job.parse().ok());
    let row = job
        .map(|job| views.table(&VIEW)?.get::<Row>(&view::jobs().event(job)))
        .transpose()?
        .flatten();
    let row = row.map(|row| kept(views, row)).transpose()?.flatten();
    row.filter(|row| access.lists(row.partition.as_deref()))
        .ok_or_else(|| Error::not_found("job", id).suggest(Hint::ListJobs("ids".into())))
}

/// The workers that hold claims.
pub(crate) fn workers<'a>(
    views: &Views<'_>,
    providers: impl Iterator<Item = &'a String>,
) -> Result<BTreeSet<Uuid>> {
    let mut workers = BTreeSet::new();
    for provider in providers {
        for key in views.table(&VIEW)?.scan(&view::running(provider))? {
            workers.extend(row(views, key?.last_event()?)?.lease.map(|lease| lease.worker));
        }
    }
    Ok(workers)
}

pub(crate) fn message(views: &Views<'_>, failure: EventId) -> Result<String> {
    Ok(views
        .log()
        .payload::<FailureMessage>(failure)?
        .map_or("[erased]".into(), |failure| failure.message))
}

/// Providers are shared, but what one said about another project's job is not.
pub(crate) fn paused(views: &Views<'_>, access: &Access) -> Result<Vec<PausedProvider>> {
    let mut paused = Vec::new();
    for provider_state in views.table(&VIEW)?.scan(&view::providers())? {
        let ProviderState { name: provider, paused: Some((job, failure, kind)), .. } =
            provider_state?.value()?
        else {
            continue;
        };
        let error = if access.may_read(row(views, job)?.partition.as_deref()) {
            message(views, failure)?
        } else {
            kind.to_string()
        };
        paused.push(PausedProvider { provider, kind, error });
    }
    Ok(paused)
}

pub(crate) fn job(views: &Views<'_>, row: Row) -> Result<Job> {
    let JobSpec { writer, provider, task, .. } = spec(views, row.id)?;
    let kind = match &task {
        Task::Frame(_) => JobKind::Frame,
        Task::Summary(_) => JobKind::Summary,
        Task::Learn(_) => JobKind::Lesson,
    };
    let (task, session) = match task {
        Task::Frame(task) => (Some(task), None),
        Task::Summary(span) | Task::Learn(LearnTask { span, .. }) => {
            (None, views.log().payload::<SessionName>(span.session)?.map(|name| name.id))
        }
    };
    let time = |microseconds| Timestamp::from_microsecond(microseconds).unwrap_or_default();
    let [project_id, user_id] = users::ids_of(views, row.partition.as_deref())?;
    Ok(Job {
        id: public_id(row.id),
        kind,
        state: row.state,
        attempts: row.attempts,
        priority: row.priority,
        project_id,
        user_id,
        path: task.as_ref().map(|task| task.path.clone()),
        node_id: task.as_ref().map(|task| task.node.id),
        frame_type: task.as_ref().map(|task| task.frame_type.clone()),
        session,
        writer,
        provider,
        created_at: time(row.created),
        retry_at: (row.state == JobState::Queued && row.not_before.until > 0)
            .then(|| time(row.not_before.until)),
        error: row
            .failure
            .filter(|_| row.state != JobState::Done)
            .map(|(failure, _)| message(views, failure))
            .transpose()?,
        frame_id: match row.result.filter(|_| task.is_some()) {
            Some(frame) => views.log().payload::<FrameBody>(frame)?.map(|frame| frame.id),
            None => None,
        },
    })
}

pub fn show(views: &Views<'_>, access: &Access, id: &str) -> Result<Job> {
    job(views, find(views, access, id)?)
}

pub fn list(
    views: &Views<'_>,
    access: &Access,
    store: &Path,
    request: &ListJobs,
) -> Result<JobPage> {
    let prefix = match request.all_projects {
        true => access.check_unbound("list all projects").map(|()| view::jobs())?,
        false => listed(access),
    };
    let (mut jobs, mut counts) = (Vec::new(), BTreeMap::new());
    for key in views.table(&VIEW)?.scan(&prefix)?.rev() {
        let Some(row) = kept(views, row(views, key?.last_event()?)?)? else { continue };
        *counts.entry(row.state).or_default() += 1;
        if jobs.len() < request.limit.unwrap_or(100)
            && (request.states.is_empty() || request.states.contains(&row.state))
        {
            jobs.push(job(views, row)?);
        }
    }
    Ok(JobPage { jobs, counts, paused: paused(views, access)?, worker_running: has_worker(store) })
}
