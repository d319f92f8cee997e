//! Replacing a store's file with one that has never held what was erased, while others use it.
//!
//! The new file is filled from snapshots, and catches up in rounds. Only the last round and the rename
//! hold the old file's write lock. Whoever gets that lock next finds that the file has lost its name,
//! and opens the new one. The rename is the only change, so a kill leaves a whole store.

use crate::connection::{self, Connection};
use crate::folder::{LockedFolder, draft_in};
use crate::{Copied, Log, Report, Result, Schema, Store};

/// Writers pause once a round has taken in no more records than this.
const FEW_RECORDS: u64 = 32;
/// Or after this many rounds, should they write faster than the new file takes it in.
const MAX_ROUNDS: usize = 32;

impl Store {
    /// Gives `None` if there is no store, having still removed what a killed import left. `prepare`
    /// is called before the last rounds, once the log is known to be sound.
    pub fn purge(&self, report: Report<'_>, prepare: &mut dyn FnMut()) -> Result<Option<Copied>> {
        if self.reader()?.is_none() && !self.dir().is_dir() {
            return Ok(None);
        }
        let mut folder = LockedFolder::take(self.dir(), &self.options)?;
        if !folder.has_store()? {
            return Ok(None);
        }
        folder.let_others_open();
        let file = draft_in(self.dir())?;
        let mut draft = self.fill(file.reopen()?, None, report)?;
        draft.bind(self.binding()?)?;
        draft.compact()?;
        // What is erased from now on may be in the caches that are prepared.
        draft.vouch_for_no_more();
        prepare();
        for _ in 0..MAX_ROUNDS {
            if self.read(|views| draft.catch_up(views.log()))? <= FEW_RECORDS {
                break;
            }
        }
        loop {
            let old = self.recovering(|| self.writer())?;
            let txn = old.begin_write(self.dir(), self.options.lock_timeout)?;
            if !self.is_named(&old) {
                continue;
            }
            if connection::views_version(&txn)? > self.schema.version {
                return Err(Schema::replaced());
            }
            draft.catch_up(&Log::writing(&txn, old.store_id)?)?;
            draft.bind(connection::binding(&txn)?)?;
            let (database, copied) = draft.into_parts();
            folder.keep_others_from_opening(&self.options)?;
            folder.publish(file, database)?;
            drop((folder, txn));
            self.let_go_if_replaced();
            return Ok(Some(copied));
        }
    }

    /// The file has never held what the records up to this position erased.
    pub fn purged_through(&self) -> Result<u64> {
        self.reader()?.as_deref().map_or(Ok(0), Connection::purged_through)
    }
}
