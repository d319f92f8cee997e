//! The model in a store's folder.
//!
//! | In `model/` | Holds |
//! |---|---|
//! | `files-XXXXXX/` | A model's files, as the hub has them. They never change |
//! | `manifest.json` | Which of those folders is the model, and its files' hashes |
//!
//! An install fills a new folder and then renames a new manifest into place, so a reader finds one
//! whole model or the other. A folder that the manifest does not name is left over.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::hint::Hint;
use crate::{Error, ErrorCode, Hash, Result};

pub(super) const FOLDER: &str = "model";
pub(super) const FILE: &str = "manifest.json";
pub(super) const FILES_PREFIX: &str = "files-";

/// An embedding model in a store's folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InstalledModel {
    /// Its name on the hub, or that of the folder that it came from.
    pub name: String,
    /// The hub's commit, if it is known.
    pub revision: Option<String>,
    /// Where its files are.
    pub folder: PathBuf,
    /// Their size.
    pub bytes: u64,
    /// The SHA-256 of each.
    pub sha256: BTreeMap<String, String>,
    /// The length of a vector.
    pub dimensions: usize,
    /// The most tokens of a text that it reads.
    pub max_tokens: usize,
    /// What is put before a query.
    pub query_prefix: String,
    /// What is put before a text that is stored.
    pub text_prefix: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(super) name: String,
    pub(super) revision: Option<String>,
    pub(super) folder: String,
    pub(super) files: BTreeMap<String, Checksums>,
    pub(super) dimensions: usize,
    pub(super) max_tokens: usize,
    pub(super) query_prefix: String,
    pub(super) text_prefix: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Checksums {
    pub bytes: u64,
    /// To compare with the hub's.
    pub sha256: String,
    /// To check at each load, being several times faster.
    pub blake3: String,
}

pub(super) fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Damaged, format!("the embedding model is damaged: {why}"))
        .suggest(Hint::ReinstallModel)
}

pub(super) fn unreadable(file: &str, error: &io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => damaged(format!("{file} is missing")),
        _ => {
            Error::new(ErrorCode::Io, format!("cannot read the embedding model's {file}: {error}"))
        }
    }
}

impl Manifest {
    pub(crate) fn read(store: &Path) -> Result<Option<Self>> {
        match std::fs::read(store.join(FOLDER).join(FILE)) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map(Some)
                .map_err(|it| damaged(format!("{FILE}: {it}"))),
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(None)
            }
            Err(error) => Err(unreadable(FILE, &error)),
        }
    }

    pub(super) fn files_in(&self, store: &Path) -> PathBuf {
        store.join(FOLDER).join(&self.folder)
    }

    /// A name for the vectors, which covers all that they depend on.
    pub(super) fn embedder_name(&self) -> String {
        let version = annal_model::VERSION.to_string();
        let files = self.files.iter().flat_map(|(path, sums)| [path, &sums.blake3]);
        let parts = [&version, &self.query_prefix, &self.text_prefix].into_iter().chain(files);
        format!("{}@{}", self.name, &Hash::of_parts(parts).to_string()[..16])
    }

    /// Checks that the files are what was installed.
    pub(crate) fn verify(&self, store: &Path) -> Result<()> {
        let folder = self.files_in(store);
        for (path, sums) in &self.files {
            let mut hasher = blake3::Hasher::new();
            File::open(folder.join(path))
                .and_then(|file| hasher.update_reader(file).map(drop))
                .map_err(|error| unreadable(path, &error))?;
            if hasher.finalize().to_hex().as_str() != sums.blake3 {
                return Err(damaged(format!("{path} has changed since it was installed")));
            }
        }
        let is_new = |path: &&str| !self.files.contains_key(*path) && folder.join(path).exists();
        match annal_model::OPTIONAL_FILES.into_iter().find(is_new) {
            Some(path) => Err(damaged(format!("{path} was added after it was installed"))),
            None => Ok(()),
        }
    }

    pub(crate) fn describe(&self, store: &Path) -> InstalledModel {
        InstalledModel {
            name: self.name.clone(),
            revision: self.revision.clone(),
            folder: self.files_in(store),
            bytes: self.files.values().map(|sums| sums.bytes).fold(0, u64::saturating_add),
            sha256: self.files.iter().map(|(path, it)| (path.clone(), it.sha256.clone())).collect(),
            dimensions: self.dimensions,
            max_tokens: self.max_tokens,
            query_prefix: self.query_prefix.clone(),
            text_prefix: self.text_prefix.clone(),
        }
    }
}
