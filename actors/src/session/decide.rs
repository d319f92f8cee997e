//! Command + views → events, or a refusal.

use annal_events::event::{EntryPlace, Nothing, Outcome, Part, ReceiptId, Role, Seal, SessionName};
use annal_events::{Event, Moment, Views};
use uuid::Uuid;

use super::message::Entry;
use super::select::Chosen;
use super::{AppendEntries, query};
use crate::command::Decision;
use crate::limits::check_revision;
use crate::{Access, Error, ErrorCode, Result};

/// Appends to the session of exactly the request's project: falling back on a project-less one
/// would show this project's conversation to every other.
pub(super) fn append(
    views: &Views<'_>,
    access: &Access,
    request: &AppendEntries,
    entries: &[Entry],
    moment: Moment,
) -> Result<Decision> {
    let mut events = Vec::new();
    let (session, first) = match query::find_in(views, access.project(), &request.session)? {
        Some((session, state)) => (session, state.entries),
        None => {
            let name = SessionName { id: request.session.clone() };
            events.push(Event::SessionStarted(Nothing {}, Some(Box::new(name))));
            (moment.event(0), 0)
        }
    };
    check_revision("session", &request.session, request.if_revision, first)?;
    let mut in_prompt = request.part_of.is_none_or(|(_, chunk)| chunk == 0);
    for (index, entry) in (first..).zip(entries) {
        in_prompt &= entry.role == Role::System;
        let place = EntryPlace {
            session,
            index,
            role: entry.role,
            prompt_from: in_prompt.then_some(first),
        };
        events.push(Event::EntryAppended(place, Some(Box::new(entry.body.clone()))));
    }
    let outcome = Outcome { events: Vec::new(), counts: vec![first + entries.len() as u64] };
    Ok(Decision {
        project: access.project().map(str::to_owned),
        events,
        outcome,
        about: vec![session],
    })
}

/// Refuses a context of which part has been erased since it was chosen.
pub(super) fn record(
    views: &Views<'_>,
    access: &Access,
    id: Uuid,
    chosen: Chosen,
    moment: Moment,
) -> Result<Decision> {
    for included in &chosen.receipt.included {
        if let Part::Element(body) = included.part
            && !views.log().has_payload(body)?
        {
            return Err(Error::new(ErrorCode::Conflict, "the context changed while it was built"));
        }
    }
    Ok(Decision {
        project: access.project().map(str::to_owned),
        events: vec![
            Event::ContextBuilt(ReceiptId { receipt: id }, Some(Box::new(chosen.receipt))),
            Event::ContextSealed(Nothing {}, Some(Box::new(Seal { hash: chosen.hash }))),
        ],
        outcome: Outcome { events: vec![moment.event(0)], counts: Vec::new() },
        about: Vec::new(),
    })
}
