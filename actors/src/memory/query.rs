//! Finding elements as they are now.

use std::collections::BTreeMap;

use annal_events::event::{ElementBody, ElementType};
use annal_events::{EventId, StoreError, Views};
use jiff::Timestamp;

use super::view::{self, FilterRow, Lifecycle, State, VIEW};
use super::{Element, Status, full_id};
use crate::{Access, Error, Hint, Result};

/// An element as the store has it.
pub(crate) struct Found {
    pub subject: EventId,
    pub state: State,
    pub body: ElementBody,
}

impl Found {
    pub(crate) fn filter_row(&self) -> FilterRow<'_> {
        FilterRow::of(self.state.body, &self.body, self.state.life)
    }

    pub(crate) fn status(&self, now: Timestamp) -> Status {
        self.filter_row().status(now)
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
                    .suggest(Hint::NotAMemory))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn not_found(wanted: Option<ElementType>, id: &str) -> Error {
    let hint = match wanted {
        None | Some(ElementType::Memory) => Hint::ListElementsOrKey,
        Some(_) => Hint::ListElements,
    };
    Error::not_found(wanted.map_or("element", ElementType::as_str), id).suggest(hint)
}

/// A body that a view points at.
pub(crate) fn body(views: &Views<'_>, event: EventId) -> Result<ElementBody> {
    let gone =
        || StoreError::Damaged(format!("a view points at event {event}, whose payload is gone"));
    Ok(views.log().payload(event)?.ok_or_else(gone)?)
}

pub(crate) fn by_subject(views: &Views<'_>, subject: EventId) -> Result<Option<Found>> {
    let state = views.table(&VIEW)?.get::<State>(&view::by_subject(subject))?;
    let Some(state) = state else { return Ok(None) };
    match body(views, state.body) {
        Err(_) if views.log().has_left_out(state.body) => Ok(None),
        body => Ok(Some(Found { subject, body: body?, state })),
    }
}

/// The element that has or had `id` in exactly this project.
pub(crate) fn find_in(views: &Views<'_>, project: Option<&str>, id: &str) -> Result<Option<Found>> {
    let subject = views.table(&VIEW)?.get(&view::by_id(project, id))?;
    subject.map_or(Ok(None), |subject| by_subject(views, subject))
}

/// Looks in the request's project, then among what has no project. `id` may be a short one.
pub(crate) fn find(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    even_forgotten: bool,
) -> Result<Option<Found>> {
    let id = &full_id(views, access, id)?;
    for project_id in access.visible_projects() {
        let found = find_in(views, project_id, id)?;
        if found
            .as_ref()
            .is_some_and(|found| even_forgotten || found.state.life != Lifecycle::Forgotten)
        {
            return Ok(found);
        }
    }
    Ok(None)
}

/// The little of an element that a walk through the graph needs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ElementHeader {
    pub subject: EventId,
    pub element_type: ElementType,
    pub status: Status,
    pub is_active: bool,
}

/// The element that has `id` in exactly this project, unless it was forgotten.
pub(crate) fn header(
    views: &Views<'_>,
    project: Option<&str>,
    id: &str,
    now: Timestamp,
) -> Result<Option<ElementHeader>> {
    let subject = views.table(&VIEW)?.get(&view::by_id(project, id))?;
    subject.map_or(Ok(None), |subject| header_at(views, subject, now))
}

/// The element that is this subject, unless it was forgotten.
pub(crate) fn header_at(
    views: &Views<'_>,
    subject: EventId,
    now: Timestamp,
) -> Result<Option<ElementHeader>> {
    let table = views.table(&VIEW)?;
    let Some(state) = table
        .get::<State>(&view::by_subject(subject))?
        .filter(|state| state.life != Lifecycle::Forgotten)
    else {
        return Ok(None);
    };
    let row = table.scan(&state.card_key(subject))?.next().transpose()?;
    let filter_row = row.as_ref().map(|row| row.value::<FilterRow<'_>>()).transpose()?;
    Ok(filter_row.map(|filter_row| ElementHeader {
        subject,
        element_type: filter_row.element_type,
        status: filter_row.status(now),
        is_active: !filter_row.inactive,
    }))
}

/// Whether any project has an element with this id.
pub(crate) fn is_used_anywhere(views: &Views<'_>, id: &str) -> Result<bool> {
    let table = views.table(&VIEW)?;
    for row in table.scan(&view::by_id_anywhere(id))? {
        if table
            .get::<State>(&view::by_subject(row?.value()?))?
            .is_some_and(|state| state.life != Lifecycle::Forgotten)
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
    for project_id in access.visible_projects() {
        let mut dated = Vec::new();
        for row in views.table(&VIEW)?.scan(&view::by_rank(false).optional(project_id))? {
            let row = row?;
            let filter_row: FilterRow<'_> = row.value()?;
            if filter_row.status(now) == Status::Current {
                dated.push((filter_row.created, row.last_event()?));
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

/// How many current elements of each type the whole store has.
pub fn count_by_type(views: &Views<'_>, now: Timestamp) -> Result<BTreeMap<ElementType, u64>> {
    let mut counts: BTreeMap<_, _> = ElementType::ALL.iter().map(|&kind| (kind, 0)).collect();
    for row in views.table(&VIEW)?.scan(&view::by_rank(false))? {
        let row = row?;
        let filter_row: FilterRow<'_> = row.value()?;
        *counts.entry(filter_row.element_type).or_default() +=
            u64::from(filter_row.status(now) == Status::Current);
    }
    Ok(counts)
}
