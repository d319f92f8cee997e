//! The MemoryPack: the best memories in scope that fit a budget.

use std::collections::BTreeMap;

use annal_events::Views;
use annal_events::event::{ElementBody, Scope};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Audience, DEFAULT_THRESHOLD, MAX_PASSED, Recall, display_name, query};
use crate::{Access, Result, Tokenizer, users};

/// What to put in a [`MemoryPack`].
#[derive(Debug, Clone, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PackRequest {
    /// Whom it is for.
    #[serde(flatten)]
    pub audience: Audience,
    /// The least confidence. Defaults to 0.3.
    pub threshold: f64,
    /// The most tokens of content and details. Defaults to 4,000.
    pub max_tokens: u64,
    /// The most memories. Defaults to 100.
    pub max_memories: usize,
}

impl Default for PackRequest {
    fn default() -> Self {
        Self {
            audience: Audience::default(),
            threshold: DEFAULT_THRESHOLD,
            max_tokens: 4000,
            max_memories: 100,
        }
    }
}

/// The memories that an agent should have, ranked by scope weight × confidence.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MemoryPack {
    /// The version of this shape.
    pub schema_version: &'static str,
    /// The project that it was made in.
    pub project_id: Option<String>,
    /// The end user that it was made for, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// The agent that it was made for.
    pub agent_type: Option<String>,
    /// Best first.
    pub memories: Vec<PackItem>,
    /// Counts of `memories`.
    pub summary: PackSummary,
    /// How they were chosen.
    pub metadata: PackMetadata,
}

/// A memory in a [`MemoryPack`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PackItem {
    /// The memory's id.
    pub id: String,
    /// Whom it is served to.
    pub scope: Scope,
    /// The memory's kind.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its name.
    pub name: String,
    /// Its text.
    pub content: PackContent,
    /// From 0 to 1.
    pub confidence: f64,
    /// Its project.
    pub project_id: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// The repo that it names.
    pub repo_id: Option<String>,
    /// The task that it names.
    pub task_id: Option<String>,
    /// The agent that it names.
    pub agent_id: Option<String>,
    /// Its labels.
    pub tags: Vec<String>,
    /// The key under which a newer memory supersedes it.
    pub key: Option<String>,
    /// Where it came from.
    pub source: Option<String>,
    /// When it was made.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub created_at: Timestamp,
    /// When it last changed.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub updated_at: Timestamp,
    /// The time from which it is no longer served.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub expires_at: Option<Timestamp>,
}

/// The text of a [`PackItem`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PackContent {
    /// The memory's content.
    pub summary: String,
    /// The memory's details, or an empty text.
    pub details: String,
}

/// Counts of the memories in a [`MemoryPack`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PackSummary {
    /// How many there are.
    pub total_memories: usize,
    /// How many of each kind.
    pub by_type: BTreeMap<String, usize>,
    /// How many of each scope.
    pub by_scope: BTreeMap<Scope, usize>,
}

/// How a [`MemoryPack`] was chosen.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PackMetadata {
    /// The least confidence.
    pub confidence_threshold: f64,
    /// The conditions that applied, as text.
    pub filters_applied: Vec<String>,
    /// The limits, and what they cut.
    pub budget: PackBudget,
}

/// The limits of a [`MemoryPack`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PackBudget {
    /// The most tokens.
    pub max_tokens: u64,
    /// The most memories.
    pub max_memories: usize,
    /// The tokens of the memories' content and details.
    pub used_tokens: u64,
    /// The name of what counted them.
    pub tokenizer: String,
    /// Whether a limit left a memory out.
    pub trimmed: bool,
    /// How many memories the limits left out.
    pub removed_count: usize,
}

impl PackItem {
    fn new(body: ElementBody, [project_id, user_id]: [Option<String>; 2]) -> Option<Self> {
        let (name, memory) = (display_name(&body), body.memory?);
        Some(Self {
            id: body.id,
            scope: memory.scope,
            kind: memory.kind,
            name,
            content: PackContent { summary: body.content, details: memory.details },
            confidence: memory.confidence,
            project_id,
            user_id,
            repo_id: memory.repo,
            task_id: memory.task,
            agent_id: memory.agent,
            tags: body.tags,
            key: memory.key,
            source: memory.source,
            created_at: body.created,
            updated_at: body.updated,
            expires_at: memory.expires,
        })
    }
}

/// Takes memories in rank order. One that does not fit is passed over, so that a single large
/// memory does not shut out the rest.
pub fn pack(
    views: &Views<'_>,
    access: &Access,
    request: &PackRequest,
    tokenizer: &dyn Tokenizer,
    now: Timestamp,
) -> Result<MemoryPack> {
    let PackRequest { audience, threshold, max_tokens, max_memories } = request.clone();
    let recall = Recall { views, access, audience: &audience, threshold, tokenizer, now };
    let mut in_scope = recall.candidates()?;
    let total = recall.tally()?.get(&None).map_or(0, |&total| total as usize);
    let (mut memories, mut used_tokens, mut passed) = (Vec::new(), 0, 0);
    while memories.len() < max_memories.min(total - passed)
        && (passed < MAX_PASSED || memories.is_empty())
        && let Some((candidate, partition)) = in_scope.next().transpose()?
    {
        if candidate.barred.is_some() {
            continue;
        }
        let tokens = candidate.tokens(views, tokenizer)?;
        if tokens <= max_tokens - used_tokens {
            used_tokens += tokens;
            let ids = users::ids_of(views, partition)?;
            memories.extend(PackItem::new(query::body(views, candidate.body)?, ids));
        } else {
            passed += 1;
        }
    }
    drop(in_scope);
    let removed_count = total - memories.len();

    let mut summary = PackSummary { total_memories: memories.len(), ..PackSummary::default() };
    for memory in &memories {
        *summary.by_type.entry(memory.kind.clone()).or_default() += 1;
        *summary.by_scope.entry(memory.scope).or_default() += 1;
    }
    super::scope::log_served(access, &summary.by_scope);

    let owners =
        [("repo_id", &audience.repo), ("task_id", &audience.task), ("agent_id", &audience.agent)];
    let mut filters_applied =
        vec![access.project().map_or("no project".into(), |id| format!("project_id={id}"))];
    filters_applied
        .extend(owners.iter().filter_map(|(name, id)| Some(format!("{name}={}", id.as_ref()?))));
    filters_applied.push(format!("confidence>={threshold}"));
    let tokenizer = tokenizer.name().into();
    let budget = PackBudget {
        max_tokens,
        max_memories,
        used_tokens,
        tokenizer,
        trimmed: removed_count > 0,
        removed_count,
    };
    Ok(MemoryPack {
        schema_version: "1.0.0",
        project_id: access.project().map(str::to_owned),
        user_id: access.user().map(str::to_owned),
        agent_type: audience.agent,
        memories,
        summary,
        metadata: PackMetadata { confidence_threshold: threshold, filters_applied, budget },
    })
}
