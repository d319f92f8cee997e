//! Going through a workspace's folders. Listings, scans, freshness checks and watches all come
//! through here, so they share one set of ignore rules.

use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::SystemTime;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::Rules;
use super::site::{self, ROOT, Site};
use super::stamps::Stamp;
use crate::{Error, Result};

/// A regular file that is not ignored.
#[derive(Debug, Clone)]
pub(crate) struct File {
    /// As a tree spells it.
    pub path: String,
    pub size: u64,
    pub stamp: Option<Stamp>,
}

#[derive(Default)]
pub(crate) struct FileList {
    /// In the order of their paths.
    pub files: Vec<File>,
    /// Every folder that was entered, empty ones too.
    pub folders: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

struct Folder {
    on_disk: PathBuf,
    path: String,
    rules: Rules,
}

struct Crawler<'a> {
    root: &'a Path,
    store: Option<PathBuf>,
    /// Those of `annal.toml`, which hold for tracked files too.
    patterns: Gitignore,
    private_file: Option<&'a Path>,
    started: SystemTime,
}

pub(super) fn left_out(path: &Path, problem: impl std::fmt::Display) -> String {
    format!("{path:?} is left out: {problem}")
}

fn own_patterns(site: &Site) -> Result<Gitignore> {
    let bad_pattern = |error| {
        Error::invalid(format!("`ignore` in annal.toml: {error}"))
            .with_hint("write each pattern as in a .gitignore file")
    };
    let mut patterns = GitignoreBuilder::new(&site.root);
    for pattern in &site.ignore {
        patterns.add_line(None, pattern).map_err(bad_pattern)?;
    }
    patterns.build().map_err(bad_pattern)
}

/// The files at or within `wanted`. It starts at the root whatever is wanted, so that the same rules
/// apply, but enters only the folders on the way.
pub(super) fn crawl(site: &Site, store: &Path, wanted: &str) -> Result<FileList> {
    site.root.read_dir().map_err(|error| Error::from(error).at(site.root.display()))?;
    let store = store.canonicalize().ok();
    if store.as_ref() == Some(&site.root) {
        return Err(Error::invalid("the workspace is the store's own folder")
            .with_hint("keep the store elsewhere, or in a subfolder"));
    }
    let crawler = Crawler {
        private_file: site.private_file.as_deref(),
        root: &site.root,
        store,
        patterns: own_patterns(site)?,
        started: SystemTime::now(),
    };
    let mut list = FileList::default();
    let rules = Rules::around(&site.root, &mut list.warnings);
    let mut reached = vec![Folder { on_disk: site.root.clone(), path: ROOT.into(), rules }];
    for name in wanted.split('/').filter(|name| *name != ROOT) {
        // A file that is only on the way is not wanted.
        list.files.clear();
        reached =
            reached.into_iter().flat_map(|it| crawler.enter(it, Some(name), &mut list)).collect();
    }
    if !reached.is_empty() {
        let (report, reports) = mpsc::channel();
        rayon::in_place_scope(|scope| crawler.spread(reached, scope, &report));
        for mut part in reports.try_iter() {
            list.files.append(&mut part.files);
            list.folders.append(&mut part.folders);
            list.warnings.append(&mut part.warnings);
        }
    }
    list.files.sort_by(|one, other| one.path.cmp(&other.path));
    list.drop_twins();
    list.warnings.sort();
    list.warnings.dedup();
    Ok(list)
}

impl FileList {
    fn drop_twins(&mut self) {
        let pairs = self.files.windows(2).filter(|pair| pair[0].path == pair[1].path);
        let twins: Vec<_> = pairs.map(|pair| pair[0].path.clone()).collect();
        self.files.retain(|file| twins.binary_search(&file.path).is_err());
        let problem = "two files have that name in different Unicode forms";
        self.warnings.extend(twins.iter().map(|path| left_out(path.as_ref(), problem)));
    }
}

impl Crawler<'_> {
    fn spread<'s>(
        &'s self,
        folders: Vec<Folder>,
        scope: &rayon::Scope<'s>,
        report: &'s mpsc::Sender<FileList>,
    ) {
        for folder in folders {
            scope.spawn(move |scope| {
                let mut part = FileList::default();
                self.spread(self.enter(folder, None, &mut part), scope, report);
                // Sorted runs leave little to do to the last sort, which has only one thread.
                part.files.sort_unstable_by(|one, other| one.path.cmp(&other.path));
                // The receiver outlives the scope.
                let _ = report.send(part);
            });
        }
    }

    /// Lists a folder's files and returns its subfolders: all of them, or the one named `only`.
    fn enter(&self, mut folder: Folder, only: Option<&str>, list: &mut FileList) -> Vec<Folder> {
        let named = |entry: DirEntry| (entry.file_name(), entry);
        let entries: io::Result<Vec<(OsString, DirEntry)>> =
            folder.on_disk.read_dir().and_then(|all| all.map(|entry| entry.map(named)).collect());
        let entries = entries.unwrap_or_else(|error| {
            self.warn(&folder.on_disk, &error, list);
            Vec::new()
        });
        // In any case, since the file system may not tell them apart.
        let has = |wanted: &str| entries.iter().any(|(name, _)| name.eq_ignore_ascii_case(wanted));
        if folder.path != ROOT && has(".git") {
            folder.rules.enter_repository(&folder.on_disk, &mut list.warnings);
        }
        if has(".gitignore") {
            folder.rules.read_gitignore(&folder.on_disk, &mut list.warnings);
        }
        let mut subfolders = Vec::new();
        for (name, entry) in &entries {
            let is_wanted = |only: &str| {
                name == only
                    || !name.is_ascii() && site::normalise(name.as_ref()).as_deref() == Some(only)
            };
            if name != ".git" && only.is_none_or(is_wanted) {
                match self.look_at(&folder, name, entry, list) {
                    Ok(subfolder) => subfolders.extend(subfolder),
                    Err(error) => self.warn(&entry.path(), &error, list),
                }
            }
        }
        list.folders.push(folder.on_disk);
        subfolders
    }

    /// Lists a file, or returns a subfolder.
    fn look_at(
        &self,
        folder: &Folder,
        name: &OsString,
        entry: &DirEntry,
        list: &mut FileList,
    ) -> io::Result<Option<Folder>> {
        let kind = entry.file_type()?;
        if !self.patterns.is_empty()
            && self.patterns.matched(entry.path(), kind.is_dir()).is_ignore()
            || self
                .private_file
                .is_some_and(|file| file.file_name() == Some(name) && file == entry.path())
        {
            return Ok(None);
        }
        let path = || {
            site::normalise(name.as_ref())
                .map(|name| site::join(&folder.path, &name))
                .ok_or_else(|| io::Error::other("its name is not plain UTF-8 text"))
        };
        if kind.is_file() && folder.rules.keeps_file(name.as_encoded_bytes()) {
            let path = path()?;
            let metadata = entry.metadata()?;
            let stamp = Stamp::of(&metadata, self.started);
            list.files.push(File { path, size: metadata.len(), stamp });
        } else if kind.is_dir()
            && Some(entry.path()) != self.store
            && let Some(rules) = folder.rules.within(name.as_encoded_bytes())
        {
            return Ok(Some(Folder { on_disk: entry.path(), path: path()?, rules }));
        }
        Ok(None)
    }

    /// What has gone in the meantime is no trouble.
    fn warn(&self, path: &Path, error: &io::Error, list: &mut FileList) {
        if error.kind() != io::ErrorKind::NotFound {
            list.warnings.push(left_out(path.strip_prefix(self.root).unwrap_or(path), error));
        }
    }
}
