//! What spans aggregates: generating frames, summaries and erasure.

pub(crate) mod erasure;
pub(crate) mod finish;
mod generated;
pub(crate) mod material;
pub(crate) mod plan;
pub(crate) mod summary;

pub use generated::{conclude, preview};
