//! A workspace's files as they are on disk: their paths, which of them are ignored, their text
//! and their Merkle tree. Nothing here knows the log.

pub(crate) mod cache;
pub(crate) mod classify;
mod crawl;
mod git;
pub(crate) mod last_scan;
pub(crate) mod notebook;
pub(crate) mod site;
pub(crate) mod source;
pub(crate) mod stamps;
mod target;
pub(crate) mod walk;
mod watcher;

pub use git::Checkout;
pub use site::Site;
pub use stamps::remove_all as remove_stamps;
pub use target::Target;
pub use watcher::Watcher;
