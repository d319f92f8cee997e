use annal_actors::session;
use tracing::instrument;

use crate::{
    AppendEntries, BuildContext, Context, Engine, Input, Result, Session, Transcript, import,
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

    /// Joins the system prompt, the memories in scope and the newest whole turns that fit the
    /// budget, and logs a receipt from which [`Engine::show_context`] gives the same bytes.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn build_context(&self, request: BuildContext) -> Result<Context> {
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
