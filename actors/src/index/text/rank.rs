//! Ranking by words, time and meaning. A document's relevance is the sum of:
//!
//! | Signal | Adds |
//! |---|---|
//! | Its words and its neighbours', by BM25, as a share of the best | Up to 1 |
//! | The same score of the document before it, if that asks a question | 0.3 of that |
//! | Its whole source's BM25, as a share of the best | Up to 0.3 |
//! | The query names its speaker | 0.3 |
//! | Its time is in a period that the query names | 1, or 0.7 for up to three days after |
//! | Its vector's cosine, in standard deviations from the project's mean | 0.3 for each |
//!
//! Cosines are compared within the project because each model has a range of its own. They cannot
//! say that nothing matches, so the nearest few always count as found. A subject ranks as its best passage.

use std::ops::Range;

use annal_events::{EventId, words};
use jiff::Timestamp;

use super::bm25::{self, Words};
use super::catalog::Catalog;
use super::document::{EVERYTHING, label_term, speaker_term};
use super::scores::{Filter, Score, Scores};
use crate::Result;

const QUESTION_SHARE: f32 = 0.3;
const SOURCE_WEIGHT: f32 = 0.3;
const SPEAKER_WEIGHT: f32 = 0.3;
const MEANING_WEIGHT: f32 = 0.3;
const IN_PERIOD: f32 = 1.0;
/// People tell of a day in the days after it.
const AFTER_PERIOD: f32 = 0.7;
const AFTER_MICROSECONDS: i64 = 3 * 86_400_000_000;
/// For what has nothing but its time. It is under a good match from another time.
const ONLY_IN_PERIOD: f32 = 0.5;

/// So many of the nearest are always found, and up to `MAX_NEAREST` of those that stand out.
const MIN_NEAREST: usize = 10;
const MAX_NEAREST: usize = 100;
const STANDS_OUT: f32 = 2.0;

words! {
    /// What a search found something by: the first of these that applies.
    #[non_exhaustive]
    pub enum FoundBy as "way of finding" {
        /// It has a word of the query.
        Words = "words",
        /// It is among the nearest in meaning.
        Meaning = "meaning",
        /// It stands next to a match in its source.
        Neighbour = "neighbour",
        /// It is from a period that the query names.
        Period = "period",
    }
}

/// A subject that a search has found.
pub(crate) struct Hit {
    pub subject: EventId,
    /// Above 0.
    pub score: f64,
    /// As the filter gave it.
    pub weight: f64,
    pub found_by: FoundBy,
    /// The share of the query's words that it has.
    pub overlap: f32,
    pub has_rare_word: bool,
    /// How many standard deviations nearer in meaning it is than the mean, or 0 without a vector.
    pub nearness: f32,
    pub best_passage: u32,
    /// Those of its other passages that have the query's words or meaning, best first.
    pub further_passages: Vec<u32>,
}

impl Hit {
    fn new(catalog: &Catalog, score: &Score, found_by: FoundBy) -> Self {
        Self {
            subject: score.subject,
            score: score.score.into(),
            weight: score.weight,
            found_by,
            overlap: score.overlap,
            has_rare_word: score.has_rare_word,
            nearness: 0.0,
            best_passage: catalog.rows[score.number as usize].passage,
            further_passages: Vec::new(),
        }
    }
}

/// The hits of a search, which come out best first: by weight × score, then score, then the newer.
/// Only as many as are taken are sorted.
pub(crate) struct Ranking {
    hits: Vec<Hit>,
    /// How many at the end of `hits` are in order.
    sorted: usize,
}

impl Iterator for Ranking {
    type Item = Hit;

    fn next(&mut self) -> Option<Hit> {
        let order = |a: &Hit, b: &Hit| {
            let by_relevance = || a.score.total_cmp(&b.score).then(a.subject.cmp(&b.subject));
            (a.weight * a.score).total_cmp(&(b.weight * b.score)).then_with(by_relevance)
        };
        if self.sorted == 0 && !self.hits.is_empty() {
            let rest = self.hits.len().saturating_sub(128.max(self.hits.len() / 256));
            self.hits.select_nth_unstable_by(rest, order);
            self.hits[rest..].sort_unstable_by(order);
            self.sorted = self.hits.len() - rest;
        }
        self.sorted = self.sorted.saturating_sub(1);
        self.hits.pop()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.hits.len(), Some(self.hits.len()))
    }
}

impl ExactSizeIterator for Ranking {}

impl Ranking {
    /// Makes one hit of those for each subject's passages.
    fn of(catalog: &Catalog, mut hits: Vec<Hit>) -> Self {
        if catalog.has_passages {
            let is_own = |hit: &Hit| hit.found_by <= FoundBy::Meaning;
            hits.sort_by(|a, b| {
                let by_score =
                    b.score.total_cmp(&a.score).then(a.best_passage.cmp(&b.best_passage));
                a.subject.cmp(&b.subject).then(is_own(b).cmp(&is_own(a))).then(by_score)
            });
            hits.dedup_by(|other, best| {
                let is_same = other.subject == best.subject;
                if is_same && is_own(other) {
                    best.further_passages.push(other.best_passage);
                    best.found_by = best.found_by.min(other.found_by);
                }
                is_same
            });
        }
        Self { hits, sorted: 0 }
    }
}

/// Every subject that passes the filter, all with one score.
pub(super) fn all(catalog: &Catalog, filter: &Filter<'_>) -> Result<Ranking> {
    let mut scores = Scores::new(catalog, filter)?;
    let term = filter.labels.first().map_or(EVERYTHING.into(), |label| label_term(label));
    for (number, _) in catalog.postings(&[term])? {
        scores.admit(number);
    }
    let hit = |score| Hit { score: 1.0, ..Hit::new(catalog, score, FoundBy::Words) };
    Ok(Ranking::of(catalog, scores.all.iter().map(hit).collect()))
}

/// By BM25 alone.
pub(super) fn by_words(catalog: &Catalog, filter: &Filter<'_>, query: &str) -> Result<Ranking> {
    let mut scores = Scores::new(catalog, filter)?;
    bm25::score(&mut scores, query, usize::MAX)?;
    let matches = scores.all.iter().filter(|score| score.overlap > 0.0);
    Ok(Ranking::of(catalog, matches.map(|it| Hit::new(catalog, it, FoundBy::Words)).collect()))
}

/// Scales the scores so that the best is 1, and lets questions lend to their answers.
fn normalise(scores: &mut Scores<'_>) {
    let catalog = scores.catalog;
    let best = scores.all.iter().map(|it| it.score).fold(f32::MIN_POSITIVE, f32::max);
    scores.all.iter_mut().for_each(|it| it.score /= best);
    let loan = |it: &Score| {
        let answer = catalog.next(it.number)?;
        let lends = it.weight > 0.0 && catalog.rows[it.number as usize].has_question;
        Some((scores.place(answer).filter(|_| lends)?, it.score * QUESTION_SHARE))
    };
    for (answer, loan) in scores.all.iter().filter_map(loan).collect::<Vec<_>>() {
        scores.all[answer].score += loan;
    }
}

/// The places of the nearest documents that pass the filter.
fn nearest(scores: &mut Scores<'_>, nearness: &[f32]) -> Vec<usize> {
    let mut places = Vec::new();
    for (range, most) in
        [(STANDS_OUT..f32::INFINITY, MAX_NEAREST), (f32::MIN..STANDS_OUT, MIN_NEAREST)]
    {
        if places.len() < most {
            let mut near: Vec<_> = (0..).zip(nearness).filter(|it| range.contains(it.1)).collect();
            near.sort_unstable_by(|a, b| b.1.total_cmp(a.1));
            let admitted = near.into_iter().filter_map(|(number, _)| scores.admit(number));
            places.extend(admitted.take(most - places.len()));
        }
    }
    places
}

fn period_bonus(periods: &[Range<i64>], time: i64) -> f32 {
    let bonus = |period: &Range<i64>| match time {
        _ if period.contains(&time) => IN_PERIOD,
        _ if (period.end..period.end + AFTER_MICROSECONDS).contains(&time) => AFTER_PERIOD,
        _ => 0.0,
    };
    periods.iter().map(bonus).fold(0.0, f32::max)
}

/// Keeps a score above 0, and in its order, so that a weight can multiply it.
fn positive(score: f32) -> f32 {
    const KNEE: f32 = 0.01;
    if score < KNEE { KNEE / (1.0 + KNEE - score) } else { score }
}

/// `nearness` is empty without a model, and NaN for a document that has no vector.
pub(super) fn by_everything(
    catalog: &Catalog,
    filter: &Filter<'_>,
    query: &str,
    commonest: usize,
    periods: &[Range<Timestamp>],
    nearness: &[f32],
) -> Result<Ranking> {
    let mut scores = Scores::new(catalog, filter)?;
    let Words { groups, sources } = bm25::score(&mut scores, query, commonest)?;
    normalise(&mut scores);
    let near = nearest(&mut scores, nearness);
    let periods: Vec<_> =
        periods.iter().map(|it| it.start.as_microsecond()..it.end.as_microsecond()).collect();
    for number in (0..catalog.len() as u32).take_while(|_| !periods.is_empty()) {
        if period_bonus(&periods, catalog.time(number)) == IN_PERIOD {
            scores.admit(number);
        }
    }

    let way = |it: &Score| match it {
        it if it.overlap > 0.0 => FoundBy::Words,
        it if it.score > 0.0 => FoundBy::Neighbour,
        _ => FoundBy::Period,
    };
    let mut ways: Vec<_> = scores.all.iter().map(way).collect();
    near.into_iter().for_each(|place| ways[place] = ways[place].min(FoundBy::Meaning));
    if !sources.is_empty() {
        let names: Vec<_> = groups.iter().map(|group| speaker_term(&group.terms[0])).collect();
        for (number, _) in catalog.postings(&names)? {
            if let Some(place) = scores.place(number) {
                scores.all[place].score += SPEAKER_WEIGHT;
            }
        }
    }
    let best_source = sources.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let nearness = |number: u32| nearness.get(number as usize).copied().filter(|it| !it.is_nan());
    for (it, &way) in scores.all.iter_mut().zip(&ways) {
        if !sources.is_empty() {
            it.score += SOURCE_WEIGHT * sources[catalog.source(it.number)] / best_source;
        }
        it.score += match way {
            FoundBy::Period => ONLY_IN_PERIOD,
            _ if periods.is_empty() => 0.0,
            _ => period_bonus(&periods, catalog.time(it.number)),
        };
        it.score = positive(it.score + MEANING_WEIGHT * nearness(it.number).unwrap_or(0.0));
    }

    let words: f64 = groups.iter().map(|group| group.weight).sum();
    let hit = |(it, &way): (&Score, &FoundBy)| {
        let mut hit = Hit::new(catalog, it, way);
        hit.overlap /= words.max(1.0) as f32;
        hit.nearness = nearness(it.number).unwrap_or(0.0);
        // With nothing of its own, it stays below each match that it borrows from.
        if way == FoundBy::Neighbour && nearness(it.number).is_none() {
            let others = catalog.neighbours(it.number).filter_map(|(other, _)| scores.place(other));
            let lenders = others.map(|place| &scores.all[place]).filter(|it| it.overlap > 0.0);
            hit.score = lenders.map(|it| f64::from(it.score) * 0.99).fold(hit.score, f64::min);
        }
        hit
    };
    Ok(Ranking::of(catalog, scores.all.iter().zip(&ways).map(hit).collect()))
}
