//! Saving what a damaged store still holds.

use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use annal_actors::SCHEMA;
use annal_actors::memory::{Undone, undone};
use annal_events::cancel::{CancelOnDrop, Cancellation};
use annal_events::event::Salvage as Loss;
use annal_events::{Event, EventId, Store, StoreError, StoreOptions, Views, catch_panic};
use derive_setters::Setters;
use serde::Serialize;
use tokio::sync::oneshot;

use super::copy::{check_folder, copy_config, holds_a_store, no_store_in};
use crate::{Hash, Progress, Result};

/// A rescue of a damaged store into a new one. It needs no engine, since such a store may not open.
#[derive(Debug, Clone, Setters)]
#[setters(into)]
#[non_exhaustive]
pub struct Salvage {
    /// The folder of the damaged store, which is only read.
    #[setters(skip)]
    pub store: PathBuf,
    /// The folder of the new store.
    #[setters(skip)]
    pub into: PathBuf,
    /// The name that the salvage is logged under. Defaults to `library`.
    pub by: String,
    /// Is told how many records are done, in each of two passes.
    pub progress: Progress,
}

/// The reply to [`Salvage`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Salvaged {
    /// The position of the new store's last record, which says that it is a salvage.
    pub position: u64,
    /// That record's hash.
    pub hash: Hash,
    /// How many records were saved, whole or without a payload.
    pub recovered: u64,
    /// What could not be read, in the order of the log.
    pub lost: Vec<Lost>,
    /// The elements that a loss has brought back, as far as the damaged store's views can tell.
    pub undone: Vec<Undone>,
}

/// A record, or the payload of one event, that a salvage lacks.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lost {
    /// The record's position.
    pub position: u64,
    /// What is gone.
    pub what: String,
    /// What else may be different for it.
    pub may_undo: Option<&'static str>,
}

const ANYTHING: &str = "whatever was done there, such as a forgetting or a correction";

fn effect_of(event: &Event) -> Option<&'static str> {
    Some(match event {
        Event::ElementUpdated(..) | Event::PatternUpdated(..) => {
            "a correction: the revision before it holds again"
        }
        Event::ElementAdded(revision, _) if revision.supersedes.is_some() => {
            "a correction: it is gone, and what it replaced stays superseded"
        }
        Event::LinkRemoved(..) => "the removal of a link",
        Event::GoalsSet(..) | Event::ToolsSet(..) | Event::MaskSet(..) | Event::ValueSet(..) => {
            "a change to a session's goals, tools or state"
        }
        Event::SessionStarted(..) => "a session's id: it is now salvaged-POSITION",
        Event::RequestKeyed(..) => "an idempotency key's first result",
        Event::TreeStarted(..) | Event::TreeChanged(..) => "a scan: scan again",
        _ => return None,
    })
}

fn list(views: &Views<'_>, loss: &Loss) -> Result<Vec<Lost>> {
    let record =
        |&position| Lost { position, what: "the whole record".into(), may_undo: Some(ANYTHING) };
    let payload = |id: &EventId| {
        let event = &views.log().record(id.position())?.events[id.index()];
        let what = format!("the payload of {} {id}, unless it had been erased", event.kind());
        Ok(Lost { position: id.position(), what, may_undo: effect_of(event) })
    };
    let mut lost = loss.payloads.iter().map(payload).collect::<Result<Vec<_>>>()?;
    lost.extend(loss.records.iter().map(record));
    lost.sort_by_key(|it| it.position);
    lost.extend(loss.may_go_on.then(|| Lost {
        position: loss.records.last().copied().unwrap_or(0).max(loss.position) + 1,
        what: "any records from here on, since the damage hides the end of the log".into(),
        may_undo: Some(ANYTHING),
    }));
    Ok(lost)
}

/// Stops its thread when it is dropped, and waits for it.
struct Running {
    cancel: Option<CancelOnDrop>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.cancel.take());
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Salvage {
    /// From the store in one folder into another, which holds none.
    pub fn new(store: impl Into<PathBuf>, into: impl Into<PathBuf>) -> Self {
        let (store, into) = (store.into(), into.into());
        Self { store, into, by: "library".into(), progress: Progress::default() }
    }

    /// Makes a store that verifies, of every record that can still be read. What was erased stays so.
    /// `config.toml` is copied as for a backup. Dropping the future stops it, and blocks until it has
    /// removed what it had begun.
    pub async fn run(self) -> Result<Salvaged> {
        let ((cancellation, cancel), (reply, outcome)) = (Cancellation::pair(), oneshot::channel());
        let work = move || drop(reply.send(catch_panic(|| cancellation.run(|| self.save()))));
        let _running = Running {
            cancel: Some(cancel),
            thread: Some(std::thread::Builder::new().spawn(work)?),
        };
        outcome.await.map_err(|_| StoreError::Closed)?
    }

    fn save(&self) -> Result<Salvaged> {
        let (from, into): (&Path, &Path) = (&self.store, &self.into);
        annal_actors::limits::check_name("the caller's name", &self.by)?;
        check_folder(into)?;
        if !Store::exists_in(from) {
            return Err(no_store_in(from));
        }
        let report = |done, total| self.progress.report(done, total);
        let saved = Store::salvage([from, into], &SCHEMA, &self.by, &report)?;
        let (copied, loss) = saved.ok_or_else(|| holds_a_store(into))?;
        copy_config(from, into)?;
        let original = Store::open_untouched(from, &SCHEMA, StoreOptions::default());
        Store::open(into, &SCHEMA, StoreOptions::default())?.read(|views| {
            let compare = |original: Store| original.read(|then| undone(then, views)).ok();
            Ok(Salvaged {
                position: copied.head.position,
                hash: copied.head.hash,
                recovered: copied.records,
                lost: list(views, &loss)?,
                undone: original.and_then(compare).unwrap_or_default(),
            })
        })
    }
}
