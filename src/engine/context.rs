use annal_actors::context::{self, BuildRequest};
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
    ///
    /// ```
    /// # use annal::{AppendEntries, BuildContext, Engine, Form, Role};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// let request = BuildContext::default().session("chat").form(Form::OpenAi).budget(2000);
    /// engine.append_entries(AppendEntries::new("chat").text(Role::User, "Hello.")).await?;
    /// let first = engine.build_context(request.clone()).await?;
    /// assert_eq!(first.prompt(), r#"{"messages":[{"role":"user","content":"Hello."}]}"#);
    ///
    /// let turn = AppendEntries::new("chat").text(Role::Assistant, "Hi.").text(Role::User, "Bye.");
    /// engine.append_entries(turn).await?;
    /// let second = engine.build_context(request).await?;
    /// assert!(second.reused_tokens > 0 && second.prefix_break.is_none());
    ///
    /// let receipt = first.receipt.as_deref().ok_or("only a dry run has no receipt")?;
    /// assert_eq!(engine.show_context(receipt).await?, first);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn build_context(&self, request: BuildContext) -> Result<Context> {
        let summariser = self.summariser(&request.summary_writer)?;
        let has_frames = self.workspace.is_some() || request.scan || !request.paths.is_empty();
        let site = has_frames.then(|| self.site()).transpose()?;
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
        let compose = BuildRequest { request, site, summariser };
        if !compose.request.dry_run {
            return self.write(compose).await.inspect(|it| self.runtime.counters.context(it));
        }
        let access = self.access()?;
        self.blocking(move |store, actors| actors.selector.preview(store, &access, &compose)).await
    }

    /// A page of receipts: all, those of a session, or those that served a memory or a frame.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_receipts(&self, request: ListReceipts) -> Result<ReceiptPage> {
        self.read(move |at| context::receipts(at.views, at.access, &request)).await
    }

    /// How the contexts of two receipts differ.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn diff_contexts(&self, from: &str, to: &str) -> Result<ContextDiff> {
        let (from, to) = (from.to_owned(), to.to_owned());
        self.read(move |at| context::compare(at.views, at.access, &from, &to)).await
    }

    /// The context of a receipt, as it was built, checked against its hash.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn show_context(&self, receipt: &str) -> Result<Context> {
        let receipt = receipt.to_owned();
        self.read(move |at| context::show(at.views, at.access, &receipt)).await
    }
}
