//! Reading sessions, and replaying receipts.

use std::ops::Range;

use annal_events::event::{EntryBody, Part, Receipt, Seal};
use annal_events::{Event, EventId, Json, StoreError, Views};
use serde::Serialize;
use uuid::Uuid;

use super::view::{self, Slot, State, VIEW};
use super::{BuildContext, Context, select};
use crate::{Access, Error, ErrorCode, Result, Services};

/// A session after a write.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Session {
    /// Its id.
    pub id: String,
    /// Its project.
    pub project_id: Option<String>,
    /// How many entries it has, which is also its revision.
    pub entries: u64,
}

/// The whole history of a session.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Transcript {
    /// Every entry, in OpenAI chat form, as it was given.
    pub messages: Vec<Json>,
}

pub(super) fn find_in(
    views: &Views<'_>,
    project: Option<&str>,
    id: &str,
) -> Result<Option<(EventId, State)>> {
    let table = views.table(&VIEW)?;
    let Some(subject) = table.get(&view::by_id(project, id))? else {
        return Ok(None);
    };
    Ok(Some((subject, table.get(&view::by_subject(subject))?.unwrap_or_default())))
}

/// Looks in the request's project, then among what has no project.
pub(super) fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<(EventId, State)> {
    let found = access.homes().find_map(|home| find_in(views, home, id).transpose());
    found.ok_or_else(|| {
        Error::not_found("session", id).with_hint("a session starts with `annal session append`")
    })?
}

pub(super) fn body(views: &Views<'_>, event: EventId) -> Result<EntryBody> {
    let gone = || StoreError::Damaged(format!("the payload of entry {event} is gone"));
    Ok(views.log().payload(event)?.ok_or_else(gone)?)
}

pub(super) fn bodies(
    views: &Views<'_>,
    session: EventId,
    range: &Range<u64>,
) -> Result<Vec<EntryBody>> {
    if range.is_empty() {
        return Ok(Vec::new());
    }
    let [first, last] =
        [range.start, range.end - 1].map(|index| view::entries(session).number(index));
    let rows = views.table(&VIEW)?.between(&first, &last)?;
    rows.map(|row| body(views, row?.value::<Slot>()?.event)).collect()
}

pub fn export(views: &Views<'_>, access: &Access, id: &str) -> Result<Transcript> {
    let (session, state) = find(views, access, id)?;
    let entries = bodies(views, session, &(0..state.entries))?;
    Ok(Transcript { messages: entries.into_iter().map(|entry| entry.message).collect() })
}

/// Builds a context without logging a receipt.
pub fn preview(services: &Services, access: &Access, request: &BuildContext) -> Result<Context> {
    select::choose(services, access, request, |views, chosen| {
        Context::render(views, chosen.receipt, None, Some(chosen.hash))
    })
}

pub fn show(views: &Views<'_>, access: &Access, id: &str) -> Result<Context> {
    let missing = || {
        Error::not_found("receipt", id).with_hint("`annal log --kind context.built` lists receipts")
    };
    let uuid: Uuid = id.parse().map_err(|_| missing())?;
    let event: EventId = views.table(&VIEW)?.get(&view::by_receipt(uuid))?.ok_or_else(missing)?;
    let project = views.log().record(event.position())?.project;
    if !access.homes().any(|home| home == project.as_deref()) {
        return Err(missing());
    }
    replay(views, event)
}

fn seal_of(built: EventId) -> EventId {
    EventId::new(built.position(), built.index() + 1)
}

pub(super) fn replay(views: &Views<'_>, event: EventId) -> Result<Context> {
    let built = views.log().record(event.position())?.events.into_iter().nth(event.index());
    let Some(Event::ContextBuilt(id, Some(receipt))) = built else {
        return Err(Error::new(ErrorCode::Erased, "the receipt has been erased"));
    };
    let hash = views.log().payload::<Seal>(seal_of(event))?.map(|seal| seal.hash);
    let context = Context::render(views, *receipt, Some(id.receipt.to_string()), hash)?;
    if hash.is_some() && !context.verified {
        return Err(StoreError::Damaged(format!(
            "receipt {} does not replay to its hash",
            id.receipt
        ))
        .into());
    }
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
                .any(|item| matches!(item.part, Part::Element(body) if revisions.contains(&body)))
        {
            seals.push(seal_of(event));
        }
    }
    Ok(seals)
}

pub fn count_sessions_and_receipts(views: &Views<'_>) -> Result<[u64; 2]> {
    let table = views.table(&VIEW)?;
    let count = |prefix| table.scan(&prefix)?.try_fold(0, |count, row| row.map(|_| count + 1));
    Ok([count(view::sessions())?, count(view::receipts())?])
}

pub(crate) fn subject_of(views: &Views<'_>, access: &Access, id: &str) -> Result<EventId> {
    Ok(find(views, access, id)?.0)
}
