//! The threads of an engine: the journal's, and one with the actix system.

use std::sync::Arc;
use std::thread::JoinHandle;

use actix::System;
use annal_actors::Actors;
use annal_events::{Journal, Store, StoreError, catch_panic};
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};

use super::Options;
use super::admission::Admission;
use super::metrics::Counters;
use super::upstream::LastCatchUp;
use crate::Result;
use crate::config::store::PolicyCache;
use crate::models::find_embedder;

pub(super) struct Runtime {
    pub journal: Journal,
    pub actors: Arc<Actors>,
    pub admission: Admission,
    pub options: Options,
    pub counters: Counters,
    pub last_catch_up: LastCatchUp,
    pub policies: Arc<PolicyCache>,
    /// Set when the engine starts to close, so that watches end.
    pub closing: watch::Sender<bool>,
    /// The actors' own runtime. Timers and blocking work go there, so the host's needs neither.
    pub tokio: Handle,
    system: System,
    /// Its sender is dropped when the store has been let go of.
    stopped: watch::Receiver<()>,
    thread: Option<JoinHandle<()>>,
}

/// Ends the journal and closes the store, however its thread ends.
struct Shutdown(Journal);

impl Drop for Shutdown {
    fn drop(&mut self) {
        self.0.stop();
        self.0.store().close();
    }
}

impl Runtime {
    /// `store` is called on the new thread, so it may block.
    pub(super) async fn start(
        options: Options,
        store: impl FnOnce(&Options) -> Result<Store> + Send + 'static,
    ) -> Result<Self> {
        let (report, started) = oneshot::channel();
        let thread = std::thread::Builder::new().name("annal-actors".into()).spawn(move || {
            let (_running, stopped) = watch::channel(());
            let (journal, tokio) = match catch_panic(|| Self::open(store(&options)?, &options)) {
                Ok(opened) => opened,
                Err(error) => return drop(report.send(Err(error))),
            };
            let _shutdown = Shutdown(journal.clone());
            let providers = Arc::new(options.providers.clone());
            let handle = tokio.handle().clone();
            let (store, tokenizer) = (journal.store().dir(), &options.tokenizer);
            let embedder = find_embedder(&options.embedders, store, &providers, tokenizer, &handle);
            let system = System::with_tokio_rt(|| tokio);
            let actors = system.block_on(async {
                Actors::start(&journal, tokenizer, providers, options.code_deadline, embedder)
            });
            // If nobody is waiting any more, dropping this stops the system.
            let _ = report.send(Ok(Self {
                journal,
                actors: Arc::new(actors),
                admission: Admission::new(options.max_writes),
                options,
                counters: Counters::default(),
                last_catch_up: LastCatchUp::default(),
                policies: Arc::default(),
                closing: watch::Sender::new(false),
                tokio: handle,
                system: System::current(),
                stopped,
                thread: None,
            }));
            let _ = system.run();
        })?;
        let mut runtime: Self = started.await.map_err(|_| StoreError::Closed)??;
        runtime.thread = Some(thread);
        Ok(runtime)
    }

    fn open(store: Store, options: &Options) -> Result<(Journal, tokio::runtime::Runtime)> {
        let tokio = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name("annal-worker")
            .max_blocking_threads(32)
            .build()?;
        // Room for every admitted write, and as many again that actors make of their own accord.
        Ok((Journal::start(Arc::new(store), options.max_writes as usize * 2)?, tokio))
    }

    pub(super) async fn close(&self) {
        self.closing.send_replace(true);
        self.actors.stop_workers().await;
        self.admission.drain().await;
        self.system.stop();
        let _ = self.stopped.clone().changed().await;
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.system.stop();
        let on_own_thread =
            Handle::try_current().is_ok_and(|current| current.id() == self.tokio.id());
        if let Some(thread) = self.thread.take().filter(|_| !on_own_thread) {
            let _ = thread.join();
        }
    }
}
