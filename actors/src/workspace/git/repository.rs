//! What holds for a whole repository: its settings, its excludes and its tracked files.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gix_ignore::glob::pattern::Case;
use unicode_normalization::UnicodeNormalization;

use super::config::{self, Config};
use super::index;
use super::patterns::Patterns;

/// Git passes over a larger list of patterns too.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// The default stands for no repository, where only `.gitignore` files count.
#[derive(Default)]
pub(super) struct Repository {
    git_dir: Option<PathBuf>,
    hash_bytes: usize,
    pub case: Case,
    /// On macOS, git composes the accents of a name before it matches or tracks it.
    composes: bool,
    pub excludes: Patterns,
    /// Sorted, and in lower case if case is ignored. It is read only once a pattern has matched.
    tracked: OnceLock<Vec<Vec<u8>>>,
}

/// One of git's files. It is empty if it is missing, or is a pipe or a device, which might not end.
pub(super) fn read(file: &Path, warnings: &mut Vec<String>) -> Vec<u8> {
    let bytes = file.metadata().and_then(|metadata| match metadata.len() {
        _ if !metadata.is_file() => Ok(Vec::new()),
        ..MAX_FILE_BYTES => std::fs::read(file),
        _ => Err(ErrorKind::FileTooLarge.into()),
    });
    bytes.unwrap_or_else(|error| {
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            warnings.push(format!("the ignore rules of {file:?} are not applied: {error}"));
        }
        Vec::new()
    })
}

/// What follows `label` in a file of one line, such as `HEAD`.
pub(super) fn pointer(file: &Path, label: &str) -> Option<String> {
    let text = String::from_utf8(read(file, &mut Vec::new())).ok()?;
    Some(text.strip_prefix(label)?.trim().to_owned()).filter(|target| !target.is_empty())
}

/// Where git keeps the state of the work tree `top`, if it is one.
pub(super) fn git_dir(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if dot_git.is_dir() { Some(dot_git) } else { Some(top.join(pointer(&dot_git, "gitdir:")?)) }
}

impl Repository {
    pub(super) fn open(top: &Path, git_dir: PathBuf, warnings: &mut Vec<String>) -> Self {
        // Worktrees share their settings and their excludes.
        let shared = git_dir.join(pointer(&git_dir.join("commondir"), "").unwrap_or_default());
        let config = Config::read(&git_dir, &shared, warnings);
        let excludes_file = match config.get("core.excludesfile") {
            Some(path) => config::expand(path).map(|path| top.join(path)),
            None => config::user_file("ignore"),
        };
        let lists: Vec<_> = (excludes_file.into_iter().chain([shared.join("info/exclude")]))
            .map(|file| Patterns::parse(&read(&file, warnings)))
            .collect();
        Self {
            git_dir: Some(git_dir),
            hash_bytes: if config.get("extensions.objectformat") == Some("sha256") {
                32
            } else {
                20
            },
            case: if config.is_on("core.ignorecase") { Case::Fold } else { Case::Sensitive },
            composes: cfg!(target_os = "macos") && config.is_on("core.precomposeunicode"),
            excludes: Patterns::join(lists),
            tracked: OnceLock::new(),
        }
    }

    /// A name on disk, as git spells it.
    pub(super) fn spelt<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        if self.composes
            && let Ok(text) = std::str::from_utf8(name)
        {
            return Cow::Owned(text.nfc().collect::<String>().into_bytes());
        }
        Cow::Borrowed(name)
    }

    fn folded(&self, mut path: Vec<u8>) -> Vec<u8> {
        if self.case == Case::Fold {
            path.make_ascii_lowercase();
        }
        path
    }

    /// What follows `start` in the first tracked path that begins with it.
    fn tracked_after(&self, start: &[u8]) -> Option<&[u8]> {
        let tracked = self.tracked.get_or_init(|| {
            // If the index cannot be read, more is ignored, and never less.
            let paths = self.git_dir.as_ref().and_then(|it| index::paths(it, self.hash_bytes));
            let mut paths: Vec<_> = paths.into_iter().flatten().map(|it| self.folded(it)).collect();
            paths.sort_unstable();
            paths
        });
        let start = self.folded(start.to_owned());
        tracked.get(tracked.partition_point(|path| *path < start))?.strip_prefix(&start[..])
    }

    pub(super) fn tracks(&self, path: &[u8]) -> bool {
        self.tracked_after(path).is_some_and(<[u8]>::is_empty)
    }

    /// `prefix` ends in a `/`.
    pub(super) fn tracks_within(&self, prefix: &[u8]) -> bool {
        self.tracked_after(prefix).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::{Patterns, Repository};
    use crate::workspace::git::Rules;

    #[test]
    fn a_composed_pattern_ignores_a_decomposed_name_only_where_git_composes_names() {
        for composes in [false, true] {
            let excludes = Patterns::parse("caf\u{e9}".as_bytes());
            let rules = Rules::at_top(Repository { composes, excludes, ..Repository::default() });
            let name = "cafe\u{301}".as_bytes();
            assert_eq!([!rules.keeps_file(name), rules.within(name).is_none()], [composes; 2]);
        }
    }
}
