//! The file of tokens, and following its changes.
//!
//! The file is polled by its path and compared by its text. So it makes no difference whether it
//! was rewritten, renamed over or reached through a new link, or on what file system. A text counts
//! once two polls in a row have read it, since a file that is being written may be empty, or end
//! just before `read-only`. SIGHUP says that the file is complete, so it counts at once.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use annal::{Error, Input, Result};

use super::Server;
use super::hangup::Hangups;
use super::tokens::{self, Grant, Tokens};

const SYNTAX: &str =
    "write a line for each token: TOKEN [name=NAME] [project=ID] [user=ID] [read-only] [erase]";
const MAX_BYTES: usize = 1 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The file's text, or why it could not be read.
type Reading = Result<String, String>;

pub struct TokenFile {
    path: PathBuf,
    /// No token has more than this allows.
    most: Grant,
    /// What was last acted on, so that a fault is reported once.
    handled: Reading,
}

impl TokenFile {
    /// The file, which is created if it is missing, and its tokens.
    pub fn open(path: &Path, most: Grant) -> Result<(Self, Tokens)> {
        if fs::metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            create(path, &tokens::generate()).map_err(|it| Error::from(it).at(path.display()))?;
        }
        warn_if_public(path);
        let text = Input::path(path).read_to_string(MAX_BYTES)?;
        let faulty = |error: Error| error.at(path.display()).with_hint(SYNTAX);
        let tokens = Tokens::parse(&text, &most).map_err(faulty)?;
        if tokens.count() == 0 {
            return Err(faulty(Error::invalid("the file has no token")));
        }
        let handled = check_regular(path).map(|()| text);
        Ok((Self { path: path.into(), most, handled }, tokens))
    }

    /// Keeps the server's tokens as the file has them, until it is dropped.
    pub async fn follow(mut self, server: &Server, hangups: &mut Hangups) {
        let mut previous = self.handled.clone();
        loop {
            let is_asked = tokio::time::timeout(POLL_INTERVAL, hangups.next()).await.is_ok();
            let reading = self.read().await;
            if reading.is_ok() {
                server.hide_file(&self.path);
            }
            if is_asked || reading == previous && reading != self.handled {
                self.apply(&reading, server);
                self.handled.clone_from(&reading);
            }
            previous = reading;
        }
    }

    async fn read(&self) -> Reading {
        let path = self.path.clone();
        let read = move || {
            check_regular(&path)?;
            Input::path(path).read_to_string(MAX_BYTES).map_err(|error| error.to_string())
        };
        tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?
    }

    fn apply(&self, reading: &Reading, server: &Server) {
        let path = self.path.display();
        let parse = |text: String| {
            Tokens::parse(&text, &self.most).map_err(|error| error.at(&path).to_string())
        };
        let tokens = match reading.clone().and_then(parse) {
            Ok(tokens) => tokens,
            Err(cause) => return tracing::warn!("the tokens stay as they were: {cause}"),
        };
        let count = tokens.count();
        server.settings.tokens.replace(tokens);
        warn_if_public(&self.path);
        match count {
            0 => tracing::warn!("{path} has no token, so all tokens are revoked"),
            _ => tracing::info!(tokens = count, "read {path} again"),
        }
    }
}

/// A pipe gives its text once. Reading it again would block, or find no token and revoke them all.
fn check_regular(path: &Path) -> Result<(), String> {
    match fs::metadata(path) {
        Ok(file) if file.is_file() => Ok(()),
        Ok(_) => Err(format!("{} is not a regular file", path.display())),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

fn warn_if_public(path: &Path) {
    #[cfg(unix)]
    if fs::metadata(path).is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o004 != 0)
    {
        tracing::warn!("anyone may read {}; run chmod 600 on it", path.display());
    }
    #[cfg(not(unix))]
    let _ = path;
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
