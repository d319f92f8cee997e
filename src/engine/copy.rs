//! Making a store's file anew from its log: elsewhere, or in its own place.

use std::path::PathBuf;

use annal_events::{Store, StoreError};
use derive_setters::Setters;
use serde::Serialize;
use tracing::instrument;

use super::admin::size_on_disk;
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
pub(super) fn no_store(store: &Store) -> Error {
    Error::new(ErrorCode::NotFound, format!("there is no store in {}", store.dir().display()))
        .suggest(Hint::CheckStore)
}

/// The error of work that needs the store to itself.
pub(super) fn naming_holders(store: &Store, error: StoreError) -> Error {
    if !matches!(error, StoreError::Busy) {
        return error.into();
    }
    let holders: Vec<_> =
        store.holders().iter().map(|(id, program)| format!("process {id} ({program})")).collect();
    if holders.is_empty() {
        let lock = store.dir().join("open.lock");
        return Error::new(ErrorCode::Busy, "the store is open elsewhere")
            .with_hint(format!("stop what `lsof {}` lists, and try again", lock.display()));
    }
    Error::new(ErrorCode::Busy, format!("the store is open in {}", holders.join(", ")))
        .with_hint("this needs the store to itself; stop what has it open, and try again")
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
            if dir.as_os_str().is_empty() || dir.exists() && !dir.is_dir() {
                return Err(Error::invalid(format!("{} is not a folder", dir.display()))
                    .with_hint("name a new folder"));
            }
            let to = to.map(|at| store.read(|views| at.resolve(views.log()))).transpose()?;
            let report = |done, total| progress.report(done, total);
            let copied = store.copy(&dir, to.map(|(position, _)| position), &report);
            let copied = copied.map_err(|error| match error {
                StoreError::Io(reason) => {
                    Error::new(ErrorCode::Io, format!("cannot copy to {}: {reason}", dir.display()))
                }
                other => other.into(),
            });
            let copied = copied?.ok_or_else(|| {
                Error::new(
                    ErrorCode::AlreadyExists,
                    format!("{} holds a store already", dir.display()),
                )
                .with_hint("name a new folder")
            })?;
            let [config, copy] = [store.dir(), &dir].map(|dir| dir.join("config.toml"));
            if config.exists() && !copy.exists() {
                crate::config::store::copy_for_own_store(&config, &copy)?;
            }
            Ok(Copied::new(copied))
        })
        .await
    }

    /// Rewrites the store's files, so that the bytes of what was erased are in none of them.
    ///
    /// It is refused as [`ErrorCode::Busy`] while any other engine has the store open. Requests that
    /// come meanwhile, to this engine or another, wait as they would for a lock.
    #[instrument(skip_all)]
    pub async fn purge(&self, request: Purge) -> Result<Purged> {
        self.check_owner("purge the store")?;
        self.blocking(move |store, actors| {
            let bytes_before = size_on_disk(store.dir());
            let purged = store.purge(&|done, total| request.progress.report(done, total));
            let purged = purged.map_err(|error| naming_holders(store, error))?;
            let head = purged.ok_or_else(|| no_store(store))?.head;
            // Every cache in the folder may hold traces of what was erased.
            annal_actors::workspace::remove_stamps(store.dir())?;
            actors.rebuild_indexes(store.dir())?;
            let bytes_after = size_on_disk(store.dir());
            Ok(Purged { position: head.position, hash: head.hash, bytes_before, bytes_after })
        })
        .await
    }
}
