//! The whole log as JSON Lines, out of a store and into a new one.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use annal_events::{Head, ImportError, Report, Store, StoreError, cancel, sync_folder};
use derive_setters::Setters;
use tracing::instrument;

use super::copy::no_store;
use crate::hint::Hint;
use crate::input::place;
use crate::{Copied, Engine, Error, ErrorCode, Input, Progress, Result};

/// Where to write the log.
#[derive(Debug, Setters)]
#[non_exhaustive]
pub struct ExportLog {
    #[setters(skip)]
    sink: Sink,
    /// Is told how many records are done.
    pub progress: Progress,
}

enum Sink {
    Path(PathBuf),
    Stream(Box<dyn Write + Send>),
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.fmt(f),
            Self::Stream(_) => f.write_str("Stream"),
        }
    }
}

impl ExportLog {
    /// To a file that only its owner can read. An older one is replaced only by a whole export.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self { sink: Sink::Path(path.into()), progress: Progress::default() }
    }

    /// To a stream.
    pub fn stream(stream: impl Write + Send + 'static) -> Self {
        Self { sink: Sink::Stream(Box::new(stream)), progress: Progress::default() }
    }
}

/// An exported log to make the store from.
#[derive(Debug, Setters)]
#[non_exhaustive]
pub struct ImportLog {
    #[setters(skip)]
    input: Input,
    /// Take an export that was cut, or that stopped at damage, as far as it goes.
    pub partial: bool,
    /// Is told how many records are done, in each of two passes.
    pub progress: Progress,
}

impl ImportLog {
    /// A whole export.
    pub fn new(input: Input) -> Self {
        Self { input, partial: false, progress: Progress::default() }
    }
}

impl Engine {
    /// Writes every record as a line of JSON, while others go on writing. From a damaged log it
    /// writes what precedes the damage, and then fails.
    #[instrument(skip_all)]
    pub async fn export_log(&self, request: ExportLog) -> Result<Copied> {
        self.access()?.check_unbound("export the log")?;
        self.cancellable(move |store, _| {
            let ExportLog { sink, progress } = request;
            if !store.exists() {
                return Err(no_store(store));
            }
            let report = |done, total| progress.report(done, total);
            match sink {
                Sink::Stream(stream) => {
                    conclude(write(store, stream, "the export", &report)?, "the export")
                }
                Sink::Path(path) => to_file(store, &path, &report),
            }
        })
        .await
    }

    /// Fills a store that has no records from an export, to the same head. The store appears whole
    /// or not at all. Like [`Engine::purge`], it needs the store to itself.
    #[instrument(skip_all)]
    pub async fn import_log(&self, request: ImportLog) -> Result<Copied> {
        let access = self.check_owner("import a log")?;
        if self.store().has_upstream() {
            return Err(Error::new(
                ErrorCode::WrongUpstream,
                "a log cannot be imported into a replica",
            )
            .suggest(Hint::ImportThenPush));
        }
        self.cancellable(move |store, _| {
            let ImportLog { input, partial, progress } = request;
            let name = input.name().to_owned();
            let report = |done, total| progress.report(done, total);
            let imported =
                store.import(&mut input.open()?, partial.then(|| access.name()), &report);
            imported.map(Copied::new).map_err(|error| refusal(store, &name, error))
        })
        .await
    }
}

type Written = (Head, Option<StoreError>);

fn unwritable(name: impl fmt::Display, reason: impl fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("cannot write {name}: {reason}"))
}

fn write(
    store: &Store,
    out: impl Write,
    name: impl fmt::Display,
    report: Report<'_>,
) -> Result<Written> {
    let written = store.export(&mut BufWriter::with_capacity(64 << 10, out), report);
    // An export that was cancelled must not pass for one that stopped at damage.
    cancel::check().and(written).map_err(|error| match error {
        StoreError::Io(reason) => unwritable(name, reason),
        other => other.into(),
    })
}

fn conclude((head, damage): Written, name: impl fmt::Display) -> Result<Copied> {
    let Head { position, hash, .. } = head;
    damage.map_or(Ok(Copied { position, hash, records: position }), |damage| {
        Err(Error::from(damage)
            .at(format!("{name} stops after record {position}"))
            .suggest(Hint::ImportWhatWasSaved))
    })
}

/// Writes `PATH.partial`, and renames it unless a damaged export would then replace an older one.
fn to_file(store: &Store, given: &Path, report: Report<'_>) -> Result<Copied> {
    let name = given.display();
    let failed = |error: io::Error| unwritable(&name, error);
    if given.is_dir() {
        return Err(Error::invalid(format!("{name} is a folder")).suggest(Hint::ExportToFile));
    }
    // A pipe or a device cannot be replaced.
    if given.exists() && !given.is_file() {
        let file = File::options().write(true).open(given).map_err(failed)?;
        return conclude(write(store, file, &name, report)?, &name);
    }
    let path = given.canonicalize().or_else(|_| std::path::absolute(given)).map_err(failed)?;
    let folder = path.parent().unwrap_or(&path).canonicalize().map_err(failed)?;
    if folder == store.dir().canonicalize()? {
        return Err(Error::invalid(format!("{name} is in the store's own folder"))
            .with_hint("name a file elsewhere"));
    }
    let partial = path.with_added_extension("partial");
    let mut private = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    let file = private.write(true).create(true).truncate(false).open(&partial).map_err(failed)?;
    if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        return Err(Error::new(ErrorCode::Busy, format!("another export is writing {name}"))
            .with_hint("wait for it, or name another file"));
    }
    file.set_len(0).map_err(failed)?;
    let written = write(store, &file, &name, report).inspect_err(|_| {
        let _ = std::fs::remove_file(&partial);
    })?;
    file.sync_all().map_err(failed)?;
    if written.1.is_some() && path.exists() {
        return conclude(written, partial.display());
    }
    std::fs::rename(partial, path).map_err(failed)?;
    sync_folder(&folder).map_err(failed)?;
    conclude(written, &name)
}

fn refusal(store: &Store, name: &str, error: ImportError) -> Error {
    let at_line =
        |line, reason: &str, hint| Error::invalid(reason).at(place(name, line)).suggest(hint);
    match error {
        ImportError::NotEmpty => {
            let message = format!("the store in {} has records already", store.dir().display());
            Error::new(ErrorCode::AlreadyExists, message).suggest(Hint::ImportIntoNewStore)
        }
        ImportError::NotAnExport { line } => {
            at_line(line, "this is not the first line of an exported log", Hint::ImportAnExport)
        }
        ImportError::Altered { line, reason } => at_line(
            line,
            &reason,
            "nothing was imported; an export cannot be edited, so make it again".into(),
        ),
        ImportError::Incomplete { line, reason } => at_line(line, &reason, Hint::ImportPartly),
        ImportError::Store(error) => error.into(),
    }
}
