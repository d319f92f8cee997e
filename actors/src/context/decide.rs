//! A built context + views → its receipt, or a refusal.

use std::collections::HashMap;

use annal_events::event::{Nothing, Outcome, Part, ReceiptId, Seal};
use annal_events::{Event, Moment, Views};
use uuid::Uuid;

use super::BuildRequest;
use super::select::BuiltContext;
use crate::command::Decision;
use crate::session::query;
use crate::session::view::{self, VIEW};
use crate::{Access, Error, ErrorCode, Result, frames};

/// Refuses a context if something has been erased since it was chosen, if another build has gone on
/// from the same request, or if its session has left the revision that it was asked for at.
pub(super) fn record(
    views: &Views<'_>,
    access: &Access,
    id: Uuid,
    chosen: &BuiltContext,
    request: &BuildRequest,
    moment: Moment,
) -> Result<Decision> {
    let (table, receipt) = (views.table(&VIEW)?, &chosen.receipt);
    let (if_revision, call) = (request.request.if_revision, request.call);
    let latest = receipt
        .session
        .map(|session| table.get(&view::window_of(session, access.partition(), receipt)))
        .transpose()?;
    let state = receipt.session.filter(|_| if_revision.is_some()).map(|it| query::state(views, it));
    if state.transpose()?.map(|state| state.revision()) != if_revision
        || query::is_erased_since(views, chosen.partition.as_deref(), receipt.snapshot)?
        || latest.flatten() != chosen.follows
    {
        return Err(Error::new(ErrorCode::Conflict, "the context changed while it was built"));
    }
    // The excerpts come first, so that whatever a receipt refers to is older than it.
    let (mut events, mut logged) = (Vec::new(), HashMap::new());
    for (stand_in, body) in &chosen.new_excerpts {
        let event =
            frames::excerpt::find(views, access.project(), &body.id)?.unwrap_or_else(|| {
                events.push(Event::ExcerptAdded(Nothing {}, Some(Box::new(body.clone()))));
                moment.event(events.len() - 1)
            });
        logged.insert(*stand_in, event);
    }
    let (mut receipt, built) = (receipt.clone(), moment.event(events.len()));
    for included in &mut receipt.included {
        if let Part::Excerpt(event) = &mut included.part {
            *event = logged.get(event).copied().unwrap_or(*event);
        }
    }
    let (session, seal) = (receipt.session, Seal { hash: chosen.context.hash.unwrap_or_default() });
    events.push(Event::ContextBuilt(
        ReceiptId { receipt: id, session, call },
        Some(Box::new(receipt)),
    ));
    events.push(Event::ContextSealed(Nothing {}, Some(Box::new(seal))));
    Ok(Decision {
        partition: access.partition().map(str::to_owned),
        events,
        outcome: Outcome { events: vec![built], counts: Vec::new() },
        about: session.into_iter().collect(),
    })
}
