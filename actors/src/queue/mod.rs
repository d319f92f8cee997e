//! The `GenerationQueue` actor: jobs that survive any crash, and the workers that run them.
//!
//! Workers of any number of processes share the jobs, and are kept apart by *fencing*. Before it
//! calls a provider, a worker logs a claim on the job, with a lease. If the worker dies or its lease
//! runs out, another takes the job over with a claim of its own. The first may only have stalled,
//! and may still come back with an answer. So whatever ends an attempt names its claim, and is
//! refused inside the transaction unless that is still the job's. A job can thus be called for
//! twice, but never gets two results.

mod attempt;
mod decide;
mod local_jobs;
pub(crate) mod query;
mod reply;
mod request;
mod runner;
mod schedule;
mod view;
mod worker;

use std::sync::Arc;

use annal_events::{Journal, StoreError};
use tokio::sync::watch;

pub use crate::worker_lock::has_worker;
pub(crate) use decide::{JobOptions, cancellations, check_claim, enqueue};
pub(crate) use query::has_job;
pub use query::{Job, JobKind, JobPage, JobState, PausedProvider, list, public_id, show};
pub(crate) use reply::NO_ROOM_FOR_TEXT;
pub(crate) use request::Planned;
pub use request::{ChangeJobs, JobsChanged, ListJobs, Work, WorkQueue, Worked};
pub(crate) use runner::{Answer, TaskRunner};
pub(crate) use view::VIEW;

use crate::command::{Reply, Write, commands, first};
use crate::{Providers, Tokenizer};

pub struct GenerationQueue {
    journal: Journal,
    calls: Arc<Calls>,
    /// Set when the engine closes. Each running worker holds a receiver.
    closing: watch::Sender<bool>,
}

/// What the queue's workers share to make their calls.
struct Calls {
    providers: Providers,
    tokenizer: Arc<dyn Tokenizer>,
    runner: TaskRunner,
}

commands!(GenerationQueue {
    "change_jobs": ChangeJobs => JobsChanged = Self::change,
    "work": Work => Worked = Self::work,
});

impl GenerationQueue {
    pub(crate) fn new(
        journal: Journal,
        providers: Providers,
        tokenizer: Arc<dyn Tokenizer>,
        runner: TaskRunner,
    ) -> Self {
        let calls = Arc::new(Calls { providers, tokenizer, runner });
        Self { journal, calls, closing: watch::Sender::new(false) }
    }

    fn change(&mut self, write: Write, change: ChangeJobs) -> Reply<JobsChanged> {
        write.transact(
            move |txn, access| decide::change(txn, access, &change),
            |_, outcome| Ok(JobsChanged { jobs: first(&outcome.counts)? }),
        )
    }

    fn work(&mut self, write: Write, work: Work) -> Reply<Worked> {
        if *self.closing.borrow() {
            return Box::pin(async { Err(StoreError::Closed.into()) });
        }
        Box::pin(worker::run(self.calls.clone(), write, work, self.closing.subscribe()))
    }
}

/// Stops the workers and admits no more. It is answered once they have released their jobs.
pub(crate) struct StopWorkers;

impl actix::Message for StopWorkers {
    type Result = ();
}

impl actix::Handler<StopWorkers> for GenerationQueue {
    type Result = actix::ResponseFuture<()>;

    fn handle(&mut self, _: StopWorkers, _: &mut Self::Context) -> Self::Result {
        let closing = self.closing.clone();
        closing.send_replace(true);
        Box::pin(async move { closing.closed().await })
    }
}
