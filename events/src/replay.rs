//! Folding a whole log into empty tables.

use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use redb::WriteTransaction;

use crate::chain::PAGE;
use crate::log::missing;
use crate::table::OpenTable;
use crate::tail::Tail;
use crate::views::rows_of;
use crate::{Log, Result, StoreError, Table, View, catch_panic};

/// Rows are stored once they take this much memory. The more there are, the more share a page.
const MAX_ROW_BYTES: usize = 64 << 20;

/// With a page of so many records, each view has a thread.
const WORTH_THREADS: usize = 256;

/// It keeps its tails from one transaction to the next.
pub(crate) struct Replay<'v> {
    /// Each with the name of its table.
    views: Vec<(&'v View, String, Tail)>,
    /// One for each view. An allocator keeps what a thread frees for that thread, so a view that moved
    /// between threads would leave its memory behind in each.
    threads: Option<ThreadPool>,
    /// The last record that has been folded.
    pub position: u64,
}

impl<'v> Replay<'v> {
    pub(crate) fn new(views: &[&'v View], table_name: impl Fn(&View) -> String) -> Self {
        let views = views.iter().map(|&view| (view, table_name(view), Tail::default())).collect();
        Self { views, threads: None, position: 0 }
    }

    /// Folds the next page of `log`. Says whether it has stored rows, as it does at the log's end.
    /// `txn` then has to be committed.
    pub(crate) fn step(&mut self, txn: &WriteTransaction, log: &Log<'_>) -> Result<bool> {
        let (page, head) = (log.sized_page(self.position + 1, PAGE)?, log.position()?);
        if page.is_empty() && self.position < head {
            return Err(missing(self.position + 1));
        }
        self.position += page.len() as u64;
        let row_bytes: usize = self.views.iter().map(|(_, _, tail)| tail.row_bytes).sum();
        let must_store = self.position >= head || row_bytes >= MAX_ROW_BYTES;
        let fold = |(view, name, tail): &mut (&View, String, Tail)| -> Result<()> {
            let stored = OpenTable::Writing(txn.open_table(rows_of(name))?);
            let mut table = Table::new(stored, std::mem::take(tail));
            page.iter().try_for_each(|(record, size)| table.fold(view, record, *size))?;
            if must_store {
                table.checkpoint()?;
            }
            *tail = table.tail;
            Ok(())
        };
        if page.len() < WORTH_THREADS || self.views.len() < 2 {
            self.views.iter_mut().try_for_each(fold)?;
        } else {
            let threads = match &mut self.threads {
                Some(threads) => threads,
                none => none.insert(start_threads(self.views.len())?),
            };
            let views: Vec<_> = self.views.iter_mut().map(Mutex::new).collect();
            let folded = threads.broadcast(|thread| {
                let mut view = views[thread.index()].lock().unwrap_or_else(PoisonError::into_inner);
                catch_panic(|| fold(&mut view))
            });
            let errors = folded.into_iter().filter_map(Result::err);
            errors.min_by_key(StoreError::lacks_its_cause).map_or(Ok(()), Err)?;
        }
        Ok(must_store)
    }
}

fn start_threads(count: usize) -> Result<ThreadPool> {
    let threads = ThreadPoolBuilder::new().num_threads(count).build();
    threads.map_err(|error| StoreError::Io(format!("a thread could not be started: {error}")))
}
