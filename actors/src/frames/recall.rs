//! Which frames a context should have.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use annal_events::event::{FrameBody, FramePart, Node, Why};
use annal_events::{EventId, Hash, Views};
use itertools::Itertools;

use super::FrameState;
use super::moves::{self, Orphans};
use super::query::{self, PathFrame, Tree};
use super::view::{self, Series, VIEW};
use crate::index::text::{self, Change, Corpus, Facts, Filter, Item, Searcher};
use crate::workspace::{Site, walk};
use crate::{Access, Result};

pub(crate) static CORPUS: Corpus = Corpus { name: "frames", changes, item };

/// The name of the provider, and of the writer, that outlines files without a model.
pub const OUTLINE: &str = "outline";

/// How many versions of a file a search knows the notes on.
const MAX_VERSIONS: usize = 16;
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

fn item(views: &Views<'_>, subject: EventId) -> Result<Option<Item>> {
    let Some(Series { project, newest, .. }) = views.table(&VIEW)?.get(&view::series(subject))?
    else {
        return Ok(None);
    };
    let frame = query::body(views, newest)?;
    // Another branch or worktree may have the content that an earlier frame is about.
    let series = view::series_with(views.table(&VIEW)?, project.as_deref(), &frame.path, newest)?;
    let heads = series
        .iter()
        .filter(|it| !it.is_retracted)
        .sorted_by_key(|it| Reverse((it.created, it.subject)))
        .unique_by(|it| it.content);
    let notes = heads.take(MAX_VERSIONS).map(|head| Ok(query::body(views, head.subject)?.content));
    let notes: Vec<String> = notes.collect::<Result<_>>()?;
    let Some(latest) = notes.first() else { return Ok(None) };
    // What a file is called, and how its note opens, say most about it.
    let opening = latest.lines().next().unwrap_or_default();
    let lines = notes.iter().flat_map(|note| note.lines()).unique();
    let texts = [&*frame.path, &frame.path, opening].into_iter().chain(lines);
    let (facts, keywords) =
        (Facts { subject, ..Facts::default() }, texts.map(String::from).collect());
    Ok(Some(Item { partition: project, facts, keywords, ..Item::default() }))
}

/// A frame that a context could have.
pub(crate) struct Note {
    pub part: FramePart,
    pub why: Why,
    /// Where its file is now.
    pub path: String,
    pub body: FrameBody,
}

impl Note {
    pub(crate) fn is_outline(&self) -> bool {
        self.body.provider.as_deref() == Some(OUTLINE)
    }
}

/// For each type and origin, the fresh head, or else the newest frame.
fn best_of_each_type(mut frames: Vec<PathFrame>) -> Vec<PathFrame> {
    frames.sort_by_key(|frame| frame.state);
    let mut types = HashSet::new();
    frames.retain(|frame| types.insert(frame.header.slot()));
    frames
}

fn note(views: &Views<'_>, frame: &PathFrame, path: &str, why: Why) -> Result<Note> {
    let part = FramePart {
        frame: frame.header.subject,
        stale: frame.state != FrameState::Fresh,
        missing: frame.state == FrameState::Missing,
        renamed_to: (frame.header.path != path).then(|| path.into()),
        lines: Vec::new(),
    };
    Ok(Note { body: query::body(views, part.frame)?, part, why, path: path.into() })
}

/// The frames of one workspace, judged against its files.
pub(crate) struct Notes<'a, 't> {
    tree: Tree<'a, 't>,
    site: &'a Site,
    store: &'a Path,
    /// Both are read when they are first needed.
    paths_by_content: OnceCell<Result<HashMap<Hash, String>>>,
    orphans: OnceCell<Result<Orphans>>,
}

impl<'a, 't> Notes<'a, 't> {
    pub(crate) fn of(
        views: &'a Views<'t>,
        access: &'a Access,
        site: &'a Site,
        store: &'a Path,
    ) -> Result<Self> {
        let tree = Tree::of(views, access.project(), site.name()?)?;
        Ok(Self { tree, site, store, paths_by_content: OnceCell::new(), orphans: OnceCell::new() })
    }

    /// Where a frame's file is now, and what is there.
    pub(super) fn place_of(&self, frame: &FrameBody) -> Result<Option<(String, Node)>> {
        let live = |path: String| {
            Result::Ok(walk::live_node(self.site, self.store, &path)?.map(|node| (path, node)))
        };
        if !self.tree.lacks(&frame.path) {
            return live(frame.path.clone());
        }
        let paths = self.paths_by_content.get_or_init(|| {
            Ok(self.tree.all()?.into_iter().map(|(path, node)| (node.content, path)).collect())
        });
        match paths.as_ref().map_err(Clone::clone)?.get(&frame.node.content) {
            Some(path) if !self.tree.lacks(path) => live(path.clone()),
            _ => moves::successor(self.site, self.store, frame)?.map_or(Ok(None), live),
        }
    }

    fn frames_at(&self, path: &str, live: Option<&Node>) -> Result<Vec<PathFrame>> {
        let orphans = self.orphans.get_or_init(|| Orphans::of(&self.tree));
        let mut frames =
            orphans.as_ref().map_err(Clone::clone)?.frames_at(&self.tree, path, live)?;
        frames.retain(|frame| !self.tree.views.log().has_left_out(frame.header.subject));
        Ok(frames)
    }

    /// The best frame of each type at a path of the tree, where the disk has `live`.
    pub(crate) fn at(&self, path: &str, live: Option<&Node>, why: Why) -> Result<Vec<Note>> {
        let frames = best_of_each_type(self.frames_at(path, live)?);
        frames.iter().map(|frame| note(self.tree.views, frame, path, why)).collect()
    }

    /// Those that a query finds for files of the workspace, best first.
    pub(crate) fn matching(
        &self,
        searcher: &Searcher<'_>,
        text: &str,
        with_outlines: bool,
    ) -> Result<Vec<Note>> {
        let (views, mut notes) = (self.tree.views, Vec::new());
        let filter = Filter { labels: &[], weigh: &|_| Some(1.0), unread: &[] };
        let (overlap, mut best, mut tried) = (text::overlap_with(text), None, 0);
        let mut texts = HashSet::new();
        for found in searcher.rank_by_words(views, &filter, text)? {
            if notes.len() >= MAX_PATHS
                || tried >= MAX_MATCHES
                || best.is_some_and(|best: f64| found.score < best * WEAKEST_SHARE)
            {
                break;
            }
            let series = views.table(&VIEW)?.get(&view::series(found.subject))?;
            let Some(Series { newest, .. }) = series else { continue };
            if views.log().has_left_out(newest) {
                continue;
            }
            let matched = query::body(views, newest)?;
            if !with_outlines && matched.provider.as_deref() == Some(OUTLINE) {
                continue;
            }
            tried += 1;
            let Some((path, live)) = self.place_of(&matched)? else { continue };
            let mut frames = self.frames_at(&path, Some(&live))?;
            // Without a project, the match may be about another workspace's file of that name.
            if matched.root.as_ref().is_some_and(|root| root != self.tree.root)
                && frames.iter().all(|frame| frame.header.subject != newest)
            {
                continue;
            }
            frames.retain(|PathFrame { header, .. }| {
                header.frame_type == matched.frame_type
                    && header.origin.as_deref() == matched.origin()
            });
            let Some(served) = best_of_each_type(frames).pop() else { continue };
            let note =
                note(views, &served, &path, Why::Matched((found.score * 100.0).round() as u64))?;
            // The match may be in a frame on other content, and copies of a file would repeat each other.
            if overlap(&format!("{} {}", matched.path, note.body.content)) > 0
                && texts.insert((live.content, Hash::of(&note.body.content)))
            {
                best.get_or_insert(found.score);
                notes.push(note);
            }
        }
        Ok(notes)
    }
}
