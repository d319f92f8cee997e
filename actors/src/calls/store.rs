//! Storing a request in its session: its entries, its steps, its fields and its tools.

use std::ops::Range;

use annal_events::event::{Fork, OfSession, Origin, Piece, SessionName, StepBody, Tools};
use annal_events::{Event, EventId, Transaction, Views};

use super::events::Events;
use super::meaning;
use super::place::{Asked, Place};
use super::text::{push_copying, push_text};
use crate::command::first;
use crate::limits::check_count;
use crate::session::history::History;
use crate::session::{self, AppendEntries, NewEntry, tools};
use crate::{Access, Result};

pub(super) fn fork(
    txn: &mut Transaction<'_>,
    access: &Access,
    id: &str,
    fork: Fork,
    is_branch: bool,
) -> Result<EventId> {
    let (session, name) = (txn.moment().event(0), SessionName { id: id.into() });
    let started =
        Event::SessionStarted(Origin { fork: Some(fork), is_branch }, Some(Box::new(name)));
    access.append(txn, access.partition(), vec![started]).map(|()| session)
}

/// Returns the session, and how many entries it then has.
pub(super) fn append(
    txn: &mut Transaction<'_>,
    access: &Access,
    request: &AppendEntries,
    entries: &[NewEntry],
) -> Result<(EventId, u64)> {
    check_count("new entries", entries.len(), EventId::MAX_PER_RECORD / 2)?;
    let decision = session::append(txn.views(), access, request, entries, true, txn.moment())?;
    access.append(txn, access.partition(), decision.events)?;
    Ok((first(&decision.outcome.events)?, first(&decision.outcome.counts)?))
}

/// The entries of the request's system prompt, unless the session has that very one.
fn new_prompt(
    views: &Views<'_>,
    asked: &Asked,
    session: Option<EventId>,
) -> Result<Option<Vec<NewEntry>>> {
    let request = &asked.call.request;
    let state = session.map(|it| session::query::state(views, it)).transpose()?.unwrap_or_default();
    let known = History::of(views, session)?.range(state.settings.prompt)?;
    let messages: Vec<_> = request.prompt.iter().map(|span| request.message(span)).collect();
    if !known.is_empty()
        && messages
            .iter()
            .map(|it| it.as_ref().ok().cloned())
            .eq(known.iter().map(|it| Some(it.given())))
    {
        return Ok(None);
    }
    let mut entries = Vec::new();
    for message in messages {
        match message.and_then(|it| asked.read(it)) {
            Err(error) if asked.call.budget.is_some() => return Err(error.at("the system prompt")),
            read => entries.extend(read.unwrap_or_default()),
        }
    }
    entries.first_mut().into_iter().for_each(|entry| entry.changes_prompt = true);
    Ok(Some(entries))
}

/// Where a request stands in its session, once that has its entries.
pub(super) struct Stored {
    pub session: EventId,
    pub prompt: Range<u64>,
    /// How many entries there are before the request's new messages, and with each of those.
    pub ends: Vec<u64>,
}

pub(super) fn store_entries(
    txn: &mut Transaction<'_>,
    access: &Access,
    asked: &Asked,
    place: &Place,
    id: String,
) -> Result<Stored> {
    let mut session = place.session;
    if let Some(parent) = session.filter(|_| !place.is_free) {
        session = Some(fork(
            txn,
            access,
            &id,
            Fork { session: parent, entries: place.end },
            asked.call.session.as_ref().is_some_and(|it| *it != id),
        )?);
    }
    let state =
        session.map(|it| session::query::state(txn.views(), it)).transpose()?.unwrap_or_default();
    let prompt = new_prompt(txn.views(), asked, session)?;
    let prompt_range = prompt
        .as_ref()
        .map_or(state.settings.prompt, |it| state.entries..state.entries + it.len() as u64);
    let mut entries = prompt.unwrap_or_default();
    let mut ends = vec![state.entries + entries.len() as u64];
    for index in place.count..asked.len() {
        // A system message here stays in its turn.
        entries.extend(
            asked.entries(index)?.iter().map(|it| NewEntry { instruction: None, ..it.clone() }),
        );
        ends.push(state.entries + entries.len() as u64);
    }
    let (session, _) = append(txn, access, &AppendEntries::new(id), &entries)?;
    Ok(Stored { session, prompt: prompt_range, ends })
}

/// Logs a step for each message that the session does not have in this spelling. Returns the last step, the
/// tokens of all messages, and those of the ones that it had.
pub(super) fn store_steps(
    events: &mut Events<'_, '_>,
    asked: &Asked,
    place: &Place,
    stored: &Stored,
) -> Result<(Option<EventId>, u64, u64)> {
    let (views, request) = (events.history.views, &asked.call.request);
    // A fork needs a step of its own to be found by.
    let spelled =
        if place.is_free { place.count } else { place.count.min(asked.len().saturating_sub(1)) };
    let known = asked.last_spelled(views, events.partition, spelled, Some(&events.history))?;
    let (mut step, mut count, mut end, mut tokens, mut meaning) = match known {
        Some(it) => (Some(it.step), it.count, it.links.end, it.links.tokens, it.meaning),
        None => (None, 0, asked.start(views)?.min(place.end), 0, asked.bytes[0]),
    };
    let mut ends = asked.align(&events.history, end..place.end, count)?;
    ends.retain(|&(count, _)| count < place.count);
    ends.extend((count < place.count).then_some((place.count, place.end)));
    let mut reused = tokens;
    for (last, next_end) in
        ends.into_iter().chain((place.count + 1..).zip(stored.ends[1..].iter().copied()))
    {
        let first_entry = if last > place.count { end.max(stored.ends[0]) } else { end };
        let messages = events.messages(first_entry..next_end)?;
        for index in first_entry..next_end {
            let entry = events.history.pass(index)?;
            tokens +=
                entry.body.as_ref().filter(|_| !entry.is_prompt).map_or(0, |body| body.tokens);
        }
        for index in count..last {
            let mut text = Vec::new();
            push_copying(&mut text, request.text(&request.messages[index]), &messages);
            meaning = meaning::chain(meaning, asked.atoms(index));
            // Only where it ends with an entry can a later request go on from it.
            let is_end = index + 1 == last;
            let body = StepBody {
                text,
                bytes: is_end.then(|| asked.bytes[last]),
                meaning: is_end.then_some(meaning),
                prompt: is_end.then_some(asked.prompt),
            };
            step =
                Some(events.step(step, next_end, (tokens, asked.call.session.is_some()), body)?);
        }
        (count, end) = (last, next_end);
        reused = if last <= place.count { tokens } else { reused };
    }
    Ok((step, tokens, reused))
}

/// The request's fields, with its messages left to their steps.
pub(super) fn store_fields(
    events: &mut Events<'_, '_>,
    asked: &Asked,
    prompt: &Range<u64>,
) -> Result<Vec<Piece>> {
    let (request, messages) = (&asked.call.request, events.messages(prompt.clone())?);
    let own = |pieces: &mut Vec<Piece>, _: &str, bytes: Range<usize>| {
        let history = request.history().filter(|it| bytes.contains(&it.start));
        let is_own =
            history.is_some() || request.prompt.iter().any(|it| bytes.contains(&it.bytes.start));
        if is_own {
            let history = history.as_ref();
            push_copying(
                pieces,
                &request.body[bytes.start..history.map_or(bytes.end, |it| it.start)],
                &messages,
            );
            pieces.extend(history.map(|_| Piece::Messages(request.separator().into())));
            push_text(pieces, &request.body[history.map_or(bytes.end, |it| it.end)..bytes.end]);
        }
        is_own
    };
    events.pieces(&request.body, &request.members, prompt, own)
}

/// A build sends exactly the client's tools, so unlike `set_tools` this keeps none that is left out.
pub(super) fn store_tools(
    events: &mut Events<'_, '_>,
    asked: &Asked,
    session: EventId,
) -> Result<()> {
    let views = events.history.views;
    let known = tools::defined_by(views, session::query::state(views, session)?.settings.tools)?;
    if known.definitions == asked.tools && known.retired.is_empty() {
        return Ok(());
    }
    let valid = tools::check_tools(&asked.tools).map(|()| asked.tools.clone());
    let tools = Tools { definitions: valid.unwrap_or_default(), retired: Vec::new() };
    if tools != known {
        events.push(Event::ToolsSet(OfSession { session }, Some(Box::new(tools))));
    }
    Ok(())
}
