//! The actors of annal: for each aggregate, its commands, decisions, views and queries.
//!
//! This crate reads no configuration and prints nothing. `docs/architecture.md` is its map.

mod access;
mod actors;
pub mod calls;
mod command;
pub mod context;
mod counts;
mod diff;
#[cfg(test)]
mod digests;
mod embedder;
mod error;
pub mod frames;
pub mod graph;
pub mod hint;
mod idempotency;
pub mod index;
pub mod limiter;
pub mod limits;
pub mod memory;
pub mod owners;
pub mod partition;
pub mod patterns;
mod progress;
mod provider;
pub mod queue;
pub mod references;
pub mod secrets;
pub mod session;
pub mod state;
pub mod syntax;
mod tokenizer;
pub mod users;
mod worker_lock;
pub mod workflows;
pub mod workspace;

use annal_events::Schema;

pub use access::{Access, Caller};
pub use actors::Actors;
pub use command::{Command, Ticket};
pub use counts::{Erased, ImportCounts};
pub use embedder::{Embedder, FindEmbedder};
pub use error::{Error, ErrorCode, Result};
use hint::Hint;
pub use idempotency::IdempotencyKey;
pub use progress::Progress;
pub(crate) use provider::Material;
pub use provider::{
    Completion, Prompt, Provider, ProviderCall, ProviderError, ProviderLimits, Providers,
    Registered, Writer,
};
pub use tokenizer::{O200kBase, Tokenizer};

/// Every view of this release.
pub static SCHEMA: Schema = Schema {
    version: 8,
    views: &[
        &memory::VIEW,
        &graph::VIEW,
        &frames::VIEW,
        &queue::VIEW,
        &patterns::VIEW,
        &session::VIEW,
        &session::state::view::VIEW,
        &session::search::VIEW,
        &idempotency::VIEW,
        &users::VIEW,
        &references::VIEW,
        &calls::VIEW,
        &state::VIEW,
    ],
};
