//! What the `FrameLog` is asked.

use std::path::{Path, PathBuf};

use annal_events::event::{FrameBody, FrameLinks, Node, NodeKind, Usage};
use annal_events::{EventId, Hash, words};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::query::Tree;
use super::site::{self, ROOT};
use super::walk::Listing;
use super::{Destination, Site};
use crate::limits::{ELEMENT_BYTES, check_name, check_optional_name, check_size};
use crate::queue::GenerateFrames;
use crate::{Access, Error, Result, Writer, secrets};

const PATH_BYTES: usize = 4096;

/// A file or a folder of a workspace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(into = "TargetFields", try_from = "TargetFields")]
#[non_exhaustive]
pub enum Target {
    /// By its path: absolute, or relative to the workspace's root.
    Path(PathBuf),
    /// By its NodeID.
    Node(Hash),
}

/// A [`Target`] among the fields of a request.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct TargetFields {
    /// A file or a folder, relative to the workspace's root. Defaults to the root.
    path: Option<PathBuf>,
    /// Or its NodeID.
    node: Option<Hash>,
}

impl From<Target> for TargetFields {
    fn from(target: Target) -> Self {
        match target {
            Target::Path(path) => Self { path: Some(path), node: None },
            Target::Node(node) => Self { path: None, node: Some(node) },
        }
    }
}

impl TryFrom<TargetFields> for Target {
    type Error = &'static str;

    fn try_from(fields: TargetFields) -> Result<Self, Self::Error> {
        match (fields.path, fields.node) {
            (Some(_), Some(_)) => Err("give a path or a node, not both"),
            (Some(path), None) => Ok(Self::Path(path)),
            (None, node) => Ok(node.map_or_else(Self::default, Self::Node)),
        }
    }
}

impl Default for Target {
    /// The whole workspace.
    fn default() -> Self {
        ROOT.into()
    }
}

impl From<&str> for Target {
    fn from(path: &str) -> Self {
        Self::Path(path.into())
    }
}

impl From<&Path> for Target {
    fn from(path: &Path) -> Self {
        Self::Path(path.into())
    }
}

impl From<Hash> for Target {
    fn from(node: Hash) -> Self {
        Self::Node(node)
    }
}

/// Brings a workspace's tree up to date.
#[derive(Serialize)]
pub struct Scan {
    pub site: Site,
    /// Frames to queue afterwards.
    pub then: Option<(Writer, GenerateFrames)>,
}

/// What a scan found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Scanned {
    /// The NodeID of the whole workspace.
    pub root: Hash,
    /// How many files it has.
    pub files: u64,
    /// How many are new, edited or gone since the last scan.
    pub changed: u64,
    /// How many of those are gone.
    pub removed: u64,
    /// How many had to be read.
    pub hashed: u64,
    /// How many jobs a watch that generates frames is waiting for.
    pub queued: usize,
    /// What was left out because it is unreadable or oddly named.
    pub warnings: Vec<String>,
    #[doc(hidden)]
    #[serde(skip)]
    pub folders: Vec<PathBuf>,
}

impl Scanned {
    pub(super) fn of(listing: &mut Listing) -> Self {
        Self {
            root: listing.nodes.get(ROOT).map(|root| root.id).unwrap_or_default(),
            files: listing.nodes.values().filter(|node| node.kind != NodeKind::Folder).count()
                as u64,
            changed: 0,
            removed: 0,
            hashed: listing.hashed,
            queued: 0,
            warnings: std::mem::take(&mut listing.warnings),
            folders: std::mem::take(&mut listing.folders),
        }
    }
}

/// A note that the caller has written.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct PutFrame {
    /// What it is about, as that is on disk now.
    #[setters(skip)]
    #[serde(flatten)]
    pub target: Target,
    /// The note.
    #[setters(skip)]
    pub content: String,
    /// Who wrote it. Defaults to the caller's name.
    pub writer: Option<String>,
    /// Defaults to `context-WRITER`.
    pub frame_type: Option<String>,
    /// Store it even if it holds what looks like a credential.
    pub allow_secrets: bool,
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub destination: Destination,
}

pub(crate) fn default_type(writer: &str) -> String {
    format!("context-{writer}")
}

fn check(body: &FrameBody, allow_secrets: bool) -> Result<()> {
    check_size("the frame", body.content.len(), ELEMENT_BYTES)?;
    check_name("the frame's id", &body.id)?;
    check_name("the writer", &body.writer)?;
    check_name("the frame's type", &body.frame_type)?;
    check_optional_name("the provider", &body.provider)?;
    check_optional_name("the model", &body.model)?;
    check_size("the path", body.path.len(), PATH_BYTES)?;
    if body.content.trim().is_empty() {
        return Err(Error::invalid("the frame's content is empty"));
    }
    if allow_secrets { Ok(()) } else { secrets::check([body.content.as_str()].into_iter()) }
}

impl PutFrame {
    /// A note on a file or a folder.
    pub fn new(target: impl Into<Target>, content: impl Into<String>) -> Self {
        Self { target: target.into(), content: content.into(), ..Self::default() }
    }

    pub(super) fn into_body(self, access: &Access) -> Result<FrameBody> {
        let writer = self.writer.unwrap_or_else(|| access.name().into());
        let Destination { root, path, node, .. } = self.destination;
        let body = FrameBody {
            id: uuid::Uuid::now_v7().to_string(),
            path,
            node,
            root: access.project().is_none().then_some(root),
            frame_type: self.frame_type.unwrap_or_else(|| default_type(&writer)),
            writer,
            content: self.content,
            ..FrameBody::default()
        };
        check(&body, self.allow_secrets).map(|()| body)
    }
}

/// A frame as it is exported. Only `path` and `content` are required.
#[derive(Debug, Clone, Serialize)]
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
}

impl ImportedFrame {
    /// A frame that does not say which content it is about is taken to be about what was scanned.
    fn place(&self, site: &Site, tree: &Tree<'_, '_>) -> Result<(String, Node)> {
        match (self.node_id, self.content_hash) {
            (Some(id), Some(content)) => {
                let outside =
                    || Error::invalid(format!("{} is not a path within a workspace", self.path));
                let node = Node { id, content, kind: self.node_kind.unwrap_or_default(), size: 0 };
                Ok((site::normalise(Path::new(&self.path)).ok_or_else(outside)?, node))
            }
            (Some(id), None) => tree.by_node_id(id),
            (None, Some(_)) => Err(Error::invalid("`content_hash` needs `node_id`")),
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

    pub(super) fn to_body(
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
}

/// A finished call, from the queue.
#[derive(Serialize)]
pub(crate) struct FinishJob {
    pub claim: EventId,
    pub links: FrameLinks,
    pub body: FrameBody,
}

words! {
    /// The order of a node's frames.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum FrameOrder as "ordering" {
        /// Newest first.
        #[default]
        Recency = "recency",
        /// By type, writer and id.
        Deterministic = "deterministic",
    }
}

/// Which frames of a file or a folder to get.
#[derive(Debug, Clone, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct GetFrames {
    /// A path gives its whole history. A NodeID gives the frames on exactly that content.
    #[setters(skip)]
    #[serde(flatten)]
    pub target: Target,
    /// Only this writer's.
    #[setters(into)]
    pub writer: Option<String>,
    /// Only those of this type.
    #[setters(into)]
    pub frame_type: Option<String>,
    /// The most frames. Defaults to 10.
    pub max_frames: usize,
    /// Their order.
    pub ordering: FrameOrder,
}

impl Default for GetFrames {
    fn default() -> Self {
        Self::new(Target::default())
    }
}

impl GetFrames {
    /// The ten newest frames.
    pub fn new(target: impl Into<Target>) -> Self {
        Self {
            target: target.into(),
            writer: None,
            frame_type: None,
            max_frames: 10,
            ordering: FrameOrder::Recency,
        }
    }
}

/// Which of a project's frames to list. They come by path, and oldest first within one.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ListFrames {
    /// Only those at or under this path.
    pub under: Option<PathBuf>,
    /// Only this writer's.
    pub writer: Option<String>,
    /// Only those of this type.
    pub frame_type: Option<String>,
    /// Only heads.
    pub heads_only: bool,
    /// A page ends with the path at which it reaches this many. Defaults to 100.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

/// Which two frames of a file or a folder to compare.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct DiffFrames {
    /// What they are about.
    #[setters(skip)]
    #[serde(flatten)]
    pub target: Target,
    /// Only frames of this type.
    pub frame_type: Option<String>,
    /// The id of the older one. Defaults to the one of the same type before `to`.
    pub from: Option<String>,
    /// The id of the newer one. Defaults to the newest.
    pub to: Option<String>,
}

impl DiffFrames {
    /// The newest frame against the one before it.
    pub fn new(target: impl Into<Target>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }
}

/// The id of a frame to erase.
#[derive(Serialize)]
pub struct EraseFrame(pub String);
