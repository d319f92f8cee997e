//! A workspace on disk, and how its paths are spelt in a tree.

use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::{Error, ErrorCode, Result};

/// The path of the workspace itself.
pub(crate) const ROOT: &str = ".";

/// A workspace as the actors need it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Site {
    /// Canonical.
    pub root: PathBuf,
    /// Patterns to leave out, besides git's.
    pub ignore: Vec<String>,
    /// A file to leave out as well, such as a server's tokens. Canonical.
    #[serde(skip)]
    pub private_file: Option<PathBuf>,
    /// A context has code only if its request asks for a scan or for paths.
    #[serde(skip)]
    pub code_on_request: bool,
}

/// A path's folder and its last part. The root has no folder.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((if path == ROOT { "" } else { ROOT }, path))
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder == ROOT { name.into() } else { format!("{folder}/{name}") }
}

pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    folder == ROOT
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// What follows the last dot of a file's name, in lower case. It is empty if there is no dot.
pub(crate) fn extension(path: &str) -> String {
    split(path).1.rsplit_once('.').map_or(String::new(), |(_, end)| end.to_ascii_lowercase())
}

/// A relative path with `/` between its parts and in Unicode's composed form, so that it is the
/// same on every system. `None` if it leads out, or has a name that is not plain text.
pub(crate) fn normalise(relative: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for component in relative.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(parts.pop()?),
            Component::Normal(name) => {
                parts.push(name.to_str().filter(|name| !name.contains(char::is_control))?)
            }
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    let path = if parts.is_empty() { ROOT.into() } else { parts.join("/") };
    Some(if path.is_ascii() { path } else { path.nfc().collect() })
}

/// Where a tree's path is on disk, whose names may be in another normal form.
pub(crate) fn on_disk(root: &Path, path: &str) -> PathBuf {
    let step = |folder: PathBuf, name: &str| {
        let plain = folder.join(name);
        if name.is_ascii() || plain.symlink_metadata().is_ok() {
            return plain;
        }
        let is_it = |entry: &std::fs::DirEntry| {
            entry.file_name().to_str().is_some_and(|own| own.nfc().eq(name.chars()))
        };
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .find(is_it)
            .map_or(plain, |entry| entry.path())
    };
    path.split('/').filter(|name| *name != ROOT).fold(root.to_owned(), step)
}

impl Site {
    pub(crate) fn name(&self) -> Result<&str> {
        self.root.to_str().ok_or_else(|| {
            Error::invalid("the workspace's path is not UTF-8")
                .with_hint("rename the folder, or use another workspace")
        })
    }

    /// As a user would type it: on Windows, without the `\\?\` of a canonical path.
    fn shown_root(&self) -> String {
        dunce::simplified(&self.root).display().to_string()
    }

    /// Refuses a root that holds far more than a project, before it is read without being asked for.
    pub fn check_crawlable(&self) -> Result<()> {
        self.check_against(std::env::home_dir().and_then(|home| home.canonicalize().ok()))
    }

    fn check_against(&self, home: Option<PathBuf>) -> Result<()> {
        let what = match home {
            _ if self.root.parent().is_none() => "the root of the file system",
            Some(home) if home == self.root => "your home folder",
            Some(home) if home.starts_with(&self.root) => "a folder that holds your home folder",
            _ => return Ok(()),
        };
        let root = self.shown_root();
        Err(Error::invalid(format!("the workspace {root} is {what}, so it is not read unasked"))
            .with_hint("work in a project's folder"))
    }

    pub fn has(&self, path: &str) -> bool {
        on_disk(&self.root, path).symlink_metadata().is_ok()
    }

    /// The tree's spelling of a path that is absolute, or relative to the workspace.
    pub fn resolve(&self, given: &Path) -> Result<String> {
        let relative = if given.is_absolute() {
            // It may reach the workspace through a symlink, and its end may no longer exist.
            let root = given
                .ancestors()
                .filter(|folder| folder.canonicalize().is_ok_and(|real| real == self.root))
                .last();
            root.and_then(|root| given.strip_prefix(root).ok())
        } else {
            Some(given)
        };
        // It may also leave the workspace and come back, or enter it through a link to a subfolder.
        let real =
            || normalise(self.root.join(given).canonicalize().ok()?.strip_prefix(&self.root).ok()?);
        relative.and_then(normalise).or_else(real).ok_or_else(|| {
            Error::new(
                ErrorCode::PathNotInTree,
                format!("{} is outside the workspace", given.display()),
            )
            .suggest(crate::Hint::GivePathWithin(self.shown_root()))
        })
    }

    /// A path as every checkout spells it, if it is in this one.
    pub(crate) fn portable(&self, given: &Path) -> PathBuf {
        self.resolve(given).map_or_else(|_| given.into(), PathBuf::from)
    }

    pub(crate) fn not_in_tree(&self, path: &str) -> Error {
        let hint = match self.has(path) {
            true => crate::Hint::ScanNewFile,
            false => crate::Hint::CheckPathOrScan,
        };
        Error::new(ErrorCode::PathNotInTree, format!("{path} is not in the scanned tree"))
            .suggest(hint)
    }
}

#[cfg(test)]
mod tests {
    use super::Site;

    #[test]
    fn a_home_folder_and_those_above_it_are_not_crawlable() {
        let refusal = |root: &str| {
            let site = Site { root: root.into(), ..Site::default() };
            site.check_against(Some("/home/ann".into())).err().map(|error| error.to_string())
        };
        for (root, why) in [("/", "the root of"), ("/home", "holds your"), ("/home/ann", "is your")]
        {
            assert!(refusal(root).is_some_and(|refusal| refusal.contains(why)), "{root}");
        }
        assert_eq!([refusal("/home/ann/shop"), refusal("/home/an")], [None, None]);
    }
}
