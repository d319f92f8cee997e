use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{EventId, Hash};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RequestKey {
    /// The hash of the project, the caller's name and the idempotency key.
    pub key: Hash,
    /// The subjects whose erasure takes the payload too: its digest could confirm a guess at them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub about: Vec<EventId>,
}

/// What is needed to recognise a repeated request, and to answer it as before.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RequestOutcome {
    pub salt: Hash,
    /// The hash of the salt and the request.
    pub digest: Hash,
    pub outcome: Outcome,
}

/// What a command did, as references from which its reply can be made again. Each command gives
/// its own meaning to the places in both lists, and a later release may only add to their ends.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    #[serde(skip_serializing_if = "is_default")]
    pub events: Vec<EventId>,
    #[serde(skip_serializing_if = "is_default")]
    pub counts: Vec<u64>,
}

/// The events whose payloads were dropped in this record's transaction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Erasure {
    pub events: Vec<EventId>,
}
