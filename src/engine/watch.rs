//! Keeping a tree, and its frames, up to date as files change.

use std::time::Duration;

use annal_actors::frames::{Scan, Watcher};
use annal_events::StoreError;
use derive_setters::Setters;

use crate::{Engine, GenerateFrames, Priority, Result, Scanned};

/// How to watch a workspace.
#[derive(Debug, Clone, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct WatchOptions {
    /// How long events are gathered before a scan. Defaults to 200 ms.
    pub debounce: Duration,
    /// After each scan, queue the frames that are not fresh, at low priority. Something has to
    /// [work the queue off](Engine::work_queue).
    pub generate: bool,
    /// Their writer. Defaults as in [`GenerateFrames`].
    #[setters(into)]
    pub writer: Option<String>,
}

impl Default for WatchOptions {
    fn default() -> Self {
        Self { debounce: Duration::from_millis(200), generate: false, writer: None }
    }
}

/// A watch on a workspace. It scans when it is asked for the next change.
pub struct Watch {
    engine: Engine,
    options: WatchOptions,
    watcher: Watcher,
    has_reported: bool,
    is_scan_due: bool,
}

impl Engine {
    /// Watches the handle's workspace. Ignored folders are not watched.
    pub fn watch(&self, options: WatchOptions) -> Result<Watch> {
        let watcher = Watcher::new(options.debounce)?;
        Ok(Watch {
            engine: self.unkeyed(),
            options,
            watcher,
            has_reported: false,
            is_scan_due: true,
        })
    }
}

impl Watch {
    /// The first scan, and after that each one that finds a change.
    pub async fn next(&mut self) -> Result<Scanned> {
        loop {
            if !self.is_scan_due {
                let mut closing = self.engine.runtime.services.closing.subscribe();
                tokio::select! {
                    () = self.watcher.changed() => self.is_scan_due = true,
                    _ = closing.wait_for(|closing| *closing) => return Err(StoreError::Closed.into()),
                }
            }
            // `annal.toml` is read again each time, since it may be what has changed.
            let writer = self
                .options
                .generate
                .then(|| self.engine.writer(self.options.writer.as_deref()))
                .transpose()?;
            let then = writer.map(|writer| {
                (writer, GenerateFrames::default().background(true).priority(Priority::Low))
            });
            let mut scanned = self.engine.write(Scan { site: self.engine.site()?, then }).await?;
            self.is_scan_due = self.watcher.cover(std::mem::take(&mut scanned.folders))?;
            if !std::mem::replace(&mut self.has_reported, true) || scanned.changed > 0 {
                return Ok(scanned);
            }
        }
    }
}
