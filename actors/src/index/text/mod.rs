//! Ranked search: BM25 over a tantivy index that is a view of the log, like any other.
//!
//! No write waits for the index. Each index commit records the log position that it reflects, and
//! a search covers the changes since then (the *tail*) in memory. When the tail grows long, whoever
//! gets the index's lock folds it in. Scores do not depend on where the index ends and the tail begins.

mod analyze;
mod disk;
mod document;
mod rank;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use actix::Addr;
use annal_events::{EventId, Store, Views, catch_panic};

pub(crate) use analyze::{WORD_OVERLAP, is_stop_word, is_unspaced, overlap_with, without_accents};
use disk::Disk;
pub(crate) use document::{Document, Facts};
pub(crate) use rank::{Match, Query};

use super::{CatchUp, Indexer};
use crate::Result;

/// Past this many changes, the tail is folded into the index in the background.
const LONG_TAIL: usize = 256;
/// Past this many, a search waits for that.
const TOO_LONG_TAIL: usize = 4096;

/// A change to a subject, by the event that made it.
pub(crate) type Change = (EventId, EventId);

/// What an index is of.
pub(crate) struct Corpus {
    pub name: &'static str,
    /// The first `limit` changes after an event, in order.
    pub changes: fn(&Views<'_>, EventId, usize) -> Result<Vec<Change>>,
    /// A subject as it is now, if it can be found by a search.
    pub document: fn(&Views<'_>, EventId) -> Result<Option<Document>>,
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
    tail: Arc<BTreeMap<EventId, Option<Arc<Document>>>>,
    position: u64,
}

impl Generation {
    fn of(disk: Option<Disk>) -> Self {
        let position = disk.as_ref().map_or(0, |disk| disk.position);
        Self { disk: disk.map(Arc::new), tail: Arc::default(), position }
    }
}

/// One engine's handle on the index of a corpus.
pub struct Index {
    corpus: &'static Corpus,
    store: Arc<Store>,
    latest: Mutex<Option<Generation>>,
    indexer: Addr<Indexer>,
}

/// Searches one snapshot.
pub(crate) struct Searcher<'a> {
    index: &'a Index,
    generation: Generation,
}

impl Index {
    pub(crate) fn new(
        corpus: &'static Corpus,
        store: Arc<Store>,
        indexer: Addr<Indexer>,
    ) -> Arc<Self> {
        Arc::new(Self { corpus, store, latest: Mutex::new(None), indexer })
    }

    pub(super) fn name(&self) -> &'static str {
        self.corpus.name
    }

    fn latest(&self) -> MutexGuard<'_, Option<Generation>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call this before taking the snapshot to search, so that the index is not ahead of it.
    pub(crate) fn searcher(self: &Arc<Self>) -> Result<Searcher<'_>> {
        let known = self.latest().clone();
        let mut generation =
            known.unwrap_or_else(|| self.install(Disk::open(&self.store, self.corpus)));
        if self.store.is_temporary() {
            return Ok(Searcher { index: self, generation });
        }
        let after = end_of(generation.position);
        let behind =
            self.store.read(|views| (self.corpus.changes)(views, after, TOO_LONG_TAIL))?.len();
        if behind >= TOO_LONG_TAIL {
            generation = self.catch_up(Duration::from_secs(60)).unwrap_or(generation);
        } else if behind > 0 && behind + generation.tail.len() >= LONG_TAIL {
            self.catch_up_in_background();
        }
        Ok(Searcher { index: self, generation })
    }

    pub(crate) fn catch_up_in_background(self: &Arc<Self>) {
        self.indexer.do_send(CatchUp(self.clone()));
    }

    /// Takes in what has changed, so that no search has to.
    pub fn catch_up_now(&self) {
        self.catch_up(Duration::from_secs(60));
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

    /// Drops the index and makes it again.
    pub fn rebuild(&self) -> Result<()> {
        if self.store.exists() {
            let disk = disk::catch_up(&self.store, self.corpus, Duration::from_secs(60), true)?;
            self.install(Some(disk.ok_or(annal_events::StoreError::Busy)?));
        }
        Ok(())
    }
}

impl Searcher<'_> {
    /// What `keep` makes of each document that matches, in no order.
    pub(crate) fn matches<T>(
        &self,
        views: &Views<'_>,
        query: &Query<'_>,
        keep: impl Fn(Match) -> Option<T>,
    ) -> Result<Vec<T>> {
        let generation = self.extended(views, self.generation.clone())?;
        catch_panic(|| rank::matches(&generation, query, &keep)).or_else(|error: crate::Error| {
            tracing::warn!(%error, "the search index is unreadable, and will be opened afresh");
            self.index.latest().take();
            rank::matches(&self.extended(views, Generation::default())?, query, &keep)
        })
    }

    /// The generation with its tail brought up to the snapshot. Later searches start from that.
    fn extended(&self, views: &Views<'_>, mut generation: Generation) -> Result<Generation> {
        let position = views.log().position()?;
        if position == generation.position {
            return Ok(generation);
        }
        let corpus = self.index.corpus;
        for (_, subject) in (corpus.changes)(views, end_of(generation.position), usize::MAX)? {
            let document = (corpus.document)(views, subject)?.map(Arc::new);
            Arc::make_mut(&mut generation.tail).insert(subject, document);
        }
        generation.position = position;
        let disk_of = |generation: &Generation| generation.disk.as_ref().map(Arc::as_ptr);
        if let Some(latest) = &mut *self.index.latest()
            && disk_of(latest) == disk_of(&generation)
            && latest.position < position
        {
            *latest = generation.clone();
        }
        Ok(generation)
    }
}
