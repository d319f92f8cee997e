//! Ranked search over a tantivy index that is a view of the log, like any other.
//!
//! No write waits for the index. Each index commit records the log position that it reflects, and
//! a search covers the changes since then (the *tail*) in memory. When the tail grows long, whoever
//! gets the index's lock folds it in. Scores do not depend on where the index ends and the tail begins.
//!
//! `rank` says how a score is made.

mod analyze;
mod bm25;
mod catalog;
mod directory;
mod disk;
mod document;
mod passage;
mod period;
mod rank;
mod scores;
mod searcher;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use actix::Addr;
use annal_events::{EventId, Key, Store, Table, Views, catch_panic};

pub(crate) use analyze::{
    WORD_OVERLAP, is_stop_word, is_unspaced, overlap_beyond, overlap_with, telling_terms,
    without_accents, words_among,
};
pub(super) use catalog::Catalog;
use disk::Disk;
use document::Document;
pub(crate) use document::{Facts, Item};
pub(crate) use passage::{Passage, passages, spans_of};
pub use rank::FoundBy;
pub(crate) use rank::{Hit, Ranking};
pub(crate) use scores::Filter;
pub(crate) use searcher::Searcher;

use super::vectors::Vectors;
use super::{CatchUp, Indexer};
use crate::{FindEmbedder, Result};

/// How long the index's lock is waited for by whatever cannot go on without it.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// How many sets of partitions have their catalog kept.
const MAX_CATALOGS: usize = 64;
/// Past this many changes, the tail is folded into the index in the background.
const LONG_TAIL: usize = 256;
/// Past this many, a search waits for that.
pub(super) const TOO_LONG_TAIL: usize = 4096;

/// A change to a subject, by the event that made it.
pub(crate) type Change = (EventId, EventId);

/// What an index is of.
pub(crate) struct Corpus {
    pub name: &'static str,
    /// The first `limit` changes after an event, in order.
    pub changes: fn(&Views<'_>, EventId, usize) -> Result<Vec<Change>>,
    /// A subject as it is now, if it can be found by a search.
    pub item: fn(&Views<'_>, EventId) -> Result<Option<Item>>,
}

/// [`Corpus::changes`] from two ranges of a view. New subjects are in the order of the log already,
/// so only later changes have rows of their own: an event → the older subjects that it changed.
pub(crate) fn merged_changes(
    table: &Table<'_>,
    [subjects, later]: [Key; 2],
    after: EventId,
    limit: usize,
) -> Result<Vec<Change>> {
    let (first, mut changes) = (EventId::from_bits(after.to_bits() + 1), Vec::new());
    for row in table.between(&subjects.clone().event(first), &subjects)?.take(limit) {
        let subject = row?.last_event()?;
        changes.push((subject, subject));
    }
    for row in table.between(&later.clone().event(first), &later)?.take(limit) {
        let row = row?;
        let event = row.last_event()?;
        changes.extend(row.value::<Vec<EventId>>()?.into_iter().map(|subject| (event, subject)));
    }
    changes.sort_unstable();
    // One event's changes stay together, so that the next page can start after that event.
    let last = changes.get(limit.saturating_sub(1)).map(|&(event, _)| event);
    changes.retain(|&(event, _)| last.is_none_or(|last| event <= last));
    Ok(changes)
}

/// The last id that an event at `position` could have.
fn end_of(position: u64) -> EventId {
    EventId::from_bits(((position + 1) << 16) - 1)
}

/// The index and its tail, which together reflect the log at one position.
#[derive(Clone, Default)]
pub(super) struct Generation {
    disk: Option<Arc<Disk>>,
    /// The subjects that have changed since `disk`, and what they are now.
    tail: Arc<BTreeMap<EventId, Vec<Arc<Document>>>>,
    /// Those of them that could not be read, each with its damaged payloads.
    damaged: BTreeMap<EventId, BTreeSet<EventId>>,
    position: u64,
    /// By their prefixes.
    catalogs: Arc<Mutex<HashMap<Vec<String>, Arc<Catalog>>>>,
}

impl Generation {
    fn of(disk: Option<Disk>) -> Self {
        let position = disk.as_ref().map_or(0, |disk| disk.position);
        Self { disk: disk.map(Arc::new), position, ..Self::default() }
    }

    /// Notes what a subject that has changed after its position is now. For a new one, it takes the
    /// catalogs from the generation that it was cloned from, unless a search is using them.
    fn set(&mut self, subject: EventId, documents: Vec<Arc<Document>>) {
        let mut catalogs = HashMap::new();
        if subject.position() > self.position && self.tail.keys().next_back() < Some(&subject) {
            catalogs =
                std::mem::take(&mut *self.catalogs.lock().unwrap_or_else(PoisonError::into_inner));
        }
        for document in &documents {
            catalogs.retain(|prefixes: &Vec<String>, catalog| {
                !prefixes.contains(&document.prefix)
                    || Arc::get_mut(catalog).map(|it| Catalog::push(it, document)).is_some()
            });
        }
        self.catalogs = Arc::new(Mutex::new(catalogs));
        Arc::make_mut(&mut self.tail).insert(subject, documents);
    }

    fn catalog(&self, prefixes: &[String]) -> Result<Arc<Catalog>> {
        let catalogs = || self.catalogs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(catalog) = catalogs().get(prefixes) {
            return Ok(catalog.clone());
        }
        let (catalog, mut catalogs) = (Arc::new(Catalog::new(self, prefixes)?), catalogs());
        if catalogs.len() == MAX_CATALOGS {
            catalogs.clear();
        }
        catalogs.insert(prefixes.into(), catalog.clone());
        Ok(catalog)
    }
}

/// One engine's handle on the index of a corpus.
pub struct Index {
    corpus: &'static Corpus,
    store: Arc<Store>,
    latest: Mutex<Option<Generation>>,
    pub(super) vectors: Vectors,
    indexer: Addr<Indexer>,
}

impl Index {
    pub(crate) fn new(
        corpus: &'static Corpus,
        store: Arc<Store>,
        indexer: Addr<Indexer>,
        embedder: FindEmbedder,
    ) -> Arc<Self> {
        let vectors = Vectors::new(corpus, store.clone(), embedder);
        let index = Arc::new(Self { corpus, store, latest: Mutex::new(None), vectors, indexer });
        // A purge makes the index anew, and the old one's files have the terms of what was erased.
        let weak = Arc::downgrade(&index);
        index.store.on_replacement(move || drop(weak.upgrade().map(|index| index.latest().take())));
        index
    }

    pub(super) fn name(&self) -> &'static str {
        self.corpus.name
    }

    fn latest(&self) -> MutexGuard<'_, Option<Generation>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call this before taking the snapshot to search, so that the index is not ahead of it.
    /// The partitions are also all that the statistics are taken from.
    pub(crate) fn searcher<'a>(
        self: &Arc<Self>,
        partitions: impl IntoIterator<Item = Option<&'a str>>,
    ) -> Result<Searcher<'_>> {
        let prefixes = partitions.into_iter().map(document::prefix).collect();
        let known = self.latest().clone();
        let mut generation =
            known.unwrap_or_else(|| self.install(Disk::open(&self.store, self.corpus)));
        if self.store.is_temporary() {
            return Ok(Searcher::new(self, generation, prefixes));
        }
        let after = end_of(generation.position);
        let behind =
            self.store.read(|views| (self.corpus.changes)(views, after, TOO_LONG_TAIL))?.len();
        if behind >= TOO_LONG_TAIL {
            generation = self.catch_up(LOCK_TIMEOUT).unwrap_or(generation);
        } else if behind > 0 && behind + generation.tail.len() >= LONG_TAIL {
            self.catch_up_in_background();
        }
        Ok(Searcher::new(self, generation, prefixes))
    }

    pub(crate) fn catch_up_in_background(self: &Arc<Self>) {
        self.indexer.do_send(CatchUp(self.clone()));
    }

    /// How many changes the index on disk lacks, up to the number at which a search waits for it.
    pub(crate) fn lag(&self) -> Result<usize> {
        let after = end_of(Disk::open(&self.store, self.corpus).map_or(0, |disk| disk.position));
        Ok(self.store.read(|views| (self.corpus.changes)(views, after, TOO_LONG_TAIL))?.len())
    }

    /// Takes in what has changed, so that no search has to.
    pub fn catch_up_now(&self) {
        self.catch_up(LOCK_TIMEOUT);
    }

    /// If the index cannot be written, searches go on with a longer tail.
    pub(super) fn catch_up(&self, timeout: Duration) -> Option<Generation> {
        match catch_panic(|| disk::catch_up(&self.store, self.corpus, timeout, false)) {
            Ok(disk) => disk.map(|disk| self.install(Some(disk))),
            Err(error) => {
                tracing::warn!(%error, "the search index could not be brought up to date");
                None
            }
        }
    }

    fn install(&self, disk: Option<Disk>) -> Generation {
        self.latest().insert(Generation::of(disk)).clone()
    }

    /// Brings the index up to date, or with `afresh` makes it again, and drops the vectors that
    /// nothing has any more. The rest are kept, since they are slow to make.
    pub(crate) fn update(&self, afresh: bool) -> Result<()> {
        if self.store.exists() {
            let disk = disk::catch_up(&self.store, self.corpus, LOCK_TIMEOUT, afresh)?;
            self.install(Some(disk.ok_or(annal_events::StoreError::Busy)?));
            self.vectors.prune(LOCK_TIMEOUT)?;
        }
        Ok(())
    }
}
