//! The `frames` view: the trees, and frames by path, by node and by content.

use annal_events::event::{FrameBody, FrameLinks, Node, NodeKind, Stage};
use annal_events::{Event, EventId, Hash, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};

use super::site;
use crate::partition;

pub(crate) static VIEW: View = View { name: "frames", fold };

/// A workspace in a project → its tree.
pub(crate) fn by_root(project: Option<&str>, root: &str) -> Key {
    roots(project).text(root)
}

fn roots(project: Option<&str>) -> Key {
    Key::new(0).optional(project)
}

/// Then each of a project's trees.
fn trees(project: Option<&str>) -> Key {
    Key::new(13).optional(project)
}

/// Then a folder and a name → that path and its [`Node`].
pub(crate) fn nodes(tree: EventId) -> Key {
    Key::new(1).event(tree)
}

pub(crate) fn node_at(tree: EventId, path: &str) -> Key {
    let (folder, name) = site::split(path);
    nodes(tree).text(folder).text(name)
}

/// Then the newest frame of a [`Series`], or an erasure → the first frames, which stand for the series.
pub(crate) fn changes() -> Key {
    Key::new(2)
}

/// Then a path and a subject → its [`FrameHeader`].
pub(crate) fn by_path(project: Option<&str>) -> Key {
    Key::new(3).optional(project)
}

/// A content hash, then a subject → its [`FrameHeader`].
pub(crate) fn by_content(project: Option<&str>, content: Hash) -> Key {
    Key::new(4).optional(project).bytes(content.as_bytes())
}

/// A node's id, then each frame on it → its path and the [`Node`].
pub(crate) fn by_node(project: Option<&str>, node: Hash) -> Key {
    Key::new(5).optional(project).bytes(node.as_bytes())
}

/// A frame's id → its subject.
pub(crate) fn by_id(project: Option<&str>, id: &str) -> Key {
    Key::new(6).text(id).optional(project)
}

/// Then each frame that has a sketch of its file → its [`FrameHeader`].
pub(crate) fn sketched(project: Option<&str>) -> Key {
    Key::new(14).optional(project)
}

/// A path, a type and an origin → the first frame of their [`Series`].
fn first_of(project: Option<&str>, header: &FrameHeader) -> Key {
    Key::new(7)
        .optional(project)
        .optional(header.root.as_deref())
        .text(&header.path)
        .text(&header.frame_type)
        .optional(header.origin.as_deref())
}

/// A first frame → its [`Series`].
pub(crate) fn series(first: EventId) -> Key {
    Key::new(8).event(first)
}

/// Then a frame → its [`ErasureRow`].
pub(crate) fn erasure_rows() -> Key {
    Key::new(9)
}

/// What erasing a frame needs: the way to its other rows, and to the frames that are made from it.
#[derive(Serialize, Deserialize)]
pub(crate) struct ErasureRow {
    id: String,
    pub path: String,
    node: Hash,
    pub sources: Vec<EventId>,
    /// It was generated for a folder and then imported, so what it was made from is not known.
    pub has_unknown_sources: bool,
}

/// The frames of one type at one path. Search knows them as one, so that a file with a long
/// history counts once.
#[derive(Serialize, Deserialize)]
pub(crate) struct Series {
    pub project: Option<String>,
    pub newest: EventId,
    created: i64,
}

/// All of a frame but its text and its making.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FrameHeader {
    pub subject: EventId,
    pub path: String,
    pub content: Hash,
    pub root: Option<String>,
    pub frame_type: String,
    pub writer: String,
    pub created: i64,
    /// See [`FrameBody::origin`].
    pub origin: Option<String>,
    pub is_retracted: bool,
}

impl FrameHeader {
    /// A newer frame takes the place of one that has the same.
    pub(crate) fn slot(&self) -> (String, Option<String>) {
        (self.frame_type.clone(), self.origin.clone())
    }
}

/// Files are the project's, so an excerpt is too, whichever user it was first served to.
fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    let project = partition::project(record.project.as_deref());
    for (id, event) in record.events() {
        match event {
            Event::TreeStarted(_, tree) => {
                table.put(&trees(project).event(id), &())?;
                tree.iter().try_for_each(|tree| table.put(&by_root(project, &tree.root), &id))?;
            }
            Event::ProjectErased(it) if it.stage == Stage::Started => erase_trees(table, project)?,
            Event::TreeChanged(tree, Some(changed)) => {
                for (path, node) in &changed.changes {
                    match node {
                        Some(node) => table.put(&node_at(tree.tree, path), &(path, node))?,
                        None => table.delete(&node_at(tree.tree, path))?,
                    }
                }
            }
            Event::FrameAdded(links, Some(frame)) => add(table, record, id, links, frame)?,
            Event::FrameRetracted(it) => {
                retract(table, project, it.frame)?;
                table.put(&changes().event(id), &[it.series].as_slice())?;
            }
            Event::ExcerptAdded(_, Some(body)) => super::excerpt::add(table, project, id, body)?,
            Event::ExcerptsErased(erased) => {
                for &event in &erased.excerpts {
                    super::excerpt::erase(table, project, event)?;
                }
            }
            Event::FramesErased(erased) => {
                erased.frames.iter().try_for_each(|&frame| erase(table, project, frame))?;
                table.put(&changes().event(id), &erased.series)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn erase_trees(table: &mut Table<'_>, project: Option<&str>) -> Result<()> {
    for tree in table.events_under(&trees(project))? {
        table.delete_all(&nodes(tree))?;
    }
    table.delete_all(&trees(project))?;
    table.delete_all(&roots(project))
}

fn add(
    table: &mut Table<'_>,
    record: &Record,
    subject: EventId,
    links: &FrameLinks,
    frame: &FrameBody,
) -> Result<()> {
    let project = record.project.as_deref();
    let header = FrameHeader {
        subject,
        path: frame.path.clone(),
        content: frame.node.content,
        root: frame.root.clone(),
        frame_type: frame.frame_type.clone(),
        writer: frame.writer.clone(),
        // An imported date in the future must not outrank what is written later.
        created: frame.created.min(record.time).as_microsecond(),
        origin: frame.origin().map(str::to_owned),
        is_retracted: false,
    };
    extend_series(table, project, &header)?;
    put_header(table, project, &header)?;
    if !frame.sketch.is_empty() {
        table.put(&sketched(project).event(subject), &header)?;
    }
    table.put(&by_node(project, frame.node.id).event(subject), &(&frame.path, &frame.node))?;
    let erasure_row = ErasureRow {
        id: frame.id.clone(),
        path: header.path,
        node: frame.node.id,
        sources: links.sources.clone(),
        has_unknown_sources: links.job.is_none()
            && frame.provider.is_some()
            && frame.node.kind == NodeKind::Folder,
    };
    table.put(&erasure_rows().event(subject), &erasure_row)?;
    table.put(&by_id(project, &frame.id), &subject)
}

fn put_header(table: &mut Table<'_>, project: Option<&str>, header: &FrameHeader) -> Result<()> {
    table.put(&by_path(project).text(&header.path).event(header.subject), header)?;
    table.put(&by_content(project, header.content).event(header.subject), header)
}

/// Unless the frame has been erased.
pub(crate) fn header(
    table: &Table<'_>,
    project: Option<&str>,
    frame: EventId,
) -> Result<Option<FrameHeader>> {
    let row = table.get::<ErasureRow>(&erasure_rows().event(frame))?;
    row.map_or(Ok(None), |row| table.get(&by_path(project).text(&row.path).event(frame)))
}

fn retract(table: &mut Table<'_>, project: Option<&str>, frame: EventId) -> Result<()> {
    let Some(header) = header(table, project, frame)? else { return Ok(()) };
    table.delete(&sketched(project).event(frame))?;
    put_header(table, project, &FrameHeader { is_retracted: true, ..header })
}

/// A frame and the others of its series, oldest first.
pub(crate) fn series_with(
    table: &Table<'_>,
    project: Option<&str>,
    path: &str,
    frame: EventId,
) -> Result<Vec<FrameHeader>> {
    let rows = table.scan(&by_path(project).text(path))?;
    let mut headers: Vec<FrameHeader> = rows.map(|row| row?.value()).collect::<Result<_>>()?;
    let own =
        headers.iter().find(|header| header.subject == frame).map(|own| first_of(project, own));
    headers.retain(|header| Some(first_of(project, header)) == own);
    Ok(headers)
}

/// Leaves the rows as they would be had the frame never been added.
fn erase(table: &mut Table<'_>, project: Option<&str>, frame: EventId) -> Result<()> {
    let Some(erasure_row) = table.get::<ErasureRow>(&erasure_rows().event(frame))? else {
        return Ok(());
    };
    let headers = series_with(table, project, &erasure_row.path, frame)?;
    if let Some(first) = headers.first()
        && let Some(old) = table.get::<Series>(&series(first.subject))?
    {
        table.delete(&changes().event(old.newest))?;
        table.delete(&series(first.subject))?;
        table.delete(&first_of(project, first))?;
    }
    for header in &headers {
        match header.subject == frame {
            true => table.delete(&by_content(project, header.content).event(frame))?,
            false => extend_series(table, project, header)?,
        }
    }
    table.delete(&by_path(project).text(&erasure_row.path).event(frame))?;
    table.delete(&by_node(project, erasure_row.node).event(frame))?;
    table.delete(&by_id(project, &erasure_row.id))?;
    table.delete(&sketched(project).event(frame))?;
    table.delete(&erasure_rows().event(frame))
}

fn extend_series(table: &mut Table<'_>, project: Option<&str>, header: &FrameHeader) -> Result<()> {
    let first = table.get(&first_of(project, header))?.unwrap_or(header.subject);
    match table.get::<Series>(&series(first))? {
        Some(old) if old.created > header.created => return Ok(()),
        Some(old) => table.delete(&changes().event(old.newest))?,
        None => table.put(&first_of(project, header), &first)?,
    }
    let (project, newest, created) = (project.map(str::to_owned), header.subject, header.created);
    table.put(&series(first), &Series { project, newest, created })?;
    table.put(&changes().event(newest), &[first].as_slice())
}

pub(crate) type PathNode = (String, Node);
