//! One element as it was at a position of the log, without a replay.

use annal_events::{Event, EventId, Views};
use jiff::Timestamp;

use super::short_id::full_id_at;
use super::view::{self, FilterRow, Lifecycle, VIEW};
use super::{Element, history, not_found};
use crate::{Access, Result, users};

/// Unless it had not been added yet, or had been forgotten.
pub(crate) fn element_at(
    views: &Views<'_>,
    subject: EventId,
    position: u64,
    time: Timestamp,
) -> Result<Option<Element>> {
    let is_past = |event: &EventId| event.position() <= position;
    let Some(event) = history::events_of(views, subject)?.into_iter().rfind(is_past) else {
        return Ok(None);
    };
    let record = views.log().record(event.position())?;
    let Some(
        Event::ElementAdded(revision, Some(body)) | Event::ElementUpdated(revision, Some(body)),
    ) = record.events.into_iter().nth(event.index())
    else {
        return Ok(None);
    };
    let supersessions = views.table(&VIEW)?.events_under(&view::supersessions(subject))?;
    let is_superseded = revision.superseded_by.is_some()
        || supersessions.iter().any(|later| *later > event && is_past(later));
    let life = if is_superseded { Lifecycle::Superseded } else { Lifecycle::Live };
    let status = FilterRow::of(event, &body, life).status(time);
    let ids = users::ids_of(views, record.project.as_deref())?;
    Ok(Some(Element::new(*body, ids, revision.revision, status)))
}

/// What [`get`](super::get) gives in a replay up to `position`, at `time`.
pub fn get_at(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    (position, time): (u64, Timestamp),
) -> Result<Element> {
    let full = full_id_at(views, access, id, position)?;
    for partition in access.visible_partitions() {
        if let Some(subject) = views.table(&VIEW)?.get(&view::by_id(partition, &full))?
            && let Some(element) = element_at(views, subject, position, time)?
        {
            return Ok(element);
        }
    }
    Err(not_found(None, id))
}
