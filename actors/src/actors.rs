//! Starting the actors, and giving each the mailboxes that it sends to.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Addr};
use annal_events::Journal;

use crate::calls::{CallLog, Playback};
use crate::command::{Envelope, delivered};
use crate::context::{ContextBuilder, Selector};
use crate::frames::{self, FrameLog};
use crate::graph::{RelatedCache, RelationshipIndex};
use crate::index::code::CodeIndex;
use crate::index::{self, Index, Indexer};
use crate::memory::{self, MemoryStore};
use crate::patterns::{CommandMap, Patterns};
use crate::queue::{GenerationQueue, StopWorkers};
use crate::session::{self, SessionContext};
use crate::state::{HostState, Values};
use crate::workflows::{Planning, Workflows};
use crate::{Command, Embedder, FindEmbedder, Progress, Providers, Result, Ticket, Tokenizer};

/// An engine's running actors, with the handles through which queries read what those own.
pub struct Actors {
    pub memory_index: Arc<Index>,
    pub frame_index: Arc<Index>,
    pub entry_index: Arc<Index>,
    pub related_cache: Arc<RelatedCache>,
    pub patterns: Arc<Patterns>,
    pub selector: Arc<Selector>,
    pub planning: Arc<Planning>,
    pub playback: Playback,
    pub state_values: Arc<Values>,
    pub embedder: FindEmbedder,
    addresses: Addresses,
}

macro_rules! addresses {
    ($($field:ident: $actor:ty,)*) => {
        struct Addresses {
            $($field: Addr<$actor>,)*
        }

        $(impl AsRef<Addr<$actor>> for Actors {
            fn as_ref(&self) -> &Addr<$actor> {
                &self.addresses.$field
            }
        })*
    };
}

addresses! {
    memory: MemoryStore,
    graph: RelationshipIndex,
    frames: FrameLog,
    queue: GenerationQueue,
    patterns: CommandMap,
    session: SessionContext,
    context: ContextBuilder,
    calls: CallLog,
    state: HostState,
    workflows: Workflows,
}

impl Actors {
    /// Call it on the thread of a running actix `System`.
    pub fn start(
        journal: &Journal,
        tokenizer: &Arc<dyn Tokenizer>,
        providers: Providers,
        code_deadline: Duration,
        embedder: FindEmbedder,
    ) -> Self {
        let (journal, tokenizer) = (|| journal.clone(), || tokenizer.clone());
        let indexer = Indexer::default().start();
        let indexes = [&memory::CORPUS, &frames::CORPUS, &session::search::CORPUS].map(|corpus| {
            Index::new(corpus, journal().store().clone(), indexer.clone(), embedder.clone())
        });
        let [memory_index, frame_index, entry_index] = indexes.clone();
        let planning = Arc::new(Planning { providers: providers.clone(), tokenizer: tokenizer() });
        let patterns = CommandMap::new(journal(), session::subject_of);
        let workflows = Workflows {
            journal: journal(),
            planning: planning.clone(),
            patterns: patterns.patterns.clone(),
        }
        .start();
        let summaries = workflows.clone().recipient::<session::Summarise>();
        let generation = workflows.clone().recipient();
        let runner = Workflows::task_runner(workflows.clone());

        let state_values = Arc::<Values>::default();
        let graph = RelationshipIndex::new(journal());
        let context = ContextBuilder::new(
            journal(),
            tokenizer(),
            indexes,
            indexer,
            code_deadline,
            summaries.clone(),
        );
        Self {
            related_cache: graph.cache.clone(),
            patterns: patterns.patterns.clone(),
            selector: context.selector.clone(),
            addresses: Addresses {
                memory: MemoryStore::new(journal(), tokenizer(), memory_index.clone()).start(),
                graph: graph.start(),
                frames: FrameLog { journal: journal(), generation }.start(),
                queue: GenerationQueue::new(journal(), providers, tokenizer(), runner).start(),
                patterns: patterns.start(),
                session: SessionContext { journal: journal(), tokenizer: tokenizer(), summaries }
                    .start(),
                context: context.start(),
                calls: CallLog::new(journal(), tokenizer()).start(),
                state: HostState { journal: journal(), values: state_values.clone() }.start(),
                workflows,
            },
            memory_index,
            frame_index,
            entry_index,
            planning,
            playback: Playback::default(),
            state_values,
            embedder,
        }
    }

    /// Sends a command to its actor.
    pub async fn send<C: Command>(&self, command: C, ticket: Ticket) -> Result<C::Reply>
    where
        Self: AsRef<Addr<C::Actor>>,
    {
        delivered(self.as_ref().send(Envelope::new(command, ticket)).await)
    }

    /// Returns once the queue's workers have ended. No more are started.
    pub async fn stop_workers(&self) {
        let _ = self.addresses.queue.send(StopWorkers).await;
    }

    /// Drops the search indexes and makes them again, and drops the vectors of what is gone. The next
    /// search makes the index of its code.
    pub fn rebuild_indexes(&self, store: &Path) -> Result<()> {
        CodeIndex::remove_all(store)?;
        self.indexes().into_iter().try_for_each(|index| index.update(true))
    }

    fn indexes(&self) -> [&Index; 3] {
        [&self.memory_index, &self.frame_index, &self.entry_index]
    }

    /// Blocks.
    pub fn index_lag(&self, embedder: Option<&dyn Embedder>) -> Result<index::IndexLag> {
        index::lag(&self.indexes(), embedder)
    }

    /// Brings the indexes that follow the log up to date. Returns how many subjects got vectors. Blocks.
    pub fn update_indexes(
        &self,
        embedder: Option<&dyn Embedder>,
        progress: &Progress,
    ) -> Result<u64> {
        self.indexes().into_iter().try_for_each(|index| index.update(false))?;
        embedder.map_or(Ok(0), |embedder| index::embed_all(&self.indexes(), embedder, progress))
    }
}
