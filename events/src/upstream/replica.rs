//! What a process knows of its upstream, and its connections to it.

use std::mem::discriminant;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

use super::{Session, Tip, Upstream};
use crate::{Hash, Head, Result, Store, StoreError};

/// How a replica stands to its upstream, as far as this process knows.
#[derive(Debug, Clone, Default)]
pub struct Standing {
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
    standing: Mutex<Standing>,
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
            standing: Mutex::default(),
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
    pub(super) fn read_tip(
        &self,
        read: impl FnOnce() -> Result<Option<Tip>>,
    ) -> Result<Option<Tip>> {
        let before = Timestamp::now().as_microsecond();
        let tip = read()?;
        let after = Timestamp::now().as_microsecond().max(before);
        if let Some(tip) = tip {
            let server = tip.now.as_microsecond();
            let skew = self.skew.load(Ordering::Relaxed).clamp(server - after, server - before);
            self.skew.store(skew, Ordering::Relaxed);
            locked(&self.standing).upstream_position = Some(tip.position);
        }
        Ok(tip)
    }

    pub(crate) fn server_time(&self, time: Timestamp) -> Timestamp {
        let skew = SignedDuration::from_micros(self.skew.load(Ordering::Relaxed));
        time.checked_add(skew).unwrap_or(time)
    }

    /// Refuses an upstream that cannot be a continuation of `own`, which was read before `tip`.
    /// Whether a longer one is, its next record shows.
    pub(super) fn check(&self, store_id: Hash, own: Head, tip: Option<Tip>) -> Result<Tip> {
        match tip {
            None => Err(self.diverged("there is no such log any more")),
            Some(tip) if tip.store_id != store_id => Err(self.wrong_upstream()),
            Some(tip) if tip.position < own.position => Err(self.diverged(format!(
                "it ends at position {}, and this store has {}",
                tip.position, own.position
            ))),
            Some(tip) if tip.position == own.position && tip.hash != own.hash => {
                Err(self.forked_by(own.position))
            }
            Some(tip) => Ok(tip),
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
        let mut standing = locked(&self.standing);
        standing.current_at = standing.current_at.max(time);
    }

    /// Keeps how an exchange that began at `start` went, and logs a change.
    pub(super) fn record_outcome<T>(&self, start: Timestamp, outcome: Result<T>) -> Result<T> {
        let error = outcome.as_ref().err();
        let before = std::mem::replace(&mut locked(&self.standing).error, error.cloned());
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
    pub fn standing(&self) -> Option<Standing> {
        let replica = self.replica.as_ref()?;
        let position = replica.position.load(Ordering::Acquire);
        let mut standing = Standing { position, ..locked(&replica.standing).clone() };
        // This process's own writes have moved the upstream since it answered.
        if standing.error.is_none() {
            standing.upstream_position = standing.upstream_position.map(|it| it.max(position));
        }
        Some(standing)
    }

    /// Whether it was opened with an upstream.
    pub fn has_upstream(&self) -> bool {
        self.replica.is_some()
    }
}
