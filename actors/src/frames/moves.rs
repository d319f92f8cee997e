//! Following a note to a file that was both moved and edited.
//!
//! The log has no file's text, so a written note keeps a *sketch*: the smallest hashes of its file's
//! lines, which are a fair sample of them. When its path is gone, a file that has half of the sample
//! is taken for the same one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use annal_events::event::{FrameBody, Node, NodeKind};
use itertools::Itertools;

use super::FrameState;
use super::query::{self, PathFrame, Tree};
use super::view::{self, FrameHeader, VIEW};
use crate::Result;
use crate::workspace::source::{self, Source};
use crate::workspace::{Site, site, walk};

const SKETCH_LINES: usize = 32;
/// A shorter line, such as a brace, is in every file.
const LEAST_BYTES: usize = 8;
/// How many files are read in the search for one.
const MAX_TRIED: usize = 64;

fn line_hashes(root: &Path, path: &str) -> BTreeSet<u32> {
    let Ok(Source::Text { text, .. }) = source::read(root, path) else { return BTreeSet::new() };
    let lines = text.lines().map(str::trim).filter(|line| line.len() >= LEAST_BYTES);
    lines.map(|line| crc32fast::hash(line.as_bytes())).collect()
}

pub(super) fn sketch(root: &Path, path: &str) -> Vec<u32> {
    line_hashes(root, path).into_iter().take(SKETCH_LINES).collect()
}

/// How many lines of a sketch a file has, if that is half of them.
fn likeness(sketch: &[u32], lines: &BTreeSet<u32>) -> Option<usize> {
    let held = sketch.iter().filter(|hash| lines.contains(hash)).count();
    (held > 0 && 2 * held >= sketch.len()).then_some(held)
}

/// The file that is most like the one that a frame was written for.
pub(super) fn successor(site: &Site, store: &Path, frame: &FrameBody) -> Result<Option<String>> {
    if frame.sketch.is_empty() {
        return Ok(None);
    }
    let ((folder, name), extension) = (site::split(&frame.path), site::extension(&frame.path));
    let files = walk::files(site, store)?.files.into_iter();
    let files = files.filter(|file| site::extension(&file.path) == extension);
    let likeliest = files.k_smallest_by_key(MAX_TRIED, |file| {
        let (own_folder, own_name) = site::split(&file.path);
        (own_name != name, own_folder != folder, file.size.abs_diff(frame.node.size))
    });
    let alike = likeliest.filter_map(|file| {
        Some((likeness(&frame.sketch, &line_hashes(&site.root, &file.path))?, file.path))
    });
    Ok(alike.min_by_key(|(held, _)| Reverse(*held)).map(|(_, path)| path))
}

/// The notes whose files are gone, newest first, each with its sketch.
pub(super) struct Orphans(Vec<(FrameHeader, Vec<u32>)>);

impl Orphans {
    pub(super) fn of(tree: &Tree<'_, '_>) -> Result<Self> {
        let mut orphans = Vec::new();
        for row in tree.views.table(&VIEW)?.scan(&view::sketched(tree.project))?.rev() {
            let header: FrameHeader = row?.value()?;
            if tree.has(&header)
                && tree.lacks(&header.path)
                && !tree.views.log().has_left_out(header.subject)
            {
                let sketch = query::body(tree.views, header.subject)?.sketch;
                orphans.push((header, sketch));
            }
        }
        Ok(Self(orphans))
    }

    /// [`Tree::frames_at`], and for each slot that this leaves empty, a note that follows its file here.
    pub(super) fn frames_at(
        &self,
        tree: &Tree<'_, '_>,
        path: &str,
        live: Option<&Node>,
    ) -> Result<Vec<PathFrame>> {
        let mut frames = tree.frames_at(path, live)?;
        if !self.0.is_empty() && live.is_some_and(|node| node.kind == NodeKind::Text) {
            let lines = line_hashes(tree.root.as_ref(), path);
            for (header, _) in self.0.iter().filter(|it| likeness(&it.1, &lines).is_some()) {
                if frames.iter().all(|frame| frame.header.slot() != header.slot()) {
                    let (header, state) = (header.clone(), FrameState::Stale);
                    frames.push(PathFrame { header, state, is_head: true });
                }
            }
        }
        Ok(frames)
    }
}
