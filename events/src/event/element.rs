use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{EventId, Json, time};

words! {
    /// What an element is.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum ElementType as "element type" {
        /// Something to remember. Only memories have a scope.
        #[default]
        Memory = "memory" as 0,
        /// A character for an agent to take on.
        Persona = "persona" as 1,
        /// Something that an agent can do.
        Skill = "skill" as 2,
        /// The definition of an agent.
        Agent = "agent" as 3,
        /// A reusable text.
        Template = "template" as 4,
        /// A group of elements that work together.
        Ensemble = "ensemble" as 5,
    }
}

words! {
    /// Whom a memory is served to.
    pub enum Scope as "scope" {
        /// Every request.
        Global = "global" as 0,
        /// Requests in its project.
        Project = "project" as 1,
        /// Requests in its project that do not name another repo.
        Repo = "repo" as 2,
        /// Requests for its task.
        Task = "task" as 3,
        /// Requests by its agent, or by any agent if it names none.
        Agent = "agent" as 4,
    }
}

stored! {
    /// Which element a body is a revision of, and what that does to other memories.
    pub struct Revision {
        /// The event that first added the element.
        pub subject: EventId = "subject",
        pub revision: u64 = "revision",
        /// The memory that it replaces: the one that held its key until now, or one that was named.
        pub supersedes: Option<EventId> = "supersedes" or default,
        /// The memory that replaces it, such as the one that keeps the key when an older fact is imported.
        pub superseded_by: Option<EventId> = "superseded_by" or default,
        /// It came from a file.
        pub imported: bool = "imported" or default,
    }

    pub struct Removal {
        pub subject: EventId = "subject",
        pub revision: u64 = "revision",
    }

    pub struct Subject {
        pub subject: EventId = "subject",
    }

    /// The whole of one revision of an element. Its project is its record's.
    #[derive(Default)]
    #[serde(default)]
    pub struct ElementBody {
        pub id: String = "id",
        pub element_type: ElementType = "type" or default,
        pub name: String = "name" or default,
        pub description: String = "description" or default,
        pub version: String = "version" or default,
        pub author: String = "author" or default,
        pub tags: Vec<String> = "tags" or default,
        pub inactive: bool = "inactive" or default,
        #[serde(with = "time")]
        pub created: Timestamp = "created",
        #[serde(with = "time")]
        pub updated: Timestamp = "updated",
        pub content: String = "content",
        pub search_index: Vec<String> = "search_index" or default,
        pub metadata: BTreeMap<String, Json> = "metadata" or default,
        pub data: Option<Json> = "data" or default,
        /// Declared links besides those of `metadata.related_to`.
        pub links: Vec<DeclaredLink> = "links" or default,
        pub memory: Option<MemoryFields> = "memory" or default,
        pub tokens: u64 = "tokens",
        pub tokenizer: String = "tokenizer",
    }

    /// What only a memory has.
    pub struct MemoryFields {
        pub scope: Scope = "scope",
        pub repo: Option<String> = "repo" or default,
        pub task: Option<String> = "task" or default,
        pub agent: Option<String> = "agent" or default,
        pub kind: String = "kind",
        pub details: String = "details" or default,
        pub confidence: f64 = "confidence",
        pub key: Option<String> = "key" or default,
        pub source: Option<String> = "source" or default,
        #[serde(with = "time::optional")]
        pub expires: Option<Timestamp> = "expires" or default,
        /// The files and folders that it is about, as a tree spells them.
        pub paths: Vec<String> = "paths" or default,
        /// The git branch that it was recorded on, unless that was the main one.
        pub branch: Option<String> = "branch" or default,
        /// It has a file in its project's repository.
        pub shared: bool = "shared" or default,
        pub learned_from: Option<LearnedFrom> = "learned_from" or default,
    }
}

/// The entries that a writer has drawn a memory from. Erasing one of them erases the memory.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LearnedFrom {
    /// The id of their session, which has the memory's project and user.
    pub session: String,
    /// Their indexes, from 0.
    pub entries: Vec<u64>,
}

impl LearnedFrom {
    #[doc(hidden)]
    pub fn new(session: String, entries: Vec<u64>) -> Self {
        Self { session, entries }
    }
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
