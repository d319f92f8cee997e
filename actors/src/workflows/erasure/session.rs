//! Erasing a session or some of its entries, and finding the contexts that an erasure affects.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use annal_events::event::{JobSpec, OfSession, Part, Receipt, Span, SummaryLinks};
use annal_events::{Event, EventId, Key, Views};
use itertools::Itertools;

use super::Doomed;
use crate::command::Decision;
use crate::references::{Candidates, Term};
use crate::session::lineage::{Lineage, NOW};
use crate::session::query::with_descendants;
use crate::session::view::{self, Slot, State, VIEW};
use crate::session::{EraseSession, query, receipt};
use crate::{Access, Error, Hint, Result, calls, idempotency, memory, patterns, queue};

/// Which of each session's entries are among some events, its ancestors' included.
struct ErasedEntries<'a, 't> {
    views: &'a Views<'t>,
    /// For a session, the indexes and events of its own entries that are hit.
    own: HashMap<EventId, BTreeSet<(u64, EventId)>>,
    /// Those sessions, and all that descend from them.
    family: BTreeSet<EventId>,
}

impl<'a, 't> ErasedEntries<'a, 't> {
    fn new(views: &'a Views<'t>, events: &BTreeSet<EventId>) -> Result<Self> {
        let positions: BTreeSet<_> = events.iter().map(|event| event.position()).collect();
        let mut own = HashMap::<_, BTreeSet<_>>::new();
        for position in positions {
            for (id, event) in views.log().record(position)?.events() {
                if let Event::EntryAppended(place, _) = event
                    && events.contains(&id)
                {
                    own.entry(place.session).or_default().insert((place.index, id));
                }
            }
        }
        Ok(Self { views, family: with_descendants(views, own.keys().copied())?, own })
    }

    /// Those that ever had one of these indexes in a lineage.
    fn hits<'s>(
        &'s self,
        lineage: &'s Lineage,
        range: Range<u64>,
    ) -> impl Iterator<Item = (u64, EventId)> + 's {
        lineage.0.iter().flat_map(move |ancestor| {
            let (first, end) = ((range.start, EventId::default()), range.end.min(ancestor.end));
            let hits =
                self.own.get(&ancestor.session).into_iter().flat_map(move |it| it.range(first..));
            hits.copied()
                .take_while(move |hit| hit.0 < end)
                .filter(move |hit| hit.1 < ancestor.until)
        })
    }

    /// The summaries of any of the entries, in whichever fork.
    fn summaries(&self) -> Result<Vec<EventId>> {
        let mut summaries = Vec::new();
        let table = self.views.table(&VIEW)?;
        for row in self.family.iter().map(|&it| table.scan(&view::summaries(it))).flatten_ok() {
            let row = row??;
            let (summary, SummaryLinks { span, .. }) = (row.last_event()?, row.value()?);
            let lineage = Lineage::of(table, span.session, summary)?;
            if self.hits(&lineage, span.entries).next().is_some()
                && self.views.log().has_payload(summary)?
            {
                summaries.push(summary);
            }
        }
        Ok(summaries)
    }

    /// Whether a context showed any of the entries, or any of these payloads.
    fn is_in(&self, receipt: &Receipt, events: &BTreeSet<EventId>) -> Result<bool> {
        let parts = || receipt.included.iter().map(|included| &included.part);
        if parts().filter_map(Part::payload).chain(receipt.session).any(|it| events.contains(&it)) {
            return Ok(true);
        }
        let Some(session) = receipt.session.filter(|_| !self.own.is_empty()) else {
            return Ok(false);
        };
        let table = self.views.table(&VIEW)?;
        let lineage = Lineage::of(table, session, EventId::new(receipt.snapshot + 1, 0))?;
        for (index, event) in parts().flat_map(Part::entries).flat_map(|it| self.hits(&lineage, it))
        {
            if lineage.slot(table, index)?.is_some_and(|(_, slot)| slot.event == event) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// What calls have stored that shows any entries among these payloads, in whichever fork.
pub(super) fn texts_of_calls(
    views: &Views<'_>,
    events: &BTreeSet<EventId>,
) -> Result<Vec<EventId>> {
    let (erased, mut texts) = (ErasedEntries::new(views, events)?, Vec::new());
    for &session in &erased.family {
        let lineage = Lineage::of(views.table(&VIEW)?, session, NOW)?;
        for (text, entries) in calls::texts_of_session(views, session)? {
            texts.extend(erased.hits(&lineage, entries).any(|hit| hit.1 < text).then_some(text));
        }
    }
    Ok(texts)
}

/// The memories that were learned from any entries among these payloads.
pub(super) fn learned_from(views: &Views<'_>, events: &BTreeSet<EventId>) -> Result<Vec<EventId>> {
    let mut memories = Vec::new();
    for (session, entries) in ErasedEntries::new(views, events)?.own {
        let Some(id) = query::id_of(views, session)? else { continue };
        let indexes: BTreeSet<_> = entries.into_iter().map(|(index, _)| index).collect();
        let partition = query::state(views, session)?.partition;
        for found in memory::learned_from(views, partition.as_deref(), &id)? {
            let source = found.body.memory.and_then(|memory| memory.learned_from);
            let is_hit = source.is_some_and(|it| it.entries.iter().any(|it| indexes.contains(it)));
            memories.extend(is_hit.then_some(found.subject));
        }
    }
    memories.sort_unstable();
    Ok(memories)
}

/// Adds to these payloads the summaries that were made from them, and returns the result hashes
/// that are left of the contexts that held any.
pub(super) fn follow_erasure(
    views: &Views<'_>,
    events: &mut BTreeSet<EventId>,
) -> Result<BTreeSet<EventId>> {
    let (erased, mut seals) = (ErasedEntries::new(views, events)?, BTreeSet::new());
    events.extend(erased.summaries()?);
    if !erased.own.is_empty() {
        let shares_entries = |session| {
            let lineage = Lineage::of(views.table(&VIEW)?, session, NOW)?;
            Ok(erased.hits(&lineage, 0..u64::MAX).next().is_some())
        };
        events.extend(failures_of(views, shares_entries)?);
    }
    let mut receipts = BTreeSet::new();
    for &session in erased.family.iter().chain(&*events) {
        receipts.extend(events_under(views, &view::builds(session))?);
    }
    let served = Candidates::with(events.iter().copied().map(Term::served));
    for row in served.and_records_of(events).receipts(views, u64::MAX)? {
        receipts.insert(row?.event);
    }
    for event in receipts {
        if events.first().is_some_and(|first| event >= *first)
            && views.log().has_payload(receipt::seal_of(event))?
            && let Some(receipt) = views.log().payload::<Receipt>(event)?
            && (events.contains(&event) || erased.is_in(&receipt, events)?)
        {
            seals.insert(receipt::seal_of(event));
        }
    }
    Ok(seals)
}

pub(super) fn events_under(views: &Views<'_>, prefix: &Key) -> Result<Vec<EventId>> {
    Ok(views.table(&VIEW)?.events_under(prefix)?)
}

/// What providers said when they failed to summarise or learn from these sessions, which can quote them.
fn failures_of(
    views: &Views<'_>,
    is_hit: impl Fn(EventId) -> Result<bool>,
) -> Result<Vec<EventId>> {
    let mut events = Vec::new();
    for failure in queue::query::failures(views)? {
        if let Some(JobSpec { task, .. }) = views.log().payload(failure.job)?
            && let Some(span) = task.span()
            && is_hit(span.session)?
        {
            events.push(failure.event);
        }
    }
    Ok(events)
}

/// Every payload of a session, but for its receipts and the entries that it shares with its parent.
fn payloads_of(views: &Views<'_>, session: EventId) -> Result<BTreeSet<EventId>> {
    let mut payloads = BTreeSet::from([session]);
    for row in views.table(&VIEW)?.scan(&view::entries(session))? {
        payloads.insert(row?.value::<Slot>()?.event);
    }
    payloads.extend(events_under(views, &view::events_of(session))?);
    payloads.extend(events_under(views, &view::summaries(session))?);
    payloads.extend(patterns::payloads_of_session(views, session)?);
    payloads.extend(calls::texts_of_session(views, session)?.into_iter().map(|(text, _)| text));
    Ok(payloads)
}

/// The entries that were popped from these indexes of a session, but for those that a fork still has.
fn popped_at(views: &Views<'_>, session: EventId, range: &Range<u64>) -> Result<Vec<EventId>> {
    let (table, all) = (views.table(&VIEW)?, view::entries(session));
    let mut popped = Vec::new();
    for index in range.clone() {
        let events = events_under(views, &all.clone().number(index))?;
        popped.extend(events.into_iter().map(|event| (index, event)));
    }
    for fork in with_descendants(views, [session])? {
        let state = query::state(views, fork)?;
        if state.fork.is_some() && views.log().has_payload(fork)? {
            let lineage = Lineage::of(table, fork, NOW)?;
            for index in range.start..range.end.min(state.shared) {
                let held = lineage.slot(table, index)?.map(|(_, slot)| (index, slot.event));
                if let Some(place) = held.and_then(|held| popped.binary_search(&held).ok()) {
                    popped.remove(place);
                }
            }
        }
    }
    Ok(popped.into_iter().map(|(_, event)| event).collect())
}

/// The payloads of these entries, of those that were popped from their indexes, and of the keyed
/// requests that appended them.
fn payloads_at(
    views: &Views<'_>,
    access: &Access,
    (session, state): (EventId, &State),
    range: &Range<u64>,
) -> Result<BTreeSet<EventId>> {
    let table = views.table(&VIEW)?;
    let (lineage, mut held) = (Lineage::of(table, session, NOW)?, HashMap::<_, Vec<_>>::new());
    if state.popped > 0 {
        held.insert(session, popped_at(views, session, range)?);
    }
    for index in range.start..range.end.min(state.entries) {
        let Some((holder, slot)) = lineage.slot(table, index)? else { continue };
        if !held.contains_key(&holder)
            && query::state(views, holder)?.partition.as_deref() != access.partition()
        {
            let message = format!("entry {index} belongs to a session without a project");
            return Err(match access.user() {
                Some(_) => Error::invalid(format!("entry {index} belongs to a shared session"))
                    .suggest(Hint::EraseAsItsOwner),
                None => Error::invalid(message).suggest(Hint::EraseSessionInNoProject),
            });
        }
        held.entry(holder).or_default().push(slot.event);
    }
    let mut payloads = BTreeSet::new();
    for (holder, events) in held {
        let positions: BTreeSet<_> = events.iter().map(|event| event.position()).collect();
        let requests = idempotency::requests_about(views, holder)?.into_iter();
        payloads.extend(requests.filter(|request| positions.contains(&request.position())));
        payloads.extend(events);
    }
    Ok(payloads)
}

/// The most entries that a session has had at once, as far as they are its own.
fn longest(views: &Views<'_>, session: EventId, state: &State) -> Result<u64> {
    let (table, all) = (views.table(&VIEW)?, view::entries(session));
    for end in (state.entries + 1..=state.entries + state.popped).rev() {
        if table.scan(&all.clone().number(end - 1))?.next().is_some() {
            return Ok(end);
        }
    }
    Ok(state.entries)
}

/// A session, and the forks that the gateway has made under its name.
fn with_branches(views: &Views<'_>, session: EventId) -> Result<Vec<EventId>> {
    let (mut unread, mut all) = (vec![session], Vec::new());
    while let Some(session) = unread.pop() {
        all.extend(query::id_of(views, session)?.map(|_| session));
        for fork in events_under(views, &view::forks(session))? {
            let started = views.log().record(fork.position())?.events.into_iter().nth(fork.index());
            unread.extend(
                matches!(started, Some(Event::SessionStarted(it, _)) if it.is_branch)
                    .then_some(fork),
            );
        }
    }
    Ok(all)
}

pub(crate) fn decide(
    views: &Views<'_>,
    access: &Access,
    request: &EraseSession,
) -> Result<Decision> {
    let id = &request.session;
    let (session, state) =
        query::find_in(views, access.partition(), id)?.ok_or_else(|| query::not_found(id))?;
    let mut doomed = Doomed::default();
    match &request.handle {
        None => {
            for session in with_branches(views, session)? {
                doomed.session(views, session)?;
                for event in events_under(views, &view::builds(session))? {
                    let receipt = views.log().payload::<Receipt>(event)?;
                    doomed
                        .payloads
                        .extend(receipt.is_some_and(|it| it.has_words()).then_some(event));
                }
            }
        }
        Some(handle) => {
            let entries = query::span(handle, longest(views, session, &state)?)?;
            doomed.payloads = payloads_at(views, access, (session, &state), &entries)?;
            doomed.events.push(Event::EntriesErased(Span { session, entries }));
        }
    }
    doomed.decide_as_asked(views, access)
}

impl Doomed {
    pub(super) fn session(&mut self, views: &Views<'_>, session: EventId) -> Result<()> {
        self.events.push(Event::SessionErased(OfSession { session }));
        self.payloads.extend(payloads_of(views, session)?);
        Ok(())
    }
}
