//! Reading one element, and its history.

use std::collections::BTreeMap;

use annal_events::event::Outcome;
use annal_events::event::{ElementBody, ElementType};
use annal_events::{Event, EventId, StoreError, Views, words};
use jiff::Timestamp;
use serde::Serialize;

use super::view::{self, Card, Life, State, VIEW};
use super::{Element, Status};
use crate::command::unpack;
use crate::{Access, Error, ErrorCode, Result};

/// An element as the store has it.
pub(crate) struct Found {
    pub subject: EventId,
    pub state: State,
    pub body: ElementBody,
}

impl Found {
    pub(crate) fn card(&self) -> Card<'_> {
        Card::of(self.state.body, &self.body, self.state.project.is_some(), self.state.life)
    }

    pub(crate) fn status(&self, now: Timestamp) -> Status {
        self.card().status(now)
    }

    pub(crate) fn into_element(self, now: Timestamp) -> Element {
        let status = self.status(now);
        Element::new(self.body, self.state.project, self.state.revision, status)
    }

    pub(crate) fn check_type(&self, wanted: Option<ElementType>) -> Result<()> {
        let (id, actual) = (&self.body.id, self.body.element_type);
        match wanted {
            Some(wanted) if wanted != actual => {
                Err(Error::invalid(format!("element {id} is not a {wanted} (type: {actual})"))
                    .with_hint("use the `annal element` commands for other types"))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn not_found(wanted: Option<ElementType>, id: &str) -> Error {
    Error::not_found(wanted.map_or("element", ElementType::as_str), id)
        .with_hint("`annal element list` shows the ids in this project")
}

/// A body that a view points at.
pub(crate) fn body(views: &Views<'_>, event: EventId) -> Result<ElementBody> {
    let gone =
        || StoreError::Damaged(format!("a view points at event {event}, whose payload is gone"));
    Ok(views.log().payload(event)?.ok_or_else(gone)?)
}

pub(crate) fn by_subject(views: &Views<'_>, subject: EventId) -> Result<Option<Found>> {
    let state = views.table(&VIEW)?.get::<State>(&view::by_subject(subject))?;
    state.map(|state| Ok(Found { subject, body: body(views, state.body)?, state })).transpose()
}

/// The element that has or had `id` in exactly this project.
pub(crate) fn find_in(views: &Views<'_>, project: Option<&str>, id: &str) -> Result<Option<Found>> {
    let subject = views.table(&VIEW)?.get(&view::by_id(project, id))?;
    subject.map_or(Ok(None), |subject| by_subject(views, subject))
}

/// Looks in the request's project, then among what has no project.
pub(crate) fn find(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    even_forgotten: bool,
) -> Result<Option<Found>> {
    for home in access.homes() {
        let found = find_in(views, home, id)?;
        if found.as_ref().is_some_and(|found| even_forgotten || found.state.life != Life::Forgotten)
        {
            return Ok(found);
        }
    }
    Ok(None)
}

/// The little of an element that a walk through the graph needs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Glance {
    pub subject: EventId,
    pub element_type: ElementType,
    pub status: Status,
    pub is_active: bool,
}

/// The element that has `id` in exactly this project, unless it was forgotten.
pub(crate) fn glance(
    views: &Views<'_>,
    project: Option<&str>,
    id: &str,
    now: Timestamp,
) -> Result<Option<Glance>> {
    let subject = views.table(&VIEW)?.get(&view::by_id(project, id))?;
    subject.map_or(Ok(None), |subject| glance_at(views, subject, now))
}

/// The element that is this subject, unless it was forgotten.
pub(crate) fn glance_at(
    views: &Views<'_>,
    subject: EventId,
    now: Timestamp,
) -> Result<Option<Glance>> {
    let table = views.table(&VIEW)?;
    let Some(state) = table
        .get::<State>(&view::by_subject(subject))?
        .filter(|state| state.life != Life::Forgotten)
    else {
        return Ok(None);
    };
    let row = table.scan(&state.card_key(subject))?.next().transpose()?;
    let card = row.as_ref().map(|row| row.value::<Card<'_>>()).transpose()?;
    Ok(card.map(|card| Glance {
        subject,
        element_type: card.element_type,
        status: card.status(now),
        is_active: !card.inactive,
    }))
}

/// Whether any project has an element with this id.
pub(crate) fn is_used_anywhere(views: &Views<'_>, id: &str) -> Result<bool> {
    let table = views.table(&VIEW)?;
    for row in table.scan(&view::by_id_anywhere(id))? {
        if table
            .get::<State>(&view::by_subject(row?.value()?))?
            .is_some_and(|state| state.life != Life::Forgotten)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The current elements of the request's project and of none, oldest first in each.
pub(crate) fn current_in(
    views: &Views<'_>,
    access: &Access,
    now: Timestamp,
) -> Result<Vec<EventId>> {
    let mut subjects = Vec::new();
    for home in access.homes() {
        let mut dated = Vec::new();
        for row in views.table(&VIEW)?.scan(&view::shelf(false).optional(home))? {
            let row = row?;
            let card: Card<'_> = row.value()?;
            if card.status(now) == Status::Current {
                dated.push((card.created, row.last_event()?));
            }
        }
        dated.sort_unstable();
        subjects.extend(dated.into_iter().map(|(_, subject)| subject));
    }
    Ok(subjects)
}

pub fn get(views: &Views<'_>, access: &Access, id: &str, now: Timestamp) -> Result<Element> {
    let found = find(views, access, id, false)?.ok_or_else(|| not_found(None, id))?;
    Ok(found.into_element(now))
}

/// The reply to a write: the revision that it made or found, as it was when it was made.
pub(super) fn written(views: &Views<'_>, outcome: &Outcome) -> Result<Element> {
    let [event] = unpack(&outcome.events)?;
    let erased = || Error::new(ErrorCode::Erased, "the element has been erased");
    history_entry(views, event)?.element.ok_or_else(erased)
}

/// The events that made and changed an element, oldest first.
pub(super) fn events_of(views: &Views<'_>, subject: EventId) -> Result<Vec<EventId>> {
    let later = views.table(&VIEW)?.scan(&view::later_events(subject))?;
    [Ok(subject)].into_iter().chain(later.map(|row| Ok(row?.last_event()?))).collect()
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
    let element = written.map(|(body, skeleton)| {
        let life = if skeleton.superseded_by.is_some() { Life::Superseded } else { Life::Live };
        let status = Card::of(event, &body, record.project.is_some(), life).status(record.time);
        Element::new(*body, record.project, revision, status)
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
    let found = find(views, access, id, true)?.ok_or_else(|| not_found(None, id))?;
    let revisions =
        events_of(views, found.subject)?.into_iter().map(|event| history_entry(views, event));
    Ok(History {
        id: id.into(),
        status: found.status(now),
        revisions: revisions.collect::<Result<_>>()?,
    })
}

/// How many current elements of each type the whole store has.
pub fn count_by_type(views: &Views<'_>, now: Timestamp) -> Result<BTreeMap<ElementType, u64>> {
    let mut counts: BTreeMap<_, _> = ElementType::ALL.iter().map(|&kind| (kind, 0)).collect();
    for row in views.table(&VIEW)?.scan(&view::shelf(false))? {
        let row = row?;
        let card: Card<'_> = row.value()?;
        *counts.entry(card.element_type).or_default() +=
            u64::from(card.status(now) == Status::Current);
    }
    Ok(counts)
}
