//! Reading a whole log while others write to it, and checking that what is read holds together.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::record::StoredRecord;
use crate::{EventId, Hash, Head, Record, Result, Store, StoreError};

/// Records read in one snapshot, or written in one transaction.
pub(crate) const PAGE: usize = 4096;

/// The records of a log that have been seen so far.
///
/// Pages come from different snapshots, so an erasure can take effect between two of them. A reader
/// therefore goes on until no payload is `missing`. It has then seen each erasure wholly or not at
/// all, and holds the log as it was at one moment.
pub(crate) struct Chain {
    pub head: Head,
    /// Payloads that are gone, and that no record so far accounts for.
    pub missing: BTreeSet<EventId>,
}

impl From<Head> for Chain {
    fn from(head: Head) -> Self {
        Self { head, missing: BTreeSet::new() }
    }
}

impl Chain {
    pub(crate) fn new(store_id: Hash) -> Self {
        Head { position: 0, hash: store_id, time: Timestamp::MIN }.into()
    }

    pub(crate) fn extend(&mut self, record: &Record) -> Result<()> {
        let Record { position, hash, time, .. } = *record;
        let bad = |reason: &str| Err(StoreError::BadRecord { position, reason: reason.into() });
        if position != self.head.position + 1 || record.previous != self.head.hash {
            return bad("it does not follow from the record before it");
        }
        let is_event =
            |id: EventId| id.position() <= position && id.index() < EventId::MAX_PER_RECORD;
        if !record.erasures().all(is_event) {
            return bad("it erases what is not an earlier event");
        }
        self.missing.extend(record.events().filter(|(_, it)| it.is_erased()).map(|(id, _)| id));
        for id in record.erasures() {
            self.missing.remove(&id);
        }
        self.head = Head { position, hash, time };
        Ok(())
    }

    /// Whether a log that ended here would verify.
    pub(crate) fn check_end(&self) -> Result<()> {
        self.missing.first().map_or(Ok(()), |id| {
            let reason = format!("the payload of event {id} is gone, and no record erases it");
            Err(StoreError::BadRecord { position: id.position(), reason })
        })
    }
}

/// A store's records in order, a short snapshot at a time.
pub(crate) struct Records<'s> {
    store: &'s Store,
    /// The position of the last record given.
    pub position: u64,
    page: std::vec::IntoIter<(StoredRecord, Record)>,
    limit: usize,
}

impl<'s> Records<'s> {
    pub(crate) fn of(store: &'s Store) -> Self {
        Self { store, position: 0, page: Vec::new().into_iter(), limit: PAGE }
    }

    /// `None` at the head.
    pub(crate) fn read(&mut self) -> Result<Option<(StoredRecord, Record)>> {
        if self.page.len() == 0 {
            // A damaged page of the file fails the whole read, so creep up on it.
            let page = self.next_page().or_else(|_| {
                self.limit = 1;
                self.next_page()
            });
            self.page = page?.into_iter();
        }
        Ok(self.page.next().inspect(|_| self.position += 1))
    }

    fn next_page(&self) -> Result<Vec<(StoredRecord, Record)>> {
        let both = |stored, record| (stored, record);
        self.store.read(|views| views.log().page_of(self.position + 1, self.limit, both))
    }
}

impl Store {
    pub(crate) fn id(&self) -> Result<Hash> {
        self.read(|views| Ok(views.log().store_id))
    }

    pub(crate) fn position(&self) -> Result<u64> {
        self.read(|views| views.log().position())
    }
}
