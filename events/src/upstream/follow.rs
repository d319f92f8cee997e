//! Bringing the upstream's records into the replica.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;

use super::{Replica, Session, StoredRecord, check_binding};
use crate::chain::{Chain, PAGE};
use crate::log::missing;
use crate::{
    Hash, Head, Record, Report, Result, Store, StoreError, Transaction, connection, folder,
};

/// How often the upstream is asked when no notification comes.
const POLL: Duration = Duration::from_millis(250);
/// A file in the store's folder, from before a replica is made until it has first caught up.
const JOINING: &str = "joining";

impl Replica {
    /// Takes pages into `txn` until it has `goal`.
    ///
    /// It goes on while a record has come without a payload and the record that erased that has not.
    /// So a replica commits only states that the upstream has had, less what has been erased.
    pub(super) fn apply_records(
        &self,
        session: &mut dyn Session,
        txn: &mut Transaction<'_>,
        goal: u64,
        report: &dyn Fn(u64),
    ) -> Result<()> {
        let mut chain = Chain::from(txn.head());
        while chain.head.position < goal || !chain.missing.is_empty() {
            let page = session.page(chain.head.position, PAGE)?;
            if page.is_empty() {
                let gap = chain.check_end().err().unwrap_or(missing(chain.head.position + 1));
                return Err(self.blame_upstream(gap));
            }
            for stored in page {
                let record = self
                    .check_next(&mut chain, &stored)
                    .map_err(|error| self.blame_upstream(error))?;
                txn.apply(&stored, &record)?;
            }
            report(chain.head.position);
        }
        Ok(())
    }

    fn check_next(&self, chain: &mut Chain, stored: &StoredRecord) -> Result<Record> {
        let (record, head) = (stored.open()?, chain.head);
        if record.position == head.position + 1 && record.previous != head.hash {
            return Err(self.forked_by(head.position));
        }
        chain.extend(&record).map(|()| record)
    }

    /// A bad record that has just arrived is no damage to this store.
    fn blame_upstream(&self, error: StoreError) -> StoreError {
        match error {
            StoreError::BadRecord { .. } => self.diverged(error),
            other => other,
        }
    }
}

impl Store {
    /// Takes in every record that the upstream had when this was called. A store that does not
    /// exist is made once its log does. Without an upstream there is nothing to do.
    pub fn catch_up(&self, report: Report<'_>) -> Result<()> {
        let Some(replica) = &self.replica else { return Ok(()) };
        let start = Timestamp::now();
        // The wrong store is refused even while the upstream is down.
        let outcome = self.own_head(replica).and_then(|_| {
            replica.with_session(|session| self.follow(replica, &mut **session, report))
        });
        replica.record_outcome(start, outcome)
    }

    /// The store's id and head, if it exists. It has to be this upstream's replica.
    fn own_head(&self, replica: &Replica) -> Result<Option<(Hash, Head)>> {
        if !self.exists() {
            return Ok(None);
        }
        check_binding(self.binding()?, Some(replica))?;
        let (store_id, head) =
            self.read(|views| Ok::<_, StoreError>((views.log().store_id, views.log().head()?)))?;
        replica.was_current_at(head.time.min(Timestamp::now()));
        Ok(Some((store_id, head)))
    }

    /// Whether the store exists, and is more than the start of a log that was being taken in.
    pub fn has_joined(&self) -> bool {
        self.exists() && !self.dir().join(JOINING).exists()
    }

    fn create_replica(&self, replica: &Replica, store_id: Hash) -> Result<()> {
        // A replica that was deleted under this process is refused, as any store is.
        self.has_file()?;
        folder::create(self.dir())?;
        fs_err::write(self.dir().join(JOINING), "")?;
        let binding = Some(replica.upstream.binding());
        connection::create(self.dir(), store_id, binding, &self.options, self.schema)
    }

    pub(super) fn follow(
        &self,
        replica: &Replica,
        session: &mut dyn Session,
        report: Report<'_>,
    ) -> Result<()> {
        let Some((store_id, own)) = self.own_head(replica)? else {
            let Some(upstream_head) = replica.read_head(|| session.upstream_head())? else {
                return Ok(());
            };
            self.create_replica(replica, upstream_head.store_id)?;
            return self.follow(replica, session, report);
        };
        let last =
            replica.check(store_id, own, replica.read_head(|| session.upstream_head())?)?.position;
        let mut position = own.position;
        // A page a transaction, so that writers get their turn and an interrupted run is kept.
        while position < last {
            self.append(Some(replica), |txn| {
                let goal = last.min(txn.head().position + 1);
                replica
                    .apply_records(session, txn, goal, &|at| report(at.min(last), Some(last)))?;
                position = txn.head().position;
                Ok(true)
            })?;
            replica.advance_to(position);
        }
        let _ = std::fs::remove_file(self.dir().join(JOINING));
        Ok(())
    }
}

/// The thread that keeps a replica up to date.
pub(crate) struct Follower {
    stop: watch::Sender<bool>,
    thread: JoinHandle<()>,
}

impl Follower {
    /// `position` is moved on as records arrive.
    pub(crate) fn start(store: Arc<Store>, position: watch::Sender<u64>) -> Result<Self> {
        let (stop, stopping) = watch::channel(false);
        let thread =
            std::thread::Builder::new().name("annal-follower".into()).spawn(move || {
                let Some(replica) = &store.replica else { return };
                // A command that is over by then never connects.
                std::thread::park_timeout(POLL / 5);
                let mut has_warned = false;
                while !*stopping.borrow() {
                    let Err(error) =
                        replica.upstream.connect(stopping.clone()).and_then(|mut session| {
                            Self::listen(&store, replica, &mut *session, &position, &mut has_warned)
                        });
                    if *stopping.borrow() {
                        break;
                    }
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!("reads may be stale: {error}");
                    }
                    let _ = replica.record_outcome::<()>(Timestamp::MIN, Err(error));
                    std::thread::park_timeout(POLL);
                }
            })?;
        Ok(Self { stop, thread })
    }

    fn listen(
        store: &Store,
        replica: &Replica,
        session: &mut dyn Session,
        position: &watch::Sender<u64>,
        has_warned: &mut bool,
    ) -> Result<std::convert::Infallible> {
        loop {
            session.wait(POLL)?;
            let start = Timestamp::now();
            store.follow(replica, session, &|_, _| {})?;
            replica.record_outcome(start, Ok(()))?;
            *has_warned = false;
            let reached =
                store.replica_status().map_or(0, |replica_status| replica_status.position);
            position.send_if_modified(|known| std::mem::replace(known, reached) != reached);
        }
    }

    pub(crate) fn stop(self) {
        self.stop.send_replace(true);
        self.thread.thread().unpark();
        let _ = self.thread.join();
    }
}
