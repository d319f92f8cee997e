//! Finding the few patterns that a request could fit, without looking at the others.
//!
//! Patterns are ordered by the sorted set of their trigger's words, which makes the order a trie.
//! A request can only fit those whose set is a subset of its own words.

use annal_events::{Row, Views};

use super::pattern::Entry;
use super::query;
use super::view::{Namespace, VIEW};
use crate::Result;

/// Patterns in the order of their sets of words.
pub(super) trait PatternSource {
    /// The least set that is not less than `words`.
    fn first_set_from(&self, words: &[u64]) -> Result<Option<Vec<u64>>>;

    /// The sets of at most `limit` active patterns that have this word.
    fn sets_with(&self, word: u64, limit: usize) -> Result<Vec<Vec<u64>>>;

    /// At most `limit` of the patterns that have just these words, active or not.
    fn entries(&self, words: &[u64], limit: usize) -> Result<Vec<Entry>>;

    /// The sets that lie within `words`, which are sorted. Each seek skips to the next set that can.
    fn subsets_of(&self, words: &[u64]) -> Result<Vec<Vec<u64>>> {
        let (mut found, mut from) = (Vec::new(), Vec::new());
        while let Some(set) = self.first_set_from(&from)? {
            from =
                set.iter().copied().take_while(|word| words.binary_search(word).is_ok()).collect();
            let mut passed = set.get(from.len()).or(set.last()).copied();
            if from.len() == set.len() {
                found.push(set);
            }
            loop {
                if let Some(&next) = words.get(words.partition_point(|&word| Some(word) <= passed))
                {
                    from.push(next);
                    break;
                }
                passed = from.pop();
                if passed.is_none() {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }
}

pub(super) struct StoredSource<'a, 't> {
    pub views: &'a Views<'t>,
    pub namespace: Namespace<'a>,
}

fn words_of(row: annal_events::Result<Row<'_>>) -> Result<Vec<u64>> {
    Ok(row?.value()?)
}

impl PatternSource for StoredSource<'_, '_> {
    fn first_set_from(&self, words: &[u64]) -> Result<Option<Vec<u64>>> {
        let (first, all) = (self.namespace.sets_from(words), self.namespace.sets_from(&[]));
        self.views.table(&VIEW)?.between(&first, &all)?.next().map(words_of).transpose()
    }

    fn sets_with(&self, word: u64, limit: usize) -> Result<Vec<Vec<u64>>> {
        self.views
            .table(&VIEW)?
            .scan(&self.namespace.with_word(word))?
            .take(limit)
            .map(words_of)
            .collect()
    }

    fn entries(&self, words: &[u64], limit: usize) -> Result<Vec<Entry>> {
        let rows = self.views.table(&VIEW)?.scan(&self.namespace.with_set(words))?;
        rows.take(limit).map(|row| query::by_subject(self.views, row?.last_event()?)).collect()
    }
}
