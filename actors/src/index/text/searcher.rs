//! One search: of one snapshot, in some partitions, and by meaning if there is a model.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use annal_events::{Views, catch_panic};
use jiff::Timestamp;

use super::{Catalog, Filter, Generation, Index, Item, Ranking, end_of, period, rank};
use crate::hint::{FrontEnd, Hint};
use crate::index::Embed;
use crate::index::vectors::Meaning;
use crate::{Embedder, Error, Result};

/// How many documents may have a word for it to count towards likeness. This bounds what a write waits for.
const COMMONEST_TELLING_WORD: usize = 2000;

pub(crate) struct Searcher<'a> {
    index: &'a Arc<Index>,
    generation: Generation,
    prefixes: Vec<String>,
    meaning: Option<Meaning>,
    /// Whether a model is set up, and has not failed.
    pub has_model: bool,
    /// Why the search goes by words alone, in whole or in part, though a model is set up.
    pub warning: Option<String>,
}

impl<'a> Searcher<'a> {
    pub(super) fn new(
        index: &'a Arc<Index>,
        generation: Generation,
        prefixes: Vec<String>,
    ) -> Self {
        Self { index, generation, prefixes, meaning: None, has_model: false, warning: None }
    }

    /// Lets [`Searcher::rank`] go by this query's meaning too, if there is an embedder that `accepts`.
    /// One that fails leaves a warning. A store of the past has no vectors.
    pub(crate) fn with_meaning(mut self, query: &str, accepts: fn(&dyn Embedder) -> bool) -> Self {
        let Index { store, vectors, indexer, .. } = &**self.index;
        let mut embed = || -> Result<_> {
            let embedder = (vectors.find_embedder)()?;
            let Some(embedder) = embedder.filter(|it| accepts(&**it) && !store.is_temporary())
            else {
                return Ok(None);
            };
            self.has_model = true;
            let generation = store.read(|views| extended(self.index, views, &self.generation))?;
            let meaning =
                vectors.meaning(embedder, &*generation.catalog(&self.prefixes)?, query)?;
            self.generation = generation;
            Ok(meaning)
        };
        match catch_panic(&mut embed) {
            Ok(meaning) => self.meaning = meaning,
            Err(error) => {
                let hint = error.hint();
                self.warning = Some(format!("searched by words alone: {error}; {hint}"));
                self.has_model = false;
            }
        }
        let missing = self.meaning.as_mut().map(|it| std::mem::take(&mut it.missing));
        if let Some(missing) = missing.filter(|missing| !missing.is_empty()) {
            let (count, name) = (missing.len(), self.index.name());
            let hint = Hint::CatchUpIndexes.wording(FrontEnd::Cli);
            self.warning = Some(format!(
                "{count} {name} have no vector yet, and are found by their words alone; {hint}"
            ));
            indexer.do_send(Embed(self.index.clone(), missing));
        }
        self
    }

    fn search(
        &self,
        views: &Views<'_>,
        search: impl Fn(&Catalog) -> Result<Ranking>,
    ) -> Result<Ranking> {
        let generation = extended(self.index, views, &self.generation)?;
        generation.damaged.values().flatten().try_for_each(|&id| views.log().meet_damaged(id))?;
        catch_panic(|| search(&*generation.catalog(&self.prefixes)?)).or_else(|error: Error| {
            tracing::warn!(%error, "the search index is unreadable, and will be opened afresh");
            self.index.latest().take();
            search(&*extended(self.index, views, &Generation::default())?.catalog(&self.prefixes)?)
        })
    }

    /// All that pass the filter, alike.
    pub(crate) fn all(&self, views: &Views<'_>, filter: &Filter<'_>) -> Result<Ranking> {
        self.search(views, |catalog| rank::all(catalog, filter))
    }

    /// By BM25 alone. A query is text, never syntax.
    pub(crate) fn rank_by_words(
        &self,
        views: &Views<'_>,
        filter: &Filter<'_>,
        query: &str,
    ) -> Result<Ranking> {
        self.search(views, |catalog| rank::by_words(catalog, filter, query))
    }

    /// By words, meaning and the periods that the query names.
    pub(crate) fn rank(
        &self,
        views: &Views<'_>,
        filter: &Filter<'_>,
        query: &str,
        now: Timestamp,
    ) -> Result<Ranking> {
        self.rank_by(views, filter, query, usize::MAX, &period::periods(query, now))
    }

    /// By likeness to a whole text: its meaning, and those of its words that tell it from others.
    pub(crate) fn rank_like(
        &self,
        views: &Views<'_>,
        filter: &Filter<'_>,
        text: &str,
    ) -> Result<Ranking> {
        self.rank_by(views, filter, text, COMMONEST_TELLING_WORD, &[])
    }

    fn rank_by(
        &self,
        views: &Views<'_>,
        filter: &Filter<'_>,
        query: &str,
        commonest: usize,
        periods: &[Range<Timestamp>],
    ) -> Result<Ranking> {
        self.search(views, |catalog| {
            let nearness = self.meaning.as_ref().map(|it| self.index.vectors.nearness(it, catalog));
            rank::by_everything(
                catalog,
                filter,
                query,
                commonest,
                periods,
                &nearness.unwrap_or_default(),
            )
        })
    }
}

/// The generation with its tail brought up to the snapshot. Later searches start from that.
fn extended(index: &Index, views: &Views<'_>, generation: &Generation) -> Result<Generation> {
    let (position, mut generation) = (views.log().position()?, generation.clone());
    if position <= generation.position {
        return Ok(generation);
    }
    for (_, subject) in (index.corpus.changes)(views, end_of(generation.position), usize::MAX)? {
        let mut damaged = BTreeSet::new();
        let item = views.log().leaving_out(&mut damaged, || (index.corpus.item)(views, subject));
        let item = if damaged.is_empty() { item? } else { None };
        generation.damaged.remove(&subject);
        generation.damaged.extend((!damaged.is_empty()).then_some((subject, damaged)));
        generation.set(subject, item.iter().flat_map(Item::documents).map(Arc::new).collect());
    }
    generation.position = position;
    let disk_of = |generation: &Generation| generation.disk.as_ref().map(Arc::as_ptr);
    if let Some(latest) = &mut *index.latest()
        && disk_of(latest) == disk_of(&generation)
        && latest.position < position
    {
        *latest = generation.clone();
    }
    Ok(generation)
}
