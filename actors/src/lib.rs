//! The actors of annal: for each aggregate, its commands, decisions, views and queries.
//!
//! This crate reads no configuration and prints nothing. `docs/architecture.md` is its map.

mod access;
mod command;
mod error;
pub mod graph;
mod idempotency;
pub mod limits;
pub mod memory;
mod search;
pub mod session;
mod tokenizer;

use std::sync::Arc;

use actix::{Actor, Addr};
use annal_events::{Journal, Schema};

pub use access::{Access, Caller};
pub use command::{Command, Ticket};
pub use error::{Error, ErrorCode, Result};
pub use tokenizer::{O200kBase, Tokenizer};

/// Every view of this release.
pub static SCHEMA: Schema = Schema {
    version: 1,
    views: &[&memory::VIEW, &graph::VIEW, &session::VIEW, &idempotency::VIEW],
};

/// What every actor works with.
#[derive(Clone)]
pub struct Services {
    pub journal: Journal,
    pub tokenizer: Arc<dyn Tokenizer>,
    memory_index: Arc<search::Index>,
    related_cache: Arc<graph::RelatedCache>,
}

impl Services {
    pub fn new(journal: Journal, tokenizer: Arc<dyn Tokenizer>) -> Self {
        let memory_index = search::Index::new(&memory::CORPUS, journal.store().clone());
        Self { journal, tokenizer, memory_index, related_cache: Arc::default() }
    }

    /// Drops the search index and makes it again.
    pub fn rebuild_search(&self) -> Result<()> {
        self.memory_index.rebuild()
    }
}

/// The addresses of the running actors.
#[derive(Clone)]
pub struct Actors {
    memory: Addr<memory::MemoryStore>,
    graph: Addr<graph::RelationshipIndex>,
    session: Addr<session::SessionContext>,
}

impl Actors {
    /// Starts the actors. Call it on the thread of a running actix `System`.
    pub fn start(services: &Services) -> Self {
        Self {
            memory: memory::MemoryStore::new(services.clone()).start(),
            graph: graph::RelationshipIndex::new(services.clone()).start(),
            session: session::SessionContext::new(services.clone()).start(),
        }
    }
}
