//! The `frames` view: the trees, and frames by path, by node and by content.

use annal_events::event::{FrameBody, Node};
use annal_events::{Event, EventId, Hash, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};

use super::site;

pub(crate) static VIEW: View = View { name: "frames", fold };

/// A workspace in a project → its tree.
pub(super) fn by_root(project: Option<&str>, root: &str) -> Key {
    Key::new(0).optional(project).text(root)
}

/// Then a folder and a name → that path and its [`Node`].
pub(super) fn nodes(tree: EventId) -> Key {
    Key::new(1).event(tree)
}

pub(super) fn node_at(tree: EventId, path: &str) -> Key {
    let (folder, name) = site::split(path);
    nodes(tree).text(folder).text(name)
}

/// Then the newest frame of a [`Series`] → the first, which stands for the series.
pub(super) fn changes() -> Key {
    Key::new(2)
}

/// Then a path and a subject → its [`Slip`].
pub(super) fn by_path(project: Option<&str>) -> Key {
    Key::new(3).optional(project)
}

/// A content hash, then a subject → its [`Slip`].
pub(super) fn by_content(project: Option<&str>, content: Hash) -> Key {
    Key::new(4).optional(project).bytes(content.as_bytes())
}

/// A node's id → its path and the [`Node`], for every node that has a frame.
pub(super) fn by_node(project: Option<&str>, node: Hash) -> Key {
    Key::new(5).optional(project).bytes(node.as_bytes())
}

/// A frame's id → its subject.
pub(super) fn by_id(project: Option<&str>, id: &str) -> Key {
    Key::new(6).text(id).optional(project)
}

/// A path and a type → the first frame of their [`Series`].
fn first_of(project: Option<&str>, slip: &Slip) -> Key {
    Key::new(7)
        .optional(project)
        .optional(slip.root.as_deref())
        .text(&slip.path)
        .text(&slip.frame_type)
}

/// A first frame → its [`Series`].
pub(super) fn series(first: EventId) -> Key {
    Key::new(8).event(first)
}

/// The frames of one type at one path. Search knows only the newest, so that a file with a long
/// history counts once.
#[derive(Serialize, Deserialize)]
pub(super) struct Series {
    pub project: Option<String>,
    pub newest: EventId,
    created: i64,
}

/// All of a frame but its text and its making.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Slip {
    pub subject: EventId,
    pub path: String,
    pub content: Hash,
    pub root: Option<String>,
    pub frame_type: String,
    pub writer: String,
    pub created: i64,
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    let project = record.project.as_deref();
    for (id, event) in record.events() {
        match event {
            Event::TreeStarted(_, Some(tree)) => table.put(&by_root(project, &tree.root), &id)?,
            Event::TreeChanged(tree, Some(changed)) => {
                for (path, node) in &changed.changes {
                    match node {
                        Some(node) => table.put(&node_at(tree.tree, path), &(path, node))?,
                        None => table.delete(&node_at(tree.tree, path))?,
                    }
                }
            }
            Event::FrameAdded(_, Some(frame)) => add(table, record, id, frame)?,
            _ => {}
        }
    }
    Ok(())
}

fn add(table: &mut Table<'_>, record: &Record, subject: EventId, frame: &FrameBody) -> Result<()> {
    let project = record.project.as_deref();
    let slip = Slip {
        subject,
        path: frame.path.clone(),
        content: frame.node.content,
        root: frame.root.clone(),
        frame_type: frame.frame_type.clone(),
        writer: frame.writer.clone(),
        // An imported date in the future must not outrank what is written later.
        created: frame.created.min(record.time).as_microsecond(),
    };
    extend_series(table, project, &slip)?;
    table.put(&by_path(project).text(&frame.path).event(subject), &slip)?;
    table.put(&by_content(project, frame.node.content).event(subject), &slip)?;
    table.put(&by_node(project, frame.node.id), &(&frame.path, &frame.node))?;
    table.put(&by_id(project, &frame.id), &subject)
}

fn extend_series(table: &mut Table<'_>, project: Option<&str>, slip: &Slip) -> Result<()> {
    let first = table.get(&first_of(project, slip))?.unwrap_or(slip.subject);
    match table.get::<Series>(&series(first))? {
        Some(old) if old.created > slip.created => return Ok(()),
        Some(old) => table.delete(&changes().event(old.newest))?,
        None => table.put(&first_of(project, slip), &first)?,
    }
    let (project, newest, created) = (project.map(str::to_owned), slip.subject, slip.created);
    table.put(&series(first), &Series { project, newest, created })?;
    table.put(&changes().event(newest), &first)
}

pub(super) type Placed = (String, Node);
