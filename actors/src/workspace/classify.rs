//! Reading a file: its hash, and whether it may be shown to a provider.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use annal_events::Hash;
use annal_events::event::NodeKind;

use super::{notebook, site};
use crate::secrets;

/// Only this much of a file is kept in memory, and so only this much is ever sent or outlined.
pub(super) const HEAD_BYTES: u64 = 2 << 20;
/// Most of a large notebook is its outputs, which are dropped.
const NOTEBOOK_BYTES: u64 = 32 << 20;

pub(crate) struct Contents {
    /// Of the whole file.
    pub hash: Hash,
    pub size: u64,
    pub head: Vec<u8>,
}

pub(super) fn head_bytes(path: &str) -> u64 {
    if notebook::is_notebook(path) { NOTEBOOK_BYTES } else { HEAD_BYTES }
}

/// The regular file at a tree's path, and its size. It is not found if a symlink is on the way.
pub(super) fn open(root: &Path, path: &str) -> io::Result<(File, u64)> {
    let file = site::on_disk(root, path);
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_dir());
    // On Windows, these would make a name a path, a drive, or a stream within another file.
    let is_foreign = cfg!(windows) && path.contains(['\\', ':']);
    if is_foreign
        || path.split('/').any(|name| name == "..")
        || !file.ancestors().skip(1).take_while(|folder| *folder != root).all(is_folder)
    {
        return Err(io::ErrorKind::NotFound.into());
    }
    // Opening a symlink would follow it, and opening a pipe would wait.
    let metadata = file.symlink_metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok((File::open(file)?, metadata.len()))
}

pub(crate) fn read(root: &Path, path: &str) -> io::Result<Contents> {
    let (file, size) = open(root, path)?;
    Contents::of(file, size, head_bytes(path))
}

impl Contents {
    pub(super) fn of(mut file: File, size: u64, limit: u64) -> io::Result<Self> {
        let mut head = Vec::with_capacity(size.min(limit) as usize + 1);
        file.by_ref().take(limit).read_to_end(&mut head)?;
        let mut hasher = blake3::Hasher::new();
        hasher.update(&head);
        if head.len() as u64 == limit {
            hasher.update_reader(file)?;
        }
        Ok(Self { hash: Hash::from(*hasher.finalize().as_bytes()), size: hasher.count(), head })
    }
}

/// As UTF-8, or as UTF-16 after its byte order mark. Bytes that are neither become U+FFFD.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(super) fn is_binary(text: &str) -> bool {
    memchr::memchr(0, text.as_bytes()).is_some()
}

pub(super) fn has_secret_name(path: &str) -> bool {
    const NAMES: &[&str] = &[
        ".envrc",
        ".netrc",
        "_netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        "credentials",
        "tokens",
        "credentials.json",
        "credentials.toml",
        "secrets.json",
        "secrets.yaml",
        "secrets.yml",
        "secrets.toml",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    const ENDINGS: &[&str] = &[
        ".env",
        ".pem",
        ".key",
        ".p12",
        ".pfx",
        ".jks",
        ".keystore",
        ".ppk",
        ".tfvars",
        ".tfstate",
    ];
    let name = site::split(path).1.to_ascii_lowercase();
    NAMES.contains(&name.as_str())
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
}

pub(super) fn kind(path: &str, text: &str) -> NodeKind {
    if has_secret_name(path) {
        NodeKind::Secret
    } else if is_binary(text) {
        NodeKind::Binary
    } else if secrets::find(text).is_some() {
        NodeKind::Secret
    } else {
        NodeKind::Text
    }
}
