//! The store's folder: making it, knowing who uses it, and putting a new file into it.
//!
//! Whoever has the file open, or is creating it, shares the lock on `open.lock`. Whoever replaces
//! the file holds that lock alone, so no write can go to a file that has lost its name.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redb::{CompactionMode, Database};
use tempfile::NamedTempFile;

use crate::connection::FILE_NAME;
use crate::lock::lock_file;
use crate::{Result, Store, StoreError, StoreOptions};

const LOCK: &str = "open.lock";
const DRAFT_PREFIX: &str = ".new-";
const DRAFT_SUFFIX: &str = ".annal";

/// Long enough for a passing command to end. A server would hold the folder for ever.
const EXCLUSIVE_LOCK_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) fn create(dir: &Path) -> Result<()> {
    let mut private = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    let dir = std::path::absolute(dir)?;
    let existing = dir.ancestors().position(Path::exists).unwrap_or(0);
    private.recursive(true).create(&dir)?;
    // A folder that was made for the store is private too. One that holds other things is not ours.
    #[cfg(unix)]
    if dir.read_dir()?.next().is_none() {
        let _ = std::fs::set_permissions(&dir, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    Ok(dir.ancestors().skip(1).take(existing).try_for_each(sync_folder)?)
}

/// Makes a folder's new and renamed entries last through a power cut.
pub fn sync_folder(dir: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(dir)?.sync_all()?;
    }
    Ok(())
}

pub(crate) fn lock_shared(dir: &Path, options: &StoreOptions) -> Result<File> {
    lock_file(&dir.join(LOCK), options.lock_timeout, File::try_lock_shared)?.ok_or(StoreError::Busy)
}

pub(crate) fn draft_in(dir: &Path) -> Result<NamedTempFile> {
    Ok(tempfile::Builder::new().prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).tempfile_in(dir)?)
}

/// A folder that nobody else can open a store in until this is dropped.
pub(crate) struct LockedFolder {
    dir: PathBuf,
    _lock: File,
}

impl LockedFolder {
    /// Creates the folder if need be, and removes the drafts that killed processes left in it.
    pub(crate) fn take(dir: &Path, options: &StoreOptions) -> Result<Self> {
        create(dir)?;
        let lock = lock_file(
            &dir.join(LOCK),
            options.lock_timeout.min(EXCLUSIVE_LOCK_TIMEOUT),
            File::try_lock,
        )?;
        let reserved = Self { dir: dir.to_owned(), _lock: lock.ok_or(StoreError::Busy)? };
        for entry in dir.read_dir()? {
            let name = entry?.file_name();
            let text = name.to_string_lossy();
            if text.starts_with(DRAFT_PREFIX) && text.ends_with(DRAFT_SUFFIX) {
                std::fs::remove_file(dir.join(name))?;
            }
        }
        Ok(reserved)
    }

    pub(crate) fn has_store(&self) -> Result<bool> {
        Ok(self.dir.join(FILE_NAME).try_exists()?)
    }

    /// Makes the database that `fill` builds the folder's store, in one rename.
    pub(crate) fn install<T, E: From<StoreError>>(
        &self,
        fill: impl FnOnce(File) -> Result<(Database, T), E>,
    ) -> Result<T, E> {
        let draft = draft_in(&self.dir)?;
        let (database, outcome) = fill(draft.reopen().map_err(StoreError::from)?)?;
        self.publish(draft, database)?;
        Ok(outcome)
    }

    fn publish(&self, draft: NamedTempFile, mut database: Database) -> Result<()> {
        database.compact(CompactionMode::Balanced).map_err(redb::Error::from)?;
        database.close()?;
        draft.as_file().sync_all()?;
        let path = self.dir.join(FILE_NAME);
        // The store stays its owner's when root rewrites it.
        #[cfg(unix)]
        if let Ok(old) = path.metadata() {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.persist(path).map_err(|failed| failed.error)?;
        Ok(sync_folder(&self.dir)?)
    }
}

impl Store {
    /// The id and the program of each process that has the store open, where `/proc` tells.
    pub fn holders(&self) -> Vec<(u32, String)> {
        let Ok(lock) = self.dir().join(LOCK).canonicalize() else {
            return Vec::new();
        };
        let holder = |process: PathBuf| {
            let id = process.file_name()?.to_str()?.parse().ok()?;
            let mut files = process.join("fd").read_dir().ok()?.flatten();
            files.find(|file| file.path().read_link().is_ok_and(|path| path == lock))?;
            Some((id, std::fs::read_to_string(process.join("comm")).ok()?.trim_end().to_owned()))
        };
        let processes = Path::new("/proc").read_dir().into_iter().flatten().flatten();
        processes.filter_map(|process| holder(process.path())).collect()
    }
}
