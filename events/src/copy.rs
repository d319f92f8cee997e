//! Making a store from another's log: as a backup, as it once was, or in that store's own place.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use redb::Database;

use crate::chain::{PAGE, Records};
use crate::connection::{Connection, commit, set_binding};
use crate::draft::Draft;
use crate::folder::LockedFolder;
use crate::log::missing;
use crate::{Copied, Report, Result, Schema, Store};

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
        folder.install(|file| self.fill(file, to, report)).map(Some)
    }

    /// The store as it was at `position`, with a clock that stands at `time`. Its file never has a
    /// name, so nobody else can open it and not even a kill leaves it behind.
    pub fn as_of(&self, position: u64, time: Timestamp, report: Report<'_>) -> Result<Self> {
        let file = tempfile::tempfile_in(self.dir()).or_else(|_| tempfile::tempfile())?;
        let (database, _) = self.fill(file, Some(position), report)?;
        let mut past = self.pinned_to(Connection::private(database)?);
        past.options.clock = Arc::new(move || time);
        Ok(past)
    }

    /// Replaces the file with one that has never held what was erased. Gives `None` if there is no
    /// store, having still removed what a killed import left.
    pub fn purge(&self, report: Report<'_>) -> Result<Option<Copied>> {
        if !self.dir().is_dir() {
            return Ok(None);
        }
        self.alone(|folder| {
            let Some(old) = self.open_locked(folder)? else {
                return Ok(None);
            };
            let refill = move |file| {
                let (database, copied) = old.fill(file, None, report)?;
                let txn = database.begin_write()?;
                set_binding(&txn, old.binding()?.as_ref())?;
                commit(txn).map(|()| (database, copied))
            };
            folder.install(refill).map(Some)
        })
    }

    /// The store in a folder that this process has to itself, if there is one.
    pub(crate) fn open_locked(&self, folder: &LockedFolder) -> Result<Option<Self>> {
        if !folder.has_store()? {
            return Ok(None);
        }
        let connection = Connection::writable(self.dir(), &self.options, None)?;
        if connection.views_version()? > self.schema.version {
            return Err(Schema::replaced());
        }
        Ok(Some(self.pinned_to(connection)))
    }

    /// A payload may have been erased by a record after `to`. Each such record is stood in for by
    /// one that has its time, caller and project, and names only the payloads that the copy has.
    fn fill(&self, file: File, to: Option<u64>, report: Report<'_>) -> Result<(Database, Copied)> {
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
        draft.finish(report)
    }
}
