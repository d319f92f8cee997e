//! Which files git ignores, worked out from its own files. No program is run.
//!
//! A path is judged by the last pattern that matches it in the nearest `.gitignore` that has one,
//! then by the repository's `info/exclude`, then by `core.excludesFile`. Nothing within an ignored
//! folder can be brought back by a pattern, but a file that git tracks is never ignored. A submodule
//! or another nested repository starts afresh, under its own rules.

mod checkout;
mod config;
mod index;
mod patterns;
mod repository;

use std::path::Path;
use std::sync::Arc;

pub use checkout::Checkout;
use patterns::Patterns;
use repository::Repository;

/// The rules in force in one folder.
#[derive(Clone)]
pub(super) struct Rules {
    repository: Arc<Repository>,
    /// The folder's path in its repository: empty, or with a `/` at its end.
    prefix: Vec<u8>,
    /// The `.gitignore` files down to here, each with the length of its folder's prefix.
    files: Vec<(usize, Arc<Patterns>)>,
    /// The folder is ignored, and was entered only for its tracked files.
    is_ignored: bool,
}

impl Rules {
    fn at_top(repository: Repository) -> Self {
        Self {
            repository: Arc::new(repository),
            prefix: Vec::new(),
            files: Vec::new(),
            is_ignored: false,
        }
    }

    /// For a workspace's root, which has been asked for by name and so is not itself ignored. Its
    /// own `.gitignore` is still to be read.
    pub(super) fn around(root: &Path, warnings: &mut Vec<String>) -> Self {
        let found = root.ancestors().find_map(|top| Some((top, repository::git_dir(top)?)));
        let Some((top, git_dir)) = found else {
            return Self::at_top(Repository::default());
        };
        let mut rules = Self::at_top(Repository::open(top, git_dir, warnings));
        let mut folder = top.to_owned();
        for name in root.strip_prefix(top).into_iter().flatten() {
            rules.read_gitignore(&folder, warnings);
            let spelt = rules.repository.spelt(name.as_encoded_bytes());
            rules.prefix.extend(spelt.iter().chain(b"/"));
            folder.push(name);
        }
        rules
    }

    /// Takes account of the `.git` in this folder.
    pub(super) fn enter_repository(&mut self, folder: &Path, warnings: &mut Vec<String>) {
        let Some(git_dir) = repository::git_dir(folder).filter(|it| it.join("HEAD").is_file())
        else {
            return;
        };
        // To git, a folder whose files the outer repository tracks is an ordinary one.
        if !self.repository.tracks_within(&self.prefix) {
            *self = Self::at_top(Repository::open(folder, git_dir, warnings));
        }
    }

    pub(super) fn read_gitignore(&mut self, folder: &Path, warnings: &mut Vec<String>) {
        let file = folder.join(".gitignore");
        // Git follows no link to a `.gitignore`.
        if !self.is_ignored && !file.is_symlink() {
            let patterns = Patterns::parse(&repository::read(&file, warnings));
            self.files.push((self.prefix.len(), Arc::new(patterns)));
        }
    }

    fn matches(&self, path: &[u8], is_folder: bool) -> bool {
        let case = self.repository.case;
        let own = self.files.iter().rev().map(|(start, patterns)| (*start, &**patterns));
        self.is_ignored
            || own
                .chain([(0, &self.repository.excludes)])
                .find_map(|(start, patterns)| patterns.ignores(&path[start..], is_folder, case))
                .unwrap_or(false)
    }

    pub(super) fn keeps_file(&self, name: &[u8]) -> bool {
        let name: &[u8] = &self.repository.spelt(name);
        let path = [&self.prefix, name].concat();
        !self.matches(&path, false) || self.repository.tracks(&path)
    }

    /// The rules for a subfolder, unless git would not look into it.
    pub(super) fn within(&self, name: &[u8]) -> Option<Self> {
        let name: &[u8] = &self.repository.spelt(name);
        let prefix = [&self.prefix, name, b"/"].concat();
        let path = &prefix[..prefix.len() - 1];
        let is_ignored = self.matches(path, true);
        // A submodule is tracked under its folder's own path.
        if is_ignored && !self.repository.tracks_within(&prefix) && !self.repository.tracks(path) {
            return None;
        }
        Some(Self {
            repository: self.repository.clone(),
            prefix,
            files: self.files.clone(),
            is_ignored,
        })
    }
}
