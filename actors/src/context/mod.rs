//! Building a context: recall, select, layout, receipt.

mod audit;
mod decide;
mod layout;
mod recall;
mod replay;
mod reply;
mod request;
mod select;
mod tokens;
mod transcript;
mod tree;

use std::sync::Arc;

use annal_events::event::Outcome;
use annal_events::{Transaction, Views};
pub use audit::{ContextDiff, ListReceipts, ReceiptPage, ReceiptSummary, compare, receipts};
pub(crate) use layout::quote;
pub use replay::{preview, show};
pub use reply::{Context, ContextItem, ItemKind};
pub use request::{BuildContext, Compose, TreeOptions};
pub(crate) use tokens::Counts;
pub use transcript::{Transcript, export};
pub(crate) use tree::Trees;
pub use tree::{ContextNode, ContextTree, NodeType, tree};

use crate::command::{Stamped, unpack};
use crate::session::SessionContext;
use crate::session::view::{self, VIEW};
use crate::{Access, ErrorCode, Result};

impl SessionContext {
    /// The context is chosen from a snapshot, so that no writer waits for it. If that is outdated
    /// by the time its receipt is logged, it is chosen again.
    pub(crate) async fn build_context(self, ticket: Stamped, request: Compose) -> Result<Context> {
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
                (!is_ours).then(|| replay::replay(views, event)).transpose()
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
