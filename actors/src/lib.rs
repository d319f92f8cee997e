//! The actors of annal: for each aggregate, its commands, decisions, views and queries.
//!
//! This crate reads no configuration and prints nothing. `docs/architecture.md` is its map.

mod access;
mod command;
mod error;
mod idempotency;
pub mod limits;
pub mod memory;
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
pub static SCHEMA: Schema =
    Schema { version: 1, views: &[&memory::VIEW, &session::VIEW, &idempotency::VIEW] };

/// What every actor works with.
#[derive(Clone)]
pub struct Services {
    pub journal: Journal,
    pub tokenizer: Arc<dyn Tokenizer>,
}

/// The addresses of the running actors.
#[derive(Clone)]
pub struct Actors {
    memory: Addr<memory::MemoryStore>,
    session: Addr<session::SessionContext>,
}

impl Actors {
    /// Starts the actors. Call it on the thread of a running actix `System`.
    pub fn start(services: &Services) -> Self {
        Self {
            memory: memory::MemoryStore::new(services.clone()).start(),
            session: session::SessionContext::new(services.clone()).start(),
        }
    }
}
