//! The commands of the `MemoryStore`.

use std::collections::BTreeMap;

use annal_events::Json;
use annal_events::event::{DeclaredLink, ElementType, LearnedFrom, Scope};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// An element to add. Start from [`NewElement::memory`] or [`NewElement::new`].
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into, generate_private = false)]
#[non_exhaustive]
pub struct NewElement {
    /// What it is.
    #[setters(skip)]
    #[serde(rename = "type")]
    pub element_type: ElementType,
    /// Any text, unique within the project. Generated when absent.
    pub id: Option<String>,
    /// Its name. A memory's defaults to the start of its content.
    pub name: Option<String>,
    /// Its text. Required for a memory.
    pub content: String,
    /// What it is for.
    pub description: String,
    /// The caller's own version label.
    pub version: String,
    /// Who wrote it. Defaults to the caller's name.
    pub author: Option<String>,
    /// Labels to filter by.
    #[setters(skip)]
    pub tags: Vec<String>,
    /// An inactive element is listed but never served. Defaults to active.
    pub is_active: Option<bool>,
    /// When it was made. Defaults to now.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub created_at: Option<Timestamp>,
    /// When it last changed. Defaults to when it was made.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub updated_at: Option<Timestamp>,
    /// Further words that a search should find it by.
    pub search_index: Vec<String>,
    /// Free metadata. `related_to` is a comma list of the ids that it relates to.
    pub metadata: BTreeMap<String, Json>,
    /// Fields that are specific to its type.
    pub data: Option<Json>,
    /// Ids to add to `metadata.related_to`.
    #[setters(skip)]
    pub related_to: Vec<String>,
    /// Links of any type that it declares.
    pub links: Vec<DeclaredLink>,
    /// Its project, if not the one that the engine handle is in.
    #[serde(alias = "project")]
    pub project_id: Option<String>,
    /// Whom a memory is served to. Defaults to its task if it names one, else to its project if
    /// there is one, else to everyone.
    pub scope: Option<Scope>,
    /// A memory that names a repo is left out of requests that name another.
    #[serde(alias = "repo")]
    pub repo_id: Option<String>,
    /// The task that a memory of scope `task` is served to.
    #[serde(alias = "task")]
    pub task_id: Option<String>,
    /// A memory that names an agent is served to that agent only.
    #[serde(alias = "agent")]
    pub agent_id: Option<String>,
    /// Any word for what sort of memory it is. Defaults to `fact`.
    pub kind: Option<String>,
    /// More about a memory, served after its content.
    pub details: Option<String>,
    /// From 0 to 1. Defaults to 1.
    pub confidence: Option<f64>,
    /// A memory supersedes the one with the same key, scope and owners.
    pub key: Option<String>,
    /// The conversation or document that a memory came from.
    pub source: Option<String>,
    /// The time from which a memory is no longer served.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub expires_at: Option<Timestamp>,
    /// Store it even if it holds what looks like a credential.
    pub allow_secrets: bool,
    /// Refuse unless the id is at this revision. 0 means that it must be unused.
    #[setters(into = false)]
    pub if_revision: Option<u64>,
    /// The id of a memory of the same project that this one replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<String>,
    /// The files and folders that a memory is about, relative to the workspace's root. A context
    /// for one of them has it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The git branch that a memory is labelled with. Defaults to the workspace's, unless that is the main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub marks: Marks,
}

/// What annal itself knows of a new memory. No caller gives it, and no idempotency key covers it.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    /// The workspace's, for a memory of a project that names none.
    pub branch: Option<String>,
    /// Those of `related_to` that are in the workspace, each with its path.
    pub related_paths: Vec<(String, String)>,
    pub shared: bool,
    pub learned_from: Option<LearnedFrom>,
}

impl NewElement {
    /// A memory.
    pub fn memory(content: impl Into<String>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    /// A named element of any type.
    pub fn new(element_type: ElementType, name: impl Into<String>) -> Self {
        Self { element_type, name: Some(name.into()), ..Self::default() }
    }

    /// Adds a tag.
    #[must_use]
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Declares that it relates to the element with this id.
    #[must_use]
    pub fn related_to(mut self, id: impl Into<String>) -> Self {
        self.related_to.push(id.into());
        self
    }

    /// Roughly how many bytes of text it has.
    pub(super) fn size(&self) -> usize {
        self.content.len() + self.details.as_ref().map_or(0, String::len)
    }
}

/// Changes to an element. What is not mentioned stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct UpdateElement {
    /// The element to change.
    #[setters(skip)]
    pub id: String,
    /// Refuse an element of another type.
    #[serde(rename = "type")]
    pub element_type: Option<ElementType>,
    /// Refuse unless the element is at this revision.
    #[setters(into = false)]
    pub if_revision: Option<u64>,
    /// The new name.
    pub name: Option<String>,
    /// The new text.
    pub content: Option<String>,
    /// The new description.
    pub description: Option<String>,
    /// The new version label.
    pub version: Option<String>,
    /// The new author.
    pub author: Option<String>,
    /// Replaces all tags.
    pub tags: Option<Vec<String>>,
    /// Tags to add.
    pub add_tags: Vec<String>,
    /// Tags to take off.
    pub remove_tags: Vec<String>,
    /// Switches it on or off.
    pub is_active: Option<bool>,
    /// Replaces the further search words.
    pub search_index: Option<Vec<String>>,
    /// Metadata to set.
    pub metadata_set: BTreeMap<String, Json>,
    /// Items to add to the comma lists under these metadata keys.
    pub metadata_add: Vec<(String, String)>,
    /// Metadata keys to remove.
    pub metadata_remove: Vec<String>,
    /// Ids to add to `metadata.related_to`.
    pub related_to: Vec<String>,
    /// Replaces the type-specific fields.
    pub data: Option<Json>,
    /// Replaces the declared links, apart from those of `metadata.related_to`.
    pub links: Option<Vec<DeclaredLink>>,
    /// A memory's new kind.
    pub kind: Option<String>,
    /// A memory's new details.
    pub details: Option<String>,
    /// A memory's new confidence.
    pub confidence: Option<f64>,
    /// A memory's new key, which supersedes the memory that holds it. Empty removes the key.
    pub key: Option<String>,
    /// A memory's new source. Empty removes it.
    pub source: Option<String>,
    /// A memory's new expiry.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub expires_at: Option<Timestamp>,
    /// Removes a memory's expiry.
    pub never_expires: bool,
    /// Store it even if the new text holds what looks like a credential.
    pub allow_secrets: bool,
    /// Replaces the files and folders that a memory is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
    /// A memory's new branch. Empty removes the label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub shared: Option<bool>,
}

impl UpdateElement {
    /// No changes yet to the element with this id.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub(super) fn size(&self) -> usize {
        [&self.content, &self.details].into_iter().flatten().map(String::len).sum()
    }
}

/// An element to forget. It is no longer listed or served, and its history stays unless erased.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct RemoveElement {
    /// The element to forget.
    #[setters(skip)]
    pub id: String,
    /// Refuse an element of another type.
    #[serde(rename = "type")]
    pub element_type: Option<ElementType>,
    /// Refuse unless the element is at this revision.
    pub if_revision: Option<u64>,
    /// Also drop the text of all its revisions from the log, for good.
    #[serde(skip_deserializing)]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub erase: bool,
}

impl RemoveElement {
    /// Forgets the element with this id.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

/// The reply to [`RemoveElement`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Removed {
    /// The element's id.
    pub id: String,
    /// The revision that removed it.
    pub revision: u64,
    /// Whether its history went too.
    pub erased: bool,
    /// After an erasure, the same owner's receipts whose queries share a word with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub receipts_to_check: Vec<String>,
}
