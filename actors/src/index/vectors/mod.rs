//! Search by meaning: a vector for each passage, and an exact scan of those in the project.
//!
//! Vectors are keyed by model and by a hash of their text, and know nothing of subjects. The text
//! index says which documents there are now, and the key of each. So an edit, a forgetting or an
//! erasure takes effect at once, equal texts share a vector, and a missing one costs only its signal.
//!
//! No write makes a vector. A search makes a few missing ones itself, leaves more to the background,
//! and `index` makes them all. Vectors that no document has any more go at the next `index` or purge.

mod file;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use annal_events::{EventId, Hash, Store, StoreError, catch_panic};
use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::text::{Catalog, Corpus};
use crate::{Embedder, Error, FindEmbedder, Result};
use file::VectorFile;

/// How many passages are embedded at a time. Closing an engine waits for one such batch at most.
const BATCH: usize = 32;
/// A search waits for at most this many missing vectors.
const MAX_AWAITED: usize = 2 * BATCH;
/// A query is cut to this many bytes, which is more than a small model reads.
const MAX_QUERY: usize = 4000;

/// Where in a file the vectors of a catalog's documents are.
struct Lookup {
    version: ([u8; 24], usize),
    /// Each vector's slot and its document, in the order of the file, which is the fastest to read it in.
    slots: Vec<(u32, u32)>,
    /// The subject of each document whose vector is still to be made.
    missing: Vec<EventId>,
}

/// A catalog's latest [`Lookup`].
#[derive(Default)]
pub(super) struct Slots(Mutex<Option<Arc<Lookup>>>);

impl Slots {
    fn look_up(catalog: &Catalog, file: &VectorFile) -> Arc<Lookup> {
        let mut latest = catalog.slots.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(latest) = latest.as_ref().filter(|it| it.version == file.version()) {
            return latest.clone();
        }
        let mut missing = Vec::new();
        let slot = |number| {
            let key = catalog.vector(number);
            let slot = file.slot(key);
            missing.extend((key != 0 && slot.is_none()).then(|| catalog.subject(number)));
            slot.zip(Some(number))
        };
        let mut slots: Vec<_> = (0..catalog.len() as u32).filter_map(slot).collect();
        slots.sort();
        latest.insert(Arc::new(Lookup { version: file.version(), slots, missing })).clone()
    }
}

/// What a query means, ready to be compared.
pub(super) struct Meaning {
    embedder: Arc<dyn Embedder>,
    query: Vec<i16>,
    /// The subjects that still lack a vector, newest first.
    pub missing: Vec<EventId>,
}

/// One engine's handle on the vectors of a corpus.
pub(super) struct Vectors {
    corpus: &'static Corpus,
    store: Arc<Store>,
    pub find_embedder: FindEmbedder,
    file: RwLock<VectorFile>,
}

/// An embedder may be anyone's code, and its reply anything.
fn check(vectors: &[Vec<f32>], count: usize) -> Result<()> {
    let is_sound =
        |it: &Vec<f32>| (1..=8192).contains(&it.len()) && it.iter().all(|x| x.is_finite());
    match vectors.len() == count && vectors.iter().all(is_sound) {
        true if vectors.iter().map(Vec::len).all_equal() => Ok(()),
        _ => Err(Error::invalid(
            "the embedder did not give one vector for each text, all with the same 1 to 8,192 finite numbers",
        )),
    }
}

fn check_length(file: &VectorFile, dimensions: usize) -> Result<()> {
    match [0, dimensions].contains(&file.dimensions) {
        true => Ok(()),
        false => Err(Error::invalid("the embedder's vectors have changed their length")
            .with_hint("delete the store's folder search/vectors, so that they are made again")),
    }
}

impl Vectors {
    pub(super) fn new(corpus: &'static Corpus, store: Arc<Store>, find: FindEmbedder) -> Self {
        Self { corpus, store, find_embedder: find, file: RwLock::default() }
    }

    fn folder(&self) -> PathBuf {
        self.store.dir().join("search").join("vectors").join(self.corpus.name)
    }

    fn path(&self, embedder: &dyn Embedder) -> PathBuf {
        self.folder().join(format!("{:.16}", Hash::of(embedder.name())))
    }

    /// The model's file as it is on disk now.
    fn file(&self, embedder: &dyn Embedder) -> Result<RwLockReadGuard<'_, VectorFile>> {
        let path = self.path(embedder);
        let read = || self.file.read().unwrap_or_else(PoisonError::into_inner);
        if !read().is_current(&path) {
            self.file.write().unwrap_or_else(PoisonError::into_inner).refresh(&path)?;
        }
        Ok(read())
    }

    fn lock(&self, timeout: Duration) -> Result<Option<annal_events::FileLock>> {
        Ok(self.store.lock(&format!("vectors-{}", self.corpus.name), timeout)?)
    }

    /// Embeds the query, and the documents that lack a vector if they are few. `None` if there is
    /// nothing to compare it with.
    pub(super) fn meaning(
        &self,
        embedder: Arc<dyn Embedder>,
        catalog: &Catalog,
        query: &str,
    ) -> Result<Option<Meaning>> {
        let look_up = || Ok::<_, Error>(Slots::look_up(catalog, &*self.file(&*embedder)?));
        let lookup = look_up()?;
        if lookup.missing.is_empty() && lookup.slots.is_empty() {
            return Ok(None);
        }
        let query = &query[..query.floor_char_boundary(MAX_QUERY)];
        let query = [catch_panic(|| embedder.embed_query(query))?];
        check(&query, 1)?;
        check_length(&*self.file(&*embedder)?, query[0].len())?;
        let mut missing = lookup.missing.clone();
        if (1..=MAX_AWAITED).contains(&missing.len()) {
            while !missing.is_empty()
                && self.embed_batch(&*embedder, &mut missing, Duration::ZERO)?
            {}
            missing.clone_from(&look_up()?.missing);
        }
        missing.sort_unstable_by(|a, b| b.cmp(a));
        missing.dedup();
        // With 8,192 dimensions, a sum of products still fits 32 bits.
        Ok(Some(Meaning { query: file::quantise(&query[0], 2000.0).0, embedder, missing }))
    }

    /// For each document, how many standard deviations nearer to the query it is than the mean, or
    /// NaN if it has no vector. It is empty if the file has just become unusable.
    pub(super) fn nearness(&self, meaning: &Meaning, catalog: &Catalog) -> Vec<f32> {
        let (guard, query) = (self.file(&*meaning.embedder).ok(), &meaning.query[..]);
        let Some(file) = guard.as_deref().filter(|file| file.dimensions == query.len()) else {
            return Vec::new();
        };
        let (lookup, dot) = (Slots::look_up(catalog, file), |it: &(u32, _)| file.dot(it.0, query));
        let dots: Vec<_> = lookup.slots.par_iter().with_min_len(8192).map(dot).collect();
        let (count, known) = (dots.len() as f64, dots.iter().map(|&it| f64::from(it)));
        let (sum, squares) =
            known.fold((0.0, 0.0), |(sum, squares), it| (sum + it, squares + it * it));
        let mean: f64 = sum / count;
        // Equal vectors differ only by rounding.
        let deviation = (squares / count - mean * mean).max(1.0).sqrt();
        let mut nearness = vec![f32::NAN; catalog.len()];
        for (&(_, number), dot) in lookup.slots.iter().zip(dots) {
            nearness[number as usize] = (dot - mean as f32) / deviation as f32;
        }
        nearness
    }

    /// Makes one batch of the vectors that these subjects lack, and takes those that then lack none
    /// off the list. False if another writer is still at it after `timeout`.
    ///
    /// Texts are read under the lock, so no vector of an erased one is written after a purge.
    pub(super) fn embed_batch(
        &self,
        embedder: &dyn Embedder,
        subjects: &mut Vec<EventId>,
        timeout: Duration,
    ) -> Result<bool> {
        let Some(_alone) = self.lock(timeout)? else { return Ok(false) };
        let (mut batch, mut done) = (Vec::<(u64, String)>::new(), 0);
        let file = self.file(embedder)?;
        self.store.read(|views| {
            for &subject in subjects.iter() {
                let item = (self.corpus.item)(views, subject)?;
                for (key, text) in item.iter().flat_map(|item| item.embedded_texts()) {
                    if file.slot(key).is_none() && batch.iter().all(|(other, _)| *other != key) {
                        if batch.len() == BATCH {
                            return Ok(());
                        }
                        batch.push((key, text));
                    }
                }
                done += 1;
            }
            Ok::<_, Error>(())
        })?;
        drop(file);
        if !batch.is_empty() {
            let (keys, texts): (Vec<u64>, Vec<&str>) =
                batch.iter().map(|(key, text)| (*key, &**text)).unzip();
            let vectors = catch_panic(|| embedder.embed_texts(&texts))?;
            check(&vectors, texts.len())?;
            let file = self.file(embedder)?;
            check_length(&file, vectors[0].len())?;
            file.append(&self.path(embedder), &keys.into_iter().zip(vectors).collect::<Vec<_>>())?;
        }
        subjects.drain(..done);
        Ok(true)
    }

    /// The key of every text that gets a vector, with its subject, in the order of the log.
    fn keys(&self) -> Result<Vec<(EventId, u64)>> {
        const PAGE: usize = 2048;
        let (mut keys, mut after) = (Vec::new(), EventId::default());
        loop {
            let is_last = self.store.read(|views| {
                let changes = (self.corpus.changes)(views, after, PAGE)?;
                for &(event, subject) in &changes {
                    if event == subject {
                        let texts =
                            (self.corpus.item)(views, subject)?.map(|it| it.embedded_texts());
                        keys.extend(texts.into_iter().flatten().map(|(key, _)| (subject, key)));
                    }
                    after = event;
                }
                Ok::<_, Error>(changes.len() < PAGE)
            })?;
            if is_last {
                return Ok(keys);
            }
        }
    }

    /// The subjects of every project that lack a vector, newest first.
    pub(super) fn missing(&self, embedder: &dyn Embedder) -> Result<Vec<EventId>> {
        let (keys, file) = (self.keys()?, self.file(embedder)?);
        let missing = keys.into_iter().rev().filter(|&(_, key)| file.slot(key).is_none());
        Ok(missing.map(|(subject, _)| subject).dedup().collect())
    }

    /// Drops, of every model, the vectors that no document has now.
    pub(super) fn prune(&self, timeout: Duration) -> Result<()> {
        // A writer may be about to make the folder.
        let _alone = self.lock(timeout)?.ok_or(StoreError::Busy)?;
        if self.folder().exists() {
            let wanted: HashSet<_> = self.keys()?.into_iter().map(|(_, key)| key).collect();
            let paths = fs_err::read_dir(self.folder())?.map(|entry| Ok(entry?.path()));
            for path in paths.collect::<Result<Vec<_>>>()?.into_iter().sorted().rev() {
                let is_draft = path.extension().is_some();
                VectorFile::retain(&path, |key| !is_draft && wanted.contains(&key))?;
            }
        }
        Ok(())
    }
}
