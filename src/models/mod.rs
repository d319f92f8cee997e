//! Where the vectors for search by meaning come from: the host's embedder, else the provider that
//! `config.toml` names, else the model in the store's folder.

#[cfg(feature = "model")]
mod hub;
#[cfg(feature = "model")]
mod install;
#[cfg(feature = "model")]
mod known;
#[cfg(feature = "model")]
mod local;
#[cfg(feature = "model")]
mod manifest;
mod remote;

use std::path::Path;
use std::sync::Arc;

use annal_actors::{FindEmbedder, Providers};
use tokio::runtime::Handle;

#[cfg(feature = "model")]
pub use install::InstallModel;
#[cfg(feature = "model")]
pub(crate) use install::{install, remove};
#[cfg(feature = "model")]
pub use manifest::InstalledModel;
#[cfg(feature = "model")]
pub(crate) use manifest::Manifest;
pub(crate) use remote::Embeddings;

use crate::{Embedder, Tokenizer};

/// What the options say about embedding.
#[derive(Clone, Default)]
pub(crate) struct Embedders {
    pub host: Option<Arc<dyn Embedder>>,
    pub provider: Option<Arc<Embeddings>>,
}

/// A provider's calls run on `runtime`, while the thread that asked waits.
pub(crate) fn find_embedder(
    embedders: &Embedders,
    store: &Path,
    providers: &Providers,
    tokenizer: &Arc<dyn Tokenizer>,
    runtime: &Handle,
) -> FindEmbedder {
    let remote = || {
        let embeddings = embedders.provider.clone()?;
        let provider = providers.get(&embeddings.provider)?.clone();
        Some(remote::embedder(embeddings, provider, tokenizer.clone(), runtime.clone()))
    };
    match embedders.host.clone().or_else(remote) {
        Some(embedder) => Arc::new(move || Ok(Some(embedder.clone()))),
        None => find_installed(store),
    }
}

#[cfg(feature = "model")]
use local::find_installed;

#[cfg(not(feature = "model"))]
fn find_installed(_store: &Path) -> FindEmbedder {
    Arc::new(|| Ok(None))
}
