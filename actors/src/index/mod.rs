//! The `Indexer` actor, and the disposable indexes that it keeps up with the log or the files.
//!
//! A search reads an index through a shared handle, and passes no mailbox. It only tells the actor
//! when the index has fallen behind.

pub(crate) mod code;
pub(crate) mod text;
mod vectors;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, ActorFutureExt, AsyncContext, Handler, WrapFuture};
use annal_events::{EventId, StoreError};
pub use text::{FoundBy, Index};

use crate::workspace::Site;
use crate::{Embedder, Progress, Result};

/// Catches indexes up in the background, each at most once at a time.
#[derive(Default)]
pub(crate) struct Indexer {
    /// By name, those that it is working on.
    running: HashSet<&'static str>,
    /// By name, those whose vectors it is making.
    embedding: HashSet<&'static str>,
    /// By root, the workspaces that it is reading.
    following: HashSet<PathBuf>,
}

impl Actor for Indexer {
    type Context = actix::Context<Self>;
}

/// Says that an index is behind. It does no harm to say so twice, or never.
pub(crate) struct CatchUp(Arc<Index>);

impl actix::Message for CatchUp {
    type Result = ();
}

impl Handler<CatchUp> for Indexer {
    type Result = ();

    fn handle(&mut self, CatchUp(index): CatchUp, context: &mut Self::Context) {
        let name = index.name();
        if self.running.insert(name) {
            let work = tokio::task::spawn_blocking(move || drop(index.catch_up(Duration::ZERO)));
            context.spawn(work.into_actor(self).map(move |_, indexer, _| {
                indexer.running.remove(name);
            }));
        }
    }
}

/// Says that these subjects lack vectors. It does no harm to say so twice, or never.
pub(crate) struct Embed(Arc<Index>, Vec<EventId>);

impl actix::Message for Embed {
    type Result = ();
}

impl Handler<Embed> for Indexer {
    type Result = ();

    /// It works a batch at a time, and leaves the work to another process that is at it.
    fn handle(&mut self, Embed(index, mut subjects): Embed, context: &mut Self::Context) {
        let name = index.name();
        if self.embedding.insert(name) {
            let batch = tokio::task::spawn_blocking(move || -> Result<_> {
                let Some(embedder) = (index.vectors.find_embedder)()? else { return Ok(None) };
                let is_ours =
                    index.vectors.embed_batch(&*embedder, &mut subjects, Duration::ZERO)?;
                Ok((is_ours && !subjects.is_empty()).then(|| Embed(index, subjects)))
            });
            context.spawn(batch.into_actor(self).map(move |batch, indexer, context| {
                indexer.embedding.remove(name);
                match batch {
                    // The pause lets a process that is waiting for the lock have it.
                    Ok(Ok(Some(rest))) => {
                        context.notify_later(rest, Duration::from_millis(10));
                    }
                    Ok(Err(error)) => tracing::warn!(%error, "the vectors could not be made"),
                    _ => {}
                }
            }));
        }
    }
}

/// Makes every vector that these indexes lack, and returns for how many subjects. Blocks.
pub(crate) fn embed_all(
    indexes: &[&Index],
    embedder: &dyn Embedder,
    progress: &Progress,
) -> Result<u64> {
    let missing = indexes.iter().map(|index| index.vectors.missing(embedder));
    let missing = missing.collect::<Result<Vec<_>>>()?;
    let (total, mut done) = (missing.iter().map(Vec::len).sum::<usize>() as u64, 0);
    for (index, mut subjects) in indexes.iter().zip(missing) {
        while let before @ 1.. = subjects.len() {
            if !index.vectors.embed_batch(embedder, &mut subjects, text::LOCK_TIMEOUT)? {
                return Err(StoreError::Busy.into());
            }
            done += (before - subjects.len()) as u64;
            progress.report(done, Some(total));
        }
    }
    Ok(total)
}

/// What the indexes that follow the log lack.
#[derive(Default)]
pub struct IndexLag {
    /// Whether a search would have to wait for them.
    pub is_far_behind: bool,
    /// How many subjects have no vector.
    pub missing_vectors: usize,
}

pub(crate) fn lag(indexes: &[&Index], embedder: Option<&dyn Embedder>) -> Result<IndexLag> {
    let mut lag = IndexLag::default();
    for index in indexes {
        lag.is_far_behind |= index.lag()? >= text::TOO_LONG_TAIL;
        let missing = embedder.map(|embedder| index.vectors.missing(embedder)).transpose()?;
        lag.missing_vectors += missing.map_or(0, |subjects| subjects.len());
    }
    Ok(lag)
}

const ROUND: Duration = Duration::from_secs(1);

/// Says that a search had no time to index all of a workspace.
pub(crate) struct FollowFiles(pub code::CodeIndex, pub Site);

impl actix::Message for FollowFiles {
    type Result = ();
}

impl Handler<FollowFiles> for Indexer {
    type Result = ();

    /// It works in short rounds, so that closing the engine waits for one at most.
    fn handle(&mut self, follow: FollowFiles, context: &mut Self::Context) {
        let root = follow.1.root.clone();
        if self.following.insert(root.clone()) {
            let round = tokio::task::spawn_blocking(move || {
                (follow.0.catch_up(&follow.1, Some(ROUND)), follow)
            });
            context.spawn(round.into_actor(self).map(move |round, indexer, context| {
                indexer.following.remove(&root);
                match round {
                    Ok((Ok(1..), follow)) => context.notify(follow),
                    Ok((Err(error), _)) => {
                        tracing::warn!(%error, "the code index could not be brought up to date")
                    }
                    _ => {}
                }
            }));
        }
    }
}
