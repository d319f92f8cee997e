//! BM25 over the index and its tail.

use std::collections::HashSet;

use annal_events::EventId;

use super::disk::{Address, Totals};
use super::document::{EVERYTHING, label_term, prefix};
use super::{Document, Facts, Generation, analyze};
use crate::Result;

/// The customary constants: how soon repeats stop counting, and how much length counts against.
const K1: f64 = 1.2;
const B: f64 = 0.75;

pub(crate) struct Query<'a> {
    /// Text, never syntax. Without one, everything matches alike.
    pub text: Option<&'a str>,
    /// The projects to search, which are also all that the statistics are taken from.
    pub visible_projects: Vec<Option<&'a str>>,
    /// Labels that a document must all have.
    pub labels: &'a [String],
    /// The fields of the facts that nobody will look at.
    pub unread: &'a [usize],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Match {
    pub facts: Facts,
    pub score: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Location {
    Disk(Address),
    Tail(u32),
}

/// The documents of some projects, wherever they are.
struct Collection<'a> {
    generation: &'a Generation,
    prefixes: Vec<String>,
    tail: Vec<&'a Document>,
}

impl Collection<'_> {
    fn is_outdated(&self, subject: EventId) -> bool {
        self.generation.tail.contains_key(&subject)
    }

    /// The documents that have a term, with how often, and their lengths.
    fn postings(&self, term: &str) -> Result<Vec<(Location, u32, u64)>> {
        let in_tail = |(index, document): (u32, &&Document)| {
            Some((Location::Tail(index), document.count(term)?, document.facts.length))
        };
        let mut postings: Vec<_> = (0..).zip(&self.tail).filter_map(in_tail).collect();
        if let Some(disk) = &self.generation.disk {
            let has_outdated =
                self.generation.tail.range(..=super::end_of(disk.position)).next().is_some();
            for prefix in &self.prefixes {
                disk.postings(prefix, term, |address, count| {
                    if !has_outdated || !self.is_outdated(disk.subject(address)) {
                        postings.push((Location::Disk(address), count, disk.length(address)));
                    }
                })?;
            }
        }
        Ok(postings)
    }

    fn totals(&self) -> Result<Totals> {
        let words = self.tail.iter().map(|document| document.facts.length).sum();
        let mut totals = Totals { documents: self.tail.len() as u64, words };
        let Some(disk) = &self.generation.disk else {
            return Ok(totals);
        };
        for prefix in &self.prefixes {
            let Totals { documents, words } = disk.totals(prefix)?;
            totals.documents += documents;
            totals.words += words;
            for (&subject, _) in self
                .generation
                .tail
                .range(..=super::end_of(disk.position))
                .filter(|_| documents > 0)
            {
                if let Some(length) = disk.length_under(prefix, subject)? {
                    totals.documents -= 1;
                    totals.words -= length;
                }
            }
        }
        Ok(totals)
    }

    fn facts(&self, place: Location, unread: &[usize]) -> Option<Facts> {
        match place {
            Location::Disk(address) => Some(self.generation.disk.as_ref()?.facts(address, unread)),
            Location::Tail(index) => Some(self.tail[index as usize].facts),
        }
    }
}

pub(super) fn matches<T>(
    generation: &Generation,
    query: &Query<'_>,
    keep: &impl Fn(Match) -> Option<T>,
) -> Result<Vec<T>> {
    let prefixes: Vec<_> =
        query.visible_projects.iter().map(|project_id| prefix(*project_id)).collect();
    let tail = generation.tail.values().flatten().map(|document| &**document);
    let tail = tail.filter(|document| prefixes.contains(&document.prefix)).collect();
    let collection = Collection { generation, prefixes, tail };

    let mut scores = Vec::<(Location, f64)>::new();
    if let Some(text) = query.text {
        let totals = collection.totals()?;
        let (documents, usual_length) =
            (totals.documents as f64, totals.words.max(1) as f64 / totals.documents.max(1) as f64);
        for (term, weight) in analyze::query_terms(text) {
            let postings = collection.postings(&term)?;
            let holders = postings.len() as f64;
            let rarity = (1.0 + (documents - holders + 0.5) / (holders + 0.5)).ln();
            for (place, count, length) in postings {
                let count = f64::from(count);
                let damping = K1 * (1.0 - B + B * length as f64 / usual_length);
                scores.push((place, weight * rarity * count * (K1 + 1.0) / (count + damping)));
            }
            // Both parts are nearly in order, so this merges them.
            scores.sort_by_key(|&(place, _)| place);
            scores.dedup_by(|(place, more), (kept, score)| {
                *score += if place == kept { *more } else { 0.0 };
                place == kept
            });
        }
    } else {
        let term = query.labels.first().map_or(EVERYTHING.into(), |label| label_term(label));
        scores.extend(collection.postings(&term)?.into_iter().map(|(place, ..)| (place, 1.0)));
    }
    for label in query.labels {
        let labelled: HashSet<_> =
            collection.postings(&label_term(label))?.into_iter().map(|(place, ..)| place).collect();
        scores.retain(|(place, _)| labelled.contains(place));
    }
    let kept =
        |(place, score)| keep(Match { facts: collection.facts(place, query.unread)?, score });
    Ok(scores.into_iter().filter_map(kept).collect())
}
