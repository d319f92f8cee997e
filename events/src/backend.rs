use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use crate::checksums::Checksums;
use crate::lock::poll;
use crate::{StoreError, StoreOptions};

type Result<T> = std::result::Result<T, BackendError>;

/// A backend that checks the pages that it reads, and whose waits for a lock end. redb's own have no
/// timeout, so one stopped process would hang every other at open, and at the start of a read.
#[derive(Debug)]
pub(crate) struct Backend {
    inner: Box<dyn StorageBackend>,
    timeout: Duration,
    checksums: Checksums,
}

/// Makes the backend of an opened file.
pub type Disk = Arc<dyn Fn(File) -> Box<dyn StorageBackend> + Send + Sync>;

pub(crate) fn backend(file: File, options: &StoreOptions) -> Backend {
    let inner = match &options.disk {
        Some(disk) => disk(file),
        None => Box::new(FileBackend::new(file)),
    };
    Backend { inner, timeout: options.lock_timeout, checksums: Checksums::default() }
}

thread_local! {
    static LAST_FAILURE: RefCell<Option<StoreError>> = const { RefCell::new(None) };
}

/// Why a call last failed on this thread. After a failure redb says only that there has been one,
/// and whoever met it first may have done without that read.
pub(crate) fn last_failure() -> Option<StoreError> {
    LAST_FAILURE.with_borrow(Clone::clone)
}

fn remember_failure(error: &BackendError) {
    LAST_FAILURE.set(Some(StoreError::Io(error.to_string())));
}

impl Backend {
    pub(crate) fn read_unchecked(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.inner.read(offset, out).inspect_err(remember_failure)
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
        self.inner.len().inspect_err(remember_failure)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_unchecked(offset, out)?;
        let checked = self.checksums.check_read(offset, out);
        Ok(checked.inspect_err(|it| LAST_FAILURE.set(Some(StoreError::Damaged(it.to_string()))))?)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.inner.set_len(len).inspect_err(remember_failure)
    }

    fn sync_data(&self) -> Result<()> {
        self.inner.sync_data().inspect_err(remember_failure)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.checksums.note_write(offset, data);
        self.inner.write(offset, data).inspect_err(remember_failure)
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
