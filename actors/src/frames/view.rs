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

/// Then a frame's subject → its project.
pub(super) fn frames() -> Key {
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
            Event::FrameAdded(_, Some(frame)) => add(table, project, id, frame)?,
            _ => {}
        }
    }
    Ok(())
}

fn add(
    table: &mut Table<'_>,
    project: Option<&str>,
    subject: EventId,
    frame: &FrameBody,
) -> Result<()> {
    let slip = Slip {
        subject,
        path: frame.path.clone(),
        content: frame.node.content,
        root: frame.root.clone(),
        frame_type: frame.frame_type.clone(),
        writer: frame.writer.clone(),
        created: frame.created.as_microsecond(),
    };
    table.put(&frames().event(subject), &project)?;
    table.put(&by_path(project).text(&frame.path).event(subject), &slip)?;
    table.put(&by_content(project, frame.node.content).event(subject), &slip)?;
    table.put(&by_node(project, frame.node.id), &(&frame.path, &frame.node))?;
    table.put(&by_id(project, &frame.id), &subject)
}

pub(super) type Placed = (String, Node);
