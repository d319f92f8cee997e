//! Which frames a context should have.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use annal_events::event::{FrameBody, FramePart, Why};
use annal_events::{EventId, Hash, Views};

use super::FrameState;
use super::query::{self, PathFrame, Tree};
use super::view::{self, Series, VIEW};
use crate::index::text::{self, Change, Corpus, Document, Facts, Query, Searcher};
use crate::workspace::{Site, Target, walk};
use crate::{Access, Result};

pub(crate) static CORPUS: Corpus = Corpus { name: "frames", changes, document };

/// How many paths a query brings in, and how many matches are looked at to find them.
const MAX_PATHS: usize = 12;
const MAX_MATCHES: usize = 200;
/// Matches far weaker than the best are noise.
const WEAKEST_SHARE: f64 = 0.3;

fn changes(views: &Views<'_>, after: EventId, limit: usize) -> Result<Vec<Change>> {
    let first = view::changes().event(EventId::from_bits(after.to_bits() + 1));
    let mut changes = Vec::new();
    for row in views.table(&VIEW)?.between(&first, &view::changes())?.take(limit) {
        let row = row?;
        let event = row.last_event()?;
        changes.extend(row.value::<Vec<EventId>>()?.into_iter().map(|first| (event, first)));
    }
    Ok(changes)
}

fn document(views: &Views<'_>, subject: EventId) -> Result<Option<Document>> {
    let Some(Series { project, newest, .. }) = views.table(&VIEW)?.get(&view::series(subject))?
    else {
        return Ok(None);
    };
    let frame = query::body(views, newest)?;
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

/// What the frames offer to one context.
#[derive(Default)]
pub(crate) struct Notes {
    pub notes: Vec<Note>,
    /// The places, among the paths that were asked for, of those that have no frame.
    pub bare_paths: Vec<u64>,
}

/// For each type, the fresh head, or else the newest frame.
fn best_of_each_type(mut frames: Vec<PathFrame>) -> Vec<PathFrame> {
    frames.sort_by_key(|frame| frame.state);
    let mut types = HashSet::new();
    frames.retain(|frame| types.insert(frame.header.frame_type.clone()));
    frames
}

fn part(frame: &PathFrame, path: &str, lines: Vec<Range<u64>>) -> FramePart {
    FramePart {
        frame: frame.header.subject,
        stale: frame.state != FrameState::Fresh,
        missing: frame.state == FrameState::Missing,
        renamed_to: (frame.header.path != path).then(|| path.into()),
        lines,
    }
}

/// The lines of a long note that a query is about, with its opening. None means all of it.
fn excerpt(content: &str, query: &str) -> Vec<Range<u64>> {
    const WHOLE: usize = 40;
    if content.lines().nth(WHOLE).is_none() {
        return Vec::new();
    }
    let overlap = text::overlap_with(query);
    let mut scored: Vec<_> = (0u64..)
        .zip(content.lines())
        .map(|(number, line)| (overlap(line), number))
        .filter(|(score, _)| *score > 0)
        .collect();
    scored.sort_by_key(|&(score, number)| (std::cmp::Reverse(score), number));
    let chosen: BTreeSet<_> =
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

/// Finds where in a tree a frame's file is, even if it has been renamed.
#[derive(Default)]
struct RenameFinder {
    /// Read at the first frame whose own path is gone.
    by_content: Option<HashMap<Hash, String>>,
}

impl RenameFinder {
    fn of(&mut self, tree: &Tree<'_, '_>, frame: &FrameBody) -> Result<Option<String>> {
        if tree.node(&frame.path)?.is_some() {
            return Ok(Some(frame.path.clone()));
        }
        let paths = match &mut self.by_content {
            Some(paths) => paths,
            unread => unread
                .insert(tree.all()?.into_iter().map(|(path, node)| (node.content, path)).collect()),
        };
        Ok(paths.get(&frame.node.content).cloned())
    }
}

/// The frames of `paths`, then those that the query finds for files that are in the tree.
pub(crate) fn notes(
    views: &Views<'_>,
    access: &Access,
    site: &Site,
    store: &Path,
    paths: &[PathBuf],
    query: Option<(&Searcher<'_>, &str)>,
) -> Result<Notes> {
    let tree = Tree::of(views, access.project(), site.name()?)?;
    let (mut notes, mut bare_paths, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (place, path) in (0..).zip(paths) {
        let (path, _, frames) = query::locate(&tree, site, store, &Target::Path(path.clone()))?;
        bare_paths.extend(frames.is_empty().then_some(place));
        let frames =
            best_of_each_type(frames).into_iter().filter(|frame| seen.insert(frame.header.subject));
        notes.extend(
            frames.map(|frame| Note { part: part(&frame, &path, Vec::new()), why: Why::Asked }),
        );
    }
    let Some((searcher, text)) = query.filter(|_| tree.id.is_some()) else {
        return Ok(Notes { notes, bare_paths });
    };

    let mut matches = searcher.matches(
        views,
        &Query { text: Some(text), visible_projects: vec![tree.project], labels: &[], unread: &[] },
        Some,
    )?;
    matches.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then(b.facts.subject.cmp(&a.facts.subject))
    });
    let (asked, mut best) = (notes.len(), None);
    let (mut renames, mut texts) = (RenameFinder::default(), HashSet::new());
    for found in matches.iter().take(MAX_MATCHES) {
        if notes.len() >= asked + MAX_PATHS
            || best.is_some_and(|best: f64| found.score < best * WEAKEST_SHARE)
        {
            break;
        }
        let series = views.table(&VIEW)?.get(&view::series(found.facts.subject))?;
        let Some(Series { newest, .. }) = series else { continue };
        let matched = query::body(views, newest)?;
        let Some(path) = renames.of(&tree, &matched)? else { continue };
        let Some(live) = walk::live_node(site, store, &path)? else { continue };
        let mut frames = tree.frames_at(&path, Some(&live))?;
        // Without a project, the match may be about another workspace's file of that name.
        if frames.iter().all(|frame| frame.header.subject != newest) {
            continue;
        }
        frames.retain(|frame| frame.header.frame_type == matched.frame_type);
        let Some(served) = best_of_each_type(frames).pop() else { continue };
        let content = query::body(views, served.header.subject)?.content;
        // Copies of a file would say the same thing several times.
        if seen.insert(served.header.subject) && texts.insert((live.content, Hash::of(&content))) {
            best.get_or_insert(found.score);
            notes.push(Note {
                part: part(&served, &path, excerpt(&content, text)),
                why: Why::Matched((found.score * 100.0).round() as u64),
            });
        }
    }
    Ok(Notes { notes, bare_paths })
}
