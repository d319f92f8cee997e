//! Erasing a session or some of its entries, and finding the contexts that an erasure affects.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use annal_events::event::{ErasedSession, Fact, Part, Receipt, Span};
use annal_events::{Event, EventId, Key, Views};

use super::history::History;
use super::view::{self, Filing, VIEW};
use super::{EraseSession, query, receipt};
use crate::command::Decision;
use crate::{Access, Error, Result, erasure, idempotency, patterns};

/// Which of each session's entries are among some events, its ancestors' included.
struct Hits<'a, 't> {
    views: &'a Views<'t>,
    events: &'a BTreeSet<EventId>,
    /// For a session, the indexes of its own entries that are hit, in order.
    own: HashMap<EventId, Vec<u64>>,
}

impl<'a, 't> Hits<'a, 't> {
    fn new(views: &'a Views<'t>, events: &'a BTreeSet<EventId>) -> Result<Self> {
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
        Ok(Self { views, events, own })
    }

    fn is_within(&self, session: EventId, ranges: &[Range<u64>]) -> Result<bool> {
        if self.own.is_empty() {
            return Ok(false);
        }
        let lineage = view::lineage(self.views.table(&VIEW)?, session, u64::MAX)?;
        Ok(lineage.iter().any(|(holder, held)| {
            let hits = self.own.get(holder).map_or(&[][..], Vec::as_slice);
            ranges.iter().any(|range| {
                let next = hits.get(hits.partition_point(|&hit| hit < range.start));
                next.is_some_and(|&hit| hit < range.end.min(held.end))
            })
        }))
    }

    fn is_in(&self, receipt: &Receipt) -> Result<bool> {
        let parts = || receipt.included.iter().map(|included| &included.part);
        if parts()
            .filter_map(Part::payload)
            .chain(receipt.session)
            .any(|it| self.events.contains(&it))
        {
            return Ok(true);
        }
        let shown: Vec<_> = parts().flat_map(Part::entries).collect();
        receipt.session.map_or(Ok(false), |session| self.is_within(session, &shown))
    }
}

/// The result hashes that are left of the contexts that held any of these payloads. Erasure is
/// rare and builds are not, so it reads every receipt rather than have each build index what it served.
pub(crate) fn seals_of_contexts_with(
    views: &Views<'_>,
    events: &BTreeSet<EventId>,
) -> Result<BTreeSet<EventId>> {
    let (hits, mut seals) = (Hits::new(views, events)?, BTreeSet::new());
    for row in views.table(&VIEW)?.scan(&view::receipts())? {
        let Filing { event, .. } = row?.value()?;
        if events.first().is_some_and(|first| event > *first)
            && views.log().has_payload(receipt::seal_of(event))?
            && let Some(receipt) = views.log().payload::<Receipt>(event)?
            && (events.contains(&event) || hits.is_in(&receipt)?)
        {
            seals.insert(receipt::seal_of(event));
        }
    }
    Ok(seals)
}

/// The summaries of any of these entries, in whichever fork.
fn summaries_of(views: &Views<'_>, entries: &BTreeSet<EventId>) -> Result<Vec<EventId>> {
    let (hits, mut summaries) = (Hits::new(views, entries)?, Vec::new());
    for row in views.table(&VIEW)?.scan(&view::all_summaries())? {
        let row = row?;
        let Span { session, entries } = row.value()?;
        if hits.is_within(session, &[entries])? {
            summaries.push(row.last_event()?);
        }
    }
    Ok(summaries)
}

/// The parts that spell out some of a session's state, and do not only refer to it.
fn spelled<'r>(receipt: &'r Receipt, project: Option<&'r str>) -> impl Iterator<Item = &'r Part> {
    receipt.included.iter().map(|included| &included.part).filter(move |part| match part {
        Part::Fact(Fact::Words(_, words)) => Some(words.as_str()) != project,
        part => matches!(part, Part::Mask(Some(_))),
    })
}

/// The receipts of a session that have words of a caller's, and those of its forks that repeat them.
fn worded_receipts(views: &Views<'_>, session: EventId, forks: &[EventId]) -> Result<Vec<EventId>> {
    let (project, own) =
        (query::state(views, session)?.project, events_under(views, &view::belongings(session))?);
    let (mut worded, mut said) = (Vec::new(), Vec::<Part>::new());
    for &holder in [session].iter().chain(forks) {
        for event in events_under(views, &view::builds(holder))? {
            let Some(receipt) = views.log().payload::<Receipt>(event)? else { continue };
            let parts: Vec<_> = spelled(&receipt, project.as_deref()).collect();
            let Receipt { query, repo, task, agent, paths, allowed, included, .. } = &receipt;
            let names_its_tools = allowed.is_some()
                && matches!(included.first().map(|it| &it.part), Some(Part::Tools(tools)) if own.contains(tools));
            let mut has_words = names_its_tools || parts.iter().any(|part| said.contains(part));
            if holder == session {
                has_words |= [query, repo, task, agent].iter().any(|text| text.is_some())
                    || allowed.is_some()
                    || !paths.is_empty()
                    || !parts.is_empty();
                let new: Vec<_> =
                    parts.into_iter().filter(|part| !said.contains(part)).cloned().collect();
                said.extend(new);
            }
            worded.extend(has_words.then_some(event));
        }
    }
    Ok(worded)
}

/// A session's forks, and theirs.
fn forks_of(views: &Views<'_>, session: EventId) -> Result<Vec<EventId>> {
    let mut family = vec![session];
    for row in views.table(&VIEW)?.between(&view::by_subject(session), &view::subjects())? {
        let row = row?;
        if row.value::<view::State>()?.fork.is_some_and(|fork| family.contains(&fork.session)) {
            family.push(row.last_event()?);
        }
    }
    Ok(family.split_off(1))
}

fn events_under(views: &Views<'_>, prefix: &Key) -> Result<Vec<EventId>> {
    views.table(&VIEW)?.scan(prefix)?.map(|row| Ok(row?.last_event()?)).collect()
}

/// Every payload of a session, but for the entries that it shares with its parent.
fn payloads_of(
    views: &Views<'_>,
    session: EventId,
    forks: &[EventId],
) -> Result<BTreeSet<EventId>> {
    let mut payloads = BTreeSet::from([session]);
    for row in views.table(&VIEW)?.scan(&view::entries(session))? {
        payloads.insert(row?.value::<view::Slot>()?.event);
    }
    payloads.extend(events_under(views, &view::belongings(session))?);
    payloads.extend(events_under(views, &view::summaries(session))?);
    payloads.extend(patterns::payloads_of_session(views, session)?);
    payloads.extend(worded_receipts(views, session, forks)?);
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

pub(super) fn decide(
    views: &Views<'_>,
    access: &Access,
    request: &EraseSession,
) -> Result<Decision> {
    let id = &request.session;
    let (session, state) =
        query::find_in(views, access.project(), id)?.ok_or_else(|| query::not_found(id))?;
    let (what, mut doomed) = match &request.handle {
        None => {
            let forks = forks_of(views, session)?;
            let doomed = payloads_of(views, session, &forks)?;
            (Event::SessionErased(ErasedSession { session, forks }), doomed)
        }
        Some(handle) => {
            let entries = query::span(handle, state.entries)?;
            let doomed = erasure::present(views, payloads_at(views, access, session, &entries)?)?;
            (Event::EntriesErased(Span { session, entries }), doomed)
        }
    };
    doomed.extend(summaries_of(views, &doomed)?);
    erasure::decide(views, access, what, doomed)
}
