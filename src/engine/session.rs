use annal_actors::session;
use tracing::instrument;

use crate::providers::OUTLINE;
use crate::{
    AppendEntries, BuildContext, Context, Engine, ErrorCode, GenerateFrames, Input, Result,
    Session, Transcript, import,
};

/// Sessions and contexts.
impl Engine {
    /// Adds entries to a session, all or none.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn append_entries(&self, entries: AppendEntries) -> Result<Session> {
        self.write(entries).await
    }

    /// Appends a transcript in OpenAI chat form: an array of messages, an object with `messages`,
    /// or JSON Lines of either. The whole input is checked before anything is written.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_session(&self, session: &str, input: Input) -> Result<Session> {
        import::transcript(self, session, input).await
    }

    /// The whole history of a session.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn export_session(&self, session: &str) -> Result<Transcript> {
        let session = session.to_owned();
        self.read(move |at| session::export(at.views, at.access, &session)).await
    }

    /// Joins the system prompt, memories, the workspace's frames and the newest whole turns that fit the
    /// budget, and logs a receipt from which [`Engine::show_context`] gives the same bytes.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn build_context(&self, mut request: BuildContext) -> Result<Context> {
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
            return self.write(request).await;
        }
        let access = self.access()?;
        self.blocking(move |services| session::preview(services, &access, &request)).await
    }

    /// The context of a receipt, as it was built, checked against its hash.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn show_context(&self, receipt: &str) -> Result<Context> {
        let receipt = receipt.to_owned();
        self.read(move |at| session::show(at.views, at.access, &receipt)).await
    }
}
