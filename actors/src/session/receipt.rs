//! Reading receipts. A session's window is in its last one.

use annal_events::event::{Part, Receipt};
use annal_events::{Event, EventId, Record, StoreError, Views};
use uuid::Uuid;

use crate::Result;

pub(crate) fn seal_of(built: EventId) -> EventId {
    EventId::new(built.position(), built.index() + 1)
}

/// A receipt's id and its content. One that held words of its request went with its session, and
/// is a single gap.
pub(crate) fn of(record: &Record, event: EventId) -> Result<(Uuid, Receipt)> {
    let gap = || Receipt {
        snapshot: record.position - 1,
        included: vec![Part::Element { subject: event, body: event }.into()],
        ..Receipt::default()
    };
    match record.events.get(event.index()) {
        Some(Event::ContextBuilt(id, receipt)) => {
            Ok((id.receipt, receipt.as_deref().cloned().unwrap_or_else(gap)))
        }
        _ => Err(StoreError::Damaged(format!("event {event} is no receipt")).into()),
    }
}

pub(crate) fn read(views: &Views<'_>, event: EventId) -> Result<(Uuid, Receipt)> {
    of(&views.log().record(event.position())?, event)
}
