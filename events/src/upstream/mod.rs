//! A log whose authority is a database that several machines share. The store is then a replica:
//! it only ever commits records that the upstream has committed, so it is always a prefix of that.

mod follow;
mod join;
mod replica;
#[cfg(test)]
mod tests;
mod write;

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;

pub(crate) use follow::Follower;
pub(crate) use join::check_binding;
pub(crate) use replica::Replica;
pub use replica::ReplicaStatus;

pub use crate::record::StoredRecord;
use crate::{EventId, Hash, Result};

/// Which log a store is a replica of. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Binding {
    pub log: String,
    /// For people only: servers move, and a log is known by its name and its store's id.
    pub address: String,
}

impl std::fmt::Display for Binding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "log {} at {}", self.log, self.address)
    }
}

/// One named log in a database.
pub trait Upstream: Send + Sync {
    fn binding(&self) -> &Binding;

    /// Connects to the server that takes writes. A standby could lag, and so seem to have diverged.
    /// Once `stop` is true, this and the session's calls return at once.
    fn connect(&self, stop: watch::Receiver<bool>) -> Result<Box<dyn Session>>;
}

/// The upstream's head row.
#[derive(Debug, Clone, Copy)]
pub struct UpstreamHead {
    pub store_id: Hash,
    pub position: u64,
    pub hash: Hash,
    /// The server's clock as it answered.
    pub now: Timestamp,
}

/// Consecutive records, and the payloads that they erase.
#[derive(Default)]
pub struct Batch {
    pub records: Vec<StoredRecord>,
    pub erased: Vec<EventId>,
}

/// A connection. Every call blocks, and to a deadline. After an error other than `Locked` it is
/// dropped, which undoes an open transaction.
pub trait Session: Send {
    /// Makes the log, without records, unless there is one.
    fn create(&mut self, store_id: Hash) -> Result<()>;

    /// `None` if there is no such log.
    fn upstream_head(&mut self) -> Result<Option<UpstreamHead>>;

    /// Up to `limit` records after a position, from one snapshot, and at most a few megabytes
    /// beyond the first.
    fn page(&mut self, after: u64, limit: usize) -> Result<Vec<StoredRecord>>;

    /// Begins a transaction that no other writer of the log runs beside. `Locked` after a short wait.
    fn lock(&mut self) -> Result<Option<UpstreamHead>>;

    /// Adds a batch to the transaction, and moves the head.
    fn append(&mut self, batch: &Batch) -> Result<()>;

    /// Appends a last batch, which may be empty, and commits. All that the transaction has seen is
    /// then as durable as the server makes a write.
    fn commit(&mut self, batch: &Batch) -> Result<()>;

    /// Ends the transaction without a change.
    fn unlock(&mut self) -> Result<()>;

    /// Returns when another process may have committed, and at the latest after `timeout`.
    fn wait(&mut self, timeout: Duration) -> Result<()>;
}
