//! Importing frames that were exported.

use std::path::Path;

use annal_events::event::{FrameBody, Node, NodeKind, Usage};
use annal_events::{Hash, Transaction, Views};
use jiff::Timestamp;
use serde::Serialize;

use super::decide::put;
use super::query::{self, Tree};
use super::request::{check, default_type};
use super::view::{self, VIEW};
use crate::command::Decision;
use crate::workspace::site::{self, Site};
use crate::{Access, Error, ErrorCode, ImportCounts, Result};

/// A frame as it is exported. Only `path` and `content` are required.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ImportedFrame {
    pub path: String,
    pub content: String,
    pub frame_id: Option<String>,
    pub node_id: Option<Hash>,
    pub content_hash: Option<Hash>,
    pub node_kind: Option<NodeKind>,
    pub frame_type: Option<String>,
    pub writer: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub prompt_hash: Option<Hash>,
    pub usage: Option<Usage>,
    pub input_cut: bool,
    pub output_cut: bool,
    pub created: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub retracted: bool,
}

impl ImportedFrame {
    /// A frame that does not say which content it is about is taken to be about what was scanned.
    fn place(&self, site: &Site, tree: &Tree<'_, '_>) -> Result<(String, Node)> {
        match (self.node_id, self.content_hash) {
            (Some(id), Some(content)) => {
                let outside = || {
                    Error::invalid(format!("{} is not a path within a workspace", self.path))
                        .with_hint(
                            "give a path relative to the workspace's root, such as src/lib.rs",
                        )
                };
                let node = Node { id, content, kind: self.node_kind.unwrap_or_default(), size: 0 };
                Ok((site::normalise(Path::new(&self.path)).ok_or_else(outside)?, node))
            }
            (Some(id), None) => tree.by_node_id(id),
            (None, Some(_)) => Err(Error::invalid("`content_hash` needs `node_id`")
                .with_hint("give both, or neither to mean the content that was last scanned")),
            (None, None) => {
                // The file may have been written on Windows.
                let path = if site.has(&self.path) {
                    self.path.clone()
                } else {
                    self.path.replace('\\', "/")
                };
                let path = site.resolve(Path::new(&path))?;
                let node = tree.node(&path)?.ok_or_else(|| site.not_in_tree(&path))?;
                Ok((path, node))
            }
        }
    }

    fn to_body(
        &self,
        import: &ImportFrames,
        access: &Access,
        tree: &Tree<'_, '_>,
    ) -> Result<FrameBody> {
        let (frame, (path, node)) = (self.clone(), self.place(&import.site, tree)?);
        let writer = frame.writer.unwrap_or_else(|| access.name().into());
        let frame_type = frame.frame_type.unwrap_or_else(|| default_type(&writer));
        let derived = Hash::of_parts([
            &node.id.as_bytes()[..],
            frame_type.as_bytes(),
            frame.content.as_bytes(),
        ]);
        let body = FrameBody {
            // Derived, so that a repeated import finds it.
            id: frame.frame_id.unwrap_or_else(|| format!("{derived:.32}")),
            path,
            node,
            root: access
                .project()
                .is_none()
                .then(|| import.site.name().map(str::to_owned))
                .transpose()?,
            frame_type,
            writer,
            imported: !import.are_own && frame.provider.is_none(),
            author: frame.author,
            sketch: Vec::new(),
            provider: frame.provider,
            model: frame.model,
            prompt_hash: frame.prompt_hash,
            usage: frame.usage,
            input_cut: frame.input_cut,
            output_cut: frame.output_cut,
            created: frame.created.unwrap_or_default(),
            content: frame.content,
        };
        check(&body, import.allow_secrets).map(|()| body)
    }
}

/// Frames to commit together.
#[derive(Serialize)]
pub struct ImportFrames {
    pub site: Site,
    pub frames: Vec<ImportedFrame>,
    pub allow_secrets: bool,
    /// The hash of the whole input, so that an idempotency key covers all of it.
    pub input: Hash,
    /// They are a whole project's, so its written notes stay the ones that a newer note replaces.
    #[serde(skip)]
    pub are_own: bool,
}

impl ImportFrames {
    /// Refuses whatever the import of this frame would refuse.
    pub fn check(&self, views: &Views<'_>, access: &Access, frame: &ImportedFrame) -> Result<()> {
        self.new_body(views, access, frame).map(drop)
    }

    /// Nothing, if the project has the frame already, or if it was retracted.
    fn new_body(
        &self,
        views: &Views<'_>,
        access: &Access,
        frame: &ImportedFrame,
    ) -> Result<Option<FrameBody>> {
        let body =
            frame.to_body(self, access, &Tree::of(views, access.project(), self.site.name()?)?)?;
        let Some(known) = views.table(&VIEW)?.get(&view::by_id(access.project(), &body.id))? else {
            return Ok((!frame.retracted).then_some(body));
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

pub(super) fn apply(
    txn: &mut Transaction<'_>,
    access: &Access,
    import: &ImportFrames,
) -> Result<Decision> {
    let mut created = Vec::new();
    for frame in &import.frames {
        if let Some(body) = import.new_body(txn.views(), access, frame)? {
            created.push(txn.moment().event(0));
            let Decision { partition, events, .. } = put(access, body, txn.moment());
            access.append(txn, partition.as_deref(), events)?;
        }
    }
    let new = created.len() as u64;
    let counts =
        ImportCounts { created: new, updated: 0, skipped: import.frames.len() as u64 - new };
    Ok(Decision::counted(access, counts.as_counts(), created))
}
