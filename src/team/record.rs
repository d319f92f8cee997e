//! What each branch of one checkout had in its shared files, when that was last synced.
//!
//! It is kept beside the log, since the log is not about any one checkout. It holds only hashes and
//! frames' ids. Without it nothing is lost, but a file that went meanwhile is not missed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use annal_actors::workspace::Checkout;
use serde::{Deserialize, Serialize};

use crate::private::create_private_folder;
use crate::{Hash, Result};

/// What a branch had of one memory or note.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Seen {
    /// A file with this digest.
    File(Hash),
    /// A file, which then went.
    Gone,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Item {
    /// The hash of its file's name, by which it is known while that cannot be read.
    file: Hash,
    branches: BTreeMap<String, Seen>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Stored {
    /// Of the files and the branch.
    fingerprint: Option<Hash>,
    items: BTreeMap<String, Item>,
}

pub(super) struct Record {
    path: PathBuf,
    branch: String,
    stored: Stored,
    as_read: Stored,
}

fn branch_key(name: &str) -> String {
    format!("{:.16}", Hash::of(name))
}

pub(super) fn memory_key(id: &str) -> String {
    format!("memory {:.32}", Hash::of(id))
}

pub(super) fn note_key(id: &str) -> String {
    format!("note {id}")
}

impl Record {
    pub(super) fn read(
        store: &Path,
        project: &str,
        root: &Path,
        checkout: Option<&Checkout>,
    ) -> Self {
        let name = Hash::of_parts([project.as_bytes(), root.as_os_str().as_encoded_bytes()]);
        let path = store.join("synced").join(format!("{name:.32}.json"));
        let stored = std::fs::read(&path).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let stored: Stored = stored.unwrap_or_default();
        let branch = branch_key(&checkout.and_then(Checkout::branch).unwrap_or_default());
        Self { path, branch, as_read: stored.clone(), stored }
    }

    pub(super) fn save(&self) -> Result<()> {
        let Some(folder) = self.path.parent().filter(|_| self.stored != self.as_read) else {
            return Ok(());
        };
        create_private_folder(folder)?;
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        fs_err::write(
            draft.path(),
            serde_json::to_vec(&self.stored).map_err(std::io::Error::from)?,
        )?;
        draft.persist(&self.path).map(drop).map_err(|failed| failed.error.into())
    }

    fn with_branch(&self, files: Option<Hash>) -> Option<Hash> {
        files.map(|files| Hash::of_parts([files.as_bytes(), self.branch.as_bytes()]))
    }

    pub(super) fn has_seen(&self, files: Option<Hash>) -> bool {
        self.stored.fingerprint == self.with_branch(files)
    }

    pub(super) fn note_fingerprint(&mut self, files: Option<Hash>) {
        self.stored.fingerprint = self.with_branch(files);
    }

    /// On the branch that is checked out.
    pub(super) fn seen(&self, key: &str) -> Option<Seen> {
        self.stored.items.get(key)?.branches.get(&self.branch).copied()
    }

    pub(super) fn note(&mut self, key: String, file: &str, seen: Seen) {
        // Its name may have changed, and a file that has gone keeps the one that it had.
        let item = self.stored.items.entry(key).or_default();
        item.file = if seen == Seen::Gone { item.file } else { Hash::of(file) };
        item.branches.insert(self.branch.clone(), seen);
        if seen == Seen::Gone {
            item.branches.retain(|_, other| *other == Seen::Gone);
        }
    }

    pub(super) fn is_file_of(&self, key: &str, file: &str) -> bool {
        self.stored.items.get(key).is_some_and(|item| item.file == Hash::of(file))
    }

    /// The keys of those whose file has been removed, if it is not there now: this branch had it, or
    /// only branches that are gone did. On any other branch, it has only not arrived yet.
    pub(super) fn expected(&self, checkout: Option<&Checkout>) -> BTreeSet<String> {
        let branches = checkout.map(Checkout::branches).unwrap_or_default();
        let branches: BTreeSet<_> = branches.iter().map(|name| branch_key(name)).collect();
        let is_expected = |item: &Item| {
            let mut holders = item.branches.iter().filter(|it| *it.1 != Seen::Gone).map(|it| it.0);
            holders.clone().any(|branch| *branch == self.branch)
                || holders.clone().next().is_some() && holders.all(|it| !branches.contains(it))
        };
        self.stored.items.iter().filter(|it| is_expected(it.1)).map(|it| it.0.clone()).collect()
    }
}
