//! Waiting for the asynchronous driver from a thread that blocks, always to a deadline.

use std::error::Error as _;
use std::time::Duration;
use std::{fmt, io};

use annal_events::{Result, StoreError};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio_postgres::Error;
use tokio_postgres::error::SqlState;

pub(crate) enum Failure {
    Driver(Error),
    Other(String),
}

impl Failure {
    pub(crate) fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Driver(error) => error.code(),
            Self::Other(_) => None,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Driver(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(format!("error connecting to server: {error}"))
    }
}

impl From<String> for Failure {
    fn from(reason: String) -> Self {
        Self::Other(reason)
    }
}

/// A server's `detail` is left out, since it may quote a row.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver(error) => match (error.as_db_error(), error.source()) {
                (Some(refusal), _) => f.write_str(refusal.message()),
                (None, Some(cause)) => write!(f, "{error}: {cause}"),
                (None, None) => write!(f, "{error}"),
            },
            Self::Other(reason) => f.write_str(reason),
        }
    }
}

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

    pub(crate) fn run<T, E: Into<Failure>>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let mut stop = self.stop.clone();
        self.runtime.as_ref().ok_or(StoreError::Closed)?.block_on(async {
            tokio::select! {
                biased;
                _ = stop.wait_for(|stop| *stop) => Err(StoreError::Closed),
                outcome = work => outcome.map_err(|error| self.explain(error)),
                () = tokio::time::sleep(patience) => {
                    Err(self.unavailable(format!("no answer within {} s", patience.as_secs())))
                }
            }
        })
    }

    pub(crate) fn unavailable(&self, reason: impl fmt::Display) -> StoreError {
        StoreError::Unavailable(format!("{}: {reason}", self.server))
    }

    pub(crate) fn explain(&self, failure: impl Into<Failure>) -> StoreError {
        match failure.into() {
            failure if failure.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => StoreError::Locked,
            failure => self.unavailable(failure),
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
