//! Searching memories.

use std::sync::Arc;

use annal_events::event::Scope;
use annal_events::{EventId, Store, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::corpus::{Indexed, best_passages, searched_text};
use super::query::{self, Found};
use super::{Audience, Element};
use crate::index::text::{Facts, Filter, FoundBy, Hit, Index, Ranking, Searcher};
use crate::limits::{check_query, check_range};
use crate::{Access, Result};

/// What to search memories for.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct SearchMemories {
    /// What to look for. It is text, and never syntax. With a filter it may be empty, for all that
    /// pass that, newest first.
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

    fn is_only_a_filter(&self) -> bool {
        self.query.trim().is_empty()
            && (self.scope.is_some()
                || self.kind.is_some()
                || self.source.is_some()
                || !self.tags.is_empty()
                || self.from.or(self.to).is_some())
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
    /// Whether a model ranked them by meaning too.
    pub by_meaning: bool,
    /// Why the model could not be used, or not for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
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
    /// Whether it has a word of the query.
    pub matched: bool,
    /// What it was found by.
    pub found_by: FoundBy,
    /// Of a long memory, the passage that matched best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
}

/// A memory's place in a ranking.
pub(crate) struct Ranked {
    pub found: Found,
    pub hit: Hit,
}

/// One search of one snapshot.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a, 't> {
    pub views: &'a Views<'t>,
    pub searcher: &'a Searcher<'a>,
    pub access: &'a Access,
    pub request: &'a SearchMemories,
    /// What a memory's relevance is multiplied by for its place, given its scope and confidence.
    /// One with a weight of 0 comes last, and lends nothing.
    pub weigh: &'a dyn Fn(Scope, f64) -> f64,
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

    /// Ranks what the request is for, but for one memory.
    fn rank(
        &self,
        except: Option<EventId>,
        rank: impl FnOnce(&Filter<'_>) -> Result<Ranking>,
    ) -> Result<Ranking> {
        let SearchMemories { audience, tags, kind, from, to, .. } = self.request;
        audience.check()?;
        let admits = self.filter();
        let weigh = |facts: &Facts| {
            let memory = Some(Indexed::unpack(facts)).filter(&admits)?;
            (except != Some(facts.subject)).then(|| (self.weigh)(memory.scope, memory.confidence))
        };
        let time = (from.is_none() && to.is_none()).then_some(Facts::TIME);
        let unread =
            Vec::from_iter(time.into_iter().chain(kind.is_none().then_some(Indexed::KIND)));
        rank(&Filter { labels: tags, weigh: &weigh, unread: &unread })
    }

    /// Reads the memories as they are asked for. The views have the last word over the index.
    fn read(self, ranking: Ranking) -> impl Iterator<Item = Result<Ranked>> {
        let read = move |hit: Hit| {
            let is_wanted = |found: &Found| {
                self.access.sees(found.state.partition.as_deref())
                    && self.request.tags.iter().all(|tag| found.body.tags.contains(tag))
                    && Indexed::of(found).is_some_and(|memory| self.filter()(&memory))
            };
            let found = query::by_subject(self.views, hit.subject)?.filter(is_wanted);
            Ok(found.map(|found| Ranked { found, hit }))
        };
        ranking.map(read).filter_map(Result::transpose)
    }

    /// By weight, and then the newer first.
    pub(crate) fn all(self) -> Result<impl Iterator<Item = Result<Ranked>>> {
        Ok(self.read(self.rank(None, |filter| self.searcher.all(self.views, filter))?))
    }

    /// Those that a query finds, best first, and how many they are.
    pub(crate) fn matching(
        self,
        text: &str,
    ) -> Result<(impl Iterator<Item = Result<Ranked>>, usize)> {
        let ranking = self.rank(None, |it| self.searcher.rank(self.views, it, text, self.now))?;
        let total = ranking.len();
        Ok((self.read(ranking), total))
    }

    /// Those that a whole text finds, but for the memory whose text it is.
    pub(crate) fn like(
        self,
        text: &str,
        memory: Option<EventId>,
    ) -> Result<impl Iterator<Item = Result<Ranked>>> {
        Ok(self.read(self.rank(memory, |it| self.searcher.rank_like(self.views, it, text))?))
    }
}

pub fn search(
    store: &Store,
    index: &Arc<Index>,
    access: &Access,
    request: &SearchMemories,
) -> Result<SearchResults> {
    let is_a_list = request.is_only_a_filter();
    if !is_a_list {
        check_query(&request.query)?;
    }
    check_range(request.from, request.to)?;
    let access = &*access.resolved_in(store)?;
    let searcher = index.searcher(access.visible_partitions())?;
    let searcher =
        if is_a_list { searcher } else { searcher.with_meaning(&request.query, |_| true) };
    store.read(|views| {
        let (weigh, now) = (&|_, _| 1.0, store.now());
        let search = Search { views, searcher: &searcher, access, request, weigh, now };
        let ranking = search.rank(None, |filter| match is_a_list {
            true => searcher.all(views, filter),
            false => searcher.rank(views, filter, &request.query, now),
        })?;
        let (total, best) = (ranking.len(), search.read(ranking));
        let shown = |ranked: Result<Ranked>| {
            let Ranked { found, hit } = ranked?;
            let passage = best_passages(&found.body, &hit, 1).pop();
            Ok(SearchHit {
                passage: passage.map(|passage| passage.text(&searched_text(&found.body))),
                memory: found.into_element(now),
                score: hit.score,
                matched: hit.found_by == FoundBy::Words,
                found_by: hit.found_by,
            })
        };
        Ok(SearchResults {
            memories: best.take(request.limit.unwrap_or(10)).map(shown).collect::<Result<_>>()?,
            total,
            by_meaning: searcher.has_model,
            warnings: Vec::from_iter(searcher.warning.clone()),
        })
    })
}
