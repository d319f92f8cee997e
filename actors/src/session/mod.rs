//! The `SessionContext` actor: conversations, built contexts and their receipts.

mod context;
mod decide;
mod layout;
mod message;
mod query;
mod request;
mod select;
mod view;

use annal_events::event::Outcome;
use annal_events::{Transaction, Views};

pub use context::{Context, ContextItem, ItemKind};
pub use message::check_message;
pub use query::{Session, Transcript, count_sessions_and_receipts, export, preview, show};
pub(crate) use query::{seals_of_contexts_with, subject_of};
pub use request::{AppendEntries, BuildContext};
pub(crate) use view::VIEW;

use crate::command::{Stamped, commands, unpack};
use crate::limits::check_name;
use crate::{Access, ErrorCode, Result, Services};

#[derive(Clone)]
pub(crate) struct SessionContext {
    services: Services,
}

impl actix::Actor for SessionContext {
    type Context = actix::Context<Self>;
}

commands!(SessionContext at session {
    AppendEntries => append_entries -> Session,
    BuildContext => build_context -> Context,
});

impl SessionContext {
    pub(crate) fn new(services: Services) -> Self {
        Self { services }
    }

    async fn append_entries(self, ticket: Stamped, mut request: AppendEntries) -> Result<Session> {
        check_name("the session's id", &request.session)?;
        let messages = std::mem::take(&mut request.messages);
        let size = messages.iter().map(|message| message.as_str().len()).sum();
        let prepare =
            move |services: &Services| message::prepare_all(messages, &*services.tokenizer);
        let entries = self.services.prepare(size, prepare).await?;
        let (id, project_id) =
            (request.session.clone(), ticket.access().project().map(str::to_owned));
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::append(txn.views(), access, &request, &entries, txn.moment())
        };
        let reply = move |_: &Views<'_>, outcome: &Outcome| {
            let [entries] = unpack(&outcome.counts)?;
            Ok(Session { id: id.clone(), project_id: project_id.clone(), entries })
        };
        self.services.commit(ticket, decide, reply).await
    }

    /// The context is chosen from a snapshot, so that no writer waits for it. If part of it is
    /// erased before its receipt is logged, it is chosen again.
    async fn build_context(self, ticket: Stamped, request: BuildContext) -> Result<Context> {
        loop {
            let (access, asked) = (ticket.access().clone(), request.clone());
            let choose = move |services: &Services| {
                select::choose(services, &access, &asked, |_, chosen| Ok(chosen))
            };
            // A repeat under an idempotency key is answered even if it could not be built now.
            let chosen = match self.services.prepare(usize::MAX, choose).await {
                Err(error) if !ticket.is_keyed() => return Err(error),
                chosen => chosen,
            };
            let id = uuid::Uuid::now_v7();
            let decide = move |txn: &mut Transaction<'_>, access: &Access| {
                decide::record(txn.views(), access, id, chosen.clone()?, txn.moment())
            };
            let reply = |views: &Views<'_>, outcome: &Outcome| {
                let [event] = unpack(&outcome.events)?;
                query::replay(views, event)
            };
            match self.services.commit(ticket.clone(), decide, reply).await {
                Err(error) if error.code() == ErrorCode::Conflict => {}
                built => return built,
            }
        }
    }
}
