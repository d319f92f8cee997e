//! Importers. Each checks its whole input before it writes, and then commits it in chunks.

mod element;
mod fields;
mod folder;
mod frames;
mod graph_file;
mod markdown;
mod memories;
mod owner;
mod pattern_json;
mod pattern_xml;
mod patterns;
mod transcript;
mod wikilinks;
mod xml;
mod yaml_element;
mod yaml_map;

pub(crate) use frames::frames;
pub(crate) use memories::memories;
pub(crate) use owner::owner;
pub(crate) use patterns::patterns;
pub use patterns::{LoadNote, LoadPatterns, Loaded};
pub(crate) use transcript::transcript;

use derive_setters::Setters;

use crate::{Audience, Input, Scope};

/// What to import, and how.
#[derive(Debug, Setters)]
#[non_exhaustive]
pub struct Import {
    /// The file.
    #[setters(skip)]
    pub input: Input,
    /// Import text even if it holds what looks like a credential.
    pub allow_secrets: bool,
    /// The scope of each imported memory that gives none.
    #[setters(strip_option)]
    pub scope: Option<Scope>,
    /// The repo, task and agent of each imported memory that does not name its own.
    pub owners: Audience,
}

impl Import {
    /// Imports `input`.
    pub fn new(input: Input) -> Self {
        Self { input, allow_secrets: false, scope: None, owners: Audience::default() }
    }
}
