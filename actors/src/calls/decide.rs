//! Command + views → events, or a refusal.

use std::ops::Range;

use annal_events::event::{
    CallEnd, CallStart, CallTarget, CallText, Fork, Included, Nothing, OfCall, Part, Piece,
    Receipt, ReceiptId, ReceiptLink, Seal, StepBody, Window,
};
use annal_events::{Event, EventId, Json, Transaction};
use uuid::Uuid;

use super::events::{Events, SHARED};
use super::place::{Asked, ends_at};
use super::store::{append, fork, store_entries, store_fields, store_steps, store_tools};
use super::text::push_copying;
use super::{Answer, EndCall, RecordCall, meaning, query, wire};
use crate::command::Decision;
use crate::limits::NAME_BYTES;
use crate::session::history::History;
use crate::session::{self, AppendEntries, NewEntry};
use crate::{Access, Error, ErrorCode, Result};

fn target(provider: Option<String>, model: Option<String>) -> Option<Box<CallTarget>> {
    Some(Box::new(CallTarget { provider, model: model.filter(|it| it.len() <= NAME_BYTES) }))
}

pub(super) fn start(
    txn: &mut Transaction<'_>,
    access: &Access,
    asked: &Asked,
    id: Uuid,
    worker: Uuid,
) -> Result<Decision> {
    let (views, partition, request) = (txn.views(), access.partition(), &asked.call.request);
    let find = |id: &String| session::query::find_in(views, partition, id);
    let named = asked.call.session.as_ref().map(find).transpose()?.flatten().map(|it| it.0);
    let place = asked.place(views, partition, named, worker)?;
    let own_id = place.session.filter(|_| place.is_free).map(|it| session::query::id_of(views, it));
    let name =
        own_id.transpose()?.flatten().or(asked.call.session.clone().filter(|_| named.is_none()));
    let stored = store_entries(
        txn,
        access,
        asked,
        &place,
        name.unwrap_or_else(|| Uuid::now_v7().to_string()),
    )?;

    let (session, entries) = (stored.session, stored.ends[stored.ends.len() - 1]);
    let mut events = Events::new(txn, access, Some(session))?;
    store_tools(&mut events, asked, session)?;
    let (step, tokens, reused) = store_steps(&mut events, asked, &place, &stored)?;
    let text = store_fields(&mut events, asked, &stored.prompt)?;
    let start = CallStart {
        call: id,
        form: request.form,
        session: Some(session),
        entries,
        receipt: None,
        worker: Some(worker),
        streamed: request.is_streamed(),
        is_named: asked.call.session.is_some(),
        budget: asked.call.budget,
        messages: asked.len() as u64,
        step,
        question: asked
            .call
            .budget
            .and(session::query::state(txn.views(), session)?.settings.request),
    };
    let call = events.push(Event::CallStarted(
        start,
        target(Some(asked.call.provider.clone()), request.field("model")),
    ));
    let shared = text
        .iter()
        .filter_map(|it| if let Piece::Shared(event) = it { Some(*event) } else { None });
    let shared: Vec<_> = shared.collect();
    let of_call = OfCall { call, basis: events.basis(stored.prompt.clone()) };
    let fields = events
        .push(Event::CallAsked(of_call, Some(Box::new(CallText { text, ..CallText::default() }))));
    if asked.call.budget.is_some() {
        return Ok(events.decision(call));
    }

    let prompt = events.history.range(stored.prompt.clone())?;
    let prompt_tokens =
        prompt.iter().filter_map(|it| it.body.as_ref()).map(|body| body.tokens).sum();
    let mut included = Vec::from_iter(
        [fields].into_iter().chain(shared).map(|it| Included::from(Part::Fields(it))),
    );
    let parts = [(Part::Prompt(stored.prompt), prompt_tokens), (Part::Entries(0..entries), tokens)];
    included.extend(
        parts
            .into_iter()
            .filter(|it| it.1 > 0)
            .map(|(part, tokens)| Included { tokens, ..part.into() }),
    );
    let receipt = Receipt {
        snapshot: events.moment.position - 1,
        form: request.form,
        layout: Receipt::AS_SENT,
        budget: prompt_tokens + tokens,
        tokens: prompt_tokens + tokens,
        tokenizer: asked.tokenizer.name().into(),
        session: Some(session),
        window: Window { end: entries, ..Window::default() },
        reused: if place.session.is_some() && stored.ends[0] == place.end {
            prompt_tokens + reused
        } else {
            0
        },
        popped: session::query::state(txn.views(), session)?.popped,
        included,
        ..Receipt::default()
    };
    let built = ReceiptId { receipt: Uuid::now_v7(), session: Some(session), call: Some(call) };
    events.push(Event::ContextBuilt(built, Some(Box::new(receipt))));
    events.push(Event::ContextSealed(Nothing {}, Some(Box::new(Seal { hash: asked.seal }))));
    Ok(events.decision(call))
}

/// Appends a reply to its call's session. If that has gone on, it goes to a fork of this name, or nowhere.
fn append_reply(
    txn: &mut Transaction<'_>,
    access: &Access,
    (call, start): (EventId, &CallStart),
    answer: &Answer,
    fork_id: Option<&str>,
) -> Result<Option<(EventId, u64)>> {
    let views = txn.views();
    let Some(session) = start.session.filter(|_| !answer.entries.is_empty()) else {
        return Ok(None);
    };
    let (state, asked_at) =
        (session::query::state(views, session)?, start.receipt.map_or(call, |it| it.event));
    let held = History::of(views, Some(session))?
        .held_at(asked_at.position(), start.entries.min(state.entries))?;
    let is_own = held == start.entries && state.partition.as_deref() == access.partition();
    let id = match (session::query::id_of(views, session)?.filter(|_| is_own), fork_id) {
        (Some(id), _) if ends_at(views, session, start.entries)? => id,
        (Some(_), Some(id)) => {
            fork(txn, access, id, Fork { session, entries: start.entries }, start.is_named)
                .map(|_| id.into())?
        }
        _ => return Ok(None),
    };
    // Only a built request has an estimate for the usage to correct.
    let is_built = start.budget.is_some() || start.worker.is_none();
    let request = AppendEntries {
        usage: answer.reported.clone().filter(|_| is_built),
        ..AppendEntries::new(id)
    };
    let entries = answer
        .entries
        .iter()
        .map(|it| NewEntry { reported: it.reported.filter(|_| is_built), ..it.clone() });
    append(txn, access, &request, &Vec::from_iter(entries)).map(Some)
}

pub(super) fn end(
    txn: &mut Transaction<'_>,
    access: &Access,
    end: &EndCall,
    answer: &Answer,
    fork_id: Option<&str>,
) -> Result<Decision> {
    let row = query::row(txn.views(), end.call)?;
    if row.partition.as_deref() != access.partition() || row.end.is_some() {
        return Err(Error::new(
            ErrorCode::Erased,
            "the call has ended, or its user has been erased",
        ));
    }
    // A reply may repeat its request, so it is not kept once that has been erased.
    let mut is_kept = true;
    for asked in row.request.into_iter().chain(row.start.step) {
        is_kept &= txn.views().log().has_payload(asked)?;
    }
    let appended = match is_kept {
        true => append_reply(txn, access, (end.call, &row.start), answer, fork_id)?,
        false => None,
    };
    let session = appended.map(|it| it.0).or(row.start.session);
    let mut events = Events::new(txn, access, session)?;
    let own = appended.map(|(_, end)| end - answer.entries.len() as u64..end);
    if let Some((own, step)) = own.as_ref().zip(row.start.step)
        && let Some(StepBody { meaning: Some(asked), prompt, .. }) =
            txn.views().log().payload(step)?
    {
        let atoms =
            answer.entries.iter().flat_map(|it| meaning::atoms_of_json(it.body.message.clone()));
        let meaning = Some(meaning::chain(asked, &Vec::from_iter(atoms)));
        events.step(
            Some(step),
            own.end,
            (0, row.start.is_named),
            StepBody { text: Vec::new(), bytes: None, meaning, prompt },
        )?;
    }
    if is_kept && (end.reply.is_some() || end.error.is_some()) {
        let (reply, messages) = (
            end.reply.as_deref().unwrap_or_default(),
            events.messages(own.clone().unwrap_or_default())?,
        );
        let prompt = session
            .map(|it| session::query::state(txn.views(), it))
            .transpose()?
            .unwrap_or_default()
            .settings
            .prompt;
        // A Responses reply repeats these of its request.
        let copy = |pieces: &mut Vec<Piece>, name: &str, bytes: Range<usize>| {
            let is_own = !SHARED.contains(&name);
            is_own.then(|| push_copying(pieces, &reply[bytes], &messages)).is_some()
        };
        let mut text = Vec::new();
        match wire::members(reply).ok().filter(|_| !answer.handles.is_empty()) {
            Some(members) => text = events.pieces(reply, &members, &prompt, copy)?,
            None => push_copying(&mut text, reply, &messages),
        }
        let reply = CallText { text, error: end.error.clone(), handles: answer.handles.clone() };
        // An error may quote any of the request.
        let of_call =
            OfCall { call: end.call, basis: events.basis(own.unwrap_or(0..row.start.entries)) };
        events.push(Event::CallAnswered(of_call, Some(Box::new(reply))));
    }
    events.push(Event::CallEnded(CallEnd {
        call: end.call,
        status: answer.status,
        http_status: end.http_status,
        usage: answer.usage,
        cache_write_tokens: answer.cache_write_tokens,
        cost: end
            .price
            .zip(answer.usage)
            .map(|(price, usage)| price.of(usage, answer.cache_write_tokens)),
        latency_ms: end.latency_ms,
        first_byte_ms: end.first_byte_ms,
        appended,
    }));
    Ok(events.decision(end.call))
}

/// A whole call, for a receipt of the request's own partition.
pub(crate) fn record(
    txn: &mut Transaction<'_>,
    access: &Access,
    (link, receipt): (ReceiptLink, &Receipt),
    request: &RecordCall,
    (ending, answer): (&EndCall, &Answer),
) -> Result<Decision> {
    let parameters = request.parameters.as_ref().map_or("{}", Json::as_str);
    let asked = request
        .parameters
        .as_ref()
        .and_then(session::message::Object::of)
        .and_then(|it| it.text("model"));
    let model = request.model.clone().or(asked).or(answer.model.clone());
    let price = request.prices.of(request.provider.as_deref(), model.as_deref());
    let start = CallStart {
        call: Uuid::now_v7(),
        form: receipt.form,
        session: receipt.session,
        entries: receipt.window.end,
        receipt: Some(link),
        worker: None,
        streamed: false,
        is_named: false,
        budget: Some(receipt.budget),
        messages: 0,
        step: None,
        question: None,
    };
    let mut events = Events::new(txn, access, receipt.session)?;
    let call = events.push(Event::CallStarted(start, target(request.provider.clone(), model)));
    let text = CallText { text: vec![Piece::Text(parameters.into())], ..CallText::default() };
    events.push(Event::CallAsked(OfCall { call, basis: events.basis(0..0) }, Some(Box::new(text))));
    let events = events.all;
    access.append(txn, access.partition(), events)?;
    end(txn, access, &EndCall { call, price, ..ending.clone() }, answer, None)
}
