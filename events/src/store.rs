use std::cmp::Ordering;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use redb::WriteTransaction;

use crate::backend::Disk;
use crate::connection::{self, Connection, FILE_NAME};
use crate::identity::Identity;
use crate::lock::{FileLock, lock_file};
use crate::snapshot::Snapshot;
use crate::tail::TailCache;
use crate::transaction::Decide;
use crate::upstream::{Replica, Upstream, check_binding};
use crate::{Hash, Log, Result, Schema, StoreError, Transaction, catch_panic};

/// A source of the current time.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

#[derive(Clone)]
pub struct StoreOptions {
    pub cache_bytes: usize,
    /// How long to wait for a lock that another process holds.
    pub lock_timeout: Duration,
    pub clock: Clock,
    /// A commit that leaves a tail of so many records makes a checkpoint.
    pub max_tail: u64,
    /// Stands between redb and the file, for tests that play a failing disk.
    pub disk: Option<Disk>,
    /// Makes the store a replica of this.
    pub upstream: Option<Arc<dyn Upstream>>,
}

impl Default for StoreOptions {
    fn default() -> Self {
        Self {
            cache_bytes: 64 << 20,
            lock_timeout: Duration::from_secs(30),
            clock: Arc::new(Timestamp::now),
            max_tail: 128,
            disk: None,
            upstream: None,
        }
    }
}

pub(crate) enum State {
    Disconnected,
    /// With the last snapshot, while nobody is using it.
    Connected(Arc<Connection>, Option<Box<Snapshot>>),
    /// To a file that cannot be opened again by the store's name.
    Pinned(Arc<Connection>),
    Closed,
}

/// A store's folder, shared with any number of other processes.
///
/// It is created by the first write, and reads as empty until then. The file is opened for reading
/// until this process writes, and opened afresh after an I/O error or when it has been replaced.
pub struct Store {
    dir: PathBuf,
    pub(crate) options: StoreOptions,
    pub(crate) schema: &'static Schema,
    pub(crate) replica: Option<Replica>,
    pub(crate) state: Mutex<State>,
    pub(crate) tails: Arc<TailCache>,
    pub(crate) identity: Identity,
    /// A reader that has only recovered the file leaves the checkpoint to the next writer.
    has_appended: AtomicBool,
}

impl Store {
    /// Refuses a store of a newer release, and rebuilds the views of an older one.
    pub fn open(dir: &Path, schema: &'static Schema, options: StoreOptions) -> Result<Self> {
        let store = Self::unopened(dir, schema, options)?;
        catch_panic(|| {
            let Some(connection) = store.reader()? else {
                return Ok(());
            };
            match connection.views_version()?.cmp(&schema.version) {
                Ordering::Less => store.upgrade_views(),
                Ordering::Equal => Ok(()),
                Ordering::Greater => Err(Schema::replaced()),
            }
        })?;
        Ok(store)
    }

    pub(crate) fn unopened(
        dir: &Path,
        schema: &'static Schema,
        options: StoreOptions,
    ) -> Result<Self> {
        if dir.exists() && !dir.is_dir() {
            return Err(StoreError::Io(format!("{} is not a folder", dir.display())));
        }
        Ok(Self {
            dir: std::path::absolute(dir)?,
            replica: options.upstream.clone().map(Replica::new),
            options,
            schema,
            state: Mutex::new(State::Disconnected),
            tails: Arc::default(),
            identity: Identity::default(),
            has_appended: AtomicBool::default(),
        })
    }

    /// A store that has this one's folder and options, but reads through `connection`.
    pub(crate) fn pinned_to(&self, connection: Connection) -> Self {
        Self {
            dir: self.dir.clone(),
            options: self.options.clone(),
            schema: self.schema,
            replica: None,
            state: Mutex::new(State::Pinned(Arc::new(connection))),
            tails: Arc::default(),
            identity: Identity::default(),
            has_appended: AtomicBool::default(),
        }
    }

    /// Whether it is a temporary copy, to which the indexes in its folder do not belong.
    pub fn is_temporary(&self) -> bool {
        matches!(*self.state(), State::Pinned(_))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether anything has created the store yet.
    pub fn exists(&self) -> bool {
        Self::exists_in(&self.dir)
    }

    pub fn exists_in(dir: &Path) -> bool {
        dir.join(FILE_NAME).exists()
    }

    /// Takes the store's lock of this name until the file is dropped, unless `timeout` runs out.
    pub fn lock(&self, name: &str, timeout: Duration) -> Result<Option<FileLock>> {
        Ok(lock_file(&self.dir.join(format!("{name}.lock")), timeout, File::try_lock)?)
    }

    pub fn now(&self) -> Timestamp {
        let now = (self.options.clock)();
        self.replica.as_ref().map_or(now, |replica| replica.server_time(now))
    }

    /// Runs commands at the head of the log, and commits what they append.
    pub(crate) fn transact(&self, decide: Decide<'_>) -> Result<()> {
        match &self.replica {
            Some(replica) => self.write_through(replica, decide),
            None => self.append(None, |txn| Ok(decide(txn))),
        }
    }

    /// Commits what `change` appends, if it returns true. The store has to be bound to `replica`.
    pub(crate) fn append(
        &self,
        replica: Option<&Replica>,
        change: impl FnOnce(&mut Transaction<'_>) -> Result<bool>,
    ) -> Result<()> {
        let mut tails = None;
        self.write(|txn, store_id| {
            check_binding(connection::binding(txn)?, replica)?;
            let mut txn = Transaction::new(txn, store_id, self)?;
            if change(&mut txn)? && txn.appends > 0 {
                txn.checkpoint_if_due()?;
                tails = Some(txn.tails());
            }
            Ok(tails.is_some())
        })?;
        self.has_appended.fetch_or(tails.is_some(), Relaxed);
        tails.iter().flatten().for_each(|(view, tail)| self.tails.offer(view, tail));
        Ok(())
    }

    /// Stores the tails, which spares the next process folding them. It does not wait for a writer.
    pub(crate) fn checkpoint(&self) -> Result<()> {
        self.write_within(Duration::ZERO, |txn, store_id| {
            Transaction::new(txn, store_id, self)?.checkpoint().map(|()| true)
        })
    }

    /// Runs `change` in a write transaction, and commits if it returns true.
    pub(crate) fn write(
        &self,
        change: impl FnOnce(&WriteTransaction, Hash) -> Result<bool>,
    ) -> Result<()> {
        self.write_within(self.options.lock_timeout, change)
    }

    fn write_within(
        &self,
        timeout: Duration,
        change: impl FnOnce(&WriteTransaction, Hash) -> Result<bool>,
    ) -> Result<()> {
        let outcome = catch_panic(|| {
            self.drop_snapshot();
            let (txn, connection) = self.recovering(|| self.begin_write(timeout))?;
            if connection::views_version(&txn)? > self.schema.version {
                return Err(Schema::replaced());
            }
            // A copy over the file keeps its identity.
            self.check_continues(self.identity.seen(), &Log::writing(&txn, connection.store_id)?)?;
            if !change(&txn, connection.store_id)? {
                // If the abort fails, a command has met the cause and reports it better.
                return txn.abort().or(Ok(()));
            }
            let head = Log::writing(&txn, connection.store_id)?.head()?;
            connection::commit(txn)?;
            self.identity.remember(head);
            match self.is_named(&connection) {
                true => Ok(()),
                false => {
                    self.check_identity().map_err(|it| StoreError::OutcomeUnknown(it.to_string()))
                }
            }
        });
        if outcome.as_ref().is_err_and(|error| !error.is_about_upstream()) {
            self.disconnect();
        }
        outcome
    }

    /// Takes the write lock of the file that the store's path names.
    fn begin_write(&self, timeout: Duration) -> Result<(WriteTransaction, Arc<Connection>)> {
        loop {
            let connection = self.writer()?;
            let txn = connection.begin_write(&self.dir, timeout)?;
            if self.is_named(&connection) {
                return Ok((txn, connection));
            }
        }
    }

    /// redb refuses all work on a handle that has seen an I/O error, so try once on a new one.
    pub(crate) fn recovering<T>(&self, begin: impl Fn() -> Result<T>) -> Result<T> {
        match begin() {
            Err(StoreError::Io(_)) => {
                self.disconnect();
                begin()
            }
            outcome => outcome,
        }
    }

    /// Lets go of the file. Snapshots that are open keep it until they end.
    pub fn close(&self) {
        if matches!(self.connection(), Ok(Some(connection)) if connection.is_writable())
            && !self.is_temporary()
            && self.has_appended.load(Relaxed)
            && self.tails.has_records()
            && let Err(error) = self.checkpoint()
        {
            tracing::debug!("closing without a checkpoint: {error}");
        }
        let _connection = std::mem::replace(&mut *self.state(), State::Closed);
        self.replica.iter().for_each(Replica::close_idle_sessions);
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn disconnect(&self) {
        let mut state = self.state();
        if matches!(*state, State::Connected(..)) {
            *state = State::Disconnected;
        }
    }

    /// Closes the file if it has lost its name, so that an idle process does not keep it on the disk.
    pub fn let_go_if_replaced(&self) {
        let _ = catch_panic(|| self.connection());
    }

    fn connection(&self) -> Result<Option<Arc<Connection>>> {
        let connection = match &*self.state() {
            State::Disconnected => return Ok(None),
            State::Pinned(connection) => return Ok(Some(connection.clone())),
            State::Connected(connection, _) => connection.clone(),
            State::Closed => return Err(StoreError::Closed),
        };
        if self.is_named(&connection) {
            return Ok(Some(connection));
        }
        self.identity.note_replacement();
        let mut state = self.state();
        if matches!(&*state, State::Connected(current, _) if Arc::ptr_eq(current, &connection)) {
            *state = State::Disconnected;
        }
        // Closing the file takes a while.
        drop(state);
        Ok(None)
    }

    /// Keeps a new connection, unless another thread has made a writable one meanwhile.
    fn keep_connection(&self, connection: Connection) -> Result<Arc<Connection>> {
        let seen = self.identity.seen();
        // Another thread may have moved on to a still newer file.
        if seen.is_some() && self.is_named(&connection) {
            connection.with_log(|log| self.check_continues(seen, log))?;
        }
        let mut state = self.state();
        match &*state {
            State::Closed => Err(StoreError::Closed),
            State::Connected(current, _)
                if current.is_writable() && current.file == connection.file =>
            {
                Ok(current.clone())
            }
            _ => {
                let connection = Arc::new(connection);
                *state = State::Connected(connection.clone(), None);
                Ok(connection)
            }
        }
    }

    pub(crate) fn reader(&self) -> Result<Option<Arc<Connection>>> {
        if let Some(connection) = self.connection()? {
            return Ok(Some(connection));
        }
        if !self.has_file()? {
            return Ok(None);
        }
        match Connection::for_reading(&self.dir, &self.options, false)? {
            Some(connection) => self.keep_connection(connection).map(Some),
            None => self.writer().map(Some),
        }
    }

    pub(crate) fn writer(&self) -> Result<Arc<Connection>> {
        match self.connection()? {
            Some(connection) if connection.is_writable() => Ok(connection),
            _ => {
                self.has_file()?;
                self.keep_connection(Connection::for_writing(
                    &self.dir,
                    &self.options,
                    self.schema,
                )?)
            }
        }
    }
}
