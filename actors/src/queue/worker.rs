//! A worker: it claims what may start, and runs the attempts side by side.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use annal_events::event::Outcome;
use annal_events::{EventId, Store, Views};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::attempt::{Attempt, AttemptOutcome};
use super::local_jobs::LocalJobs;
use super::schedule::{FirstSeen, Schedule, WorkerCapacity, schedule};
use super::view::{self, VIEW};
use super::{Calls, Work, Worked, decide, query};
use crate::command::{Write, first};
use crate::worker_lock::WorkerLock;
use crate::{Access, Error, ErrorCode, Hint, Result};

/// How often to look for other processes' jobs, and for times that have come.
const POLL: Duration = Duration::from_millis(50);

struct Worker {
    calls: Arc<Calls>,
    write: Write,
    only: Option<Arc<BTreeSet<EventId>>>,
    /// On a replica, unless the worker takes only the jobs that its caller has made from its files.
    local_jobs: Option<LocalJobs>,
    /// Announced once the store exists.
    worker_lock: Option<Arc<WorkerLock>>,
    first_seen: FirstSeen,
    attempts: JoinSet<Result<AttemptOutcome>>,
    stopping: watch::Sender<bool>,
    worked: Worked,
}

pub(super) async fn run(
    calls: Arc<Calls>,
    write: Write,
    Work { request, only, mut stop }: Work,
    mut closing: watch::Receiver<bool>,
) -> Result<Worked> {
    let (store, mut commits) = (write.store().clone(), write.journal.commits());
    let (only, stopping) = (only.map(BTreeSet::from_iter).map(Arc::new), watch::Sender::new(false));
    let mut worker = Worker {
        calls,
        write,
        local_jobs: (only.is_none() && store.has_upstream()).then(LocalJobs::default),
        only,
        worker_lock: None,
        first_seen: FirstSeen::default(),
        attempts: JoinSet::new(),
        stopping,
        worked: Worked::default(),
    };
    let total = match &worker.only {
        Some(only) => Some(only.len() as u64),
        None => Some(worker.remaining()?).filter(|_| !request.follow),
    };
    let mut known_failures = 0;
    // A job whose end could not be logged runs again when its lease is over.
    let is_outlasted = |error: &Error| {
        let is_upstreams = error.code().is_outage() || error.code() == ErrorCode::Diverged;
        request.follow && store.has_upstream() && is_upstreams
    };
    let outcome = loop {
        match worker.step().await {
            Ok(is_pending) if is_pending || request.follow || !worker.attempts.is_empty() => {}
            Err(error) if is_outlasted(&error) => tokio::time::sleep(POLL * 5).await,
            outcome => break outcome.map(drop),
        }
        if request.follow && worker.worked.failed > known_failures {
            known_failures = worker.worked.failed;
            tracing::warn!(
                "jobs have failed; {}",
                Hint::RetryFailedJobs.wording(crate::hint::FrontEnd::Cli)
            );
        }
        request
            .progress
            .report(worker.worked.done + worker.worked.failed + worker.worked.dropped, total);
        let ended = tokio::select! {
            biased;
            _ = &mut stop => break Ok(()),
            _ = closing.wait_for(|closing| *closing) => break Ok(()),
            Some(ended) = worker.attempts.join_next() => Some(ended),
            _ = commits.changed(), if worker.attempts.is_empty() => None,
            () = tokio::time::sleep(POLL) => None,
        };
        let all_ended: Vec<_> = ended
            .into_iter()
            .chain(std::iter::from_fn(|| worker.attempts.try_join_next()))
            .collect();
        let mut errors = all_ended.into_iter().filter_map(|ended| worker.note(ended).err());
        if let Some(error) = errors.find(|error| !is_outlasted(error)) {
            break Err(error);
        }
    };
    // Calls in flight are given up, and their jobs released for the next worker.
    worker.stopping.send_replace(true);
    while let Some(ended) = worker.attempts.join_next().await {
        let _ = worker.note(ended);
    }
    outcome?;
    let paused = store.read(|views| query::paused(views, worker.write.access()))?;
    Ok(Worked { remaining: worker.remaining()?, paused, ..worker.worked })
}

impl Worker {
    fn capacity(&self, dead: BTreeSet<uuid::Uuid>) -> WorkerCapacity {
        WorkerCapacity {
            access: self.write.access().clone(),
            providers: self.calls.providers.clone(),
            only: self.only.clone(),
            dead,
            first_seen: self.first_seen.clone(),
        }
    }

    fn remaining(&self) -> Result<u64> {
        let capacity = self.capacity(BTreeSet::new());
        self.write.store().read(|views| {
            let mut count = 0;
            for row in views.table(&VIEW)?.scan(&view::all_queued())? {
                count += u64::from(capacity.wants(&query::row(views, row?.last_event()?)?));
            }
            Ok(count)
        })
    }

    fn note(
        &mut self,
        ended: std::result::Result<Result<AttemptOutcome>, tokio::task::JoinError>,
    ) -> Result<()> {
        *match ended.map_err(|error| annal_events::StoreError::Panicked(error.to_string()))?? {
            AttemptOutcome::Done => &mut self.worked.done,
            AttemptOutcome::Failed => &mut self.worked.failed,
            AttemptOutcome::Dropped => &mut self.worked.dropped,
            AttemptOutcome::Open => return Ok(()),
        } += 1;
        Ok(())
    }

    /// Starts what may start. Returns whether anything is left to wait for.
    async fn step(&mut self) -> Result<bool> {
        let (store, calls) = (self.write.store(), self.calls.clone());
        if !store.exists() {
            return Ok(false);
        }
        let worker_lock = match &self.worker_lock {
            Some(worker_lock) => worker_lock.clone(),
            None => self
                .worker_lock
                .insert(
                    WorkerLock::announce(store.dir(), uuid::Uuid::now_v7(), self.only.is_none())?
                        .into(),
                )
                .clone(),
        };
        let worker = worker_lock.id;

        // A look at a snapshot first, so that an idle worker never takes the write lock.
        let (mut capacity, mut local_jobs) =
            (self.capacity(BTreeSet::new()), self.local_jobs.clone());
        let look = move |store: &Store, views: &Views<'_>, _: &Access| {
            capacity.dead = query::workers(views, capacity.providers.keys())?;
            capacity.dead.retain(|&other| worker_lock.is_dead(store, other));
            if let Some(local_jobs) = &mut local_jobs {
                local_jobs.refresh(views, store.dir(), &calls)?;
                capacity.only = Some(local_jobs.jobs.clone());
            }
            let now = views.log().head()?.next_time(store.now()).as_microsecond();
            let schedule = schedule(views, &capacity, now)?;
            // A tokenizer loads at first use. After a claim, that would make calls bunch up.
            if schedule.starts.iter().any(|(job, _)| job.tokens > 0) {
                calls.tokenizer.count(".");
            }
            Ok((schedule, Arc::new(capacity), local_jobs))
        };
        let (Schedule { abandoned, starts, is_pending }, capacity, local_jobs) =
            self.write.read(look).await?;
        self.local_jobs = local_jobs;
        if abandoned.is_empty() && starts.is_empty() {
            return Ok(is_pending);
        }

        let reply = |views: &Views<'_>, outcome: &Outcome| {
            let claimed = outcome
                .events
                .iter()
                .map(|&job| Ok((query::row(views, job)?, query::spec(views, job)?)));
            Ok((claimed.collect::<Result<Vec<_>>>()?, first(&outcome.counts)?))
        };
        let (claimed, failed) =
            self.write.transact(move |txn, _| decide::claim(txn, &capacity, worker), reply).await?;
        self.worked.failed += failed;
        for (job, spec) in claimed {
            let attempt =
                Attempt { calls: self.calls.clone(), write: self.write.clone(), job, spec };
            self.attempts.spawn_local(attempt.run(self.stopping.subscribe()));
        }
        Ok(true)
    }
}
