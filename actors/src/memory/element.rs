//! An element as callers see it.

use std::collections::BTreeMap;

use annal_events::event::{DeclaredLink, ElementBody, ElementType, LearnedFrom, Scope};
use annal_events::{Hash, Json, words};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

pub(crate) const RELATED_TO: &str = "related_to";
/// A memory with this tag is offered to every context, whatever its query.
pub(crate) const PINNED: &str = "pinned";

words! {
    /// Whether an element still holds.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Status as "status" {
        /// It holds.
        #[default]
        Current = "current",
        /// Its expiry has passed.
        Expired = "expired",
        /// A newer memory has taken its place.
        Superseded = "superseded",
        /// It was forgotten, and only its history remains.
        Forgotten = "forgotten",
    }
}

/// One revision of a memory, persona, skill, agent, template or ensemble.
///
/// The fields from `scope` on are a memory's only.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Element {
    /// Unique within its project, or among its user's elements.
    pub id: String,
    /// What it is.
    #[serde(rename = "type")]
    pub element_type: ElementType,
    /// Its name, or for a memory without one, the start of its content.
    pub name: String,
    /// Its text.
    pub content: String,
    /// What it is for.
    pub description: String,
    /// The caller's own version label.
    pub version: String,
    /// Who wrote it.
    pub author: String,
    /// Its labels.
    pub tags: Vec<String>,
    /// An inactive element is listed but never served.
    pub is_active: bool,
    /// Whether it still holds.
    pub status: Status,
    /// Counts its changes, from 1.
    pub revision: u64,
    /// When it was made.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub created_at: Timestamp,
    /// When it last changed.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub updated_at: Timestamp,
    /// The UTC day of `created_at`.
    pub date_created: String,
    /// The hash of `content`.
    pub content_hash: Hash,
    /// Further words that a search finds it by.
    pub search_index: Vec<String>,
    /// Free metadata.
    pub metadata: BTreeMap<String, Json>,
    /// Fields that are specific to its type.
    pub data: Option<Json>,
    /// The ids in `metadata.related_to`.
    pub related_to: Vec<String>,
    /// The other links that it declares.
    pub links: Vec<DeclaredLink>,
    /// Its project, if it has one.
    pub project_id: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// Whom it is served to.
    pub scope: Option<Scope>,
    /// The repo that it names.
    pub repo_id: Option<String>,
    /// The task that it names.
    pub task_id: Option<String>,
    /// The agent that it names.
    pub agent_id: Option<String>,
    /// What sort of memory it is.
    pub kind: Option<String>,
    /// More about it.
    pub details: Option<String>,
    /// From 0 to 1.
    pub confidence: Option<f64>,
    /// The key under which a newer memory supersedes it.
    pub key: Option<String>,
    /// The conversation or document that it came from.
    pub source: Option<String>,
    /// The time from which it is no longer served.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub expires_at: Option<Timestamp>,
    /// The files and folders that it is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The git branch that it was recorded on, unless that was the main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Whether it has a file in its project's repository.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// The entries that a writer has drawn it from, unless someone stated it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learned_from: Option<LearnedFrom>,
}

impl Element {
    /// The size limit of an element, with all its fields.
    pub const MAX_BYTES: usize = crate::limits::ELEMENT_BYTES;

    /// Refuses an element of another type.
    #[doc(hidden)]
    pub fn into_memory(self) -> crate::Result<Self> {
        super::query::check_type(&self.id, self.element_type, Some(ElementType::Memory))
            .map(|()| self)
    }

    pub(crate) fn new(
        body: ElementBody,
        [project_id, user_id]: [Option<String>; 2],
        revision: u64,
        status: Status,
    ) -> Self {
        let memory = body.memory.as_ref();
        Self {
            name: display_name(&body),
            related_to: related_ids(&body.metadata),
            date_created: body.created.strftime("%Y-%m-%d").to_string(),
            content_hash: Hash::of(&body.content),
            scope: memory.map(|memory| memory.scope),
            repo_id: memory.and_then(|memory| memory.repo.clone()),
            task_id: memory.and_then(|memory| memory.task.clone()),
            agent_id: memory.and_then(|memory| memory.agent.clone()),
            kind: memory.map(|memory| memory.kind.clone()),
            details: memory.map(|memory| memory.details.clone()).filter(|text| !text.is_empty()),
            confidence: memory.map(|memory| memory.confidence),
            key: memory.and_then(|memory| memory.key.clone()),
            source: memory.and_then(|memory| memory.source.clone()),
            expires_at: memory.and_then(|memory| memory.expires),
            paths: memory.map(|memory| memory.paths.clone()).unwrap_or_default(),
            branch: memory.and_then(|memory| memory.branch.clone()),
            shared: memory.is_some_and(|memory| memory.shared),
            learned_from: memory.and_then(|memory| memory.learned_from.clone()),
            id: body.id,
            element_type: body.element_type,
            content: body.content,
            description: body.description,
            version: body.version,
            author: body.author,
            tags: body.tags,
            is_active: !body.inactive,
            created_at: body.created,
            updated_at: body.updated,
            search_index: body.search_index,
            metadata: body.metadata,
            data: body.data,
            links: body.links,
            project_id,
            user_id,
            revision,
            status,
        }
    }
}

pub(crate) fn display_name(body: &ElementBody) -> String {
    if body.name.is_empty() { opening(&body.content) } else { body.name.clone() }
}

/// The start of a text's first line.
pub fn opening(content: &str) -> String {
    let line = content.trim_start().lines().next().unwrap_or_default();
    match line.char_indices().nth(60) {
        Some((cut, _)) => format!("{}…", line[..cut].trim_end()),
        None => line.trim_end().into(),
    }
}

/// The items of a comma list, or of a JSON array of strings, without blanks or repeats.
pub(super) fn list_items(list: &Json) -> Option<Vec<String>> {
    let items = match list.decode::<Option<String>>() {
        Ok(text) => text.unwrap_or_default().split(',').map(|item| item.trim().into()).collect(),
        Err(_) => list.decode::<Vec<String>>().ok()?,
    };
    Some(distinct(items.into_iter().filter(|item| !item.trim().is_empty())))
}

pub(super) fn distinct(items: impl IntoIterator<Item = String>) -> Vec<String> {
    items.into_iter().unique().collect()
}

pub(crate) fn related_ids(metadata: &BTreeMap<String, Json>) -> Vec<String> {
    metadata.get(RELATED_TO).and_then(list_items).unwrap_or_default()
}
