//! What an event is about, and what callers call those things.

use std::cell::RefCell;
use std::collections::HashMap;

use annal_actors::Access;
use annal_events::event::Task;
use annal_events::{Event, EventId, Log};
use serde::Deserialize;

use crate::{ElementType, Result};

/// The fields that name a subject, in whichever kind of payload created it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Naming {
    id: Option<String>,
    name: Option<String>,
    path: Option<String>,
    root: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

/// An element's, pattern's or session's id, a tool's name, a frame's id and path, or a tree's root.
#[derive(Clone, Default)]
pub(super) struct Name {
    pub id: Option<String>,
    pub path: Option<String>,
    /// Unless it was erased, and only if the subject is an element.
    pub element_type: Option<ElementType>,
}

/// Looks names up in the log. What was erased, or lies outside the caller's reach, has none.
pub(super) struct Names<'a, 't> {
    log: &'a Log<'t>,
    access: &'a Access,
    known: RefCell<HashMap<EventId, Name>>,
}

impl<'a, 't> Names<'a, 't> {
    pub(super) fn new(log: &'a Log<'t>, access: &'a Access) -> Self {
        Self { log, access, known: RefCell::default() }
    }

    /// A subject whose record is damaged has no name, so the log can be read around the damage.
    pub(super) fn of(&self, subject: EventId) -> Name {
        let mut known = self.known.borrow_mut();
        known.entry(subject).or_insert_with(|| self.look_up(subject).unwrap_or_default()).clone()
    }

    fn look_up(&self, subject: EventId) -> Result<Name> {
        let is_readable = self.access.may_read(self.log.project_at(subject.position())?.as_deref());
        let Some(naming) = self.log.payload::<Naming>(subject)?.filter(|_| is_readable) else {
            return Ok(Name::default());
        };
        Ok(Name {
            id: naming.id.or(naming.name),
            path: naming.path.or(naming.root),
            element_type: naming.kind.map_or(Some(ElementType::Memory), |kind| kind.parse().ok()),
        })
    }

    /// Whether the event is, or bears on, something that is called `wanted`.
    pub(super) fn is_about(&self, id: EventId, event: &Event, wanted: &str) -> bool {
        let is_wanted = |subject: EventId| {
            let Name { id, path, .. } = self.of(subject);
            [id, path].iter().flatten().any(|name| name == wanted)
        };
        // A job's id is that of its event, after a `j`.
        let event_id = wanted.strip_prefix('j').unwrap_or(wanted).parse();
        let subjects = subjects(id, event);
        event_id.is_ok_and(|wanted| id == wanted || subjects.contains(&wanted))
            || mentions(event, wanted)
            || subjects.into_iter().any(is_wanted)
    }
}

/// The subjects that an event creates, changes or serves.
fn subjects(id: EventId, event: &Event) -> Vec<EventId> {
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
        Event::JobQueued(_, spec) => match spec.as_ref().map(|spec| &spec.task) {
            Some(Task::Summary(span)) => vec![span.session],
            _ => Vec::new(),
        },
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
        Event::ContextBuilt(_, Some(receipt)) => {
            let served = receipt.included.iter().filter_map(|item| item.part.subject());
            served.chain(receipt.session).collect()
        }
        Event::RequestKeyed(it, _) => it.about.clone(),
        Event::PayloadsErased(it) => it.events.clone(),
        Event::ContextBuilt(_, None)
        | Event::ContextSealed(..)
        | Event::UserErased(_)
        | Event::ProjectErased(_)
        | Event::RecordLost(_)
        | Event::LogSalvaged(_) => Vec::new(),
    }
}

/// Whether the event itself names a path, a receipt or a tool.
fn mentions(event: &Event, wanted: &str) -> bool {
    match event {
        Event::TreeChanged(_, Some(it)) => it.changes.iter().any(|(path, _)| path == wanted),
        Event::JobQueued(_, Some(it)) => it.task.path() == wanted,
        Event::ContextBuilt(it, _) => wanted.parse() == Ok(it.receipt),
        Event::PatternAdded(_, Some(it)) | Event::PatternUpdated(_, Some(it)) => it.tool == wanted,
        Event::ActivityRecorded(_, Some(it)) => it.tool.as_deref() == Some(wanted),
        _ => false,
    }
}
