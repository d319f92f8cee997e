//! What a writer is told of a memory that it has added: what that replaced, and what it is like.

use std::sync::Arc;

use annal_events::{Event, Store, Views};
use serde::Serialize;

use super::element::opening;
use super::query::{self, Found};
use super::search::{Ranked, Search};
use super::{Audience, Element, SearchMemories};
use crate::index::text::{FoundBy, Hit, Index};
use crate::{Access, Result};

const MAX_SIMILAR: usize = 5;
/// How far down the ranking they are looked for.
const MAX_TRIED: usize = 20;
/// A similar memory has this share of the new one's words, or is this many standard deviations
/// nearer to it in meaning than the mean, or is the nearest.
const LEAST_OVERLAP: f32 = 0.25;
const LEAST_NEARNESS: f32 = 3.0;
/// A longer content is given by its first line.
const MAX_CONTENT: usize = 500;

/// A memory that was added, or found to be there already.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Remembered {
    /// The memory.
    #[serde(flatten)]
    pub memory: Element,
    /// The memories whose place it took, by its key or as it was asked to.
    pub superseded: Vec<OtherMemory>,
    /// Up to five current memories that are like it, best first. One that it contradicts stays
    /// current until it is superseded.
    pub similar: Vec<OtherMemory>,
}

/// A memory that another one bears on.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OtherMemory {
    /// Its id.
    pub id: String,
    /// Its text, or the start of a long one.
    pub content: String,
}

impl OtherMemory {
    pub(crate) fn new(Found { body, .. }: Found) -> Self {
        let is_long = body.content.len() > MAX_CONTENT;
        Self { id: body.id, content: if is_long { opening(&body.content) } else { body.content } }
    }
}

fn superseded(
    views: &Views<'_>,
    access: &Access,
    memory: &Found,
    asked: Option<&str>,
) -> Result<Vec<OtherMemory>> {
    let (event, mut older) = (memory.state.body, Vec::new());
    if let Some(Event::ElementAdded(revision, _) | Event::ElementUpdated(revision, _)) =
        views.log().record(event.position())?.events.get(event.index())
    {
        older.extend(
            revision.supersedes.map(|it| query::by_subject(views, it)).transpose()?.flatten(),
        );
    }
    let asked = asked.map(|id| query::find(views, access, id, false)).transpose()?.flatten();
    older.extend(asked.filter(|asked| older.iter().all(|it: &Found| it.subject != asked.subject)));
    Ok(older.into_iter().map(OtherMemory::new).collect())
}

/// The reply for a memory that has just been written, with the id that it was asked to supersede.
/// Only a model in the process is asked what is similar, so that no write waits for a provider.
pub fn remembered(
    store: &Store,
    index: &Arc<Index>,
    access: &Access,
    memory: &Element,
    supersedes: Option<&str>,
) -> Result<Remembered> {
    let access = &*access.resolved_in(store)?;
    let own =
        if access.user().is_some() { access.partition() } else { memory.project_id.as_deref() };
    // A user's memory can supersede only that user's.
    let compared = access.visible_partitions().filter(|it| access.user().is_none() || *it == own);
    let searcher = index.searcher(compared)?;
    let searcher = searcher.with_meaning(&memory.content, |embedder| embedder.is_in_process());
    let audience = Audience {
        repo: memory.repo_id.clone(),
        task: memory.task_id.clone(),
        agent: memory.agent_id.clone(),
    };
    store.read(|views| {
        let mut reply = Remembered::alone(memory.clone());
        let Some(written) = query::find_in(views, own, &memory.id)? else {
            return Ok(reply);
        };
        reply.superseded = superseded(views, access, &written, supersedes)?;
        let search = Search {
            views,
            searcher: &searcher,
            access,
            request: &SearchMemories::default().audience(audience),
            weigh: &|_, _| 1.0,
            now: store.now(),
        };
        let found = search.like(&memory.content, Some(written.subject))?.take(MAX_TRIED);
        let found: Vec<Ranked> = found.collect::<Result<_>>()?;
        let has_vectors = found.iter().any(|it| it.hit.nearness != 0.0);
        let nearest = found.iter().map(|it| it.hit.nearness).fold(f32::MIN, f32::max);
        let is_similar = |hit: &Hit| {
            hit.found_by == FoundBy::Words && hit.overlap >= LEAST_OVERLAP
                || has_vectors && hit.nearness >= nearest.min(LEAST_NEARNESS)
        };
        let similar = found.into_iter().filter(|it| is_similar(&it.hit)).take(MAX_SIMILAR);
        reply.similar = similar.map(|it| OtherMemory::new(it.found)).collect();
        Ok(reply)
    })
}

impl Remembered {
    #[doc(hidden)]
    pub fn alone(memory: Element) -> Self {
        Self { memory, superseded: Vec::new(), similar: Vec::new() }
    }
}
