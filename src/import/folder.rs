//! Markdown notes and YAML elements: a file each, singly or in a folder.

use std::path::Path;

use annal_actors::limits::ELEMENT_BYTES;
use walkdir::WalkDir;

use super::markdown::Note;
use super::wikilinks::Targets;
use super::yaml_element;
use crate::input::{Item, Piece};
use crate::{Error, ErrorCode, Input, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Markdown,
    Yaml,
}

impl Kind {
    pub(super) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "md" | "markdown" => Some(Self::Markdown),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }
}

/// Gives each file as a line of annal's own import format. Hidden files and folders are passed over.
pub(super) fn read(root: &Path, emit: &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
    let mut files = Vec::new();
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let path = entry
            .map_err(|error| {
                Error::new(
                    if root.exists() { ErrorCode::Io } else { ErrorCode::InvalidInput },
                    error,
                )
                .with_hint("check the path and its permissions")
            })?
            .into_path();
        files.extend(Kind::of(&path).filter(|_| path.is_file()).map(|kind| (path, kind)));
    }
    if files.is_empty() {
        return Err(Error::invalid(format!("{} holds no Markdown or YAML files", root.display())).with_hint("give a folder with .md, .markdown, .yaml or .yml files that are not hidden, or name a JSON file itself"));
    }
    let base = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
    let text = |path: &Path| Input::path(path).read_lines(2 * ELEMENT_BYTES);
    let note = |path: &Path| Note::parse(&text(path)?, path, base);

    // A link can name a note that comes later, so the names are gathered first.
    let mut targets = Targets::default();
    for (path, _) in files.iter().filter(|(_, kind)| *kind == Kind::Markdown) {
        note(path)?.register(&mut targets);
    }
    for (path, kind) in &files {
        let file = path.display().to_string();
        let json = match kind {
            Kind::Markdown => note(path)?.into_json(&targets).map_err(|error| error.at(&file))?,
            Kind::Yaml => yaml_element::read(&text(path)?, &file)?,
        };
        emit(Piece::Item(&Item { file: Some(file), line: 1, envelope: None, json }))?;
    }
    Ok(())
}
