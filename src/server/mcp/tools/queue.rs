//! Generating notes, and the jobs that do it.

use annal::{GenerateFrames, JobState, ListJobs, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{notes, shape};
use crate::server::mcp::paging::{Reply, to_value};
use crate::server::mcp::schema::{Parsed, all_parsed};
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Generate the notes that a file or folder lacks. A writer that the user has configured sends the
/// files to its model; the writer `outline` is local and free.
#[derive(Deserialize, JsonSchema)]
pub struct Generate {
    /// Relative to the workspace's root
    path: String,
    /// Default: the configured one, else outline
    writer: Option<String>,
    /// Even if it has a fresh note. Default: false
    force: Option<bool>,
    /// Only queue the jobs, for the user's worker. Default: false
    background: Option<bool>,
}

impl Call for Generate {
    const NAME: &str = "generate_notes";
    const EFFECT: Effect = Effect::Generates;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut request = GenerateFrames::new(self.path.as_str())
            .force(self.force.unwrap_or(false))
            .background(self.background.unwrap_or(false));
        request.writer = self.writer;
        let generated = notes::scanned(&cx, || cx.engine.generate_frames(request.clone())).await?;
        let names = "path frame_id job_id skipped calls worker_running";
        Reply::of(shape::filled(shape::only(&generated, names)?))
    }
}

/// List this project's jobs, newest first.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Default: all
    #[serde(default)]
    states: Vec<Parsed<JobState>>,
    /// Default: 20
    limit: Option<usize>,
}

impl Call for List {
    const NAME: &str = "list_jobs";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let range = cx.range(self.limit.unwrap_or(20))?;
        let request = ListJobs::default().states(all_parsed(self.states)).limit(range.end() + 1);
        let page = cx.engine.list_jobs(request).await?;
        let jobs = shape::each(range.of(&page.jobs), |job| {
            Ok(shape::filled(shape::only(job, "id kind state attempts path session writer error")?))
        })?;
        // A provider is paused for the whole store, and its error may be about another project.
        let paused = shape::each(&page.paused, |it| shape::only(it, "provider kind"))?;
        let reply = Reply::of(json!({
            "jobs": jobs,
            "counts": page.counts,
            "paused": paused,
            "worker_running": page.worker_running,
        }))?;
        Ok(reply.followed_by(range.next(page.jobs.len())))
    }
}

/// Get one job, with its error or its note's id.
#[derive(Deserialize, JsonSchema)]
pub struct Get {
    id: String,
}

impl Call for Get {
    const NAME: &str = "get_job";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(shape::filled(to_value(&cx.engine.get_job(&self.id).await?)?))
    }
}

/// Queue a failed or cancelled job again.
#[derive(Deserialize, JsonSchema)]
pub struct Retry {
    /// Default: all of this project's that failed
    id: Option<String>,
}

impl Call for Retry {
    const NAME: &str = "retry_jobs";
    const EFFECT: Effect = Effect::Generates;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(cx.engine.retry_jobs(self.id.as_deref()).await?)
    }
}

/// Cancel a job that has not ended.
#[derive(Deserialize, JsonSchema)]
pub struct Cancel {
    id: String,
}

impl Call for Cancel {
    const NAME: &str = "cancel_job";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        Reply::of(cx.engine.cancel_jobs(Some(&self.id)).await?)
    }
}
