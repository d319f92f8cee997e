//! Every kind of event.
//!
//! An event has a *skeleton*, which is never erased and so holds only generated ids and counts,
//! and most have a *payload*, which holds what a user typed. These types are the stored format:
//! a stored name never changes, and no field is `flatten`, `untagged` or a `HashMap`.

#[macro_use]
mod declare;

mod call;
mod context;
mod element;
mod excerpt;
mod frame;
mod host;
mod job;
mod link;
mod pattern;
mod request;
#[cfg(test)]
pub(crate) mod samples;
mod session;
mod state;
mod user;

pub use call::*;
pub use context::*;
pub use element::*;
pub use excerpt::*;
pub use frame::*;
pub use host::*;
pub use job::*;
pub use link::*;
pub use pattern::*;
pub use request::*;
pub use session::*;
pub use state::*;
pub use user::*;

use crate::record::{decode_part, decode_payload};
use crate::{Json, JsonError, Result, StoreError};

events! {
    with_payload {
        ElementAdded(Revision, ElementBody) = "element.added" version 1,
        ElementUpdated(Revision, ElementBody) = "element.updated" version 1,
        LinkAdded(LinkEnds, LinkBody) = "link.added" version 1,
        LinkRemoved(LinkEnds, LinkType) = "link.removed" version 1,
        TreeStarted(Nothing, TreeRoot) = "tree.started" version 1,
        TreeChanged(TreeId, TreeChanges) = "tree.changed" version 1,
        FrameAdded(FrameLinks, FrameBody) = "frame.added" version 1,
        ExcerptAdded(Nothing, ExcerptBody) = "excerpt.added" version 1,
        JobQueued(JobSchedule, JobSpec) = "job.queued" version 1,
        JobFailed(Failure, FailureMessage) = "job.failed" version 1,
        PatternAdded(PatternRevision, PatternBody) = "pattern.added" version 1,
        PatternUpdated(PatternRevision, PatternBody) = "pattern.updated" version 1,
        ToolRegistered(ToolRevision, ToolBody) = "tool.registered" version 1,
        SessionStarted(Origin, SessionName) = "session.started" version 1,
        GoalsSet(OfSession, Goals) = "session.goals_set" version 1,
        ToolsSet(OfSession, Tools) = "session.tools_set" version 1,
        MaskSet(OfSession, Mask) = "session.mask_set" version 1,
        ValueSet(OfSession, SessionValue) = "session.value_set" version 1,
        ActivityRecorded(OfSession, Activity) = "session.recorded" version 1,
        Summarised(SummaryLinks, SummaryBody) = "session.summarised" version 1,
        EntryAppended(EntryHeader, EntryBody) = "entry.appended" version 1,
        ContextBuilt(ReceiptId, Receipt) = "context.built" version 2,
        ContextSealed(Nothing, Seal) = "context.sealed" version 1,
        RequestKeyed(RequestKey, RequestOutcome) = "request.keyed" version 1,
        UserAdded(Nothing, UserName) = "user.added" version 1,
        MessageSent(StepLinks, StepBody) = "message.sent" version 1,
        TextShared(Basis, SharedText) = "text.shared" version 1,
        CallStarted(CallStart, CallTarget) = "call.started" version 1,
        CallAsked(OfCall, CallText) = "call.asked" version 1,
        CallAnswered(OfCall, CallText) = "call.answered" version 1,
        NamespaceStarted(Nothing, NamespaceName) = "namespace.started" version 1,
        StateChanged(InNamespace, StateChange) = "state.changed" version 1,
    }
    without {
        ElementRemoved(Removal) = "element.removed" version 1,
        ElementErased(Subject) = "element.erased" version 1,
        FramesErased(ErasedFrames) = "frames.erased" version 1,
        FrameRetracted(Retraction) = "frame.retracted" version 1,
        ExcerptsErased(ErasedExcerpts) = "excerpts.erased" version 1,
        JobClaimed(Claim) = "job.claimed" version 1,
        JobMoved(JobMove) = "job.moved" version 1,
        ProviderResumed(Resumption) = "provider.resumed" version 1,
        PatternTried(PatternOutcomes) = "pattern.tried" version 1,
        PatternRemoved(Subject) = "pattern.removed" version 1,
        ToolRemoved(Subject) = "tool.removed" version 1,
        EntriesArchived(Archival) = "session.archived" version 1,
        EntriesRestored(Span) = "session.restored" version 1,
        EntriesPopped(Span) = "session.popped" version 1,
        UsageMeasured(Measurement) = "session.measured" version 1,
        Learned(Lesson) = "session.learned" version 1,
        CallEnded(CallEnd) = "call.ended" version 1,
        EntriesErased(Span) = "entries.erased" version 1,
        SessionErased(OfSession) = "session.erased" version 1,
        NamespaceErased(InNamespace) = "namespace.erased" version 1,
        WindowsDropped(DroppedWindows) = "windows.dropped" version 1,
        UserErased(OwnerErasure) = "user.erased" version 1,
        ProjectErased(OwnerErasure) = "project.erased" version 1,
        PayloadsErased(Erasure) = "payloads.erased" version 1,
        RecordLost(Nothing) = "record.lost" version 1,
        LogSalvaged(Salvage) = "log.salvaged" version 1,
    }
}

/// The skeleton of an event that affects no other subject.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Nothing {}

/// Lets a field that has its default value take no space.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
