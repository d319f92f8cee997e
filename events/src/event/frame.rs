use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{EventId, Hash, time, words};

words! {
    /// What a node of a tree is.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum NodeKind as "node kind" {
        /// A file of text.
        #[default]
        Text = "text",
        /// Any other file. It is never sent to a provider.
        Binary = "binary",
        /// A file that probably holds a credential. It is never sent to a provider.
        Secret = "secret",
        /// A folder.
        Folder = "folder",
    }
}

/// A file or a folder at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The hash of its path with its content, or for a folder with its children's ids.
    pub id: Hash,
    /// The same without the path, which is how a rename is recognised.
    pub content: Hash,
    pub kind: NodeKind,
    /// For a folder, that of all the files in it.
    pub size: u64,
}

/// The workspace that a tree is of. Its project is its record's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TreeRoot {
    pub root: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TreeId {
    /// The event that started the tree.
    pub tree: EventId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TreeChanges {
    /// Each path with what it is now, or with nothing if it is gone.
    pub changes: Vec<(String, Option<Node>)>,
}

/// What a frame answers, and what it was made from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FrameLinks {
    /// The job that it completes.
    #[serde(skip_serializing_if = "is_default")]
    pub job: Option<EventId>,
    /// The tokens that the call used, which replace the job's estimate in the provider's limits.
    #[serde(skip_serializing_if = "is_default")]
    pub used: Option<u64>,
    /// For a folder, its children's frames.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: Vec<EventId>,
}

/// The tokens of one call, as its provider reported them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// All of the prompt, cached or not.
    pub input_tokens: u64,
    /// The reply.
    pub output_tokens: u64,
    /// The part of the prompt that came from the provider's cache.
    pub cached_tokens: u64,
}

impl Usage {
    /// A call's input, output and cached tokens.
    pub fn new(input_tokens: u64, output_tokens: u64, cached_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, cached_tokens }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FrameBody {
    pub id: String,
    pub path: String,
    pub node: Node,
    /// Its workspace's root, if it has no project to belong to.
    #[serde(skip_serializing_if = "is_default")]
    pub root: Option<String>,
    #[serde(rename = "type")]
    pub frame_type: String,
    pub writer: String,
    #[serde(skip_serializing_if = "is_default")]
    pub provider: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_hash: Option<Hash>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "is_default")]
    pub input_cut: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub output_cut: bool,
    #[serde(with = "time")]
    pub created: Timestamp,
    pub content: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ErasedFrames {
    /// The one that was asked for, then those that were made from it.
    pub frames: Vec<EventId>,
    /// For each of their paths and types, the oldest frame before this and after it. The search
    /// index knows a path's frames by that one.
    pub series: Vec<EventId>,
}
