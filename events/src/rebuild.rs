//! Making views again from the log.

use std::time::Duration;

use redb::backends::FileBackend;
use redb::{Builder, TableHandle, WriteTransaction};

use crate::checksums::Changing;
use crate::connection::{self, set_views_version};
use crate::replay::Replay;
use crate::table::OpenTable;
use crate::tail::Tail;
use crate::views::rows_of;
use crate::{Log, Report, Result, Store, StoreError, Table, View};

/// The prefix of a table that a rebuild is filling.
const DRAFT: &str = "draft.";

fn draft_name(view: &View) -> String {
    format!("{DRAFT}{}", view.name)
}

fn delete_tables(txn: &WriteTransaction, prefix: &str) -> Result<()> {
    let doomed: Vec<_> =
        txn.list_tables()?.filter(|table| table.name().starts_with(prefix)).collect();
    for table in doomed {
        txn.delete_table(table)?;
    }
    Ok(())
}

impl Store {
    /// Fills new tables for `views` in short transactions, and swaps them in with the last. Until
    /// then everyone uses the old ones, so it is safe to kill. Returns the position reached.
    ///
    /// `progress` is told the position folded so far and the position of the head.
    pub fn rebuild(&self, views: &[&View], progress: Report<'_>) -> Result<u64> {
        if !self.exists() {
            return Ok(0);
        }
        let _alone = self.rebuild_lock(self.options.lock_timeout)?;
        self.rebuild_tables(views, progress)
    }

    pub(crate) fn upgrade_views(&self) -> Result<()> {
        // Another process may be at it already, for as long as the store's size demands.
        let _alone = self.rebuild_lock(self.options.lock_timeout.saturating_mul(20))?;
        if self.writer()?.views_version()? < self.schema.version {
            tracing::warn!(
                "upgrading the store {} from an older release, which cannot open it afterwards",
                self.dir().display()
            );
            self.rebuild_tables(self.schema.views, &|_, _| {})?;
        }
        Ok(())
    }

    fn rebuild_lock(&self, timeout: Duration) -> Result<crate::FileLock> {
        self.lock("rebuild", timeout)?.ok_or(StoreError::Busy)
    }

    fn rebuild_tables(&self, views: &[&View], progress: Report<'_>) -> Result<u64> {
        let (mut replay, mut file) = (Replay::new(views, draft_name), self.identity.replacements());
        let mut head = u64::MAX;
        while replay.position < head {
            self.write(|txn, store_id| {
                let _changing = Changing::begin();
                // The tables that were being filled are in the file that a purge has replaced.
                if std::mem::replace(&mut file, self.identity.replacements()) != file {
                    replay = Replay::new(views, draft_name);
                }
                let is_first = replay.position == 0;
                if is_first {
                    delete_tables(txn, DRAFT)?;
                }
                let log = Log::writing(txn, store_id)?;
                head = log.position()?;
                let has_stored = replay.step(txn, &log)?;
                if replay.position >= head {
                    self.swap_in(txn, views)?;
                }
                Ok(is_first || has_stored)
            })?;
            progress(replay.position, Some(head));
        }
        Ok(replay.position)
    }

    fn swap_in(&self, txn: &WriteTransaction, views: &[&View]) -> Result<()> {
        if connection::views_version(txn)? != self.schema.version {
            delete_tables(txn, "view.")?;
            set_views_version(txn, self.schema.version)?;
        }
        for view in views {
            let live = self.schema.table_name(view);
            txn.delete_table(rows_of(&live))?;
            txn.rename_table(rows_of(&draft_name(view)), rows_of(&live))?;
        }
        Ok(())
    }

    /// Replays the log into a scratch file, and compares the result with `views`. Returns the
    /// position compared at and the names of those that differ. The store is not changed.
    pub fn check_views(
        &self,
        views: &[&'static View],
        progress: Report<'_>,
    ) -> Result<(u64, Vec<&'static str>)> {
        if !self.exists() {
            return Ok((0, Vec::new()));
        }
        let scratch = Builder::new()
            .set_cache_size(self.options.cache_bytes)
            .create_with_backend(FileBackend::new(tempfile::tempfile_in(self.dir())?))?;
        let txn = scratch.begin_write()?;
        let mut replay = Replay::new(views, draft_name);
        loop {
            let compared = self.read(|live| {
                replay.step(&txn, live.log())?;
                let head = live.log().position()?;
                progress(replay.position, Some(head));
                if replay.position < head {
                    return Ok::<_, StoreError>(None);
                }
                let mut differing = Vec::new();
                for view in views {
                    let stored = OpenTable::Writing(txn.open_table(rows_of(&draft_name(view)))?);
                    if !same_rows(live.table(view)?, &Table::new(stored, Tail::after(head)))? {
                        differing.push(view.name);
                    }
                }
                Ok(Some(differing))
            })?;
            if let Some(differing) = compared {
                return Ok((replay.position, differing));
            }
        }
    }
}

fn same_rows(left: &Table<'_>, right: &Table<'_>) -> Result<bool> {
    let (mut left, mut right) = (left.all()?, right.all()?);
    loop {
        match (left.next().transpose()?, right.next().transpose()?) {
            (Some(left), Some(right)) if left.bytes() == right.bytes() => {}
            (left, right) => return Ok(left.is_none() && right.is_none()),
        }
    }
}
