//! An upstream in memory, which can lose a connection at either side of a commit.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

use crate::upstream::{Batch, Binding, Session, StoredRecord, Upstream, UpstreamHead};
use crate::{Hash, Result, StoreError};

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    BeforeCommit,
    AfterCommit,
    /// The server then stays down.
    AfterCommitForGood,
}

#[derive(Default)]
pub struct Database {
    pub store_id: Option<Hash>,
    pub records: Vec<StoredRecord>,
    pub is_down: bool,
    pub skew: SignedDuration,
    /// What happens to the next commit that has records.
    pub cut: Option<Cut>,
    /// A page that starts after this position fails.
    pub fails_after: Option<u64>,
    is_locked: bool,
}

#[derive(Clone)]
pub struct Memory {
    binding: Binding,
    database: Arc<Mutex<Database>>,
}

impl Memory {
    pub fn new() -> Self {
        let binding = Binding { log: "test".into(), address: "memory".into() };
        Self { binding, database: Arc::default() }
    }

    pub fn database(&self) -> MutexGuard<'_, Database> {
        self.database.lock().unwrap()
    }
}

fn lost<T>() -> Result<T> {
    Err(StoreError::Unavailable("the connection is lost".into()))
}

impl Upstream for Memory {
    fn binding(&self) -> &Binding {
        &self.binding
    }

    fn connect(&self, stop: watch::Receiver<bool>) -> Result<Box<dyn Session>> {
        if self.database().is_down {
            return lost();
        }
        Ok(Box::new(Link { memory: self.clone(), stop, open: None }))
    }
}

struct Link {
    memory: Memory,
    stop: watch::Receiver<bool>,
    /// What the transaction has appended.
    open: Option<Batch>,
}

impl Session for Link {
    fn create(&mut self, store_id: Hash) -> Result<()> {
        self.memory.database().store_id.get_or_insert(store_id);
        Ok(())
    }

    fn upstream_head(&mut self) -> Result<Option<UpstreamHead>> {
        let database = self.memory.database();
        if database.is_down {
            return lost();
        }
        Ok(database.store_id.map(|store_id| UpstreamHead {
            store_id,
            position: database.records.len() as u64,
            hash: database.records.last().map_or(store_id, StoredRecord::hash),
            now: Timestamp::now() + database.skew,
        }))
    }

    /// Two records a page.
    fn page(&mut self, after: u64, limit: usize) -> Result<Vec<StoredRecord>> {
        let database = self.memory.database();
        if database.fails_after.is_some_and(|last| after > last) {
            return lost();
        }
        Ok(database.records.iter().skip(after as usize).take(limit.min(2)).cloned().collect())
    }

    fn lock(&mut self) -> Result<Option<UpstreamHead>> {
        if std::mem::replace(&mut self.memory.database().is_locked, true) {
            return Err(StoreError::Locked);
        }
        self.open = Some(Batch::default());
        self.upstream_head()
    }

    fn append(&mut self, batch: &Batch) -> Result<()> {
        let open = self.open.as_mut().unwrap();
        open.records.extend(batch.records.iter().cloned());
        open.erased.extend(&batch.erased);
        Ok(())
    }

    fn commit(&mut self, batch: &Batch) -> Result<()> {
        self.append(batch)?;
        let mut database = self.memory.database();
        let cut = database.cut.take_if(|_| !batch.records.is_empty());
        if cut == Some(Cut::BeforeCommit) {
            return lost();
        }
        let Batch { records, erased } = self.open.take().unwrap();
        database.records.extend(records);
        for record in &mut database.records {
            record.payloads.retain(|(id, _)| !erased.contains(id));
        }
        (database.is_locked, database.is_down) = (false, cut == Some(Cut::AfterCommitForGood));
        cut.map_or(Ok(()), |_| lost())
    }

    fn unlock(&mut self) -> Result<()> {
        if self.open.take().is_some() {
            self.memory.database().is_locked = false;
        }
        Ok(())
    }

    fn wait(&mut self, _: Duration) -> Result<()> {
        std::thread::sleep(Duration::from_millis(5));
        if *self.stop.borrow() { Err(StoreError::Closed) } else { Ok(()) }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.unlock();
    }
}
