//! Which connections are open, and which of them gives way to a new one.
//!
//! A connection is busy while it carries a token's admitted request. Any other costs nothing to
//! open, so it keeps its slot only until the server is full: then the one that has been quiet for
//! longest is evicted. Silent connections therefore lock nobody out.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::watch;

pub struct Connections {
    pub limit: usize,
    slots: watch::Sender<Vec<Arc<Slot>>>,
}

/// One connection's place among them.
pub struct Slot {
    quiet_since: Mutex<Instant>,
    has_been_used: AtomicBool,
    admitted_requests: AtomicUsize,
    evicted: watch::Sender<bool>,
}

/// Keeps a connection from being evicted.
pub struct Busy(Arc<Slot>);

impl Connections {
    pub fn new(limit: usize) -> Self {
        Self { limit, slots: watch::Sender::default() }
    }

    pub fn open(&self) -> usize {
        self.slots.borrow().len()
    }

    pub async fn all_closed(&self) {
        let _ = self.slots.subscribe().wait_for(Vec::is_empty).await;
    }

    /// If every slot is busy, the new connection is itself the one that is evicted.
    pub fn add(&self) -> Arc<Slot> {
        let new = Arc::new(Slot {
            quiet_since: Mutex::new(Instant::now()),
            has_been_used: AtomicBool::new(false),
            admitted_requests: AtomicUsize::new(0),
            evicted: watch::Sender::new(false),
        });
        self.slots.send_modify(|slots| {
            slots.push(new.clone());
            if slots.len() <= self.limit {
                return;
            }
            let idle =
                slots.iter().enumerate().filter(|it| it.1.admitted_requests.load(Relaxed) == 0);
            if let Some((quietest, _)) = idle.min_by_key(|(_, slot)| *slot.quiet_since()) {
                slots.remove(quietest).evicted.send_replace(true);
            }
        });
        new
    }

    pub fn remove(&self, slot: &Arc<Slot>) {
        self.slots.send_modify(|slots| slots.retain(|other| !Arc::ptr_eq(other, slot)));
    }
}

impl Slot {
    fn quiet_since(&self) -> MutexGuard<'_, Instant> {
        self.quiet_since.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that a request has begun or ended.
    pub fn touch(&self) {
        *self.quiet_since() = Instant::now();
        self.has_been_used.store(true, Relaxed);
    }

    pub fn has_been_used(&self) -> bool {
        self.has_been_used.load(Relaxed)
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.admitted_requests.fetch_add(1, Relaxed);
        Busy(self.clone())
    }

    pub fn is_evicted(&self) -> bool {
        *self.evicted.borrow()
    }

    pub async fn evicted(&self) {
        let _ = self.evicted.subscribe().wait_for(|evicted| *evicted).await;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.touch();
        self.0.admitted_requests.fetch_sub(1, Relaxed);
    }
}
