//! Replaying receipts.

use annal_events::event::{Receipt, Seal};
use annal_events::{EventId, StoreError, Views};
use uuid::Uuid;

use super::{Context, layout};
use crate::session::history::History;
use crate::session::receipt::{gap, read, seal_of};
use crate::session::view::{self, ReceiptRow, VIEW};
use crate::{Access, Error, Hint, Result, calls, users};

fn not_found(id: &str) -> Error {
    Error::not_found("receipt", id).suggest(Hint::ListReceipts)
}

pub(crate) fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<EventId> {
    let uuid: Uuid = id.parse().map_err(|_| not_found(id))?;
    let receipt_row = views.table(&VIEW)?.get::<ReceiptRow>(&view::by_receipt(uuid))?;
    // Nobody can name an erased user any more, so the project is told that the receipt is erased.
    let is_known = |row: &ReceiptRow| {
        let partition = row.partition.as_deref();
        access.sees(partition)
            || access.lists(partition)
                && users::is_erased(views, partition, row.event.position()).unwrap_or(false)
    };
    let receipt_row = receipt_row.filter(is_known);
    Ok(receipt_row.ok_or_else(|| not_found(id))?.event)
}

pub fn show(views: &Views<'_>, access: &Access, id: &str) -> Result<Context> {
    replay(views, find(views, access, id)?)
}

/// What [`show`] gives in a replay of the log up to `position`.
pub fn show_at(views: &Views<'_>, access: &Access, id: &str, position: u64) -> Result<Context> {
    match find(views, access, id)? {
        event if event.position() <= position => replay(views, event),
        _ => Err(not_found(id)),
    }
}

pub(super) fn replay(views: &Views<'_>, event: EventId) -> Result<Context> {
    Ok(replay_with_receipt(views, event)?.0)
}

pub(super) fn replay_with_receipt(views: &Views<'_>, event: EventId) -> Result<(Context, Receipt)> {
    let (id, receipt) = read(views, event)?;
    // An erasure that is under way has not reached every receipt yet.
    let partition = views.log().project_at(event.position())?;
    if !views.log().has_payload(event)?
        || users::is_erased(views, partition.as_deref(), event.position())?
    {
        let receipt = gap(event);
        let history = History::of_receipt(views, &receipt)?;
        let context = Context::new(&history, &receipt, layout::Rendered::gap(), None)?;
        return Ok((context.erased(id), receipt));
    }
    let history = History::of_receipt(views, &receipt)?;
    let mut hash = views.log().payload::<Seal>(seal_of(event))?.map(|seal| seal.hash);
    let rendered = match receipt.layout {
        Receipt::AS_SENT => {
            let call = calls::of_receipt(views, event)?.first().copied();
            let text = call.map_or(Ok(None), |call| calls::request_text(views, call))?;
            hash = hash.filter(|_| text.is_some());
            layout::as_sent(&history, &receipt, text)?
        }
        _ => layout::render(&history, &receipt)?,
    };
    let mut context = Context::new(&history, &receipt, rendered, hash)?;
    // It may have served what a salvage has lost.
    let is_salvaged = views.table(&VIEW)?.get(&view::last_salvage())? > Some(event.position());
    if hash.is_some() && !context.verified && !is_salvaged {
        return Err(StoreError::Damaged(format!("receipt {id} does not replay to its hash")).into());
    }
    context.receipt = Some(id.to_string());
    Ok((context, receipt))
}
