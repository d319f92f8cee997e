//! How a request names a file or a folder.

use std::path::{Path, PathBuf};

use annal_events::Hash;
use serde::{Deserialize, Serialize};

use super::site::ROOT;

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
    #[serde(alias = "node_id")]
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
