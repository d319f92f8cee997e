use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Fact, is_default};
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
        /// The body of a request to OpenAI's Responses API.
        Responses = "responses",
        /// The body of a request to Anthropic's Messages API.
        Anthropic = "anthropic",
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
        /// Its file has changed.
        Stale = "stale",
        /// A compaction took it out of the window.
        Archived = "archived",
        /// Its path was asked for, and has no frame.
        NoFrames = "no_frames",
    }
}

words! {
    /// Why a request does not extend the one before it.
    #[non_exhaustive]
    pub enum PrefixBreak as "cause" {
        /// Older entries were archived.
        Compaction = "compaction",
        /// The session was cleared.
        Cleared = "cleared",
        /// The budget grew enough to bring archived entries back.
        LargerBudget = "larger_budget",
        /// The system prompt was replaced.
        SystemPrompt = "system_prompt",
        /// A tool was added or redefined.
        Tools = "tools",
        /// Something in the window was forgotten or erased.
        Forgotten = "forgotten",
        /// The goals were moved to the end.
        Goals = "goals",
        /// A call that was shown as interrupted has its result now.
        LateResult = "late_result",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReceiptId {
    pub receipt: Uuid,
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<EventId>,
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
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    pub threshold: f64,
    pub budget: u64,
    pub tokens: u64,
    pub tokenizer: String,
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<EventId>,
    #[serde(skip_serializing_if = "is_default")]
    pub window: Window,
    /// The tools that may be called, unless all may.
    #[serde(skip_serializing_if = "is_default")]
    pub allowed: Option<Allowed>,
    /// The tokens that repeat the start of the request before.
    #[serde(skip_serializing_if = "is_default")]
    pub reused: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub broke: Option<PrefixBreak>,
    /// In the order served.
    pub included: Vec<Included>,
    /// The first 50 only.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: Vec<LeftOut>,
    #[serde(skip_serializing_if = "is_default")]
    pub left_out_counts: BTreeMap<Omission, u64>,
}

impl Receipt {
    /// Whether it holds words of its request, and not only references.
    pub fn has_words(&self) -> bool {
        [&self.query, &self.repo, &self.task, &self.agent].iter().any(|text| text.is_some())
            || !self.paths.is_empty()
            || self.included.iter().any(|included| included.part.is_from_template())
    }
}

/// Some of a session's tools. A tool keeps its place in every later set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Allowed {
    /// The event that defined them.
    pub tools: EventId,
    /// Their places among its definitions, from 0.
    pub places: Vec<u64>,
}

/// Which stretch of its session a context shows. The next build goes on from here.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Window {
    /// How many compactions led to it.
    #[serde(skip_serializing_if = "is_default")]
    pub number: u64,
    /// The entries before this are archived.
    #[serde(skip_serializing_if = "is_default")]
    pub start: u64,
    pub end: u64,
    /// The budget that it was laid out for.
    pub budget: u64,
    /// The entries before this lose their thinking blocks, whose signatures bind an earlier prefix.
    #[serde(skip_serializing_if = "is_default")]
    pub signed: u64,
}

/// A part of a context.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The event that defined the tools.
    Tools(EventId),
    /// The entries that are the system prompt.
    Prompt(Range<u64>),
    /// One revision of an element.
    Element {
        subject: EventId,
        body: EventId,
    },
    Frame(FramePart),
    /// Entries of the conversation.
    Entries(Range<u64>),
    /// The start of a result that is too large.
    Preview {
        index: u64,
        bytes: u64,
    },
    /// A pointer to entries that are not shown.
    Archive(Range<u64>),
    /// The start of a summary of those.
    Summary {
        summary: EventId,
        bytes: u64,
    },
    /// An archived error that is unresolved, and the entry with its call.
    Error {
        index: u64,
        call: Option<u64>,
    },
    /// Entries that were brought back.
    Restored(Range<u64>),
    /// The event that set the goals.
    Goals(EventId),
    /// Says which tools may be called from here on. None means all.
    Mask(Option<Allowed>),
    /// Says that an element or a frame before it holds no more.
    Correction {
        of: Box<Part>,
        why: Omission,
    },
    /// A line of the context tree.
    Fact(Fact),
    /// A user's turn, where a provider needs one and the session has none.
    Nudge,
    /// One of the receipt's `paths`, by its place. It is only ever left out.
    Path(u64),
}

impl Part {
    /// What an element or a frame is known by, in whichever revision or excerpt.
    pub fn subject(&self) -> Option<EventId> {
        match self {
            Self::Element { subject, .. } => Some(*subject),
            Self::Frame(part) => Some(part.frame),
            _ => None,
        }
    }

    /// Whether it spells out a node of the request's template.
    pub fn is_from_template(&self) -> bool {
        matches!(self, Self::Fact(fact) if matches!(fact.origin(), Fact::Template { .. }))
    }

    /// The event whose payload it shows, unless it shows entries or nothing.
    pub fn payload(&self) -> Option<EventId> {
        match self {
            Self::Tools(event)
            | Self::Goals(event)
            | Self::Mask(Some(Allowed { tools: event, .. }))
            | Self::Element { body: event, .. }
            | Self::Summary { summary: event, .. } => Some(*event),
            Self::Frame(part) => Some(part.frame),
            Self::Correction { of, .. } => of.payload(),
            Self::Fact(fact) => fact.payload(),
            _ => None,
        }
    }

    /// The entries whose text it shows.
    pub fn entries(&self) -> impl Iterator<Item = Range<u64>> {
        let one = |index: &u64| *index..index + 1;
        let shown = match self {
            Self::Prompt(range) | Self::Entries(range) | Self::Restored(range) => {
                [Some(range.clone()), None]
            }
            Self::Preview { index, .. } => [Some(one(index)), None],
            Self::Error { index, call: other }
            | Self::Fact(Fact::Call { entry: index, result: other, .. }) => {
                [Some(one(index)), other.as_ref().map(one)]
            }
            _ => [None, None],
        };
        shown.into_iter().flatten()
    }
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
    /// It shares no message with the part before it, which an earlier request ended with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub opens: bool,
}

impl From<Part> for Included {
    fn from(part: Part) -> Self {
        Self { part, tokens: 0, why: Why::default(), opens: false }
    }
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
    /// It takes the place of what the part before it corrects.
    Successor,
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
