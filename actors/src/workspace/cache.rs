//! How caches are named beside the log: the hash of a workspace's path, a dot, and a kind.

use std::io;
use std::path::{Path, PathBuf};

use annal_events::Hash;

/// How many digits of the hash are in a name.
const DIGITS: usize = 32;

pub(crate) fn path(folder: &Path, root: &Path, kind: impl std::fmt::Display) -> PathBuf {
    let hash = Hash::of(root.as_os_str().as_encoded_bytes());
    folder.join(format!("{hash:.DIGITS$}.{kind}"))
}

/// Removes those kinds for every workspace, and nothing else, since a store may share its folder.
pub(crate) fn remove_all(
    folder: &Path,
    is_kind: impl Fn(&str) -> bool,
    remove: impl Fn(PathBuf) -> io::Result<()>,
) -> io::Result<()> {
    if !folder.is_dir() {
        return Ok(());
    }
    for entry in fs_err::read_dir(folder)? {
        let name = entry?.file_name();
        let is_ours =
            name.to_str().and_then(|name| name.split_once('.')).is_some_and(|(hash, kind)| {
                let is_hash = hash.len() == DIGITS && hash.bytes().all(|it| it.is_ascii_hexdigit());
                is_hash && is_kind(kind)
            });
        if is_ours {
            remove(folder.join(name))?;
        }
    }
    Ok(())
}
