//! The `CallLog` actor: what was sent to a model, and what it answered.
//!
//! A client sends its whole history with each request, and that is stored once. Its messages become the
//! entries of a session. Each also gets a *step*, which says how the client spelled it, and which step came
//! before. So a request is its last step and its other fields, and its exact bytes can be put together again.
//!
//! `wire` takes a request apart, `meaning` tells when two spellings are one message, `place` finds the session
//! that a history belongs to, `store` puts it there, and `text` stores a text without repeating what entries
//! already have.

mod decide;
mod events;
mod meaning;
mod place;
mod playback;
mod query;
mod reply;
mod request;
mod store;
mod text;
mod usage;
mod view;
mod wire;

use std::sync::{Arc, Mutex, PoisonError};

use annal_events::{Journal, Store};
pub(crate) use decide::record;
pub use playback::{Playback, Recorded};
pub use query::{Call, CallDetail, CallPage, ListCalls, list};
pub(crate) use query::{
    detail, find, get, held_in, is_held, of_receipt, payloads_of_call, request_text,
    texts_of_session,
};
pub(crate) use reply::Answer;
pub use request::{EndCall, RecordCall, StartCall, Started};
pub use usage::{CallUsage, Grouping, Price, Prices, Totals, UsageGroup, UsageReport, usage};
use uuid::Uuid;
pub(crate) use view::VIEW;
pub use wire::{Request, with_context};

use crate::command::{Reply, Write, commands, first, prepare};
use crate::worker_lock::WorkerLock;
use crate::{Result, Tokenizer};

pub struct CallLog {
    journal: Journal,
    tokenizer: Arc<dyn Tokenizer>,
    worker: Arc<Worker>,
}

/// Tells other processes that this one's open calls are still running.
struct Worker {
    id: Uuid,
    lock: Mutex<Option<WorkerLock>>,
}

impl Worker {
    /// Call it once the store exists.
    fn announce(&self, store: &Store) -> Result<()> {
        let mut lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        if lock.is_none() {
            *lock = Some(WorkerLock::announce(store.dir(), self.id, false)?);
        }
        Ok(())
    }
}

commands!(CallLog {
    "start_call": StartCall => Started = Self::start,
    "end_call": EndCall => Option<String> = Self::end,
});

impl CallLog {
    pub(crate) fn new(journal: Journal, tokenizer: Arc<dyn Tokenizer>) -> Self {
        let worker = Arc::new(Worker { id: Uuid::now_v7(), lock: Mutex::default() });
        Self { journal, tokenizer, worker }
    }

    fn start(&mut self, write: Write, start: StartCall) -> Reply<Started> {
        let (tokenizer, worker) = (self.tokenizer.clone(), self.worker.clone());
        Box::pin(async move {
            let (id, worker_id) = (Uuid::now_v7(), worker.id);
            let prepare = move |_: &Store, views: &annal_events::Views<'_>, access: &_| {
                place::Asked::prepare(views, access, start, tokenizer)
            };
            let asked = write.read(prepare).await?;
            let question = asked.question();
            let started = write.transact(
                move |txn, access| decide::start(txn, access, &asked, id, worker_id),
                |views, outcome| query::started(views, first(&outcome.events)?),
            );
            let started = started.await?;
            worker.announce(write.store())?;
            Ok(Started { question, ..started })
        })
    }

    /// Replies with the call's session, which is a fork if its own has gone on meanwhile.
    fn end(&mut self, write: Write, end: EndCall) -> Reply<Option<String>> {
        let (tokenizer, fork) = (self.tokenizer.clone(), Uuid::now_v7().to_string());
        let size = end.reply.as_ref().map_or(0, String::len);
        let answer = prepare(size, move || Ok((Answer::read(&end, &*tokenizer), end)));
        Box::pin(async move {
            let (answer, end) = answer.await?;
            let ended = write.transact(
                move |txn, access| decide::end(txn, access, &end, &answer, Some(&fork)),
                |views, outcome| Ok(query::started(views, first(&outcome.events)?)?.session),
            );
            ended.await
        })
    }
}
