//! Which scanned node a request is about.

use std::path::Path;

use annal_events::Views;
use annal_events::event::Node;

use super::query::Tree;
use crate::workspace::{Site, Target, walk};
use crate::{Access, Result};

/// The scanned node that a new frame would be about.
#[derive(Debug, Clone, Default)]
pub struct Destination {
    pub(super) root: String,
    pub(super) path: String,
    pub(super) node: Node,
    pub(super) sketch: Vec<u32>,
    /// Whether there has been a scan, and the disk still has that node. If not, one has to come first.
    pub is_current: bool,
}

pub(crate) fn scanned(tree: &Tree<'_, '_>, site: &Site, target: &Target) -> Result<(String, Node)> {
    match target {
        Target::Node(id) => tree.by_node_id(*id),
        Target::Path(given) => {
            let path = site.resolve(given)?;
            tree.node(&path)?
                .map(|node| (path.clone(), node))
                .ok_or_else(|| site.not_in_tree(&path))
        }
    }
}

pub fn destination(
    views: &Views<'_>,
    access: &Access,
    site: &Site,
    store: &Path,
    target: &Target,
) -> Result<Destination> {
    let root = site.name()?;
    let tree = Tree::of(views, access.project(), root)?;
    if let (None, Target::Path(given)) = (tree.id, target) {
        return Ok(Destination { path: site.resolve(given)?, ..Destination::default() });
    }
    let (path, node) = scanned(&tree, site, target)?;
    let is_current = walk::live_node(site, store, &path)?.is_some_and(|live| live.id == node.id);
    let sketch = if is_current { super::moves::sketch(&site.root, &path) } else { Vec::new() };
    Ok(Destination { root: root.into(), path, node, sketch, is_current })
}
