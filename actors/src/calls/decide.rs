//! Command + views → events, or a refusal.

use std::ops::Range;

use annal_events::event::{
    Basis, CallEnd, CallStart, CallTarget, CallText, Fork, Included, Nothing, OfCall, OfSession,
    Origin, Outcome, Part, Piece, Receipt, ReceiptId, ReceiptLink, Seal, SessionName, SharedText,
    StepBody, StepLinks, Tools, Window,
};
use annal_events::{Event, EventId, Hash, Json, Moment, Transaction, Views};
use uuid::Uuid;

use super::place::{Asked, Place, ends_at, root_of};
use super::text::{push_copying, push_text};
use super::view::{self, Lookup, VIEW};
use super::{Answer, EndCall, RecordCall, meaning, query, wire};
use crate::command::{Decision, first};
use crate::limits::{NAME_BYTES, check_count};
use crate::session::history::History;
use crate::session::{self, AppendEntries, NewEntry, tools};
use crate::{Access, Error, ErrorCode, Result};

/// These fields of a request or a reply are stored once for their session, if they are so long. Others
/// are their call's own, so that they are erased with it.
const SHARED: [&str; 2] = ["instructions", "tools"];
const MIN_SHARED: usize = 256;

/// The events of one record about a session.
struct Events<'a, 't> {
    history: History<'a, 't>,
    partition: Option<&'a str>,
    moment: Moment,
    all: Vec<Event>,
}

impl<'a, 't> Events<'a, 't> {
    fn new(txn: &'a Transaction<'t>, access: &'a Access, session: Option<EventId>) -> Result<Self> {
        let history = History::of(txn.views(), session)?;
        Ok(Self { history, partition: access.partition(), moment: txn.moment(), all: Vec::new() })
    }

    fn session(&self) -> Option<EventId> {
        self.history.lineage.0.first().map(|own| own.session)
    }

    fn push(&mut self, event: Event) -> EventId {
        self.all.push(event);
        self.moment.event(self.all.len() - 1)
    }

    fn basis(&self, entries: Range<u64>) -> Basis {
        Basis { session: self.session(), entries }
    }

    /// The messages of those entries that have not been erased.
    fn messages(&self, entries: Range<u64>) -> Result<Vec<(EventId, Json)>> {
        let mut messages = Vec::new();
        for index in entries {
            let event = self.history.slot(index)?.event;
            let body = self.history.views.log().payload::<annal_events::event::EntryBody>(event)?;
            messages.extend(body.map(|body| (event, body.message)));
        }
        Ok(messages)
    }

    /// The event that has a text, which is a new one unless the session or an ancestor has it.
    fn shared(&mut self, text: &str, prompt: &Range<u64>) -> Result<EventId> {
        let key = view::by_hash(Lookup::Text, self.partition, Hash::of(text));
        for ancestor in &self.history.lineage.0 {
            if let Some(row) =
                self.history.views.table(&VIEW)?.scan(&key.clone().event(ancestor.session))?.next()
            {
                return Ok(row?.last_event()?);
            }
        }
        let body = Some(Box::new(SharedText { text: text.into() }));
        Ok(self.push(Event::TextShared(self.basis(prompt.clone()), body)))
    }

    /// A JSON object as pieces. `own` gives those of the fields that are neither short nor to be shared.
    fn pieces(
        &mut self,
        text: &str,
        members: &[(String, Range<usize>)],
        prompt: &Range<u64>,
        own: impl Fn(&mut Vec<Piece>, &str, Range<usize>) -> bool,
    ) -> Result<Vec<Piece>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (name, bytes) in members {
            push_text(&mut pieces, &text[done..bytes.start]);
            done = match own(&mut pieces, name, bytes.clone()) {
                true => bytes.end,
                false
                    if bytes.len() < MIN_SHARED
                        || !SHARED.contains(&&**name)
                        || self.session().is_none() =>
                {
                    bytes.start
                }
                false => {
                    pieces.push(Piece::Shared(self.shared(&text[bytes.clone()], prompt)?));
                    bytes.end
                }
            };
        }
        push_text(&mut pieces, &text[done..]);
        Ok(pieces)
    }

    fn step(
        &mut self,
        parent: Option<EventId>,
        end: u64,
        (tokens, is_named): (u64, bool),
        body: StepBody,
    ) -> Result<EventId> {
        let links = StepLinks {
            session: self.session().unwrap_or_default(),
            root: root_of(&self.history),
            parent,
            end,
            last: self.history.slot(end - 1)?.event,
            tokens,
            is_named,
        };
        Ok(self.push(Event::MessageSent(links, Some(Box::new(body)))))
    }

    fn decision(self, call: EventId) -> Decision {
        Decision {
            partition: self.partition.map(str::to_owned),
            about: self.session().into_iter().chain([call]).collect(),
            events: self.all,
            outcome: Outcome { events: vec![call], counts: Vec::new() },
        }
    }
}

fn fork(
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
fn append(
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
struct Stored {
    session: EventId,
    prompt: Range<u64>,
    /// How many entries there are before the request's new messages, and with each of those.
    ends: Vec<u64>,
}

fn store_entries(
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
fn store_steps(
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
fn store_fields(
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
fn store_tools(events: &mut Events<'_, '_>, asked: &Asked, session: EventId) -> Result<()> {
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
