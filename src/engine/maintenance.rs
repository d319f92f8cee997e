//! What a long-running process does for its store unasked.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use annal_actors::session::last_erasure;
use annal_events::StoreError;
use derive_setters::Setters;

use crate::config::store::Policies;
use crate::{Engine, ErrorCode, Expired, Purge, Result};

const TICK: Duration = Duration::from_millis(500);
/// How soon a setting for learning is noticed.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
const AFTER_FAILURE: Duration = Duration::from_secs(30);

/// What [`Engine::maintain`] does besides its usual work.
#[derive(Debug, Clone, Default, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Maintain {
    /// Purge this long after an erasure, by whichever process. Erasures in between share the purge.
    pub purge_after: Option<Duration>,
}

/// Something that is done again and again, and that fails without stopping the others.
#[derive(Default)]
struct Chore {
    failed: Option<Instant>,
}

impl Chore {
    async fn run(&mut self, what: &str, work: impl Future<Output = Result<()>>) -> Result<()> {
        if self.failed.is_none_or(|failed| failed.elapsed() >= AFTER_FAILURE) {
            match work.await {
                Err(error) if error.code() == ErrorCode::Closed => return Err(error),
                Err(error) => {
                    tracing::warn!("could not {what}: {error}; {}", error.hint());
                    self.failed = Some(Instant::now());
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }
}

impl Engine {
    /// Completes interrupted erasures, [runs the retention policy](Engine::run_retention) on the whole
    /// store, learns from idle sessions if config.toml says so, and purges if it is asked to, until the future is dropped or the engine is closed. What
    /// fails is logged as a warning, and tried again.
    pub async fn maintain(&self, request: Maintain) -> Result<Infallible> {
        self.check_owner("maintain the store")?.check_eraser()?;
        let engine = self.unkeyed().without_project();
        // A provider may take minutes, which no erasure should wait for.
        tokio::select! {
            outcome = engine.keep_erasing(&request) => outcome,
            outcome = engine.keep_learning() => outcome,
        }
    }

    /// What config.toml now says of retention and learning.
    pub(super) async fn policies(&self) -> Result<Arc<Policies>> {
        let cache = self.runtime.policies.clone();
        self.blocking(move |store, _| cache.read(store.dir())).await
    }

    async fn pause(&self, time: Duration) -> Result<()> {
        let tick = self.runtime.tokio.spawn(async move { tokio::time::sleep(time).await });
        Ok(tick.await.map_err(|_| StoreError::Closed)?)
    }

    async fn keep_learning(&self) -> Result<Infallible> {
        let mut chore = Chore::default();
        loop {
            chore
                .run("learn from idle sessions", async {
                    self.learn_idle_sessions().await.map(drop)
                })
                .await?;
            let policies = self.policies().await.ok();
            let period = policies.and_then(|it| it.learning.period(self.store().now()));
            self.pause(period.unwrap_or(LOOK_AGAIN)).await?;
        }
    }

    async fn keep_erasing(&self, request: &Maintain) -> Result<Infallible> {
        let [mut erasures, mut retention, mut purges] = <[Chore; 3]>::default();
        let (mut last_run, mut erased_since) = (None, None);
        loop {
            erasures.run("complete an erasure", self.finish_erasures()).await?;
            retention.run("run the retention policy", self.retain_if_due(&mut last_run)).await?;
            if let Some(delay) = request.purge_after {
                purges.run("purge", self.purge_if_due(delay, &mut erased_since)).await?;
            }
            self.pause(TICK).await?;
        }
    }

    async fn retain_if_due(&self, last_run: &mut Option<Instant>) -> Result<()> {
        let period = self.policies().await?.retention.period(self.store().now());
        if period.is_some_and(|period| last_run.is_none_or(|it| it.elapsed() >= period)) {
            let expired = self.run_retention().await?;
            *last_run = Some(Instant::now());
            if expired != Expired::default() {
                tracing::info!(?expired, "erased what was due");
            }
        }
        Ok(())
    }

    async fn purge_if_due(
        &self,
        delay: Duration,
        erased_since: &mut Option<Instant>,
    ) -> Result<()> {
        let has_bytes =
            self.blocking(|store, _| Ok(store.read(last_erasure)? > Some(store.purged_through()?)));
        if !has_bytes.await? {
            *erased_since = None;
        } else if erased_since.get_or_insert_with(Instant::now).elapsed() >= delay {
            let purged = self.purge(Purge::default()).await?;
            *erased_since = None;
            tracing::info!(position = purged.position, "purged");
        }
        Ok(())
    }
}
