//! Command + views → events, or a refusal.

use std::collections::BTreeMap;

use annal_events::event::{
    FrameBody, FrameLinks, Node, NodeKind, Nothing, Outcome, TreeChanges, TreeId, TreeRoot,
};
use annal_events::{Event, Moment, Transaction, Views};
use jiff::Timestamp;

use super::query::{self, Tree};
use super::site::ROOT;
use super::view::{self, VIEW};
use super::{FinishJob, ImportFrames, ImportedFrame};
use crate::command::Decision;
use crate::{Access, Error, ErrorCode, Result, queue};

pub(super) type Changes = Vec<(String, Option<Node>)>;

/// What has to change for the stored tree to be `nodes`, and how many files change and go by that.
pub(super) fn difference(
    tree: &Tree<'_, '_>,
    nodes: &BTreeMap<String, Node>,
) -> Result<(Changes, [u64; 2])> {
    if tree.node(ROOT)?.as_ref() == nodes.get(ROOT) {
        return Ok((Vec::new(), [0, 0]));
    }
    let mut old: BTreeMap<_, _> = tree.all()?.into_iter().collect();
    let is_file = |node: &Node| node.kind != NodeKind::Folder;
    let (mut changes, mut changed) = (Vec::new(), 0);
    for (path, node) in nodes {
        if old.remove(path) != Some(*node) {
            changed += u64::from(is_file(node));
            changes.push((path.clone(), Some(*node)));
        }
    }
    let removed = old.values().filter(|node| is_file(node)).count() as u64;
    changes.extend(old.into_keys().map(|path| (path, None)));
    Ok((changes, [changed + removed, removed]))
}

pub(super) fn scan(
    views: &Views<'_>,
    access: &Access,
    root: &str,
    nodes: &BTreeMap<String, Node>,
    moment: Moment,
) -> Result<Decision> {
    let stored = Tree::of(views, access.project(), root)?;
    let (changes, counts) = difference(&stored, nodes)?;
    let mut events = Vec::new();
    let tree = stored.id.unwrap_or_else(|| {
        events.push(Event::TreeStarted(Nothing {}, Some(Box::new(TreeRoot { root: root.into() }))));
        moment.event(0)
    });
    let changed = |chunk: &[_]| {
        Event::TreeChanged(TreeId { tree }, Some(Box::new(TreeChanges { changes: chunk.to_vec() })))
    };
    events.extend(changes.chunks(1024).map(changed));
    let outcome = Outcome { events: Vec::new(), counts: counts.into() };
    Ok(Decision {
        project: access.project().map(str::to_owned),
        events,
        outcome,
        about: Vec::new(),
    })
}

fn added(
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
        project,
        events,
        outcome: Outcome { events: vec![subject], counts: Vec::new() },
        about: vec![subject],
    }
}

pub(super) fn put(access: &Access, body: FrameBody, moment: Moment) -> Decision {
    added(access.project().map(str::to_owned), FrameLinks::default(), body, moment)
}

/// The frame's event also completes its job, so a crash cannot leave one without the other. A
/// worker that has lost its claim is refused, so a job never gets a second frame.
pub(super) fn finish(views: &Views<'_>, finish: &FinishJob, moment: Moment) -> Result<Decision> {
    let project = queue::check_claim(views, finish.links.job.unwrap_or_default(), finish.claim)?;
    Ok(added(project, finish.links.clone(), finish.body.clone(), moment))
}

impl ImportFrames {
    /// Refuses whatever the import of this frame would refuse.
    pub fn check(&self, views: &Views<'_>, access: &Access, frame: &ImportedFrame) -> Result<()> {
        self.new_body(views, access, frame).map(drop)
    }

    /// Nothing, if the project has the frame already.
    fn new_body(
        &self,
        views: &Views<'_>,
        access: &Access,
        frame: &ImportedFrame,
    ) -> Result<Option<FrameBody>> {
        let body =
            frame.to_body(self, access, &Tree::of(views, access.project(), self.site.name()?)?)?;
        let Some(known) = views.table(&VIEW)?.get(&view::by_id(access.project(), &body.id))? else {
            return Ok(Some(body));
        };
        let known = query::body(views, known)?;
        if (&known.path, &known.content) != (&body.path, &body.content) {
            let message = format!("frame {} exists, with another path or content", body.id);
            return Err(Error::new(ErrorCode::AlreadyExists, message)
                .with_hint("frames never change; leave `frame_id` out to add a new one"));
        }
        Ok(None)
    }
}

pub(super) fn import(
    txn: &mut Transaction<'_>,
    access: &Access,
    import: &ImportFrames,
) -> Result<Decision> {
    let mut created = 0;
    for frame in &import.frames {
        if let Some(body) = import.new_body(txn.views(), access, frame)? {
            created += 1;
            let Decision { project, events, .. } = put(access, body, txn.moment());
            txn.append(access.name(), project.as_deref(), events)?;
        }
    }
    Ok(Decision::counted(
        access,
        vec![created, 0, import.frames.len() as u64 - created],
        Vec::new(),
    ))
}
