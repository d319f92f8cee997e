//! What an event is about, and what callers call those things.

use std::cell::RefCell;
use std::collections::HashMap;

use annal_actors::Access;
use annal_actors::references::{mentions, subjects};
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
    calls: RefCell<HashMap<EventId, String>>,
}

impl<'a, 't> Names<'a, 't> {
    pub(super) fn new(log: &'a Log<'t>, access: &'a Access) -> Self {
        Self { log, access, known: RefCell::default(), calls: RefCell::default() }
    }

    /// A subject whose record is damaged has no name, so the log can be read around the damage.
    pub(super) fn of(&self, subject: EventId) -> Name {
        let mut known = self.known.borrow_mut();
        known.entry(subject).or_insert_with(|| self.look_up(subject).unwrap_or_default()).clone()
    }

    /// The id by which callers know the call that this event started.
    pub(super) fn of_call(&self, start: EventId) -> String {
        let look_up = || match self.log.record(start.position()).ok()?.events.get(start.index())? {
            Event::CallStarted(it, _) => Some(it.call.to_string()),
            _ => None,
        };
        let mut calls = self.calls.borrow_mut();
        calls.entry(start).or_insert_with(|| look_up().unwrap_or(start.to_string())).clone()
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
