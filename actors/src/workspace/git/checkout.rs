//! Which branch is checked out, and by whom.

use std::path::{Path, PathBuf};

use super::config::Config;
use super::repository::{git_dir, pointer, read};

/// A git work tree.
pub struct Checkout {
    git_dir: PathBuf,
    /// The git folder that it has in common with the other worktrees.
    shared: PathBuf,
}

impl Checkout {
    /// The one that a folder is in.
    pub fn around(folder: &Path) -> Option<Self> {
        let git_dir = folder.ancestors().find_map(git_dir)?;
        let shared = git_dir.join(pointer(&git_dir.join("commondir"), "").unwrap_or_default());
        Some(Self { git_dir, shared })
    }

    /// None if its head is detached, or if git keeps its references in a table that only git reads.
    pub fn branch(&self) -> Option<String> {
        pointer(&self.git_dir.join("HEAD"), "ref: refs/heads/").filter(|name| name != ".invalid")
    }

    /// Its branch, unless that is the one that work is merged into.
    pub fn side_branch(&self) -> Option<String> {
        let origin = self.shared.join("refs/remotes/origin/HEAD");
        self.branch().filter(|branch| {
            !Self::is_trunk(branch)
                && pointer(&origin, "ref: refs/remotes/origin/").as_ref() != Some(branch)
        })
    }

    /// Whether a branch has a usual name for the one that work is merged into.
    pub fn is_trunk(branch: &str) -> bool {
        ["main", "master", "trunk"].contains(&branch)
    }

    /// The commit that its branch is at.
    pub fn commit(&self) -> Option<String> {
        let name = format!("refs/heads/{}", self.branch()?);
        pointer(&self.shared.join(&name), "").or_else(|| {
            let packed = self.packed_refs();
            Some(packed.lines().find_map(|it| it.strip_suffix(&name)?.strip_suffix(' '))?.into())
        })
    }

    fn packed_refs(&self) -> String {
        String::from_utf8_lossy(&read(&self.shared.join("packed-refs"), &mut Vec::new())).into()
    }

    /// The names of its local branches.
    pub fn branches(&self) -> Vec<String> {
        let packed = self.packed_refs();
        let packed = packed.lines().filter_map(|line| line.split_once(" refs/heads/"));
        let heads = self.shared.join("refs/heads");
        let loose = ignore::WalkBuilder::new(&heads).standard_filters(false).build().flatten();
        let loose = loose.filter(|entry| entry.path().is_file()).filter_map(|entry| {
            Some(entry.path().strip_prefix(&heads).ok()?.to_str()?.replace('\\', "/"))
        });
        packed.map(|(_, name)| name.to_owned()).chain(loose).collect()
    }

    /// The name that git would put on a commit.
    pub fn user_name(&self) -> Option<String> {
        let config = Config::read(&self.git_dir, &self.shared, &mut Vec::new());
        config.get("user.name").map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned)
    }
}
