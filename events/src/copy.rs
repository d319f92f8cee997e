//! Making a store from another's log: as a backup, or as it once was.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use crate::chain::{PAGE, Records};
use crate::connection::Connection;
use crate::draft::Draft;
use crate::folder::LockedFolder;
use crate::log::missing;
use crate::{Copied, Report, Result, Store};

impl Store {
    /// Makes a store in `dir` of the records up to `to`, or of all. Gives `None`, and writes
    /// nothing, if there is a store already. A replica's copy is a store of its own.
    pub fn copy(&self, dir: &Path, to: Option<u64>, report: Report<'_>) -> Result<Option<Copied>> {
        if Self::exists_in(dir) {
            return Ok(None);
        }
        let folder = LockedFolder::take(dir, &self.options)?;
        if folder.has_store()? {
            return Ok(None);
        }
        let copied = folder.install(|file| {
            let mut draft = self.fill(file, to, report)?;
            draft.compact().map(|()| draft.into_parts())
        });
        copied.map(Some)
    }

    /// The store as it was at `position`, with a clock that stands at `time`. Its file never has a
    /// name, so nobody else can open it and not even a kill leaves it behind.
    pub fn as_of(&self, position: u64, time: Timestamp, report: Report<'_>) -> Result<Self> {
        let file = tempfile::tempfile_in(self.dir()).or_else(|_| tempfile::tempfile())?;
        let (database, _) = self.fill(file, Some(position), report)?.into_parts();
        let mut past = self.pinned_to(Connection::private(database)?);
        past.options.clock = Arc::new(move || time);
        Ok(past)
    }

    /// A payload may have been erased by a record after `to`. Each such record is stood in for by
    /// one that has its time, caller and project, and names only the payloads that the copy has.
    pub(crate) fn fill(&self, file: File, to: Option<u64>, report: Report<'_>) -> Result<Draft> {
        let last = to.map_or_else(|| self.position(), Ok)?;
        let mut draft = Draft::new(file, self.id()?, self)?;
        let mut records = Records::of(self);
        while records.position < last || !draft.chain.missing.is_empty() {
            match records.read()? {
                Some((_, later)) if to.is_some_and(|to| later.position > to) => {
                    let events = later.erasures().filter(|id| id.position() <= last).collect();
                    draft.erase(events, later.time, &later.by, later.project.as_deref())?;
                }
                Some((stored, record)) => draft.push(stored, &record)?,
                None if records.position < last => return Err(missing(records.position + 1)),
                None => break,
            }
            if records.position.is_multiple_of(PAGE as u64) {
                report(records.position.min(last), Some(last));
            }
        }
        draft.fold(report).map(|()| draft)
    }
}
