//! What each kind of event is about.

use annal_events::{Event, EventId};

/// The subjects that an event creates, changes or serves.
pub fn subjects(id: EventId, event: &Event) -> Vec<EventId> {
    [in_skeleton(id, event), in_payload(event)].concat()
}

pub(super) fn in_payload(event: &Event) -> Vec<EventId> {
    match event {
        Event::JobQueued(_, Some(spec)) => Vec::from_iter(spec.task.span().map(|it| it.session)),
        Event::ContextBuilt(_, Some(receipt)) => {
            receipt.included.iter().filter_map(|item| item.part.subject()).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn in_skeleton(id: EventId, event: &Event) -> Vec<EventId> {
    let with = |first, others: &[Option<EventId>]| {
        others.iter().flatten().copied().chain([first]).collect()
    };
    match event {
        Event::ElementAdded(it, _) | Event::ElementUpdated(it, _) => {
            with(it.subject, &[it.supersedes, it.superseded_by])
        }
        Event::ElementRemoved(it) => vec![it.subject],
        Event::ElementErased(it) | Event::PatternRemoved(it) | Event::ToolRemoved(it) => {
            vec![it.subject]
        }
        Event::LinkAdded(it, _) | Event::LinkRemoved(it, _) => vec![it.from, it.to],
        Event::TreeStarted(..) | Event::UserAdded(..) => vec![id],
        Event::WindowsDropped(it) => it.sessions.clone(),
        Event::TreeChanged(it, _) => vec![it.tree],
        Event::FrameAdded(it, _) => with(id, &[it.job]),
        Event::ExcerptAdded(..) => vec![id],
        Event::ExcerptsErased(it) => it.excerpts.clone(),
        Event::FramesErased(it) => it.frames.clone(),
        Event::FrameRetracted(it) => vec![it.frame],
        Event::Learned(it) => with(it.span.session, &[it.job]),
        Event::JobClaimed(it) => vec![it.job],
        Event::JobFailed(it, _) => vec![it.job],
        Event::JobMoved(it) => vec![it.job],
        Event::ProviderResumed(it) => vec![it.paused_by],
        Event::PatternAdded(it, _) | Event::PatternUpdated(it, _) => {
            with(it.subject, &[it.session])
        }
        Event::PatternTried(it) => vec![it.subject],
        Event::ToolRegistered(it, _) => with(id, &[it.replaces]),
        Event::SessionStarted(it, _) => with(id, &[it.fork.map(|fork| fork.session)]),
        Event::GoalsSet(it, _)
        | Event::ToolsSet(it, _)
        | Event::MaskSet(it, _)
        | Event::ValueSet(it, _)
        | Event::ActivityRecorded(it, _)
        | Event::SessionErased(it) => vec![it.session],
        Event::EntryAppended(it, _) => vec![it.session],
        Event::EntriesArchived(it) => vec![it.session],
        Event::EntriesRestored(it) | Event::EntriesPopped(it) | Event::EntriesErased(it) => {
            vec![it.session]
        }
        Event::UsageMeasured(it) => vec![it.session],
        Event::Summarised(it, _) => vec![it.span.session, it.job],
        Event::ContextBuilt(it, _) => it.session.into_iter().chain(it.call).collect(),
        Event::MessageSent(it, _) => vec![it.session],
        Event::TextShared(it, _) => Vec::from_iter(it.session),
        Event::CallStarted(it, _) => with(id, &[it.session]),
        Event::CallAsked(it, _) | Event::CallAnswered(it, _) => with(it.call, &[it.basis.session]),
        Event::NamespaceStarted(..) => vec![id],
        Event::StateChanged(it, _) | Event::NamespaceErased(it) => vec![it.namespace],
        Event::CallEnded(it) => vec![it.call],
        Event::RequestKeyed(it, _) => it.about.clone(),
        Event::PayloadsErased(it) => it.events.clone(),
        Event::JobQueued(..)
        | Event::ContextSealed(..)
        | Event::UserErased(_)
        | Event::ProjectErased(_)
        | Event::RecordLost(_)
        | Event::LogSalvaged(_) => Vec::new(),
    }
}

/// The paths and the tool that a payload is about, and does not create.
fn mentioned(event: &Event) -> Vec<&str> {
    match event {
        Event::TreeChanged(_, Some(it)) => it.changes.iter().map(|(path, _)| &**path).collect(),
        Event::JobQueued(_, Some(it)) => vec![it.task.path()],
        Event::PatternAdded(_, Some(it)) | Event::PatternUpdated(_, Some(it)) => vec![&it.tool],
        Event::ActivityRecorded(_, Some(it)) => Vec::from_iter(it.tool.as_deref()),
        _ => Vec::new(),
    }
}

/// Whether the event itself names a path, a receipt or a tool.
pub fn mentions(event: &Event, wanted: &str) -> bool {
    match event {
        Event::ContextBuilt(it, _) => wanted.parse() == Ok(it.receipt),
        _ => mentioned(event).contains(&wanted),
    }
}

/// What a payload mentions, and what it calls the subject that it creates, unless that is an element.
pub(super) fn names(event: &Event) -> Vec<&str> {
    let own: Vec<&str> = match event {
        Event::TreeStarted(_, Some(it)) => vec![&it.root],
        Event::FrameAdded(_, Some(it)) => vec![&it.id, &it.path],
        Event::ExcerptAdded(_, Some(it)) => vec![&it.id, &it.path],
        Event::PatternAdded(_, Some(it)) => vec![&it.id],
        Event::ToolRegistered(_, Some(it)) => vec![&it.name],
        Event::SessionStarted(_, Some(it)) => vec![&it.id],
        Event::UserAdded(_, Some(it)) => vec![&it.id],
        _ => Vec::new(),
    };
    [own, mentioned(event)].concat()
}
