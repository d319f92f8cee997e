//! The event log of annal: event types, the record format, the redb store and its one writer.
//!
//! This crate knows what was recorded, and nothing of what it means: views are handed in as
//! [`View`]s and commands as closures. `docs/format.md` describes the stored bytes.

mod backend;
pub mod cancel;
mod chain;
mod checksums;
mod clock;
mod connection;
mod copy;
mod counted;
mod draft;
mod error;
#[macro_use]
pub mod event;
mod export;
mod folder;
mod hash;
mod histogram;
mod holders;
mod id;
mod identity;
mod import;
mod journal;
mod json;
mod key;
mod line;
mod lock;
mod log;
mod page;
mod purge;
mod rebuild;
mod record;
mod replay;
mod rows;
mod salvage;
#[cfg(feature = "schema")]
pub mod schema;
mod snapshot;
mod store;
mod table;
mod tail;
mod time;
mod transaction;
pub mod upstream;
mod verify;
mod views;

pub use backend::Disk;
pub use draft::{Copied, Report};
pub use error::{StoreError, catch_panic};
pub use event::Event;
pub use folder::sync_folder;
pub use hash::Hash;
pub use histogram::Histogram;
pub use holders::Holder;
pub use id::EventId;
pub use import::ImportError;
pub use journal::{Journal, JournalStats};
pub use json::{Json, JsonError};
pub use key::Key;
pub use lock::{FileLock, open_lock_file};
pub use log::{Head, Log};
pub use record::{FORMAT_VERSION, Record};
pub use rows::{Row, Rows};
pub use snapshot::Snapshot;
pub use store::{Clock, Store, StoreOptions};
pub use table::Table;
pub use transaction::{Moment, Transaction};
pub use verify::{Damage, Verification, open_rows};
pub use views::{Schema, View, Views};

/// The result of an operation on the store.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;
