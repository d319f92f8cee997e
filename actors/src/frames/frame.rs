//! Frames as callers see them.

use annal_events::event::{FrameBody, NodeKind, Usage};
use annal_events::{Hash, words};
use jiff::Timestamp;
use serde::Serialize;

use crate::secrets;

words! {
    /// How a frame stands to what is on disk now.
    #[non_exhaustive]
    pub enum FrameState as "state" {
        /// It is about exactly this content.
        Fresh = "fresh",
        /// The content has changed since.
        Stale = "stale",
        /// There is nothing at its path.
        Missing = "missing",
    }
}

impl FrameState {
    /// That of a frame on some content, where the disk has `live`.
    pub(super) fn of(content: Hash, live: Option<Hash>) -> Self {
        match live {
            None => Self::Missing,
            Some(live) if live == content => Self::Fresh,
            Some(_) => Self::Stale,
        }
    }
}

/// An immutable note on a file or a folder.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Frame {
    /// Its id.
    pub frame_id: String,
    /// The note.
    pub content: String,
    /// Whether it is the latest of its type for its node.
    pub head: bool,
    /// Whether it is anything but fresh.
    pub stale: bool,
    /// How it stands to what is on disk.
    pub state: FrameState,
    /// The path that it was written for.
    pub path: String,
    /// That path again, if the file has since been renamed.
    pub renamed_from: Option<String>,
    /// The node that it was written for.
    pub node_id: Hash,
    /// The hash of that node's content.
    pub content_hash: Hash,
    /// What that node is.
    pub node_kind: NodeKind,
    /// A label, by default `context-WRITER`.
    pub frame_type: String,
    /// Who wrote it.
    pub writer: String,
    /// The teammate who shared it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// Whether it has been retracted, and so is neither listed nor served.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub retracted: bool,
    /// The provider that generated it, unless a caller wrote it.
    pub provider: Option<String>,
    /// The provider's model.
    pub model: Option<String>,
    /// The hash of the prompt that was sent.
    pub prompt_hash: Option<Hash>,
    /// What the call cost.
    pub usage: Option<Usage>,
    /// The provider was shown only part of the content.
    pub input_cut: bool,
    /// The provider stopped at its output limit.
    pub output_cut: bool,
    /// When it was written.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub created_at: Timestamp,
}

/// A frame's text, line for line. An outline from before secrets were masked may hold one.
pub(crate) fn masked(body: &FrameBody) -> String {
    match body.node.kind {
        _ if body.provider.as_deref() != Some(super::OUTLINE) => body.content.clone(),
        NodeKind::Folder => {
            let entry = |line: &str| match line.split_once(": ") {
                Some((name, opening)) => format!("{name}: {}", secrets::mask(name, opening)),
                None => line.into(),
            };
            body.content.split_inclusive('\n').map(entry).collect()
        }
        _ => secrets::mask(&body.path, &body.content).into_owned(),
    }
}

impl Frame {
    pub(super) fn new(
        body: FrameBody,
        state: FrameState,
        head: bool,
        asked_path: Option<&str>,
    ) -> Self {
        Self {
            content: masked(&body),
            frame_id: body.id,
            head,
            stale: state != FrameState::Fresh,
            state,
            renamed_from: asked_path.filter(|asked| *asked != body.path).map(|_| body.path.clone()),
            path: body.path,
            node_id: body.node.id,
            content_hash: body.node.content,
            node_kind: body.node.kind,
            frame_type: body.frame_type,
            writer: body.writer,
            author: body.author,
            retracted: false,
            provider: body.provider,
            model: body.model,
            prompt_hash: body.prompt_hash,
            usage: body.usage,
            input_cut: body.input_cut,
            output_cut: body.output_cut,
            created_at: body.created,
        }
    }
}

/// The frames of one file or folder.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NodeFrames {
    /// The NodeID that was asked for, or that of what is at the path now, if anything is.
    pub node_id: Option<Hash>,
    /// Its path.
    pub path: String,
    /// The frames.
    pub frames: Vec<Frame>,
    /// How many there are before the limit.
    pub total: usize,
}

impl NodeFrames {
    /// The frames' texts, joined. One that is not fresh, or not whole, starts with a line that says so.
    pub fn combine(&self, separator: &str) -> String {
        self.frames.iter().map(Frame::labelled).collect::<Vec<_>>().join(separator)
    }
}

impl Frame {
    /// Its text, after a line in brackets if it is not fresh, was renamed or is not whole.
    pub fn labelled(&self) -> String {
        let labels = [
            self.stale.then(|| self.state.to_string()),
            self.renamed_from.as_ref().map(|path| format!("written for {path}")),
            self.author.as_ref().map(|author| format!("by {author}")),
            self.input_cut.then(|| "from part of the content".into()),
            self.output_cut.then(|| "cut short".into()),
        ];
        match labels.into_iter().flatten().collect::<Vec<_>>().join(", ") {
            labels if labels.is_empty() => self.content.clone(),
            labels => format!("[{labels}]\n{}", self.content),
        }
    }
}

/// One page of a project's frames.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FramePage {
    /// The frames.
    pub frames: Vec<Frame>,
    /// Leads to the next page, if there may be one.
    pub next_cursor: Option<String>,
}

/// How two frames differ.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FrameDiff {
    /// The older frame's id.
    pub from: String,
    /// The newer frame's id.
    pub to: String,
    /// A unified diff of their texts, which is empty if they are the same.
    pub diff: String,
}
