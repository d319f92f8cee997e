//! Reading a client's file, and replacing it in one step.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use annal::{Error, Result};

const MARK: &str = "\u{feff}";

pub struct ConfigFile {
    pub path: PathBuf,
    /// Without a byte order mark. Empty if there is no file.
    pub text: String,
    has_mark: bool,
}

impl ConfigFile {
    pub fn read(path: PathBuf) -> Result<Self> {
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Vec::new(),
            read => read.map_err(|error| Error::from(error).at(path.display()))?,
        };
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| {
            Error::invalid(format!("{} is not UTF-8", path.display()))
                .with_hint("nothing was changed; save the file as UTF-8")
        })?;
        let rest = text.strip_prefix(MARK);
        Ok(Self { path, has_mark: rest.is_some(), text: rest.unwrap_or(&text).into() })
    }

    /// Deletes a plain file, and then its folder unless that is the workspace or holds more.
    pub fn delete(&self, root: &Path) -> Result<()> {
        fs::remove_file(&self.path).map_err(|error| Error::from(error).at(self.path.display()))?;
        self.path
            .parent()
            .filter(|folder| *folder != root)
            .iter()
            .for_each(|it| drop(fs::remove_dir(it)));
        Ok(())
    }

    /// A symlink stays one, and the file keeps its permissions.
    pub fn write(&self, text: &str) -> Result<()> {
        let text = [if self.has_mark { MARK } else { "" }, text].concat();
        let write = || {
            let Ok(real) = self.path.canonicalize() else {
                self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                return fs::write(&self.path, &text);
            };
            let permissions = real.metadata()?.permissions();
            if permissions.readonly() {
                return Err(std::io::Error::other("the file is read-only"));
            }
            let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
            draft.write_all(text.as_bytes())?;
            draft.as_file().set_permissions(permissions)?;
            draft.as_file().sync_all()?;
            draft.persist(&real).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(|error| Error::from(error).at(self.path.display()))
    }
}
