//! The `GenerationQueue` actor: jobs that survive any crash, and the workers that run them.

mod at_hand;
mod attempt;
mod decide;
mod limiter;
mod presence;
pub(crate) mod query;
mod request;
mod runner;
mod schedule;
mod view;
mod worker;

use std::sync::Arc;

use annal_events::{Journal, StoreError};
use tokio::sync::watch;

pub(crate) use decide::{Terms, check_claim, enqueue};
pub use presence::has_worker;
pub(crate) use query::has_job;
pub use query::{Job, JobPage, JobState, PausedProvider, list, show};
pub(crate) use request::Planned;
pub use request::{ChangeJobs, JobsChanged, ListJobs, Work, WorkQueue, Worked};
pub(crate) use runner::{Answer, TaskRunner};
pub(crate) use view::VIEW;

use crate::command::{Reply, Write, commands, count};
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
    limiters: limiter::Limiters,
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
        let limiters = limiter::Limiters::new(&providers);
        let calls = Arc::new(Calls { providers, limiters, tokenizer, runner });
        Self { journal, calls, closing: watch::Sender::new(false) }
    }

    fn change(&mut self, write: Write, change: ChangeJobs) -> Reply<JobsChanged> {
        write.transact(
            move |txn, access| decide::change(txn, access, &change),
            |_, outcome| Ok(JobsChanged { jobs: count(outcome)? }),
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
