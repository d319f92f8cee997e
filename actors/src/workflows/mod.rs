//! The `Workflows` actor, for what spans aggregates: generating frames, summaries and erasure.

mod erasure;
mod finish;
mod generated;
mod material;
mod plan;
mod summary;

use std::sync::Arc;

use actix::{Addr, AsyncContext};
use annal_events::Journal;
use annal_events::event::{JobSpec, Priority, Task};
pub(crate) use finish::{FinishJob, FinishSummary};
pub use generated::conclude;
pub use plan::Planning;
pub(crate) use summary::EnqueueSummary;

use crate::command::{Reply, Write, commands, first};
use crate::frames::{Enqueue, Enqueued, EraseFrame, GenerateFrames, asked};
use crate::memory::{RemoveElement, Removed};
use crate::queue::{self, JobOptions, TaskRunner};
use crate::session::{EraseSession, Summarise};
use crate::{Erased, Result};

pub struct Workflows {
    pub(crate) journal: Journal,
    pub(crate) planning: Arc<Planning>,
}

commands!(Workflows {
    "enqueue": Enqueue => Enqueued = Self::enqueue; asked::enqueue,
    "enqueue_summary": EnqueueSummary => () = Self::enqueue_summary,
    "finish_job": FinishJob => () = |_, write, finish| write.commit(move |views, _, moment| finish::frame(views, &finish, moment), |_, _| Ok(())),
    "finish_summary": FinishSummary => () = |_, write, finish| write.commit(move |views, _, _| finish::summary(views, &finish), |_, _| Ok(())),
    "remove_element": RemoveElement => Removed = Self::remove_element,
    "erase_frame": EraseFrame => Erased = Self::erase_frame,
    "erase_session": EraseSession => Erased = Self::erase_session,
});

impl From<&GenerateFrames> for JobOptions {
    fn from(request: &GenerateFrames) -> Self {
        let usual = if request.background { Priority::Urgent } else { Priority::High };
        Self {
            priority: request.priority.unwrap_or(usual),
            is_awaited: !request.background,
            skip_failed: request.skip_failed,
        }
    }
}

impl Workflows {
    /// How the queue runs the jobs that this actor has planned.
    pub(crate) fn task_runner(workflows: Addr<Self>) -> TaskRunner {
        TaskRunner {
            gather: |views, project, task, tokenizer, room| match task {
                Task::Frame(task) => material::gather(views, project, task, tokenizer, room),
                Task::Summary(span) => summary::gather(views, span, tokenizer, room),
            },
            is_local: |views, store, project, task| match task {
                Task::Frame(task) => material::is_local(views, store, project, task),
                Task::Summary(_) => Ok(true),
            },
            finish: Box::new(move |write, answer| {
                Box::pin(finish::send(workflows.clone(), write, answer))
            }),
        }
    }

    fn enqueue(&mut self, write: Write, enqueue: Enqueue) -> Reply<Enqueued> {
        let (planning, options) = (self.planning.clone(), JobOptions::from(&enqueue.request));
        Box::pin(async move {
            let (_, provider) = enqueue.writer.provider_among(&planning.providers)?;
            let output = if provider.is_local { 0 } else { provider.limits.per_call().1 };
            let (task, plan) = write
                .read(move |store, views, access| {
                    planning.plan(views, access, store.dir(), &enqueue)
                })
                .await?;
            let is_keyed = write.is_keyed();
            let enqueued = write.transact(
                move |txn, access| queue::enqueue(txn, access, &plan, output, options),
                move |views, outcome| {
                    // At a repeat the target may have other content than its job was queued for.
                    let own = outcome.events.last().map(|&job| views.log().payload(job));
                    let task = match own.transpose()?.flatten() {
                        Some(JobSpec { task: Task::Frame(first), .. }) if is_keyed => first,
                        _ => task.clone(),
                    };
                    Ok(Enqueued { task, jobs: outcome.events.clone() })
                },
            );
            enqueued.await
        })
    }

    fn remove_element(&mut self, write: Write, removal: RemoveElement) -> Reply<Removed> {
        let (id, erased) = (removal.id.clone(), removal.erase);
        write.commit(
            move |views, access, _| erasure::element(views, access, &removal),
            move |_, outcome| {
                Ok(Removed { id: id.clone(), revision: first(&outcome.counts)?, erased })
            },
        )
    }

    fn erase_frame(&mut self, write: Write, EraseFrame(id): EraseFrame) -> Reply<Erased> {
        write.commit(
            move |views, access, _| erasure::frame(views, access, &id),
            |_, outcome| Erased::from_counts(&outcome.counts),
        )
    }

    fn erase_session(&mut self, write: Write, request: EraseSession) -> Reply<Erased> {
        write.commit(
            move |views, access, _| erasure::session::decide(views, access, &request),
            |_, outcome| Erased::from_counts(&outcome.counts),
        )
    }
}

impl actix::Handler<Summarise> for Workflows {
    type Result = actix::ResponseFuture<()>;

    fn handle(&mut self, archived: Summarise, context: &mut Self::Context) -> Self::Result {
        let (planning, own) = (self.planning.clone(), context.address().recipient());
        Box::pin(async move {
            let queued = async {
                match summary::job(&archived, &planning.providers)? {
                    Some(job) => archived.write.send(&own, job).await,
                    None => Result::Ok(()),
                }
            };
            if let Err(error) = queued.await {
                tracing::warn!(%error, "the archived entries get no summary");
            }
        })
    }
}
