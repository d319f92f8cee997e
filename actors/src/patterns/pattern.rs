//! A pattern as the actor holds it, and as replies show it.

use annal_events::event::PatternBody;
use annal_events::{EventId, Json, words};
use jiff::Timestamp;
use serde::Serialize;

use super::learning::Outcomes;
use super::prepare;
use crate::Result;

words! {
    /// How long a pattern lasts, and who sees it.
    #[non_exhaustive]
    pub enum Lifetime as "lifetime" {
        /// It is stored, and serves every request in its project.
        Persistent = "persistent",
        /// It is in one engine's memory.
        Runtime = "runtime",
        /// It is stored, and serves one session.
        Session = "session",
    }
}

// A keyed request's outcome stores a variant's place, so a new one goes last.
words! {
    /// What a write did to a pattern.
    #[non_exhaustive]
    pub enum PatternChange as "change" {
        /// It is new.
        Created = "created" as 0,
        /// It has a new revision.
        Updated = "updated" as 1,
        /// It was already as asked.
        Unchanged = "unchanged" as 2,
    }
}

/// A phrase, the tool call that it stands for, and how that call has fared.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pattern {
    /// Its id.
    pub id: String,
    /// The phrase, with its wildcards and slots.
    pub trigger: String,
    /// The tool's name.
    pub tool: String,
    /// The templates of its parameters. Without them, each slot is a parameter.
    pub parameters: Option<Json>,
    /// The declared confidence, as the recorded outcomes have moved it.
    pub confidence: f64,
    /// Where learning starts.
    pub declared_confidence: f64,
    /// Whether it takes part in matching.
    pub active: bool,
    /// Where it came from.
    pub origin: String,
    /// How long it lasts.
    pub lifetime: Lifetime,
    /// The session that it is bound to.
    pub session: Option<String>,
    /// Its project.
    pub project_id: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// A name that it shares with related patterns.
    pub group: Option<String>,
    /// The caller's own version for it.
    pub version: Option<String>,
    /// Requests that it should match.
    pub examples: Vec<String>,
    /// Counted from 1. Outcomes do not change it.
    pub revision: u64,
    /// Those recorded, and those that its file reported.
    pub successes: u64,
    /// Likewise.
    pub failures: u64,
    /// The mean of the outcomes that have a latency.
    pub average_latency_ms: Option<f64>,
    /// The time of its last outcome.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub last_used: Option<Timestamp>,
}

/// A pattern after a write.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SavedPattern {
    /// The pattern.
    #[serde(flatten)]
    pub pattern: Pattern,
    /// What the write did.
    pub change: PatternChange,
    /// One for each of its examples that it does not match.
    pub warnings: Vec<String>,
}

/// Where the log has a pattern.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub subject: EventId,
    /// The event that holds its body.
    pub event: EventId,
    pub session: Option<EventId>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub partition: Option<String>,
    pub user: Option<String>,
    /// None for a runtime pattern.
    pub stored: Option<Stored>,
    pub revision: u64,
    pub body: PatternBody,
    pub outcomes: Outcomes,
}

impl Entry {
    pub(super) fn session(&self) -> Option<EventId> {
        self.stored?.session
    }

    pub(super) fn serves(&self, session: Option<EventId>) -> bool {
        self.session().is_none_or(|own| Some(own) == session)
    }

    pub(super) fn lifetime(&self) -> Lifetime {
        match self.stored {
            None => Lifetime::Runtime,
            Some(Stored { session: None, .. }) => Lifetime::Persistent,
            Some(_) => Lifetime::Session,
        }
    }

    pub(super) fn confidence(&self) -> f64 {
        self.outcomes.confidence(self.body.confidence)
    }

    pub(super) fn saved(self, change: PatternChange) -> Result<SavedPattern> {
        Ok(SavedPattern { warnings: prepare::warnings(&self.body)?, pattern: self.shown(), change })
    }

    pub(super) fn shown(self) -> Pattern {
        let (confidence, lifetime) = (self.confidence(), self.lifetime());
        let Self { partition, user, revision, body, outcomes, .. } = self;
        let past = body.past;
        let (past_timed, past_total) = past.average_latency_ms.map_or((0.0, 0.0), |average| {
            let uses = past.successes.saturating_add(past.failures).max(1) as f64;
            (uses, uses * average)
        });
        let timed = past_timed + outcomes.timed as f64;
        let last_used =
            Timestamp::from_microsecond(outcomes.last_used).ok().filter(|_| !outcomes.is_empty());
        Pattern {
            id: body.id,
            trigger: body.trigger,
            tool: body.tool,
            parameters: body.parameters,
            confidence,
            declared_confidence: body.confidence,
            active: !body.inactive,
            origin: body.origin,
            lifetime,
            session: body.session,
            project_id: crate::partition::project(partition.as_deref()).map(str::to_owned),
            user_id: user,
            group: body.group,
            version: body.version,
            examples: body.examples,
            revision,
            successes: outcomes.successes.saturating_add(past.successes),
            failures: outcomes.failures.saturating_add(past.failures),
            average_latency_ms: (timed > 0.0)
                .then(|| (past_total + outcomes.latency_ms as f64) / timed),
            last_used: last_used.max(past.last_used),
        }
    }
}
