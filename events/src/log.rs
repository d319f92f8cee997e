//! The log table. A record's header is at key `position << 16`, and the payload of its event `i`
//! at the key `i + 1` above that, so one payload is read or erased without touching the others.
//!
//! Every read checks what it gives against its hash or its digest.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use redb::{TableDefinition, WriteTransaction};
use serde::de::DeserializeOwned;

use crate::record::{Header, HeaderReader, StoredRecord, decode_payload};
use crate::table::{Bytes, OpenTable};
use crate::{Event, EventId, Hash, Record, Result, StoreError, catch_panic};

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
    /// The damaged payloads that were read, once those pass for erased ones.
    left_out: Mutex<Option<BTreeSet<EventId>>>,
}

impl<'t> Log<'t> {
    pub(crate) const TABLE: TableDefinition<'static, u64, Bytes> = TableDefinition::new("log");

    pub(crate) fn new(rows: OpenTable<'t, u64>, store_id: Hash) -> Self {
        Self { rows, store_id, left_out: Mutex::new(None) }
    }

    pub(crate) fn writing(txn: &'t WriteTransaction, store_id: Hash) -> Result<Self> {
        Ok(Self::new(OpenTable::Writing(txn.open_table(Self::TABLE)?), store_id))
    }

    fn damaged(&self) -> MutexGuard<'_, Option<BTreeSet<EventId>>> {
        self.left_out.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `read` with damaged payloads reading as erased ones, and adds those that it met to
    /// `damaged`. The caller has to report them.
    pub fn leaving_out<T>(&self, damaged: &mut BTreeSet<EventId>, read: impl FnOnce() -> T) -> T {
        let outer = self.damaged().replace(std::mem::take(damaged));
        let outcome = read();
        *damaged = std::mem::replace(&mut *self.damaged(), outer).unwrap_or_default();
        outcome
    }

    /// Undoes a [`Log::leaving_out`] that a panic has cut short.
    pub(crate) fn stop_leaving_out(&self) {
        *self.damaged() = None;
    }

    /// Meets a payload that is known to be damaged, as a read of it would.
    pub fn meet_damaged(&self, id: EventId) -> Result<()> {
        let left_out = self.damaged().as_mut().map(|left_out| left_out.insert(id));
        left_out.map(drop).ok_or_else(|| bad_payload(id))
    }

    pub fn has_left_out(&self, id: EventId) -> bool {
        self.damaged().as_ref().is_some_and(|all| all.contains(&id))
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
        let Some(header) = of_record(position, || self.rows.get(header_key(position)))? else {
            return Ok(None);
        };
        let (link, _) = HeaderReader::start(position, header.value())?;
        Ok(Some(Head { position, hash: link.hash, time: link.time }))
    }

    /// Reads the header of a record that is known to exist, and no payload.
    fn header<T>(&self, position: u64, read: impl FnOnce(Header<'_>) -> T) -> Result<T> {
        let row = of_record(position, || self.rows.get(header_key(position)))?;
        let row = row.ok_or_else(|| missing(position))?;
        Ok(read(Header::decode(position, row.value())?.1))
    }

    /// The project of a record that is known to exist.
    pub fn project_at(&self, position: u64) -> Result<Option<String>> {
        self.header(position, |header| header.project.map(str::to_owned))
    }

    /// The same, and the record's events of one kind.
    pub fn events_of_kind(
        &self,
        position: u64,
        kind: &str,
    ) -> Result<(Option<String>, Vec<EventId>)> {
        self.header(position, |header| {
            let events = header.events.iter().enumerate().filter(|(_, event)| event.kind == kind);
            let events = events.map(|(index, _)| EventId::new(position, index)).collect();
            (header.project.map(str::to_owned), events)
        })
    }

    /// The payload of one event, or `None` if it was erased.
    pub fn payload<P: DeserializeOwned + 'static>(&self, id: EventId) -> Result<Option<P>> {
        let payload = of_record(id.position(), || self.checked_payload(id));
        if let Err(StoreError::BadRecord { .. }) = payload
            && let Some(left_out) = &mut *self.damaged()
        {
            left_out.insert(id);
            return Ok(None);
        }
        payload
    }

    fn checked_payload<P: DeserializeOwned + 'static>(&self, id: EventId) -> Result<Option<P>> {
        let position = id.position();
        let Some(row) = self.rows.get(id.to_bits())? else {
            // Under a damaged key it is a stray row of its record.
            if (1..=self.position()?).contains(&position) {
                self.record(position)?;
            }
            return Ok(None);
        };
        let header = self.rows.get(header_key(position))?.ok_or_else(|| missing(position))?;
        if Header::digest_in(header.value(), id).ok().flatten() != Some(Hash::of(row.value())) {
            return Err(bad_payload(id));
        }
        decode_payload(row.value(), Event::payload_version::<P>()).map(Some)
    }

    pub fn has_payload(&self, id: EventId) -> Result<bool> {
        let row = || of_record(id.position(), || self.rows.get(id.to_bits()));
        Ok(!self.has_left_out(id) && row()?.is_some())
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

    /// The same, each with the bytes that it takes.
    pub(crate) fn sized_page(&self, first: u64, limit: usize) -> Result<Vec<(Record, usize)>> {
        self.page_of(first, limit, |stored, record| (record, stored.size()))
    }

    /// The same, of what `keep` makes of each record's bytes and its content.
    pub(crate) fn page_of<T>(
        &self,
        first: u64,
        limit: usize,
        keep: impl Fn(StoredRecord, Record) -> T,
    ) -> Result<Vec<T>> {
        let (first, mut page) = (first.max(1), Vec::new());
        match of_record(first, || {
            self.read_page(first, limit, &mut |it, record| page.push(keep(it, record)))
        }) {
            Err(StoreError::BadRecord { .. }) if !page.is_empty() => Ok(page),
            outcome => outcome.map(|()| page),
        }
    }

    fn read_page(
        &self,
        first: u64,
        limit: usize,
        keep: &mut dyn FnMut(StoredRecord, Record),
    ) -> Result<()> {
        let (mut rows, mut bytes) = (self.rows.range(header_key(first)..)?.peekable(), 0);
        for position in (first..=u64::MAX).take(limit) {
            let Some((key, header)) = rows.next().transpose()?.filter(|_| bytes < PAGE_BYTES)
            else {
                break;
            };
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
            if key.value() != header_key(position) {
                return Err(missing(position));
            }
            let record = stored.open()?;
            keep(stored, record);
        }
        Ok(())
    }

    /// The records at `positions`, which exist, for a few megabytes at most.
    pub fn records_at(
        &self,
        positions: impl IntoIterator<Item = u64>,
    ) -> impl Iterator<Item = Result<Record>> {
        positions.into_iter().scan(0, |bytes, position| {
            (*bytes < PAGE_BYTES).then(|| {
                let (record, size) =
                    self.sized_page(position, 1)?.pop().ok_or_else(|| missing(position))?;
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

    /// Says whether the payload was there.
    pub(crate) fn erase(&mut self, id: EventId) -> Result<bool> {
        Ok(self.rows.writable()?.remove(id.to_bits())?.is_some())
    }
}

/// Reports a bad page, or a row that cannot be decoded, as damage to the record that was being read.
fn of_record<T>(position: u64, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(read).map_err(|error| match error {
        StoreError::Damaged(reason) => StoreError::BadRecord { position, reason },
        other => other,
    })
}

pub(crate) fn bad_payload(id: EventId) -> StoreError {
    let reason = format!("the payload of event {id} does not match its digest");
    StoreError::BadRecord { position: id.position(), reason }
}

fn header_key(position: u64) -> u64 {
    position.saturating_mul(1 << 16)
}

pub(crate) fn missing(position: u64) -> StoreError {
    StoreError::BadRecord { position, reason: "it is missing".into() }
}
