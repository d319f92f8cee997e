use std::io;
use std::ops::Bound;
use std::time::Duration;

use redb::{BackendError, StorageBackend};

use crate::lock::poll;

type Result<T> = std::result::Result<T, BackendError>;

/// A backend whose waits for a lock end. redb's own have no timeout, so one stopped process would
/// hang every other at open, and at the start of a read.
#[derive(Debug)]
pub(crate) struct Impatient<B> {
    pub inner: B,
    pub patience: Duration,
}

impl<B> Impatient<B> {
    fn wait(&self, try_lock: impl Fn() -> Result<bool>) -> Result<()> {
        poll(self.patience, || try_lock().map(|locked| locked.then_some(())))?
            .ok_or_else(|| io::Error::from(io::ErrorKind::TimedOut).into())
    }
}

impl<B: StorageBackend> StorageBackend for Impatient<B> {
    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.wait(|| self.inner.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.wait(|| self.inner.try_lock_shared_range(start, end))
    }

    fn len(&self) -> Result<u64> {
        self.inner.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.inner.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.inner.set_len(len)
    }

    fn sync_data(&self) -> Result<()> {
        self.inner.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.inner.write(offset, data)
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
