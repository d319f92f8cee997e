use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::is_default;
use crate::{EventId, Hash, words};

words! {
    /// The shape of a built context.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Form as "form" {
        /// One plain text.
        #[default]
        Text = "text",
        /// The body of an OpenAI chat completion request.
        OpenAi = "openai",
    }
}

words! {
    /// Why something was left out of a context.
    #[non_exhaustive]
    pub enum Omission as "reason" {
        /// There was no room for it.
        Budget = "budget",
        /// Its confidence is under the threshold.
        LowConfidence = "low_confidence",
        /// Its expiry has passed.
        Expired = "expired",
        /// It is switched off.
        Inactive = "inactive",
        /// A newer memory has its key.
        Superseded = "superseded",
        /// Enough others match the query better.
        WeakMatch = "weak_match",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReceiptId {
    pub receipt: Uuid,
}

/// All that is needed to render a context again, as references into the log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// The position of the snapshot that the context was chosen from.
    pub snapshot: u64,
    pub form: Form,
    /// The version of the renderer. A released one never changes.
    pub layout: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub query: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    pub threshold: f64,
    pub budget: u64,
    pub tokens: u64,
    pub tokenizer: String,
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<EventId>,
    /// In the order served.
    pub included: Vec<Included>,
    /// The first 50 only.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: Vec<LeftOut>,
    #[serde(skip_serializing_if = "is_default")]
    pub left_out_counts: BTreeMap<Omission, u64>,
}

/// A part of a context.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The entries that are the system prompt.
    Prompt(Range<u64>),
    /// One revision of an element.
    Element(EventId),
    Frame(FramePart),
    /// Entries of the conversation.
    Entries(Range<u64>),
}

/// A frame, with how it stood to the disk when it was served.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FramePart {
    pub frame: EventId,
    #[serde(skip_serializing_if = "is_default")]
    pub stale: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub missing: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub renamed_to: Option<String>,
    /// The lines that were served, unless all were.
    #[serde(skip_serializing_if = "is_default")]
    pub lines: Vec<Range<u64>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Included {
    pub part: Part,
    pub tokens: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub why: Why,
}

/// Why an element was chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    #[default]
    InScope,
    Pinned,
    /// The request named its path.
    Asked,
    /// With its relevance, in hundredths.
    Matched(u64),
    /// It stands next to a match in its source.
    BesideMatch(u64),
    /// This revision of another element links to it.
    LinkedFrom(EventId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub part: Part,
    pub why: Omission,
}

/// The hash of a context's result. It follows its receipt as an event of its own, so that it can
/// be erased with anything that the context held while the receipt stays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    pub hash: Hash,
}
