//! Scoring by words: BM25 in which a document has its neighbours' words too, and BM25 of whole sources.

use super::analyze::{self, QueryWord, TermGroup};
use super::catalog::{Catalog, OWN_WEIGHT};
use super::scores::Scores;
use crate::Result;

/// The customary constants: how soon repeats stop counting, and how much length counts against.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// What the start of a word counts for beside a whole one, and how many words it may stand for.
const START_WEIGHT: f64 = 0.5;
const MAX_COMPLETIONS: usize = 64;
/// A word is rare if at most this many of the documents in a search have it.
const RARE: usize = 3;

fn rarity(holders: usize, all: usize) -> f32 {
    (1.0 + (all as f32 - holders as f32 + 0.5) / (holders as f32 + 0.5)).ln()
}

/// `length` is relative to the mean.
fn saturated(count: f32, length: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length))
}

/// The terms that a word could be the start of. The index has stems, which such a start can overshoot.
fn completions(catalog: &Catalog, word: &str, is_alone: bool) -> Result<Vec<String>> {
    let letters = word.chars().count();
    let least = match word.chars().all(char::is_alphabetic) {
        true => 4 - usize::from(is_alone),
        false => 6,
    };
    if letters < least {
        return Ok(Vec::new());
    }
    let mut terms = catalog.completions(word, MAX_COMPLETIONS)?;
    let stems = word.char_indices().skip(6.max(letters - 3)).map(|(end, _)| word[..end].to_owned());
    terms.extend(stems);
    Ok(terms)
}

/// What the words of a query have found, besides the scores of documents.
pub(super) struct Words {
    pub groups: Vec<TermGroup>,
    /// The score of each source, unless every document is one by itself.
    pub sources: Vec<f32>,
}

struct Scorer<'s, 'a> {
    scores: &'s mut Scores<'a>,
    sources: Vec<f32>,
    /// How often each source has the term that is being scored.
    source_counts: Vec<u32>,
    mean_source_length: f32,
}

impl Scorer<'_, '_> {
    fn term(&mut self, postings: &[(u32, u32)], weight: f32) {
        let (catalog, scores) = (self.scores.catalog, &mut *self.scores);
        let (mut holders, mut borrowers, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        for &(number, count) in postings {
            let Some(own) = scores.admit(number) else { continue };
            holders.push(own);
            let lends = !self.sources.is_empty() && scores.all[own].weight > 0.0;
            let mut add = |score: &mut super::scores::Score, place, share| {
                borrowers.extend((score.count == 0).then_some(place));
                score.count += count * share;
            };
            add(&mut scores.all[own], own, OWN_WEIGHT);
            if lends {
                for (neighbour, share) in catalog.neighbours(number) {
                    if let Some(place) = scores.admit(neighbour) {
                        add(&mut scores.all[place], place, share);
                    }
                }
                let source = catalog.source(number);
                sources.extend((self.source_counts[source] == 0).then_some(source));
                self.source_counts[source] += count;
            }
        }
        for &place in &holders {
            scores.all[place].overlap += weight;
            scores.all[place].has_rare_word |= holders.len() <= RARE && weight >= 1.0;
        }
        let worth = weight * rarity(postings.len(), catalog.len());
        let mean_length = catalog.mean_length();
        for place in borrowers {
            let score = &mut scores.all[place];
            let count = std::mem::take(&mut score.count) as f32 / OWN_WEIGHT as f32;
            let length = catalog.length(score.number) as f32 / mean_length;
            score.score += worth * saturated(count, length);
        }
        let worth = weight * rarity(sources.len(), self.sources.len());
        for source in sources {
            let count = std::mem::take(&mut self.source_counts[source]) as f32;
            let length = catalog.source_lengths[source] as f32 / self.mean_source_length;
            self.sources[source] += worth * saturated(count, length);
        }
    }
}

/// Scores the documents that have a word of the query, and their neighbours. A word that more than
/// `commonest` documents have counts as a stop word.
pub(super) fn score(scores: &mut Scores<'_>, query: &str, commonest: usize) -> Result<Words> {
    let (catalog, mut groups) = (scores.catalog, Vec::new());
    for group in analyze::query_groups(query) {
        groups.extend((!catalog.is_commoner(&group.terms[0], commonest)?).then_some(group));
    }
    let lengths = &catalog.source_lengths;
    let sources = if lengths.len() < catalog.len() { lengths.len() } else { 0 };
    let total: u64 = lengths[..sources].iter().sum();
    let mut scorer = Scorer {
        scores,
        sources: vec![0.0; sources],
        source_counts: vec![0; sources],
        mean_source_length: total.max(1) as f32 / sources.max(1) as f32,
    };
    let mut unknown = Vec::new();
    for TermGroup { terms, weight } in &groups {
        let (postings, scores) = (catalog.postings(terms)?, &mut *scorer.scores);
        if postings.iter().all(|&(number, _)| scores.admit(number).is_none()) {
            unknown.push(&terms[0]);
        }
        scorer.term(&postings, *weight as f32);
    }
    if !unknown.is_empty() {
        for QueryWord { folded, terms } in analyze::query_words(query) {
            if unknown.contains(&&terms[0]) {
                let terms = completions(catalog, &folded, unknown.len() == groups.len())?;
                scorer.term(&catalog.postings(&terms)?, START_WEIGHT as f32);
            }
        }
    }
    Ok(Words { sources: scorer.sources, groups })
}
