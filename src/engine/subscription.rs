//! Reading the log in order, and following it.

use std::collections::VecDeque;
use std::time::Duration;

use annal_actors::references::Order;
use annal_events::StoreError;

use super::QueryInputs;
use super::names::Names;
use crate::{Engine, LogFilter, LogRecord, Result};

/// How often to look for other processes' commits. This process's own are seen at once.
const POLL: Duration = Duration::from_millis(50);

/// The most records that are read from one snapshot.
const BATCH: usize = 256;

/// Committed records, in order and without gaps, from whichever process wrote them.
///
/// It reads from the log as it is asked, so a slow subscriber loses nothing and holds nobody up.
#[derive(Debug)]
pub struct Subscription {
    engine: Engine,
    /// Its `from` moves on as records are read.
    filter: LogFilter,
    ready: VecDeque<LogRecord>,
    is_over: bool,
}

/// What one snapshot gave.
struct Batch {
    records: VecDeque<LogRecord>,
    /// The position to go on from, unless there was nothing to read.
    next: Option<u64>,
    /// No record that is yet to be read can pass the filter.
    is_last: bool,
}

impl Batch {
    fn read(at: &QueryInputs<'_, '_>, filter: &LogFilter) -> Result<Self> {
        let log = at.views.log();
        let (first, last) = filter.positions(at.views)?.into_inner();
        let candidates =
            filter.candidates((at.views, at.access), first..=last, Order::OldestFirst, BATCH + 1);
        let mut page = Vec::new();
        for record in log.records_at(candidates.iter().copied()).take(BATCH) {
            match record {
                // A damaged record fails the batch that starts with it.
                Err(_) if !page.is_empty() => break,
                record => page.push(record?),
            }
        }
        let next = candidates.get(page.len()).copied().or((first <= last).then_some(last + 1));
        let is_past = |until| Ok::<_, StoreError>(log.head()?.next_time(at.now) > until);
        let is_last = filter.to.is_some_and(|to| next.unwrap_or(first) > to)
            || next.is_none() && filter.until.map_or(Ok(false), is_past)?;
        let names = Names::new(log, at.access);
        let shown = page.into_iter().map(|record| filter.show(at.views, record, at.access, &names));
        Ok(Self {
            records: shown.filter_map(Result::transpose).collect::<Result<_>>()?,
            next,
            is_last,
        })
    }
}

impl Engine {
    /// Reads the log from any position on. A caller that is bound to a project is given that
    /// project's records and those of none, and a handle for a user none of another user's.
    pub fn subscribe(&self, filter: LogFilter) -> Result<Subscription> {
        filter.check()?;
        Ok(Subscription { engine: self.clone(), filter, ready: VecDeque::new(), is_over: false })
    }
}

impl Subscription {
    /// The next record, waiting for it to be committed if need be, or `None` past the filter's
    /// last position or time. Dropping the future loses no record.
    pub async fn next(&mut self) -> Result<Option<LogRecord>> {
        loop {
            let mut commits = self.engine.runtime.journal.commits();
            let record = self.next_committed().await?;
            if record.is_some() || self.is_over {
                return Ok(record);
            }
            let wait = async move { tokio::time::timeout(POLL, commits.changed()).await.is_ok() };
            self.engine.runtime.tokio.spawn(wait).await.map_err(|_| StoreError::Closed)?;
        }
    }

    /// The next record, or `None` if there is none yet.
    pub async fn next_committed(&mut self) -> Result<Option<LogRecord>> {
        while self.ready.is_empty() && !self.is_over {
            let filter = self.filter.clone();
            let batch = self.engine.read(move |at| Batch::read(&at, &filter)).await?;
            (self.ready, self.is_over) = (batch.records, batch.is_last);
            if batch.next.is_none() {
                break;
            }
            self.filter.from = batch.next;
        }
        Ok(self.ready.pop_front())
    }
}
