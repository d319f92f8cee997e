//! The `SessionContext` actor: conversations, the contexts built from them, and their receipts.

mod audit;
mod context;
mod decide;
mod entry;
mod erase;
mod failures;
mod history;
mod layout;
mod overview;
mod query;
mod receipt;
mod request;
mod scales;
mod select;
mod summary;
mod tools;
mod tree;
mod view;

use std::sync::Arc;

use annal_events::event::Outcome;
use annal_events::{EventId, Moment, Transaction, Views};
pub use audit::{ContextDiff, ListReceipts, ReceiptPage, ReceiptSummary, compare, receipts};
pub use context::{Context, ContextItem, ItemKind};
pub use entry::check_message;
pub(crate) use erase::follow_erasure;
pub use overview::{Build, SessionSummary, summarise};
pub use query::{
    Restored, Session, SessionEntry, SessionPage, Transcript, count_sessions_and_receipts,
    definitions, export, list, prompt_changes, restore,
};
pub(crate) use query::{id_of, subject_of};
pub use receipt::{preview, show};
pub(crate) use request::FinishSummary;
pub use request::{
    AppendEntries, Archive, BuildContext, CompactSession, Compose, EraseSession, ForkSession,
    ImportEntries, ListSessions, Reinstate, SetGoals, SetTools,
};
pub(crate) use scales::Counts;
pub(crate) use summary::gather;
pub use tools::check_tools;
pub use tree::{ContextNode, ContextTree, NodeType, RecordActivity, SetState, TreeOptions, tree};
pub(crate) use tree::{Trees, VIEW as STATES};
pub(crate) use view::VIEW;

use crate::command::{Decision, Stamped, commands, unpack};
use crate::queue::EnqueueSummary;
use crate::{Access, Command, Erased, ErrorCode, Result, Services, Ticket, Writer};

#[derive(Clone)]
pub(crate) struct SessionContext {
    services: Services,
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
            erase::decide(txn.views(), access, &request)
        };
        self.services.commit(ticket, decide, |_, outcome| Erased::from_outcome(outcome)).await
    }

    async fn finish_summary(self, ticket: Stamped, finish: FinishSummary) -> Result<()> {
        let decide = move |txn: &mut Transaction<'_>, _: &Access| {
            decide::finish_summary(txn.views(), &finish)
        };
        self.services.commit(ticket, decide, |_, _| Ok(())).await
    }

    /// Queues a summary of the entries before `end`. Nothing depends on it, so a failure is only logged.
    async fn ask_for_summary(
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

    /// The context is chosen from a snapshot, so that no writer waits for it. If that is outdated
    /// by the time its receipt is logged, it is chosen again.
    async fn build_context(self, ticket: Stamped, request: Compose) -> Result<Context> {
        let request = Arc::new(request);
        loop {
            let (access, asked) = (ticket.access().clone(), request.clone());
            // A repeat under an idempotency key is answered even if it could not be built now.
            let chosen = match self
                .services
                .prepare(usize::MAX, move |services| select::choose(services, &access, &asked))
                .await
            {
                Err(error) if !ticket.is_keyed() => return Err(error),
                chosen => Arc::new(chosen),
            };
            let (id, offered) = (uuid::Uuid::now_v7(), chosen.clone());
            let decide = move |txn: &mut Transaction<'_>, access: &Access| {
                decide::record(
                    txn.views(),
                    access,
                    id,
                    offered.as_ref().as_ref().map_err(Clone::clone)?,
                    txn.moment(),
                )
            };
            let first_reply = move |views: &Views<'_>, outcome: &Outcome| {
                let [event] = unpack(&outcome.events)?;
                let filed = views.table(&VIEW)?.get::<view::Filing>(&view::by_receipt(id))?;
                let is_ours = filed.is_some_and(|filed| filed.event == event);
                (!is_ours).then(|| receipt::replay(views, event)).transpose()
            };
            match self.services.commit(ticket.clone(), decide, first_reply).await {
                Err(error) if error.code() == ErrorCode::Conflict => continue,
                replayed => {
                    if let Some(context) = replayed? {
                        return Ok(context);
                    }
                }
            }
            let select::Chosen { mut context, receipt, has_compacted, .. } =
                Arc::unwrap_or_clone(chosen)?;
            if let Some(session) = receipt.session.filter(|_| has_compacted) {
                self.ask_for_summary(
                    ticket.unkeyed(),
                    request.summariser.clone(),
                    session,
                    receipt.window.start,
                )
                .await;
            }
            context.receipt = Some(id.to_string());
            return Ok(context);
        }
    }
}
