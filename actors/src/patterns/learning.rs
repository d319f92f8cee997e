//! Outcomes, and the confidence that follows from them.

use annal_events::EventId;
use annal_events::event::PatternOutcomes;
use serde::{Deserialize, Serialize};

/// How many outcomes the declared confidence weighs as much as.
const PRIOR_WEIGHT: f64 = 10.0;

/// The sum of a pattern's outcomes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Outcomes {
    pub successes: u64,
    pub failures: u64,
    pub timed: u64,
    pub latency_ms: u64,
    /// In microseconds. It means nothing while the outcomes is empty.
    pub last_used: i64,
}

impl Outcomes {
    pub(super) fn is_empty(self) -> bool {
        (self.successes, self.failures) == (0, 0)
    }

    pub(super) fn add(&mut self, outcomes: &PatternOutcomes, time: i64) {
        self.successes = self.successes.saturating_add(outcomes.successes);
        self.failures = self.failures.saturating_add(outcomes.failures);
        self.timed = self.timed.saturating_add(outcomes.timed);
        self.latency_ms = self.latency_ms.saturating_add(outcomes.latency_ms);
        self.last_used = time;
    }

    pub(super) fn as_event(self, subject: EventId) -> PatternOutcomes {
        let Self { successes, failures, timed, latency_ms, .. } = self;
        PatternOutcomes { subject, successes, failures, timed, latency_ms }
    }

    /// The mean of the Beta posterior. It is exactly `declared` until there is an outcome.
    pub(super) fn confidence(self, declared: f64) -> f64 {
        if self.is_empty() {
            return declared;
        }
        let (successes, failures) = (self.successes as f64, self.failures as f64);
        (declared * PRIOR_WEIGHT + successes) / (PRIOR_WEIGHT + successes + failures)
    }
}
