//! The commands of the `CommandMap`.

use annal_events::event::{PastUsage, PatternOutcomes};
use annal_events::{EventId, Json};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

/// A phrase, and the tool call that it stands for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct NewPattern {
    /// Words, `*` wildcards and slots, as in `show the last {count:integer} commits`.
    #[setters(skip)]
    pub trigger: String,
    /// The tool's name. It need not be registered.
    #[setters(skip)]
    pub tool: String,
    /// Defaults to a generated one.
    pub id: Option<String>,
    /// An object whose strings may hold `${slot}`. By default each slot is a parameter.
    pub parameters: Option<Json>,
    /// From 0 to 1: where learning starts. Defaults to 0.8.
    pub confidence: Option<f64>,
    /// Whether it takes part in matching. Defaults to true.
    pub active: Option<bool>,
    /// Where it came from. Defaults to `user`.
    pub origin: Option<String>,
    /// Binds it to this session, which must exist.
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// Keeps it in this engine's memory only, until it is persisted.
    pub runtime: bool,
    /// A name that it shares with related patterns.
    pub group: Option<String>,
    /// The caller's own version for it.
    pub version: Option<String>,
    /// Requests that it should match. Each that it does not is a warning.
    pub examples: Vec<String>,
    /// Store it even if it holds what looks like a credential.
    pub allow_secrets: bool,
}

impl NewPattern {
    /// A persistent pattern.
    pub fn new(trigger: impl Into<String>, tool: impl Into<String>) -> Self {
        Self { trigger: trigger.into(), tool: tool.into(), ..Self::default() }
    }
}

/// Adds a pattern, or brings the one that is there up to date.
#[derive(Debug, Serialize)]
pub struct EnsurePattern(pub NewPattern);

/// Ensures several stored patterns in one commit.
#[derive(Debug, Serialize)]
pub struct EnsurePatterns(pub Vec<LoadedPattern>);

/// A pattern of a file, with the use that the file reports for it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct LoadedPattern {
    pub pattern: NewPattern,
    pub past: PastUsage,
}

/// Changes to a pattern. What it has learned stays.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct UpdatePattern {
    /// The pattern's id.
    #[setters(skip)]
    pub id: String,
    /// A new trigger.
    pub trigger: Option<String>,
    /// Another tool.
    pub tool: Option<String>,
    /// New templates for all the parameters. JSON's `null` makes each slot a parameter again.
    #[serde(deserialize_with = "even_null")]
    pub parameters: Option<Json>,
    /// A new declared confidence.
    pub confidence: Option<f64>,
    /// Whether it takes part in matching.
    pub active: Option<bool>,
    /// New examples, in place of the old.
    pub examples: Option<Vec<String>>,
    /// Refuse unless the pattern is at this revision.
    pub if_revision: Option<u64>,
    /// Store it even if it holds what looks like a credential.
    pub allow_secrets: bool,
}

/// A null that is given is a value, where `Option` would read it as absent.
fn even_null<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(given).map(Some)
}

impl UpdatePattern {
    /// No changes yet.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

#[derive(Debug, Serialize)]
pub struct RemovePattern(pub String);

/// Moves a runtime pattern into the log.
#[derive(Debug, Serialize)]
pub struct PersistPattern(pub String);

/// How a call that a pattern proposed went.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[setters(strip_option, generate = false)]
#[non_exhaustive]
pub struct PatternOutcome {
    /// The pattern's id.
    pub id: String,
    /// Whether the call did what was wanted.
    pub success: bool,
    /// How long it took.
    #[setters(generate)]
    pub latency_ms: Option<u64>,
}

impl PatternOutcome {
    /// An outcome without a latency.
    pub fn new(id: impl Into<String>, success: bool) -> Self {
        Self { id: id.into(), success, latency_ms: None }
    }

    pub(super) fn as_event(&self, subject: EventId) -> PatternOutcomes {
        PatternOutcomes {
            subject,
            successes: self.success.into(),
            failures: (!self.success).into(),
            timed: self.latency_ms.is_some().into(),
            latency_ms: self.latency_ms.unwrap_or(0),
        }
    }
}

/// A tool that calls can be proposed for. Registering its name again replaces it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct NewTool {
    /// Its name.
    #[setters(skip)]
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its parameters. A `$ref` can only point within it.
    pub schema: Option<Json>,
    /// A trigger, which becomes a runtime pattern: active in this engine, and not stored.
    pub nlp: Option<String>,
    /// Store it even if it holds what looks like a credential.
    pub allow_secrets: bool,
}

impl NewTool {
    /// A tool that takes any parameters.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

#[derive(Debug, Serialize)]
pub struct RemoveTool(pub String);
