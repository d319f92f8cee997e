//! Bearer tokens, and what each may do.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use annal::{Caller, Error, ErrorCode, Input, Result};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use uuid::Uuid;

use super::failure::Failure;
use super::share::Share;

const SYNTAX: &str = "write a line for each token: TOKEN [name=NAME] [project=ID] [read-only]";

/// The rights of one token, and its share of the server.
#[derive(Clone)]
pub struct Grant {
    pub name: String,
    pub project: Option<String>,
    pub read_only: bool,
    pub(super) share: Arc<Share>,
}

impl Grant {
    pub fn new(name: &str, read_only: bool) -> Self {
        Self { name: name.into(), project: None, read_only, share: Arc::default() }
    }

    pub fn caller(&self) -> Caller {
        let caller = self.project.iter().fold(Caller::new(&self.name), Caller::bound_to);
        if self.read_only { caller.read_only() } else { caller }
    }

    /// This grant, narrowed by the words that follow a token. No error quotes a word, since it
    /// may be a token.
    fn with_words(&self, words: &[String]) -> Result<Self> {
        let (mut name, mut project, mut read_only) = (None, None, self.read_only);
        for (index, word) in words.iter().enumerate() {
            let fault = |what| Error::invalid(format!("word {} {what}", index + 2));
            let (setting, value) = match word.split_once('=') {
                Some(("name", value)) => (&mut name, value),
                Some(("project", value)) => (&mut project, value),
                None if word == "read-only" => {
                    read_only = true;
                    continue;
                }
                _ => return Err(fault("is unknown")),
            };
            if value.trim().is_empty() || value.len() > 512 {
                return Err(fault("needs a value of 1 to 512 bytes"));
            }
            if setting.replace(value.to_owned()).is_some() {
                return Err(fault("repeats a setting"));
            }
        }
        Ok(Self { project, ..Self::new(name.as_ref().unwrap_or(&self.name), read_only) })
    }
}

/// Tokens are compared by their hashes, whose equality takes constant time.
pub struct Tokens {
    first: String,
    grants: Vec<(blake3::Hash, Grant)>,
}

impl Tokens {
    /// One new token, of 244 random bits.
    pub fn generated(grant: Grant) -> Self {
        let first = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        Self { grants: vec![(blake3::hash(first.as_bytes()), grant)], first }
    }

    /// The tokens of a file, which is created if it is missing. None has more than `most` allows.
    pub fn from_file(path: &Path, most: &Grant) -> Result<Self> {
        let failed = |error: std::io::Error| Error::from(error).at(path.display());
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                create(path, Self::generated(most.clone()).first()).map_err(failed)?;
            }
            #[cfg(unix)]
            Ok(file) if std::os::unix::fs::MetadataExt::mode(&file) & 0o004 != 0 => {
                tracing::warn!("anyone may read {}; run chmod 600 on it", path.display());
            }
            _ => {}
        }
        let text = Input::path(path).read_to_string(1 << 20)?;
        Self::parse(&text, most).map_err(|error| error.at(path.display()).with_hint(SYNTAX))
    }

    fn parse(text: &str, most: &Grant) -> Result<Self> {
        let mut tokens = Self { first: String::new(), grants: Vec::new() };
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            tokens.add(line, most).map_err(|error| error.at(format!("line {}", index + 1)))?;
        }
        if tokens.grants.is_empty() {
            return Err(Error::invalid("the file has no token"));
        }
        Ok(tokens)
    }

    fn add(&mut self, line: &str, most: &Grant) -> Result<()> {
        let words = shlex::split(line).ok_or_else(|| Error::invalid("a quote is not closed"))?;
        let Some((token, words)) = words.split_first() else { return Ok(()) };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~+/".contains(c);
        let unpadded = token.trim_end_matches('=');
        if unpadded.is_empty() || token == "read-only" || !unpadded.chars().all(is_allowed) {
            return Err(Error::invalid("a line starts with a token: letters, digits and -._~+/"));
        }
        if self.find(token.as_bytes()).is_some() {
            return Err(Error::invalid("an earlier line has the same token"));
        }
        if token.len() < 16 {
            tracing::warn!("a token of under 16 characters is easy to guess");
        }
        if self.grants.is_empty() {
            self.first.clone_from(token);
        }
        self.grants.push((blake3::hash(token.as_bytes()), most.with_words(words)?));
        Ok(())
    }

    pub fn first(&self) -> &str {
        &self.first
    }

    fn find(&self, token: &[u8]) -> Option<&Grant> {
        let hash = blake3::hash(token);
        self.grants
            .iter()
            .fold(None, |found, (own, grant)| (*own == hash).then_some(grant).or(found))
    }

    /// The rights of the token that a request carries.
    pub fn grant(&self, headers: &HeaderMap) -> Result<&Grant, Failure> {
        let token = headers.get(AUTHORIZATION).and_then(|value| {
            let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
        });
        token.and_then(|token| self.find(token.as_bytes())).ok_or_else(|| {
            let message = if token.is_some() { "the token is unknown" } else { "no token was sent" };
            let error = Error::new(ErrorCode::Unauthorized, message).with_hint(
                "send `Authorization: Bearer TOKEN`, with the token that `annal serve` printed or one from its --token-file",
            );
            Failure(StatusCode::UNAUTHORIZED, error)
        })
    }
}

/// The file is private to its owner, and appears whole or not at all.
fn create(path: &Path, token: &str) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    writeln!(draft, "{token}")?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(&path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}
