//! From the files on disk to a Merkle tree. Scans, freshness checks and watches all walk through
//! here, so they share one set of ignore rules.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::SystemTime;

use annal_events::Hash;
use annal_events::event::{Node, NodeKind};
use ignore::gitignore::GitignoreBuilder;
use ignore::{DirEntry, WalkBuilder, WalkState};

use super::classify;
use super::site::{self, ROOT, Site};
use super::stamps::{Stamp, Stamps};
use crate::{Error, Result};

/// A workspace, or a folder of it, as it is on disk.
#[derive(Default)]
pub(crate) struct Listing {
    /// By path. As in git, a folder with no file in it has no node.
    pub nodes: BTreeMap<String, Node>,
    /// Every folder that was entered, empty ones too.
    pub folders: Vec<PathBuf>,
    pub warnings: Vec<String>,
    /// How many files had to be read.
    pub hashed: u64,
    /// If they are worth saving.
    pub stamps: Option<Stamps>,
}

enum Seen {
    File { path: String, node: Node, stamp: Option<Stamp>, was_read: bool },
    Folder(PathBuf),
    Warning(String),
}

pub(crate) fn file_node(path: &str, contents: &classify::Contents) -> Node {
    let id = Hash::of_parts([b"file", path.as_bytes(), contents.hash.as_bytes()]);
    Node {
        id,
        content: contents.hash,
        kind: classify::kind(path, &contents.head),
        size: contents.size,
    }
}

/// `children` are in the order of their names.
fn folder_node(path: &str, children: &BTreeMap<String, Node>) -> Node {
    let ids = children.values().map(|child| &child.id.as_bytes()[..]);
    let contents =
        children.iter().flat_map(|(name, child)| [name.as_bytes(), child.content.as_bytes()]);
    Node {
        id: Hash::of_parts([&b"folder"[..], path.as_bytes()].into_iter().chain(ids)),
        content: Hash::of_parts([&b"folder"[..]].into_iter().chain(contents)),
        kind: NodeKind::Folder,
        size: children.values().map(|child| child.size).sum(),
    }
}

fn walker(site: &Site, store: &Path, folder: &str) -> Result<WalkBuilder> {
    let bad_pattern = |error| {
        Error::invalid(format!("`ignore` in annal.toml: {error}"))
            .with_hint("write each pattern as in a .gitignore file")
    };
    let mut patterns = GitignoreBuilder::new(&site.root);
    for pattern in &site.ignore {
        patterns.add_line(None, pattern).map_err(bad_pattern)?;
    }
    let patterns = patterns.build().map_err(bad_pattern)?;
    let (store, wanted) = (store.canonicalize().ok(), site::on_disk(&site.root, folder));
    let in_repository = site.root.ancestors().any(|folder| folder.join(".git").exists());

    // It starts at the root whatever folder is wanted, so that the same rules apply.
    let mut walker = WalkBuilder::new(&site.root);
    walker
        .hidden(false)
        .ignore(false)
        .parents(in_repository)
        .require_git(in_repository)
        .git_global(in_repository);
    walker.current_dir(&site.root).filter_entry(move |entry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        (path.starts_with(&wanted) || is_folder && wanted.starts_with(path))
            && entry.file_name() != ".git"
            && Some(path) != store.as_deref()
            && !patterns.matched(path, is_folder).is_ignore()
    });
    Ok(walker)
}

fn look_at(entry: &DirEntry, root: &Path, stamps: &Stamps, started: SystemTime) -> Option<Seen> {
    let (kind, relative) = (entry.file_type()?, entry.path().strip_prefix(root).ok()?);
    let warning = |problem: &dyn std::fmt::Display| {
        Some(Seen::Warning(format!("{relative:?} is left out: {problem}")))
    };
    let Some(path) = site::normalise(relative) else {
        return warning(&"its name is not plain UTF-8 text");
    };
    if kind.is_dir() {
        return Some(Seen::Folder(entry.path().to_owned()));
    }
    if !kind.is_file() {
        return None;
    }
    // The stamp is taken before the read, so a write during the read spoils it.
    let stamp = entry.metadata().ok().and_then(|metadata| Stamp::of(&metadata, started));
    if let Some(&(_, node)) = stamps.known.get(&path).filter(|(known, _)| Some(*known) == stamp) {
        return Some(Seen::File { path, node, stamp, was_read: false });
    }
    match classify::read(entry.path()) {
        Ok(contents) => {
            Some(Seen::File { node: file_node(&path, &contents), path, stamp, was_read: true })
        }
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
        Err(error) => warning(&error),
    }
}

/// Lists what is at `folder`, which may also be a file, and all that is in it.
pub(crate) fn walk(site: &Site, store: &Path, folder: &str) -> Result<Listing> {
    site.root.read_dir().map_err(|error| Error::from(error).at(site.root.display()))?;
    if store.canonicalize().is_ok_and(|store| store == site.root) {
        return Err(Error::invalid("the workspace is the store's own folder")
            .with_hint("keep the store elsewhere, or in a subfolder"));
    }
    let (mut old, started) = (Stamps::new(store, &site.root), SystemTime::now());
    // One file is read sooner than all the stamps are.
    if site::on_disk(&site.root, folder).is_dir() {
        old = old.load();
    }
    let (report, reports) = mpsc::channel();
    walker(site, store, folder)?.build_parallel().run(|| {
        let (report, old) = (report.clone(), &old);
        Box::new(move |entry| {
            let seen = entry.map_or_else(
                |error| Some(Seen::Warning(error.to_string())),
                |entry| look_at(&entry, &site.root, old, started),
            );
            let next = if matches!(seen, Some(Seen::Warning(_))) {
                WalkState::Skip
            } else {
                WalkState::Continue
            };
            if seen.is_some_and(|seen| report.send(seen).is_err()) { WalkState::Quit } else { next }
        })
    });
    drop(report);

    let (mut listing, reports) = (Listing::default(), Vec::from_iter(reports));
    // An outdated stamp never matches again, so only a new one is worth saving them for.
    let is_news = |seen: &Seen| matches!(seen, Seen::File { stamp: Some(_), was_read: true, .. });
    listing.stamps =
        (folder == ROOT && reports.iter().any(is_news)).then(|| Stamps::new(store, &site.root));
    let mut children = BTreeMap::<String, BTreeMap<String, Node>>::new();
    let mut clashes = Vec::new();
    for seen in reports {
        match seen {
            Seen::File { path, node, stamp, was_read } => {
                listing.hashed += u64::from(was_read);
                if let Some((stamps, stamp)) = listing.stamps.as_mut().zip(stamp) {
                    stamps.known.insert(path.clone(), (stamp, node));
                }
                let (parent, name) = site::split(&path);
                if children.entry(parent.into()).or_default().insert(name.into(), node).is_some() {
                    clashes.push(path);
                }
            }
            Seen::Folder(path) => listing.folders.push(path),
            Seen::Warning(warning) => listing.warnings.push(warning),
        }
    }
    for path in clashes {
        let (parent, name) = site::split(&path);
        children.entry(parent.into()).or_default().remove(name);
        listing.warnings.push(format!(
            "{path:?} is left out: two files have that name in different Unicode forms"
        ));
    }
    listing.warnings.sort();

    // A folder's path sorts before those within it, so from the end each is complete when reached.
    let mut top = children.remove(ROOT).unwrap_or_default();
    while let Some((path, inside)) = children.pop_last() {
        let (parent, name) = site::split(&path);
        let siblings =
            if parent == ROOT { &mut top } else { children.entry(parent.into()).or_default() };
        siblings.insert(name.into(), folder_node(&path, &inside));
        listing
            .nodes
            .extend(inside.into_iter().map(|(name, node)| (site::join(&path, &name), node)));
    }
    listing.nodes.insert(ROOT.into(), folder_node(ROOT, &top));
    listing.nodes.extend(top);
    if folder != ROOT {
        listing.nodes.retain(|path, _| site::is_within(path, folder));
    }
    Ok(listing)
}

/// What a scan would find at a path now. So one that has come to be ignored has no node.
pub(crate) fn live_node(site: &Site, store: &Path, path: &str) -> Result<Option<Node>> {
    Ok(walk(site, store, path)?.nodes.remove(path))
}
