//! The tree that this machine last found in a workspace. The log does not say which node scanned.
//!
//! Like the stamps beside it, this is a cache: without it, a job for a file that has changed waits
//! for the next scan.

use std::path::{Path, PathBuf};

use annal_events::Hash;

use super::stamps;

pub(crate) const KIND: &str = "root";

fn file(store: &Path, root: &str) -> PathBuf {
    stamps::file(store, root.as_ref(), KIND)
}

pub(crate) fn save(store: &Path, root: &str, tree: Hash) {
    let file = file(store, root);
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    if let Err(error) = folder.and_then(|()| fs_err::write(&file, tree.as_bytes())) {
        tracing::warn!(%error, "jobs for files that change will wait for the next scan");
    }
}

pub(crate) fn found(store: &Path, root: &str, tree: Hash) -> bool {
    std::fs::read(file(store, root)).is_ok_and(|bytes| bytes == tree.as_bytes())
}
