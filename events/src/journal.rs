//! The journal: the one thread of a process that writes to the store.
//!
//! A write is acknowledged only once it is on disk, and a sync takes far longer than a command. So
//! commands share syncs, which is called group commit. A caller submits a closure and awaits its
//! reply. The thread takes the first one that waits, begins a write transaction, and runs it and all
//! that arrive meanwhile, in order. It commits that batch, and only then sends the replies. It never
//! waits for a batch to fill, so a lone command is not delayed.
//!
//! Each command sees the views as the commands before it left them, and the write lock keeps other
//! processes out. So what a command has checked still holds when it appends. A refusal waits for the
//! commit too, since it may rest on an earlier command of the batch, which is not yet on disk.
//!
//! A command that fails or panics must leave no trace, and must not fail the others. If it had appended
//! nothing, the batch goes on. Otherwise the transaction is rolled back, and the batch runs again
//! without it. A replica also runs a batch again if it was lost on the way to the upstream. So a
//! command can run several times, and must have no effect outside the transaction. If the commit
//! itself fails, every command of the batch gets that error.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TrySendError};
use tokio::sync::{oneshot, watch};
use tracing::Span;

use crate::histogram::{Histogram, Recorder};
use crate::upstream::Follower;
use crate::{Result, Store, StoreError, Transaction, catch_panic};

/// The most commands in one transaction, which bounds how long other processes wait.
const MAX_BATCH: usize = 1024;

/// How often an idle process ends its snapshot, and looks whether its file has been replaced.
const IDLE_CHECK: Duration = Duration::from_millis(250);

/// Commits made, and the commands that shared them, since the journal started.
#[derive(Debug, Clone)]
pub struct JournalStats {
    pub commits: u64,
    pub commands: u64,
    pub batch_sizes: Histogram,
    pub microseconds: Histogram,
}

/// A handle on the journal thread.
#[derive(Clone)]
pub struct Journal {
    queue: Sender<Message>,
    shared: Arc<Shared>,
}

struct Shared {
    store: Arc<Store>,
    position: watch::Sender<u64>,
    batch_sizes: Recorder,
    microseconds: Recorder,
    thread: Mutex<Option<JoinHandle<()>>>,
}

enum Message {
    Run(Box<dyn Job>),
    Stop,
}

/// A command of any type, and the way back to its caller.
trait Job: Send {
    /// Runs the command and keeps its reply. Returns whether it succeeded.
    fn run(&mut self, txn: &mut Transaction<'_>) -> bool;
    /// Sends the kept reply, or the reason why the batch failed.
    fn finish(self: Box<Self>, batch: Result<()>);
}

struct Command<F, T, E> {
    work: F,
    span: Span,
    reply: Result<T, E>,
    caller: oneshot::Sender<Result<T, E>>,
}

impl<F, T, E> Job for Command<F, T, E>
where
    F: FnMut(&mut Transaction<'_>) -> Result<T, E> + Send,
    T: Send,
    E: From<StoreError> + Send,
{
    fn run(&mut self, txn: &mut Transaction<'_>) -> bool {
        let _entered = self.span.enter();
        self.reply = catch_panic(|| (self.work)(txn));
        self.reply.is_ok()
    }

    fn finish(self: Box<Self>, batch: Result<()>) {
        let Self { work, reply, caller, .. } = *self;
        // Whatever the command holds, such as its admission, is released before its caller goes on.
        drop(work);
        let _ = caller.send(batch.map_err(E::from).and(reply));
    }
}

impl Journal {
    /// Starts the thread, and a replica's follower. At most `capacity` commands can wait for it.
    pub fn start(store: Arc<Store>, capacity: usize) -> Result<Self> {
        let (queue, waiting) = crossbeam_channel::bounded(capacity);
        let shared = Arc::new(Shared {
            store,
            position: watch::Sender::new(0),
            batch_sizes: Recorder::new((0..=MAX_BATCH.ilog2()).map(|power| 1 << power)),
            microseconds: Recorder::new((0..16).map(|power| 250 << power)),
            thread: Mutex::new(None),
        });
        let follow = || Follower::start(shared.store.clone(), shared.position.clone());
        let follower = shared.store.has_upstream().then(follow).transpose()?;
        let thread = std::thread::Builder::new().name("annal-journal".into()).spawn({
            let shared = shared.clone();
            move || {
                shared.serve(&waiting);
                follower.into_iter().for_each(Follower::stop);
            }
        })?;
        *shared.thread.lock().unwrap_or_else(PoisonError::into_inner) = Some(thread);
        Ok(Self { queue, shared })
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.shared.store
    }

    /// Queues a command now, and returns its reply once its batch is on disk.
    ///
    /// `work` runs inside the open transaction. If it fails, nothing that it appended is kept, and
    /// the rest of its batch is unaffected. It may run more than once, so it must start no effect.
    pub fn submit<T, E, F>(&self, work: F) -> impl Future<Output = Result<T, E>> + use<T, E, F>
    where
        F: FnMut(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (caller, answer) = oneshot::channel();
        let reply = Err(StoreError::Closed.into());
        let job = Box::new(Command { work, span: Span::current(), reply, caller });
        if let Err(TrySendError::Full(Message::Run(job))) = self.queue.try_send(Message::Run(job)) {
            job.finish(Err(StoreError::Overloaded));
        }
        async { answer.await.unwrap_or_else(|_| Err(StoreError::Closed.into())) }
    }

    /// Changes after each commit of this process. Other processes' commits have to be polled for.
    pub fn commits(&self) -> watch::Receiver<u64> {
        self.shared.position.subscribe()
    }

    pub fn stats(&self) -> JournalStats {
        let batch_sizes = self.shared.batch_sizes.read().clone();
        let microseconds = self.shared.microseconds.read().clone();
        JournalStats {
            commits: batch_sizes.count,
            commands: batch_sizes.sum,
            batch_sizes,
            microseconds,
        }
    }

    /// Commits what is waiting, then ends the thread. Blocks until it has ended.
    pub fn stop(&self) {
        let mut thread = self.shared.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(thread) = thread.take() {
            let _ = self.queue.send(Message::Stop);
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn serve(&self, waiting: &Receiver<Message>) {
        let mut stopping = false;
        while !stopping {
            let first = match waiting.recv_timeout(IDLE_CHECK) {
                Ok(Message::Run(first)) => first,
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    self.store.drop_snapshot();
                    self.store.let_go_if_replaced();
                    continue;
                }
            };
            let mut more = || match waiting.try_recv() {
                Ok(Message::Run(job)) => Some(job),
                Ok(Message::Stop) => {
                    stopping = true;
                    None
                }
                Err(_) => None,
            };
            self.commit(vec![first], &mut more);
        }
    }

    fn commit(&self, mut batch: Vec<Box<dyn Job>>, more: &mut dyn FnMut() -> Option<Box<dyn Job>>) {
        let start = Instant::now();
        // Commands that failed after appending. They wait here for their batch's outcome.
        let mut rolled_back = Vec::new();
        let (outcome, position) = loop {
            let (mut must_rerun, mut position) = (false, None);
            let outcome = self.store.transact(&mut |txn| {
                let (before, mut next) = (txn.appends, 0);
                (must_rerun, position) = (false, None);
                while next < batch.len() {
                    let appends = txn.appends;
                    txn.set_clock(self.store.now());
                    if !batch[next].run(txn) && txn.appends != appends {
                        rolled_back.push(batch.remove(next));
                        must_rerun = true;
                        return false;
                    }
                    next += 1;
                    if next == batch.len() && next < MAX_BATCH {
                        batch.extend(more());
                    }
                }
                position = (txn.appends > before).then(|| txn.head().position);
                true
            });
            if !must_rerun || outcome.is_err() {
                break (outcome, position);
            }
        };
        match (&outcome, position) {
            (Ok(()), Some(position)) => {
                tracing::debug!(position, commands = batch.len(), "committed");
                self.batch_sizes.record(batch.len() as u64);
                self.microseconds.record(start.elapsed().as_micros() as u64);
                self.position.send_replace(position);
            }
            // All who waited meanwhile fail together, not one timeout after another.
            (Err(StoreError::Busy | StoreError::Unavailable(_)), _) => {
                batch.extend(std::iter::from_fn(more).take(MAX_BATCH))
            }
            _ => {}
        }
        for job in batch.into_iter().chain(rolled_back) {
            job.finish(outcome.clone());
        }
    }
}

#[cfg(test)]
pub(crate) mod tests;
