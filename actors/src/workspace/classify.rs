//! Reading a file: its hash, and whether it may be shown to a provider.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use annal_events::Hash;
use annal_events::event::NodeKind;

use crate::secrets;

/// Only this much of a file is kept in memory, and so only this much is ever sent or outlined.
const HEAD_BYTES: u64 = 1 << 20;

pub(crate) struct Contents {
    /// Of the whole file.
    pub hash: Hash,
    pub size: u64,
    pub head: Vec<u8>,
}

pub(crate) fn read(path: &Path) -> io::Result<Contents> {
    // Opening a symlink would follow it, and opening a pipe would wait.
    let metadata = path.symlink_metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let (mut file, mut head) =
        (File::open(path)?, Vec::with_capacity(metadata.len().min(HEAD_BYTES) as usize + 1));
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let mut hasher = blake3::Hasher::new();
    hasher.update(&head);
    if head.len() as u64 == HEAD_BYTES {
        hasher.update_reader(file)?;
    }
    Ok(Contents { hash: Hash::from(*hasher.finalize().as_bytes()), size: hasher.count(), head })
}

fn has_secret_name(path: &str) -> bool {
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
    let name = super::site::split(path).1.to_ascii_lowercase();
    NAMES.contains(&name.as_str())
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
}

pub(crate) fn kind(path: &str, head: &[u8]) -> NodeKind {
    let start = &head[..head.len().min(8192)];
    // A few bytes of Latin-1 do not make a text binary.
    let strays = || start.utf8_chunks().map(|chunk| chunk.invalid().len()).sum::<usize>();
    if has_secret_name(path) {
        NodeKind::Secret
    } else if head.contains(&0) || strays() * 10 > start.len() {
        NodeKind::Binary
    } else if secrets::find(head).is_some() {
        NodeKind::Secret
    } else {
        NodeKind::Text
    }
}
