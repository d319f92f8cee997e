//! Fairness: what one token may hold at a time.
//!
//! Whatever is scarce has a bound for each token, below the server's. A request first waits behind
//! its own token's, and only then for the server's, so one token cannot fill a queue that others
//! stand in. One that has waited for a quarter of the timeout is refused with 429.
//!
//! Work keeps what it was given until it has ended, and not just until its caller has left.

use std::sync::Arc;

use annal::{Engine, Error, ErrorCode};
use axum::http::StatusCode;
use axum::http::request::Parts;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Server;
use super::body::BODY_BYTES;
use super::failure::Failure;
use super::gauge::{Charge, Gauge};
use super::slots::{Busy, Slot};
use super::worker::Worker;

const STREAMS: usize = 64;
/// Past this many bytes that its clients have not read, a token's further work waits.
const UNSENT_BYTES: usize = 64 << 20;
/// A token may hold this many times the connections that it leaves free. So one takes three
/// quarters at most, and a second three quarters of the rest.
const HELD_PER_FREE: usize = 3;

/// What kind of request it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// It needs no token, and so has no claim on its connection.
    Public,
    Ordinary,
    /// It goes through a whole project or store.
    Survey,
    Stream,
    /// Its body may have this many bytes.
    Large(usize),
}

/// What all tokens draw on.
pub struct Pools {
    requests: Gauge,
    surveys: Arc<Semaphore>,
    body_bytes: Arc<Semaphore>,
}

impl Default for Pools {
    fn default() -> Self {
        // The bytes are below what the engine admits, so a small write never waits there.
        Self {
            requests: Gauge::default(),
            surveys: permits(2),
            body_bytes: permits(3 * BODY_BYTES),
        }
    }
}

/// What one token draws on.
pub struct Share {
    requests: Gauge,
    streams: Arc<Semaphore>,
    surveys: Arc<Semaphore>,
    body_bytes: Arc<Semaphore>,
    threads: Arc<Semaphore>,
    pub unsent_bytes: Gauge,
    pub worker: Worker,
}

impl Default for Share {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            requests: Gauge::default(),
            streams: permits(STREAMS),
            surveys: permits(1),
            body_bytes: permits(BODY_BYTES),
            // At most half of the engine's.
            threads: permits(cores.clamp(4, 16)),
            unsent_bytes: Gauge::default(),
            worker: Worker::default(),
        }
    }
}

impl Share {
    pub fn has_room_to_reply(&self) -> bool {
        self.unsent_bytes.get() < UNSENT_BYTES
    }

    pub async fn room_to_reply(&self) {
        self.unsent_bytes.wait_for(|bytes| bytes < UNSENT_BYTES).await;
    }
}

/// A request that has been let in, until its reply has been sent.
pub struct Admitted {
    pub share: Arc<Share>,
    pub demand: Demand,
    /// Its count in the token's requests and then in the server's, whose fall wakes those who wait.
    counted: Option<Arc<[Charge; 2]>>,
    /// What its work needs, and its reply does not.
    permits: Vec<OwnedSemaphorePermit>,
    _stream: Option<OwnedSemaphorePermit>,
    _busy: Option<Busy>,
}

impl Admitted {
    pub async fn wait(
        server: &Server,
        share: &Arc<Share>,
        demand: Demand,
        parts: &Parts,
    ) -> Result<Self, Failure> {
        let mut admitted = Self {
            share: share.clone(),
            demand,
            counted: None,
            permits: Vec::new(),
            _stream: None,
            _busy: None,
        };
        let slot = parts.extensions.get::<Arc<Slot>>();
        let Some(slot) = slot.filter(|_| demand != Demand::Public) else { return Ok(admitted) };
        let (pools, limit) = (&server.pools, server.connections.limit);

        // Until it is counted, a request must not keep another token from connecting.
        if demand == Demand::Stream {
            let stream = unless_evicted(slot, take(&share.streams, 1));
            admitted._stream = Some(briefly(server, "open event streams", stream).await?);
        }
        let is_fair = |all| share.requests.get() < HELD_PER_FREE * limit.saturating_sub(all);
        let place = async {
            pools.requests.wait_for(is_fair).await;
            Some([share.requests.charge(1), pools.requests.charge(1)])
        };
        let counted = briefly(server, "requests under way", unless_evicted(slot, place)).await?;
        admitted.counted = Some(Arc::new(counted));
        admitted._busy = Some(slot.busy());

        let room = async {
            share.room_to_reply().await;
            Some(())
        };
        briefly(server, UNREAD, room).await?;
        if demand == Demand::Survey {
            let turn = take_both(&share.surveys, &pools.surveys, 1);
            let what = "requests that go through a whole project or store";
            admitted.permits.extend(briefly(server, what, turn).await?);
        }
        Ok(admitted)
    }

    /// Waits until the request may hold a body of this size. One over [`BODY_BYTES`] takes its token's whole share.
    pub async fn reserve(&mut self, server: &Server, bytes: usize) -> Result<(), Failure> {
        let bytes = bytes.min(BODY_BYTES) as u32;
        let room = take_both(&self.share.body_bytes, &server.pools.body_bytes, bytes);
        self.permits.extend(briefly(server, "large bodies under way", room).await?);
        Ok(())
    }

    /// For work that lets go of its body long before it ends.
    pub fn take_permits(&mut self) -> Vec<OwnedSemaphorePermit> {
        std::mem::take(&mut self.permits)
    }

    /// The handle that does the request's work.
    pub fn hand_over(&mut self, engine: &Engine) -> Engine {
        let held = (self.counted.clone(), self.take_permits());
        engine.with_allowance(self.share.threads.clone(), Arc::new(held))
    }
}

pub const UNREAD: &str = "replies that it has not read";

pub fn too_many(what: &str) -> Failure {
    let error = Error::new(ErrorCode::Busy, format!("this token has its share of {what}"))
        .with_hint("nothing was written; finish or close some of those, and try again");
    Failure(StatusCode::TOO_MANY_REQUESTS, error)
}

fn permits(count: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(count))
}

async fn take(from: &Arc<Semaphore>, count: u32) -> Option<OwnedSemaphorePermit> {
    from.clone().acquire_many_owned(count).await.ok()
}

async fn take_both(
    own: &Arc<Semaphore>,
    pool: &Arc<Semaphore>,
    count: u32,
) -> Option<[OwnedSemaphorePermit; 2]> {
    Some([take(own, count).await?, take(pool, count).await?])
}

async fn unless_evicted<T>(slot: &Slot, wait: impl Future<Output = Option<T>>) -> Option<T> {
    tokio::select! {
        biased;
        () = slot.evicted() => None,
        given = wait => given,
    }
}

async fn briefly<T>(
    server: &Server,
    what: &str,
    wait: impl Future<Output = Option<T>>,
) -> Result<T, Failure> {
    let given = tokio::time::timeout(server.settings.timeout / 4, wait).await;
    given.ok().flatten().ok_or_else(|| too_many(what))
}
