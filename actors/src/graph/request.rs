//! The commands of the `RelationshipIndex`.

use annal_events::event::full_strength;
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

/// A link between two elements that both exist. Linking them again sets the strength.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[setters(generate = false)]
#[non_exhaustive]
pub struct NewLink {
    /// The id that it starts from.
    pub from: String,
    /// `related_to`, `depends_on`, `uses`, `produces`, `member_of`, `owned_by`, or any other name.
    #[serde(rename = "type")]
    pub link_type: String,
    /// The id that it points at.
    pub to: String,
    /// From 0 to 1. Defaults to 1.
    #[setters(generate)]
    #[serde(default = "full_strength")]
    pub strength: f64,
}

impl NewLink {
    /// A link of full strength.
    pub fn new(
        from: impl Into<String>,
        link_type: impl Into<String>,
        to: impl Into<String>,
    ) -> Self {
        Self {
            from: from.into(),
            link_type: link_type.into(),
            to: to.into(),
            strength: full_strength(),
        }
    }
}

/// Removes a link, whatever its origin.
#[derive(Debug, Serialize)]
pub struct Unlink {
    pub from: String,
    pub link_type: String,
    pub to: String,
}

/// What removing a link did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Unlinked {
    /// 2 if the link was both declared and explicit, else 1.
    pub removed: u64,
}

/// Removes the dangling links.
#[derive(Debug, Serialize)]
pub struct CleanGraph;

/// What cleaning the graph did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cleaned {
    /// How many dangling links were removed.
    pub removed: u64,
}

/// Infers links, and writes them.
#[derive(Debug, Serialize)]
pub struct ApplyInference {
    pub min_strength: f64,
}
