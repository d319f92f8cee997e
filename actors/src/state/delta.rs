//! A value as its difference from an earlier one, and putting it together again.
//!
//! A read follows the runs that it still lacks down the chain of bases. So each byte is copied once, however long
//! the chain, which a format that applies one patch after another could not do.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use annal_events::event::{Bytes, Delta, StateChange};
use annal_events::{EventId, Hash, StoreError, Views};
use foldhash::HashMap;
use lru::LruCache;

use crate::{Error, Result};

/// A base is looked up by its blocks of this size.
const BLOCK: usize = 32;
/// A shorter run would cost reads more than it saves.
const MIN_COPY: usize = 128;
/// A value is stored whole again before its chain has so many values, or so many times its own bytes.
const MAX_DEPTH: u64 = 4096;
const MAX_CHAIN: u64 = 8;
const CACHE_BYTES: usize = 32 << 20;

fn common_start(one: &[u8], other: &[u8]) -> usize {
    let blocks =
        one.chunks_exact(BLOCK).zip(other.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count()
            * BLOCK;
    blocks + one[blocks..].iter().zip(&other[blocks..]).take_while(|(a, b)| a == b).count()
}

/// The runs of `value` that `base` has, and what lies between them.
fn difference(base: &[u8], value: &[u8]) -> (Vec<[u64; 3]>, Vec<u8>) {
    // Of equal blocks, the first stays.
    let blocks: HashMap<_, _> =
        base.chunks_exact(BLOCK).enumerate().rev().map(|(at, it)| (it, at * BLOCK)).collect();
    let (mut copies, mut data, mut done, mut at, mut base_done) = (Vec::new(), Vec::new(), 0, 0, 0);
    while let Some(block) = value.get(at..at + BLOCK) {
        let run = |from: usize| {
            let before = value[done..at]
                .iter()
                .rev()
                .zip(base.get(..from)?.iter().rev())
                .take_while(|(a, b)| a == b)
                .count();
            let length = before + common_start(&value[at..], &base[from..]);
            (length >= MIN_COPY).then_some([at - before, from - before, length])
        };
        // Bytes that were replaced leave the rest where it was.
        let in_place =
            Some(base_done + at - done).filter(|&from| base.get(from..from + BLOCK) == Some(block));
        match in_place.and_then(run).or_else(|| run(*blocks.get(block)?)) {
            Some([start, from, length]) => {
                data.extend_from_slice(&value[done..start]);
                copies.push([start, from, length].map(|it| it as u64));
                (done, at, base_done) = (start + length, start + length, from + length);
            }
            // Odd steps meet every alignment, and grow where nothing is found.
            None => at += 1 + 2 * ((at - done) >> 16),
        }
    }
    data.extend_from_slice(&value[done..]);
    (copies, data)
}

pub(super) fn whole(value: &[u8]) -> Delta {
    let size = value.len() as u64;
    Delta {
        size,
        hash: Hash::of(value),
        base: None,
        depth: 0,
        chain_bytes: size,
        copies: Vec::new(),
        data: Bytes(value.into()),
    }
}

/// Fills in the `wanted` runs of a value that a delta has itself, and returns those that are its base's. A run
/// is where it is in the value that is read, where it is in the delta's own, and its length.
fn fill(value: &mut [u8], delta: &Delta, wanted: &[[u64; 3]]) -> Option<Vec<[u64; 3]>> {
    // Each piece's start, whether it is the base's, and where it is there or in the data.
    let (mut pieces, mut end, mut used) = (Vec::new(), 0, 0);
    for &[start, from, length] in &delta.copies {
        pieces.extend([(end, false, used), (start, true, from)]);
        (used, end) = (used + start.checked_sub(end)?, start + length);
    }
    pieces.push((end, false, used));
    let mut rest = Vec::new();
    for &[mut to, mut at, mut left] in wanted {
        while left > 0 {
            let next = pieces.partition_point(|piece| piece.0 <= at);
            let (start, is_copy, source) = pieces[next - 1];
            let (from, length) =
                (source + at - start, pieces.get(next).map_or(left, |it| left.min(it.0 - at)));
            match is_copy {
                true => rest.push([to, from, length]),
                false => {
                    let range = |start: u64| start as usize..(start + length) as usize;
                    value.get_mut(range(to))?.copy_from_slice(delta.data.0.get(range(from))?);
                }
            }
            (to, at, left) = (to + length, at + length, left - length);
        }
    }
    Some(rest)
}

pub(super) fn stored(views: &Views<'_>, event: EventId) -> Result<Option<Delta>> {
    Ok(views.log().payload::<StateChange>(event)?.and_then(|change| change.value))
}

/// The values that were used last, by their hash, and their bytes in all. A hash comes only from a payload
/// that its reader may see, so this serves nothing that is erased or another's.
pub struct Values(Mutex<(Recent, usize)>);

type Recent = LruCache<Hash, Arc<[u8]>>;

impl Default for Values {
    fn default() -> Self {
        Self(Mutex::new((LruCache::unbounded(), 0)))
    }
}

impl Values {
    fn cache(&self) -> MutexGuard<'_, (Recent, usize)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, hash: Hash, value: Arc<[u8]>) {
        let (cache, bytes) = &mut *self.cache();
        *bytes += value.len();
        *bytes -= cache.put(hash, value).map_or(0, |same| same.len());
        while *bytes > CACHE_BYTES {
            *bytes -= cache.pop_lru().map_or(*bytes, |(_, value)| value.len());
        }
    }

    /// None if the chain has lost a value, which only a salvage can cause.
    fn join(&self, views: &Views<'_>, mut delta: Delta) -> Result<Option<Arc<[u8]>>> {
        let hash = delta.hash;
        if let Some(known) = self.cache().0.get(&hash) {
            return Ok(Some(known.clone()));
        }
        let (mut value, mut wanted, is_whole) =
            (vec![0; delta.size as usize], vec![[0, 0, delta.size]], delta.base.is_none());
        while let Some(rest) = fill(&mut value, &delta, &wanted).filter(|rest| !rest.is_empty()) {
            let Some(base) = delta.base.map_or(Ok(None), |base| stored(views, base))? else {
                break;
            };
            // Versions that are read in order find the one before them here.
            let known = self.cache().0.peek(&base.hash).cloned();
            delta = match known {
                Some(known) => Delta { copies: Vec::new(), data: Bytes(known.to_vec()), ..base },
                None => base,
            };
            wanted = rest;
        }
        let value = (Hash::of(&value) == hash).then(|| Arc::<[u8]>::from(value));
        value.iter().filter(|_| !is_whole).for_each(|value| self.keep(hash, value.clone()));
        Ok(value)
    }

    pub(super) fn get(&self, views: &Views<'_>, event: EventId, key: &str) -> Result<Bytes> {
        let value = stored(views, event)?.map_or(Ok(None), |delta| self.join(views, delta))?;
        let lost = || {
            Error::from(StoreError::Damaged(format!(
                "the value of {key} repeats one that was lost"
            )))
            .with_hint("put or delete that key, or erase its namespace")
        };
        Ok(Bytes(value.ok_or_else(lost)?.to_vec()))
    }

    /// How to store a value that is likely to repeat that of `base`.
    pub(super) fn delta(
        &self,
        views: &Views<'_>,
        base: Option<EventId>,
        value: &[u8],
    ) -> Result<Delta> {
        let base = base.filter(|_| value.len() >= MIN_COPY);
        let below = base.map_or(Ok(None), |base| stored(views, base))?;
        let size = value.len() as u64;
        let Some(below) =
            below.filter(|it| it.depth < MAX_DEPTH && it.chain_bytes <= MAX_CHAIN * size)
        else {
            return Ok(whole(value));
        };
        let (depth, chain_bytes) = (below.depth + 1, below.chain_bytes);
        let (copies, data) = difference(&self.join(views, below)?.unwrap_or_default(), value);
        if data.len() > value.len() / 8 * 7 {
            return Ok(whole(value));
        }
        let (hash, chain_bytes) = (Hash::of(value), chain_bytes + data.len() as u64);
        self.keep(hash, value.into());
        Ok(Delta { size, hash, base, depth, chain_bytes, copies, data: Bytes(data) })
    }
}
