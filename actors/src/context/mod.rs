//! The `ContextBuilder` actor: what a model should see on one call, and its receipt.
//!
//! A build recalls what bears on the request, selects what fits, lays that out in a provider's
//! form, and logs a receipt. It chooses from a snapshot, so that no writer waits for it.

mod audit;
mod calls;
mod code;
mod decide;
mod inject;
mod layout;
mod losses;
mod recall;
mod replay;
mod reply;
mod request;
mod select;
mod tokens;
mod transcript;
mod tree;
mod why_not;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use annal_events::event::Outcome;
use annal_events::{Journal, Views};
pub(crate) use audit::summary;
pub use audit::{ContextDiff, ListReceipts, ReceiptPage, ReceiptSummary, compare, receipts};
pub use calls::show_call;
pub use code::{CodeResults, Excerpt, SearchCode};
pub(crate) use inject::without_contexts;
pub use inject::{Inject, Injection, Occasion, without_injections};
pub(crate) use layout::quote;
pub(crate) use replay::find as find_receipt;
pub use replay::{show, show_at};
pub use reply::{Context, ContextItem, ItemKind};
pub use request::{BuildContext, BuildRequest, TreeOptions};
use tokio::sync::oneshot;
pub use transcript::{Transcript, export};
pub use tree::{ContextNode, ContextTree, NodeType};
pub use why_not::{Absence, WhyNot, why_not};

use crate::calls::{Call, RecordCall};
use crate::command::{Reply, Write, blocking, commands, first};
use crate::index::code::CodeIndex;
use crate::index::{Index, Indexer};
use crate::session::Summarise;
use crate::session::view::{self, VIEW};
use crate::{Error, ErrorCode, Result, Tokenizer};

/// How often a context is chosen before the build gives way to erasures and other processes.
const MAX_ATTEMPTS: usize = 32;

pub struct ContextBuilder {
    journal: Journal,
    pub(crate) selector: Arc<Selector>,
    /// By project, user and session, the end of the newest build that is under way.
    newest_builds: HashMap<([Option<String>; 2], String), oneshot::Receiver<()>>,
    /// Is told of what a compaction has archived.
    summaries: actix::Recipient<Summarise>,
}

/// The builder's indexes and caches. A dry run uses them too, and passes no mailbox.
pub struct Selector {
    tokenizer: Arc<dyn Tokenizer>,
    memory_index: Arc<Index>,
    frame_index: Arc<Index>,
    entry_index: Arc<Index>,
    code_index: CodeIndex,
    /// How long a search goes on indexing files before it answers.
    code_deadline: Duration,
    indexer: actix::Addr<Indexer>,
    token_counts: tokens::TokenCache,
    trees: tree::TreeCache,
}

commands!(ContextBuilder {
    "build_context": BuildRequest => Context = Self::build; BuildRequest::digest_without_site,
    "inject": Inject => Option<Injection> = |own, write, request| Box::pin(inject::run(write, own.selector.clone(), request)),
    "record_call": RecordCall => Call = |own, write, call| calls::record(write, own.selector.tokenizer.clone(), call),
});

impl ContextBuilder {
    pub(crate) fn new(
        journal: Journal,
        tokenizer: Arc<dyn Tokenizer>,
        [memory_index, frame_index, entry_index]: [Arc<Index>; 3],
        indexer: actix::Addr<Indexer>,
        code_deadline: Duration,
        summaries: actix::Recipient<Summarise>,
    ) -> Self {
        let selector = Arc::new(Selector {
            tokenizer,
            memory_index,
            frame_index,
            entry_index,
            code_index: CodeIndex::new(journal.store().dir().into()),
            code_deadline,
            indexer,
            token_counts: tokens::TokenCache::default(),
            trees: tree::TreeCache::default(),
        });
        Self { journal, selector, newest_builds: HashMap::new(), summaries }
    }

    /// Each request of a session extends the one before, so its builds run in the order they came.
    fn build(&mut self, write: Write, request: BuildRequest) -> Reply<Context> {
        self.newest_builds
            .retain(|_, end| end.try_recv() == Err(oneshot::error::TryRecvError::Empty));
        let (running, end) = oneshot::channel();
        let owner =
            [write.access().project(), write.access().user()].map(|it| it.map(str::to_owned));
        let session = request.request.session.clone();
        let earlier = session.and_then(|session| self.newest_builds.insert((owner, session), end));
        let (selector, summaries) = (self.selector.clone(), self.summaries.clone());
        Box::pin(async move {
            let (_running, request) = (running, Arc::new(request));
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            for _ in 0..MAX_ATTEMPTS {
                if let Some(built) = attempt(&write, &selector, &request, &summaries).await? {
                    return Ok(built);
                }
            }
            let message = format!("the context changed while it was built, {MAX_ATTEMPTS} times");
            Err(Error::new(ErrorCode::Busy, message)
                .with_hint("try again, and build one session in one process at a time"))
        })
    }
}

/// Chooses a context and logs its receipt. None if the choice is outdated by then.
async fn attempt(
    write: &Write,
    selector: &Arc<Selector>,
    request: &Arc<BuildRequest>,
    summaries: &actix::Recipient<Summarise>,
) -> Result<Option<Context>> {
    let (selector, asked, reader) = (selector.clone(), request.clone(), write.clone());
    let chosen =
        match blocking(move || selector.choose(reader.store(), reader.access(), &asked)).await {
            // A repeat under an idempotency key is answered even if it could not be built now.
            Err(error) if !write.is_keyed() => return Err(error),
            chosen => Arc::new(chosen),
        };
    let (id, offered) = (uuid::Uuid::now_v7(), chosen.clone());
    let asked = request.clone();
    let first_reply = move |views: &Views<'_>, outcome: &Outcome| {
        let event = first(&outcome.events)?;
        let receipt_row = views.table(&VIEW)?.get::<view::ReceiptRow>(&view::by_receipt(id))?;
        let is_ours = receipt_row.is_some_and(|receipt_row| receipt_row.event == event);
        (!is_ours).then(|| replay::replay(views, event)).transpose()
    };
    let recorded = write.commit(
        move |views, access, moment| {
            let chosen = offered.as_ref().as_ref().map_err(Clone::clone)?;
            decide::record(views, access, id, chosen, &asked, moment)
        },
        first_reply,
    );
    match recorded.await {
        Ok(None) => {}
        Err(error) if error.code() == ErrorCode::Conflict && chosen.is_ok() => return Ok(None),
        first_reply => return first_reply,
    }
    let select::BuiltContext { mut context, receipt, has_compacted, .. } =
        Arc::unwrap_or_clone(chosen)?;
    if let Some((session, writer)) = receipt.session.zip(request.summariser.clone())
        && has_compacted
    {
        let (write, end) = (write.clone(), receipt.window.start);
        let _ = summaries.send(Summarise { write, writer, session, end }).await;
    }
    context.receipt = Some(id.to_string());
    Ok(Some(context))
}
