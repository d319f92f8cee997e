//! The tail: what the newest records change in a view, while that is only in memory.
//!
//! A commit writes the log alone, since a record's rows lie on many more pages than the record does. A
//! view's table holds the fold up to its *checkpoint*, a position that is stored with the rows. Each
//! process folds the records after that for itself, into a sorted map that hides the stored rows. Now
//! and then a writer stores its maps, in the same transaction as its records.
//!
//! So the file always has all that is needed, and a tail is only a cache. It is used if it starts at the
//! table's checkpoint and ends at a record of the log, and is otherwise folded again. Every process has to
//! fold the same payloads, so a record that erases one always comes with a checkpoint.

use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use imbl::OrdMap;

use crate::table::Bytes;
use crate::{Hash, Log, Record, Result};

/// A table's checkpoint is its row with this key. Every [`crate::Key`] is longer.
pub(crate) const CHECKPOINT: &[u8] = &[];

/// A new process reads and checks the tail's records before its first answer.
const MAX_LOG_BYTES: usize = 256 << 10;

/// A small record can delete many rows.
const MAX_ROW_BYTES: usize = 2 << 20;

/// What a row costs in memory besides its bytes.
const ROW_OVERHEAD: usize = 96;

/// `None` hides a stored row.
pub(crate) type Change = Option<Arc<[u8]>>;

/// A clone shares its rows, so a snapshot or a transaction can have its own.
#[derive(Clone, Default)]
pub(crate) struct Tail {
    pub rows: OrdMap<Arc<[u8]>, Change>,
    checkpoint: u64,
    /// The last record that has been folded, and its hash.
    pub position: u64,
    hash: Hash,
    /// The size of those records.
    log_bytes: usize,
    /// About how much memory the rows take.
    pub row_bytes: usize,
}

impl Tail {
    pub(crate) fn after(checkpoint: u64) -> Self {
        Self { checkpoint, position: checkpoint, ..Self::default() }
    }

    pub(crate) fn set(&mut self, key: &[u8], change: Change) {
        let size = |change: &Change| change.as_ref().map_or(0, |value| value.len());
        self.row_bytes += size(&change);
        match self.rows.insert(key.into(), change) {
            Some(old) => self.row_bytes -= size(&old),
            None => self.row_bytes += key.len() + ROW_OVERHEAD,
        }
    }

    pub(crate) fn advance(&mut self, record: &Record, size: usize) {
        (self.position, self.hash) = (record.position, record.hash);
        self.log_bytes += size;
    }

    pub(crate) fn records(&self) -> u64 {
        self.position - self.checkpoint
    }

    pub(crate) fn is_due(&self, max_records: u64) -> bool {
        self.records() >= max_records
            || self.log_bytes >= MAX_LOG_BYTES
            || self.row_bytes >= MAX_ROW_BYTES
    }

    /// Whether it was folded from this log, over a table with this checkpoint.
    pub(crate) fn fits(&self, checkpoint: u64, log: &Log<'_>) -> Result<bool> {
        Ok(self.checkpoint == checkpoint
            && self.records() > 0
            && log.head_at(self.position)?.is_some_and(|head| head.hash == self.hash))
    }

    /// Stores the rows and their position. Those that fall between two stored ones go in together.
    pub(crate) fn store(&mut self, table: &mut redb::Table<'_, Bytes, Bytes>) -> Result<()> {
        table.insert(CHECKPOINT, self.position.to_be_bytes().as_slice())?;
        let mut rows = self.rows.iter().map(|(key, change)| (&**key, change.as_deref())).peekable();
        while let Some((key, change)) = rows.next() {
            let Some(value) = change else {
                table.remove(key)?;
                continue;
            };
            let mut cursor = table.lower_bound_mut(Bound::Included(key))?;
            let next = cursor.peek_next()?.map(|(next, _)| next.value().to_vec());
            let is_in_gap = |key: &[u8]| next.as_deref().is_none_or(|next| key < next);
            if !rows.peek().is_some_and(|(second, _)| is_in_gap(second)) {
                cursor.close()?;
                table.insert(key, value)?;
                continue;
            }
            cursor.insert_before(key, value)?;
            while let Some((key, change)) = rows.next_if(|(key, _)| is_in_gap(key)) {
                change.map_or(Ok(()), |value| cursor.insert_before(key, value))?;
            }
            cursor.close()?;
        }
        *self = Self::after(self.position);
        Ok(())
    }
}

/// By the name of their view.
pub(crate) type Tails = OrdMap<&'static str, Tail>;

/// The newest tails of committed records that this process has folded.
#[derive(Default)]
pub(crate) struct TailCache(Mutex<Tails>);

impl TailCache {
    fn tails(&self) -> MutexGuard<'_, Tails> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call it before beginning a snapshot, or the tails may be ahead of that.
    pub(crate) fn get(&self) -> Tails {
        self.tails().clone()
    }

    pub(crate) fn offer(&self, view: &'static str, tail: &Tail) {
        let (mut tails, age) = (self.tails(), |tail: &Tail| (tail.checkpoint, tail.position));
        if tails.get(view).is_none_or(|known| age(known) < age(tail)) {
            tails.insert(view, tail.clone());
        }
    }

    pub(crate) fn has_records(&self) -> bool {
        self.tails().values().any(|tail| tail.records() > 0)
    }
}
