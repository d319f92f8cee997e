//! Which frames a context should have.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annal_events::event::{FramePart, NodeKind, Why};
use annal_events::{EventId, Views};

use super::query::{self, Bearing, Tree};
use super::view::{self, VIEW};
use super::{FrameState, Site, Target, walk};
use crate::search::{self, Change, Corpus, Document, Facts, Query, Searcher};
use crate::{Access, Result};

pub(crate) static CORPUS: Corpus = Corpus { name: "frames", changes, document };

/// How many paths a query brings in, and how many matches are looked at to find them.
const MAX_PATHS: usize = 12;
const MAX_MATCHES: usize = 200;
/// Matches far weaker than the best are noise.
const WEAKEST_SHARE: f64 = 0.3;

fn changes(views: &Views<'_>, after: EventId, limit: usize) -> Result<Vec<Change>> {
    let first = view::frames().event(EventId::from_bits(after.to_bits() + 1));
    let rows = views.table(&VIEW)?.between(&first, &view::frames())?.take(limit);
    rows.map(|row| Ok(row?.last_event().map(|subject| (subject, subject))?)).collect()
}

fn document(views: &Views<'_>, subject: EventId) -> Result<Option<Document>> {
    let Some(project) =
        views.table(&VIEW)?.get::<Option<String>>(&view::frames().event(subject))?
    else {
        return Ok(None);
    };
    let frame = query::body(views, subject)?;
    // What a file is called, and how its note opens, say most about it.
    let opening = frame.content.lines().next().unwrap_or_default();
    let texts = [&*frame.path, &frame.path, opening, &frame.content];
    Ok(Some(Document::new(project.as_deref(), Facts { subject, ..Facts::default() }, texts, &[])))
}

/// A frame that a context could have.
pub(crate) struct Note {
    pub part: FramePart,
    pub why: Why,
}

/// For each type, the fresh head, or else the newest frame.
fn best_of_each_type(mut frames: Vec<Bearing>) -> Vec<Bearing> {
    frames.sort_by_key(|frame| frame.state);
    let mut types = HashSet::new();
    frames.retain(|frame| types.insert(frame.slip.frame_type.clone()));
    frames
}

fn part(frame: &Bearing, path: &str, lines: Vec<Range<u64>>) -> FramePart {
    FramePart {
        frame: frame.slip.subject,
        stale: frame.state != FrameState::Fresh,
        missing: frame.state == FrameState::Missing,
        renamed_to: (frame.slip.path != path).then(|| path.into()),
        lines,
    }
}

/// The lines of a long note that a query is about, with its opening. None means all of it.
fn excerpt(content: &str, query: &str) -> Vec<Range<u64>> {
    const WHOLE: usize = 40;
    if content.lines().nth(WHOLE).is_none() {
        return Vec::new();
    }
    let overlap = search::overlap_with(query);
    let mut scored: Vec<_> = (0u64..)
        .zip(content.lines())
        .map(|(number, line)| (overlap(line), number))
        .filter(|(score, _)| *score > 0)
        .collect();
    scored.sort_by_key(|&(score, number)| (std::cmp::Reverse(score), number));
    let chosen: std::collections::BTreeSet<_> =
        scored.into_iter().take(WHOLE / 2).map(|(_, number)| number).chain(0..6).collect();
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for number in chosen {
        match ranges.last_mut() {
            Some(last) if last.end == number => last.end += 1,
            _ => ranges.push(number..number + 1),
        }
    }
    ranges
}

/// The frames of `paths`, then those that the query finds for files that are in the tree.
pub(crate) fn notes(
    views: &Views<'_>,
    access: &Access,
    site: &Site,
    store: &Path,
    paths: &[PathBuf],
    query: Option<(&Searcher<'_>, &str)>,
) -> Result<Vec<Note>> {
    let tree = Tree::of(views, access.project(), site.name()?)?;
    let (mut notes, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        let (path, _, frames) = query::locate(&tree, site, store, &Target::Path(path.clone()))?;
        let frames =
            best_of_each_type(frames).into_iter().filter(|frame| seen.insert(frame.slip.subject));
        notes.extend(
            frames.map(|frame| Note { part: part(&frame, &path, Vec::new()), why: Why::Asked }),
        );
    }
    let Some((searcher, text)) = query.filter(|_| tree.id.is_some()) else {
        return Ok(notes);
    };

    let mut matches = searcher.matches(
        views,
        &Query { text: Some(text), homes: vec![tree.project], labels: &[] },
        &|_| true,
    )?;
    matches.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then(b.facts.subject.cmp(&a.facts.subject))
    });
    let (asked, mut best, mut whole_tree) = (notes.len(), None, None);
    for found in matches.iter().take(MAX_MATCHES) {
        if notes.len() >= asked + MAX_PATHS
            || best.is_some_and(|best: f64| found.score < best * WEAKEST_SHARE)
        {
            break;
        }
        let frame = query::body(views, found.facts.subject)?;
        let path = match tree.node(&frame.path)? {
            Some(_) => Some(frame.path),
            None => {
                let nodes = match &mut whole_tree {
                    Some(nodes) => nodes,
                    unread => unread.insert(tree.all()?),
                };
                nodes
                    .iter()
                    .find(|(_, node)| node.content == frame.node.content)
                    .map(|(path, _)| path.clone())
            }
        };
        let Some(path) = path else {
            continue;
        };
        // Only the frame that would be served for the path counts: an older one's words are history.
        let serves = |node: Option<_>| -> Result<_> {
            let frames = best_of_each_type(tree.bearing_on(&path, node.as_ref())?);
            Ok(frames.into_iter().find(|frame| {
                frame.slip.subject == found.facts.subject && frame.state != FrameState::Missing
            }))
        };
        // Judging a folder takes a walk, which its history is not worth.
        if frame.node.kind == NodeKind::Folder && serves(tree.node(&path)?)?.is_none() {
            continue;
        }
        if let Some(served) = serves(walk::live_node(site, store, &path)?)?
            .filter(|served| seen.insert(served.slip.subject))
        {
            best.get_or_insert(found.score);
            notes.push(Note {
                part: part(&served, &path, excerpt(&frame.content, text)),
                why: Why::Matched((found.score * 100.0).round() as u64),
            });
        }
    }
    Ok(notes)
}
