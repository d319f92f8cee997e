//! The `references` view: which records refer to what. It lets a filter of the log, a list of receipts and
//! an erasure find their records without reading the others.
//!
//! It only names candidates. Names and words are short hashes here, so whoever asks checks each record.
//!
//! | Key | Value |
//! |---|---|
//! | 0, a `Term`, a position / 64 | A bit for each of those 64 records that has the term |
//! | 1, an event | The terms that came from its payload, and go when that is erased |

mod subjects;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use annal_events::{Event, EventId, Hash, Key, Record, Table, View, Views};
use itertools::{Either, Itertools};
use serde::{Deserialize, Serialize};
pub use subjects::{mentions, subjects};

use crate::index::text::telling_terms;
use crate::session::view::{self as sessions, ReceiptRow};
use crate::{Result, memory, partition};

pub(crate) static VIEW: View = View { name: "references", fold };

/// Something that records can be found by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Term(u8, u64);

fn short_hash(text: &str) -> u64 {
    let hash = Hash::of(text);
    u64::from_be_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
}

impl Term {
    fn kind(kind: &str) -> Self {
        Self(0, short_hash(kind))
    }

    /// An earlier event that a skeleton names.
    fn subject(event: EventId) -> Self {
        Self(1, event.to_bits())
    }

    /// An earlier event that a payload names. For a receipt, that is what it served.
    pub(crate) fn served(event: EventId) -> Self {
        Self(2, event.to_bits())
    }

    /// An id, a path or a tool's name in a payload. Elements' ids are in their own view.
    fn name(name: &str) -> Self {
        Self(3, short_hash(name))
    }

    /// The words of a receipt's query, or of a text that one may repeat.
    /// Each user has words of their own.
    pub(crate) fn words(
        partition: Option<&str>,
        text: &str,
        is_query: bool,
        terms: &mut BTreeSet<Self>,
    ) {
        let user = partition::user(partition).map_or(0, |(_, number)| number);
        telling_terms(text, is_query, &mut |term| terms.extend([Self(4, short_hash(term) ^ user)]));
    }

    fn key(self, position: u64) -> Key {
        Key::new(0).bytes(&[self.0]).number(self.1).number(position / 64)
    }

    fn set(self, table: &mut Table<'_>, position: u64, has: bool) -> annal_events::Result<()> {
        let key = self.key(position);
        let others = table.get::<u64>(&key)?.unwrap_or(0) & !(1 << (position % 64));
        match others | u64::from(has) << (position % 64) {
            0 => table.delete(&key),
            bits => table.put(&key, &bits),
        }
    }
}

fn payload_terms_of(position: u64) -> Key {
    Key::new(1).bytes(&position.to_be_bytes()[2..])
}

fn payload_key(event: EventId) -> Key {
    Key::new(1).event(event)
}

fn payload_terms(partition: Option<&str>, event: &Event) -> BTreeSet<Term> {
    let mut terms: BTreeSet<_> = subjects::names(event).into_iter().map(Term::name).collect();
    terms.extend(subjects::in_payload(event).into_iter().map(Term::served));
    if let Event::ContextBuilt(_, Some(receipt)) = event {
        terms.extend(receipt.included.iter().filter_map(|it| it.part.payload()).map(Term::served));
        receipt.query.iter().for_each(|query| Term::words(partition, query, true, &mut terms));
    }
    terms
}

fn fold(table: &mut Table<'_>, record: &Record) -> annal_events::Result<()> {
    let kinds = record.events.iter().map(Event::kind).dedup();
    let mut terms: BTreeSet<_> = kinds.map(Term::kind).collect();
    for (id, event) in record.events() {
        let earlier = subjects::in_skeleton(id, event).into_iter();
        terms.extend(earlier.filter(|it| it.position() != record.position).map(Term::subject));
        let own = payload_terms(record.project.as_deref(), event);
        if !own.is_empty() {
            table.put(&payload_key(id), &own)?;
            terms.extend(own);
        }
        if let Event::PayloadsErased(erasure) = event {
            for same_record in erasure.events.chunk_by(|a, b| a.position() == b.position()) {
                forget(table, same_record)?;
            }
        }
    }
    terms.into_iter().try_for_each(|term| term.set(table, record.position, true))
}

/// Takes from a record the terms that only these of its events gave it.
fn forget(table: &mut Table<'_>, events: &[EventId]) -> annal_events::Result<()> {
    let (position, mut gone) = (events[0].position(), BTreeSet::<Term>::new());
    for &event in events {
        if let Some(terms) = table.get::<Vec<Term>>(&payload_key(event))? {
            table.delete(&payload_key(event))?;
            gone.extend(terms);
        }
    }
    if !gone.is_empty() {
        for row in table.scan(&payload_terms_of(position))? {
            let kept: BTreeSet<Term> = row?.value()?;
            gone.retain(|term| !kept.contains(term));
        }
    }
    gone.into_iter().try_for_each(|term| term.set(table, position, false))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

impl Order {
    pub fn of<I: DoubleEndedIterator>(self, oldest_first: I) -> impl Iterator<Item = I::Item> {
        match self {
            Self::OldestFirst => Either::Left(oldest_first),
            Self::NewestFirst => Either::Right(oldest_first.rev()),
        }
    }
}

type Positions<'a> = Box<dyn Iterator<Item = Result<u64>> + 'a>;

/// Each position once. An error goes first, and is no repeat of another: a range that has failed gives
/// errors without end.
fn merged(runs: Vec<Positions<'_>>, order: Order) -> impl Iterator<Item = Result<u64>> {
    let place = move |it: &Result<u64>| {
        it.as_ref().ok().map(|&it| if order == Order::OldestFirst { it } else { !it })
    };
    itertools::kmerge_by(runs, move |a: &_, b: &_| place(a) < place(b))
        .dedup_by(move |a, b| a.is_ok() && place(a) == place(b))
}

/// Records that may be wanted.
#[derive(Default)]
pub struct Candidates {
    terms: Vec<Term>,
    /// Besides those with any of the terms.
    positions: BTreeSet<u64>,
}

impl Candidates {
    pub(crate) fn with(terms: impl IntoIterator<Item = Term>) -> Self {
        Self { terms: terms.into_iter().collect(), positions: BTreeSet::new() }
    }

    /// These, and the records of some events.
    pub(crate) fn and_records_of(mut self, events: &BTreeSet<EventId>) -> Self {
        self.positions.extend(events.iter().map(|event| event.position()));
        self
    }

    /// Those with an event of one of these kinds.
    pub fn of_kinds<'a>(kinds: impl Iterator<Item = &'a str>) -> Self {
        Self::with(kinds.map(Term::kind))
    }

    /// Those that may be about something that is called so.
    pub fn about(views: &Views<'_>, name: &str) -> Result<Self> {
        let mut found = Self::with([Term::name(name)]);
        let mut subjects = memory::subjects_with_id(views, name)?;
        // A job's id is that of its event, after a `j`.
        subjects.extend(name.strip_prefix('j').unwrap_or(name).parse::<EventId>());
        for position in found.positions(views, 1..=u64::MAX, Order::OldestFirst)? {
            let events = views.table(&VIEW)?.events_under(&payload_terms_of(position?))?;
            subjects.extend(events);
        }
        if let Ok(id) = name.parse() {
            let row = views.table(&sessions::VIEW)?.get(&sessions::by_receipt(id))?;
            found.positions.extend(row.map(|row: ReceiptRow| row.event.position()));
        }
        for subject in subjects {
            found.positions.insert(subject.position());
            found.terms.extend([Term::subject(subject), Term::served(subject)]);
        }
        Ok(found)
    }

    /// Their positions within a range, read as they are asked for.
    pub fn positions<'a>(
        &self,
        views: &'a Views<'_>,
        range: RangeInclusive<u64>,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<u64>> + use<'a>> {
        let listed = Vec::from_iter(self.positions.iter().copied().map(Ok));
        let mut runs: Vec<Positions<'a>> = vec![Box::new(order.of(listed.into_iter()))];
        for term in &self.terms {
            let rows =
                views.table(&VIEW)?.between(&term.key(*range.start()), &term.key(*range.end()))?;
            let positions = order.of(rows).map(move |row| {
                let row = row?;
                let (block, bits) = (u64::from_be_bytes(row.last_bytes()?), row.value::<u64>()?);
                Ok(order
                    .of(0..64)
                    .filter(move |bit| bits >> bit & 1 == 1)
                    .map(move |bit| block * 64 + bit))
            });
            runs.push(Box::new(positions.flatten_ok()));
        }
        Ok(merged(runs, order).filter_ok(move |position| range.contains(position)))
    }

    /// The receipts among their events, each with its partition, newest first from a position on.
    pub(crate) fn receipts<'a, 't>(
        &self,
        views: &'a Views<'t>,
        last: u64,
    ) -> Result<impl Iterator<Item = Result<ReceiptRow>> + use<'a, 't>> {
        let receipt = |position: Result<u64>| {
            let (partition, events) = views.log().events_of_kind(position?, "context.built")?;
            Ok(events
                .into_iter()
                .map(move |event| ReceiptRow { event, partition: partition.clone() }))
        };
        Ok(self.positions(views, 1..=last, Order::NewestFirst)?.map(receipt).flatten_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_fails_without_end_gives_its_error_at_once() {
        let failing = (0..).map(|count| {
            assert!(count < 10, "the errors are being read through");
            Err(crate::Error::invalid("the disk is gone"))
        });
        let runs: Vec<Positions<'_>> =
            vec![Box::new([1, 2].into_iter().map(Ok)), Box::new(failing)];
        assert!(merged(runs, Order::OldestFirst).next().unwrap().is_err());
    }
}
