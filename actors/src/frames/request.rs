//! What the `FrameLog` is asked.

use std::path::PathBuf;

use annal_events::event::{FrameBody, NodeKind};
use annal_events::{Hash, words};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::{Destination, GenerateFrames};
use crate::limits::{ELEMENT_BYTES, check_name, check_optional_name, check_size};
use crate::workspace::site::ROOT;
use crate::workspace::walk::Listing;
use crate::workspace::{Site, Target};
use crate::{Access, Error, Result, Writer, secrets};

const PATH_BYTES: usize = 4096;

/// Brings a workspace's tree up to date.
#[derive(Serialize)]
pub struct Scan {
    pub site: Site,
    /// Frames to queue afterwards.
    pub then: Option<(Writer, GenerateFrames)>,
}

/// The reply to [`Scan`].
pub struct ScanReport {
    pub scanned: Scanned,
    /// The folders that it entered, which are those to watch.
    pub folders: Vec<PathBuf>,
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
}

/// Stores a note on the node that its target stands for.
#[derive(Serialize)]
pub struct PlaceFrame {
    pub request: PutFrame,
    #[serde(skip)]
    pub destination: Destination,
}

pub(crate) fn default_type(writer: &str) -> String {
    format!("context-{writer}")
}

pub(super) fn check(body: &FrameBody, allow_secrets: bool) -> Result<()> {
    check_size("the frame", body.content.len(), ELEMENT_BYTES)?;
    check_name("the frame's id", &body.id)?;
    check_name("the writer", &body.writer)?;
    check_name("the frame's type", &body.frame_type)?;
    check_optional_name("the author", &body.author)?;
    check_optional_name("the provider", &body.provider)?;
    check_optional_name("the model", &body.model)?;
    check_size("the path", body.path.len(), PATH_BYTES)?;
    if body.content.trim().is_empty() {
        return Err(
            Error::invalid("the frame's content is empty").with_hint("give the note a text")
        );
    }
    if allow_secrets { Ok(()) } else { secrets::check([body.content.as_str()].into_iter()) }
}

impl PutFrame {
    /// A note on a file or a folder.
    pub fn new(target: impl Into<Target>, content: impl Into<String>) -> Self {
        Self { target: target.into(), content: content.into(), ..Self::default() }
    }
}

impl PlaceFrame {
    pub(super) fn into_body(self, access: &Access) -> Result<FrameBody> {
        let PutFrame { content, writer, frame_type, allow_secrets, .. } = self.request;
        let writer = writer.unwrap_or_else(|| access.name().into());
        let Destination { root, path, node, sketch, .. } = self.destination;
        let body = FrameBody {
            id: uuid::Uuid::now_v7().to_string(),
            path,
            node,
            root: access.project().is_none().then_some(root),
            frame_type: frame_type.unwrap_or_else(|| default_type(&writer)),
            writer,
            content,
            sketch,
            ..FrameBody::default()
        };
        check(&body, allow_secrets).map(|()| body)
    }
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

/// The id of a frame to stop serving.
#[derive(Serialize)]
pub struct RetractFrame(pub String);

/// A frame that is no longer listed or served.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Retracted {
    /// Its id.
    pub frame_id: String,
    /// The path that it was written for.
    pub path: String,
}

/// Writes a frame's note again, for its file as that is now.
#[derive(Serialize)]
pub struct ConfirmFrame {
    pub id: String,
    #[serde(skip)]
    pub destination: Destination,
}
