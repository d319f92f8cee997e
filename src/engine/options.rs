use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use annal_actors::calls::Prices;
use annal_actors::{O200kBase, Provider, ProviderLimits, Registered, Tokenizer, Writer};
use annal_events::StoreOptions;
use jiff::Timestamp;

use crate::models::Embedders;
use crate::providers::{Gateway, OUTLINE, Outline};
use crate::{Embedder, Progress, Upstream};

/// Settings for [`Engine::open_with`](crate::Engine::open_with).
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(super) store: StoreOptions,
    pub(super) tokenizer: Arc<dyn Tokenizer>,
    pub(super) max_writes: u32,
    pub(super) code_deadline: Duration,
    pub(super) progress: Progress,
    pub(super) providers: BTreeMap<String, Registered>,
    pub(super) writers: BTreeMap<String, Writer>,
    pub(crate) embedders: Embedders,
    pub(crate) gateways: BTreeMap<String, Arc<Gateway>>,
    pub(crate) prices: Prices,
    /// What is wrong with the keys of configured providers.
    pub(crate) missing_keys: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            store: StoreOptions::default(),
            tokenizer: Arc::new(O200kBase),
            max_writes: 1024,
            code_deadline: Duration::from_secs(10),
            progress: Progress::default(),
            providers: [(OUTLINE.into(), Outline::registered())].into(),
            writers: BTreeMap::new(),
            embedders: Embedders::default(),
            gateways: BTreeMap::new(),
            prices: Prices::default(),
            missing_keys: Vec::new(),
        }
    }
}

impl Options {
    /// What counts tokens. The default is OpenAI's `o200k_base`.
    pub fn tokenizer(mut self, tokenizer: impl Tokenizer) -> Self {
        self.tokenizer = Arc::new(tokenizer);
        self
    }

    /// What embeds, for search by meaning, in place of a configured provider or an installed model.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.embedders.host = Some(Arc::new(embedder));
        self
    }

    /// Adds a provider. Processes that share a store share the limits of providers of one name.
    pub fn provider(
        mut self,
        name: impl Into<String>,
        provider: impl Provider,
        limits: ProviderLimits,
    ) -> Self {
        self.providers.insert(name.into(), Registered::new(provider, limits));
        self
    }

    /// Adds a writer of frames.
    pub fn writer(mut self, writer: Writer) -> Self {
        self.writers.insert(writer.id.clone(), writer);
        self
    }

    /// Makes the store a replica of a log on PostgreSQL, which other machines share. Opening it
    /// catches up first, and a new store takes in the whole log. It then follows by itself.
    pub fn upstream(mut self, upstream: Upstream) -> Self {
        self.store.upstream = Some(upstream.log);
        self
    }

    /// Is told how many of the upstream's records the store has, while it catches up at opening.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.progress = progress;
        self
    }

    pub(crate) fn has_upstream(&self) -> bool {
        self.store.upstream.is_some()
    }

    /// Where the time comes from. The default is the system's clock.
    pub fn clock(mut self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.store.clock = Arc::new(clock);
        self
    }

    #[cfg(feature = "_failing-disk")]
    #[doc(hidden)]
    pub fn disk(mut self, disk: annal_events::Disk) -> Self {
        self.store.disk = Some(disk);
        self
    }

    #[cfg(feature = "_failing-disk")]
    #[doc(hidden)]
    pub fn max_tail(mut self, records: u64) -> Self {
        self.store.max_tail = records;
        self
    }

    /// The size of the page cache. The default is 64 MiB.
    pub fn cache_bytes(mut self, bytes: usize) -> Self {
        self.store.cache_bytes = bytes;
        self
    }

    /// How long to wait for another process's lock before failing. The default is 30 seconds.
    pub fn lock_timeout(mut self, timeout: Duration) -> Self {
        self.store.lock_timeout = timeout;
        self
    }

    /// How long a search for code goes on indexing files before it answers from what is ready, and
    /// says so. The rest are indexed in the background. The default is 10 seconds.
    pub fn code_deadline(mut self, deadline: Duration) -> Self {
        self.code_deadline = deadline;
        self
    }

    /// How many writes may be in flight before further ones wait: from 1 to 65,536. The default is
    /// 1,024.
    pub fn max_writes(mut self, writes: u32) -> Self {
        self.max_writes = writes.clamp(1, 1 << 16);
        self
    }
}
