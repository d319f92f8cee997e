//! The installed model as an embedder.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use annal_actors::FindEmbedder;
use annal_model::Encoder;

use super::manifest::{Manifest, damaged, unreadable};
use crate::{Embedder, Error, ErrorCode, Result};

/// The models that engines of this process hold, so that those on one store share the weights.
static IN_USE: Mutex<Vec<Weak<LocalModel>>> = Mutex::new(Vec::new());

struct LocalModel {
    name: String,
    store: PathBuf,
    manifest: Manifest,
    encoder: Mutex<Option<Result<Arc<Encoder>>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each call reads the manifest, which is about a kilobyte, and so sees what other processes did.
pub(super) fn find_installed(store: &Path) -> FindEmbedder {
    let (store, held) = (store.to_owned(), Mutex::new(None));
    Arc::new(move || {
        let model = Manifest::read(&store)?.map(|manifest| LocalModel::shared(&store, manifest));
        lock(&held).clone_from(&model);
        Ok(model.map(|model| model as Arc<dyn Embedder>))
    })
}

fn failure(error: annal_model::Error) -> Error {
    match error {
        annal_model::Error::Io(file, error) => unreadable(file, &error),
        invalid => damaged(invalid),
    }
}

impl LocalModel {
    fn shared(store: &Path, manifest: Manifest) -> Arc<Self> {
        let mut in_use = lock(&IN_USE);
        in_use.retain(|model| model.strong_count() > 0);
        let mut models = in_use.iter().filter_map(Weak::upgrade);
        if let Some(model) = models.find(|it| it.store == store && it.manifest == manifest) {
            return model;
        }
        let name = manifest.embedder_name();
        let model = Arc::new(Self { name, store: store.into(), manifest, encoder: None.into() });
        in_use.push(Arc::downgrade(&model));
        model
    }

    fn load(&self) -> Result<Arc<Encoder>> {
        tracing::debug!(model = self.name, "loading the embedding model");
        std::thread::scope(|scope| {
            let loading = scope.spawn(|| Encoder::load(&self.manifest.files_in(&self.store)));
            let verified = self.manifest.verify(&self.store);
            let loaded = loading.join().map_err(|_| damaged("loading it panicked"));
            verified.and(loaded)?.map(Arc::new).map_err(failure)
        })
    }

    /// Damage is remembered until the next install. A failure to read may pass.
    fn encoder(&self) -> Result<Arc<Encoder>> {
        let mut encoder = lock(&self.encoder);
        encoder.take_if(|it| it.as_ref().is_err_and(|error| error.code() == ErrorCode::Io));
        encoder.get_or_insert_with(|| self.load()).clone()
    }
}

impl Embedder for LocalModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_in_process(&self) -> bool {
        true
    }

    fn embed_texts(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        self.encoder()?.embed(&self.manifest.text_prefix, texts).map_err(failure)
    }

    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        let vectors = self.encoder()?.embed(&self.manifest.query_prefix, &[query]);
        Ok(vectors.map_err(failure)?.pop().unwrap_or_default())
    }
}
