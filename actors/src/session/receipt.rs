//! Reading receipts. A session's window is in its last one.

use annal_events::event::{Part, Receipt};
use annal_events::{Event, EventId, Record, StoreError, Views};
use uuid::Uuid;

use super::view::{self, ReceiptRow, VIEW};
use crate::{Result, users};

pub(crate) fn seal_of(built: EventId) -> EventId {
    EventId::new(built.position(), built.index() + 1)
}

/// What stands for an erased receipt: a single gap.
pub(crate) fn gap(event: EventId) -> Receipt {
    let nothing = EventId::default();
    Receipt {
        snapshot: event.position() - 1,
        included: vec![Part::Element { subject: event, body: nothing }.into()],
        ..Receipt::default()
    }
}

/// A receipt's id and its content.
pub(crate) fn of(record: &Record, event: EventId) -> Result<(Uuid, Receipt)> {
    match record.events.get(event.index()) {
        Some(Event::ContextBuilt(id, receipt)) => {
            Ok((id.receipt, receipt.as_deref().cloned().unwrap_or_else(|| gap(event))))
        }
        _ => Err(StoreError::Damaged(format!("event {event} is no receipt")).into()),
    }
}

pub(crate) fn read(views: &Views<'_>, event: EventId) -> Result<(Uuid, Receipt)> {
    of(&views.log().record(event.position())?, event)
}

/// The events of a partition's receipts, unless they went with an earlier project of that id.
pub(crate) fn all_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<EventId>> {
    let mut all = Vec::new();
    for row in views.table(&VIEW)?.scan(&view::receipts_in(partition))? {
        let ReceiptRow { event, .. } = row?.value()?;
        all.extend((!users::is_erased(views, partition, event.position())?).then_some(event));
    }
    Ok(all)
}

/// Those of them that have not been erased.
pub(crate) fn held_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<EventId>> {
    let mut held = Vec::new();
    for event in all_in(views, partition)? {
        held.extend(views.log().has_payload(event)?.then_some(event));
    }
    Ok(held)
}
