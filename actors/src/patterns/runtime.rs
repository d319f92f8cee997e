//! The patterns that live only in this engine's memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::pattern::Entry;
use super::source::PatternSource;
use super::trigger::Trigger;
use crate::Result;

/// The runtime patterns of one partition.
#[derive(Clone, Default)]
pub(super) struct RuntimeSource {
    /// An id → its trigger's words, and the pattern.
    by_id: BTreeMap<String, (Vec<u64>, Entry)>,
    by_set: BTreeSet<(Vec<u64>, String)>,
    by_word: BTreeSet<(u64, String)>,
}

impl RuntimeSource {
    pub(super) fn get(&self, id: &str) -> Option<&Entry> {
        self.by_id.get(id).map(|(_, entry)| entry)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Entry> {
        self.by_id.values().map(|(_, entry)| entry)
    }

    fn remove(&mut self, id: &str) {
        if let Some((words, _)) = self.by_id.remove(id) {
            for &word in &words {
                self.by_word.remove(&(word, id.into()));
            }
            self.by_set.remove(&(words, id.into()));
        }
    }

    fn put(&mut self, words: Vec<u64>, entry: Entry) {
        let id = entry.body.id.clone();
        self.remove(&id);
        if !entry.body.inactive {
            self.by_word.extend(words.iter().map(|&word| (word, id.clone())));
        }
        self.by_set.insert((words.clone(), id.clone()));
        self.by_id.insert(id, (words, entry));
    }
}

impl PatternSource for &RuntimeSource {
    fn first_set_from(&self, words: &[u64]) -> Result<Option<Vec<u64>>> {
        Ok(self.by_set.range((words.to_vec(), String::new())..).next().map(|(set, _)| set.clone()))
    }

    fn sets_with(&self, word: u64, limit: usize) -> Result<Vec<Vec<u64>>> {
        let rows = self.by_word.range((word, String::new())..).take_while(|row| row.0 == word);
        Ok(rows.take(limit).filter_map(|(_, id)| Some(self.by_id.get(id)?.0.clone())).collect())
    }

    fn entries(&self, words: &[u64], limit: usize) -> Result<Vec<Entry>> {
        let rows =
            self.by_set.range((words.to_vec(), String::new())..).take_while(|row| row.0 == words);
        Ok(rows.take(limit).filter_map(|(_, id)| self.get(id).cloned()).collect())
    }
}

/// By partition.
pub(super) type RuntimeSources = BTreeMap<Option<String>, RuntimeSource>;

/// A reader takes a snapshot and holds no lock. A write copies them only while one does.
#[derive(Default)]
pub(crate) struct RuntimePatterns(Mutex<Arc<RuntimeSources>>);

impl RuntimePatterns {
    fn lock(&self) -> MutexGuard<'_, Arc<RuntimeSources>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn snapshot(&self) -> Arc<RuntimeSources> {
        self.lock().clone()
    }

    pub(super) fn has_any(&self, partition: Option<&str>) -> bool {
        self.lock()
            .get(&partition.map(str::to_owned))
            .is_some_and(|source| !source.by_id.is_empty())
    }

    pub(super) fn has(&self, partition: Option<&str>, id: &str) -> bool {
        self.lock()
            .get(&partition.map(str::to_owned))
            .is_some_and(|source| source.get(id).is_some())
    }

    pub(super) fn put(&self, entry: Entry) -> Result<()> {
        let words = Trigger::parse(&entry.body.trigger)?.words();
        Arc::make_mut(&mut self.lock())
            .entry(entry.partition.clone())
            .or_default()
            .put(words, entry);
        Ok(())
    }

    pub(super) fn remove(&self, entry: &Entry) {
        if let Some(source) = Arc::make_mut(&mut self.lock()).get_mut(&entry.partition) {
            source.remove(&entry.body.id);
        }
    }
}
