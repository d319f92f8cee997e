//! The `GenerationQueue` actor: jobs that survive any crash, and the workers that run them.

mod at_hand;
mod attempt;
mod decide;
mod limiter;
mod presence;
pub(crate) mod query;
mod request;
mod schedule;
mod view;
mod worker;

use std::sync::Arc;

use annal_events::event::Outcome;
use annal_events::{Transaction, Views};

pub(crate) use decide::check_claim;
pub use presence::has_worker;
pub(crate) use query::has_job;
pub use query::{Job, JobPage, JobState, PausedProvider, list, show};
pub(crate) use request::Planned;
pub use request::{ChangeJobs, JobsChanged, ListJobs, Work, WorkQueue, Worked};
pub(crate) use view::VIEW;

use crate::command::{Stamped, commands, unpack};
use crate::frames::{Enqueue, Enqueued};
use crate::workflows::finish::EnqueueSummary;
use crate::workflows::plan;
use crate::{Access, Result, Services};

#[derive(Clone)]
pub(crate) struct GenerationQueue {
    services: Services,
    limiters: Arc<limiter::Limiters>,
}

impl actix::Actor for GenerationQueue {
    type Context = actix::Context<Self>;
}

commands!(GenerationQueue at queue {
    Enqueue => enqueue -> Enqueued,
    EnqueueSummary => enqueue_summary -> (),
    ChangeJobs => change_jobs -> JobsChanged,
    Work => work -> Worked,
});

impl GenerationQueue {
    pub(crate) fn new(services: Services) -> Self {
        Self { limiters: Arc::new(limiter::Limiters::new(&services.providers)), services }
    }

    async fn enqueue(
        self,
        ticket: Stamped,
        Enqueue { site, writer, request }: Enqueue,
    ) -> Result<Enqueued> {
        let (access, asked) = (ticket.access().clone(), request.clone());
        let plan = move |services: &Services| {
            let (_, provider) = services.provider_of(&writer)?;
            let output = if provider.is_local { 0 } else { provider.limits.per_call().1 };
            Ok((
                services
                    .journal
                    .store()
                    .read(|views| plan::plan(services, views, &access, &site, &writer, &asked))?,
                output,
            ))
        };
        let ((task, plan), output) = self.services.prepare(usize::MAX, plan).await?;
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::enqueue(txn, access, &plan, output, (&request).into())
        };
        let reply = move |_: &Views<'_>, outcome: &Outcome| {
            Ok(Enqueued { task: task.clone(), jobs: outcome.events.clone() })
        };
        self.services.commit(ticket, decide, reply).await
    }

    /// How long its material is becomes known only when it runs, so it reserves a whole call.
    async fn enqueue_summary(
        self,
        ticket: Stamped,
        EnqueueSummary(spec): EnqueueSummary,
    ) -> Result<()> {
        let provider =
            self.services.providers.get(&spec.provider).filter(|provider| !provider.is_local);
        let (tokens, output) = provider.map_or((0, 0), |provider| provider.limits.per_call());
        let plan = [Planned { spec, tokens, after: Vec::new() }];
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::enqueue(txn, access, &plan, output, decide::Terms::default())
        };
        self.services.commit(ticket, decide, |_, _| Ok(())).await
    }

    async fn change_jobs(self, ticket: Stamped, change: ChangeJobs) -> Result<JobsChanged> {
        let decide =
            move |txn: &mut Transaction<'_>, access: &Access| decide::change(txn, access, &change);
        self.services
            .commit(ticket, decide, |_, outcome| {
                unpack(&outcome.counts).map(|[jobs]| JobsChanged { jobs })
            })
            .await
    }

    async fn work(self, ticket: Stamped, work: Work) -> Result<Worked> {
        worker::run(self, ticket, work).await
    }
}
