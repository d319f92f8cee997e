//! Replaying receipts.

use annal_events::event::{Receipt, Seal};
use annal_events::{Event, EventId, StoreError, Views};
use uuid::Uuid;

use super::history::History;
use super::view::{self, VIEW};
use super::{BuildContext, Context, layout, select};
use crate::{Access, Error, ErrorCode, Result, Services};

/// Builds a context without logging a receipt.
pub fn preview(services: &Services, access: &Access, request: &BuildContext) -> Result<Context> {
    Ok(select::choose(services, access, request)?.context)
}

pub(super) fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<EventId> {
    let missing = || {
        Error::not_found("receipt", id).with_hint("`annal log --kind context.built` lists receipts")
    };
    let uuid: Uuid = id.parse().map_err(|_| missing())?;
    let event: EventId = views.table(&VIEW)?.get(&view::by_receipt(uuid))?.ok_or_else(missing)?;
    let project = views.log().record(event.position())?.project;
    if access.homes().any(|home| home == project.as_deref()) { Ok(event) } else { Err(missing()) }
}

pub fn show(views: &Views<'_>, access: &Access, id: &str) -> Result<Context> {
    replay(views, find(views, access, id)?)
}

pub(super) fn seal_of(built: EventId) -> EventId {
    EventId::new(built.position(), built.index() + 1)
}

/// A receipt's id and its content.
pub(super) fn read(views: &Views<'_>, event: EventId) -> Result<(Uuid, Receipt)> {
    match views.log().record(event.position())?.events.into_iter().nth(event.index()) {
        Some(Event::ContextBuilt(id, Some(receipt))) => Ok((id.receipt, *receipt)),
        _ => Err(Error::new(ErrorCode::Erased, "the receipt has been erased")),
    }
}

pub(super) fn replay(views: &Views<'_>, event: EventId) -> Result<Context> {
    let (id, receipt) = read(views, event)?;
    let hash = views.log().payload::<Seal>(seal_of(event))?.map(|seal| seal.hash);
    let rendered = layout::render(&History::of(views, receipt.session)?, &receipt)?;
    let mut context = Context::new(views, &receipt, rendered, hash)?;
    if hash.is_some() && !context.verified {
        return Err(StoreError::Damaged(format!("receipt {id} does not replay to its hash")).into());
    }
    context.receipt = Some(id.to_string());
    Ok(context)
}

/// The result hashes of the contexts that held any of these revisions. Erasure is rare and builds
/// are not, so it reads every receipt rather than have each build index what it served.
pub(crate) fn seals_of_contexts_with(
    views: &Views<'_>,
    revisions: &[EventId],
) -> Result<Vec<EventId>> {
    let mut seals = Vec::new();
    for row in views.table(&VIEW)?.scan(&view::receipts())? {
        let event: EventId = row?.value()?;
        if revisions.first().is_some_and(|first| event > *first)
            && let Some(receipt) = views.log().payload::<Receipt>(event)?
            && receipt
                .included
                .iter()
                .any(|item| item.part.payload().is_some_and(|body| revisions.contains(&body)))
        {
            seals.push(seal_of(event));
        }
    }
    Ok(seals)
}
