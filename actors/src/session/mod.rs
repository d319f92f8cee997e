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
pub(crate) use query::seals_of_contexts_with;
pub use query::{Session, Transcript, count_sessions_and_receipts, export, preview, show};
pub use request::{AppendEntries, BuildContext};
pub(crate) use view::VIEW;

use crate::command::{Stamped, commands, unpack};
use crate::limits::check_name;
use crate::{Access, Result, Services};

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

    /// The context is chosen from a snapshot, so that no writer waits for it.
    async fn build_context(self, ticket: Stamped, request: BuildContext) -> Result<Context> {
        let (access, asked) = (ticket.access().clone(), request.clone());
        let choose = move |services: &Services| {
            let store = services.journal.store();
            store.read(|views| {
                select::choose(views, &access, &asked, &*services.tokenizer, store.now())
            })
        };
        // A repeat under an idempotency key is answered even if it could not be built now.
        let chosen = match self.services.prepare(usize::MAX, choose).await {
            Err(error) if !ticket.is_keyed() => return Err(error),
            chosen => chosen,
        };
        let (tokenizer, id) = (self.services.tokenizer.clone(), uuid::Uuid::now_v7());
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            let (views, moment) = (txn.views(), txn.moment());
            let mut chosen = chosen.clone()?;
            if !decide::is_intact(views, &chosen.receipt)? {
                chosen = select::choose(views, access, &request, &*tokenizer, moment.now)?;
            }
            Ok(decide::record(access, id, chosen, moment))
        };
        let reply = |views: &Views<'_>, outcome: &Outcome| {
            let [event] = unpack(&outcome.events)?;
            query::replay(views, event)
        };
        self.services.commit(ticket, decide, reply).await
    }
}
