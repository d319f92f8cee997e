use annal_actors::users;
use annal_actors::workflows::{
    EraseJobErrors, ErasePattern, EraseReceipt, EraseTool, FinishErasures, Policy, RunRetention,
};
use tracing::instrument;

use crate::{Engine, Erased, Expired, Result};

/// Erasing single things, and what has grown too old. The bytes go at the next [purge](Engine::purge).
impl Engine {
    /// Erases a receipt of exactly the handle's project and user, with its query. What it served stays.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_receipt(&self, receipt: &str) -> Result<Erased> {
        self.write(EraseReceipt(receipt.into())).await
    }

    /// Erases every revision of a pattern, also of one that was removed.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_pattern(&self, id: &str) -> Result<Erased> {
        self.write(ErasePattern(id.into())).await
    }

    /// Erases every registration of a tool, also of one that was removed.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_tool(&self, name: &str) -> Result<Erased> {
        self.write(EraseTool(name.into())).await
    }

    /// Erases what a job's provider said when it failed, which can quote what it was sent.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_job_errors(&self, id: &str) -> Result<Erased> {
        self.write(EraseJobErrors(id.into())).await
    }

    /// Erases what is due by the `[retention]` of the store's `config.toml`, which it reads now: in
    /// the handle's project, or without one everywhere.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn run_retention(&self) -> Result<Expired> {
        self.write(RunRetention { policy: self.policy().await? }).await
    }

    /// What [`Engine::run_retention`] would erase.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn preview_retention(&self) -> Result<Expired> {
        let policy = self.policy().await?;
        self.read(move |at| policy.preview(at.views, at.access)).await
    }

    async fn policy(&self) -> Result<Policy> {
        Ok(self.policies().await?.retention.policy(self.store().now()))
    }

    /// Completes the erasures of users and projects that were interrupted. A purge also mends damaged
    /// views, so those do not stop it here.
    pub(super) async fn finish_erasures(&self) -> Result<()> {
        let pending = self.read(|at| users::pending_erasures(at.views)).await;
        if pending.is_ok_and(|pending| !pending.is_empty()) {
            self.unkeyed().without_project().write(FinishErasures).await?;
        }
        Ok(())
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    #[derive(Deserialize, JsonSchema)]
    struct Session {
        /// The session's id.
        session: String,
        /// Only this entry, such as `12`, or these, such as `3-40`.
        handle: Option<String>,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Receipt {
        /// The receipt that a build gave.
        receipt: String,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Name {
        /// The tool's name.
        name: String,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Run {
        /// Only count what is due.
        #[serde(default)]
        dry_run: bool,
    }

    table! {
        "erasure" {
            erase_session, "POST /v1/sessions/{session}/erase", "Erase a session, or some of its entries" .erases()
                => |call, Session { session, handle }| match handle {
                    Some(handle) => call.erase_entries(&session, &handle).await,
                    None => call.erase_session(&session).await,
                };
            erase_receipt, "POST /v1/receipts/{receipt}/erase", "Erase a receipt, with its query" .erases()
                => |call, Receipt { receipt }| call.erase_receipt(&receipt).await;
            erase_frame, "POST /v1/frames/{id}/erase", "Erase a frame or an excerpt" .erases()
                => |call, Id { id }| call.erase_frame(&id).await;
            erase_command, "POST /v1/commands/{id}/erase", "Erase every revision of a pattern" .erases()
                => |call, Id { id }| call.erase_pattern(&id).await;
            erase_tool, "POST /v1/tools/{name}/erase", "Erase every registration of a tool" .erases()
                => |call, Name { name }| call.erase_tool(&name).await;
            erase_job_errors, "POST /v1/jobs/{id}/erase", "Erase what a job's provider said when it failed" .erases()
                => |call, Id { id }| call.erase_job_errors(&id).await;
            run_retention, "POST /v1/retention", "Erase what is due, in the store or the project that is named"
                .erases().surveys()
                => |call, Run { dry_run }| {
                    let engine = call.as_named();
                    if dry_run { engine.preview_retention().await } else { engine.run_retention().await }
                };
            purge, "POST /v1/purge", "Rewrite the store's files without the bytes of what was erased"
                .reach(Reach::Store).erases().surveys()
                => |call, Nothing {}| call.purge(Purge::default()).await;
        }
    }
}
