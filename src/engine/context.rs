use annal_actors::session;
use tracing::instrument;

use crate::providers::OUTLINE;
use crate::{
    BuildContext, Context, ContextDiff, Engine, ErrorCode, GenerateFrames, ListReceipts,
    ReceiptPage, Result,
};

/// Contexts and their receipts.
impl Engine {
    /// Builds a request within the budget from memories, the workspace's frames and a session's
    /// window, and logs a receipt from which [`Engine::show_context`] gives the same bytes.
    ///
    /// A session's request extends the one before it, until the budget forces a compaction.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn build_context(&self, mut request: BuildContext) -> Result<Context> {
        request.summariser = self.summariser(&request.summary_writer)?;
        if self.workspace.is_some() || request.scan || !request.paths.is_empty() {
            request.site = Some(self.site()?);
        }
        if request.scan {
            self.unkeyed().scan().await?;
            let outlines =
                GenerateFrames::default().writer(OUTLINE).progress(request.progress.clone());
            // A file that changes meanwhile keeps its earlier frame, which is then served as stale.
            if let Err(error) = self.unkeyed().generate_frames(outlines).await {
                if !matches!(error.code(), ErrorCode::Conflict | ErrorCode::ProviderFailed) {
                    return Err(error);
                }
                tracing::warn!(%error, "not every outline is fresh");
            }
        }
        if !request.dry_run {
            return self.write(request).await.inspect(|it| self.runtime.tally.context(it));
        }
        let access = self.access()?;
        self.blocking(move |services| session::preview(services, &access, &request)).await
    }

    /// A page of receipts: all, those of a session, or those that served a memory or a frame.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_receipts(&self, request: ListReceipts) -> Result<ReceiptPage> {
        self.read(move |at| session::receipts(at.views, at.access, &request)).await
    }

    /// How the contexts of two receipts differ.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn diff_contexts(&self, from: &str, to: &str) -> Result<ContextDiff> {
        let (from, to) = (from.to_owned(), to.to_owned());
        self.read(move |at| session::compare(at.views, at.access, &from, &to)).await
    }

    /// The context of a receipt, as it was built, checked against its hash.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn show_context(&self, receipt: &str) -> Result<Context> {
        let receipt = receipt.to_owned();
        self.read(move |at| session::show(at.views, at.access, &receipt)).await
    }
}
