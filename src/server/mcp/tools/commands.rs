//! The command map.

use annal::{Json, ListPatterns, MatchCommand, NewPattern, PatternOutcome, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::shape;
use crate::server::mcp::paging::Reply;
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Find the tool call that a request stands for, among the saved patterns. Nothing is run.
#[derive(Deserialize, JsonSchema)]
pub struct Match {
    text: String,
    /// Also use this session's patterns
    session: Option<String>,
}

impl Call for Match {
    const NAME: &str = "match_command";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut request = MatchCommand::new(self.text);
        request.session = self.session;
        Reply::of(cx.engine.match_command(request).await?)
    }
}

/// Save a phrase and the tool call that it stands for, or update the pattern with this id.
#[derive(Deserialize, JsonSchema)]
pub struct Save {
    /// Words, * and slots, as in: show the last {count:integer} commits
    trigger: String,
    tool: String,
    /// Default: generated
    id: Option<String>,
    /// A JSON object as text, whose strings may hold ${slot}. Default: the slots
    parameters: Option<String>,
    /// 0 to 1. Default: 0.8
    confidence: Option<f64>,
    /// Whether it takes part in matching. Default: true
    active: Option<bool>,
    /// Bind it to this session
    session: Option<String>,
}

impl Call for Save {
    const NAME: &str = "save_pattern";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut new = NewPattern::new(self.trigger, self.tool);
        new.parameters = self.parameters.as_deref().map(str::parse::<Json>).transpose()?;
        (new.id, new.confidence) = (self.id, self.confidence);
        (new.active, new.session) = (self.active, self.session);
        let saved = cx.engine.ensure_pattern(new).await?;
        Reply::of(shape::only(&saved, "id change revision confidence")?)
    }
}

/// List the saved patterns.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Only those for this tool
    tool: Option<String>,
    /// Default: 50
    limit: Option<usize>,
}

impl Call for List {
    const NAME: &str = "list_patterns";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let range = cx.range(self.limit.unwrap_or(50))?;
        let mut filter = ListPatterns::default().limit(range.end());
        filter.tool = self.tool;
        let page = cx.engine.list_patterns(filter).await?;
        let patterns = shape::each(range.of(&page.patterns), |pattern| {
            let names = "id trigger tool parameters confidence active session successes failures";
            Ok(shape::filled(shape::only(pattern, names)?))
        })?;
        let reply = Reply::of(json!({"patterns": patterns, "total": page.total}))?;
        Ok(reply.followed_by(range.next(page.total)))
    }
}

/// Remove a pattern.
#[derive(Deserialize, JsonSchema)]
pub struct Remove {
    id: String,
}

impl Call for Remove {
    const NAME: &str = "remove_pattern";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(json!({"id": cx.engine.remove_pattern(&self.id).await?.id, "removed": true}))
    }
}

/// Record how a call that match_command proposed went, which moves its pattern's confidence.
#[derive(Deserialize, JsonSchema)]
pub struct Outcome {
    /// The pattern's id
    id: String,
    success: bool,
    latency_ms: Option<u64>,
}

impl Call for Outcome {
    const NAME: &str = "record_outcome";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut outcome = PatternOutcome::new(self.id, self.success);
        outcome.latency_ms = self.latency_ms;
        let pattern = cx.engine.record_outcome(outcome).await?;
        Reply::of(shape::only(&pattern, "id confidence successes failures")?)
    }
}
