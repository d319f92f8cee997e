//! Noticing that a store's path names another file than the one that this process has open.
//!
//! A purge replaces the file, and people move, delete and restore folders. So each read and each write
//! first compares the two, and a write again after its commit. A process goes on with a new file only if
//! that has all of the log that it has seen: its caches and its callers' positions hold for no other.

use std::cmp;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::connection::{Connection, FILE_NAME};
use crate::{Head, Log, Result, Store, StoreError};

/// What tells one file from another: its volume, and its number there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct FileId([u64; 2]);

#[cfg(unix)]
impl FileId {
    pub(crate) fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::from_metadata)
    }

    fn at(path: &Path) -> io::Result<Self> {
        path.metadata().map(Self::from_metadata)
    }

    fn from_metadata(file: std::fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self([file.dev(), file.ino()])
    }
}

#[cfg(windows)]
impl FileId {
    pub(crate) fn of(file: &File) -> io::Result<Self> {
        let file = winapi_util::file::information(file)?;
        Ok(Self([file.volume_serial_number(), file.file_index()]))
    }

    fn at(path: &Path) -> io::Result<Self> {
        Self::of(&File::open(path)?)
    }
}

type Listener = Box<dyn Fn() + Send + Sync>;

/// What a process remembers from one file of a store to the next.
#[derive(Default)]
pub(crate) struct Identity {
    /// The latest record that it has written or read.
    seen: Mutex<Option<Head>>,
    replacements: AtomicU64,
    listeners: Mutex<Vec<Listener>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Identity {
    pub(crate) fn remember(&self, head: Head) {
        let mut seen = locked(&self.seen);
        if head.position > seen.map_or(0, |seen| seen.position) {
            *seen = Some(head);
        }
    }

    pub(crate) fn seen(&self) -> Option<Head> {
        *locked(&self.seen)
    }

    pub(crate) fn replacements(&self) -> u64 {
        self.replacements.load(Ordering::Acquire)
    }

    pub(crate) fn note_replacement(&self) {
        self.replacements.fetch_add(1, Ordering::AcqRel);
        locked(&self.listeners).iter().for_each(|listener| listener());
    }
}

impl Store {
    /// Has `listener` called whenever this process lets go of a file that has lost its name.
    pub fn on_replacement(&self, listener: impl Fn() + Send + Sync + 'static) {
        locked(&self.identity.listeners).push(Box::new(listener));
    }

    /// Whether the store's path names the connection's file.
    pub(crate) fn is_named(&self, connection: &Connection) -> bool {
        let named = || FileId::at(&self.dir().join(FILE_NAME)).ok();
        connection.file.is_none_or(|own| named() == Some(own))
    }

    /// Whether there is a file. That it has gone is an error.
    pub(crate) fn has_file(&self) -> Result<bool> {
        match fs_err::exists(self.dir().join(FILE_NAME))? {
            false if self.identity.seen().is_some() => Err(self.replaced("moved or deleted")),
            exists => Ok(exists),
        }
    }

    /// Refuses a log that lacks a record that was seen before the log was opened.
    pub(crate) fn check_continues(&self, seen: Option<Head>, log: &Log<'_>) -> Result<()> {
        match seen {
            Some(seen) if log.head_at(seen.position)? != Some(seen) => {
                Err(self.replaced(&format!("replaced by one without its record {}", seen.position)))
            }
            _ => Ok(()),
        }
    }

    /// Remembers the head of a snapshot, and refuses one that is behind what was seen before it.
    pub(crate) fn follow_position(
        &self,
        seen: Option<Head>,
        log: &Log<'_>,
        position: u64,
    ) -> Result<()> {
        match position.cmp(&seen.map_or(0, |seen| seen.position)) {
            cmp::Ordering::Less => return self.check_continues(seen, log),
            cmp::Ordering::Equal => {}
            cmp::Ordering::Greater => {
                log.head().into_iter().for_each(|it| self.identity.remember(it))
            }
        }
        Ok(())
    }

    /// Refuses if a write would be refused because the store is not the one that was opened.
    pub fn check_identity(&self) -> Result<()> {
        let seen = self.identity.seen();
        self.read(|views| self.check_continues(seen, views.log()))
    }

    fn replaced(&self, how: &str) -> StoreError {
        StoreError::Replaced(format!("the store in {} has been {how}", self.dir().display()))
    }
}
