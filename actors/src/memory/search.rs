//! Searching memories.

use std::collections::HashMap;
use std::sync::Arc;

use annal_events::event::Scope;
use annal_events::{EventId, Store, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::corpus::Indexed;
use super::query::{self, Found};
use super::view::{self, VIEW};
use super::{Audience, Element};
use crate::index::text::{Facts, Index, Match, Query, Searcher};
use crate::limits::{ELEMENT_BYTES, check_size};
use crate::{Access, Error, Result};

/// The share of a memory's score that goes to those next to it in its source, and next but one. In
/// a conversation the words of a question are often in the turn before its answer.
const LENT: [f64; 2] = [0.3, 0.15];
/// How many of the best matches lend.
const LENDERS: usize = 100;

/// What to search memories for.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct SearchMemories {
    /// Words to look for. It is text, and never syntax.
    #[setters(skip)]
    pub query: String,
    /// Whom the memories are for.
    #[serde(flatten)]
    pub audience: Audience,
    /// Only memories of this scope.
    pub scope: Option<Scope>,
    /// Only memories of this kind.
    pub kind: Option<String>,
    /// Only memories from this source.
    pub source: Option<String>,
    /// Only those with all of these tags.
    pub tags: Vec<String>,
    /// Only those made at or after this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub from: Option<Timestamp>,
    /// Only those made at or before this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub to: Option<Timestamp>,
    /// The most results. Defaults to 10.
    #[setters(into = false)]
    pub limit: Option<usize>,
}

impl SearchMemories {
    /// Searches for these words.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }
}

/// The reply to [`SearchMemories`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SearchResults {
    /// Best first.
    pub memories: Vec<SearchHit>,
    /// How many were found before the limit.
    pub total: usize,
}

/// A memory that a search found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SearchHit {
    /// The memory.
    #[serde(flatten)]
    pub memory: Element,
    /// Its relevance, which compares only with others of the same search.
    pub score: f64,
    /// False if it has none of the words, and stands next to a match in its source.
    pub matched: bool,
}

/// A memory's place in a ranking.
pub(crate) struct Ranked {
    pub found: Found,
    pub score: f64,
    pub matched: bool,
}

/// A memory that was found, before its body is read.
struct Scored {
    subject: EventId,
    source: u64,
    has_project: bool,
    weight: Option<f64>,
    score: f64,
    matched: bool,
}

/// The best `count` in order, and the rest in none.
fn split_best(ranking: &mut [Scored], count: usize) -> (&mut [Scored], &mut [Scored]) {
    let place = |scored: &Scored| scored.weight.map_or(-1.0, |weight| weight * scored.score);
    let order = |a: &Scored, b: &Scored| {
        let by_relevance = || b.score.total_cmp(&a.score).then(b.subject.cmp(&a.subject));
        place(b).total_cmp(&place(a)).then_with(by_relevance)
    };
    if count < ranking.len() {
        ranking.select_nth_unstable_by(count, order);
    }
    let (best, rest) = ranking.split_at_mut(count.min(ranking.len()));
    best.sort_unstable_by(order);
    (best, rest)
}

/// One search of one snapshot.
pub(crate) struct Search<'a, 't> {
    pub views: &'a Views<'t>,
    pub searcher: &'a Searcher<'a>,
    pub access: &'a Access,
    pub request: &'a SearchMemories,
    /// What a memory's relevance is multiplied by for its place, given its scope and confidence.
    /// One that has no weight comes after all that have, and lends nothing.
    pub weigh: &'a dyn Fn(Scope, f64) -> Option<f64>,
    pub now: Timestamp,
}

impl Search<'_, '_> {
    fn filter(&self) -> impl Fn(&Indexed) -> bool {
        let SearchMemories { audience, scope, kind, source, from, to, .. } = self.request;
        let some = |number| Some(number).filter(|&number| number != 0);
        let asked = audience.owners().map(|owner| some(Facts::name(owner)));
        let [kind, source] = [kind, source].map(|name| some(Facts::name(name.as_deref())));
        let created = from.map_or(i64::MIN, Timestamp::as_microsecond)
            ..=to.map_or(i64::MAX, Timestamp::as_microsecond);
        let in_project = self.access.project().is_some();
        move |memory| {
            super::scope::is_in_scope(in_project, memory.scope, memory.owners.map(some), asked)
                && memory.expires > self.now.as_microsecond()
                && created.contains(&memory.created)
                && scope.is_none_or(|scope| scope == memory.scope)
                && kind.is_none_or(|kind| kind == memory.kind)
                && source.is_none_or(|source| source == memory.source)
        }
    }

    /// The best `limit` memories, and how many there are. Without `text` all match alike, and
    /// of two with one weight the newer is better.
    pub(crate) fn best(&self, text: Option<&str>, limit: usize) -> Result<(Vec<Ranked>, usize)> {
        self.request.audience.check()?;
        let admits = self.filter();
        let (visible_projects, labels) =
            (self.access.visible_projects().collect(), &self.request.tags);
        let query = Query { text, visible_projects, labels, unread: &self.unread() };
        let mut ranking = self.searcher.matches(self.views, &query, |Match { facts, score }| {
            let memory = Some(Indexed::unpack(&facts)).filter(&admits)?;
            Some(self.scored(facts.subject, &memory, score, true))
        })?;
        if text.is_some() && ranking.iter().any(|found| found.source != 0) {
            self.lend(&mut ranking, &admits)?;
        }
        let (mut best, mut rest) = (Vec::new(), &mut ranking[..]);
        while best.len() < limit && !rest.is_empty() {
            let next;
            (next, rest) = split_best(rest, limit - best.len());
            for &Scored { subject, score, matched, .. } in &*next {
                best.extend(self.admitted(subject, &admits)?.map(|(found, _)| Ranked {
                    found,
                    score,
                    matched,
                }));
            }
        }
        Ok((best, ranking.len()))
    }

    /// The fields that the request does not filter by, of those that differ from memory to memory.
    fn unread(&self) -> Vec<usize> {
        let SearchMemories { kind, from, to, .. } = self.request;
        let created = (from.is_none() && to.is_none()).then_some(Indexed::CREATED);
        created.into_iter().chain(kind.is_none().then_some(Indexed::KIND)).collect()
    }

    fn scored(&self, subject: EventId, memory: &Indexed, score: f64, matched: bool) -> Scored {
        let (weight, Indexed { source, has_project, .. }) =
            ((self.weigh)(memory.scope, memory.confidence), memory);
        Scored { subject, source: *source, has_project: *has_project, weight, score, matched }
    }

    /// The memory, if the request is for it. The views have the last word over the index.
    fn admitted(
        &self,
        subject: EventId,
        admits: &dyn Fn(&Indexed) -> bool,
    ) -> Result<Option<(Found, Indexed)>> {
        let found = query::by_subject(self.views, subject)?.filter(|found| {
            self.access
                .visible_projects()
                .any(|project_id| project_id == found.state.project.as_deref())
                && self.request.tags.iter().all(|tag| found.body.tags.contains(tag))
        });
        Ok(found.and_then(|found| Indexed::of(&found).filter(admits).map(|memory| (found, memory))))
    }

    /// Raises the neighbours of the best matches, and adds those that have no match of their own.
    fn lend(&self, ranking: &mut Vec<Scored>, admits: &dyn Fn(&Indexed) -> bool) -> Result<()> {
        let mut loans: HashMap<EventId, Vec<(usize, f64)>> = HashMap::new();
        let lenders = split_best(ranking, LENDERS).0.iter().take_while(|it| it.weight.is_some());
        for (lender, found) in lenders.enumerate() {
            for (neighbour, share) in self.neighbours(found)? {
                loans.entry(neighbour).or_default().push((lender, share * found.score));
            }
        }
        let sum = |loans: &[(usize, f64)]| loans.iter().map(|(_, amount)| amount).sum::<f64>();
        for found in ranking.iter_mut() {
            found.score += loans.remove(&found.subject).map_or(0.0, |loans| sum(&loans));
        }
        for (subject, loans) in loans {
            // With no match of its own, it stays below each memory that it borrows from.
            let weakest =
                loans.iter().map(|&(lender, _)| ranking[lender].score).fold(f64::MAX, f64::min);
            let score = sum(&loans).min(weakest * 0.99);
            if let Some((_, memory)) = self.admitted(subject, admits)? {
                ranking.push(self.scored(subject, &memory, score, false));
            }
        }
        Ok(())
    }

    /// The memories added just before and after one from the same source, each with its share.
    fn neighbours(&self, memory: &Scored) -> Result<Vec<(EventId, f64)>> {
        if memory.source == 0 {
            return Ok(Vec::new());
        }
        let source =
            view::by_source(self.access.project().filter(|_| memory.has_project), memory.source);
        let (table, own) = (self.views.table(&VIEW)?, source.clone().event(memory.subject));
        let before = table.between(&source, &own)?.rev().skip(1).zip(LENT);
        let after = table.between(&own, &source)?.skip(1).zip(LENT);
        before.chain(after).map(|(row, share)| Ok((row?.last_event()?, share))).collect()
    }
}

pub(crate) fn check_query(query: &str) -> Result<()> {
    if query.trim().is_empty() {
        return Err(Error::invalid("the query is empty")
            .with_hint("give some words, or list the memories instead"));
    }
    check_size("the query", query.len(), ELEMENT_BYTES)
}

pub fn search(
    store: &Store,
    index: &Arc<Index>,
    access: &Access,
    request: &SearchMemories,
) -> Result<SearchResults> {
    check_query(&request.query)?;
    super::check_range(request.from, request.to)?;
    let searcher = index.searcher()?;
    store.read(|views| {
        let weigh = &|_, _| Some(1.0);
        let search =
            Search { views, searcher: &searcher, access, request, weigh, now: store.now() };
        let (best, total) = search.best(Some(&request.query), request.limit.unwrap_or(10))?;
        let hit = |Ranked { found, score, matched }| SearchHit {
            memory: found.into_element(search.now),
            score,
            matched,
        };
        Ok(SearchResults { memories: best.into_iter().map(hit).collect(), total })
    })
}
