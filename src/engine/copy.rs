//! Making a store's file anew from its log: elsewhere, or in its own place.

use std::path::{Path, PathBuf};

use annal_events::{Store, StoreError, catch_panic};
use derive_setters::Setters;
use serde::Serialize;
use tracing::instrument;

use super::admin::size_on_disk;
use super::holders::wait_for_old_files;
use crate::hint::Hint;
use crate::{At, Engine, Error, ErrorCode, Hash, Progress, Result};

/// A backup, or a replay up to some moment.
#[derive(Debug, Clone, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct CopyStore {
    /// The folder of the new store.
    #[setters(skip)]
    pub dir: PathBuf,
    /// Where the copy ends. Defaults to the head.
    pub to: Option<At>,
    /// Is told how many records are done, in each of two passes.
    pub progress: Progress,
}

impl CopyStore {
    /// The whole store, into a folder that holds none.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), to: None, progress: Progress::default() }
    }
}

/// The log that a copy, an export or an import has written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// The position of its last record.
    pub position: u64,
    /// That record's hash.
    pub hash: Hash,
    /// How many records it has in common with its source. Any after those account for payloads
    /// that a later record of the source erased.
    pub records: u64,
}

impl Copied {
    pub(super) fn new(copied: annal_events::Copied) -> Self {
        Self { position: copied.head.position, hash: copied.head.hash, records: copied.records }
    }
}

/// A rewrite of the store's files.
#[derive(Debug, Clone, Default, Setters)]
#[non_exhaustive]
pub struct Purge {
    /// Is told how many records are done, in each of two passes.
    pub progress: Progress,
}

/// The reply to [`Purge`].
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Purged {
    /// The position of the last record, which a purge does not change.
    pub position: u64,
    /// Its hash.
    pub hash: Hash,
    /// The size of the store's files before.
    pub bytes_before: u64,
    /// Their size now.
    pub bytes_after: u64,
}

/// A mistyped folder must not pass for a store with nothing in it.
pub(super) fn no_store_in(dir: &Path) -> Error {
    Error::new(ErrorCode::NotFound, format!("there is no store in {}", dir.display()))
        .suggest(Hint::CheckStore)
}

pub(super) fn no_store(store: &Store) -> Error {
    no_store_in(store.dir())
}

pub(super) fn check_folder(dir: &Path) -> Result<()> {
    if dir.as_os_str().is_empty() || dir.exists() && !dir.is_dir() {
        return Err(Error::invalid(format!("{} is not a folder", dir.display()))
            .with_hint("name a new folder"));
    }
    Ok(())
}

pub(super) fn holds_a_store(dir: &Path) -> Error {
    Error::new(ErrorCode::AlreadyExists, format!("{} holds a store already", dir.display()))
        .with_hint("name a new folder")
}

pub(super) fn copy_config(from: &Path, to: &Path) -> Result<()> {
    let [config, copy] = [from, to].map(|dir| dir.join("config.toml"));
    if config.exists() && !copy.exists() {
        crate::config::store::copy_for_own_store(&config, &copy)?;
    }
    Ok(())
}

impl Engine {
    /// Makes a working store in another folder, while others go on writing. It appears whole or not
    /// at all, verifies, and lacks what has been erased. `config.toml` is copied too, and an embedding
    /// model is not. A replica's copy is a store of its own, with no `upstream` in that file.
    #[instrument(skip_all)]
    pub async fn copy_store(&self, request: CopyStore) -> Result<Copied> {
        self.access()?.check_unbound("copy the store")?;
        self.cancellable(move |store, _| {
            let CopyStore { dir, to, progress } = request;
            if !store.exists() {
                return Err(no_store(store));
            }
            check_folder(&dir)?;
            let to = to.map(|at| store.read(|views| at.resolve(views))).transpose()?;
            let report = |done, total| progress.report(done, total);
            let copied = store.copy(&dir, to.map(|(position, _)| position), &report);
            let copied = copied.map_err(|error| match error {
                StoreError::Io(reason) => {
                    Error::new(ErrorCode::Io, format!("cannot copy to {}: {reason}", dir.display()))
                }
                other => other.into(),
            });
            let copied = copied?.ok_or_else(|| holds_a_store(&dir))?;
            copy_config(store.dir(), &dir)?;
            Ok(Copied::new(copied))
        })
        .await
    }

    /// Rewrites the store's files, so that the bytes of what was erased are in none of them. It first
    /// completes any erasure of a user or a project that was interrupted.
    ///
    /// Others go on reading, and their writes pause only for the last step. What they erase meanwhile
    /// may need another purge. It is refused as [`ErrorCode::Busy`] while release 0.1 has the store open.
    #[instrument(skip_all)]
    pub async fn purge(&self, request: Purge) -> Result<Purged> {
        self.check_owner("purge the store")?.check_eraser()?;
        self.finish_erasures().await?;
        self.cancellable(move |store, actors| {
            let bytes_before = size_on_disk(store.dir());
            // Every cache in the folder may hold traces of what was erased. Others let go of those
            // together with the old file, so they are made anew first.
            let clear_caches = || {
                annal_actors::workspace::remove_stamps(store.dir())?;
                actors.rebuild_indexes(store.dir())
            };
            let (report, mut cleared) =
                (|done, total| request.progress.report(done, total), Ok(()));
            let purged = store.purge(&report, &mut || cleared = catch_panic(clear_caches))?;
            let head = purged.ok_or_else(|| no_store(store))?.head;
            // The old file's views may have been damaged.
            cleared.or_else(|_| clear_caches())?;
            wait_for_old_files(store.dir());
            let bytes_after = size_on_disk(store.dir());
            Ok(Purged { position: head.position, hash: head.hash, bytes_before, bytes_after })
        })
        .await
    }
}
