//! Sharing one log between machines.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Instant;

use annal_events::upstream::ReplicaStatus;
use annal_events::{Store, StoreError, upstream};
use jiff::Timestamp;
use serde::Serialize;
use tracing::instrument;

use super::copy::no_store;
use crate::{ChainHead, Engine, Error, ErrorCode, Hash, Progress, Result};

/// A named log on PostgreSQL, of which a store is a replica. See [`Options::upstream`].
///
/// ```no_run
/// # async fn open() -> annal::Result<()> {
/// use annal::{Engine, MinPosition, Options, Upstream};
///
/// let upstream = Upstream::new("postgres://annal@db1,db2/annal?log=shop")?;
/// let engine = Engine::open_with("store", Options::default().upstream(upstream)).await?;
/// engine.catch_up(MinPosition::Newest).await?;
/// # Ok(())
/// # }
/// ```
///
/// [`Options::upstream`]: crate::Options::upstream
#[derive(Clone)]
pub struct Upstream {
    pub(super) log: Arc<dyn upstream::Upstream>,
}

#[cfg(feature = "postgres")]
fn connector(url: &str) -> Result<Arc<dyn upstream::Upstream>> {
    match annal_postgres::Postgres::new(url) {
        Ok(postgres) => Ok(Arc::new(postgres)),
        Err(problem) => {
            Err(Error::invalid(format!("the upstream's URL cannot be used: {problem}"))
                .with_hint("write it as postgres://USER@HOST:PORT,HOST:PORT/DATABASE?log=NAME"))
        }
    }
}

#[cfg(not(feature = "postgres"))]
fn connector(_: &str) -> Result<Arc<dyn upstream::Upstream>> {
    Err(Error::invalid("this build of annal cannot use an upstream")
        .with_hint("build it with the `postgres` feature"))
}

impl Upstream {
    /// Checks a URL such as `postgres://USER@HOST:PORT,HOST:PORT/DATABASE?log=NAME`, and connects to
    /// nothing yet. Where it is silent, libpq's variables and files are read, such as `PGSSLMODE` and
    /// `~/.pgpass`. It needs the `postgres` feature.
    pub fn new(url: &str) -> Result<Self> {
        connector(url).map(|log| Self { log })
    }
}

/// The log's name, the hosts and the database, without credentials.
impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.log.binding().fmt(f)
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Upstream({self})")
    }
}

/// How much of the log a read has to see. As text, it is a number or `newest`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MinPosition {
    /// The records up to this position, such as one that another node has reported.
    At(u64),
    /// Every write that any node has acknowledged.
    Newest,
}

impl FromStr for MinPosition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            "newest" => Ok(Self::Newest),
            number => number.parse().map(Self::At).map_err(|_| {
                Error::invalid("a minimum position is a number, or `newest`")
                    .with_hint("pass the position that came with an earlier reply")
            }),
        }
    }
}

/// How recent a replica's replies are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Freshness {
    /// No reply so far has seen a later record. Another node that reaches it has seen as much.
    pub position: u64,
    /// The replica has every record that was committed more than this many milliseconds ago.
    pub lag_ms: u64,
}

impl Freshness {
    fn of(replica_status: &ReplicaStatus) -> Self {
        let lag = Timestamp::now().duration_since(replica_status.current_at);
        Self { position: replica_status.position, lag_ms: lag.as_millis().try_into().unwrap_or(0) }
    }
}

/// How a store stands to its upstream.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UpstreamStatus {
    /// The name of the log that the store is a replica of, if it is one.
    pub log: Option<String>,
    /// That log's hosts and database.
    pub address: Option<String>,
    /// The position of the store's last record.
    pub position: u64,
    /// That record's hash.
    pub hash: Hash,
    /// The upstream's position when it last answered.
    pub upstream_position: Option<u64>,
    /// The replica has every record that was committed more than this many milliseconds ago.
    pub lag_ms: Option<u64>,
    /// Why the replica is not following.
    pub failure: Option<Error>,
}

/// The reply to [`Engine::push_upstream`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pushed {
    /// The position of the store's last record, which the upstream now has.
    pub position: u64,
    /// That record's hash.
    pub hash: Hash,
    /// How many records the upstream lacked.
    pub records: u64,
}

/// When the last catch-up on demand began, and how it went.
pub(super) type LastCatchUp = Arc<tokio::sync::Mutex<Option<(Instant, Result<()>)>>>;

/// A replica that has once caught up opens while it cannot follow, so that reads go on.
pub(super) fn catch_up_at_open(store: &Store, progress: &Progress) -> Result<()> {
    match store.catch_up(&|done, total| progress.report(done, total)) {
        Err(error @ StoreError::WrongUpstream(_)) => Err(error.into()),
        Err(error) if !store.has_joined() => Err(error.into()),
        Err(error) => {
            tracing::warn!("reads may be stale: {error}");
            Ok(())
        }
        Ok(()) if store.has_upstream() => Ok(()),
        Ok(()) => {
            if let Ok(Some(binding)) = store.binding() {
                let unset = StoreError::NeedsUpstream(binding.to_string());
                tracing::warn!(target: "annal::stale", "reads may be stale: {unset}");
            }
            Ok(())
        }
    }
}

/// The upstream. Without one, a store is always at its newest position.
impl Engine {
    /// Returns once the store has reached a position, so that the reads which follow see it. It
    /// asks the upstream only if it has to, and fails as [`ErrorCode::Conflict`] if the log is
    /// shorter. Returns the position reached.
    #[instrument(skip_all)]
    pub async fn catch_up(&self, to: MinPosition) -> Result<u64> {
        let position = async || self.read(|at| Ok(at.views.log().position()?)).await;
        let wanted = match to {
            MinPosition::At(wanted) => match position().await? {
                // A position in another history proves nothing.
                reached if reached >= wanted && !self.has_diverged() => return Ok(reached),
                _ => wanted,
            },
            MinPosition::Newest => 0,
        };
        if self.store().has_upstream() {
            self.follow_now().await?;
        } else if let Some(binding) = self.blocking(|store, _| Ok(store.binding()?)).await? {
            return Err(StoreError::NeedsUpstream(binding.to_string()).into());
        }
        match position().await? {
            reached if reached >= wanted => Ok(reached),
            last => {
                Err(Error::new(ErrorCode::Conflict, format!("the log has no position {wanted}"))
                    .with_hint(format!("it ends at {last}; check that the position is this log's")))
            }
        }
    }

    fn has_diverged(&self) -> bool {
        matches!(
            self.store().replica_status().and_then(|it| it.error),
            Some(StoreError::Diverged(_))
        )
    }

    /// Callers share a request that began after they came. So an upstream that hangs holds up one
    /// thread, and not those that reads need.
    pub(super) async fn follow_now(&self) -> Result<()> {
        if !self.store().has_upstream() {
            return Ok(());
        }
        let asked = Instant::now();
        let mut last = self.runtime.last_catch_up.clone().lock_owned().await;
        if let Some((_, outcome)) = last.as_ref().filter(|(began, _)| *began >= asked) {
            return outcome.clone();
        }
        let shared = self.without_allowance();
        shared
            .blocking(move |store, _| {
                let began = Instant::now();
                let outcome = store.catch_up(&|_, _| {}).map_err(Error::from);
                // A failure also answers those who came while it was failing.
                let covers = if outcome.is_ok() { began } else { Instant::now() };
                last.insert((covers, outcome)).1.clone()
            })
            .await
    }

    /// The position and the lag that go with the replies so far, or `None` without an upstream. It
    /// reads nothing, so it can follow every request.
    pub fn freshness(&self) -> Option<Freshness> {
        self.store().replica_status().as_ref().map(Freshness::of)
    }

    /// How the store stands to its upstream, as last seen. It does not wait for the upstream.
    #[instrument(skip_all)]
    pub async fn upstream_status(&self) -> Result<UpstreamStatus> {
        self.access()?.check_unbound("read the upstream's status")?;
        let given = self.runtime.options.store.upstream.as_ref().map(|it| it.binding().clone());
        self.blocking(move |store, _| {
            store.check_identity()?;
            let (head, replica_status) =
                (store.read(|views| views.log().head())?, store.replica_status());
            let binding = given.filter(|_| replica_status.is_some()).or(store.binding()?);
            let failure = match &replica_status {
                Some(replica_status) => replica_status.error.clone(),
                None => binding.as_ref().map(|it| StoreError::NeedsUpstream(it.to_string())),
            };
            let (log, address) = binding.map(|it| (it.log, it.address)).unzip();
            Ok(UpstreamStatus {
                log,
                address,
                position: head.position,
                hash: head.hash,
                upstream_position: replica_status.as_ref().and_then(|it| it.upstream_position),
                lag_ms: replica_status.as_ref().map(|it| Freshness::of(it).lag_ms),
                failure: failure.map(Error::from),
            })
        })
        .await
    }

    /// Gives an upstream the records that it lacks, all or none, and makes the store its replica.
    /// The upstream's log has to be new, or to agree with the store as far as both go. Other writers
    /// wait meanwhile, and an engine without this upstream cannot write afterwards.
    #[instrument(skip_all)]
    pub async fn push_upstream(&self, upstream: Upstream, progress: Progress) -> Result<Pushed> {
        self.check_owner("push the log")?;
        self.blocking(move |store, _| {
            if !store.exists() {
                return Err(no_store(store));
            }
            let pushed = store.push(upstream.log, &|done, total| progress.report(done, total));
            let (head, records) = pushed.map_err(|error| match error {
                StoreError::WrongUpstream(_) | StoreError::Diverged(_) => Error::from(error)
                    .with_hint("two histories cannot be merged; name a new log with `?log=NAME`"),
                other => other.into(),
            })?;
            Ok(Pushed { position: head.position, hash: head.hash, records })
        })
        .await
    }

    /// Makes a replica a store of its own, at the head that it has. The upstream is not touched. An
    /// engine that has an upstream cannot write afterwards.
    #[instrument(skip_all)]
    pub async fn detach_upstream(&self) -> Result<ChainHead> {
        self.check_owner("detach the store")?;
        let head = self.blocking(|store, _| Ok(store.detach()?)).await?;
        let head = head.ok_or_else(|| {
            Error::new(ErrorCode::WrongUpstream, "this store is not a replica")
                .with_hint("it needs no detaching; leave any upstream setting out")
        })?;
        Ok(ChainHead { position: head.position, hash: head.hash })
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "server" {
            get_upstream, "GET /v1/upstream", "Get how the store stands to its upstream" .reach(Reach::Store)
                => |call, Nothing {}| call.upstream_status().await;
        }
    }
}
