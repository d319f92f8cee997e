//! Finding elements as they are now.

use std::collections::BTreeMap;

use annal_events::event::{ElementBody, ElementType};
use annal_events::{EventId, StoreError, Views};
use jiff::Timestamp;

use super::tally::tally;
use super::view::{self, FilterRow, Lifecycle, State, VIEW};
use super::{Element, Status, full_id};
use crate::{Access, Error, Hint, Result, partition, users};

/// An element as the store has it.
pub(crate) struct Found {
    pub subject: EventId,
    pub state: State,
    pub body: ElementBody,
    pub user: Option<String>,
}

impl Found {
    pub(crate) fn filter_row(&self) -> FilterRow<'_> {
        FilterRow::of(self.state.body, &self.body, self.state.life)
    }

    /// Whether it is neither superseded nor forgotten.
    pub(crate) fn is_live(&self) -> bool {
        self.state.life == Lifecycle::Live
    }

    pub(crate) fn status(&self, now: Timestamp) -> Status {
        self.filter_row().status(now)
    }

    pub(crate) fn into_element(self, now: Timestamp) -> Element {
        let status = self.status(now);
        let project = partition::project(self.state.partition.as_deref()).map(str::to_owned);
        Element::new(self.body, [project, self.user], self.state.revision, status)
    }

    pub(crate) fn check_type(&self, wanted: Option<ElementType>) -> Result<()> {
        check_type(&self.body.id, self.body.element_type, wanted)
    }
}

pub(super) fn check_type(id: &str, actual: ElementType, wanted: Option<ElementType>) -> Result<()> {
    match wanted {
        Some(wanted) if wanted != actual => {
            Err(Error::invalid(format!("element {id} is not a {wanted} (type: {actual})"))
                .suggest(Hint::NotAMemory))
        }
        _ => Ok(()),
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
        body => {
            let user = users::id_of(views, state.partition.as_deref())?;
            Ok(Some(Found { subject, body: body?, state, user }))
        }
    }
}

/// The element that has or had `id` in exactly this partition.
pub(crate) fn find_in(
    views: &Views<'_>,
    partition: Option<&str>,
    id: &str,
) -> Result<Option<Found>> {
    let subject = views.table(&VIEW)?.get(&view::by_id(partition, id))?;
    subject.map_or(Ok(None), |subject| by_subject(views, subject))
}

/// Looks in the request's partition, then in those around it. `id` may be a short one.
pub(crate) fn find(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    even_forgotten: bool,
) -> Result<Option<Found>> {
    let id = &full_id(views, access, id)?;
    for partition in access.visible_partitions() {
        let found = find_in(views, partition, id)?;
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

/// The element that has `id` in exactly this partition, unless it was forgotten.
pub(crate) fn header(
    views: &Views<'_>,
    partition: Option<&str>,
    id: &str,
    now: Timestamp,
) -> Result<Option<ElementHeader>> {
    let subject = views.table(&VIEW)?.get(&view::by_id(partition, id))?;
    subject.map_or(Ok(None), |subject| header_at(views, subject, now))
}

/// The element that is this subject, unless it was forgotten.
pub(crate) fn header_at(
    views: &Views<'_>,
    subject: EventId,
    now: Timestamp,
) -> Result<Option<ElementHeader>> {
    let header = with_filter_row(views, subject, |_, filter_row| ElementHeader {
        subject,
        element_type: filter_row.element_type,
        status: filter_row.status(now),
        is_active: !filter_row.inactive,
    });
    Ok(header?.filter(|header| header.status != Status::Forgotten))
}

/// Reads an element's two rows, unless it was erased.
pub(super) fn with_filter_row<T>(
    views: &Views<'_>,
    subject: EventId,
    read: impl FnOnce(&State, &FilterRow<'_>) -> T,
) -> Result<Option<T>> {
    let table = views.table(&VIEW)?;
    let Some(state) = table.get::<State>(&view::by_subject(subject))? else { return Ok(None) };
    Ok(table
        .read(&state.card_key(subject), |row| Ok(read(&state, &rmp_serde::from_slice(row)?)))?)
}

/// The elements that have or had this id, in any partition.
pub(crate) fn subjects_with_id(views: &Views<'_>, id: &str) -> Result<Vec<EventId>> {
    views.table(&VIEW)?.scan(&view::by_id_anywhere(id))?.map(|row| Ok(row?.value()?)).collect()
}

/// Whether any partition has an element with this id.
pub(crate) fn is_used_anywhere(views: &Views<'_>, id: &str) -> Result<bool> {
    for subject in subjects_with_id(views, id)? {
        if header_at(views, subject, Timestamp::MIN)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The current elements of each partition that the request sees, oldest first in each.
pub(crate) fn current_in(
    views: &Views<'_>,
    access: &Access,
    now: Timestamp,
) -> Result<Vec<EventId>> {
    let mut subjects = Vec::new();
    for partition in access.visible_partitions() {
        let mut dated = Vec::new();
        for row in views.table(&VIEW)?.scan(&view::by_rank(false).optional(partition))? {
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

/// Every element of a partition that has not been erased, with its type.
pub(crate) fn all_in(
    views: &Views<'_>,
    partition: Option<&str>,
) -> Result<Vec<(EventId, ElementType)>> {
    let mut all = Vec::new();
    for is_retired in [false, true] {
        for row in views.table(&VIEW)?.scan(&view::by_rank(is_retired).optional(partition))? {
            let row = row?;
            all.push((row.last_event()?, row.value::<FilterRow<'_>>()?.element_type));
        }
    }
    all.sort_unstable();
    Ok(all)
}

/// When one of a project's current elements was first logged, if it has any. It is an early one.
pub fn an_early_write(views: &Views<'_>, project: &str) -> Result<Option<Timestamp>> {
    let first = views.table(&VIEW)?.scan(&view::by_rank(false).optional(Some(project)))?.next();
    let Some(row) = first.transpose()? else { return Ok(None) };
    Ok(views.log().head_at(row.last_event()?.position())?.map(|record| record.time))
}

/// Whether an element has not been erased.
pub(crate) fn exists(views: &Views<'_>, subject: EventId) -> Result<bool> {
    Ok(views.table(&VIEW)?.get::<State>(&view::by_subject(subject))?.is_some())
}

/// How many current elements of each type the request's user or project has, or else the whole store.
pub fn count_by_type(
    views: &Views<'_>,
    access: &Access,
    now: Timestamp,
) -> Result<BTreeMap<ElementType, u64>> {
    let mut counts: BTreeMap<_, _> = ElementType::ALL.iter().map(|&kind| (kind, 0)).collect();
    let partitions = match access.partition() {
        Some(own) => users::within(views, own)?.into_iter().map(Some).collect(),
        None => users::all_partitions(views)?,
    };
    for partition in partitions {
        tally(views, partition.as_deref(), 0.0, now, |row, number| {
            let count: &mut u64 = counts.entry(row.element_type).or_default();
            if row.status(now) == Status::Current {
                *count = count.saturating_add_signed(number);
            }
        })?;
    }
    Ok(counts)
}
