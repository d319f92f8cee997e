//! Walking a folder, and reading the Markdown notes and YAML elements in it.

use std::path::{Path, PathBuf};

use annal_actors::limits::ELEMENT_BYTES;
use walkdir::WalkDir;

use super::facts::{Emit, mem0_markdown};
use super::markdown::{Note, Source};
use super::report::Tally;
use super::wikilinks::Targets;
use super::{ImportFormat, yaml_element};
use crate::hint::Hint;
use crate::input::yaml::Yaml;
use crate::input::{Item, Piece};
use crate::{Error, ErrorCode, Input, Json, Result};

const NOTE_BYTES: usize = 2 * ELEMENT_BYTES;

/// The files under `root`, in the order of their names. Links to files are followed.
pub(super) fn files(root: &Path, tally: &Tally) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        if is_hidden {
            tally.pass_over("hidden", entry.path().display());
        }
        !is_hidden
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|error| {
            Error::new(ErrorCode::Io, error).with_hint("check the path and its permissions")
        })?;
        match entry.path() {
            _ if entry.depth() == 0 || entry.file_type().is_dir() => {}
            path if path.is_file() => {
                let opened = fs_err::File::open(path)
                    .map_err(|error| Error::invalid(error).with_hint("check its permissions"));
                files.extend(tally.sift(opened)?.map(|_| entry.into_path()));
            }
            path if path.is_dir() => {
                tally.pass_over("a link to a folder, which is imported by itself", path.display());
            }
            path => tally.pass_over("neither a file nor a link to one", path.display()),
        }
    }
    Ok(files)
}

/// Makes lines of annal's own import format from notes and elements.
pub(super) struct Notes<'a> {
    pub tally: &'a Tally,
    /// Whether an import would take such a line.
    pub is_valid: &'a dyn Fn(&Json) -> bool,
}

impl Notes<'_> {
    fn parse(&self, input: Input, format: ImportFormat, folder: &Path) -> Result<Vec<Note>> {
        let (name, file) = (input.name().to_owned(), input.as_path().map(Path::to_owned));
        let source =
            Source { name: &name, file: file.as_deref(), folder, format, is_valid: self.is_valid };
        Note::parse(&input.read_lines(NOTE_BYTES)?, &source)
    }

    fn emit(&self, notes: Vec<Note>, name: &str, targets: &Targets, emit: Emit<'_>) -> Result<()> {
        if notes.first().is_some_and(|note| note.has_broken_matter) {
            self.tally
                .warn(format!("{name} opens with a block that is not YAML, which is kept as text"));
        }
        for note in notes {
            self.tally.read_as(note.format);
            self.emit_line(note.into_json(targets).map_err(|error| error.at(name)), name, emit)?;
        }
        Ok(())
    }

    fn emit_line(&self, json: Result<Json>, name: &str, emit: Emit<'_>) -> Result<()> {
        let Some(json) = self.tally.sift(json)? else { return Ok(()) };
        emit(Piece::Item(&Item { file: Some(name.into()), line: 1, envelope: None, json }))
    }

    pub(super) fn read_file(
        &self,
        input: Input,
        format: ImportFormat,
        emit: Emit<'_>,
    ) -> Result<()> {
        let name = input.name().to_owned();
        if format == ImportFormat::Yaml {
            self.tally.read_as(format);
            return self.emit_line(
                yaml_element::read(&input.read_lines(NOTE_BYTES)?, &name),
                &name,
                emit,
            );
        }
        let folder = input.as_path().and_then(Path::parent).unwrap_or(Path::new("")).to_owned();
        let (notes, mut targets) = (self.parse(input, format, &folder)?, Targets::default());
        notes.iter().for_each(|note| note.register(&mut targets));
        self.emit(notes, &name, &targets, emit)
    }

    /// None for a file that is passed over, which this notes.
    fn format_of(&self, path: &Path) -> Result<Option<ImportFormat>> {
        let mut why = "neither a note nor an element";
        let is_element = |text: String| match Yaml::parse(&text, "", 1) {
            Ok(yaml) => yaml_element::has_type(&yaml),
            Err(_) => text.contains("metadata:"),
        };
        let format = match (ImportFormat::by_name(path), self.tally.settings.format) {
            (Some(ImportFormat::Yaml), _) => Input::path(path)
                .read_lines(NOTE_BYTES)
                .inspect_err(|_| why = "YAML that is too large, or cannot be read as text")
                .is_ok_and(is_element)
                .then_some(ImportFormat::Yaml),
            (Some(own), Some(named)) if own.is_markdown() && named != ImportFormat::Yaml => {
                Some(named)
            }
            (Some(own), _) if own.is_markdown() => ImportFormat::of(Input::path(path))?.0,
            _ => None,
        };
        if format.is_none() {
            self.tally.pass_over(why, path.display());
        }
        Ok(format)
    }

    pub(super) fn read_folder(&self, root: &Path, emit: Emit<'_>) -> Result<()> {
        let (mut found, mut targets) = (Vec::new(), Targets::default());
        for path in files(root, self.tally)? {
            let Some(format) = self.format_of(&path)? else { continue };
            // A link can name a note that comes later, so the names are gathered first.
            if format.is_markdown() {
                let notes = self.parse(Input::path(&path), format, root).unwrap_or_default();
                notes.iter().for_each(|note| note.register(&mut targets));
            }
            found.push((Input::path(path), format));
        }
        if found.is_empty() {
            let message = format!("{} holds no Markdown or YAML files", root.display());
            return Err(Error::invalid(message).suggest(Hint::ImportOtherFolder));
        }
        for (input, format) in found {
            let name = input.name().to_owned();
            let outcome = match format {
                ImportFormat::Yaml => self.read_file(input, format, emit),
                ImportFormat::Mem0Markdown => {
                    self.tally.read_as(format);
                    mem0_markdown::read(input, self.tally, &mut |piece| {
                        let (Piece::Item(item) | Piece::Envelope(item)) = piece;
                        self.emit_line(Ok(item.json.clone()), &item.place(&name), emit)
                    })
                }
                _ => self
                    .parse(input, format, root)
                    .and_then(|it| self.emit(it, &name, &targets, emit)),
            };
            self.tally.sift(outcome)?;
        }
        Ok(())
    }
}
