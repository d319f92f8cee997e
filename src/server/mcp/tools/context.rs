//! Building a context, and showing one again.

use std::path::PathBuf;

use annal::{BuildContext, Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::memories::audience;
use super::shape;
use crate::server::mcp::paging::Reply;
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Further parts are read from the receipt, so that one call is one build.
fn shown(context: &Context) -> Result<Reply> {
    let included = shape::each(&context.included, |item| {
        shape::only(item, "kind id path lines stale handle")
    })?;
    let mut reply = Reply::of(json!({
        "context": context.prompt(),
        "receipt": context.receipt,
        "tokens": context.tokens,
        "budget": context.budget,
        "included": included,
        "left_out_counts": context.left_out_counts,
    }))?;
    if let Some(revision) = context.revision {
        reply.value["revision"] = revision.into();
    }
    if !context.warnings.is_empty() {
        reply.value["warnings"] = context.warnings.clone().into();
    }
    Ok(Reply { again: context.receipt.clone(), ..reply })
}

/// Get the memories, code and notes on files that bear on a task, within a token budget. Call it before
/// you start work.
#[derive(Deserialize, JsonSchema)]
pub struct Build {
    /// The task or question. Default: all memories, best first
    query: Option<String>,
    /// Files, FILE:LINE or folders to put first
    #[serde(default)]
    paths: Vec<String>,
    /// Tokens. Default: 4000, or what fits one reply
    budget: Option<u64>,
    /// First index and outline every file, however long it takes. Rarely needed
    scan: Option<bool>,
    /// Leave out memories that only fill spare room
    matches_only: Option<bool>,
    /// Include this stored conversation
    session: Option<String>,
    /// Leave out other repos' memories
    repo: Option<String>,
    /// Include this task's memories
    task: Option<String>,
    /// Include this agent's memories
    agent: Option<String>,
}

impl Call for Build {
    const NAME: &str = "build_context";
    const EFFECT: Effect = Effect::Logs;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        if let Some(receipt) = &cx.page_id {
            return shown(&cx.engine.show_context(receipt).await?);
        }
        // Code in JSON takes about four characters a token, and the list of items a fifth more.
        let usual_budget = (cx.max_chars as u64 / 5).min(4000);
        let mut request = BuildContext::default()
            .budget(self.budget.unwrap_or(usual_budget))
            .paths(self.paths.into_iter().map(PathBuf::from).collect::<Vec<_>>())
            .matches_only(self.matches_only.unwrap_or(false))
            .scan(self.scan.unwrap_or(false))
            .audience(audience(self.repo, self.task, self.agent))
            .dry_run(cx.read_only);
        (request.query, request.session) = (self.query, self.session);
        shown(&cx.engine.build_context(request).await?)
    }
}

/// Find out why a context lacks a memory, a note or a file.
#[derive(Deserialize, JsonSchema)]
pub struct WhyNot {
    /// What build_context gave
    receipt: String,
    /// An id or a path
    item: String,
}

impl Call for WhyNot {
    const NAME: &str = "why_not";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(shape::only(
            &cx.engine.why_not(&self.receipt, &self.item).await?,
            "reason explanation",
        )?)
    }
}

/// Show a context again, exactly as it was served.
#[derive(Deserialize, JsonSchema)]
pub struct Show {
    /// What build_context gave
    receipt: String,
}

impl Call for Show {
    const NAME: &str = "show_context";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let context = cx.engine.show_context(&self.receipt).await?;
        let mut reply = shown(&context)?;
        reply.value["verified"] = context.verified.into();
        Ok(reply)
    }
}
