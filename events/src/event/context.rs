use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;
use uuid::Uuid;

use super::{Evidence, Fact};
use crate::{EventId, Hash, time};

words! {
    /// The shape of a built context.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Form as "form" {
        /// One plain text.
        #[default]
        Text = "text" as 0,
        /// The body of an OpenAI chat completion request.
        OpenAi = "openai" as 1,
        /// The body of a request to OpenAI's Responses API.
        Responses = "responses" as 2,
        /// The body of a request to Anthropic's Messages API.
        Anthropic = "anthropic" as 3,
    }
}

words! {
    /// Why something was left out of a context.
    #[non_exhaustive]
    pub enum Omission as "reason" {
        /// There was no room for it.
        Budget = "budget" as 0,
        /// Its confidence is under the threshold.
        LowConfidence = "low_confidence" as 1,
        /// Its expiry has passed.
        Expired = "expired" as 2,
        /// It is switched off.
        Inactive = "inactive" as 3,
        /// A newer memory has taken its place.
        Superseded = "superseded" as 4,
        /// Enough others match the query better.
        WeakMatch = "weak_match" as 5,
        /// Its file has changed.
        Stale = "stale" as 6,
        /// A compaction took it out of the window.
        Archived = "archived" as 7,
        /// Its path was asked for, and has no frame.
        NoFrames = "no_frames" as 8,
        /// Its path was asked for, and is no file or folder of the workspace, or is ignored.
        NoSuchPath = "no_such_path" as 9,
        /// The file had not been indexed when the answer was due.
        NotIndexed = "not_indexed" as 10,
        /// The file is too large to index.
        TooLarge = "too_large" as 11,
        /// The workspace is a home folder or a file system's root, which is searched only if asked.
        NotSearched = "not_searched" as 12,
        /// The request's form cannot carry it, or not in that place.
        Unsupported = "unsupported" as 13,
        /// It is thinking whose signature binds a prefix that the request no longer has.
        Unsigned = "unsigned" as 14,
        /// Its record is damaged.
        Damaged = "damaged" as 15,
    }
}

words! {
    /// Why a request does not extend the one before it.
    #[non_exhaustive]
    pub enum PrefixBreak as "cause" {
        /// Older entries were archived.
        Compaction = "compaction" as 0,
        /// The session was cleared.
        Cleared = "cleared" as 1,
        /// The budget grew enough to bring archived entries back.
        LargerBudget = "larger_budget" as 2,
        /// The system prompt was replaced, or a later system message had to move behind a newer turn.
        SystemPrompt = "system_prompt" as 3,
        /// A tool was added or redefined.
        Tools = "tools" as 4,
        /// Something in the window was forgotten or erased.
        Forgotten = "forgotten" as 5,
        /// The goals were moved to the end.
        Goals = "goals" as 6,
        /// A call that was shown as interrupted has its result now, or one of the provider's own was given up.
        LateResult = "late_result" as 7,
        /// An older release made the request before, and laid it out differently.
        Layout = "layout" as 8,
        /// Entries that the request before showed were taken back.
        Pop = "pop" as 9,
    }
}

stored! {
    pub struct ReceiptId {
        pub receipt: Uuid = "receipt",
        pub session: Option<EventId> = "session" or default,
        /// The gateway's call that it is for.
        pub call: Option<EventId> = "call" or default,
    }

    /// All that is needed to render a context again, as references into the log.
    #[derive(Default)]
    #[serde(default)]
    pub struct Receipt {
        /// The position of the snapshot that the context was chosen from.
        pub snapshot: u64 = "snapshot",
        pub form: Form = "form",
        /// The version of the renderer. A released one never changes.
        pub layout: u32 = "layout",
        pub query: Option<String> = "query" or default,
        pub repo: Option<String> = "repo" or default,
        pub task: Option<String> = "task" or default,
        pub agent: Option<String> = "agent" or default,
        pub paths: Vec<String> = "paths" or default,
        pub threshold: f64 = "threshold",
        /// The embedding model failed, or had not caught up.
        pub lacks_vectors: bool = "lacks_vectors" or default,
        /// The first of the damaged payloads that were left out.
        pub damaged: Vec<EventId> = "damaged" or default,
        pub budget: u64 = "budget",
        pub tokens: u64 = "tokens",
        pub tokenizer: String = "tokenizer",
        pub session: Option<EventId> = "session" or default,
        pub window: Window = "window" or default,
        /// The tools that may be called, unless all may.
        pub allowed: Option<Allowed> = "allowed" or default,
        /// The tokens that repeat the start of the request before.
        pub reused: u64 = "reused" or default,
        pub broke: Option<PrefixBreak> = "broke" or default,
        /// In the order served.
        pub included: Vec<Included> = "included",
        /// The first 50 only.
        pub left_out: Vec<LeftOut> = "left_out" or default,
        pub left_out_counts: BTreeMap<Omission, u64> = "left_out_counts" or default,
        /// How many entries had been popped from its session.
        pub popped: u64 = "popped" or default,
        /// What `tokens` was before a provider's count corrected it, if one did.
        pub estimate: Option<u64> = "estimate" or default,
        /// A hook added it to a coding agent's own window, so no build goes on from it.
        pub injected: bool = "injected" or default,
    }

    /// Some of a session's tools. A tool keeps its place in every later set.
    pub struct Allowed {
        /// The event that defined them.
        pub tools: EventId = "tools",
        /// Their places among its definitions, from 0.
        pub places: Vec<u64> = "places",
    }

    /// Which stretch of its session a context shows. The next build goes on from here.
    #[derive(Copy, Default)]
    #[serde(default)]
    pub struct Window {
        /// How many compactions led to it.
        pub number: u64 = "number" or default,
        /// The entries before this are archived.
        pub start: u64 = "start" or default,
        pub end: u64 = "end",
        /// The budget that it was laid out for, in estimated tokens.
        pub budget: u64 = "budget",
        /// The entries before this lose their thinking blocks, whose signatures bind an earlier prefix.
        pub signed: u64 = "signed" or default,
    }

    /// A part of a context.
    pub enum Part {
        /// The event that defined the tools.
        Tools(EventId) = "tools",
        /// The entries that are the system prompt.
        Prompt(Range<u64>) = "prompt",
        /// One revision of an element.
        Element { subject: EventId = "subject", body: EventId = "body" } = "element",
        Frame(FramePart) = "frame",
        /// Entries of the conversation.
        Entries(Range<u64>) = "entries",
        /// The start of a result that is too large.
        Preview { index: u64 = "index", bytes: u64 = "bytes" } = "preview",
        /// A pointer to entries that are not shown.
        Archive(Range<u64>) = "archive",
        /// The start of a summary of those.
        Summary { summary: EventId = "summary", bytes: u64 = "bytes" } = "summary",
        /// An archived error that is unresolved, and the entry with its call.
        Error { index: u64 = "index", call: Option<u64> = "call" } = "error",
        /// Entries that were brought back.
        Restored(Range<u64>) = "restored",
        /// The event that set the goals.
        Goals(EventId) = "goals",
        /// Says which tools may be called from here on. None means all.
        Mask(Option<Allowed>) = "mask",
        /// Says that an element, a frame or an excerpt before it holds no more.
        Correction { of: Box<Part> = "of", why: Omission = "why" } = "correction",
        /// A line of the context tree.
        Fact(Fact) = "fact",
        /// A user's turn, where a provider needs one and the session has none.
        Nudge = "nudge",
        /// One of the receipt's `paths`, by its place. It is only ever left out.
        Path(u64) = "path",
        /// Lines of a file, by the event that logged them.
        Excerpt(EventId) = "excerpt",
        /// Some bytes of one revision of a long memory: of its content, a line break and its details.
        Passages { subject: EventId = "subject", body: EventId = "body", spans: Vec<Range<u64>> = "spans" } = "passages",
        /// Some bytes of an archived entry that the newest turn asked for.
        Recalled { index: u64 = "index", spans: Vec<Range<u64>> = "spans" } = "recalled",
        /// Fields of a client's request, besides its messages.
        Fields(EventId) = "fields",
        Turn(TurnPart) = "turn",
    }

    /// Some bytes of an entry of any session.
    pub struct TurnPart {
        pub session: EventId = "session",
        pub entry: EventId = "entry",
        pub index: u64 = "index",
        #[serde(with = "time")]
        pub said: Timestamp = "said",
        pub spans: Vec<Range<u64>> = "spans",
        /// It is shown for being where its session stopped.
        pub is_last: bool = "last" or default,
    }

    /// A frame, with how it stood to the disk when it was served.
    #[derive(Default)]
    #[serde(default)]
    pub struct FramePart {
        pub frame: EventId = "frame",
        pub stale: bool = "stale" or default,
        pub missing: bool = "missing" or default,
        pub renamed_to: Option<String> = "renamed_to" or default,
        /// The lines that were served, unless all were.
        pub lines: Vec<Range<u64>> = "lines" or default,
    }

    pub struct Included {
        pub part: Part = "part",
        pub tokens: u64 = "tokens",
        pub why: Why = "why" or default,
        /// It shares no message with the part before it, which an earlier request ended with.
        pub opens: bool = "opens" or default,
    }

    /// Why a part was chosen.
    #[derive(Copy, Default)]
    pub enum Why {
        #[default]
        InScope = "in_scope",
        Pinned = "pinned",
        /// The request named its path.
        Asked = "asked",
        /// With its relevance, in hundredths.
        Matched(u64) = "matched",
        /// It stands next to a match in its source.
        BesideMatch(u64) = "beside_match",
        /// This revision of another element links to it.
        LinkedFrom(EventId) = "linked_from",
        /// It takes the place of what the part before it corrects.
        Successor = "successor",
        /// Its file answers the query.
        Found(Evidence) = "found",
        /// It is a note on a file that an excerpt is from.
        WithExcerpt = "with_excerpt",
        /// It is near the query in meaning. With its relevance, in hundredths.
        Near(u64) = "near",
        /// It is from a period that the query names.
        InPeriod = "in_period",
        /// It does not match the query, and there was room for it.
        Spare = "spare",
        /// It is among the newest decisions.
        Decision = "decision",
    }

    pub struct LeftOut {
        pub part: Part = "part",
        pub why: Omission = "why",
    }

    /// The hash of a context's result. It follows its receipt as an event of its own, so that it can
    /// be erased with anything that the context held while the receipt stays.
    pub struct Seal {
        pub hash: Hash = "hash",
    }
}

impl Receipt {
    /// The layout of a request that went to its provider as a client had spelled it.
    pub const AS_SENT: u32 = u32::MAX;

    /// Whether it holds words of its request, and not only references.
    pub fn has_words(&self) -> bool {
        [&self.query, &self.repo, &self.task, &self.agent].iter().any(|text| text.is_some())
            || !self.paths.is_empty()
            || self.included.iter().any(|included| included.part.is_from_template())
    }
}

impl Part {
    /// What an element, a frame, an excerpt or a turn is known by, in whichever revision or cut.
    pub fn subject(&self) -> Option<EventId> {
        match self {
            Self::Element { subject, .. } | Self::Passages { subject, .. } => Some(*subject),
            Self::Frame(part) => Some(part.frame),
            Self::Excerpt(event) | Self::Turn(TurnPart { entry: event, .. }) => Some(*event),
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
            | Self::Excerpt(event)
            | Self::Fields(event)
            | Self::Turn(TurnPart { entry: event, .. })
            | Self::Mask(Some(Allowed { tools: event, .. }))
            | Self::Element { body: event, .. }
            | Self::Passages { body: event, .. }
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
            Self::Preview { index, .. } | Self::Recalled { index, .. } => [Some(one(index)), None],
            Self::Error { index, call: other }
            | Self::Fact(Fact::Call { entry: index, result: other, .. }) => {
                [Some(one(index)), other.as_ref().map(one)]
            }
            _ => [None, None],
        };
        shown.into_iter().flatten()
    }
}

impl From<Part> for Included {
    fn from(part: Part) -> Self {
        Self { part, tokens: 0, why: Why::default(), opens: false }
    }
}
