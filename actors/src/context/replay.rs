//! Replaying receipts.

use annal_events::event::{Receipt, Seal};
use annal_events::{EventId, StoreError, Views};
use uuid::Uuid;

use super::{Context, layout};
use crate::session::history::History;
use crate::session::receipt::{read, seal_of};
use crate::session::view::{self, ReceiptRow, VIEW};
use crate::{Access, Error, Hint, Result};

pub(super) fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<EventId> {
    let missing = || Error::not_found("receipt", id).suggest(Hint::ListReceipts);
    let uuid: Uuid = id.parse().map_err(|_| missing())?;
    let receipt_row = views.table(&VIEW)?.get::<ReceiptRow>(&view::by_receipt(uuid))?;
    let receipt_row = receipt_row.filter(|receipt_row| {
        access.visible_projects().any(|project_id| project_id == receipt_row.project.as_deref())
    });
    Ok(receipt_row.ok_or_else(missing)?.event)
}

pub fn show(views: &Views<'_>, access: &Access, id: &str) -> Result<Context> {
    replay(views, find(views, access, id)?)
}

pub(super) fn replay(views: &Views<'_>, event: EventId) -> Result<Context> {
    Ok(replay_with_receipt(views, event)?.0)
}

pub(super) fn replay_with_receipt(views: &Views<'_>, event: EventId) -> Result<(Context, Receipt)> {
    let (id, receipt) = read(views, event)?;
    let history = History::of_receipt(views, &receipt)?;
    let hash = views.log().payload::<Seal>(seal_of(event))?.map(|seal| seal.hash);
    let rendered = match views.log().has_payload(event)? {
        true => layout::render(&history, &receipt)?,
        false => layout::Rendered::gap(),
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
