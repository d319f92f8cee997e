//! The embedding model in the store's folder.

use serde::Serialize;
use tokio::sync::oneshot;
use tracing::instrument;

use crate::models::{self, Manifest};
use crate::{Engine, Error, InstallModel, InstalledModel, Result};

/// Where the vectors for search by meaning come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EmbedderSource {
    /// [`Options::embedder`](crate::Options::embedder).
    Host,
    /// The provider under `[embeddings]` in `config.toml`.
    Provider,
    /// The model in the store's folder.
    Installed,
}

/// The reply to [`Engine::model_status`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ModelStatus {
    /// What embeds. Without one, searches go by words alone.
    pub source: Option<EmbedderSource>,
    /// The name of its vectors.
    pub embedder: Option<String>,
    /// The model in the store's folder, in use or not.
    pub installed: Option<InstalledModel>,
    /// What is wrong with that model's files.
    pub failure: Option<Error>,
}

/// The reply to [`Engine::remove_model`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RemovedModel {
    /// Whether there was a model.
    pub removed: bool,
}

/// The embedding model. A caller that is bound to a project is refused these.
impl Engine {
    /// Downloads or copies a model into the store's folder, checks it, and has it replace any other.
    /// Engines that are open use it from their next search. If this fails or its future is dropped,
    /// the earlier model stays.
    #[instrument(skip_all)]
    pub async fn install_model(&self, request: InstallModel) -> Result<InstalledModel> {
        self.check_owner("install a model")?;
        let (runtime, (caller, _waiting)) = (self.runtime.tokio.clone(), oneshot::channel::<()>());
        let closing = self.runtime.closing.subscribe();
        let is_abandoned = move || caller.is_closed() || *closing.borrow();
        self.blocking(move |store, _| models::install(store.dir(), &request, runtime, is_abandoned))
            .await
    }

    /// Says what embeds, and checks the installed model's files. It calls no provider.
    #[instrument(skip_all)]
    pub async fn model_status(&self) -> Result<ModelStatus> {
        self.access()?.check_unbound("read the model's status")?;
        let embedders = &self.runtime.options.embedders;
        let given = (embedders.host.as_ref().map(|_| EmbedderSource::Host))
            .or(embedders.provider.as_ref().map(|_| EmbedderSource::Provider));
        self.blocking(move |store, actors| {
            let (manifest, failure) = match Manifest::read(store.dir()) {
                Ok(manifest) => (manifest, None),
                Err(error) => (None, Some(error)),
            };
            Ok(ModelStatus {
                source: given.or(manifest.as_ref().map(|_| EmbedderSource::Installed)),
                embedder: (actors.embedder)().ok().flatten().map(|it| it.name().into()),
                installed: manifest.as_ref().map(|it| it.describe(store.dir())),
                failure: failure.or_else(|| manifest?.verify(store.dir()).err()),
            })
        })
        .await
    }

    /// Deletes the installed model, and all vectors whatever made them.
    #[instrument(skip_all)]
    pub async fn remove_model(&self) -> Result<RemovedModel> {
        self.check_owner("remove the model")?;
        self.blocking(|store, _| Ok(RemovedModel { removed: models::remove(store.dir())? })).await
    }
}
