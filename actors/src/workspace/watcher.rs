//! Waiting for a workspace to change.

use std::collections::BTreeSet;
use std::path::PathBuf;

use notify::{
    Config, ErrorKind, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
};
use tokio::sync::watch;

use crate::{Error, ErrorCode, Result};

/// Watches exactly the folders that a scan entered, each on its own, so that an ignored folder has
/// no watch and makes no event. An event only says that it is time to scan.
pub struct Watcher {
    system: RecommendedWatcher,
    events: watch::Receiver<()>,
}

fn failed(error: notify::Error) -> Error {
    Error::new(ErrorCode::Io, format!("cannot watch the workspace: {error}"))
        .with_hint("ignore large folders in annal.toml, or raise the system's limit on watches")
}

impl Watcher {
    pub fn new() -> Result<Self> {
        let (signal, events) = watch::channel(());
        // An error counts too, since it may stand for lost events.
        let handler = move |_: notify::Result<Event>| signal.send_replace(());
        // A scan opens files, which must not set off the next.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Ok(Self { system: RecommendedWatcher::new(handler, config).map_err(failed)?, events })
    }

    /// Watches these folders and no others. Returns whether any is new: it may have changed between
    /// the scan and now, so another scan is due.
    pub fn cover(&mut self, folders: Vec<PathBuf>) -> Result<bool> {
        // The system is asked, because a folder that was deleted and made again has lost its watch.
        let watched = self.system.watched_paths().map_err(failed)?;
        let watched: BTreeSet<_> = watched.into_iter().map(|watch| watch.path).collect();
        let (folders, mut has_new) = (BTreeSet::from_iter(folders), false);
        for gone in watched.difference(&folders) {
            let _ = self.system.unwatch(gone);
        }
        for folder in folders.difference(&watched) {
            match self.system.watch(folder, RecursiveMode::NonRecursive) {
                Ok(()) => has_new = true,
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                    return Err(failed(error));
                }
                Err(error) => tracing::debug!(%error, "a folder is not watched"),
            }
        }
        Ok(has_new)
    }

    /// Forgets the events so far, which a scan is about to cover.
    pub fn reset(&mut self) {
        self.events.mark_unchanged();
    }

    /// Waits for an event since the last reset.
    pub async fn changed(&self) {
        let _ = self.events.clone().changed().await;
    }
}
