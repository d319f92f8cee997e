//! Erasing a session or some of its entries, and finding the contexts that an erasure affects.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use annal_events::event::{OfSession, Part, Receipt, Span};
use annal_events::{Event, EventId, Key, Views};

use crate::command::Decision;
use crate::session::history::History;
use crate::session::view::{self, ReceiptRow, VIEW};
use crate::session::{EraseSession, query, receipt};
use crate::{Access, Error, Result, idempotency, patterns};

/// Which of each session's entries are among some events, its ancestors' included.
struct ErasedEntries<'a, 't> {
    views: &'a Views<'t>,
    /// For a session, the indexes of its own entries that are hit, in order.
    own: HashMap<EventId, Vec<u64>>,
}

impl<'a, 't> ErasedEntries<'a, 't> {
    fn new(views: &'a Views<'t>, events: &BTreeSet<EventId>) -> Result<Self> {
        let positions: BTreeSet<_> = events.iter().map(|event| event.position()).collect();
        let mut own = HashMap::<_, Vec<_>>::new();
        for position in positions {
            for (id, event) in views.log().record(position)?.events() {
                if let Event::EntryAppended(place, _) = event
                    && events.contains(&id)
                {
                    own.entry(place.session).or_default().push(place.index);
                }
            }
        }
        Ok(Self { views, own })
    }

    fn is_within(&self, session: EventId, ranges: &[Range<u64>]) -> Result<bool> {
        if self.own.is_empty() {
            return Ok(false);
        }
        let lineage = view::lineage(self.views.table(&VIEW)?, session, u64::MAX)?;
        Ok(lineage.iter().any(|(holder, held)| {
            let erased = self.own.get(holder).map_or(&[][..], Vec::as_slice);
            ranges.iter().any(|range| {
                let next = erased.get(erased.partition_point(|&hit| hit < range.start));
                next.is_some_and(|&hit| hit < range.end.min(held.end))
            })
        }))
    }

    /// The summaries of any of the entries, in whichever fork.
    fn summaries(&self) -> Result<Vec<EventId>> {
        let mut summaries = Vec::new();
        if self.own.is_empty() {
            return Ok(summaries);
        }
        for row in self.views.table(&VIEW)?.scan(&view::all_summaries())? {
            let row = row?;
            let (summary, Span { session, entries }) = (row.last_event()?, row.value()?);
            if self.is_within(session, &[entries])? && self.views.log().has_payload(summary)? {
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
        let shown: Vec<_> = parts().flat_map(Part::entries).collect();
        receipt.session.map_or(Ok(false), |session| self.is_within(session, &shown))
    }
}

/// Adds to these payloads the summaries that were made from them, and returns the result hashes
/// that are left of the contexts that held any. Erasure is rare and builds are not, so it reads
/// every receipt rather than have each build index what it served.
pub(crate) fn follow_erasure(
    views: &Views<'_>,
    events: &mut BTreeSet<EventId>,
) -> Result<BTreeSet<EventId>> {
    let (erased, mut seals) = (ErasedEntries::new(views, events)?, BTreeSet::new());
    events.extend(erased.summaries()?);
    for row in views.table(&VIEW)?.scan(&view::receipts())? {
        let ReceiptRow { event, .. } = row?.value()?;
        if events.first().is_some_and(|first| event > *first)
            && views.log().has_payload(receipt::seal_of(event))?
            && let Some(receipt) = views.log().payload::<Receipt>(event)?
            && (events.contains(&event) || erased.is_in(&receipt, events)?)
        {
            seals.insert(receipt::seal_of(event));
        }
    }
    Ok(seals)
}

fn events_under(views: &Views<'_>, prefix: &Key) -> Result<Vec<EventId>> {
    views.table(&VIEW)?.scan(prefix)?.map(|row| Ok(row?.last_event()?)).collect()
}

/// Every payload of a session, but for the entries that it shares with its parent.
fn payloads_of(views: &Views<'_>, session: EventId) -> Result<BTreeSet<EventId>> {
    let mut payloads = BTreeSet::from([session]);
    for row in views.table(&VIEW)?.scan(&view::entries(session))? {
        payloads.insert(row?.value::<view::Slot>()?.event);
    }
    payloads.extend(events_under(views, &view::events_of(session))?);
    payloads.extend(events_under(views, &view::summaries(session))?);
    payloads.extend(patterns::payloads_of_session(views, session)?);
    for event in events_under(views, &view::builds(session))? {
        if views.log().payload::<Receipt>(event)?.is_some_and(|receipt| receipt.has_words()) {
            payloads.insert(event);
        }
    }
    Ok(payloads)
}

/// The payloads of these entries, and of the keyed requests that appended them.
fn payloads_at(
    views: &Views<'_>,
    access: &Access,
    session: EventId,
    range: &Range<u64>,
) -> Result<BTreeSet<EventId>> {
    let (history, mut payloads) = (History::of(views, Some(session))?, BTreeSet::new());
    for (holder, held) in &history.lineage {
        let indexes = range.start.max(held.start)..range.end.min(held.end);
        if !indexes.is_empty()
            && query::state(views, *holder)?.project.as_deref() != access.project()
        {
            return Err(Error::invalid(format!(
                "entry {} belongs to a session without a project",
                indexes.start
            ))
            .with_hint("erase it there, with --no-project"));
        }
        let mut positions = BTreeSet::new();
        for index in indexes {
            let event = history.slot(index)?.event;
            positions.insert(event.position());
            payloads.insert(event);
        }
        let requests = idempotency::requests_about(views, *holder)?.into_iter();
        payloads.extend(requests.filter(|request| positions.contains(&request.position())));
    }
    Ok(payloads)
}

pub(crate) fn decide(
    views: &Views<'_>,
    access: &Access,
    request: &EraseSession,
) -> Result<Decision> {
    let id = &request.session;
    let (session, state) =
        query::find_in(views, access.project(), id)?.ok_or_else(|| query::not_found(id))?;
    let (what, payloads) = match &request.handle {
        None => (Event::SessionErased(OfSession { session }), payloads_of(views, session)?),
        Some(handle) => {
            let entries = query::span(handle, state.entries)?;
            let payloads = payloads_at(views, access, session, &entries)?;
            (Event::EntriesErased(Span { session, entries }), payloads)
        }
    };
    super::decide(views, access, what, payloads)
}
