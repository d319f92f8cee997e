//! Every kind of event.
//!
//! An event has a *skeleton*, which is never erased and so holds only generated ids and counts,
//! and most have a *payload*, which holds what a user typed. These types are the stored format:
//! a field is never renamed, and none is `flatten`, `untagged` or a `HashMap`.

mod context;
mod element;
mod frame;
mod job;
mod link;
mod pattern;
mod request;
#[cfg(test)]
pub(crate) mod samples;
mod session;
mod state;

pub use context::*;
pub use element::*;
pub use frame::*;
pub use job::*;
pub use link::*;
pub use pattern::*;
pub use request::*;
pub use session::*;
pub use state::*;

use crate::record::{decode_part, decode_payload};
use crate::{Json, JsonError, Result, StoreError};

macro_rules! events {
    (
        with_payload { $($full:ident($skeleton:ty, $payload:ty) = $full_kind:literal,)* }
        without { $($bare:ident($bare_skeleton:ty) = $bare_kind:literal,)* }
    ) => {
        /// Something that happened: a skeleton, then a payload that is `None` once erased.
        #[derive(Debug, Clone, PartialEq)]
        pub enum Event {
            $($full($skeleton, Option<Box<$payload>>),)*
            $($bare($bare_skeleton),)*
        }

        impl Event {
            /// The name of every kind.
            pub const KINDS: &[&str] = &[$($full_kind,)* $($bare_kind,)*];

            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$full(..) => $full_kind,)*
                    $(Self::$bare(..) => $bare_kind,)*
                }
            }

            pub fn is_erased(&self) -> bool {
                matches!(self, $(Self::$full(_, None))|*)
            }

            /// The skeleton and the payload, for people and other programs to read.
            pub fn to_json(&self) -> Result<(Json, Option<Json>), JsonError> {
                Ok(match self {
                    $(Self::$full(skeleton, payload) => {
                        (Json::encode(skeleton)?, payload.as_ref().map(Json::encode).transpose()?)
                    })*
                    $(Self::$bare(skeleton) => (Json::encode(skeleton)?, None),)*
                })
            }

            pub(crate) fn encode(&self) -> Result<(Vec<u8>, Option<Vec<u8>>)> {
                use rmp_serde::to_vec_named;
                Ok(match self {
                    $(Self::$full(skeleton, payload) => {
                        let erased = || StoreError::Io("an erased event cannot be appended".into());
                        (to_vec_named(skeleton)?, Some(to_vec_named(payload.as_ref().ok_or_else(erased)?)?))
                    })*
                    $(Self::$bare(skeleton) => (to_vec_named(skeleton)?, None),)*
                })
            }

            pub(crate) fn decode(
                kind: &str,
                version: u8,
                skeleton: &[u8],
                payload: Option<&[u8]>,
            ) -> Result<Self> {
                Ok(match kind {
                    $($full_kind => Self::$full(
                        decode_part(version, skeleton)?,
                        payload.map(decode_payload).transpose()?,
                    ),)*
                    $($bare_kind => Self::$bare(decode_part(version, skeleton)?),)*
                    _ => return Err(StoreError::Newer(format!("it holds an event of kind {kind:?}"))),
                })
            }
        }
    };
}

events! {
    with_payload {
        ElementAdded(Revision, ElementBody) = "element.added",
        ElementUpdated(Revision, ElementBody) = "element.updated",
        LinkAdded(LinkEnds, LinkBody) = "link.added",
        LinkRemoved(LinkEnds, LinkType) = "link.removed",
        TreeStarted(Nothing, TreeRoot) = "tree.started",
        TreeChanged(TreeId, TreeChanges) = "tree.changed",
        FrameAdded(FrameLinks, FrameBody) = "frame.added",
        JobQueued(JobPlace, JobSpec) = "job.queued",
        JobFailed(Failure, FailureMessage) = "job.failed",
        PatternAdded(PatternRevision, PatternBody) = "pattern.added",
        PatternUpdated(PatternRevision, PatternBody) = "pattern.updated",
        ToolRegistered(ToolPlace, ToolBody) = "tool.registered",
        SessionStarted(Origin, SessionName) = "session.started",
        GoalsSet(OfSession, Goals) = "session.goals_set",
        ToolsSet(OfSession, Tools) = "session.tools_set",
        MaskSet(OfSession, Mask) = "session.mask_set",
        ValueSet(OfSession, SessionValue) = "session.value_set",
        ActivityRecorded(OfSession, Activity) = "session.recorded",
        Summarised(SummaryLinks, SummaryBody) = "session.summarised",
        EntryAppended(EntryPlace, EntryBody) = "entry.appended",
        ContextBuilt(ReceiptId, Receipt) = "context.built",
        ContextSealed(Nothing, Seal) = "context.sealed",
        RequestKeyed(RequestKey, RequestOutcome) = "request.keyed",
    }
    without {
        ElementRemoved(Removal) = "element.removed",
        ElementErased(Subject) = "element.erased",
        FramesErased(ErasedFrames) = "frames.erased",
        JobClaimed(Claim) = "job.claimed",
        JobMoved(JobMove) = "job.moved",
        ProviderResumed(Resumption) = "provider.resumed",
        PatternTried(Trials) = "pattern.tried",
        PatternRemoved(Subject) = "pattern.removed",
        ToolRemoved(Subject) = "tool.removed",
        EntriesArchived(Archival) = "session.archived",
        EntriesRestored(Span) = "session.restored",
        EntriesErased(Span) = "entries.erased",
        SessionErased(OfSession) = "session.erased",
        PayloadsErased(Erasure) = "payloads.erased",
    }
}

/// The skeleton of an event that affects no other subject.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Nothing {}

/// Lets a field that has its default value take no space.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares an enum whose variants are written as fixed words, in the log and everywhere else.
#[macro_export]
macro_rules! words {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident as $what:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $visibility enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The word for this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        #[cfg(feature = "schema")]
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "enum": [$($word),*]})
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> std::result::Result<Self, String> {
                let found = Self::ALL.iter().find(|value| value.as_str().eq_ignore_ascii_case(word.trim()));
                found.copied().ok_or_else(|| {
                    format!("invalid {}: {word} (use {})", $what, [$($word),*].join(", "))
                })
            }
        }
    };
}
