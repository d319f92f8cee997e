use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::backend::last_failure;

/// A failure of the storage, as opposed to a refusal of a command.
///
/// It is `Clone` because one failed commit is the answer to every command of its batch.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use the store: {0}")]
    Io(String),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("record {position} is damaged: {reason}")]
    BadRecord { position: u64, reason: String },
    #[error("the store was written by a newer annal: {0}")]
    Newer(String),
    #[error("another process has held the store's lock for too long")]
    Busy,
    #[error("the commit failed, and may or may not have reached the disk: {0}")]
    OutcomeUnknown(String),
    /// Nothing was written.
    #[error("cannot use the upstream: {0}")]
    Unavailable(String),
    /// Nothing was written.
    #[error("the upstream's log or its tables have been locked for too long")]
    Locked,
    #[error("this store has diverged from {0}")]
    Diverged(String),
    #[error("this store is a replica of {0}, and no upstream is set")]
    NeedsUpstream(String),
    #[error("{0}")]
    WrongUpstream(String),
    /// The store's path no longer names the log that this process had open.
    #[error("{0}")]
    Replaced(String),
    #[error("too many writes are waiting")]
    Overloaded,
    #[error("the engine is closed")]
    Closed,
    #[error("the operation panicked: {0}")]
    Panicked(String),
}

const NO_CAUSE: &str = "a read or a write of its file has just failed";

impl StoreError {
    /// Whether it only follows from a failure on another thread.
    pub(crate) fn lacks_its_cause(&self) -> bool {
        matches!(self, Self::Io(reason) if reason == NO_CAUSE)
    }

    /// Whether it says nothing against the store's own file.
    pub(crate) fn is_about_upstream(&self) -> bool {
        use StoreError::*;
        matches!(self, Unavailable(_) | Locked | Diverged(_) | NeedsUpstream(_) | WrongUpstream(_))
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut => Self::Busy,
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Io(error.to_string()),
        }
    }
}

impl From<redb::Error> for StoreError {
    fn from(error: redb::Error) -> Self {
        match error {
            redb::Error::Io(error) => error.into(),
            redb::Error::Corrupted(reason) => Self::Damaged(reason),
            // annal makes every table that it opens, and has always used this version of redb's format.
            redb::Error::TableDoesNotExist(_)
            | redb::Error::TableTypeMismatch(_)
            | redb::Error::TableIsMultimap(_)
            | redb::Error::TypeDefinitionChanged(_)
            | redb::Error::UpgradeRequired(_) => Self::Damaged(error.to_string()),
            redb::Error::PreviousIo => last_failure().unwrap_or_else(|| Self::Io(NO_CAUSE.into())),
            redb::Error::WouldBlock | redb::Error::DatabaseAlreadyOpen => Self::Busy,
            other => Self::Io(other.to_string()),
        }
    }
}

macro_rules! through_redb_error {
    ($($source:ident),*) => {$(
        impl From<redb::$source> for StoreError {
            fn from(error: redb::$source) -> Self {
                redb::Error::from(error).into()
            }
        }
    )*};
}
through_redb_error!(StorageError, TableError, DatabaseError, TransactionError, CursorError);

impl From<rmp_serde::decode::Error> for StoreError {
    fn from(error: rmp_serde::decode::Error) -> Self {
        Self::Damaged(format!("a stored value cannot be decoded: {error}"))
    }
}

impl From<rmp_serde::encode::Error> for StoreError {
    fn from(error: rmp_serde::encode::Error) -> Self {
        Self::Io(format!("a value cannot be encoded: {error}"))
    }
}

/// Runs `work`, turning a panic into an error. A bad page unwinds with its error, as `checksums` explains.
pub fn catch_panic<T, E: From<StoreError>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let message = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let error = panic.downcast_ref::<StoreError>().cloned();
        Err(error.unwrap_or_else(|| StoreError::Panicked(message.into())).into())
    })
}
