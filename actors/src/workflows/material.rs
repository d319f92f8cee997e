//! What a provider is shown of a node.

use std::path::Path;

use annal_events::Views;
use annal_events::event::{FrameTask, NodeKind};

use crate::frames::query::{self, Tree};
use crate::tokenizer::cut;
use crate::workspace::{classify, last_scan, site, source, walk};
use crate::{Material, Result, Tokenizer};

/// What a provider that counts no tokens is shown of a file. Parsing more gains little.
const LOCAL_BYTES: usize = 256 << 10;

/// `room` is in tokens, unless the provider counts none.
pub(crate) fn gather(
    views: &Views<'_>,
    project: Option<&str>,
    task: &FrameTask,
    tokenizer: &dyn Tokenizer,
    room: Option<u64>,
) -> Result<Material> {
    let tree = Tree::of(views, project, &task.root)?;
    // A path that has left the tree may have been ignored precisely so that it is not sent.
    if tree.node(&task.path)?.is_none()
        || !task.force && tree.head(&task.path, &task.node, &task.frame_type)?.is_some()
    {
        return Ok(Material::Needless);
    }
    match task.node.kind {
        NodeKind::Folder => folder(&tree, task, tokenizer, room),
        _ => Ok(file(task, tokenizer, room)),
    }
}

/// Whether this machine has what the task is about, or can tell that it is outdated: from the log,
/// or because the logged tree is the one that was found here.
pub(crate) fn is_local(
    views: &Views<'_>,
    store: &Path,
    project: Option<&str>,
    task: &FrameTask,
) -> Result<bool> {
    let tree = Tree::of(views, project, &task.root)?;
    if tree.node(site::ROOT)?.is_some_and(|top| last_scan::found(store, &task.root, top.id)) {
        return Ok(true);
    }
    let scanned = tree.node(&task.path)?;
    let path = site::on_disk(Path::new(&task.root), &task.path);
    let has_the_file = || {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() == task.node.size)
            && classify::read(task.root.as_ref(), &task.path)
                .is_ok_and(|contents| contents.hash == task.node.content)
    };
    Ok(scanned.is_none_or(|node| node.id != task.node.id)
        || if task.node.kind == NodeKind::Folder { path.is_dir() } else { has_the_file() })
}

fn file(task: &FrameTask, tokenizer: &dyn Tokenizer, room: Option<u64>) -> Material {
    let contents = match classify::read(task.root.as_ref(), &task.path) {
        Ok(contents) => contents,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Material::Needless,
        Err(error) => return Material::Unavailable(format!("cannot read {}: {error}", task.path)),
    };
    // The very bytes that will be sent are checked, so no edit can slip in between.
    let node = walk::file_node(&task.path, &contents);
    if node.id != task.node.id || node.kind != NodeKind::Text {
        return Material::Needless;
    }
    let whole = source::text(&task.path, &contents);
    let text = room.map_or(&whole[..whole.floor_char_boundary(LOCAL_BYTES)], |room| {
        cut(tokenizer, &whole, room)
    });
    let is_cut = text.len() < whole.len() || contents.size > contents.head.len() as u64;
    Material::Ready { text: text.into(), children: None, sources: Vec::new(), is_cut }
}

fn folder(
    tree: &Tree<'_, '_>,
    task: &FrameTask,
    tokenizer: &dyn Tokenizer,
    room: Option<u64>,
) -> Result<Material> {
    if tree.node(&task.path)?.is_none_or(|node| node.id != task.node.id) {
        return Ok(Material::Needless);
    }
    let (mut notes, mut children, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for (path, node) in tree.children(&task.path)? {
        if !matches!(node.kind, NodeKind::Text | NodeKind::Folder) {
            continue;
        }
        // A note from some of the children would pass for fresh for as long as the folder is unchanged.
        let Some(head) = tree.head(&path, &node, &task.frame_type)? else {
            let has_changed = node.kind == NodeKind::Text
                && matches!(
                    file(&FrameTask { path: path.clone(), node, ..task.clone() }, tokenizer, None),
                    Material::Needless
                );
            return Ok(if has_changed {
                Material::Needless
            } else {
                Material::Unavailable(format!("{path}, which is in it, has no frame"))
            });
        };
        let note = query::body(tree.views, head)?.content;
        let name = format!(
            "{}{}",
            site::split(&path).1,
            if node.kind == NodeKind::Folder { "/" } else { "" }
        );
        children.push((name, note.lines().next().unwrap_or_default().to_owned()));
        notes.extend(room.map(|_| format!("## {path}\n{note}\n\n")));
        sources.push(head);
    }
    notes.extend(room.filter(|_| notes.is_empty()).map(|_| "(It holds no text files.)".into()));
    let whole = notes.concat();
    let (mut text, mut is_cut) = (whole.clone(), false);
    if let Some(room) = room.filter(|&room| cut(tokenizer, &whole, room).len() < whole.len()) {
        // Each child keeps its start, so that the last are not all lost.
        let share = (room / notes.len() as u64).saturating_sub(1).max(16);
        let starts: String =
            notes.iter().map(|note| format!("{}\n", cut(tokenizer, note, share))).collect();
        (text, is_cut) = (cut(tokenizer, &starts, room).into(), true);
    }
    Ok(Material::Ready { text, children: Some(children), sources, is_cut })
}
