//! From the files on disk to a list of them, or to a Merkle tree.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use annal_events::Hash;
use annal_events::event::{Node, NodeKind};
use rayon::prelude::*;

use super::classify;
pub(crate) use super::crawl::{File, FileList};
use super::crawl::{crawl, left_out};
use super::site::{self, ROOT, Site};
use super::stamps::Stamps;
use crate::Result;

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

pub(crate) fn file_node(path: &str, contents: &classify::Contents) -> Node {
    let id = Hash::of_parts([b"file", path.as_bytes(), contents.hash.as_bytes()]);
    Node {
        id,
        content: contents.hash,
        kind: classify::kind(path, &classify::decode(&contents.head)),
        size: contents.size,
    }
}

/// `children` are in the order of their names.
fn folder_node(path: &str, children: &[(&str, Node)]) -> Node {
    let ids = children.iter().map(|(_, child)| &child.id.as_bytes()[..]);
    let contents =
        children.iter().flat_map(|(name, child)| [name.as_bytes(), child.content.as_bytes()]);
    Node {
        id: Hash::of_parts([&b"folder"[..], path.as_bytes()].into_iter().chain(ids)),
        content: Hash::of_parts([&b"folder"[..]].into_iter().chain(contents)),
        kind: NodeKind::Folder,
        size: children.iter().map(|(_, child)| child.size).sum(),
    }
}

/// The root, and the folders that these files are in.
fn folder_nodes(files: &[(String, Node)]) -> Vec<(String, Node)> {
    let mut children = BTreeMap::<&str, Vec<(&str, Node)>>::new();
    for siblings in files.chunk_by(|a, b| site::split(&a.0).0 == site::split(&b.0).0) {
        let named = siblings.iter().map(|(path, node)| (site::split(path).1, *node));
        children.entry(site::split(&siblings[0].0).0).or_default().extend(named);
    }
    // A folder's path sorts before those within it, so from the end each is complete when reached.
    let (mut top, mut folders) = (children.remove(ROOT).unwrap_or_default(), Vec::new());
    let mut close = |path: &str, mut inside: Vec<(&str, Node)>| {
        inside.sort_by_key(|child| child.0);
        let node = folder_node(path, &inside);
        folders.push((path.to_owned(), node));
        node
    };
    while let Some((path, inside)) = children.pop_last() {
        let (parent, name) = site::split(path);
        let siblings = if parent == ROOT { &mut top } else { children.entry(parent).or_default() };
        siblings.push((name, close(path, inside)));
    }
    close(ROOT, top);
    folders
}

/// Every file of the workspace that is not ignored. None of them is opened.
pub(crate) fn files(site: &Site, store: &Path) -> Result<FileList> {
    crawl(site, store, ROOT)
}

/// A file's node, and whether it had to be read. Its stamp was taken before, so a write during the
/// read spoils it.
fn node_of(file: &File, root: &Path, stamps: &Stamps) -> io::Result<(Node, bool)> {
    match stamps.known.get(&file.path) {
        Some(&(stamp, node)) if file.stamp == Some(stamp) => Ok((node, false)),
        _ => Ok((file_node(&file.path, &classify::read(root, &file.path)?), true)),
    }
}

/// Lists what is at `folder`, which may also be a file, and all that is in it.
pub(crate) fn walk(site: &Site, store: &Path, folder: &str) -> Result<Listing> {
    let load = || Stamps::new(store, &site.root).load();
    let (list, loaded) = rayon::join(|| crawl(site, store, folder), || (folder == ROOT).then(load));
    let FileList { files, folders, warnings } = list?;
    // One file is read sooner than all the stamps are.
    let old = loaded.or_else(|| files.iter().any(|file| file.path != folder).then(load));
    let old = old.unwrap_or_else(|| Stamps::new(store, &site.root));
    let nodes: Vec<_> = files.par_iter().map(|file| node_of(file, &site.root, &old)).collect();

    // An outdated stamp never matches again, so only a new one is worth saving them for.
    let has_news = (files.iter().zip(&nodes))
        .any(|(file, node)| file.stamp.is_some() && matches!(node, Ok((_, true))));
    let stamps = (folder == ROOT && has_news).then(|| Stamps::new(store, &site.root));
    let mut listing = Listing { folders, warnings, stamps, ..Listing::default() };
    let mut found = Vec::with_capacity(files.len());
    for (file, node) in files.into_iter().zip(nodes) {
        match node {
            Ok((node, was_read)) => {
                listing.hashed += u64::from(was_read);
                if let Some((stamps, stamp)) = listing.stamps.as_mut().zip(file.stamp) {
                    stamps.known.insert(file.path.clone(), (stamp, node));
                }
                found.push((file.path, node));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => listing.warnings.push(left_out(file.path.as_ref(), error)),
        }
    }
    listing.warnings.sort();
    found.extend(folder_nodes(&found));
    listing.nodes = found.into_iter().collect();
    if folder != ROOT {
        listing.nodes.retain(|path, _| site::is_within(path, folder));
    }
    Ok(listing)
}

/// What a scan would find at a path now. So one that has come to be ignored has no node.
pub(crate) fn live_node(site: &Site, store: &Path, path: &str) -> Result<Option<Node>> {
    Ok(walk(site, store, path)?.nodes.remove(path))
}
