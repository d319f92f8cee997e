//! What a server lets one caller's work take, and running that work on a thread.

use std::sync::Arc;

use annal_actors::Actors;
use annal_events::cancel::Cancellation;
use annal_events::{Store, StoreError};
use tokio::sync::Semaphore;

use crate::{Engine, Result};

#[derive(Clone)]
pub(super) struct Allowance {
    /// A permit for each of the engine's threads that the caller may keep busy.
    threads: Option<Arc<Semaphore>>,
    /// Is kept until the work has ended, which may be after its caller has gone.
    pub held: Arc<dyn Send + Sync>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { threads: None, held: Arc::new(()) }
    }
}

impl Engine {
    /// A handle whose reads and builds each wait for one of `threads`. All work that it starts keeps
    /// `held` until it ends, so a caller gains nothing by leaving and asking again.
    #[doc(hidden)]
    #[must_use]
    pub fn with_allowance(&self, threads: Arc<Semaphore>, held: Arc<dyn Send + Sync>) -> Self {
        Self { allowance: Allowance { threads: Some(threads), held }, ..self.clone() }
    }

    /// The handle for work that other callers wait for too.
    pub(super) fn without_allowance(&self) -> Self {
        Self { allowance: Allowance::default(), ..self.clone() }
    }

    /// The handle for one command that keeps a thread busy before it commits.
    pub(super) async fn with_thread(&self) -> Result<Self> {
        let held = Arc::new(self.take_thread().await?);
        Ok(Self { allowance: Allowance { threads: None, held }, ..self.clone() })
    }

    /// Waits until the caller may keep one more thread busy, which it may until this is dropped.
    pub(super) async fn take_thread(&self) -> Result<impl Send + Sync + use<>> {
        let Allowance { threads, held } = self.allowance.clone();
        let permit = match threads {
            Some(threads) => Some(threads.acquire_owned().await.map_err(|_| StoreError::Closed)?),
            None => None,
        };
        Ok((permit, held))
    }

    /// [`Engine::blocking`] for work that is of use only to its caller. Once the future is dropped,
    /// the work fails at its next read of the store or of an input.
    pub(crate) async fn cancellable<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store, &Actors) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (cancellation, _cancel_on_drop) = Cancellation::pair();
        self.blocking(move |store, actors| cancellation.run(|| work(store, actors))).await
    }
}
