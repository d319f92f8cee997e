//! A workspace's index on disk: a folder of segments, with a row for each version of a file.
//!
//! It holds no text and no path, only hashes. Nothing is ever marked as deleted: a row counts while
//! a file on disk has its key. So readers need no lock, and any segment may be lost at the cost of
//! reading its files again.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::document::Field;
use super::segment::{Builder, EXTENSION, Posting, Row, Segment};
use super::terms::Term;
use crate::workspace::cache;

/// Of all that decides a document: terms, shapes, roles, and how a file is read and masked.
const VERSION: u32 = 1;
const FOLDER: &str = "code";
/// With more small segments than this, they are merged.
const SMALL_SEGMENTS: usize = 8;

pub(super) fn folder(store: &Path, root: &Path) -> PathBuf {
    cache::path(&store.join(FOLDER), root, VERSION)
}

/// Removes the indexes of every workspace and release. A store may share its folder, so it removes
/// nothing else. The empty lock files stay, since one may be held.
pub(super) fn remove_all(store: &Path) -> io::Result<()> {
    cache::remove_all(
        &store.join(FOLDER),
        |kind| kind.parse::<u32>().is_ok(),
        fs_err::remove_dir_all,
    )
}

/// The right to change an index.
pub(super) struct Lock {
    _file: File,
}

impl Lock {
    pub(super) fn take(folder: &Path, timeout: Duration) -> io::Result<Self> {
        let mut private = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(folder)?;
        let file = annal_events::open_lock_file(&folder.with_extension("lock"))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
                Err(TryLockError::WouldBlock) if started.elapsed() < timeout => {
                    std::thread::sleep(Duration::from_millis(5))
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}

/// The segments that were there when it was opened. Its rows are numbered through them all.
#[derive(Default)]
pub(super) struct Snapshot {
    segments: Vec<Segment>,
}

/// What has become of a row's file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Current,
    /// Its row may stay, and serves again if the file changes back.
    Edited,
    /// Deleted, ignored or secret. It must leave no trace.
    Gone,
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

impl Snapshot {
    /// Leaves out the segments that it cannot open.
    pub(super) fn open(folder: &Path) -> Self {
        let files =
            files_in(folder).filter(|file| file.extension().is_some_and(|it| it == EXTENSION));
        Self { segments: files.filter_map(|file| Segment::open(&file).ok()).collect() }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.segments.iter().flat_map(Segment::rows)
    }

    /// Calls `each` with a row's number and its posting. It fails if it meets damage.
    pub(super) fn postings(
        &self,
        term: Term,
        mut each: impl FnMut(usize, Posting),
    ) -> io::Result<()> {
        let mut first = 0;
        for segment in &self.segments {
            segment.postings(term)?.for_each(|posting| each(first + posting.row(), posting));
            first += segment.rows().len();
        }
        Ok(())
    }
}

/// Changes an index. Several threads may add to it.
pub(super) struct Writer {
    folder: PathBuf,
    _lock: Lock,
    builder: Mutex<Builder>,
    failure: OnceLock<io::Error>,
}

impl Writer {
    /// Removes whatever is not in the snapshot, nor named `kept`: damaged and unfinished segments.
    pub(super) fn new(
        folder: &Path,
        lock: Lock,
        snapshot: &Snapshot,
        kept: &str,
    ) -> io::Result<Self> {
        let is_used = |file: &PathBuf| snapshot.segments.iter().any(|it| it.path == *file);
        let mut strays = files_in(folder).filter(|file| !is_used(file) && !file.ends_with(kept));
        strays.try_for_each(std::fs::remove_file)?;
        let folder = folder.into();
        Ok(Self { folder, _lock: lock, builder: Mutex::default(), failure: OnceLock::new() })
    }

    /// A failure is kept for [`Self::finish`].
    pub(super) fn add(&self, row: Row, levels: impl Iterator<Item = (Term, Field, u8)>) {
        let mut builder = self.builder.lock().unwrap_or_else(PoisonError::into_inner);
        builder.add(row, levels);
        let full = builder.is_full().then(|| std::mem::take(&mut *builder));
        drop(builder);
        if let Some(Err(error)) = full.map(|full| full.write(&self.folder)) {
            self.failure.get_or_init(|| error);
        }
    }

    /// Writes what was added. With it go the current rows of the segments that are due to be
    /// rewritten: those with a row that is gone, those that are mostly outdated, and small ones.
    pub(super) fn finish(&mut self, snapshot: &Snapshot, mut fates: &[Fate]) -> io::Result<()> {
        let mut builder =
            std::mem::take(self.builder.get_mut().unwrap_or_else(PoisonError::into_inner));
        let merges = snapshot.segments.iter().filter(|it| it.is_small()).count() > SMALL_SEGMENTS;
        let mut replaced = Vec::new();
        for segment in &snapshot.segments {
            let own = fates.split_off(..segment.rows().len()).unwrap_or_default();
            let edited = own.iter().filter(|fate| **fate == Fate::Edited).count();
            if own.contains(&Fate::Gone) || 2 * edited > own.len() || merges && segment.is_small() {
                if let Err(error) =
                    builder.copy(segment, |row| own.get(row) == Some(&Fate::Current))
                {
                    tracing::info!(%error, "the next search will read its files again");
                }
                replaced.push(&segment.path);
            }
            if builder.is_full() {
                std::mem::take(&mut builder).write(&self.folder)?;
            }
        }
        // They go even if the disk is full.
        let written = builder.write(&self.folder);
        replaced.into_iter().try_for_each(std::fs::remove_file)?;
        self.failure.take().map_or(written, Err)
    }
}
