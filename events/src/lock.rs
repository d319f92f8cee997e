//! Waiting for other processes, always to a deadline: one of them may be stopped with a lock held.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::page::FILE_HEADER;

/// Repeats `attempt` until it gives a value, or gives `None` once `timeout` has run out.
pub(crate) fn poll<T, E>(
    timeout: Duration,
    mut attempt: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt()? {
            return Ok(Some(value));
        }
        let waited = start.elapsed();
        if waited >= timeout {
            return Ok(None);
        }
        sleep((waited / 8).clamp(Duration::from_micros(20), Duration::from_millis(5)));
    }
}

/// A lock on a file, until this is dropped.
pub struct FileLock(File);

impl Drop for FileLock {
    /// Closing the file would not do if the process has forked meanwhile, since the child has it open.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Opens a file that is only there to be locked, and creates it if need be.
pub fn open_lock_file(path: &Path) -> io::Result<File> {
    // Windows cannot lock a file that is open only for appending.
    let create = |_| fs_err::File::options().write(true).create(true).truncate(false).open(path);
    fs_err::File::open(path).or_else(create).map(File::from)
}

/// Reads a store's header without taking its lock. On Windows a lock forbids that, so it waits for
/// a commit that is under way.
pub(crate) fn read_header(mut file: &File, timeout: Duration) -> io::Result<Vec<u8>> {
    const ERROR_LOCK_VIOLATION: i32 = 33;
    let is_locked =
        |it: &io::Error| cfg!(windows) && it.raw_os_error() == Some(ERROR_LOCK_VIOLATION);
    let header = poll(timeout, || {
        let mut header = Vec::new();
        file.rewind()?;
        match file.take(FILE_HEADER as u64).read_to_end(&mut header) {
            Err(error) if is_locked(&error) => Ok(None),
            read => read.map(|_| Some(header)),
        }
    });
    header?.ok_or_else(|| io::ErrorKind::TimedOut.into())
}

pub(crate) fn lock_file(
    path: &Path,
    timeout: Duration,
    try_lock: fn(&File) -> Result<(), TryLockError>,
) -> io::Result<Option<FileLock>> {
    let file = open_lock_file(path)?;
    let locked = poll(timeout, || match try_lock(&file) {
        Ok(()) => Ok(Some(())),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    })?;
    Ok(locked.map(|()| FileLock(file)))
}

/// Queues for the write lock: hold the result until that lock is taken.
///
/// A busy writer would otherwise retake the lock before a polling one ever saw it free. The turn
/// only makes writers fair, so one that cannot get it goes on without.
pub(crate) fn take_turn(dir: &Path, timeout: Duration) -> Option<FileLock> {
    let timeout = timeout.min(Duration::from_millis(500));
    lock_file(&dir.join("turn.lock"), timeout, File::try_lock).ok().flatten()
}
