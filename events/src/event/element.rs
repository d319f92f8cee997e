use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{EventId, Json, time, words};

words! {
    /// What an element is.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum ElementType as "element type" {
        /// Something to remember. Only memories have a scope.
        #[default]
        Memory = "memory",
        /// A character for an agent to take on.
        Persona = "persona",
        /// Something that an agent can do.
        Skill = "skill",
        /// The definition of an agent.
        Agent = "agent",
        /// A reusable text.
        Template = "template",
        /// A group of elements that work together.
        Ensemble = "ensemble",
    }
}

words! {
    /// Whom a memory is served to.
    pub enum Scope as "scope" {
        /// Every request.
        Global = "global",
        /// Requests in its project.
        Project = "project",
        /// Requests in its project that do not name another repo.
        Repo = "repo",
        /// Requests for its task.
        Task = "task",
        /// Requests by its agent, or by any agent if it names none.
        Agent = "agent",
    }
}

/// Which element a body is a revision of, and what that does to other memories.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    /// The event that first added the element.
    pub subject: EventId,
    pub revision: u64,
    /// The memory that held this one's key until now.
    #[serde(default, skip_serializing_if = "is_default")]
    pub supersedes: Option<EventId>,
    /// The memory that keeps the key, when an older fact is imported after it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub superseded_by: Option<EventId>,
    /// It came from a file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub imported: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub subject: EventId,
    pub revision: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub subject: EventId,
}

/// The whole of one revision of an element. Its project is its record's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ElementBody {
    pub id: String,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub element_type: ElementType,
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub author: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub inactive: bool,
    #[serde(with = "time")]
    pub created: Timestamp,
    #[serde(with = "time")]
    pub updated: Timestamp,
    pub content: String,
    #[serde(skip_serializing_if = "is_default")]
    pub search_index: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: BTreeMap<String, Json>,
    #[serde(skip_serializing_if = "is_default")]
    pub data: Option<Json>,
    /// Declared links besides those of `metadata.related_to`.
    #[serde(skip_serializing_if = "is_default")]
    pub links: Vec<DeclaredLink>,
    #[serde(skip_serializing_if = "is_default")]
    pub memory: Option<MemoryFields>,
    pub tokens: u64,
    pub tokenizer: String,
}

/// What only a memory has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MemoryFields {
    pub scope: Scope,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repo: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    pub kind: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub details: String,
    pub confidence: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    #[serde(default, with = "time::optional", skip_serializing_if = "is_default")]
    pub expires: Option<Timestamp>,
}

/// A link that an element states as part of itself. Its target need not exist.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[non_exhaustive]
pub struct DeclaredLink {
    /// The link's type, such as `depends_on`.
    #[serde(rename = "type")]
    pub link_type: String,
    /// The id of the element that it points at.
    pub to: String,
    /// From 0 to 1.
    #[serde(default = "full_strength")]
    pub strength: f64,
}

/// The strength of a link that states none.
pub fn full_strength() -> f64 {
    1.0
}

impl DeclaredLink {
    /// A link of full strength.
    pub fn new(link_type: impl Into<String>, to: impl Into<String>) -> Self {
        Self { link_type: link_type.into(), to: to.into(), strength: full_strength() }
    }
}
