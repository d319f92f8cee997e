//! Importers. Each checks its whole input before it writes, and then commits it in chunks.

mod basic_memory;
mod chats;
mod conversations;
mod element;
mod facts;
mod fields;
mod folder;
mod format;
mod frames;
mod front_matter;
mod graph_file;
mod instructions;
mod markdown;
mod memories;
mod owner;
mod pattern_json;
mod pattern_xml;
mod patterns;
mod report;
mod sessions;
pub(crate) mod shared;
mod transcript;
mod value;
mod wikilinks;
mod xml;
mod yaml_element;
mod yaml_map;

pub use format::ImportFormat;
pub(crate) use frames::frames;
pub(crate) use memories::memories;
pub(crate) use owner::owner;
pub(crate) use patterns::patterns;
pub use patterns::{LoadNote, LoadPatterns, Loaded};
pub use report::{ImportReport, ImportedMemories, ImportedSession, ImportedSessions, PassedOver};
pub(crate) use sessions::sessions;

use derive_setters::Setters;

use crate::{Audience, Input, Progress, Scope};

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

/// How an import of memories or of sessions goes about it.
#[derive(Debug, Clone, Default, Setters)]
#[non_exhaustive]
pub struct ImportSettings {
    /// What the input is. By default its name and content tell.
    #[setters(strip_option)]
    pub format: Option<ImportFormat>,
    /// Say what would be stored and passed over, and write nothing.
    pub dry_run: bool,
    /// Pass over the items that have errors, and import the rest.
    pub skip_invalid: bool,
    /// Is told how many items have been checked, and then how many of all have been written.
    pub progress: Progress,
}
