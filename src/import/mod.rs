//! Importers. Each checks its whole input before it writes, and then commits it in chunks.

mod fields;
mod graph_file;
mod memories;
mod transcript;

pub(crate) use memories::memories;
pub(crate) use transcript::transcript;
