//! Handing in what a provider has written.

use annal_events::event::{FrameBody, FrameLinks, JobSpec, SummaryBody, SummaryLinks};
use annal_events::{Event, EventId, Moment, Views};
use serde::Serialize;

use crate::command::Decision;
use crate::session::view::{self, VIEW};
use crate::{Error, ErrorCode, Result, frames, queue};

#[derive(Serialize)]
pub(crate) struct EnqueueSummary(pub JobSpec);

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

/// The frame's event also completes its job, so a crash cannot leave one without the other. A
/// worker that has lost its claim is refused, so a job never gets a second frame.
pub(crate) fn frame(views: &Views<'_>, finish: &FinishJob, moment: Moment) -> Result<Decision> {
    let project = queue::check_claim(views, finish.links.job.unwrap_or_default(), finish.claim)?;
    for &source in &finish.links.sources {
        if !views.log().has_payload(source)? {
            return Err(Error::new(
                ErrorCode::Conflict,
                "a frame that it was made from has been erased",
            ));
        }
    }
    Ok(frames::added(project, finish.links.clone(), finish.body.clone(), moment))
}

/// The summary's event also completes its job.
pub(crate) fn summary(views: &Views<'_>, finish: &FinishSummary) -> Result<Decision> {
    let project = queue::check_claim(views, finish.links.job, finish.claim)?;
    if views.table(&VIEW)?.get(&view::last_erasure())? > Some(finish.claim.position()) {
        return Err(Error::new(ErrorCode::Conflict, "what it summarises may have been erased"));
    }
    Ok(Decision {
        project,
        events: vec![Event::Summarised(finish.links.clone(), Some(Box::new(finish.body.clone())))],
        ..Decision::default()
    })
}
