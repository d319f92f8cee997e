//! What files looked like when they were last hashed, so that a rescan reads only what changed.
//!
//! This is a cache beside the log, not in it: touching a file is no event, and losing the cache
//! costs only time.

use std::fs::Metadata;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use annal_events::Hash;
use annal_events::event::Node;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{cache, last_scan};

/// Some file systems keep times this coarsely. A file changed so recently could change again
/// without its stamp changing, so its stamp is not kept.
const GRAIN: Duration = Duration::from_secs(2);

const FOLDER: &str = "stamps";

/// Where something about a workspace is cached.
pub(crate) fn file(store: &Path, root: &Path, kind: &str) -> PathBuf {
    cache::path(&store.join(FOLDER), root, kind)
}

/// Removes those files and no others, since a store may share its folder.
pub fn remove_all(store: &Path) -> std::io::Result<()> {
    let is_kind = |kind: &str| kind == last_scan::KIND || kind.parse::<u32>().is_ok();
    cache::remove_all(&store.join(FOLDER), is_kind, fs_err::remove_file)
}

#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub(crate) struct Stamp {
    size: u64,
    modified: Duration,
    /// Unlike `modified`, no program can set this back.
    changed: Duration,
    inode: u64,
}

impl Stamp {
    /// `None` if the file is too fresh for a stamp to vouch for it.
    pub(crate) fn of(metadata: &Metadata, started: SystemTime) -> Option<Self> {
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (
                Duration::new(
                    metadata.ctime().try_into().ok()?,
                    metadata.ctime_nsec().try_into().ok()?,
                ),
                metadata.ino(),
            )
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        let is_settled = modified.max(changed) + GRAIN < started.duration_since(UNIX_EPOCH).ok()?;
        is_settled.then_some(Self { size: metadata.len(), modified, changed, inode })
    }
}

pub(crate) struct Stamps {
    file: PathBuf,
    pub known: HashMap<String, (Stamp, Node)>,
}

impl Stamps {
    /// With nothing known yet. The name has a version, to be raised when nodes are made differently.
    pub(crate) fn new(store: &Path, root: &Path) -> Self {
        Self { file: file(store, root, "2"), known: HashMap::default() }
    }

    pub(crate) fn load(self) -> Self {
        let bytes = std::fs::read(&self.file).unwrap_or_default();
        let intact =
            bytes.split_first_chunk().filter(|(hash, rest)| Hash::of(rest) == Hash::from(**hash));
        Self {
            known: intact
                .and_then(|(_, rest)| rmp_serde::from_slice(rest).ok())
                .unwrap_or_default(),
            ..self
        }
    }

    /// Not synced, and not atomic: a torn file fails its hash and counts as empty.
    pub(crate) fn save(self) {
        let write = || -> std::io::Result<()> {
            let bytes = rmp_serde::to_vec(&self.known).map_err(std::io::Error::other)?;
            self.file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            let mut file = fs_err::File::create(&self.file)?;
            file.write_all(Hash::of(&bytes).as_bytes())?;
            file.write_all(&bytes)
        };
        if let Err(error) = write() {
            tracing::warn!(%error, "the next scan will have to read every file");
        }
    }
}
