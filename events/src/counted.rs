//! Indexes in which the rows of any range can be counted without reading them all.
//!
//! Every key of such an index ends with an event id. One id in [`BLOCK`] is a *marker*, by its hash, and
//! starts a block of rows whose size is stored. A count adds up the blocks of its range, and reads rows only
//! at the two ends. The blocks follow from the keys alone, so they are the same in whatever order those came.

use std::ops::Bound;

use xxhash_rust::xxh3::xxh3_64;

use crate::{Key, Result, Row, Table};

/// The mean number of rows in a block.
const BLOCK: u64 = 128;

/// Then a marker's key → the size of its block. No view may use this tag.
const BLOCKS: u8 = 0xfe;

fn is_marker(key: &[u8]) -> bool {
    key.last_chunk::<8>().is_some_and(|event| xxh3_64(event).is_multiple_of(BLOCK))
}

fn block_key(marker: &[u8]) -> Key {
    Key::new(BLOCKS).bytes(marker)
}

/// A block's marker and its size.
fn block(row: Result<Row<'_>>) -> Result<(Vec<u8>, u64)> {
    let row = row?;
    Ok((row.bytes().0[1..].to_vec(), row.value()?))
}

impl Table<'_> {
    /// The block of the last marker before `key` in its index. The rows before the first marker have none.
    fn block_before(&self, key: &[u8]) -> Result<Option<(Vec<u8>, u64)>> {
        let (first, end) = (block_key(&key[..1]), block_key(key));
        let range = (Bound::Included(first.as_slice()), Bound::Excluded(end.as_slice()));
        self.range(range)?.next_back().map(block).transpose()
    }

    /// How many rows there are from `first` on, before `end` and before the next marker.
    fn count_to_marker(&self, first: Bound<&[u8]>, end: Option<&[u8]>) -> Result<u64> {
        let mut count = 0;
        for row in self.range((first, end.map_or(Bound::Unbounded, Bound::Excluded)))? {
            if is_marker(row?.bytes().0) {
                break;
            }
            count += 1;
        }
        Ok(count)
    }

    /// Adds a row without a value to a counted index, which must not have it.
    pub fn add_counted(&mut self, key: &Key) -> Result<()> {
        self.put(key, &())?;
        let (key, mut moved) = (key.as_slice(), 0);
        if is_marker(key) {
            moved = 1 + self.count_to_marker(Bound::Excluded(key), Some(&[key[0] + 1]))?;
            self.put(&block_key(key), &moved)?;
        }
        let before = self.block_before(key)?;
        before.map_or(Ok(()), |(marker, size)| self.put(&block_key(&marker), &(size + 1 - moved)))
    }

    /// Removes a row that [`Table::add_counted`] has added.
    pub fn remove_counted(&mut self, key: &Key) -> Result<()> {
        self.delete(key)?;
        let (key, mut moved) = (key.as_slice(), 0);
        if is_marker(key) {
            moved = self.get::<u64>(&block_key(key))?.unwrap_or(0);
            self.delete(&block_key(key))?;
        }
        let before = self.block_before(key)?;
        before.map_or(Ok(()), |(marker, size)| self.put(&block_key(&marker), &(size + moved - 1)))
    }

    /// How many rows [`Table::between`] would give of a counted index.
    pub fn count_between(&self, first: &Key, last: &Key) -> Result<u64> {
        let Some(end) = last.after_prefix().filter(|end| &end[..] > first.as_slice()) else {
            return Ok(0);
        };
        let mut count = self.count_to_marker(Bound::Included(first.as_slice()), Some(&end))?;
        let mut blocks = self.between(&block_key(first.as_slice()), &block_key(last.as_slice()))?;
        if let Some((marker, _)) = blocks.next_back().map(block).transpose()? {
            count += 1 + self.count_to_marker(Bound::Excluded(&marker), Some(&end))?;
        }
        blocks.try_fold(count, |count, row| Ok(count + row?.value::<u64>()?))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use redb::backends::InMemoryBackend;

    use super::*;
    use crate::EventId;
    use crate::table::OpenTable;
    use crate::tail::Tail;
    use crate::views::rows_of;

    #[test]
    fn counts_are_exact_and_the_rows_do_not_show_in_what_order_they_came() {
        let database = redb::Builder::new().create_with_backend(InMemoryBackend::new()).unwrap();
        let txn = database.begin_write().unwrap();
        let [mut table, mut direct] = ["changed", "direct"].map(|name| {
            Table::new(OpenTable::Writing(txn.open_table(rows_of(name)).unwrap()), Tail::default())
        });
        let random = |n: u64, below: u64| xxh3_64(&n.to_le_bytes()) % below;
        let group = |(index, group): (u8, u64)| Key::new(index).number(group);
        let key = |(of, id): ((u8, u64), u64)| group(of).event(EventId::from_bits(id));
        let mut held = BTreeSet::new();
        for step in 0..9000 {
            let id = random(step, 4000);
            let row = (((id % 2) as u8, random(!id, 40)), id);
            match held.insert(row) {
                true => table.add_counted(&key(row)).unwrap(),
                false => {
                    held.remove(&row);
                    table.remove_counted(&key(row)).unwrap();
                }
            }
            if step % 50 == 0 {
                let [first, last] = [1, 2].map(|end| (row.0.0, random(step + end, 41)));
                let within = held.iter().filter(|row| (first..=last).contains(&row.0)).count();
                assert_eq!(
                    table.count_between(&group(first), &group(last)).unwrap(),
                    within as u64
                );
            }
        }
        held.iter().for_each(|&row| direct.add_counted(&key(row)).unwrap());
        let rows = |table: &Table<'_>| -> Vec<_> {
            let rows = table.all().unwrap().map(Result::unwrap);
            rows.map(|row| [row.bytes().0, row.bytes().1].concat()).collect()
        };
        assert_eq!(rows(&table), rows(&direct));
        assert!(table.scan(&Key::new(BLOCKS)).unwrap().count() > 5);
    }
}
