//! Handing in what a provider has written.

use actix::Addr;
use annal_events::event::{FrameBody, FrameLinks, SummaryBody, SummaryLinks, Task};
use annal_events::{Event, EventId, Hash, Moment, Views};
use serde::Serialize;

use super::{FinishLesson, Workflows};
use crate::command::{Decision, Write};
use crate::limits::ELEMENT_BYTES;
use crate::queue::{self, Answer};
use crate::session::query::is_erased_since;
use crate::{Completion, Error, ErrorCode, Result, frames};

/// A finished call, from the queue.
#[derive(Serialize)]
pub(crate) struct FinishJob {
    pub claim: EventId,
    pub links: FrameLinks,
    pub body: FrameBody,
}

/// A finished call, from the queue.
#[derive(Serialize)]
pub(crate) struct FinishSummary {
    pub claim: EventId,
    pub links: SummaryLinks,
    pub body: SummaryBody,
}

pub(super) async fn send(workflows: Addr<Workflows>, write: Write, answer: Answer) -> Result<()> {
    let Answer { job, claim, partition, spec, model, prompt, completion, sources, is_input_cut } =
        answer;
    let Completion { text, usage, is_cut, .. } = completion;
    let used = usage.map(|usage| usage.input_tokens.saturating_add(usage.output_tokens));
    let content = text[..text.floor_char_boundary(ELEMENT_BYTES)].into();
    let (writer, provider) = (spec.writer, spec.provider);
    match spec.task {
        Task::Summary(span) => {
            let links = SummaryLinks { span, job, used };
            let body = SummaryBody { content, writer, provider, model, usage };
            write.send(&workflows.recipient(), FinishSummary { claim, links, body }).await
        }
        Task::Learn(task) => {
            let finish = FinishLesson { claim, job, used, writer, task, reply: content };
            write.send(&workflows.recipient(), finish).await
        }
        Task::Frame(task) => {
            let body = FrameBody {
                id: uuid::Uuid::now_v7().to_string(),
                path: task.path,
                node: task.node,
                root: partition.is_none().then_some(task.root),
                frame_type: task.frame_type,
                writer,
                provider: Some(provider),
                model: Some(model),
                prompt_hash: Some(Hash::of_parts([&prompt.system, &prompt.user()])),
                usage,
                input_cut: is_input_cut,
                output_cut: is_cut || text.len() > ELEMENT_BYTES,
                content,
                ..FrameBody::default()
            };
            let links = FrameLinks { job: Some(job), used, sources };
            write.send(&workflows.recipient(), FinishJob { claim, links, body }).await
        }
    }
}

/// The frame's event also completes its job, so a crash cannot leave one without the other. A
/// worker that has lost its claim is refused, so a job never gets a second frame.
pub(crate) fn frame(views: &Views<'_>, finish: &FinishJob, moment: Moment) -> Result<Decision> {
    let partition = queue::check_claim(views, finish.links.job.unwrap_or_default(), finish.claim)?;
    for &source in &finish.links.sources {
        if !views.log().has_payload(source)? {
            return Err(Error::new(
                ErrorCode::Conflict,
                "a frame that it was made from has been erased",
            ));
        }
    }
    Ok(frames::added(partition, finish.links.clone(), finish.body.clone(), moment))
}

/// The summary's event also completes its job.
pub(crate) fn summary(views: &Views<'_>, finish: &FinishSummary) -> Result<Decision> {
    let partition = queue::check_claim(views, finish.links.job, finish.claim)?;
    if is_erased_since(views, partition.as_deref(), finish.claim.position())? {
        return Err(Error::new(ErrorCode::Conflict, "what it summarises may have been erased"));
    }
    Ok(Decision {
        partition,
        events: vec![Event::Summarised(finish.links.clone(), Some(Box::new(finish.body.clone())))],
        ..Decision::default()
    })
}
