//! Reading a store, and keeping the snapshot for the next read.
//!
//! Beginning a snapshot takes locks on the file, and its tables have to be opened. So the last one is used
//! again while the file's header is as it was before that began, which means that nobody has committed.
//! A snapshot stops the reuse of pages, so it ends at this process's next write, or when that is idle.

use std::sync::Arc;

use crate::connection::Connection;
use crate::page::FILE_HEADER;
use crate::store::State;
use crate::{Result, Store, StoreError, Views, catch_panic};

/// The store at one position, for one read at a time.
pub struct Snapshot {
    views: Views<'static>,
    /// Without one, it is not kept.
    header: Option<[u8; FILE_HEADER]>,
}

impl Snapshot {
    fn connection(&self) -> Option<&Arc<Connection>> {
        self.views.snapshot.as_ref().map(|source| &source.connection)
    }
}

fn header(connection: &Connection) -> Option<[u8; FILE_HEADER]> {
    connection.probe.as_ref()?.header()
}

impl Store {
    /// Runs `query` on a snapshot. Keep it short: an open snapshot stops the reuse of pages.
    pub fn read<T, E: From<StoreError>>(
        &self,
        query: impl FnOnce(&Views<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let snapshot = self.current_snapshot().map_or_else(|| catch_panic(|| self.begin()), Ok)?;
        self.read_in(snapshot, query)
    }

    /// The last snapshot, if it has every commit of every process. This waits for no lock.
    pub fn current_snapshot(&self) -> Option<Box<Snapshot>> {
        let snapshot = match &mut *self.state.try_lock().ok()? {
            State::Connected(_, kept) => kept.take()?,
            _ => return None,
        };
        let connection = snapshot.connection()?;
        (self.is_named(connection) && header(connection) == snapshot.header).then_some(snapshot)
    }

    /// [`Store::read`], on what [`Store::current_snapshot`] has just given.
    pub fn read_in<T, E: From<StoreError>>(
        &self,
        snapshot: Box<Snapshot>,
        query: impl FnOnce(&Views<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        catch_panic(|| {
            let outcome = query(&snapshot.views);
            self.keep(snapshot);
            outcome
        })
    }

    fn begin(&self) -> Result<Box<Snapshot>> {
        let seen = self.identity.seen();
        let mut snapshot = self.recovering(|| {
            let connection = match self.reader()? {
                Some(connection) => connection,
                None => Arc::new(Connection::empty(self.schema)?),
            };
            let header = header(&connection);
            Ok(Snapshot { views: Views::reading(connection, self.schema, &self.tails)?, header })
        })?;
        let log = snapshot.views.log();
        match catch_panic(|| log.position()) {
            Ok(position) => {
                self.follow_position(seen, log, position)?;
                self.replica.iter().for_each(|replica| replica.advance_to(position));
            }
            // A query of the log alone may do without its damaged end.
            Err(_) => snapshot.header = None,
        }
        Ok(Box::new(snapshot))
    }

    fn keep(&self, snapshot: Box<Snapshot>) {
        snapshot.views.log().stop_leaving_out();
        let Ok(mut state) = self.state.try_lock() else { return };
        let _earlier = match &mut *state {
            State::Connected(current, kept)
                if snapshot.header.is_some()
                    && snapshot.connection().is_some_and(|own| Arc::ptr_eq(own, current)) =>
            {
                kept.replace(snapshot)
            }
            _ => None,
        };
        drop(state);
    }

    pub(crate) fn drop_snapshot(&self) {
        let _snapshot = match &mut *self.state() {
            State::Connected(_, kept) => kept.take(),
            _ => None,
        };
    }
}
