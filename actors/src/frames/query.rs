//! Reading trees and frames. Freshness is judged against the disk, not against the last scan.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use annal_events::event::{FrameBody, Node};
use annal_events::{EventId, Hash, Key, StoreError, Views};

use super::moves::Orphans;
use super::view::{self, FrameHeader, PathNode, VIEW};
use super::{
    DiffFrames, Frame, FrameDiff, FrameOrder, FramePage, FrameState, GetFrames, ListFrames,
    NodeFrames, Notes,
};
use crate::workspace::site::{self, ROOT};
use crate::workspace::{Site, Target, walk};
use crate::{Access, Error, ErrorCode, Hint, Result};

/// How many of the newest frames on the same content are looked at for a rename. Without a bound,
/// a tree with thousands of copies of one file would take quadratic time.
const MAX_ALIKE: usize = 64;

/// A workspace's tree as it was last scanned, and its project's frames.
///
/// Frames are never looked up outside exactly that project: a path means nothing in another.
pub(crate) struct Tree<'a, 't> {
    pub(crate) views: &'a Views<'t>,
    pub(crate) project: Option<&'a str>,
    pub(super) root: &'a str,
    pub(crate) id: Option<EventId>,
}

/// A frame that bears on a path.
pub(crate) struct PathFrame {
    pub header: FrameHeader,
    pub state: FrameState,
    pub is_head: bool,
}

impl<'a, 't> Tree<'a, 't> {
    pub(crate) fn of(
        views: &'a Views<'t>,
        project: Option<&'a str>,
        root: &'a str,
    ) -> Result<Self> {
        Ok(Self {
            views,
            project,
            root,
            id: views.table(&VIEW)?.get(&view::by_root(project, root))?,
        })
    }

    fn rows<V: serde::de::DeserializeOwned>(&self, prefix: Option<Key>) -> Result<Vec<V>> {
        prefix.map_or(Ok(Vec::new()), |prefix| {
            self.views.table(&VIEW)?.scan(&prefix)?.map(|row| Ok(row?.value()?)).collect()
        })
    }

    pub(crate) fn node(&self, path: &str) -> Result<Option<Node>> {
        Ok(self
            .rows::<PathNode>(self.id.map(|tree| view::node_at(tree, path)))?
            .pop()
            .map(|(_, node)| node))
    }

    pub(crate) fn all(&self) -> Result<Vec<PathNode>> {
        self.rows(self.id.map(view::nodes))
    }

    pub(crate) fn children(&self, folder: &str) -> Result<Vec<PathNode>> {
        let mut children: Vec<PathNode> =
            self.rows(self.id.map(|tree| view::nodes(tree).text(folder)))?;
        children.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(children)
    }

    /// A node that has a frame is found at once, and any other by reading through the tree.
    pub(crate) fn by_node_id(&self, id: Hash) -> Result<PathNode> {
        let framed = self.rows::<PathNode>(Some(view::by_node(self.project, id)))?.pop();
        let placed = match framed {
            // An imported frame does not know its node's size, and the tree does.
            Some((path, node)) => {
                let scanned = self.node(&path)?.filter(|scanned| scanned.id == id);
                Some((path, scanned.unwrap_or(node)))
            }
            None => self.all()?.into_iter().find(|(_, node)| node.id == id),
        };
        placed.ok_or_else(|| Error::new(ErrorCode::NodeNotFound, format!("node not found: {id}")))
    }

    /// Whether a frame is about a file of this workspace.
    pub(super) fn has(&self, header: &FrameHeader) -> bool {
        header.root.as_deref().is_none_or(|root| root == self.root)
    }

    /// Whether nothing is at a path on disk.
    pub(super) fn lacks(&self, path: &str) -> bool {
        site::on_disk(Path::new(self.root), path).symlink_metadata().is_err()
    }

    /// The frames that bear on a path whose content is now `live`, newest first: its own history,
    /// and for each type that has no fresh frame there, those on the same content at a path that is gone.
    pub(crate) fn frames_at(&self, path: &str, live: Option<&Node>) -> Result<Vec<PathFrame>> {
        let content = live.map(|node| node.content);
        let mut headers: Vec<FrameHeader> =
            self.rows(Some(view::by_path(self.project).text(path)))?;
        // Workspaces without a project have only their content in common.
        headers.retain(|header| {
            !header.is_retracted && (Some(header.content) == content || self.has(header))
        });
        let own_types: HashSet<_> = headers
            .iter()
            .filter(|header| Some(header.content) == content)
            .map(FrameHeader::slot)
            .collect();
        // All empty files are alike, and that says nothing of what they are for.
        if let Some(node) = live.filter(|node| node.size > 0) {
            let alike = view::by_content(self.project, node.content);
            for row in self.views.table(&VIEW)?.scan(&alike)?.rev().take(MAX_ALIKE) {
                let header: FrameHeader = row?.value()?;
                if header.path != path
                    && !header.is_retracted
                    && !own_types.contains(&header.slot())
                    && self.lacks(&header.path)
                {
                    headers.push(header);
                }
            }
        }
        headers.sort_by_key(|header| std::cmp::Reverse((header.created, header.subject)));

        let mut headed = HashSet::new();
        let found = |header: FrameHeader| PathFrame {
            is_head: headed.insert((header.content, header.slot())),
            state: FrameState::of(header.content, content),
            header,
        };
        Ok(headers.into_iter().map(found).collect())
    }

    /// The head of this type for exactly this content.
    pub(crate) fn head(
        &self,
        path: &str,
        node: &Node,
        frame_type: &str,
    ) -> Result<Option<EventId>> {
        // The usual case, which needs no search for a rename.
        let own: Vec<FrameHeader> = self.rows(Some(view::by_path(self.project).text(path)))?;
        let is_it = |header: &FrameHeader| {
            header.content == node.content
                && header.frame_type == frame_type
                && !header.is_retracted
        };
        if let Some(header) =
            own.into_iter().filter(is_it).max_by_key(|header| (header.created, header.subject))
        {
            return Ok(Some(header.subject));
        }
        Ok(self
            .frames_at(path, Some(node))?
            .into_iter()
            .find(|frame| is_it(&frame.header))
            .map(|frame| frame.header.subject))
    }

    fn frame(&self, found: &PathFrame, path: &str) -> Result<Frame> {
        Ok(Frame::new(
            body(self.views, found.header.subject)?,
            found.state,
            found.is_head,
            Some(path),
        ))
    }
}

pub(crate) fn body(views: &Views<'_>, subject: EventId) -> Result<FrameBody> {
    let gone = || StoreError::Damaged(format!("the payload of frame {subject} is gone"));
    Ok(views.log().payload(subject)?.ok_or_else(gone)?)
}

pub(crate) fn frame_id(views: &Views<'_>, subject: EventId) -> Result<String> {
    Ok(body(views, subject)?.id)
}

/// The frame with this id in exactly the request's project.
pub(crate) fn subject_of(views: &Views<'_>, access: &Access, id: &str) -> Result<Option<EventId>> {
    Ok(views.table(&VIEW)?.get(&view::by_id(access.project(), id))?)
}

/// A frame of the request's project that has not been erased.
pub(crate) fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<FrameHeader> {
    let subject = subject_of(views, access, id)?;
    let header = subject.map(|it| view::header(views.table(&VIEW)?, access.project(), it));
    let missing = || Error::not_found("frame", id).suggest(Hint::ListFrames);
    header.transpose()?.flatten().ok_or_else(missing)
}

pub(crate) fn is_retracted(
    views: &Views<'_>,
    project: Option<&str>,
    frame: EventId,
) -> Result<bool> {
    Ok(view::header(views.table(&VIEW)?, project, frame)?.is_some_and(|it| it.is_retracted))
}

/// A frame as it stands to its file, which may have been moved. Its `path` is where that is now.
pub fn by_id(
    views: &Views<'_>,
    access: &Access,
    site: &Site,
    store: &Path,
    id: &str,
) -> Result<Frame> {
    let (header, notes) = (find(views, access, id)?, Notes::of(views, access, site, store)?);
    let body = body(views, header.subject)?;
    let place = notes.place_of(&body)?;
    let state = FrameState::of(header.content, place.as_ref().map(|(_, live)| live.content));
    let path = place.map_or(header.path, |(path, _)| path);
    let frame = Frame::new(body, state, false, Some(&path));
    Ok(Frame { path, retracted: header.is_retracted, ..frame })
}

/// The head that a job was meant to make, whoever made it.
pub(crate) fn head_for(
    views: &Views<'_>,
    project: Option<&str>,
    task: &annal_events::event::FrameTask,
) -> Result<Option<EventId>> {
    Tree::of(views, project, &task.root)?.head(&task.path, &task.node, &task.frame_type)
}

/// A target's path and NodeID, and the frames that bear on it.
pub(crate) fn locate(
    tree: &Tree<'_, '_>,
    site: &Site,
    store: &Path,
    target: &Target,
) -> Result<(String, Option<Hash>, Vec<PathFrame>)> {
    let (path, asked) = match target {
        Target::Path(given) => (site.resolve(given)?, None),
        Target::Node(id) => tree.by_node_id(*id).map(|(path, node)| (path, Some(node)))?,
    };
    let live = walk::live_node(site, store, &path)?;
    let mut frames = Orphans::of(tree)?.frames_at(tree, &path, live.as_ref())?;
    if tree.node(&path)?.is_none() && frames.is_empty() && asked.is_none() {
        return Err(site.not_in_tree(&path));
    }
    frames.retain(|frame| asked.is_none_or(|asked| asked.content == frame.header.content));
    Ok((path, asked.or(live).map(|node| node.id), frames))
}

fn passes(header: &FrameHeader, writer: &Option<String>, frame_type: &Option<String>) -> bool {
    writer.as_ref().is_none_or(|writer| *writer == header.writer)
        && frame_type.as_ref().is_none_or(|kind| *kind == header.frame_type)
}

pub fn get(
    views: &Views<'_>,
    access: &Access,
    site: &Site,
    store: &Path,
    request: &GetFrames,
) -> Result<NodeFrames> {
    let tree = Tree::of(views, access.project(), site.name()?)?;
    let (path, node_id, mut found) = locate(&tree, site, store, &request.target)?;
    found.retain(|frame| passes(&frame.header, &request.writer, &request.frame_type));
    if request.ordering == FrameOrder::Deterministic {
        let key = |frame: PathFrame| {
            Ok((
                (
                    frame.header.frame_type.clone(),
                    frame.header.writer.clone(),
                    frame_id(views, frame.header.subject)?,
                ),
                frame,
            ))
        };
        let keyed: BTreeMap<_, _> = found.into_iter().map(key).collect::<Result<_>>()?;
        found = keyed.into_values().collect();
    }
    let frames = found
        .iter()
        .take(request.max_frames)
        .map(|frame| tree.frame(frame, &path))
        .collect::<Result<_>>()?;
    Ok(NodeFrames { node_id, path, frames, total: found.len() })
}

pub fn list(
    views: &Views<'_>,
    access: &Access,
    site: &Site,
    store: &Path,
    request: &ListFrames,
) -> Result<FramePage> {
    let tree = Tree::of(views, access.project(), site.name()?)?;
    let under = request.under.as_deref().map_or(Ok(ROOT.into()), |path| site.resolve(path))?;
    let live = walk::walk(site, store, &under)?.nodes;
    let all = view::by_path(tree.project);
    let first = request.cursor.as_ref().map_or(all.clone(), |path| all.clone().text(path));
    let (mut frames, mut last) = (Vec::new(), None);
    for row in views.table(&VIEW)?.between(&first, &all)? {
        let path = row?.value::<FrameHeader>()?.path;
        if !site::is_within(&path, &under) || last.as_ref() == Some(&path) {
            continue;
        }
        if frames.len() >= request.limit.unwrap_or(100) {
            return Ok(FramePage { frames, next_cursor: Some(path) });
        }
        for frame in tree.frames_at(&path, live.get(&path))?.iter().rev() {
            if frame.header.path == path
                && passes(&frame.header, &request.writer, &request.frame_type)
                && (frame.is_head || !request.heads_only)
            {
                frames.push(tree.frame(frame, &path)?);
            }
        }
        last = Some(path);
    }
    Ok(FramePage { frames, next_cursor: None })
}

pub fn diff(
    views: &Views<'_>,
    access: &Access,
    site: &Site,
    store: &Path,
    request: &DiffFrames,
) -> Result<FrameDiff> {
    let history = GetFrames {
        frame_type: request.frame_type.clone(),
        max_frames: usize::MAX,
        ..GetFrames::new(request.target.clone())
    };
    let NodeFrames { path, frames, .. } = get(views, access, site, store, &history)?;
    let named = |id: &String| {
        frames
            .iter()
            .position(|frame| frame.frame_id == *id)
            .ok_or_else(|| Error::not_found("frame", id))
    };
    let too_few = || {
        Error::new(ErrorCode::NotFound, format!("{path} has no two frames of one type to compare"))
            .suggest(Hint::GetFrames)
    };
    let newer = request.to.as_ref().map_or(Ok(0), named)?;
    let to = frames.get(newer).ok_or_else(too_few)?;
    let from = match &request.from {
        Some(id) => &frames[named(id)?],
        None => frames[newer + 1..]
            .iter()
            .find(|frame| frame.frame_type == to.frame_type)
            .ok_or_else(too_few)?,
    };
    let diff = crate::diff::unified((&from.frame_id, &from.content), (&to.frame_id, &to.content));
    Ok(FrameDiff { from: from.frame_id.clone(), to: to.frame_id.clone(), diff })
}

/// The events of all of a project's frames.
pub(crate) fn all_in(views: &Views<'_>, project: &str) -> Result<Vec<EventId>> {
    let mut all = views.table(&VIEW)?.events_under(&view::by_path(Some(project)))?;
    all.sort_unstable();
    Ok(all)
}

/// A frame as an import reads it. How it stands to a workspace is left out.
pub(crate) fn exported(
    views: &Views<'_>,
    project: &str,
    frame: EventId,
) -> Result<annal_events::Json> {
    let retracted = is_retracted(views, Some(project), frame)?;
    let frame =
        Frame { retracted, ..Frame::new(body(views, frame)?, FrameState::Fresh, false, None) };
    let fields = annal_events::Json::encode(&frame)?.fields()?;
    let kept =
        fields.iter().filter(|it| !["head", "stale", "state", "renamed_from"].contains(&&*it.0));
    Ok(annal_events::Json::object(kept.map(|(name, value)| (&**name, value.clone()))))
}
