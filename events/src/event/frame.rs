use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{EventId, Hash, time};

words! {
    /// What a node of a tree is.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum NodeKind as "node kind" {
        /// A file of text.
        #[default]
        Text = "text" as 0,
        /// Any other file. It is never sent to a provider.
        Binary = "binary" as 1,
        /// A file that probably holds a credential. It is never sent to a provider.
        Secret = "secret" as 2,
        /// A folder.
        Folder = "folder" as 3,
    }
}

stored! {
    /// A file or a folder at one moment.
    #[derive(Copy, Default)]
    pub struct Node {
        /// The hash of its path with its content, or for a folder with its children's ids.
        pub id: Hash = "id",
        /// The same without the path, which is how a rename is recognised.
        pub content: Hash = "content",
        pub kind: NodeKind = "kind",
        /// For a folder, that of all the files in it.
        pub size: u64 = "size",
    }

    /// The workspace that a tree is of. Its project is its record's.
    pub struct TreeRoot {
        pub root: String = "root",
    }

    pub struct TreeId {
        /// The event that started the tree.
        pub tree: EventId = "tree",
    }

    pub struct TreeChanges {
        /// Each path with what it is now, or with nothing if it is gone.
        pub changes: Vec<(String, Option<Node>)> = "changes",
    }

    /// What a frame answers, and what it was made from.
    #[derive(Default)]
    #[serde(default)]
    pub struct FrameLinks {
        /// The job that it completes.
        pub job: Option<EventId> = "job" or default,
        /// The tokens that the call used, which replace the job's estimate in the provider's limits.
        pub used: Option<u64> = "used" or default,
        /// For a folder, its children's frames.
        pub sources: Vec<EventId> = "sources" or default,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct FrameBody {
        pub id: String = "id",
        pub path: String = "path",
        pub node: Node = "node",
        /// Its workspace's root, if it has no project to belong to.
        pub root: Option<String> = "root" or default,
        pub frame_type: String = "type",
        pub writer: String = "writer",
        pub provider: Option<String> = "provider" or default,
        pub model: Option<String> = "model" or default,
        pub prompt_hash: Option<Hash> = "prompt_hash" or default,
        pub usage: Option<Usage> = "usage" or default,
        pub input_cut: bool = "input_cut" or default,
        pub output_cut: bool = "output_cut" or default,
        #[serde(with = "time")]
        pub created: Timestamp = "created",
        pub content: String = "content",
        /// The teammate who shared it.
        pub author: Option<String> = "author" or default,
        /// It is a written note that came from a file, and so replaces none of one's own.
        pub imported: bool = "imported" or default,
        /// Hashes of some lines of its file, by which that is found again after a move and an edit.
        pub sketch: Vec<u32> = "sketch" or default,
    }

    pub struct Retraction {
        pub frame: EventId = "frame",
        /// The oldest frame of its path and type.
        pub series: EventId = "series",
    }

    pub struct ErasedFrames {
        /// The one that was asked for, then those that were made from it.
        pub frames: Vec<EventId> = "frames",
        /// For each of their paths and types, the oldest frame before this and after it. The search
        /// index knows a path's frames by that one.
        pub series: Vec<EventId> = "series",
    }
}

impl FrameBody {
    /// Whose it is, unless it was written here. Each origin has heads of its own.
    pub fn origin(&self) -> Option<&str> {
        self.author.as_deref().or(self.imported.then_some(""))
    }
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
