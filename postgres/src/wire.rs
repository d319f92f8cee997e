//! Waiting for the asynchronous driver from a thread that blocks, always to a deadline.

use std::error::Error as _;
use std::time::Duration;

use annal_events::{Result, StoreError};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio_postgres::Error;
use tokio_postgres::error::SqlState;

/// One connection's runtime. It runs on the caller's thread, so a request costs no hop.
pub(crate) struct Wire {
    /// Taken when it is dropped.
    runtime: Option<Runtime>,
    server: String,
    stop: watch::Receiver<bool>,
}

impl Wire {
    pub(crate) fn new(server: &str, stop: watch::Receiver<bool>) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime: Some(runtime), server: server.into(), stop })
    }

    pub(crate) fn run<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T> {
        let mut stop = self.stop.clone();
        self.runtime.as_ref().ok_or(StoreError::Closed)?.block_on(async {
            tokio::select! {
                biased;
                _ = stop.wait_for(|stop| *stop) => Err(StoreError::Closed),
                outcome = work => outcome.map_err(|error| self.explain(&error)),
                () = tokio::time::sleep(patience) => {
                    Err(self.unavailable(format!("no answer within {} s", patience.as_secs())))
                }
            }
        })
    }

    pub(crate) fn unavailable(&self, reason: impl std::fmt::Display) -> StoreError {
        StoreError::Unavailable(format!("{}: {reason}", self.server))
    }

    /// A server's `detail` is left out, since it may quote a row.
    pub(crate) fn explain(&self, error: &Error) -> StoreError {
        match (error.as_db_error(), error.source()) {
            (Some(refusal), _) if *refusal.code() == SqlState::LOCK_NOT_AVAILABLE => {
                StoreError::Locked
            }
            (Some(refusal), _) => self.unavailable(refusal.message()),
            (None, Some(cause)) => self.unavailable(format!("{error}: {cause}")),
            (None, None) => self.unavailable(error),
        }
    }
}

impl Drop for Wire {
    /// This closes the socket, and does not wait for a name that is still being looked up.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
