//! The log table. A record's header is at key `position << 16`, and the payload of its event `i`
//! at the key `i + 1` above that, so one payload is read or erased without touching the others.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use redb::TableDefinition;
use serde::de::DeserializeOwned;

use crate::record::{Header, HeaderReader, StoredRecord, decode_payload};
use crate::table::{Bytes, OpenTable};
use crate::{Event, EventId, Hash, Record, Result, StoreError};

/// Where a page ends, however few records it has.
pub(crate) const PAGE_BYTES: usize = 4 << 20;

/// The end of the chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Head {
    /// The position of the last record, or 0.
    pub position: u64,
    /// The hash of the last record, or the store's id.
    pub hash: Hash,
    pub time: Timestamp,
}

/// The records of a snapshot or of a write transaction.
pub struct Log<'t> {
    rows: OpenTable<'t, u64>,
    pub(crate) store_id: Hash,
}

impl<'t> Log<'t> {
    pub(crate) const TABLE: TableDefinition<'static, u64, Bytes> = TableDefinition::new("log");

    pub(crate) fn new(rows: OpenTable<'t, u64>, store_id: Hash) -> Self {
        Self { rows, store_id }
    }

    /// The position of the last record, or 0.
    pub fn position(&self) -> Result<u64> {
        let last = self.rows.range(..)?.next_back().transpose()?;
        Ok(last.map_or(0, |(key, _)| key.value() >> 16))
    }

    pub fn head(&self) -> Result<Head> {
        let position = self.position()?;
        self.head_at(position)?.ok_or_else(|| missing(position))
    }

    /// The head as it was when the log ended at `position`.
    pub fn head_at(&self, position: u64) -> Result<Option<Head>> {
        if position == 0 {
            return Ok(Some(Head { position, hash: self.store_id, time: Timestamp::MIN }));
        }
        let Some(header) = self.rows.get(header_key(position))? else {
            return Ok(None);
        };
        let (link, _) = HeaderReader::start(position, header.value())?;
        Ok(Some(Head { position, hash: link.hash, time: link.time }))
    }

    /// The position of the last record that is no later than `time`, or 0.
    pub fn position_at(&self, time: Timestamp) -> Result<u64> {
        let (mut low, mut high) = (0, self.position()?);
        while low < high {
            let middle = high - (high - low) / 2;
            match self.head_at(middle)?.ok_or_else(|| missing(middle))?.time <= time {
                true => low = middle,
                false => high = middle - 1,
            }
        }
        Ok(low)
    }

    /// The project of a record that is known to exist. It reads no payload.
    pub fn project_at(&self, position: u64) -> Result<Option<String>> {
        let row = self.rows.get(header_key(position))?.ok_or_else(|| missing(position))?;
        Ok(Header::decode(position, row.value())?.1.project.map(str::to_owned))
    }

    /// The payload of one event, or `None` if it was erased.
    pub fn payload<P: DeserializeOwned + 'static>(&self, id: EventId) -> Result<Option<P>> {
        let row = self.rows.get(id.to_bits())?;
        row.map(|row| decode_payload(row.value(), Event::payload_version::<P>())).transpose()
    }

    pub fn has_payload(&self, id: EventId) -> Result<bool> {
        Ok(self.rows.get(id.to_bits())?.is_some())
    }

    /// A record that is known to exist.
    pub fn record(&self, position: u64) -> Result<Record> {
        self.page(position, 1)?.pop().ok_or_else(|| missing(position))
    }

    /// Up to `limit` records from `first` on, each checked against its hashes. A page also ends at
    /// a few megabytes, and before a damaged record, which is an error only as its first.
    pub fn page(&self, first: u64, limit: usize) -> Result<Vec<Record>> {
        self.page_of(first, limit, |_, record| record)
    }

    /// The same, of what `keep` makes of each record's bytes and its content.
    pub(crate) fn page_of<T>(
        &self,
        first: u64,
        limit: usize,
        keep: impl Fn(StoredRecord, Record) -> T,
    ) -> Result<Vec<T>> {
        let first = first.max(1);
        let mut rows = self.rows.range(header_key(first)..)?.peekable();
        let (mut page, mut bytes) = (Vec::new(), 0);
        while page.len() < limit && bytes < PAGE_BYTES {
            let Some((key, header)) = rows.next().transpose()? else {
                break;
            };
            let position = first + page.len() as u64;
            let mut stored =
                StoredRecord { position, header: header.value().to_vec(), payloads: Vec::new() };
            // A row that cannot be read may be a payload, which must not pass for an erased one.
            while let Some(row) = rows
                .next_if(|row| !row.as_ref().is_ok_and(|(key, _)| key.value() >> 16 != position))
            {
                let (key, payload) = row?;
                stored.payloads.push((EventId::from_bits(key.value()), payload.value().to_vec()));
            }
            bytes += stored.size();
            let gapless = key.value() == header_key(position);
            match if gapless { stored.open() } else { Err(missing(position)) } {
                Ok(record) => page.push(keep(stored, record)),
                Err(error) if page.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok(page)
    }

    /// The records at `positions`, which exist, from the last down and for a few megabytes at most.
    pub fn backwards(
        &self,
        positions: RangeInclusive<u64>,
    ) -> impl Iterator<Item = Result<Record>> {
        positions.rev().scan(0, |bytes, position| {
            (*bytes < PAGE_BYTES).then(|| {
                let mut page =
                    self.page_of(position, 1, |stored, record| (stored.size(), record))?;
                let (size, record) = page.pop().ok_or_else(|| missing(position))?;
                *bytes += size;
                Ok(record)
            })
        })
    }

    pub(crate) fn insert(&mut self, record: &StoredRecord) -> Result<()> {
        let rows = self.rows.writable()?;
        rows.insert(header_key(record.position), record.header.as_slice())?;
        for (id, payload) in &record.payloads {
            rows.insert(id.to_bits(), payload.as_slice())?;
        }
        Ok(())
    }

    pub(crate) fn erase(&mut self, id: EventId) -> Result<()> {
        self.rows.writable()?.remove(id.to_bits())?;
        Ok(())
    }
}

fn header_key(position: u64) -> u64 {
    position.saturating_mul(1 << 16)
}

pub(crate) fn missing(position: u64) -> StoreError {
    StoreError::BadRecord { position, reason: "it is missing".into() }
}
