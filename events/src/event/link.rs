use serde::{Deserialize, Serialize};

use crate::{EventId, words};

words! {
    /// How a link came to be.
    #[non_exhaustive]
    pub enum LinkOrigin as "origin" {
        /// An element states it as part of itself.
        Declared = "declared",
        /// A caller linked two elements.
        Explicit = "explicit",
        /// It was inferred from a mention, and then applied.
        Inferred = "inferred",
    }
}

/// The subjects that a link joins. Its project is its record's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinkEnds {
    pub from: EventId,
    pub to: EventId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinkBody {
    #[serde(rename = "type")]
    pub link_type: String,
    pub strength: f64,
    pub origin: LinkOrigin,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinkType {
    #[serde(rename = "type")]
    pub link_type: String,
}
