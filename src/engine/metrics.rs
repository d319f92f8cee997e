//! What an engine has done since it was opened.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Context, ContextTree, Engine, Histogram, MemoryPack, Omission, Result};

/// Counts of one engine, across all its handles and projects.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Metrics {
    /// For each commit, from taking its batch to having it on disk.
    pub commit_microseconds: Histogram,
    /// For each commit, the commands that shared it.
    pub batch_sizes: Histogram,
    /// Writes that are admitted and not yet answered.
    pub writes_in_flight: u64,
    /// The cache of [`Engine::related_memories`].
    pub related_cache: CacheCounts,
    /// The cache of [`Engine::context_tree`].
    pub tree_cache: CacheCounts,
    /// Built contexts, less dry runs.
    pub contexts: BudgetCounts,
    /// Packs of memories.
    pub packs: BudgetCounts,
    /// The tokens of those contexts.
    pub context_tokens: u64,
    /// Those that were in a prefix which had been served before.
    pub reused_tokens: u64,
}

/// How often a cache had the answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheCounts {
    /// It had.
    pub hits: u64,
    /// It had not.
    pub misses: u64,
}

/// How often a budget was too small for all that was on offer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BudgetCounts {
    /// Replies.
    pub served: u64,
    /// Those that left something out for lack of room.
    pub trimmed: u64,
}

impl BudgetCounts {
    fn add(&mut self, is_trimmed: bool) {
        self.served += 1;
        self.trimmed += u64::from(is_trimmed);
    }
}

/// The counts that are read off replies.
#[derive(Default)]
pub(super) struct Counters(Mutex<Counts>);

#[derive(Clone, Copy, Default)]
struct Counts {
    trees: CacheCounts,
    contexts: BudgetCounts,
    packs: BudgetCounts,
    context_tokens: u64,
    reused_tokens: u64,
}

impl Counters {
    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn context(&self, context: &Context) {
        let is_trimmed = [Omission::Budget, Omission::Archived]
            .iter()
            .any(|reason| context.left_out_counts.contains_key(reason));
        let mut counts = self.counts();
        counts.contexts.add(is_trimmed);
        counts.context_tokens += context.tokens;
        counts.reused_tokens += context.reused_tokens;
    }

    pub(super) fn pack(&self, pack: &MemoryPack) {
        self.counts().packs.add(pack.metadata.budget.trimmed);
    }

    pub(super) fn tree(&self, tree: &ContextTree) {
        let trees = &mut self.counts().trees;
        *if tree.cached { &mut trees.hits } else { &mut trees.misses } += 1;
    }
}

impl Engine {
    /// What this engine has done since it was opened. A caller that is bound to a project is refused.
    pub fn metrics(&self) -> Result<Metrics> {
        self.access()?.check_unbound("read the engine's metrics")?;
        let Counts { trees, contexts, packs, context_tokens, reused_tokens } =
            *self.runtime.counters.counts();
        let (journal, (hits, misses)) =
            (self.runtime.journal.stats(), self.runtime.actors.related_cache.counts());
        Ok(Metrics {
            commit_microseconds: journal.microseconds,
            batch_sizes: journal.batch_sizes,
            writes_in_flight: self.runtime.admission.in_flight(),
            related_cache: CacheCounts { hits, misses },
            tree_cache: trees,
            contexts,
            packs,
            context_tokens,
            reused_tokens,
        })
    }
}
