//! The `Indexer` actor, and the disposable indexes that it keeps up with the log.
//!
//! A search reads an index through a shared handle, and passes no mailbox. It only tells the actor
//! when the index has fallen behind.

pub(crate) mod code;
pub(crate) mod text;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, ActorFutureExt, AsyncContext, Handler, WrapFuture};
pub use text::Index;

/// Catches indexes up in the background, each at most once at a time.
#[derive(Default)]
pub(crate) struct Indexer {
    /// By name, those that it is working on.
    running: HashSet<&'static str>,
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
