//! A new database, filled with the records of another log.

use std::fs::File;

use jiff::Timestamp;
use redb::{CompactionMode, Database};

use crate::chain::{Chain, PAGE};
use crate::clock::note_jump;
use crate::connection::{commit, new_database, set_binding, set_purged_through};
use crate::event::Erasure;
use crate::log::{PAGE_BYTES, missing};
use crate::record::StoredRecord;
use crate::replay::Replay;
use crate::transaction::random;
use crate::upstream::Binding;
use crate::{Event, EventId, Hash, Head, Log, Record, Result, Store};

/// Is told how many records of a pass over the log are done, and of how many if that is known.
pub type Report<'a> = &'a dyn Fn(u64, Option<u64>);

/// The log that was written.
#[derive(Debug, Clone, Copy)]
pub struct Copied {
    pub head: Head,
    /// How many records are the source's own. Any others account for what is erased or lost.
    pub records: u64,
}

/// The log is written first and the views are folded from it afterwards, so they never hold what a
/// later record erases, and owe nothing to the source's views.
pub(crate) struct Draft {
    pub chain: Chain,
    database: Database,
    store_id: Hash,
    records: u64,
    /// Records that are not written yet, each with the payloads that it erases.
    waiting: Vec<(StoredRecord, Vec<EventId>)>,
    waiting_bytes: usize,
    /// Those of them that are older than the record before.
    jumps: Vec<u64>,
    replay: Replay<'static>,
    /// The first record whose erasure may have left bytes behind.
    first_trace: Option<u64>,
    binding: Option<Binding>,
}

impl Draft {
    /// It has the options and the views of `like`.
    pub(crate) fn new(file: File, store_id: Hash, like: &Store) -> Result<Self> {
        Ok(Self {
            chain: Chain::new(store_id),
            database: new_database(file, store_id, None, &like.options, like.schema)?,
            store_id,
            records: 0,
            waiting: Vec::new(),
            waiting_bytes: 0,
            jumps: Vec::new(),
            replay: Replay::new(like.schema.views, |view| like.schema.table_name(view)),
            first_trace: None,
            binding: None,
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
        let time = time.max(self.chain.head.time);
        self.add_own(vec![Event::PayloadsErased(Erasure { events })], time, by, project)
    }

    /// Adds a record that the source does not have.
    pub(crate) fn add_own(
        &mut self,
        events: Vec<Event>,
        time: Timestamp,
        by: &str,
        project: Option<&str>,
    ) -> Result<()> {
        let head = self.chain.head;
        let mut record = Record {
            position: head.position + 1,
            hash: Hash::default(),
            previous: head.hash,
            time: Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time),
            by: by.to_owned(),
            project: project.map(str::to_owned),
            events,
        };
        let stored = record.seal(random)?;
        self.append(stored, &record)
    }

    fn append(&mut self, stored: StoredRecord, record: &Record) -> Result<()> {
        self.jumps.extend((record.time < self.chain.head.time).then_some(record.position));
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
        let mut log = Log::writing(&txn, self.store_id)?;
        for (stored, erased) in self.waiting.drain(..) {
            log.insert(&stored)?;
            for id in erased {
                self.first_trace = self.first_trace.or(log.erase(id)?.then_some(stored.position));
            }
        }
        self.waiting_bytes = 0;
        drop(log);
        self.jumps.drain(..).try_for_each(|position| note_jump(&txn, position))?;
        set_purged_through(&txn, self.first_trace.map_or(self.chain.head.position, |it| it - 1))?;
        commit(txn)
    }

    /// Refuses a log that would not verify, and brings the views up to it.
    pub(crate) fn fold(&mut self, report: Report<'_>) -> Result<()> {
        self.chain.check_end()?;
        self.flush()?;
        while self.replay.position < self.chain.head.position {
            let txn = self.database.begin_write()?;
            let has_stored = self.replay.step(&txn, &Log::writing(&txn, self.store_id)?)?;
            if has_stored {
                commit(txn)?;
            }
            report(self.replay.position, Some(self.chain.head.position));
        }
        Ok(())
    }

    /// Takes in the records that the source has gained, and says how many they were.
    pub(crate) fn catch_up(&mut self, source: &Log<'_>) -> Result<u64> {
        let (before, last) = (self.chain.head.position, source.position()?);
        while self.chain.head.position < last {
            let next = self.chain.head.position + 1;
            let page = source.page_of(next, PAGE, |stored, record| (stored, record))?;
            page.first().ok_or_else(|| missing(next))?;
            page.into_iter().try_for_each(|(stored, record)| self.push(stored, &record))?;
        }
        if last > before {
            self.fold(&|_, _| {})?;
        }
        Ok(self.chain.head.position - before)
    }

    /// Keeps later erasures from counting as purged.
    pub(crate) fn vouch_for_no_more(&mut self) {
        self.first_trace.get_or_insert(self.chain.head.position + 1);
    }

    /// Makes it a replica of this log, or of none.
    pub(crate) fn bind(&mut self, binding: Option<Binding>) -> Result<()> {
        if binding != self.binding {
            let txn = self.database.begin_write()?;
            set_binding(&txn, binding.as_ref())?;
            commit(txn)?;
            self.binding = binding;
        }
        Ok(())
    }

    pub(crate) fn compact(&mut self) -> Result<()> {
        self.database.compact(CompactionMode::Balanced).map_err(redb::Error::from)?;
        Ok(())
    }

    pub(crate) fn into_parts(self) -> (Database, Copied) {
        (self.database, Copied { head: self.chain.head, records: self.records })
    }

    /// Folds and compacts it.
    pub(crate) fn finish(mut self, report: Report<'_>) -> Result<(Database, Copied)> {
        self.fold(report)?;
        self.compact().map(|()| self.into_parts())
    }
}
