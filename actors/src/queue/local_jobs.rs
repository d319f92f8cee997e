//! Which jobs a replica's worker has the files for. The others are left to other nodes.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use annal_events::{EventId, Views};

use super::view::{self, VIEW};
use super::{Calls, query};
use crate::Result;

/// How often to look again for files that were missing.
const RECHECK: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(super) struct LocalJobs {
    /// Open jobs. One whose file changes after this is dropped, as on a store of its own.
    pub jobs: Arc<BTreeSet<EventId>>,
    /// When they were judged, and the newest job then.
    judged: Option<(Instant, Option<EventId>)>,
}

impl LocalJobs {
    pub(super) fn refresh(&mut self, views: &Views<'_>, store: &Path, calls: &Calls) -> Result<()> {
        let table = views.table(&VIEW)?;
        let newest =
            table.scan(&view::jobs())?.next_back().map(|row| row?.last_event()).transpose()?;
        if self.judged.is_some_and(|(at, known)| known == newest && at.elapsed() < RECHECK) {
            return Ok(());
        }
        let mut open = BTreeSet::new();
        for prefix in
            calls.providers.keys().flat_map(|name| [view::queued(name), view::running(name)])
        {
            for row in table.scan(&prefix)? {
                open.insert(row?.last_event()?);
            }
        }
        // In the order of their ids, so a folder comes after what is in it.
        let mut jobs = BTreeSet::new();
        for &id in &open {
            let can_run = || -> Result<bool> {
                let job = query::row(views, id)?;
                let waits_elsewhere = |earlier| open.contains(earlier) && !jobs.contains(earlier);
                let (partition, task) = (job.partition.as_deref(), query::spec(views, id)?.task);
                Ok(!job.after.iter().any(waits_elsewhere)
                    && (calls.runner.is_local)(views, store, partition, &task)?)
            };
            if self.jobs.contains(&id) || can_run()? {
                jobs.insert(id);
            }
        }
        *self = Self { jobs: Arc::new(jobs), judged: Some((Instant::now(), newest)) };
        Ok(())
    }
}
