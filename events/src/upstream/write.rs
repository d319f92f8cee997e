//! A replica's writes: decided under the upstream's lock, and committed there first.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Batch, Replica, Session, UpstreamHead};
use crate::chain::PAGE;
use crate::lock::poll;
use crate::log::missing;
use crate::transaction::{Decide, random};
use crate::{Hash, Head, Log, Report, Result, Store, StoreError};

/// How long to look for a server after one has gone silent at a commit.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(5);

impl Replica {
    pub(super) fn lock(
        &self,
        session: &mut dyn Session,
        timeout: Duration,
    ) -> Result<Option<UpstreamHead>> {
        let locked = poll(timeout, || match self.read_head(|| session.lock()) {
            Err(StoreError::Locked) => Ok(None),
            outcome => outcome.map(Some),
        });
        locked?.ok_or(StoreError::Locked)
    }

    /// Commits the records of `log` after a position, for which `session` holds the lock. If the
    /// connection dies, it finds out whether they landed: `Unavailable` means that they never will.
    pub(super) fn publish(
        &self,
        session: &mut Box<dyn Session>,
        log: &Log<'_>,
        after: u64,
        timeout: Duration,
        report: Report<'_>,
    ) -> Result<()> {
        let head = log.head()?;
        let cause = match send(&mut **session, log, after, head.position, report) {
            Err(StoreError::Unavailable(cause)) => cause,
            outcome => return outcome,
        };
        let start = Instant::now();
        loop {
            // Replacing the session also closes the old one, which may still hold the lock.
            let has_landed = self.connect().and_then(|new| {
                *session = new;
                self.has_landed(&mut **session, head, timeout)
            });
            match has_landed {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(StoreError::Unavailable(cause)),
                Err(_) if start.elapsed() < RECONNECT_TIMEOUT => {
                    std::thread::sleep(RECONNECT_TIMEOUT / 50)
                }
                Err(_) => return Err(StoreError::OutcomeUnknown(cause)),
            }
        }
    }

    /// Getting the lock proves that the transaction in doubt has ended, one way or the other. It is
    /// given back with a commit, so that a write is not acknowledged before its standbys have it.
    fn has_landed(&self, session: &mut dyn Session, head: Head, timeout: Duration) -> Result<bool> {
        self.lock(session, timeout)?;
        let has_landed = hash_at(session, head.position)? == Some(head.hash);
        session.commit(&Batch::default())?;
        Ok(has_landed)
    }
}

/// The hash of the upstream's record at a position from 1 up.
pub(super) fn hash_at(session: &mut dyn Session, position: u64) -> Result<Option<Hash>> {
    Ok(session.page(position.saturating_sub(1), 1)?.first().map(|stored| stored.hash()))
}

fn send(
    session: &mut dyn Session,
    log: &Log<'_>,
    mut after: u64,
    last: u64,
    report: Report<'_>,
) -> Result<()> {
    loop {
        let mut batch = Batch::default();
        for (stored, record) in log.page_of(after + 1, PAGE, |stored, record| (stored, record))? {
            batch.erased.extend(record.erasures());
            batch.records.push(stored);
        }
        after = batch.records.last().ok_or_else(|| missing(after + 1))?.position;
        report(after, Some(last));
        if after == last {
            return session.commit(&batch);
        }
        session.append(&batch)?;
    }
}

impl Store {
    /// Takes the local lock and then the upstream's, catches up, decides, and commits upstream and
    /// then locally. `decide` runs again if its records are known not to have landed.
    pub(crate) fn write_through(&self, replica: &Replica, decide: Decide<'_>) -> Result<()> {
        let start = Timestamp::now();
        let outcome = replica.with_session(|session| {
            if !self.exists() {
                session.create(Hash::from(random()?))?;
                self.follow(replica, &mut **session, &|_, _| {})?;
            }
            while !self.try_write(replica, session, decide)? {
                self.follow(replica, &mut **session, &|_, _| {})?;
            }
            Ok(())
        });
        match outcome {
            Err(StoreError::Busy | StoreError::Locked) => outcome,
            _ => replica.record_outcome(start, outcome),
        }
    }

    /// Returns false if the replica is so far behind that it should catch up without holding up the
    /// other nodes.
    fn try_write(
        &self,
        replica: &Replica,
        session: &mut Box<dyn Session>,
        decide: Decide<'_>,
    ) -> Result<bool> {
        // Or the write below would make a store that is no replica.
        if !self.exists() {
            return Err(replica.diverged("it was removed just as it was made"));
        }
        let (timeout, mut is_near, mut reached) = (self.options.lock_timeout, true, 0);
        let mut has_landed = false;
        let outcome = self.append(Some(replica), |txn| {
            let (own, store_id) = (txn.head(), txn.views().log().store_id);
            let last =
                replica.check(store_id, own, replica.lock(&mut **session, timeout)?)?.position;
            is_near = last - own.position <= PAGE as u64;
            if is_near {
                replica.apply_records(&mut **session, txn, last, &|_| {})?;
            }
            let is_kept = is_near && decide(txn);
            if is_kept && txn.head().position > last {
                // First, so that its failure is a plain refusal.
                txn.checkpoint_if_due()?;
                replica.publish(session, txn.views().log(), last, timeout, &|_, _| {})?;
                has_landed = true;
            } else if is_kept {
                // A repeat is answered from records that the standbys may still lack.
                session.commit(&Batch::default())?;
            } else {
                session.unlock()?;
            }
            reached = if is_kept { txn.head().position } else { 0 };
            Ok(is_kept)
        });
        outcome.map_err(|error| match error {
            StoreError::Damaged(reason) if has_landed => StoreError::OutcomeUnknown(reason),
            other => other,
        })?;
        replica.advance_to(reached);
        Ok(is_near)
    }
}
