//! Waiting for a workspace to change.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify_debouncer_full::notify::{ErrorKind, RecommendedWatcher, RecursiveMode};
use notify_debouncer_full::{Config, DebounceEventResult, Debouncer, NoCache, new_debouncer_opt};
use tokio::sync::Notify;

use crate::{Error, ErrorCode, Result};

/// Watches exactly the folders that a scan entered, each on its own, so that an ignored folder has
/// no watch and makes no event. An event only says that it is time to scan.
pub struct Watcher {
    debouncer: Debouncer<RecommendedWatcher, NoCache>,
    watched: BTreeSet<PathBuf>,
    changed: Arc<Notify>,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("cannot watch the workspace: {error}"))
        .with_hint("ignore large folders in annal.toml, or raise the system's limit on watches")
}

impl Watcher {
    pub fn new(debounce: Duration) -> Result<Self> {
        let changed = Arc::new(Notify::new());
        let signal = changed.clone();
        // A scan opens files, which must not set off the next. An error may stand for lost events.
        let handler = move |events: DebounceEventResult| {
            if !events.is_ok_and(|events| events.iter().all(|event| event.kind.is_access())) {
                signal.notify_one();
            }
        };
        let config = Config::default().with_timeout(debounce.max(Duration::from_millis(10)));
        let debouncer = new_debouncer_opt(config, handler, NoCache).map_err(failed)?;
        Ok(Self { debouncer, watched: BTreeSet::new(), changed })
    }

    /// Watches these folders and no others. Returns whether any is new: it may have changed between
    /// the scan and now, so another scan is due.
    pub fn cover(&mut self, folders: Vec<PathBuf>) -> Result<bool> {
        let folders: BTreeSet<_> = folders.into_iter().collect();
        for gone in self.watched.difference(&folders) {
            let _ = self.debouncer.unwatch(gone);
        }
        // Known ones too: a folder that was deleted and made again has lost its watch.
        for folder in &folders {
            match self.debouncer.watch(folder, RecursiveMode::NonRecursive) {
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                    return Err(failed(error));
                }
                Err(error) => tracing::debug!(%error, "a folder is not watched"),
                Ok(()) => {}
            }
        }
        let has_new = !folders.is_subset(&self.watched);
        self.watched = folders;
        Ok(has_new)
    }

    pub async fn changed(&self) {
        self.changed.notified().await;
    }
}
