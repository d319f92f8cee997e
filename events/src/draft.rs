//! A new database, filled with the records of another log.

use std::fs::File;

use jiff::Timestamp;
use redb::Database;

use crate::chain::{Chain, PAGE};
use crate::connection::{commit, new_database};
use crate::event::Erasure;
use crate::log::{PAGE_BYTES, missing};
use crate::record::StoredRecord;
use crate::table::OpenTable;
use crate::transaction::random;
use crate::{Event, EventId, Hash, Head, Log, Record, Result, Schema, Store, Views};

/// Is told how many records of a pass over the log are done, and of how many if that is known.
pub type Report<'a> = &'a dyn Fn(u64, Option<u64>);

/// The log that was written.
#[derive(Debug, Clone, Copy)]
pub struct Copied {
    pub head: Head,
    /// How many records are the source's own. Any others account for erased payloads.
    pub records: u64,
}

/// The log is written first and the views are folded from it afterwards, so they never hold what a
/// later record erases, and owe nothing to the source's views.
pub(crate) struct Draft {
    pub chain: Chain,
    database: Database,
    store_id: Hash,
    schema: &'static Schema,
    records: u64,
    /// Records that are not written yet, each with the payloads that it erases.
    waiting: Vec<(StoredRecord, Vec<EventId>)>,
    waiting_bytes: usize,
}

impl Draft {
    /// It has the options and the views of `like`.
    pub(crate) fn new(file: File, store_id: Hash, like: &Store) -> Result<Self> {
        Ok(Self {
            chain: Chain::new(store_id),
            database: new_database(file, store_id, None, &like.options, like.schema)?,
            store_id,
            schema: like.schema,
            records: 0,
            waiting: Vec::new(),
            waiting_bytes: 0,
        })
    }

    /// Adds the source's next record.
    pub(crate) fn push(&mut self, stored: StoredRecord, record: &Record) -> Result<()> {
        self.records += 1;
        self.append(stored, record)
    }

    /// Adds a record of its own, in the place of an erasing record that the copy does not reach.
    pub(crate) fn erase(
        &mut self,
        events: Vec<EventId>,
        time: Timestamp,
        by: &str,
        project: Option<&str>,
    ) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let head = self.chain.head;
        let mut record = Record {
            position: head.position + 1,
            hash: Hash::default(),
            previous: head.hash,
            time: time.max(head.time),
            by: by.to_owned(),
            project: project.map(str::to_owned),
            events: vec![Event::PayloadsErased(Erasure { events })],
        };
        let stored = record.seal(random)?;
        self.append(stored, &record)
    }

    fn append(&mut self, stored: StoredRecord, record: &Record) -> Result<()> {
        self.chain.extend(record)?;
        self.waiting_bytes += stored.size();
        self.waiting.push((stored, record.erasures().collect()));
        if self.waiting.len() >= PAGE || self.waiting_bytes >= PAGE_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let txn = self.database.begin_write()?;
        let mut log = Log::new(OpenTable::Writing(txn.open_table(Log::TABLE)?), self.store_id);
        for (stored, erased) in self.waiting.drain(..) {
            log.insert(&stored)?;
            erased.into_iter().try_for_each(|id| log.erase(id))?;
        }
        self.waiting_bytes = 0;
        drop(log);
        commit(txn)
    }

    /// Refuses a log that would not verify, and folds the views.
    pub(crate) fn finish(mut self, report: Report<'_>) -> Result<(Database, Copied)> {
        self.chain.check_end()?;
        self.flush()?;
        let (head, mut folded) = (self.chain.head, 0);
        while folded < head.position {
            let txn = self.database.begin_write()?;
            let mut views = Views::writing(&txn, self.store_id, self.schema)?;
            let page = views.log().page(folded + 1, PAGE)?;
            page.iter().try_for_each(|record| views.fold(record))?;
            folded = page.last().ok_or_else(|| missing(folded + 1))?.position;
            drop(views);
            commit(txn)?;
            report(folded, Some(head.position));
        }
        Ok((self.database, Copied { head, records: self.records }))
    }
}
