//! Keeping a tree, and its frames, up to date as files change.

use std::fmt;
use std::time::Duration;

use annal_actors::frames::{Scan, ScanReport};
use annal_actors::workspace::Watcher;
use annal_events::StoreError;
use derive_setters::Setters;

use crate::{Engine, GenerateFrames, Hash, Priority, Result, Scanned};

/// How to watch a workspace.
#[derive(Debug, Clone, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct WatchOptions {
    /// How long events are gathered before a scan. Defaults to 200 ms.
    pub debounce: Duration,
    /// After each scan, queue the frames that are not fresh, at low priority. Something has to
    /// [run queued jobs](Engine::work_queue). A job that has failed is not queued again.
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
    /// The root that was last reported. Another process may have logged a later change first.
    root: Option<Hash>,
    is_scan_due: bool,
    /// The last scan could not be logged, for a reason that passes by itself.
    is_retrying: bool,
}

/// The pause before such a scan is tried again.
const RETRY: Duration = Duration::from_secs(1);

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("options", &self.options).finish_non_exhaustive()
    }
}

impl Engine {
    /// Watches the handle's workspace. A change in an ignored folder sets off no scan.
    pub fn watch(&self, options: WatchOptions) -> Result<Watch> {
        let watcher = Watcher::new()?;
        let engine = self.unkeyed();
        Ok(Watch { engine, options, watcher, root: None, is_scan_due: true, is_retrying: false })
    }
}

impl Watch {
    /// The first scan, and after that each one that finds a change. It is safe to cancel. After an
    /// error, such as a half-written `annal.toml`, the next call waits for another change. After
    /// one that passes by itself, such as an upstream that is down, it tries again in a second.
    pub async fn next(&mut self) -> Result<Scanned> {
        loop {
            if !self.is_scan_due || self.is_retrying {
                self.wait().await?;
                (self.is_scan_due, self.is_retrying) = (true, false);
            }
            self.watcher.reset();
            let scanned = self.scan().await;
            // Until a scan has succeeded nothing is watched, so no event could come.
            self.is_scan_due = self.root.is_none();
            self.is_retrying = scanned.as_ref().is_err_and(|error| error.code().is_outage());
            let ScanReport { scanned, folders } = scanned?;
            self.is_scan_due = self.watcher.cover(folders)?;
            if self.root.replace(scanned.root) != Some(scanned.root) {
                return Ok(scanned);
            }
        }
    }

    /// Waits for an event and then for those that come with it, or for the time to try again.
    async fn wait(&self) -> Result<()> {
        let runtime = &self.engine.runtime;
        let pause = if self.is_retrying { RETRY } else { self.options.debounce };
        let mut closing = runtime.closing.subscribe();
        let settled = async {
            if !self.is_retrying {
                self.watcher.changed().await;
            }
            runtime.tokio.spawn(async move { tokio::time::sleep(pause).await }).await
        };
        tokio::select! {
            Ok(()) = settled => Ok(()),
            _ = closing.wait_for(|closing| *closing) => Err(StoreError::Closed.into()),
        }
    }

    /// `annal.toml` is read again each time, since it may be what has changed.
    async fn scan(&self) -> Result<ScanReport> {
        let writer =
            self.options.generate.then(|| self.engine.writer(self.options.writer.as_deref()));
        let request =
            GenerateFrames::default().background(true).priority(Priority::Low).skip_failed(true);
        let then = writer.transpose()?.map(|writer| (writer, request));
        self.engine.write(Scan { site: self.engine.site()?, then }).await
    }
}
