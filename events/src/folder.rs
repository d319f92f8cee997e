//! The store's folder: making it, and putting a new file into it.
//!
//! Whoever is opening or creating the file shares the lock on `open.lock`, and whoever puts a new file
//! in place holds it alone. Release 0.1 shares it for as long as it has the file open, since it would not
//! notice a new one. `replace.lock` is held from the start of a draft to its end.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redb::Database;
use tempfile::NamedTempFile;

use crate::connection::FILE_NAME;
use crate::lock::{FileLock, lock_file};
use crate::{Result, StoreError, StoreOptions};

pub(crate) const OPEN_LOCK: &str = "open.lock";
const REPLACE_LOCK: &str = "replace.lock";
const DRAFT_PREFIX: &str = ".new-";
const DRAFT_SUFFIX: &str = ".annal";

/// Long enough for a passing command to end. A server of release 0.1 would hold the folder for ever.
const EXCLUSIVE_LOCK_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) fn create(dir: &Path) -> Result<()> {
    let mut private = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    let dir = std::path::absolute(dir)?;
    let existing = dir.ancestors().position(Path::exists).unwrap_or(0);
    let created = private.recursive(true).create(&dir);
    created.map_err(|error| StoreError::Io(format!("cannot create {}: {error}", dir.display())))?;
    // A folder that was made for the store is private too. One that holds other things is not ours.
    #[cfg(unix)]
    if fs_err::read_dir(&dir)?.next().is_none() {
        let _ = std::fs::set_permissions(&dir, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    Ok(dir.ancestors().skip(1).take(existing).try_for_each(sync_folder)?)
}

/// Makes a folder's new and renamed entries last through a power cut. It does nothing on Windows.
pub fn sync_folder(dir: &Path) -> io::Result<()> {
    if cfg!(unix) {
        fs_err::File::open(dir)?.sync_all()?;
    }
    Ok(())
}

pub(crate) fn lock_shared(dir: &Path, options: &StoreOptions) -> Result<FileLock> {
    lock_file(&dir.join(OPEN_LOCK), options.lock_timeout, File::try_lock_shared)?
        .ok_or(StoreError::Busy)
}

pub(crate) fn draft_in(dir: &Path) -> Result<NamedTempFile> {
    Ok(tempfile::Builder::new().prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).tempfile_in(dir)?)
}

fn lock_alone(path: &Path, options: &StoreOptions) -> Result<FileLock> {
    let timeout = options.lock_timeout.min(EXCLUSIVE_LOCK_TIMEOUT);
    lock_file(path, timeout, File::try_lock)?.ok_or(StoreError::Busy)
}

/// A folder that nobody else can put a new file into until this is dropped.
pub(crate) struct LockedFolder {
    dir: PathBuf,
    _replacing: FileLock,
    /// While it is held, nobody can open the store.
    opening: Option<FileLock>,
}

impl LockedFolder {
    /// Creates the folder if need be, and removes the drafts that killed processes left in it.
    pub(crate) fn take(dir: &Path, options: &StoreOptions) -> Result<Self> {
        create(dir)?;
        let _replacing = lock_alone(&dir.join(REPLACE_LOCK), options)?;
        let mut reserved = Self { dir: dir.to_owned(), _replacing, opening: None };
        reserved.keep_others_from_opening(options)?;
        for entry in fs_err::read_dir(dir)? {
            let name = entry?.file_name();
            let text = name.to_string_lossy();
            if text.starts_with(DRAFT_PREFIX) && text.ends_with(DRAFT_SUFFIX) {
                fs_err::remove_file(dir.join(name))?;
            }
        }
        Ok(reserved)
    }

    pub(crate) fn let_others_open(&mut self) {
        self.opening = None;
    }

    pub(crate) fn keep_others_from_opening(&mut self, options: &StoreOptions) -> Result<()> {
        self.opening = Some(lock_alone(&self.dir.join(OPEN_LOCK), options)?);
        Ok(())
    }

    pub(crate) fn has_store(&self) -> Result<bool> {
        Ok(fs_err::exists(self.dir.join(FILE_NAME))?)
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

    pub(crate) fn publish(&self, draft: NamedTempFile, database: Database) -> Result<()> {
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
        // On Windows, `persist` cannot replace a file that is open, and `rename` can.
        let (file, name) = draft.keep().map_err(|it| it.error)?;
        if let Err(error) = std::fs::rename(&name, &path) {
            let _ = std::fs::remove_file(name);
            return Err(StoreError::Io(format!("cannot replace {}: {error}", path.display())));
        }
        // There it is the file's sync that makes its name last.
        if cfg!(windows) {
            file.sync_all()?;
        }
        Ok(sync_folder(&self.dir)?)
    }
}
