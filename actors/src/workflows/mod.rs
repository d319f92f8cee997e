//! The `Workflows` actor, for what spans aggregates: generating frames, summaries, learning and erasure.

mod erasure;
mod finish;
mod generated;
mod learn;
mod material;
mod plan;
mod summary;

use std::sync::Arc;

use actix::{Addr, AsyncContext};
use annal_events::event::{JobSpec, PatternBody, Priority, Task};
use annal_events::{Event, EventId, Journal};
pub use erasure::retention::{Cutoffs, Expired, Policy, ProjectPolicy, RunRetention};
pub use erasure::{
    EraseCall, EraseJobErrors, EraseNamespace, EraseOwner, ErasePattern, EraseReceipt, EraseTool,
    FinishErasures,
};
pub(crate) use finish::{FinishJob, FinishSummary};
pub use generated::conclude;
pub(crate) use learn::FinishLesson;
pub use learn::{EnqueueLesson, IdleSession, Learned, add_outcome, idle_sessions};
pub use plan::Planning;
pub(crate) use summary::EnqueueSummary;

use crate::command::{Reply, Write, commands, first};
use crate::frames::{Enqueue, Enqueued, EraseFrame, GenerateFrames, asked};
use crate::memory::{RemoveElement, Removed};
use crate::owners::Owner;
use crate::patterns::{Patterns, TOOL_ORIGIN};
use crate::queue::{self, JobOptions, TaskRunner};
use crate::session::{EraseSession, Summarise};
use crate::{Erased, Error, Hint, Result, partition};

pub struct Workflows {
    pub(crate) journal: Journal,
    pub(crate) planning: Arc<Planning>,
    /// An erasure also drops the runtime patterns that go with it.
    pub(crate) patterns: Arc<Patterns>,
}

commands!(Workflows {
    "enqueue": Enqueue => Enqueued = Self::enqueue; asked::enqueue,
    "enqueue_summary": EnqueueSummary => () = Self::enqueue_summary,
    "enqueue_lesson": EnqueueLesson => Option<EventId> = |_, write, lesson| learn::enqueue(&write, lesson),
    "finish_lesson": FinishLesson => () = |own, write, finish| learn::finish(&write, own.planning.tokenizer.clone(), finish),
    "finish_job": FinishJob => () = |_, write, finish| write.commit(move |views, _, moment| finish::frame(views, &finish, moment), |_, _| Ok(())),
    "finish_summary": FinishSummary => () = |_, write, finish| write.commit(move |views, _, _| finish::summary(views, &finish), |_, _| Ok(())),
    "remove_element": RemoveElement => Removed = Self::remove_element,
    "erase_frame": EraseFrame => Erased = Self::erase_frame,
    "erase_session": EraseSession => Erased = Self::erase_session,
    "erase_receipt": EraseReceipt => Erased = |_, write, id| write.commit(move |views, access, _| erasure::receipt(views, access, &id.0), erasure::reply),
    "erase_call": EraseCall => Erased = |_, write, id| write.commit(move |views, access, _| erasure::call(views, access, &id.0), erasure::reply),
    "erase_namespace": EraseNamespace => Erased = |_, write, name| write.commit(move |views, access, _| erasure::namespace(views, access, &name.0), erasure::reply),
    "erase_job_errors": EraseJobErrors => Erased = |_, write, id| write.commit(move |views, access, _| erasure::job_errors(views, access, &id.0), erasure::reply),
    "erase_pattern": ErasePattern => Erased = Self::erase_pattern,
    "erase_tool": EraseTool => Erased = Self::erase_tool,
    "erase_owner": EraseOwner => Owner = Self::erase_owner,
    "finish_erasures": FinishErasures => u64 = |_, write, _| Box::pin(async move { erasure::owner::finish_pending(&write).await }),
    "run_retention": RunRetention => Expired = |_, write, run| Box::pin(erasure::retention::run(write, run.policy)),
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
                Task::Learn(task) => learn::gather(views, task, tokenizer, room),
            },
            check: |task, reply| match task {
                Task::Learn(task) => learn::parse(task, reply).map(drop),
                _ => Ok(()),
            },
            is_local: |views, store, project, task| match task {
                Task::Frame(task) => material::is_local(views, store, project, task),
                Task::Summary(_) | Task::Learn(_) => Ok(true),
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
            move |views, outcome| {
                let receipts_to_check = erasure::receipt_ids(views, outcome)?;
                Ok(Removed {
                    id: id.clone(),
                    revision: first(&outcome.counts)?,
                    erased,
                    receipts_to_check,
                })
            },
        )
    }

    fn erase_frame(&mut self, write: Write, EraseFrame(id): EraseFrame) -> Reply<Erased> {
        write.commit(move |views, access, _| erasure::frame(views, access, &id), erasure::reply)
    }

    fn erase_pattern(&mut self, write: Write, ErasePattern(id): ErasePattern) -> Reply<Erased> {
        let missing = Error::not_found("pattern", &id).suggest(Hint::ListPatterns);
        let runtime = id.clone();
        let is_named = move |event: &Event| matches!(event, Event::PatternAdded(_, Some(it)) | Event::PatternUpdated(_, Some(it)) if it.id == id);
        self.erase_definitions(write, is_named, move |it| it.id == runtime, missing)
    }

    fn erase_tool(&mut self, write: Write, EraseTool(name): EraseTool) -> Reply<Erased> {
        let missing = Error::not_found("tool", &name).suggest(Hint::ListTools);
        let tool = name.clone();
        let is_named = move |event: &Event| matches!(event, Event::ToolRegistered(_, Some(it)) if it.name == name);
        self.erase_definitions(
            write,
            is_named,
            move |it| it.origin == TOOL_ORIGIN && it.tool == tool,
            missing,
        )
    }

    fn erase_definitions(
        &self,
        write: Write,
        is_named: impl Fn(&Event) -> bool + Send + 'static,
        goes_too: impl Fn(&PatternBody) -> bool + 'static,
        missing: Error,
    ) -> Reply<Erased> {
        let patterns = self.patterns.clone();
        Box::pin(async move {
            let access = write.access().resolved_in(write.store())?.into_owned();
            access.check_eraser().and_then(|()| access.check_write(access.partition()))?;
            let was_runtime =
                patterns.drop_runtime(|own, it| own == access.partition() && goes_too(it));
            let decide = move |views: &annal_events::Views<'_>, access: &crate::Access, _| {
                let decision = erasure::definitions(views, access, &is_named)?;
                if decision.events.is_empty() && !was_runtime {
                    Err(missing.clone())
                } else {
                    Ok(decision)
                }
            };
            write.commit(decide, erasure::reply).await
        })
    }

    fn erase_owner(&mut self, write: Write, request: EraseOwner) -> Reply<Owner> {
        let patterns = self.patterns.clone();
        Box::pin(async move {
            let (owner, erased) = erasure::owner::erase(&write, request).await?;
            let is_erased = |it: Option<&str>| it.is_some() && it == erased.as_deref();
            patterns.drop_runtime(|own, _| partition::outwards(own).any(is_erased));
            Ok(owner)
        })
    }

    fn erase_session(&mut self, write: Write, request: EraseSession) -> Reply<Erased> {
        write.commit(
            move |views, access, _| erasure::session::decide(views, access, &request),
            erasure::reply,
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
