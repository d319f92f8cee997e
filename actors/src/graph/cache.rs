//! The cache of reverse lookups.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use lru::LruCache;
use serde::Serialize;

use super::{FindRelated, RelatedMemories};
use crate::Result;

const ENTRIES: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// Longer pages are not kept, which bounds the cache's memory too.
const MAX_CACHED_MEMORIES: usize = 200;
const LIFETIME_MICROSECONDS: i64 = 5 * 60 * 1_000_000;

/// Counts for the request's project, together with what has no project.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct IndexStats {
    /// Memories that have links.
    pub forward_entries: u64,
    /// Ids that are linked to.
    pub reverse_entries: u64,
    /// Lookups that this engine answered from its cache.
    pub cache_hits: u64,
    /// Those that it did not.
    pub cache_misses: u64,
    /// Replies that the cache could still serve.
    pub cache_size: u64,
}

type Partition = Option<String>;

/// An entry holds for one position of the log, so no write from any process can leave it stale.
struct Entry {
    reply: RelatedMemories,
    position: u64,
    /// In microseconds. It ends at five minutes, or when one of the memories expires.
    valid: std::ops::Range<i64>,
}

struct Contents {
    entries: LruCache<(Partition, FindRelated), Entry>,
    /// Hits and misses, by partition, so that one project or user learns nothing of another's.
    counts: HashMap<Partition, (u64, u64)>,
}

pub struct RelatedCache(Mutex<Contents>);

impl Default for RelatedCache {
    fn default() -> Self {
        Self(Mutex::new(Contents { entries: LruCache::new(ENTRIES), counts: HashMap::new() }))
    }
}

impl RelatedCache {
    /// The hits and misses of all projects.
    pub fn counts(&self) -> (u64, u64) {
        let contents = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        contents.counts.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1))
    }

    /// The cached reply, or that of `find`, which also says when its reply stops being true.
    pub(super) fn get_or_find(
        &self,
        key: (Partition, FindRelated),
        position: u64,
        now: i64,
        find: impl FnOnce() -> Result<(RelatedMemories, i64)>,
    ) -> Result<RelatedMemories> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let holds = |entry: &Entry| entry.position == position && entry.valid.contains(&now);
        let cached =
            lock().entries.get(&key).filter(|entry| holds(entry)).map(|entry| entry.reply.clone());
        let (partition, is_hit) = (key.0.clone(), cached.is_some());
        let mut reply = match cached {
            Some(reply) => reply,
            None => {
                let (reply, until) = find()?;
                if reply.memories.len() <= MAX_CACHED_MEMORIES {
                    let valid = now..until.min(now + LIFETIME_MICROSECONDS);
                    lock().entries.put(key, Entry { reply: reply.clone(), position, valid });
                }
                reply
            }
        };
        let mut contents = lock();
        let size = contents
            .entries
            .iter()
            .filter(|((owner, _), entry)| *owner == partition && holds(entry))
            .count();
        let (hits, misses) = contents.counts.entry(partition).or_default();
        *if is_hit { &mut *hits } else { &mut *misses } += 1;
        reply.index_stats = IndexStats {
            cache_hits: *hits,
            cache_misses: *misses,
            cache_size: size as u64,
            ..reply.index_stats
        };
        Ok(reply)
    }
}
