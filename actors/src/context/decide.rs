//! A built context + views → its receipt, or a refusal.

use annal_events::event::{Nothing, Outcome, ReceiptId, Seal};
use annal_events::{Event, Moment, Views};
use uuid::Uuid;

use super::select::BuiltContext;
use crate::command::Decision;
use crate::session::view::{self, VIEW};
use crate::{Access, Error, ErrorCode, Result};

/// Refuses a context if something has been erased since it was chosen, or if another build has
/// gone on from the same request.
pub(super) fn record(
    views: &Views<'_>,
    access: &Access,
    id: Uuid,
    chosen: &BuiltContext,
    moment: Moment,
) -> Result<Decision> {
    let (table, receipt) = (views.table(&VIEW)?, &chosen.receipt);
    let latest = receipt
        .session
        .map(|session| table.get(&view::window_of(session, access.project(), receipt)))
        .transpose()?;
    if table.get::<u64>(&view::last_erasure())? > Some(receipt.snapshot)
        || latest.flatten() != chosen.follows
    {
        return Err(Error::new(ErrorCode::Conflict, "the context changed while it was built"));
    }
    let seal = Seal { hash: chosen.context.hash.unwrap_or_default() };
    Ok(Decision {
        project: access.project().map(str::to_owned),
        events: vec![
            Event::ContextBuilt(
                ReceiptId { receipt: id, session: receipt.session },
                Some(Box::new(receipt.clone())),
            ),
            Event::ContextSealed(Nothing {}, Some(Box::new(seal))),
        ],
        outcome: Outcome { events: vec![moment.event(0)], counts: Vec::new() },
        about: receipt.session.into_iter().collect(),
    })
}
