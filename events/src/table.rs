//! The one narrow way to a view's rows.

use std::ops::Bound;

use redb::{AccessGuard, ReadableTable, ReadableTableMetadata};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{EventId, Key, Result, StoreError};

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
/// Values are positional MessagePack: a view is rebuilt, never migrated.
pub struct Table<'t>(pub(crate) OpenTable<'t, Bytes>);

impl Table<'_> {
    pub fn get<V: DeserializeOwned>(&self, key: &Key) -> Result<Option<V>> {
        let row = self.0.get(key.as_slice())?;
        Ok(row.map(|row| rmp_serde::from_slice(row.value())).transpose()?)
    }

    /// The rows whose key starts with `prefix`, in key order.
    pub fn scan(&self, prefix: &Key) -> Result<Rows<'_>> {
        self.between(prefix, prefix)
    }

    /// The rows from the first that starts with `first` to the last that starts with `last`.
    pub fn between(&self, first: &Key, last: &Key) -> Result<Rows<'_>> {
        let end = last.after_prefix();
        let end = end.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        Ok(Rows(self.0.range((Bound::Included(first.as_slice()), end))?))
    }

    /// Every row, in key order.
    pub fn all(&self) -> Result<Rows<'_>> {
        Ok(Rows(self.0.range(..)?))
    }

    pub fn row_count(&self) -> Result<u64> {
        Ok(match &self.0 {
            OpenTable::Reading(table) => table.len()?,
            OpenTable::Writing(table) => table.len()?,
        })
    }

    pub fn put(&mut self, key: &Key, value: &impl Serialize) -> Result<()> {
        self.insert(key, value).map(drop)
    }

    /// Puts a row, and says whether its key is new.
    pub fn insert(&mut self, key: &Key, value: &impl Serialize) -> Result<bool> {
        let mut bytes = Vec::with_capacity(256);
        rmp_serde::encode::write(&mut bytes, value)?;
        Ok(self.0.writable()?.insert(key.as_slice(), bytes.as_slice())?.is_none())
    }

    pub fn delete(&mut self, key: &Key) -> Result<()> {
        self.0.writable()?.remove(key.as_slice())?;
        Ok(())
    }

    /// Deletes a row, and returns its encoded value.
    pub fn take(&mut self, key: &Key) -> Result<Option<Vec<u8>>> {
        Ok(self.0.writable()?.remove(key.as_slice())?.map(|row| row.value().to_vec()))
    }

    /// Deletes the rows whose key starts with `prefix`.
    pub fn delete_all(&mut self, prefix: &Key) -> Result<()> {
        self.delete_between(prefix, prefix)
    }

    /// Deletes the rows that [`Table::between`] would give.
    pub fn delete_between(&mut self, first: &Key, last: &Key) -> Result<()> {
        let end = last.after_prefix();
        let end = end.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        let range = (Bound::Included(first.as_slice()), end);
        Ok(self.0.writable()?.retain_in(range, |_, _| false)?)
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

/// A range of rows, read as they are asked for, from either end.
pub struct Rows<'a>(redb::Range<'a, Bytes, Bytes>);

impl<'a> Iterator for Rows<'a> {
    type Item = Result<Row<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|row| crate::cancel::check().and(Ok(Row(row?))))
    }
}

impl DoubleEndedIterator for Rows<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(|row| crate::cancel::check().and(Ok(Row(row?))))
    }
}

/// One row of a view.
pub struct Row<'a>((AccessGuard<'a, Bytes>, AccessGuard<'a, Bytes>));

impl Row<'_> {
    pub fn value<'r, V: Deserialize<'r>>(&'r self) -> Result<V> {
        Ok(rmp_serde::from_slice(self.bytes().1)?)
    }

    /// The value that the key has after `prefix`.
    pub fn rest_of_key<'r, V: Deserialize<'r>>(&'r self, prefix: &Key) -> Result<V> {
        let rest = self.bytes().0.strip_prefix(prefix.as_slice());
        Ok(rmp_serde::from_slice(rest.unwrap_or_default())?)
    }

    /// The event id that ends the key.
    pub fn last_event(&self) -> Result<EventId> {
        Ok(EventId::from_bits(u64::from_be_bytes(self.last_bytes()?)))
    }

    /// The bytes that end the key.
    pub fn last_bytes<const N: usize>(&self) -> Result<[u8; N]> {
        let bytes = self.bytes().0.last_chunk().copied();
        bytes.ok_or_else(|| StoreError::Damaged("a view's key is too short".into()))
    }

    pub(crate) fn bytes(&self) -> (&[u8], &[u8]) {
        (self.0.0.value(), self.0.1.value())
    }
}
