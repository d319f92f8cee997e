//! The `[learning]` of `config.toml`: who learns from sessions, and when.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use super::retention::Age;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Learning {
    pub writer: Option<String>,
    after_idle: Option<Age>,
}

impl Learning {
    /// A session that was last written to before this is idle. None if none is learned from unasked.
    pub(crate) fn cutoff(&self, now: Timestamp) -> Option<Timestamp> {
        self.after_idle?.cutoff(now)
    }

    /// How often to look for idle sessions.
    pub(crate) fn period(&self, now: Timestamp) -> Option<Duration> {
        let quarter = now.duration_since(self.cutoff(now)?).unsigned_abs() / 4;
        Some(quarter.clamp(Duration::from_millis(500), Duration::from_secs(60)))
    }
}
