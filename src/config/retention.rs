//! The `[retention]` of `config.toml`: how long each kind of thing is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use annal_actors::workflows::{Cutoffs, Policy, ProjectPolicy};
use jiff::tz::Offset;
use jiff::{Span, Timestamp};
use serde::Deserialize;

/// A time to keep something for. None is for ever.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Age(Option<Span>);

impl TryFrom<toml::Value> for Age {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let expected = r#"an age is a text such as "90 days", "18 months" or "forever""#;
        let text = value.as_str().ok_or(expected)?.trim().to_lowercase();
        if ["forever", "never"].contains(&text.as_str()) {
            return Ok(Self(None));
        }
        // People mean months by it as often as minutes.
        if text
            .strip_suffix('m')
            .is_some_and(|it| it.trim_end().bytes().all(|it| it.is_ascii_digit()))
        {
            return Err(r#"write "months" or "minutes" for m"#);
        }
        let span = text.parse::<Span>().ok().filter(|span| span.is_positive());
        span.map(|span| Self(Some(span))).ok_or(expected)
    }
}

impl Age {
    /// An age that reaches back beyond the calendar keeps everything.
    pub(super) fn cutoff(self, now: Timestamp) -> Option<Timestamp> {
        Offset::UTC.to_timestamp(Offset::UTC.to_datetime(now).checked_sub(self.0?).ok()?).ok()
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Retention {
    memories: Option<Age>,
    sessions: Option<Age>,
    receipts: Option<Age>,
    calls: Option<Age>,
    state: Option<Age>,
    projects: BTreeMap<String, ProjectRetention>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct ProjectRetention {
    memories: Option<Age>,
    sessions: Option<Age>,
    receipts: Option<Age>,
    calls: Option<Age>,
    state: Option<Age>,
    hold: bool,
    hold_users: BTreeSet<String>,
}

impl Retention {
    fn cutoffs(&self, project: &ProjectRetention, now: Timestamp) -> Cutoffs {
        let cutoff = |own: Option<Age>, usual| own.or(usual)?.cutoff(now);
        Cutoffs {
            memories: cutoff(project.memories, self.memories),
            sessions: cutoff(project.sessions, self.sessions),
            receipts: cutoff(project.receipts, self.receipts),
            calls: cutoff(project.calls, self.calls),
            state: cutoff(project.state, self.state),
        }
    }

    pub(crate) fn policy(&self, now: Timestamp) -> Policy {
        let of_project = |(id, it): (&String, &ProjectRetention)| {
            let (is_held, held_users) = (it.hold, it.hold_users.clone());
            (id.clone(), ProjectPolicy { cutoffs: self.cutoffs(it, now), is_held, held_users })
        };
        Policy {
            usual: self.cutoffs(&ProjectRetention::default(), now),
            projects: self.projects.iter().map(of_project).collect(),
        }
    }

    /// How often to run it: every tenth of its shortest age, within a second and an hour. None if
    /// nothing ever expires.
    pub(crate) fn period(&self, now: Timestamp) -> Option<Duration> {
        let Policy { usual, projects } = self.policy(now);
        let all = projects.into_values().map(|project| project.cutoffs).chain([usual]);
        let latest = all
            .flat_map(|it| [it.memories, it.sessions, it.receipts, it.calls, it.state])
            .max()??;
        let tenth = now.duration_since(latest).unsigned_abs() / 10;
        Some(tenth.clamp(Duration::from_secs(1), Duration::from_secs(3600)))
    }
}
