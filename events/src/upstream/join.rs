//! Making a store a replica, and a replica a store of its own.

use std::sync::Arc;

use super::write::hash_at;
use super::{Binding, Replica, Session, Upstream};
use crate::{Head, Log, Report, Result, Store, StoreError, catch_panic, connection};

/// Refuses unless the process's setting is what the store has recorded. Anything else would fork
/// the chain, or mix two logs.
pub(crate) fn check_binding(recorded: Option<Binding>, replica: Option<&Replica>) -> Result<()> {
    let problem = match (recorded, replica.map(|replica| replica.upstream.binding())) {
        (Some(recorded), None) => return Err(StoreError::NeedsUpstream(recorded.to_string())),
        (None, Some(given)) => format!("this store is not a replica of {given}"),
        (Some(recorded), Some(given)) if recorded.log != given.log => {
            format!("this store is a replica of {recorded}, not of log {}", given.log)
        }
        _ => return Ok(()),
    };
    Err(StoreError::WrongUpstream(problem))
}

impl Store {
    /// The log that the store has recorded itself to be a replica of.
    pub fn binding(&self) -> Result<Option<Binding>> {
        catch_panic(|| {
            self.recovering(|| self.reader()?.map_or(Ok(None), |connection| connection.binding()))
        })
    }

    /// Gives the upstream the records that it lacks, in one transaction, and makes the store its
    /// replica. One log has to be a prefix of the other. Returns the head and how many were sent.
    pub fn push(&self, upstream: Arc<dyn Upstream>, report: Report<'_>) -> Result<(Head, u64)> {
        let replica = Replica::new(upstream);
        replica.with_session(|session| {
            let mut pushed = Err(StoreError::Closed);
            self.write(|txn, store_id| {
                let log = Log::writing(txn, store_id)?;
                let sent = self.fast_forward(&replica, session, &log, report)?;
                pushed = Ok((log.head()?, sent));
                connection::set_binding(txn, Some(replica.upstream.binding())).map(|()| true)
            })?;
            pushed
        })
    }

    fn fast_forward(
        &self,
        replica: &Replica,
        session: &mut Box<dyn Session>,
        log: &Log<'_>,
        report: Report<'_>,
    ) -> Result<u64> {
        let (own, timeout) = (log.position()?, self.options.lock_timeout);
        session.create(log.store_id)?;
        let upstream_head = replica.lock(&mut **session, timeout)?;
        let last = upstream_head
            .filter(|it| it.store_id == log.store_id)
            .ok_or_else(|| replica.wrong_upstream())?
            .position;
        let shared = last.min(own);
        let hash = log.head_at(shared)?.map(|head| head.hash);
        if shared > 0 && hash_at(&mut **session, shared)? != hash {
            return Err(replica.forked_by(shared));
        }
        match own > last {
            true => replica.publish(session, log, last, timeout, report)?,
            false => session.unlock()?,
        }
        Ok(own - shared)
    }

    /// Makes the store its own authority, at the head that it has. Gives `None` if it is no replica.
    pub fn detach(&self) -> Result<Option<Head>> {
        let mut head = None;
        if self.binding()?.is_some() {
            self.write(|txn, store_id| {
                head = Some(Log::writing(txn, store_id)?.head()?);
                connection::set_binding(txn, None).map(|()| true)
            })?;
        }
        Ok(head)
    }
}
