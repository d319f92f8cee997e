use jiff::Timestamp;
use redb::WriteTransaction;

use crate::checksums::Changing;
use crate::clock::note_jump;
use crate::record::{Salt, StoredRecord};
use crate::tail::Tail;
use crate::{Event, EventId, Hash, Head, Record, Result, Store, StoreError, Views};

/// All that a decision may know besides the views and its command: a time, and the next ids.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// The time that the record will carry.
    pub now: Timestamp,
    /// The position that the record will have.
    pub position: u64,
}

impl Moment {
    /// The id that the record's event at `index` will have.
    pub fn event(self, index: usize) -> EventId {
        EventId::new(self.position, index)
    }
}

/// Runs a batch's commands, and says whether what they appended is to be kept.
pub(crate) type Decide<'a> = &'a mut dyn FnMut(&mut Transaction<'_>) -> bool;

/// The open write transaction of a batch. Its views show every record appended so far.
pub struct Transaction<'t> {
    txn: &'t WriteTransaction,
    views: Views<'t>,
    head: Head,
    clock: Timestamp,
    /// Appends begun, failed ones included: a change in it means that rows may have changed.
    pub(crate) appends: u64,
    max_tail: u64,
    has_erased: bool,
}

impl<'t> Transaction<'t> {
    pub(crate) fn new(txn: &'t WriteTransaction, store_id: Hash, store: &Store) -> Result<Self> {
        let views = Views::writing(txn, store_id, store.schema, &store.tails)?;
        let (head, max_tail) = (views.log().head()?, store.options.max_tail);
        Ok(Self { txn, views, head, clock: head.time, appends: 0, max_tail, has_erased: false })
    }

    pub(crate) fn checkpoint(&mut self) -> Result<()> {
        self.views.each().try_for_each(|(_, table)| table.checkpoint())
    }

    pub(crate) fn checkpoint_if_due(&mut self) -> Result<()> {
        let is_long = self.views.each().any(|(_, table)| table.tail.is_due(self.max_tail));
        if is_long || self.has_erased { self.checkpoint() } else { Ok(()) }
    }

    pub(crate) fn tails(&mut self) -> Vec<(&'static str, Tail)> {
        self.views.each().map(|(view, table)| (view.name, table.tail.clone())).collect()
    }

    /// Sets the time for the next command.
    pub(crate) fn set_clock(&mut self, now: Timestamp) {
        let now = Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now);
        self.clock = self.head.next_time(now);
    }

    pub fn views(&self) -> &Views<'t> {
        &self.views
    }

    pub(crate) fn head(&self) -> Head {
        self.head
    }

    pub fn moment(&self) -> Moment {
        Moment { now: self.clock, position: self.head.position + 1 }
    }

    /// Appends one record and folds it into every view. No events make no record.
    pub fn append(&mut self, by: &str, project: Option<&str>, events: Vec<Event>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let Moment { now: time, position } = self.moment();
        if let Some(doubt) = self.head.doubt(time) {
            tracing::warn!("{doubt}; one of the two is wrong, and time goes on from this clock");
        }
        let mut record = Record {
            position,
            hash: Hash::default(),
            previous: self.head.hash,
            time,
            by: by.to_owned(),
            project: project.map(str::to_owned),
            events,
        };
        let stored = record.seal(random::<{ size_of::<Salt>() }>)?;
        self.apply(&stored, &record)
    }

    /// Adds the record that follows the head.
    pub(crate) fn apply(&mut self, stored: &StoredRecord, record: &Record) -> Result<()> {
        let _changing = Changing::begin();
        self.appends += 1;
        self.views.log.insert(stored)?;
        let size = stored.size();
        self.views.each().try_for_each(|(view, table)| table.fold(view, record, size))?;
        self.has_erased |= record.erasures().next().is_some();
        record.erasures().try_for_each(|id| self.views.log.erase(id).map(drop))?;
        if record.time < self.head.time {
            note_jump(self.txn, record.position)?;
        }
        self.head = Head { position: record.position, hash: record.hash, time: record.time };
        Ok(())
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| StoreError::Io(format!("no randomness: {error}")))?;
    Ok(bytes)
}
