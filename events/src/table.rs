//! The one narrow way to a view's rows.

use std::ops::Bound;

use redb::{AccessGuard, ReadableTable};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::checksums::Changing;
use crate::tail::{CHECKPOINT, Tail};
use crate::{EventId, Key, Log, Record, Result, Rows, StoreError, View};

pub(crate) type Bytes = &'static [u8];

/// A redb table of a snapshot or of a write transaction.
pub(crate) enum OpenTable<'t, K: redb::Key + 'static> {
    Reading(redb::ReadOnlyTable<K, Bytes>),
    Writing(redb::Table<'t, K, Bytes>),
}

impl<'t, K: redb::Key + 'static> OpenTable<'t, K> {
    pub(crate) fn get(&self, key: K::SelfType<'_>) -> Result<Option<AccessGuard<'_, Bytes>>> {
        crate::cancel::check()?;
        Ok(match self {
            Self::Reading(table) => table.get(key)?,
            Self::Writing(table) => table.get(key)?,
        })
    }

    pub(crate) fn range(&self, range: impl redb::KeyRange<K>) -> Result<redb::Range<'_, K, Bytes>> {
        crate::cancel::check()?;
        Ok(match self {
            Self::Reading(table) => table.range(range)?,
            Self::Writing(table) => table.range(range)?,
        })
    }

    pub(crate) fn writable(&mut self) -> Result<&mut redb::Table<'t, K, Bytes>> {
        match self {
            Self::Writing(table) => Ok(table),
            Self::Reading(_) => Err(StoreError::Io("a snapshot cannot be written".into())),
        }
    }
}

/// The rows of one view. Only that view's fold is ever given it mutably.
///
/// Values are positional MessagePack: a view is rebuilt, never migrated. Changes go to the
/// tail, and reads see that before the stored rows.
pub struct Table<'t> {
    stored: OpenTable<'t, Bytes>,
    pub(crate) tail: Tail,
}

impl<'t> Table<'t> {
    /// `tail` has to start at the table's checkpoint.
    pub(crate) fn new(stored: OpenTable<'t, Bytes>, tail: Tail) -> Self {
        Self { stored, tail }
    }

    /// It has the `known` tail, if that fits. Either way it may be behind the log.
    pub(crate) fn open(
        stored: OpenTable<'t, Bytes>,
        known: Option<&Tail>,
        log: &Log<'_>,
    ) -> Result<Self> {
        let checkpoint = stored.get(CHECKPOINT)?.map_or(Ok([0; 8]), |row| row.value().try_into());
        let checkpoint = u64::from_be_bytes(
            checkpoint.map_err(|_| StoreError::Damaged("a view has a bad checkpoint".into()))?,
        );
        let tail = match known {
            Some(tail) if tail.fits(checkpoint, log)? => tail.clone(),
            _ => Tail::after(checkpoint),
        };
        Ok(Self::new(stored, tail))
    }

    /// Applies the next record, which has `size` bytes in the log.
    pub(crate) fn fold(&mut self, view: &View, record: &Record, size: usize) -> Result<()> {
        (view.fold)(self, record)?;
        self.tail.advance(record, size);
        Ok(())
    }

    pub(crate) fn checkpoint(&mut self) -> Result<()> {
        let _changing = Changing::begin();
        match self.tail.records() {
            0 => Ok(()),
            _ => self.tail.store(self.stored.writable()?),
        }
    }

    /// Gives a row's encoded value to `decode`.
    pub fn read<T>(&self, key: &Key, decode: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<T>> {
        match self.tail.rows.get(key.as_slice()) {
            Some(change) => change.as_deref().map(decode).transpose(),
            None => self.stored.get(key.as_slice())?.map(|row| decode(row.value())).transpose(),
        }
    }

    pub fn get<V: DeserializeOwned>(&self, key: &Key) -> Result<Option<V>> {
        self.read(key, |bytes| Ok(rmp_serde::from_slice(bytes)?))
    }

    pub(crate) fn range(&self, range: (Bound<&[u8]>, Bound<&[u8]>)) -> Result<Rows<'_>> {
        Ok(Rows::new(self.stored.range(range)?, self.tail.rows.range::<_, [u8]>(range)))
    }

    /// The rows whose key starts with `prefix`, in key order.
    pub fn scan(&self, prefix: &Key) -> Result<Rows<'_>> {
        self.between(prefix, prefix)
    }

    /// The rows from the first that starts with `first` to the last that starts with `last`.
    pub fn between(&self, first: &Key, last: &Key) -> Result<Rows<'_>> {
        let (first, end) = (first.as_slice(), last.after_prefix());
        let end = end.as_deref().map_or(Bound::Unbounded, |end| Bound::Excluded(end.max(first)));
        self.range((Bound::Included(first), end))
    }

    /// The rows from the key `first` to the key `last`, without those that only start with that.
    pub fn up_to(&self, first: &Key, last: &Key) -> Result<Rows<'_>> {
        let (first, last) = (first.as_slice(), last.as_slice());
        self.range((
            Bound::Included(first),
            if last < first { Bound::Excluded(first) } else { Bound::Included(last) },
        ))
    }

    /// The event ids that end the keys that start with `prefix`, in key order.
    pub fn events_under(&self, prefix: &Key) -> Result<Vec<EventId>> {
        self.scan(prefix)?.map(|row| row?.last_event()).collect()
    }

    /// Every row, in key order.
    pub fn all(&self) -> Result<Rows<'_>> {
        self.range((Bound::Excluded(CHECKPOINT), Bound::Unbounded))
    }

    pub fn put(&mut self, key: &Key, value: &impl Serialize) -> Result<()> {
        let mut bytes = Vec::with_capacity(256);
        rmp_serde::encode::write(&mut bytes, value)?;
        self.tail.set(key.as_slice(), Some(bytes.into()));
        Ok(())
    }

    /// Puts a row, and says whether its key is new.
    pub fn insert(&mut self, key: &Key, value: &impl Serialize) -> Result<bool> {
        let is_new = self.read(key, |_| Ok(()))?.is_none();
        self.put(key, value).map(|()| is_new)
    }

    pub fn delete(&mut self, key: &Key) -> Result<()> {
        self.tail.set(key.as_slice(), None);
        Ok(())
    }

    /// Deletes a row, and returns its encoded value.
    pub fn take(&mut self, key: &Key) -> Result<Option<Vec<u8>>> {
        let value = self.read(key, |bytes| Ok(bytes.to_vec()))?;
        self.delete(key).map(|()| value)
    }

    /// Deletes the rows whose key starts with `prefix`.
    pub fn delete_all(&mut self, prefix: &Key) -> Result<()> {
        self.delete_between(prefix, prefix)
    }

    /// Deletes the rows that [`Table::between`] would give.
    pub fn delete_between(&mut self, first: &Key, last: &Key) -> Result<()> {
        let mut tail = self.tail.clone();
        for row in self.between(first, last)? {
            tail.set(row?.bytes().0, None);
        }
        self.tail = tail;
        Ok(())
    }

    /// Moves a counter. A counter at zero has no row, so a view does not show what it once held.
    pub fn count(&mut self, key: &Key, change: i64) -> Result<u64> {
        let count = self.get::<u64>(key)?.unwrap_or(0).saturating_add_signed(change);
        match count {
            0 => self.delete(key)?,
            _ => self.put(key, &count)?,
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests;
