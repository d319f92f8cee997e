use annal_actors::context::{self, BuildRequest};
use tracing::instrument;

use crate::providers::OUTLINE;
use crate::{
    BuildContext, CodeResults, Context, ContextDiff, Engine, ErrorCode, GenerateFrames,
    ListReceipts, ReceiptPage, Result, SearchCode,
};

/// Outlines of more files than this take far longer than the answer, which needs none.
const MAX_OUTLINED: u64 = 1000;

/// Contexts and their receipts, and finding code.
impl Engine {
    /// Builds a request within the budget from memories, the workspace's code and frames, and a session's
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
            self.scan_and_outline(&request).await?;
        }
        let build = BuildRequest { request, site, summariser, call: None };
        if !build.request.dry_run {
            let built = self.with_thread().await?.write(build).await;
            return built.inspect(|it| self.runtime.counters.context(it));
        }
        let access = self.access()?;
        self.blocking(move |store, actors| actors.selector.preview(store, &access, &build)).await
    }

    async fn scan_and_outline(&self, request: &BuildContext) -> Result<()> {
        let shared = self.unkeyed().without_user();
        let files = shared.scan().await?.files;
        if files > MAX_OUTLINED && request.query.is_some() && !request.no_code {
            return Ok(());
        }
        let outlines = GenerateFrames::default().writer(OUTLINE).progress(request.progress.clone());
        match shared.generate_frames(outlines).await {
            // A file that changes meanwhile keeps its earlier frame, which is then served as stale.
            Err(error)
                if matches!(error.code(), ErrorCode::Conflict | ErrorCode::ProviderFailed) =>
            {
                tracing::warn!(%error, "not every outline is fresh");
                Ok(())
            }
            outlined => outlined.map(drop),
        }
    }

    /// The lines of the workspace's files that best answer a query, ranked as a context ranks them.
    /// It needs no scan, sees every edit, and logs nothing.
    ///
    /// ```
    /// # use annal::{Engine, SearchCode, Workspace};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (dir, folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
    /// std::fs::write(folder.path().join("orders.rs"), "pub fn refund_order() {}")?;
    /// let engine = Engine::open(&dir).await?.in_workspace(Workspace::at(&folder)?);
    /// let found = engine.search_code(SearchCode::new("How are orders refunded?")).await?;
    /// assert_eq!((found.results[0].path.as_str(), found.results[0].lines), ("orders.rs", [1, 1]));
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn search_code(&self, request: SearchCode) -> Result<CodeResults> {
        let site = self.access().and_then(|_| self.site())?;
        self.blocking(move |_, actors| actors.selector.search_code(&site, request)).await
    }

    /// A page of receipts: all, those of a session, or those that served a memory, a frame or an excerpt.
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

    /// Why a receipt's context lacks the element or the frame with this id, or the file at this path.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn why_not(&self, receipt: &str, wanted: &str) -> Result<crate::WhyNot> {
        let site = self.workspace.as_ref().map(|_| self.site()).transpose()?;
        let (receipt, wanted) = (receipt.to_owned(), wanted.to_owned());
        self.read(move |at| {
            context::why_not(
                at.views,
                at.access,
                (site.as_ref(), at.store.dir()),
                &receipt,
                &wanted,
            )
        })
        .await
    }

    /// The context of a receipt, as it was built, checked against its hash.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn show_context(&self, receipt: &str) -> Result<Context> {
        let receipt = receipt.to_owned();
        self.read(move |at| context::show(at.views, at.access, &receipt)).await
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    #[derive(Deserialize, JsonSchema)]
    struct Receipt {
        /// The receipt that a build gave.
        receipt: String,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Receipts {
        /// The receipt to compare from.
        receipt: String,
        /// The receipt to compare it with.
        to: String,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Wanted {
        /// The receipt that a build gave.
        receipt: String,
        /// The id of an element or a frame, or a path.
        item: String,
    }

    table! {
        "contexts" {
            build_context, "POST /v1/contexts", "Build what a model should see, and log its receipt"
                => |call, request| {
                    let BuildContext { scan, paths, .. } = &request;
                    if *scan || !paths.is_empty() {
                        call.check_workspace()?;
                    }
                    call.build_context(request).await
                };
            search_code, "GET /v1/code", "Find the lines of the workspace's files that answer a query"
                .reach(Reach::Workspace)
                => |call, request| call.search_code(request).await;
            list_receipts, "GET /v1/receipts", "List the contexts that were served, newest first"
                => |call, filter| call.list_receipts(filter).await;
            show_context, "GET /v1/receipts/{receipt}", "Get a context again, byte for byte"
                => |call, Receipt { receipt }| call.show_context(&receipt).await;
            why_not, "GET /v1/receipts/{receipt}/why-not", "Find out why a context lacks a memory or a file"
                => |call, Wanted { receipt, item }| call.why_not(&receipt, &item).await;
            diff_contexts, "GET /v1/receipts/{receipt}/diff", "Compare two contexts"
                => |call, Receipts { receipt, to }| call.diff_contexts(&receipt, &to).await;
        }
    }
}
