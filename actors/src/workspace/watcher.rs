//! Waiting for a workspace to change.
//!
//! Only the folders that a scan entered count, so an ignored folder sets off no scan. On Linux each of
//! them has a watch. macOS allows a process one watch for every 12 files that it may open, and Windows
//! cannot rename a folder that has a watched one within it. So there the root has one recursive watch,
//! and the events of other folders are dropped.

use std::collections::BTreeSet;
use std::path::PathBuf;

use notify::{
    Config, ErrorKind, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
};
use tokio::sync::watch;

use crate::{Error, ErrorCode, Result};

/// An event only says that it is time to scan.
pub struct Watcher {
    system: RecommendedWatcher,
    mode: RecursiveMode,
    /// The folders whose events count, under a recursive watch.
    covered: watch::Sender<BTreeSet<PathBuf>>,
    events: watch::Receiver<()>,
}

fn failed(error: notify::Error) -> Error {
    Error::new(ErrorCode::Io, format!("cannot watch the workspace: {error}"))
        .with_hint("ignore large folders in annal.toml, or raise the system's limit on watches")
}

fn concerns(event: &Event, folders: &BTreeSet<PathBuf>) -> bool {
    let mut places = event.paths.iter().flat_map(|path| path.ancestors().take(2));
    event.need_rescan() || places.any(|place| folders.contains(place))
}

impl Watcher {
    pub fn new() -> Result<Self> {
        Self::with_mode(match cfg!(any(target_os = "macos", windows)) {
            true => RecursiveMode::Recursive,
            false => RecursiveMode::NonRecursive,
        })
    }

    fn with_mode(mode: RecursiveMode) -> Result<Self> {
        let (signal, events) = watch::channel(());
        let (covered, folders) = watch::channel(BTreeSet::new());
        let handler = move |event: notify::Result<Event>| match event {
            Ok(event)
                if mode == RecursiveMode::Recursive && !concerns(&event, &folders.borrow()) => {}
            // An error counts too, since it may stand for lost events.
            _ => signal.send_replace(()),
        };
        // A scan opens files, which must not set off the next.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let system = RecommendedWatcher::new(handler, config).map_err(failed)?;
        Ok(Self { system, mode, covered, events })
    }

    /// Watches these folders, among which is the root, and no others. Returns whether any is new: it
    /// may have changed between the scan and now, so another scan is due.
    pub fn cover(&mut self, folders: Vec<PathBuf>) -> Result<bool> {
        let folders = BTreeSet::from_iter(folders);
        if self.mode == RecursiveMode::NonRecursive {
            return self.watch_only(folders);
        }
        let root = folders.first().cloned();
        let has_new = !folders.is_subset(&self.covered.borrow());
        self.covered.send_replace(folders);
        Ok(self.watch_only(root.into_iter().collect())? || has_new)
    }

    fn watch_only(&mut self, folders: BTreeSet<PathBuf>) -> Result<bool> {
        // The system is asked, because a folder that was deleted and made again has lost its watch.
        let watched = self.system.watched_paths().map_err(failed)?;
        let watched: BTreeSet<_> = watched.into_iter().map(|watch| watch.path).collect();
        for gone in watched.difference(&folders) {
            let _ = self.system.unwatch(gone);
        }
        let mut has_new = false;
        for folder in folders.difference(&watched) {
            match self.system.watch(folder, self.mode) {
                Ok(()) => has_new = true,
                Err(error)
                    if self.mode == RecursiveMode::Recursive
                        || matches!(error.kind, ErrorKind::MaxFilesWatch) =>
                {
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

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn a_recursive_watch_is_one_watch_and_tells_only_of_the_covered_folders() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let ignored = root.join("target").join("debug");
        let mut folders = Vec::from_iter((0..50).map(|n| root.join(n.to_string())));
        folders.push(root.clone());
        folders.iter().chain([&ignored]).try_for_each(fs::create_dir_all).unwrap();

        let mut watcher = Watcher::with_mode(RecursiveMode::Recursive).unwrap();
        assert!(watcher.cover(folders.clone()).unwrap());
        assert!(!watcher.cover(folders.clone()).unwrap());
        assert_eq!(watcher.system.watched_paths().unwrap().len(), 1);
        // macOS may still tell of the making of the folders.
        while timeout(Duration::from_millis(500), watcher.changed()).await.is_ok() {
            watcher.reset();
        }

        fs::write(ignored.join("a"), "1").unwrap();
        assert!(timeout(Duration::from_millis(300), watcher.changed()).await.is_err());
        fs::write(folders[49].join("a"), "1").unwrap();
        timeout(Duration::from_secs(60), watcher.changed()).await.unwrap();

        folders.push(ignored);
        assert!(watcher.cover(folders).unwrap());
    }
}
