//! Remembering, correcting, forgetting and searching.

use std::collections::BTreeMap;

use annal::{
    Audience, ElementType, Error, Json, NewElement, Period, RemoveElement, Result, Scope,
    SearchMemories, UpdateElement,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::shape;
use crate::server::mcp::paging::Reply;
use crate::server::mcp::schema::{Parsed, parsed};
use crate::server::mcp::tool::{Call, Effect, ToolContext};

pub fn audience(repo: Option<String>, task: Option<String>, agent: Option<String>) -> Audience {
    let mut audience = Audience::default();
    (audience.repo, audience.task, audience.agent) = (repo, task, agent);
    audience
}

/// Store one self-contained fact, decision or preference for later sessions. Repeating a memory
/// adds none, but applies the fields that you give. If a `similar` one in the reply is now wrong,
/// repeat with `supersedes`. Credentials are refused.
#[derive(Deserialize, JsonSchema)]
pub struct Remember {
    content: String,
    /// Names a fact that can change, such as orders-db. Supersedes the memory with the same key
    key: Option<String>,
    /// Id of a memory that this one replaces
    supersedes: Option<String>,
    /// Default: generated
    id: Option<String>,
    /// A short title
    name: Option<String>,
    /// What it is for
    description: Option<String>,
    /// Any word. Default: fact
    kind: Option<String>,
    details: Option<String>,
    /// `pinned` puts it in every context
    #[serde(default)]
    tags: Vec<String>,
    /// Ids of related elements
    #[serde(default)]
    related_to: Vec<String>,
    /// Files or folders that it is about
    #[serde(default)]
    paths: Vec<String>,
    /// Free fields, as the text of a JSON object
    metadata: Option<String>,
    /// 0 to 1. Default: 1
    confidence: Option<f64>,
    /// Last day it holds, YYYY-MM-DD
    expires: Option<Parsed<Period>>,
    /// Default: project. global is served in every project
    scope: Option<Parsed<Scope>>,
    /// For scope repo
    repo: Option<String>,
    /// Serve it only for this task
    task: Option<String>,
    /// Serve it only to this agent
    agent: Option<String>,
}

impl Call for Remember {
    const NAME: &str = "remember";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut new = NewElement::memory(self.content);
        (new.id, new.key, new.kind, new.details) = (self.id, self.key, self.kind, self.details);
        (new.tags, new.related_to, new.confidence) = (self.tags, self.related_to, self.confidence);
        (new.scope, new.expires_at) = (parsed(self.scope), parsed(self.expires).map(Period::end));
        (new.repo_id, new.task_id, new.agent_id) = (self.repo, self.task, self.agent);
        (new.name, new.description) = (self.name, self.description.unwrap_or_default());
        new.metadata = self.metadata.as_deref().map(metadata).transpose()?.unwrap_or_default();
        new.supersedes = self.supersedes;
        new.paths = self.paths;
        let is_global_unasked = new.scope.is_none() && cx.engine.project().is_none();
        let names =
            "id type revision status scope project_id user_id paths branch superseded similar";
        let mut reply =
            Reply::of(shape::filled(shape::only(&cx.engine.remember(new).await?, names)?))?;
        if is_global_unasked {
            let warning = "this server has no project, so the memory is global and is served in every project";
            reply.value["warnings"] = json!([warning]);
        }
        Ok(reply)
    }
}

fn metadata(text: &str) -> Result<BTreeMap<String, Json>> {
    text.parse::<Json>().ok().and_then(|json| json.decode().ok()).ok_or_else(|| {
        Error::invalid("metadata must be a JSON object")
            .with_hint(r#"give a text such as {"team": "billing"}"#)
    })
}

/// Correct a memory. What is not given stays as it is, and earlier revisions are kept.
#[derive(Deserialize, JsonSchema)]
pub struct Update {
    id: String,
    content: Option<String>,
    name: Option<String>,
    description: Option<String>,
    details: Option<String>,
    kind: Option<String>,
    key: Option<String>,
    #[serde(default)]
    add_tags: Vec<String>,
    #[serde(default)]
    remove_tags: Vec<String>,
    /// Ids of related elements to add
    #[serde(default)]
    related_to: Vec<String>,
    /// Replaces the files that it is about
    paths: Option<Vec<String>>,
    /// 0 to 1
    confidence: Option<f64>,
    /// YYYY-MM-DD
    expires: Option<Parsed<Period>>,
    /// Fields to unset: details, key, expires
    #[serde(default)]
    clear: Vec<String>,
    /// Refuse unless it is still at this revision
    if_revision: Option<u64>,
}

impl Call for Update {
    const NAME: &str = "update_memory";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut update = UpdateElement::new(self.id).element_type(ElementType::Memory);
        (update.content, update.details) = (self.content, self.details);
        (update.kind, update.key, update.confidence) = (self.kind, self.key, self.confidence);
        (update.add_tags, update.remove_tags) = (self.add_tags, self.remove_tags);
        update.expires_at = parsed(self.expires).map(Period::end);
        (update.name, update.description) = (self.name, self.description);
        (update.related_to, update.if_revision) = (self.related_to, self.if_revision);
        update.paths = self.paths;
        for field in self.clear {
            match field.as_str() {
                "details" if update.details.is_none() => update.details = Some(String::new()),
                "key" if update.key.is_none() => update.key = Some(String::new()),
                "expires" if update.expires_at.is_none() => update.never_expires = true,
                _ => {
                    return Err(Error::invalid(format!("cannot clear {field}"))
                        .with_hint("clear details, key or expires, and give no new value for it"));
                }
            }
        }
        shape::written(&cx.engine.update_element(update).await?)
    }
}

/// Stop serving a memory that is wrong or obsolete. Its history is kept.
#[derive(Deserialize, JsonSchema)]
pub struct Forget {
    id: String,
}

impl Call for Forget {
    const NAME: &str = "forget";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let removal = RemoveElement::new(self.id).element_type(ElementType::Memory);
        let removed = cx.engine.remove_element(removal).await?;
        Reply::of(json!({"id": removed.id, "revision": removed.revision, "status": "forgotten"}))
    }
}

/// Write a memory to a file in the repository for the user's team, or bring that file up to date.
#[derive(Deserialize, JsonSchema)]
pub struct Share {
    id: String,
}

impl Call for Share {
    const NAME: &str = "share_memory";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(shape::only(&cx.engine.share_memory(&self.id).await?, "id file author")?)
    }
}

/// Find this project's and global memories by words, meaning and time, best first. get_element
/// gives the rest of one that is truncated.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// Plain words, not syntax. Without it, lists by kind or tags
    query: Option<String>,
    /// Only with all of these
    #[serde(default)]
    tags: Vec<String>,
    kind: Option<String>,
    /// Leave out other repos' memories
    repo: Option<String>,
    /// Include this task's memories
    task: Option<String>,
    /// Include this agent's memories
    agent: Option<String>,
    /// Default: 10
    limit: Option<usize>,
}

impl Call for Search {
    const NAME: &str = "search_memories";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let range = cx.range(self.limit.unwrap_or(10))?;
        let mut request = SearchMemories::new(self.query.unwrap_or_default())
            .audience(audience(self.repo, self.task, self.agent))
            .tags(self.tags)
            .limit(range.end());
        request.kind = self.kind;
        let found = cx.engine.search_memories(request).await?;
        let memories = shape::each(range.of(&found.memories), shape::hit)?;
        let mut page = Reply::of(json!({"memories": memories, "total": found.total}))?;
        let lacks_model = found.total == 0 && !found.by_meaning;
        shape::add_warnings(&mut page, found.warnings, lacks_model);
        Ok(page.followed_by(range.next(found.total)))
    }
}
