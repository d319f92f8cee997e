use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use annal_events::{Journal, StoreError};
use tokio::sync::watch;

use crate::index::text;
use crate::{
    Actors, Error, ErrorCode, Registered, Result, Tokenizer, Writer, context, frames, graph,
    memory, patterns,
};

/// What every actor and query works with.
#[derive(Clone)]
pub struct Services {
    pub journal: Journal,
    pub tokenizer: Arc<dyn Tokenizer>,
    /// Set when the engine starts to close, so that workers stop.
    pub closing: watch::Sender<bool>,
    pub(crate) providers: Arc<BTreeMap<String, Registered>>,
    pub(crate) memory_index: Arc<text::Index>,
    pub(crate) frame_index: Arc<text::Index>,
    pub(crate) related_cache: Arc<graph::RelatedCache>,
    pub(crate) token_counts: Arc<context::Counts>,
    pub(crate) runtime_patterns: Arc<patterns::RuntimePatterns>,
    pub(crate) validators: Arc<patterns::Validators>,
    pub(crate) trees: Arc<context::Trees>,
    pub(crate) actors: Arc<OnceLock<Actors>>,
}

impl Services {
    pub fn new(
        journal: Journal,
        tokenizer: Arc<dyn Tokenizer>,
        providers: BTreeMap<String, Registered>,
    ) -> Self {
        Self {
            memory_index: text::Index::new(&memory::CORPUS, journal.store().clone()),
            frame_index: text::Index::new(&frames::CORPUS, journal.store().clone()),
            journal,
            tokenizer,
            closing: watch::Sender::new(false),
            providers: Arc::new(providers),
            related_cache: Arc::default(),
            token_counts: Arc::default(),
            runtime_patterns: Arc::default(),
            validators: Arc::default(),
            trees: Arc::default(),
            actors: Arc::default(),
        }
    }

    /// Indexes the memories that have changed, so that no search has to.
    pub fn index_memories(&self) {
        self.memory_index.catch_up_now();
    }

    /// The same, on another thread.
    pub fn start_indexing_memories(&self) {
        self.memory_index.catch_up_in_background();
    }

    /// Drops the search indexes and makes them again.
    pub fn rebuild_search(&self) -> Result<()> {
        self.memory_index.rebuild()?;
        self.frame_index.rebuild()
    }

    /// Drops every cache in the store's folder, since each may hold traces of what was erased.
    pub fn renew_caches(&self) -> Result<()> {
        crate::workspace::stamps::remove_all(self.journal.store().dir())?;
        self.rebuild_search()
    }

    /// The hits and misses of the cache of reverse lookups.
    pub fn related_cache_counts(&self) -> (u64, u64) {
        self.related_cache.counts()
    }

    pub(crate) fn actors(&self) -> Result<&Actors> {
        Ok(self.actors.get().ok_or(StoreError::Closed)?)
    }

    /// A writer's provider, with its name.
    pub(crate) fn provider_of(&self, writer: &Writer) -> Result<(&str, &Registered)> {
        let found = writer.provider.as_ref().and_then(|name| self.providers.get_key_value(name));
        found.map(|(name, provider)| (name.as_str(), provider)).ok_or_else(|| {
            let problem = writer.provider.as_ref().map_or("has no provider".into(), |name| {
                format!("names the provider {name}, which is not configured")
            });
            Error::new(
                ErrorCode::ProviderNotConfigured,
                format!("the writer {} {problem}", writer.id),
            )
        })
    }
}
