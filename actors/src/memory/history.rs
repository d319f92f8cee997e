//! The revisions of an element.

use annal_events::event::{ElementBody, Outcome};
use annal_events::{Event, EventId, StoreError, Views, words};
use jiff::Timestamp;
use serde::Serialize;

use super::query::{Found, find, not_found};
use super::view::{self, FilterRow, Lifecycle, State, VIEW};
use super::{Element, Status};
use crate::command::first;
use crate::{Access, Error, ErrorCode, Result, users};

/// The reply to a write: the revision that it made or found, as it was when it was made.
pub(super) fn written(views: &Views<'_>, outcome: &Outcome) -> Result<Element> {
    let event = first(&outcome.events)?;
    let erased = || Error::new(ErrorCode::Erased, "the element has been erased");
    history_entry(views, event)?.element.ok_or_else(erased)
}

/// The events that made and changed an element, oldest first. A salvage may have lost its first.
pub(crate) fn events_of(views: &Views<'_>, subject: EventId) -> Result<Vec<EventId>> {
    let later = views.table(&VIEW)?.scan(&view::later_events(subject))?;
    let first = views.log().has_payload(subject)?.then_some(Ok(subject));
    first.into_iter().chain(later.map(|row| Ok(row?.last_event()?))).collect()
}

/// An element's bodies, newest first, each with whether it came from a file.
pub(super) fn bodies_of(
    views: &Views<'_>,
    subject: EventId,
) -> Result<impl Iterator<Item = Result<(ElementBody, bool)>>> {
    let body = |event: EventId| {
        Ok(match views.log().record(event.position())?.events.into_iter().nth(event.index()) {
            Some(
                Event::ElementAdded(revision, Some(body))
                | Event::ElementUpdated(revision, Some(body)),
            ) => Some((*body, revision.imported)),
            _ => None,
        })
    };
    Ok(events_of(views, subject)?
        .into_iter()
        .rev()
        .filter_map(move |event| body(event).transpose()))
}

/// Whether it was last written under a clock that was ahead, so that its dates say nothing.
pub(super) fn is_from_the_future(views: &Views<'_>, found: &Found, now: Timestamp) -> Result<bool> {
    let written = views.log().head_at(found.state.body.position())?;
    Ok(written.is_some_and(|record| record.time > now))
}

/// When an element's present content was stated. Edits to its other fields do not make it newer.
pub(super) fn stated_at(views: &Views<'_>, found: &Found) -> Result<Timestamp> {
    let mut stated = found.body.updated;
    for revision in bodies_of(views, found.subject)? {
        let (body, _) = revision?;
        if body.content != found.body.content {
            break;
        }
        stated = stated.min(body.updated);
    }
    Ok(stated)
}

words! {
    /// What one step of a history did.
    #[non_exhaustive]
    pub enum Change as "change" {
        /// It made the element, or brought a forgotten id back.
        Added = "added",
        /// It changed the element.
        Updated = "updated",
        /// It forgot the element.
        Removed = "removed",
    }
}

/// All that happened to an element.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct History {
    /// The element's id.
    pub id: String,
    /// Whether it still holds.
    pub status: Status,
    /// The id of the memory that took its place, unless that one was erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    /// Its revisions, oldest first.
    pub revisions: Vec<HistoryEntry>,
}

/// One step of a [`History`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The revision that it made.
    pub revision: u64,
    /// What it did.
    pub change: Change,
    /// Its record's position in the log.
    pub position: u64,
    /// When it was logged.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub time: Timestamp,
    /// The caller's name.
    pub by: String,
    /// The id of the memory that it superseded, unless that one was erased.
    pub supersedes: Option<String>,
    /// The element as it then was. A removal has none.
    pub element: Option<Element>,
}

fn history_entry(views: &Views<'_>, event: EventId) -> Result<HistoryEntry> {
    let record = views.log().record(event.position())?;
    let stray = || StoreError::Damaged(format!("event {event} is not of an element"));
    let (change, revision, written) =
        match record.events.into_iter().nth(event.index()).ok_or_else(stray)? {
            Event::ElementAdded(skeleton, body) => {
                (Change::Added, skeleton.revision, body.zip(Some(skeleton)))
            }
            Event::ElementUpdated(skeleton, body) => {
                (Change::Updated, skeleton.revision, body.zip(Some(skeleton)))
            }
            Event::ElementRemoved(removal) => (Change::Removed, removal.revision, None),
            _ => return Err(stray().into()),
        };
    let supersedes = match written.as_ref().and_then(|(_, skeleton)| skeleton.supersedes) {
        Some(older) => {
            views.table(&VIEW)?.get::<State>(&view::by_subject(older))?.map(|state| state.id)
        }
        None => None,
    };
    let ids = users::ids_of(views, record.project.as_deref())?;
    let element = written.map(|(body, skeleton)| {
        let life =
            if skeleton.superseded_by.is_some() { Lifecycle::Superseded } else { Lifecycle::Live };
        let status = FilterRow::of(event, &body, life).status(record.time);
        Element::new(*body, ids, revision, status)
    });
    Ok(HistoryEntry {
        revision,
        change,
        position: record.position,
        time: record.time,
        by: record.by,
        supersedes,
        element,
    })
}

pub fn history(views: &Views<'_>, access: &Access, id: &str, now: Timestamp) -> Result<History> {
    history_of(views, &find(views, access, id, true)?.ok_or_else(|| not_found(None, id))?, now)
}

pub(crate) fn history_of(views: &Views<'_>, found: &Found, now: Timestamp) -> Result<History> {
    let revisions =
        events_of(views, found.subject)?.into_iter().map(|event| history_entry(views, event));
    let state = |subject| views.table(&VIEW)?.get::<State>(&view::by_subject(subject));
    let successor = found.state.successor.map_or(Ok(None), state)?;
    Ok(History {
        id: found.body.id.clone(),
        status: found.status(now),
        superseded_by: successor.map(|state| state.id),
        revisions: revisions.collect::<Result<_>>()?,
    })
}
