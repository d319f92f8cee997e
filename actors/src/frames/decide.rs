//! Command + views → events, or a refusal.

use std::collections::{BTreeMap, BTreeSet};

use annal_events::event::{
    ErasedFrames, FrameBody, FrameLinks, Node, NodeKind, Nothing, Outcome, Retraction, TreeChanges,
    TreeId, TreeRoot,
};
use annal_events::{Event, EventId, Moment, Views};
use jiff::Timestamp;

use super::query::{self, PathFrame, Tree};
use super::view::{self, ErasureRow, VIEW};
use super::{ConfirmFrame, Destination, FrameState, OUTLINE, Scanned};
use crate::command::Decision;
use crate::counts::stored_counts;
use crate::workspace::site::{self, ROOT};
use crate::workspace::walk::Listing;
use crate::{Access, Error, Result};

pub(super) type Changes = Vec<(String, Option<Node>)>;

/// How many files a scan finds new, edited or gone, and how many of those are gone.
#[derive(Default)]
pub(super) struct ScanCounts {
    pub changed: u64,
    pub removed: u64,
}

stored_counts!(ScanCounts { changed = 0, removed = 1 });

/// What has to change for the stored tree to be `nodes`. A `thorough` look also finds a file that an
/// older release took for another kind, which does not show in the ids of the folders above it.
pub(super) fn difference(
    tree: &Tree<'_, '_>,
    nodes: &BTreeMap<String, Node>,
    is_thorough: bool,
) -> Result<(Changes, ScanCounts)> {
    if !is_thorough && tree.node(ROOT)?.as_ref() == nodes.get(ROOT) {
        return Ok((Vec::new(), ScanCounts::default()));
    }
    // A folder that has kept its id has kept all that is in it.
    let mut old = BTreeMap::from_iter(tree.node(ROOT)?.map(|root| (ROOT.to_owned(), root)));
    let (mut unread, is_file) =
        (vec![ROOT.to_owned()], |node: &Node| node.kind != NodeKind::Folder);
    while let Some(folder) = unread.pop() {
        for (path, node) in tree.children(&folder)? {
            unread.extend(
                (!is_file(&node) && (is_thorough || nodes.get(&path) != Some(&node)))
                    .then(|| path.clone()),
            );
            old.insert(path, node);
        }
    }
    let (mut changes, mut changed, mut touched) = (Vec::new(), 0, BTreeSet::from([ROOT]));
    for (path, node) in nodes {
        if (is_thorough || path == ROOT || touched.contains(site::split(path).0))
            && old.remove(path) != Some(*node)
        {
            changed += u64::from(is_file(node));
            touched.extend((!is_file(node)).then_some(path.as_str()));
            changes.push((path.clone(), Some(*node)));
        }
    }
    let removed = old.values().filter(|node| is_file(node)).count() as u64;
    changes.extend(old.into_keys().map(|path| (path, None)));
    Ok((changes, ScanCounts { changed: changed + removed, removed }))
}

pub(super) fn scan(
    views: &Views<'_>,
    access: &Access,
    root: &str,
    listing: &Listing,
    moment: Moment,
) -> Result<Decision> {
    let stored = Tree::of(views, access.project(), root)?;
    // A release that reads files differently trusts no older stamp, and so reads them all.
    let files = listing.nodes.values().filter(|node| node.kind != NodeKind::Folder).count();
    let (changes, counts) = difference(&stored, &listing.nodes, listing.hashed == files as u64)?;
    let mut events = Vec::new();
    let tree = stored.id.unwrap_or_else(|| {
        events.push(Event::TreeStarted(Nothing {}, Some(Box::new(TreeRoot { root: root.into() }))));
        moment.event(0)
    });
    let changed = |chunk: &[_]| {
        Event::TreeChanged(TreeId { tree }, Some(Box::new(TreeChanges { changes: chunk.to_vec() })))
    };
    events.extend(changes.chunks(1024).map(changed));
    let root_id = listing.nodes.get(ROOT).map(|root| root.id).unwrap_or_default();
    let mut counts = counts.as_counts();
    counts.push(files as u64);
    counts.extend(root_id.as_bytes().as_chunks().0.iter().copied().map(u64::from_be_bytes));
    Ok(Decision {
        partition: access.project().map(str::to_owned),
        events,
        outcome: Outcome { events: Vec::new(), counts },
        about: Vec::new(),
    })
}

/// After its [`ScanCounts`], a scan's outcome has the number of files, and the root's id in four
/// parts. One that release 0.1 stored has neither, and leaves those of the present scan.
pub(super) fn read_scan(outcome: &Outcome, scanned: &mut Scanned) -> Result<()> {
    let ScanCounts { changed, removed } = ScanCounts::from_counts(&outcome.counts)?;
    scanned.changed = changed;
    scanned.removed = removed;
    if let [_, _, files, a, b, c, d] = outcome.counts[..] {
        let mut root_id = [0; 32];
        root_id.copy_from_slice([a, b, c, d].map(u64::to_be_bytes).as_flattened());
        scanned.files = files;
        scanned.root = root_id.into();
    }
    Ok(())
}

pub(crate) fn added(
    project: Option<String>,
    links: FrameLinks,
    mut body: FrameBody,
    moment: Moment,
) -> Decision {
    if body.created == Timestamp::default() {
        body.created = moment.now;
    }
    let (events, subject) = (vec![Event::FrameAdded(links, Some(Box::new(body)))], moment.event(0));
    Decision {
        partition: project,
        events,
        outcome: Outcome { events: vec![subject], counts: Vec::new() },
        about: vec![subject],
    }
}

pub(super) fn put(access: &Access, body: FrameBody, moment: Moment) -> Decision {
    added(access.project().map(str::to_owned), FrameLinks::default(), body, moment)
}

pub(super) fn retract(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    let (asked, table) = (query::find(views, access, id)?.subject, views.table(&VIEW)?);
    let (content, mut same) = (query::body(views, asked)?.content, BTreeSet::from([asked]));
    let mut confirmations = Vec::new();
    for row in table.scan(&view::erasure_rows())? {
        let row = row?;
        if let [source] = row.value::<ErasureRow>()?.sources[..] {
            confirmations.push([row.last_event()?, source]);
        }
    }
    // They are in the log's order: back to the first note, and then on to each that confirms it.
    for pair in confirmations.iter().rev().chain(&confirmations) {
        if let [new] = Vec::from_iter(pair.iter().filter(|it| !same.contains(it)))[..]
            && query::body(views, *new)?.content == content
        {
            same.insert(*new);
        }
    }
    let mut events = Vec::new();
    for frame in same {
        let path = query::body(views, frame)?.path;
        let series = view::series_with(table, access.project(), &path, frame)?;
        if series.iter().any(|it| it.subject == frame && !it.is_retracted) {
            events.push(Event::FrameRetracted(Retraction { frame, series: series[0].subject }));
        }
    }
    Ok(Decision {
        partition: access.project().map(str::to_owned),
        events,
        outcome: Outcome { events: vec![asked], counts: Vec::new() },
        about: vec![asked],
    })
}

/// The new frame is made from the old one, so erasing that erases both. Nothing is written if the
/// head says the same already.
pub(super) fn confirm(
    views: &Views<'_>,
    access: &Access,
    ConfirmFrame { id, destination }: &ConfirmFrame,
    moment: Moment,
) -> Result<Decision> {
    let (header, project) = (query::find(views, access, id)?, access.project().map(str::to_owned));
    let old = query::body(views, header.subject)?;
    if old.provider.as_deref() == Some(OUTLINE) {
        return Err(Error::invalid(format!(
            "frame {id} is an outline, which is made from its file"
        ))
        .with_hint("confirm a note; the next scan that outlines replaces this one"));
    }
    let Destination { root, path, node, sketch, .. } = destination.clone();
    let frames = Tree::of(views, access.project(), &root)?.frames_at(&path, Some(&node))?;
    let is_head =
        |it: &&PathFrame| it.state == FrameState::Fresh && it.header.slot() == header.slot();
    if let Some(head) = frames.iter().find(is_head).map(|frame| &frame.header)
        && head.path == path
        && query::body(views, head.subject)?.content == old.content
    {
        let outcome = Outcome { events: vec![head.subject], counts: Vec::new() };
        return Ok(Decision { partition: project, outcome, ..Decision::default() });
    }
    let links = FrameLinks { sources: vec![header.subject], ..FrameLinks::default() };
    let body = FrameBody {
        id: uuid::Uuid::now_v7().to_string(),
        path,
        node,
        root: project.is_none().then_some(root),
        sketch,
        usage: None,
        created: moment.now,
        ..old
    };
    Ok(added(project, links, body, moment))
}

/// What erasing a frame takes: it, and the folders' frames that were made from it, all the way up.
pub(crate) fn to_erase(views: &Views<'_>, access: &Access, id: &str) -> Result<ErasedFrames> {
    let asked = query::find(views, access, id)?.subject;
    let (table, mut paths) = (views.table(&VIEW)?, BTreeMap::new());
    let own = query::body(views, asked)?;
    for row in table.scan(&view::erasure_rows())? {
        let row = row?;
        let (frame, erasure_row): (_, ErasureRow) = (row.last_event()?, row.value()?);
        let may_hold_it = erasure_row.has_unknown_sources
            && erasure_row.path != own.path
            && site::is_within(&own.path, &erasure_row.path);
        if frame == asked
            || may_hold_it
                && query::body(views, frame)?.frame_type == own.frame_type
                && views.log().project_at(frame.position())?.as_deref() == access.project()
            || erasure_row.sources.iter().any(|source| paths.contains_key(source))
        {
            paths.insert(frame, erasure_row.path);
        }
    }
    let mut series = BTreeSet::<EventId>::new();
    for (&frame, path) in &paths {
        let headers = view::series_with(table, access.project(), path, frame)?;
        let heir = headers.iter().find(|header| !paths.contains_key(&header.subject));
        series.extend(headers.first().into_iter().chain(heir).map(|header| header.subject));
    }
    Ok(ErasedFrames { frames: paths.into_keys().collect(), series: series.into_iter().collect() })
}
