//! How much of a workspace has frames.

use std::path::Path;

use annal_events::event::NodeKind;
use annal_events::{Hash, Views};
use serde::Serialize;

use super::query::Tree;
use super::{FrameState, Scanned, decide};
use crate::workspace::site::ROOT;
use crate::workspace::{Site, walk};
use crate::{Access, Result};

/// A workspace as it is on disk, beside its last scan and its frames.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TreeStatus {
    /// The NodeID of the whole workspace now.
    pub root: Hash,
    /// That of the last scan, if there has been one.
    pub scanned_root: Option<Hash>,
    /// How many files it has.
    pub files: u64,
    /// How many are new, edited or gone since the last scan.
    pub changed: u64,
    /// Of its text files.
    pub coverage: Coverage,
    /// Of its folders.
    pub folder_coverage: Coverage,
    /// How many files are binary or likely secrets, and so get no generated frame.
    pub excluded: u64,
    /// What was left out because it is unreadable or oddly named.
    pub warnings: Vec<String>,
}

/// Counts of files or folders by their best frame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Coverage {
    /// With a frame on their present content.
    pub fresh: u64,
    /// With frames on earlier content only.
    pub stale: u64,
    /// With no frame.
    pub none: u64,
}

pub fn status(views: &Views<'_>, access: &Access, site: &Site, store: &Path) -> Result<TreeStatus> {
    let tree = Tree::of(views, access.project(), site.name()?)?;
    let mut listing = walk::walk(site, store, ROOT)?;
    let Scanned { root, files, warnings, .. } = Scanned::of(&mut listing);
    let (_, decide::ScanCounts { changed, .. }) = decide::difference(&tree, &listing.nodes, false)?;
    let (mut coverage, mut folder_coverage, mut excluded) =
        (Coverage::default(), Coverage::default(), 0);
    for (path, node) in &listing.nodes {
        let counts = match node.kind {
            NodeKind::Text => &mut coverage,
            NodeKind::Folder => &mut folder_coverage,
            _ => {
                excluded += 1;
                continue;
            }
        };
        *match tree.frames_at(path, Some(node))?.iter().map(|frame| frame.state).min() {
            Some(FrameState::Fresh) => &mut counts.fresh,
            Some(_) => &mut counts.stale,
            None => &mut counts.none,
        } += 1;
    }
    Ok(TreeStatus {
        root,
        scanned_root: tree.node(ROOT)?.map(|node| node.id),
        files,
        changed,
        coverage,
        folder_coverage,
        excluded,
        warnings,
    })
}
