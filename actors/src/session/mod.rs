//! The `SessionContext` actor: conversations, the contexts built from them, and their receipts.

mod capture;
mod decide;
mod entry;
pub(crate) mod failures;
pub(crate) mod history;
mod imported;
pub(crate) mod lineage;
mod list;
pub(crate) mod message;
pub(crate) mod overview;
pub(crate) mod query;
pub(crate) mod receipt;
mod request;
pub mod search;
pub(crate) mod state;
pub(crate) mod tokens;
pub(crate) mod tools;
pub(crate) mod usage;
pub(crate) mod view;

use std::sync::Arc;

use annal_events::event::Outcome;
use annal_events::{Journal, Moment, Views};
pub use capture::{Capture, Happening};
pub(crate) use capture::{branch_of, files_of};
pub(crate) use decide::{SessionChange, append};
pub(crate) use entry::{NewEntry, prepare_all};
pub use entry::{check_message, gist};
pub use imported::{IMPORTED_TURNS, imported_turns};
pub use list::{ListSessions, SessionPage, list};
pub use overview::{Build, SessionSummary, summarise};
pub(crate) use query::subject_of;
pub use query::{
    Popped, Restored, Session, SessionEntry, count_sessions_and_receipts, definitions,
    prompt_changes, restore,
};
pub use query::{has_a_session_beyond, last_erasure};
pub(crate) use request::Summarise;
pub use request::{
    AppendEntries, ArchiveEntries, CompactSession, EraseSession, ForkSession, ImportEntries,
    PopEntries, RestoreEntries, SetGoals, SetTools,
};
pub use state::{RecordActivity, SetState};
pub use tools::check_tools;
pub(crate) use view::VIEW;

use crate::command::{Decision, Reply, Write, blocking, commands, first, prepare};
use crate::{Access, Result, Tokenizer};

/// A compaction keeps this many of the newest entries, as long as they leave some room to grow.
pub(crate) const KEPT_ENTRIES: u64 = 10;

pub struct SessionContext {
    pub(crate) journal: Journal,
    pub(crate) tokenizer: Arc<dyn Tokenizer>,
    /// Is told of what a compaction has archived.
    pub(crate) summaries: actix::Recipient<Summarise>,
}

commands!(SessionContext {
    "append_entries": AppendEntries => Session = Self::append,
    "import_entries": ImportEntries => Session = Self::import,
    "capture": Capture => () = Self::capture,
    "set_goals": SetGoals => Session = Self::set_goals,
    "set_tools": SetTools => Session = Self::set_tools,
    "set_state": SetState => Session = Self::set_state,
    "record_activity": RecordActivity => Session = Self::record_activity,
    "fork_session": ForkSession => Session = Self::fork,
    "compact_session": ArchiveEntries => Session = Self::archive,
    "reinstate": RestoreEntries => Restored = Self::restore,
    "pop_entries": PopEntries => Popped = Self::pop,
});

fn outcome(_: &Views<'_>, outcome: &Outcome) -> Result<Outcome> {
    Ok(outcome.clone())
}

/// Commits a change to the session of this id, and replies with it as that left it.
fn change(
    write: &Write,
    id: String,
    decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
) -> Reply<Session> {
    let access = write.access().clone();
    write.commit(decide, move |_, outcome| Session::written(id.clone(), &access, outcome, 0))
}

impl SessionContext {
    fn append(&mut self, write: Write, request: AppendEntries) -> Reply<Session> {
        self.import(write, ImportEntries { request, ..ImportEntries::default() })
    }

    fn import(&mut self, write: Write, chunk: ImportEntries) -> Reply<Session> {
        let ImportEntries { mut request, continues, prompt_changes, keeps_times, .. } = chunk;
        let (messages, tokenizer) = (std::mem::take(&mut request.messages), self.tokenizer.clone());
        let size = messages.iter().map(|message| message.as_str().len()).sum();
        let entries =
            prepare(size, move || entry::prepare_all(messages, &prompt_changes, &*tokenizer));
        Box::pin(async move {
            let mut entries = entries.await?;
            entries.iter_mut().filter(|_| keeps_times).for_each(NewEntry::keep_time);
            change(&write, request.session.clone(), move |views, access, moment| {
                decide::append(views, access, &request, &entries, continues, moment)
            })
            .await
        })
    }

    fn capture(&mut self, write: Write, capture: Capture) -> Reply<()> {
        let tokenizer = self.tokenizer.clone();
        Box::pin(async move {
            let capture = blocking(move || Ok(capture.redacted())).await?;
            let decide = move |views: &Views<'_>, access: &Access, moment| {
                capture::decide(views, access, &capture, &*tokenizer, moment)
            };
            write.commit(decide, |_, _| Ok(())).await
        })
    }

    fn set_goals(&mut self, write: Write, request: SetGoals) -> Reply<Session> {
        Box::pin(async move {
            request.check()?;
            change(&write, request.session.clone(), move |views, access, moment| {
                decide::set_goals(views, access, &request, moment)
            })
            .await
        })
    }

    fn set_tools(&mut self, write: Write, request: SetTools) -> Reply<Session> {
        change(&write, request.session.clone(), move |views, access, moment| {
            decide::set_tools(views, access, &request, moment)
        })
    }

    fn set_state(&mut self, write: Write, request: SetState) -> Reply<Session> {
        Box::pin(async move {
            let values = request.values()?;
            change(&write, request.session.clone(), move |views, access, moment| {
                decide::set_state(views, access, &request.session, &values, moment)
            })
            .await
        })
    }

    fn record_activity(&mut self, write: Write, request: RecordActivity) -> Reply<Session> {
        Box::pin(async move {
            let activity = request.activity()?;
            change(&write, request.session.clone(), move |views, access, moment| {
                decide::record_activity(views, access, &request.session, &activity, moment)
            })
            .await
        })
    }

    fn fork(&mut self, write: Write, request: ForkSession) -> Reply<Session> {
        change(&write, request.id.clone(), move |views, access, moment| {
            decide::fork(views, access, &request, moment)
        })
    }

    fn archive(&mut self, write: Write, archive: ArchiveEntries) -> Reply<Session> {
        let (id, writer) = (archive.request.session.clone(), archive.summariser.clone());
        let summaries = self.summaries.clone();
        let committed = write.commit(
            move |views, access, moment| decide::archive(views, access, &archive, moment),
            outcome,
        );
        Box::pin(async move {
            let outcome = committed.await?;
            let (session, end) = (first(&outcome.events)?, first(decide::more_counts(&outcome))?);
            let reply = Session::written(id, write.access(), &outcome, 1)?;
            if let Some(writer) = writer {
                let _ = summaries.send(Summarise { write, writer, session, end }).await;
            }
            Ok(reply)
        })
    }

    fn restore(&mut self, write: Write, request: RestoreEntries) -> Reply<Restored> {
        let committed = write.commit(
            move |views, access, moment| decide::restore(views, access, &request, moment),
            outcome,
        );
        Box::pin(async move {
            let outcome = committed.await?;
            let session = first(&outcome.events)?;
            let range = decide::RestoredCounts::from_counts(decide::more_counts(&outcome))?;
            // A repeat under an idempotency key gives the entries of that time.
            let event = outcome.events.get(1).copied().unwrap_or(lineage::NOW);
            write
                .read(move |_, views, _| {
                    query::entries(views, session, event, range.first..range.end)
                })
                .await
        })
    }

    fn pop(&mut self, write: Write, request: PopEntries) -> Reply<Popped> {
        let id = request.session.clone();
        let committed = write.commit(
            move |views, access, moment| decide::pop(views, access, &request, moment),
            outcome,
        );
        Box::pin(async move {
            let outcome = committed.await?;
            let Session { entries: kept, revision, .. } =
                Session::written(id, write.access(), &outcome, 1)?;
            let (session, end) = (first(&outcome.events)?, first(decide::more_counts(&outcome))?);
            let event = outcome.events.get(1).copied().unwrap_or(lineage::NOW);
            let popped =
                write.read(move |_, views, _| query::entries(views, session, event, kept..end));
            Ok(Popped { entries: popped.await?.entries, revision })
        })
    }
}
