//! The documents of some partitions, numbered from 0, whether they are in the index or in its tail.
//!
//! It holds what ranking needs of every document: its length, its source and its neighbours there.
//! Searches share one. It grows with new subjects, and is made again when an older one changes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use annal_events::EventId;
use foldhash::{HashMap, HashSet};

use super::Generation;
use super::disk::{Address, Disk};
use super::document::{Document, Facts};
use crate::Result;
use crate::index::vectors::Slots;

/// The segment of a document in the tail.
const TAIL: u32 = u32::MAX;
const NONE: u32 = u32::MAX;

/// In tenths, how much a document's words count for itself, for the next two in its source and for
/// the two before. In a conversation, the words of a question are often in the turn before its answer.
pub(super) const OWN_WEIGHT: u32 = 10;
const WEIGHTS_AFTER: [u32; 2] = [5, 3];
const WEIGHTS_BEFORE: [u32; 2] = [2, 2];

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub address: Address,
    pub subject: EventId,
    pub source: u64,
    pub passage: u32,
    pub length: u32,
    pub has_question: bool,
}

#[derive(Clone, Copy)]
struct Link {
    previous: u32,
    next: u32,
    /// Its number among the sources.
    source: u32,
    /// In tenths of words, with what it borrows from its neighbours.
    length: u32,
}

/// Rows whose documents follow each other in a segment. Where a partition has segments to itself these
/// are few, so that a posting finds its row without reading any.
struct Run {
    first: Address,
    rows: Range<u32>,
}

impl Run {
    fn all(rows: &[Row], start: usize) -> Vec<Self> {
        let follows = |a: &Row, b: &Row| b.address == (a.address.0, a.address.1 + 1);
        let mut end = start as u32;
        let run = |run: &[Row]| {
            let start = end;
            end += run.len() as u32;
            Self { first: run[0].address, rows: start..end }
        };
        rows[start..].chunk_by(follows).map(run).collect()
    }

    fn is_before(&self, address: Address) -> bool {
        (self.first.0, self.first.1 + self.rows.len() as u32) <= address
    }
}

#[derive(Default)]
pub(in crate::index) struct Catalog {
    disk: Option<Arc<Disk>>,
    tail: Vec<Arc<Document>>,
    /// For each prefix, its rows that are in the index, which are in the order of their addresses.
    /// Those of the tail come last.
    runs: Vec<(String, Vec<Run>)>,
    pub(super) rows: Vec<Row>,
    links: Vec<Link>,
    /// In words. A subject that names no source is a source by itself.
    pub(super) source_lengths: Vec<u64>,
    /// The sum of [`Catalog::length`].
    total_length: u64,
    /// By partition and source, the newest row.
    newest: HashMap<(u8, u64), u32>,
    pub(super) has_passages: bool,
    pub(in crate::index) slots: Slots,
}

const UNLINKED: Link = Link { previous: NONE, next: NONE, source: 0, length: 0 };

impl Catalog {
    pub(super) fn new(generation: &Generation, prefixes: &[String]) -> Result<Self> {
        // A subject that is newer than the index has no rows there.
        let indexed = generation.disk.as_ref().map_or(0, |disk| disk.position);
        let outdated = generation.tail.keys().copied().filter(|it| it.position() <= indexed);
        let outdated: HashSet<_> = outdated.collect();
        let (mut catalog, mut partitions) =
            (Self { disk: generation.disk.clone(), ..Self::default() }, Vec::new());
        for (partition, prefix) in (0..).zip(prefixes) {
            let (start, rows) = (catalog.len(), &mut catalog.rows);
            if let Some(disk) = &generation.disk {
                let all = disk.rows(prefix)?;
                rows.reserve(all.len() + generation.tail.len());
                rows.extend(all.iter().filter(|it| !outdated.contains(&it.subject)));
            }
            partitions.resize(rows.len(), partition);
            catalog.runs.push((prefix.clone(), Run::all(rows, start)));
        }
        partitions.extend(generation.tail.values().flatten().filter_map(|it| catalog.add_row(it)));
        catalog.links.resize(catalog.len(), UNLINKED);
        let (rows, mut order) = (&catalog.rows, Vec::from_iter(0..catalog.len() as u32));
        if rows.iter().any(|row| row.source != 0 || row.passage > 0) {
            order.sort_by_key(|&number| {
                (rows[number as usize].subject, rows[number as usize].passage)
            });
        }
        let mut before = None;
        for number in order {
            catalog.link(number, partitions[number as usize], before.replace(number));
        }
        Ok(catalog)
    }

    /// Takes in a document of a subject that is newer than all others.
    pub(super) fn push(&mut self, document: &Arc<Document>) {
        let number = self.len() as u32;
        if let Some(partition) = self.add_row(document) {
            self.links.push(UNLINKED);
            self.link(number, partition, number.checked_sub(1));
            self.slots = Slots::default();
        }
    }

    /// Returns the number of its partition, unless that is none of these.
    fn add_row(&mut self, document: &Arc<Document>) -> Option<u8> {
        let partition = self.runs.iter().position(|(prefix, _)| *prefix == document.prefix)?;
        self.rows.push(Row {
            address: (TAIL, self.tail.len() as u32),
            subject: document.facts.subject,
            source: document.facts.fields[Facts::SOURCE],
            passage: document.passage,
            length: document.length,
            has_question: document.has_question,
        });
        self.tail.push(document.clone());
        Some(partition as u8)
    }

    /// Chains a row to the end of its source. `before` is the row before it in the order of the log.
    fn link(&mut self, number: u32, partition: u8, before: Option<u32>) {
        let Self { rows, links, source_lengths, total_length, newest, .. } = self;
        let (own, row) = (number as usize, rows[number as usize]);
        let previous = match row.source {
            0 => before.filter(|_| row.passage > 0),
            source => newest.insert((partition, source), number),
        };
        links[own].source =
            previous.map_or(source_lengths.len() as u32, |it| links[it as usize].source);
        links[own].previous = previous.unwrap_or(NONE);
        match previous {
            Some(previous) => links[previous as usize].next = number,
            None => source_lengths.push(0),
        }
        source_lengths[links[own].source as usize] += u64::from(row.length);
        let earlier =
            [links[own].previous, previous.map_or(NONE, |it| links[it as usize].previous)];
        let mut lend = |from: usize, to: usize, weight: u32| {
            links[to].length += rows[from].length * weight;
            *total_length += u64::from(rows[from].length * weight);
        };
        lend(own, own, OWN_WEIGHT);
        for (distance, other) in earlier.into_iter().enumerate().filter(|it| it.1 != NONE) {
            lend(other as usize, own, WEIGHTS_AFTER[distance]);
            lend(own, other as usize, WEIGHTS_BEFORE[distance]);
        }
        self.has_passages |= row.passage > 0;
    }

    /// The mean of [`Catalog::length`].
    pub(super) fn mean_length(&self) -> f32 {
        self.total_length.max(1) as f32 / self.len().max(1) as f32
    }

    pub(in crate::index) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(in crate::index) fn subject(&self, number: u32) -> EventId {
        self.rows[number as usize].subject
    }

    /// In tenths of words, with what it borrows from its neighbours.
    pub(super) fn length(&self, number: u32) -> u32 {
        self.links[number as usize].length
    }

    pub(super) fn source(&self, number: u32) -> usize {
        self.links[number as usize].source as usize
    }

    pub(super) fn next(&self, number: u32) -> Option<u32> {
        Some(self.links[number as usize].next).filter(|&next| next != NONE)
    }

    /// The documents for which this one's words count too, each with how much.
    pub(super) fn neighbours(&self, number: u32) -> impl Iterator<Item = (u32, u32)> + use<> {
        let Link { previous, next, .. } = self.links[number as usize];
        let beyond = |number: u32, side: fn(&Link) -> u32| {
            self.links.get(number as usize).map_or(NONE, side)
        };
        [
            (next, WEIGHTS_AFTER[0]),
            (beyond(next, |link| link.next), WEIGHTS_AFTER[1]),
            (previous, WEIGHTS_BEFORE[0]),
            (beyond(previous, |link| link.previous), WEIGHTS_BEFORE[1]),
        ]
        .into_iter()
        .filter(|&(number, _)| number != NONE)
    }

    fn read<T>(
        &self,
        number: u32,
        of_disk: impl Fn(&Disk, Address) -> T,
        of_tail: impl Fn(&Document) -> T,
    ) -> T {
        match (self.rows[number as usize].address, &self.disk) {
            (address, Some(disk)) if address.0 != TAIL => of_disk(disk, address),
            ((_, place), _) => of_tail(&self.tail[place as usize]),
        }
    }

    /// Its `unread` fields may be anything.
    pub(super) fn facts(&self, number: u32, unread: &[usize]) -> Facts {
        let row = &self.rows[number as usize];
        self.read(number, |disk, _| disk.facts(row, unread), |document| document.facts)
    }

    pub(super) fn time(&self, number: u32) -> i64 {
        self.read(number, Disk::time, |document| document.facts.fields[Facts::TIME]).cast_signed()
    }

    /// The key of its vector, or 0 if it gets none.
    pub(in crate::index) fn vector(&self, number: u32) -> u64 {
        self.read(number, Disk::vector, |document| document.vector)
    }

    /// The documents that have any of these terms, each with how often it has the most frequent.
    pub(super) fn postings(&self, terms: &[String]) -> Result<Vec<(u32, u32)>> {
        let (mut postings, mut lists) = (Vec::new(), 0);
        for term in terms {
            let before = postings.len();
            self.add_postings(term, &mut postings)?;
            lists += usize::from(postings.len() > before);
        }
        if lists > 1 {
            postings.sort_by_key(|&(number, count)| (number, std::cmp::Reverse(count)));
            postings.dedup_by_key(|&mut (number, _)| number);
        }
        Ok(postings)
    }

    /// Whether more than about `most` documents in the index have the term.
    pub(super) fn is_commoner(&self, term: &str, most: usize) -> Result<bool> {
        let Some(disk) = self.disk.as_ref().filter(|_| self.len() > most) else { return Ok(false) };
        let counts = self.runs.iter().map(|(prefix, _)| disk.frequency(prefix, term));
        Ok(counts.sum::<Result<usize>>()? > most)
    }

    fn add_postings(&self, term: &str, postings: &mut Vec<(u32, u32)>) -> Result<()> {
        for (prefix, runs) in self.runs.iter().filter(|(_, runs)| !runs.is_empty()) {
            let (Some(disk), mut rest) = (&self.disk, &runs[..]) else { break };
            disk.postings(prefix, term, |address, count| {
                if rest.first().is_some_and(|run| run.is_before(address)) {
                    rest = &rest[rest.partition_point(|run| run.is_before(address))..];
                }
                if let Some(run) = rest.first().filter(|run| run.first <= address) {
                    postings.push((run.rows.start + address.1 - run.first.1, count));
                }
            })?;
        }
        let in_tail = ((self.len() - self.tail.len()) as u32..).zip(&self.tail);
        postings.extend(in_tail.filter_map(|(number, it)| Some((number, *it.counts().get(term)?))));
        Ok(())
    }

    /// The first `limit` terms that start so.
    pub(super) fn completions(&self, start: &str, limit: usize) -> Result<Vec<String>> {
        let in_tail = self.tail.iter().flat_map(|document| document.counts().keys());
        let mut terms: BTreeSet<_> = in_tail.filter(|it| it.starts_with(start)).cloned().collect();
        for (prefix, _) in &self.runs {
            if let Some(disk) = &self.disk {
                terms.extend(disk.completions(prefix, start, limit)?);
            }
        }
        Ok(terms.into_iter().take(limit).collect())
    }
}
