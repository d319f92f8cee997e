//! The `SessionContext` actor: conversations, the contexts built from them, and their receipts.

mod decide;
mod entry;
pub(crate) mod failures;
pub(crate) mod history;
pub(crate) mod message;
pub(crate) mod overview;
pub(crate) mod query;
pub(crate) mod receipt;
mod request;
pub(crate) mod state;
pub(crate) mod tokens;
pub(crate) mod tools;
pub(crate) mod view;

use annal_events::event::Outcome;
use annal_events::{EventId, Moment, Transaction, Views};
pub use entry::check_message;
pub use overview::{Build, SessionSummary, summarise};
pub(crate) use query::subject_of;
pub use query::{
    Restored, Session, SessionEntry, SessionPage, count_sessions_and_receipts, definitions, list,
    prompt_changes, restore,
};
pub use request::{
    AppendEntries, Archive, CompactSession, EraseSession, ForkSession, ImportEntries, ListSessions,
    Reinstate, SetGoals, SetTools,
};
pub use state::{RecordActivity, SetState};
pub use tools::check_tools;
pub(crate) use view::VIEW;

use crate::command::{Decision, Stamped, commands, unpack};
use crate::context::{Compose, Context};
use crate::workflows::finish::{self, EnqueueSummary, FinishSummary};
use crate::workflows::{erasure, summary};
use crate::{Access, Command, Erased, Result, Services, Ticket, Writer};

/// A compaction keeps this many of the newest entries, as long as they leave some room to grow.
pub(crate) const NEWEST: u64 = 10;

#[derive(Clone)]
pub(crate) struct SessionContext {
    pub services: Services,
}

impl actix::Actor for SessionContext {
    type Context = actix::Context<Self>;
}

commands!(SessionContext at session {
    AppendEntries => append_entries -> Session,
    ImportEntries => import_entries -> Session,
    SetGoals => set_goals -> Session,
    SetTools => set_tools -> Session,
    SetState => set_state -> Session,
    RecordActivity => record_activity -> Session,
    ForkSession => fork_session -> Session,
    Archive => compact_session -> Session,
    Reinstate => reinstate -> Restored,
    EraseSession => erase_session -> Erased,
    Compose => build_context -> Context,
    FinishSummary => finish_summary -> (),
});

impl SessionContext {
    pub(crate) fn new(services: Services) -> Self {
        Self { services }
    }

    async fn commit(
        &self,
        ticket: Stamped,
        decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
    ) -> Result<Outcome> {
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide(txn.views(), access, txn.moment())
        };
        self.services.commit(ticket, decide, |_, outcome| Ok(outcome.clone())).await
    }

    /// Commits a change to the session of this id, and replies with it as that left it.
    async fn change(
        &self,
        ticket: Stamped,
        id: String,
        decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
    ) -> Result<Session> {
        let access = ticket.access().clone();
        Session::written(id, &access, &self.commit(ticket, decide).await?)
    }

    async fn append_entries(self, ticket: Stamped, request: AppendEntries) -> Result<Session> {
        self.import_entries(ticket, ImportEntries { request, ..ImportEntries::default() }).await
    }

    async fn import_entries(self, ticket: Stamped, chunk: ImportEntries) -> Result<Session> {
        let ImportEntries { mut request, continues, prompt_changes, .. } = chunk;
        let messages = std::mem::take(&mut request.messages);
        let size = messages.iter().map(|message| message.as_str().len()).sum();
        let prepare = move |services: &Services| {
            entry::prepare_all(messages, &prompt_changes, &*services.tokenizer)
        };
        let entries = self.services.prepare(size, prepare).await?;
        self.change(ticket, request.session.clone(), move |views, access, moment| {
            decide::append(views, access, &request, &entries, continues, moment)
        })
        .await
    }

    async fn set_goals(self, ticket: Stamped, request: SetGoals) -> Result<Session> {
        request.check()?;
        self.change(ticket, request.session.clone(), move |views, access, moment| {
            decide::set_goals(views, access, &request, moment)
        })
        .await
    }

    async fn set_tools(self, ticket: Stamped, request: SetTools) -> Result<Session> {
        self.change(ticket, request.session.clone(), move |views, access, moment| {
            decide::set_tools(views, access, &request, moment)
        })
        .await
    }

    async fn set_state(self, ticket: Stamped, request: SetState) -> Result<Session> {
        let values = request.values()?;
        self.change(ticket, request.session.clone(), move |views, access, moment| {
            decide::set_state(views, access, &request.session, &values, moment)
        })
        .await
    }

    async fn record_activity(self, ticket: Stamped, request: RecordActivity) -> Result<Session> {
        let activity = request.activity()?;
        self.change(ticket, request.session.clone(), move |views, access, moment| {
            decide::record_activity(views, access, &request.session, &activity, moment)
        })
        .await
    }

    async fn fork_session(self, ticket: Stamped, request: ForkSession) -> Result<Session> {
        self.change(ticket, request.id.clone(), move |views, access, moment| {
            decide::fork(views, access, &request, moment)
        })
        .await
    }

    async fn compact_session(self, ticket: Stamped, archive: Archive) -> Result<Session> {
        let (id, writer) = (archive.request.session.clone(), archive.summariser.clone());
        let follow_up = ticket.unkeyed();
        let outcome = self
            .commit(ticket, move |views, access, moment| {
                decide::archive(views, access, &archive, moment)
            })
            .await?;
        let ([subject], [_, _, before]) = (unpack(&outcome.events)?, unpack(&outcome.counts)?);
        let session = Session::written(id, &follow_up.access, &outcome)?;
        self.ask_for_summary(follow_up, writer, subject, before).await;
        Ok(session)
    }

    async fn reinstate(self, ticket: Stamped, request: Reinstate) -> Result<Restored> {
        let outcome = self
            .commit(ticket, move |views, access, moment| {
                decide::reinstate(views, access, &request, moment)
            })
            .await?;
        let ([session], [_, _, first, end]) = (unpack(&outcome.events)?, unpack(&outcome.counts)?);
        let read = move |services: &Services| {
            services.journal.store().read(|views| query::entries(views, session, first..end))
        };
        self.services.prepare(usize::MAX, read).await
    }

    async fn erase_session(self, ticket: Stamped, request: EraseSession) -> Result<Erased> {
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            erasure::session::decide(txn.views(), access, &request)
        };
        self.services.commit(ticket, decide, |_, outcome| Erased::from_outcome(outcome)).await
    }

    async fn finish_summary(self, ticket: Stamped, finish: FinishSummary) -> Result<()> {
        let decide =
            move |txn: &mut Transaction<'_>, _: &Access| finish::summary(txn.views(), &finish);
        self.services.commit(ticket, decide, |_, _| Ok(())).await
    }

    /// Queues a summary of the entries before `end`. Nothing depends on it, so a failure is only logged.
    pub(crate) async fn ask_for_summary(
        &self,
        ticket: Ticket,
        writer: Option<Writer>,
        session: EventId,
        end: u64,
    ) {
        let Some(writer) = writer else { return };
        let ask = async {
            let state = self.services.journal.store().read(|views| query::state(views, session))?;
            match summary::job(
                session,
                &state,
                end,
                &writer.id,
                self.services.provider_of(&writer)?.0,
            ) {
                Some(spec) => EnqueueSummary(spec).send(self.services.actors()?, ticket).await,
                None => Ok(()),
            }
        };
        if let Err(error) = ask.await {
            tracing::warn!(%error, "the archived entries get no summary");
        }
    }
}
