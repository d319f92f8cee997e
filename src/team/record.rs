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
    /// The hash of the branch and its commit, when annal made the file.
    made_at: Option<Hash>,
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
    commit: Option<Hash>,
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
        let commit = checkout.and_then(Checkout::commit).map(|it| Hash::of_parts([&branch, &it]));
        Self { path, branch, commit, as_read: stored.clone(), stored }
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

    /// The branch that is checked out has this file.
    pub(super) fn note(&mut self, key: String, file: &str, digest: Hash) {
        let item = self.stored.items.entry(key).or_default();
        item.file = Hash::of(file);
        item.branches.insert(self.branch.clone(), Seen::File(digest));
    }

    /// On any branch.
    pub(super) fn has_had(&self, key: &str, seen: Seen) -> bool {
        self.stored.items.get(key).is_some_and(|item| item.branches.values().any(|it| *it == seen))
    }

    /// Its file is new, and is yet to be committed.
    pub(super) fn note_made(&mut self, key: String) {
        self.stored.items.entry(key).or_default().made_at = self.commit;
    }

    /// Its file was deleted on request, so it is missed on no branch.
    pub(super) fn withdraw(&mut self, key: &str) {
        self.stored.items.remove(key);
    }

    /// Notes that its file is missing, and says whether that is a removal. It is none if the branch has
    /// had no commit since the file was made: that has been stashed, or taken to another branch.
    pub(super) fn note_missing(&mut self, key: &str) -> bool {
        let item = self.stored.items.entry(key.into()).or_default();
        let is_removed = self.commit.is_none() || item.made_at != self.commit;
        match is_removed {
            true => item.branches.insert(self.branch.clone(), Seen::Gone),
            false => item.branches.remove(&self.branch),
        };
        is_removed
    }

    pub(super) fn is_file_of(&self, key: &str, file: &str) -> bool {
        self.stored.items.get(key).is_some_and(|item| item.file == Hash::of(file))
    }

    /// The keys of those whose file is missed if it is not there: this branch has had it, or only
    /// branches that are gone have. On any other branch, it has only not arrived yet.
    pub(super) fn expected(&self, checkout: Option<&Checkout>) -> BTreeSet<String> {
        let branches = checkout.map(Checkout::branches).unwrap_or_default();
        let branches: BTreeSet<_> = branches.iter().map(|name| branch_key(name)).collect();
        let is_expected = |Item { branches: had, .. }: &Item| {
            had.contains_key(&self.branch)
                || !had.is_empty() && had.keys().all(|branch| !branches.contains(branch))
        };
        self.stored.items.iter().filter(|it| is_expected(it.1)).map(|it| it.0.clone()).collect()
    }
}
