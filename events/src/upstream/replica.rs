//! What a process knows of its upstream, and its connections to it.

use std::mem::discriminant;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

use super::{Session, Upstream, UpstreamHead};
use crate::{Hash, Head, Result, Store, StoreError};

/// How a replica stands to its upstream, as far as this process knows.
#[derive(Debug, Clone, Default)]
pub struct ReplicaStatus {
    /// The newest position that this process has read or written.
    pub position: u64,
    /// The upstream's, when it last answered.
    pub upstream_position: Option<u64>,
    /// The replica has every record that was committed before this, by the system's clock.
    pub current_at: Timestamp,
    /// Why it is not following.
    pub error: Option<StoreError>,
}

pub(crate) struct Replica {
    pub(super) upstream: Arc<dyn Upstream>,
    idle: Mutex<Vec<Box<dyn Session>>>,
    /// Writes are finished at shutdown, not stopped.
    never_stop: watch::Sender<bool>,
    replica_status: Mutex<ReplicaStatus>,
    position: AtomicU64,
    /// How many microseconds the server's clock is ahead of this machine's.
    skew: AtomicI64,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Replica {
    pub(crate) fn new(upstream: Arc<dyn Upstream>) -> Self {
        Self {
            upstream,
            idle: Mutex::default(),
            never_stop: watch::Sender::new(false),
            replica_status: Mutex::default(),
            position: AtomicU64::new(0),
            skew: AtomicI64::new(0),
        }
    }

    pub(super) fn connect(&self) -> Result<Box<dyn Session>> {
        self.upstream.connect(self.never_stop.subscribe())
    }

    /// Runs `work`, and again on a new connection if that one turns out to be dead. A failure to
    /// connect is final, so that an upstream which is down is reported quickly.
    pub(super) fn with_session<T>(
        &self,
        mut work: impl FnMut(&mut Box<dyn Session>) -> Result<T>,
    ) -> Result<T> {
        let mut tries = 0;
        loop {
            let idle = locked(&self.idle).pop();
            let mut session = idle.map_or_else(|| self.connect(), Ok)?;
            tries += 1;
            match work(&mut session) {
                Ok(value) => {
                    locked(&self.idle).push(session);
                    return Ok(value);
                }
                Err(StoreError::Unavailable(_)) if tries < 3 => self.close_idle_sessions(),
                Err(error) => return Err(error),
            }
        }
    }

    pub(crate) fn close_idle_sessions(&self) {
        locked(&self.idle).clear();
    }

    /// Reads the head row with `read`, and corrects the clock by as little as its answer demands.
    /// Leases and rate limits are times in the log, so all nodes have to agree on the time.
    pub(super) fn read_head(
        &self,
        read: impl FnOnce() -> Result<Option<UpstreamHead>>,
    ) -> Result<Option<UpstreamHead>> {
        let before = Timestamp::now().as_microsecond();
        let upstream_head = read()?;
        let after = Timestamp::now().as_microsecond().max(before);
        if let Some(upstream_head) = upstream_head {
            let server = upstream_head.now.as_microsecond();
            let skew = self.skew.load(Ordering::Relaxed).clamp(server - after, server - before);
            self.skew.store(skew, Ordering::Relaxed);
            locked(&self.replica_status).upstream_position = Some(upstream_head.position);
        }
        Ok(upstream_head)
    }

    pub(crate) fn server_time(&self, time: Timestamp) -> Timestamp {
        let skew = SignedDuration::from_micros(self.skew.load(Ordering::Relaxed));
        time.checked_add(skew).unwrap_or(time)
    }

    /// Refuses an upstream that cannot be a continuation of `own`, which was read before `upstream_head`.
    /// Whether a longer one is, its next record shows.
    pub(super) fn check(
        &self,
        store_id: Hash,
        own: Head,
        upstream_head: Option<UpstreamHead>,
    ) -> Result<UpstreamHead> {
        match upstream_head {
            None => Err(self.diverged("there is no such log any more")),
            Some(upstream_head) if upstream_head.store_id != store_id => Err(self.wrong_upstream()),
            Some(upstream_head) if upstream_head.position < own.position => {
                Err(self.diverged(format!(
                    "it ends at position {}, and this store has {}",
                    upstream_head.position, own.position
                )))
            }
            Some(upstream_head)
                if upstream_head.position == own.position && upstream_head.hash != own.hash =>
            {
                Err(self.forked_by(own.position))
            }
            Some(upstream_head) => Ok(upstream_head),
        }
    }

    pub(super) fn diverged(&self, how: impl std::fmt::Display) -> StoreError {
        StoreError::Diverged(format!("{}: {how}", self.upstream.binding()))
    }

    pub(super) fn forked_by(&self, position: u64) -> StoreError {
        self.diverged(format!("its record {position} is not this store's"))
    }

    pub(super) fn wrong_upstream(&self) -> StoreError {
        StoreError::WrongUpstream(format!("{} belongs to another store", self.upstream.binding()))
    }

    pub(crate) fn advance_to(&self, position: u64) {
        self.position.fetch_max(position, Ordering::AcqRel);
    }

    pub(super) fn was_current_at(&self, time: Timestamp) {
        let mut replica_status = locked(&self.replica_status);
        replica_status.current_at = replica_status.current_at.max(time);
    }

    /// Keeps how an exchange that began at `start` went, and logs a change.
    pub(super) fn record_outcome<T>(&self, start: Timestamp, outcome: Result<T>) -> Result<T> {
        let error = outcome.as_ref().err();
        let before = std::mem::replace(&mut locked(&self.replica_status).error, error.cloned());
        match error {
            _ if before.as_ref().map(discriminant) == error.map(discriminant) => {}
            Some(StoreError::Closed) => {}
            Some(error) => tracing::info!("not following: {error}"),
            None => tracing::info!("following {} again", self.upstream.binding()),
        }
        outcome.inspect(|_| self.was_current_at(start))
    }
}

impl Store {
    /// `None` unless the store was opened with an upstream. It reads nothing.
    pub fn replica_status(&self) -> Option<ReplicaStatus> {
        let replica = self.replica.as_ref()?;
        let position = replica.position.load(Ordering::Acquire);
        let mut replica_status =
            ReplicaStatus { position, ..locked(&replica.replica_status).clone() };
        // This process's own writes have moved the upstream since it answered.
        if replica_status.error.is_none() {
            replica_status.upstream_position =
                replica_status.upstream_position.map(|it| it.max(position));
        }
        Some(replica_status)
    }

    /// Whether it was opened with an upstream.
    pub fn has_upstream(&self) -> bool {
        self.replica.is_some()
    }
}
