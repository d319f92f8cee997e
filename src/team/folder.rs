//! The shared files on disk. They come with a repository, so no link among them is followed.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use annal_actors::limits::ELEMENT_BYTES;

use crate::{Error, Hash, Input, Result};

pub(crate) const FOLDER: &str = ".annal";
pub(super) const MEMORIES: &str = ".annal/memories";
pub(super) const NOTES: &str = ".annal/notes";
/// The most characters that a file's name takes from a text.
const SLUG_CHARS: usize = 48;

pub(super) struct Folder {
    root: PathBuf,
}

/// Some words in lower case, with hyphens between them. Every system allows such a name.
pub(super) fn slug(text: &str) -> String {
    let (mut slug, text) = (String::new(), text.to_ascii_lowercase());
    for word in text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()) {
        if slug.len() + word.len() > SLUG_CHARS {
            break;
        }
        slug = slug + word + "-";
    }
    slug
}

impl Folder {
    pub(super) fn of(root: &Path) -> Self {
        Self { root: root.into() }
    }

    fn on_disk(&self, relative: &str) -> Result<PathBuf> {
        let mut parts = Path::new(relative).ancestors().filter(|it| !it.as_os_str().is_empty());
        match parts.find(|part| self.root.join(part).is_symlink()) {
            Some(link) => Err(Error::invalid(format!("{} is a symbolic link", link.display()))
                .with_hint("put a plain file or folder in its place")),
            None => Ok(self.root.join(relative)),
        }
    }

    /// The Markdown files in one of the two folders, relative to the workspace's root, in order.
    pub(super) fn files(&self, folder: &str) -> Result<Vec<String>> {
        let entries = match fs_err::read_dir(self.on_disk(folder)?) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Vec::new());
            }
            entries => entries?,
        };
        let mut files = Vec::new();
        for entry in entries {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let is_wanted = name.to_lowercase().ends_with(".md") && !name.starts_with('.');
            files.extend(is_wanted.then(|| format!("{folder}/{name}")));
        }
        files.sort();
        Ok(files)
    }

    /// It changes when any file does, and is None if there are none.
    pub(super) fn fingerprint(&self) -> Option<Hash> {
        let files = [MEMORIES, NOTES].into_iter().flat_map(|it| self.files(it).unwrap_or_default());
        let stamps: Vec<_> = files
            .map(|file| {
                let stamp = self
                    .root
                    .join(&file)
                    .symlink_metadata()
                    .map(|it| (it.len(), it.modified().ok()));
                format!("{file} {:?}", stamp.ok())
            })
            .collect();
        (!stamps.is_empty()).then(|| Hash::of_parts(stamps))
    }

    pub(super) fn read(&self, file: &str) -> Result<String> {
        let path = self.on_disk(file)?;
        if !path.is_file() {
            return Err(Error::invalid(format!("{file} is not a regular file")));
        }
        Input::stream(file, fs_err::File::open(path)?).read_lines(2 * ELEMENT_BYTES)
    }

    pub(super) fn write(&self, file: &str, text: &str) -> Result<()> {
        let path = self.on_disk(file)?;
        path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        Ok(fs_err::write(path, text)?)
    }

    /// The folders go with their last file.
    pub(super) fn delete(&self, file: &str) -> Result<()> {
        let path = self.on_disk(file)?;
        fs_err::remove_file(&path)?;
        path.ancestors().skip(1).take(2).for_each(|folder| drop(std::fs::remove_dir(folder)));
        Ok(())
    }
}
