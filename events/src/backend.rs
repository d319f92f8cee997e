use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use crate::checksums::Checksums;
use crate::lock::poll;
use crate::page::FILE_HEADER;
use crate::{StoreError, StoreOptions};

type Result<T> = std::result::Result<T, BackendError>;

/// A backend that checks the pages that it reads, and whose waits for a lock end. redb's own have no
/// timeout, so one stopped process would hang every other at open, and at the start of a read.
#[derive(Debug)]
pub(crate) struct Backend {
    inner: Arc<dyn StorageBackend>,
    has_failed: Arc<AtomicBool>,
    timeout: Duration,
    checksums: Checksums,
}

/// Tells, without a lock, whether anyone has committed.
pub(crate) struct Probe {
    file: Arc<dyn StorageBackend>,
    has_failed: Arc<AtomicBool>,
}

impl Probe {
    /// The file's header, which every commit changes. A handle that has failed has none, since redb
    /// refuses all work on it.
    pub(crate) fn header(&self) -> Option<[u8; FILE_HEADER]> {
        let mut header = [0; FILE_HEADER];
        self.file.read(0, &mut header).ok()?;
        (!self.has_failed.load(Ordering::Acquire)).then_some(header)
    }
}

/// Makes the backend of an opened file.
pub type Disk = Arc<dyn Fn(File) -> Box<dyn StorageBackend> + Send + Sync>;

pub(crate) fn backend(file: File, options: &StoreOptions) -> Backend {
    let inner = match &options.disk {
        Some(disk) => disk(file),
        None => Box::new(FileBackend::new(file)),
    };
    Backend {
        inner: inner.into(),
        has_failed: Arc::default(),
        timeout: options.lock_timeout,
        checksums: Checksums::default(),
    }
}

thread_local! {
    static LAST_FAILURE: RefCell<Option<StoreError>> = const { RefCell::new(None) };
}

/// Why a call last failed on this thread. After a failure redb says only that there has been one,
/// and whoever met it first may have done without that read.
pub(crate) fn last_failure() -> Option<StoreError> {
    LAST_FAILURE.with_borrow(Clone::clone)
}

impl Backend {
    pub(crate) fn probe(&self) -> Probe {
        Probe { file: self.inner.clone(), has_failed: self.has_failed.clone() }
    }

    fn fail(&self, cause: StoreError) {
        self.has_failed.store(true, Ordering::Release);
        LAST_FAILURE.set(Some(cause));
    }

    fn noting<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| self.fail(StoreError::Io(error.to_string())))
    }

    pub(crate) fn read_unchecked(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.noting(self.inner.read(offset, out))
    }

    fn wait(&self, try_lock: impl Fn() -> Result<bool>) -> Result<()> {
        poll(self.timeout, || try_lock().map(|locked| locked.then_some(())))?
            .ok_or_else(|| io::Error::from(io::ErrorKind::TimedOut).into())
    }
}

impl StorageBackend for Backend {
    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.wait(|| self.inner.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.wait(|| self.inner.try_lock_shared_range(start, end))
    }

    fn len(&self) -> Result<u64> {
        self.noting(self.inner.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_unchecked(offset, out)?;
        let checked = self.checksums.check_read(offset, out);
        Ok(checked.inspect_err(|it| self.fail(StoreError::Damaged(it.to_string())))?)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.noting(self.inner.set_len(len))
    }

    fn sync_data(&self) -> Result<()> {
        self.noting(self.inner.sync_data())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.checksums.note_write(offset, data);
        self.noting(self.inner.write(offset, data))
    }

    fn close(&self) -> Result<()> {
        self.inner.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.inner.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.inner.try_lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.inner.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.inner.query_lock_range(start, end)
    }
}
