//! Reading files as people really save them. Every importer reads through here.

mod cancellable;
mod items;
pub(crate) mod mistakes;
mod spool;
pub(crate) mod surrogates;
mod time;
pub(crate) mod yaml;

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use annal_actors::limits::too_large;
use annal_events::cancel;
use encoding_rs_io::DecodeReaderBytesBuilder;

use cancellable::{Checked, Relayed};
pub(crate) use items::{Item, Piece, Recovery, Shape, split, split_recovering};
pub(crate) use spool::Spool;
pub use time::Period;

use crate::{Error, ErrorCode, Json, Result};

/// A file or a stream of text, in UTF-8 or UTF-16, with or without a byte order mark.
pub struct Input {
    name: String,
    source: Source,
}

enum Source {
    Path(PathBuf),
    Stream(Box<dyn Read + Send>),
}

impl Input {
    /// The file at `path`, or for an import of memories also a folder.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { name: path.display().to_string(), source: Source::Path(path) }
    }

    /// A stream, with the name that errors should call it by.
    pub fn stream(name: impl Into<String>, stream: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), source: Source::Stream(Box::new(stream)) }
    }

    /// Text that is in memory.
    pub fn text(text: impl Into<String>) -> Self {
        Self::stream("input", io::Cursor::new(text.into()))
    }

    /// Reads all of it, unless it is over `limit` bytes. This blocks.
    pub fn read_to_string(self, limit: usize) -> Result<String> {
        let name = self.name.clone();
        let mut bytes = Vec::new();
        self.open()?
            .take((limit as u64).saturating_add(1))
            .read_to_end(&mut bytes)
            .map_err(|error| unreadable(&name, &error))?;
        if bytes.len() > limit {
            return Err(too_large(&name, limit));
        }
        utf8(bytes, &name, 1)
    }

    /// All of it, with line feeds for line ends, unless it is over `limit` bytes.
    pub(crate) fn read_lines(self, limit: usize) -> Result<String> {
        Ok(self.read_to_string(limit)?.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// Its first 64 KiB with line feeds for line ends, and all of it.
    pub(crate) fn peek(self) -> Result<(String, Self)> {
        let file = self.as_path().filter(|path| path.is_file()).map(Self::path);
        let (name, mut head) = (self.name.clone(), Vec::new());
        let mut rest = self.open()?;
        (&mut rest).take(64 << 10).read_to_end(&mut head).map_err(|it| unreadable(&name, &it))?;
        let text = String::from_utf8_lossy(&head).replace("\r\n", "\n").replace('\r', "\n");
        Ok((text, file.unwrap_or_else(|| Self::stream(name, io::Cursor::new(head).chain(rest)))))
    }

    /// The text in the JSON string that it consists of.
    pub(crate) fn unquoted(self) -> Result<Self> {
        let name = self.name.clone();
        let text: String = serde_json::from_reader(self.open()?)
            .map_err(|error| Error::invalid(format!("invalid JSON: {error}")).at(&name))?;
        Ok(Self::stream(name, io::Cursor::new(text)))
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        match &self.source {
            Source::Path(path) => Some(path),
            Source::Stream(_) => None,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The bytes, as UTF-8 unless they are neither that nor UTF-16.
    pub(crate) fn open(self) -> Result<impl BufRead + Send + use<>> {
        let failed = |error| unreadable(&self.name, &error);
        let mut stream: Box<dyn Read + Send> = match self.source {
            Source::Path(path) if cancel::is_possible() && !path.is_file() => {
                Box::new(Relayed::new(move || File::open(path)).map_err(failed)?)
            }
            Source::Path(path) => Box::new(Checked(File::open(path).map_err(failed)?)),
            Source::Stream(stream) if cancel::is_possible() => {
                Box::new(Relayed::new(move || Ok(stream)).map_err(failed)?)
            }
            Source::Stream(stream) => stream,
        };
        let mut start = Vec::new();
        stream.by_ref().take(2).read_to_end(&mut start).map_err(failed)?;
        // Text that starts with an ASCII character shows UTF-16 by its zero byte, mark or no mark.
        let mark: &[u8] = match start[..] {
            [1..=127, 0] => b"\xff\xfe",
            [0, 1..=127] => b"\xfe\xff",
            _ => b"",
        };
        let marked = io::Cursor::new([mark, &start].concat()).chain(stream);
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(marked);
        Ok(BufReader::with_capacity(64 << 10, decoded))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name).finish()
    }
}

/// How errors name a line of a file.
pub(crate) fn place(name: &str, line: u64) -> String {
    format!("{name}, line {line}")
}

/// The refusal for more than `limit` of something, when it is not worth counting them all.
pub(crate) fn too_many(what: &str, limit: usize) -> Error {
    Error::new(ErrorCode::LimitExceeded, format!("{what} are over the limit of {limit}"))
}

pub(crate) fn too_deep() -> Error {
    let message = format!("nesting is over the limit of {} levels", Json::MAX_DEPTH);
    Error::new(ErrorCode::LimitExceeded, message).with_hint("nest the data less deeply")
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    let wrong_path = matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::IsADirectory);
    let code = if wrong_path { ErrorCode::InvalidInput } else { ErrorCode::Io };
    Error::new(code, format!("cannot read {name}: {error}"))
        .with_hint("check the path and its permissions")
}

pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u64
}

/// `bytes` as text. They start on `first_line` of the file.
fn utf8(bytes: Vec<u8>, name: &str, first_line: u64) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line = first_line + count_lines(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::invalid("the text is neither UTF-8 nor UTF-16")
            .at(place(name, line))
            .with_hint("save the file as UTF-8")
    })
}
