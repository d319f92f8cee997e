//! The actors of annal: for each aggregate, its commands, decisions, views and queries.
//!
//! This crate reads no configuration and prints nothing. `docs/architecture.md` is its map.

mod access;
mod command;
pub mod context;
mod counts;
mod diff;
mod error;
pub mod frames;
pub mod graph;
mod idempotency;
mod index;
pub mod limits;
pub mod memory;
pub mod patterns;
mod progress;
mod provider;
pub mod queue;
mod secrets;
mod services;
pub mod session;
mod tokenizer;
pub mod workflows;
pub mod workspace;

use actix::{Actor, Addr};
use annal_events::Schema;

pub use access::{Access, Caller};
pub use command::{Command, Ticket};
pub use counts::{Erased, ImportCounts};
pub use error::{Error, ErrorCode, Result};
pub use progress::Progress;
pub(crate) use provider::Material;
pub use provider::{
    Completion, Prompt, Provider, ProviderCall, ProviderError, ProviderLimits, Registered, Writer,
};
pub use services::Services;
pub use tokenizer::{O200kBase, Tokenizer};

/// Every view of this release.
pub static SCHEMA: Schema = Schema {
    version: 1,
    views: &[
        &memory::VIEW,
        &graph::VIEW,
        &frames::VIEW,
        &queue::VIEW,
        &patterns::VIEW,
        &session::VIEW,
        &session::state::view::VIEW,
        &idempotency::VIEW,
    ],
};

/// The addresses of the running actors.
#[derive(Clone)]
pub struct Actors {
    memory: Addr<memory::MemoryStore>,
    graph: Addr<graph::RelationshipIndex>,
    frames: Addr<frames::FrameLog>,
    queue: Addr<queue::GenerationQueue>,
    patterns: Addr<patterns::CommandMap>,
    session: Addr<session::SessionContext>,
}

impl Actors {
    /// Starts the actors. Call it on the thread of a running actix `System`.
    pub fn start(services: &Services) -> Self {
        let actors = Self {
            memory: memory::MemoryStore::new(services.clone()).start(),
            graph: graph::RelationshipIndex::new(services.clone()).start(),
            frames: frames::FrameLog::new(services.clone()).start(),
            queue: queue::GenerationQueue::new(services.clone()).start(),
            patterns: patterns::CommandMap::new(services.clone()).start(),
            session: session::SessionContext::new(services.clone()).start(),
        };
        services.actors.get_or_init(|| actors).clone()
    }
}
