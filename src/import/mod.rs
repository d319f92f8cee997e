//! Importers. Each checks its whole input before it writes, and then commits it in chunks.

mod fields;
mod folder;
mod graph_file;
mod markdown;
mod memories;
mod transcript;
mod yaml_element;

pub(crate) use memories::memories;
pub(crate) use transcript::transcript;
