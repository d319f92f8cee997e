//! Summaries of archived entries, which a writer makes through the queue. Each is made from the
//! one before it and the entries since, so the latest covers all that is archived.

use annal_events::Views;
use annal_events::event::{JobSpec, Span, Task};
use serde::Serialize;

use super::Workflows;
use crate::command::{Reply, Write};
use crate::context::quote;
use crate::queue::{self, JobOptions, Planned};
use crate::session::history::History;
use crate::session::{Summarise, query};
use crate::tokenizer::cut;
use crate::{Material, Providers, Result, Tokenizer};

const SYSTEM: &str =
    "You keep the notes of a long conversation between a user, an assistant and its tools.";
const INSTRUCTION: &str = "Summarise what follows for the assistant, who can no longer see it. Keep requests, decisions, identifiers, results and whatever is still open. Be brief.";
/// What a provider that counts no tokens is shown.
const LOCAL_TOKENS: u64 = 16_000;
/// Every entry that is shown gets at least this many tokens. Older ones beyond that are left out.
const LEAST_TOKENS: u64 = 32;

#[derive(Serialize)]
pub(crate) struct EnqueueSummary(pub JobSpec);

/// The job that summarises what was archived, unless nothing was.
pub(super) fn job(archived: &Summarise, providers: &Providers) -> Result<Option<EnqueueSummary>> {
    let &Summarise { ref write, ref writer, session, end } = archived;
    let settings = write.store().read(|views| query::state(views, session))?.settings;
    let entries = settings.first.unwrap_or(end).max(settings.cleared)..end;
    let spec = JobSpec {
        writer: writer.id.clone(),
        provider: writer.provider_among(providers)?.0.into(),
        system: SYSTEM.into(),
        instruction: INSTRUCTION.into(),
        task: Task::Summary(Span { session, entries: entries.clone() }),
    };
    Ok((!entries.is_empty()).then_some(EnqueueSummary(spec)))
}

impl Workflows {
    /// How long its material is becomes known only when it runs, so it reserves a whole call.
    pub(super) fn enqueue_summary(
        &mut self,
        write: Write,
        EnqueueSummary(spec): EnqueueSummary,
    ) -> Reply<()> {
        let provider =
            self.planning.providers.get(&spec.provider).filter(|provider| !provider.is_local);
        let (tokens, output) = provider.map_or((0, 0), |provider| provider.limits.per_call());
        let plan = [Planned { spec, tokens, after: Vec::new() }];
        write.transact(
            move |txn, access| queue::enqueue(txn, access, &plan, output, JobOptions::default()),
            |_, _| Ok(()),
        )
    }
}

/// `room` is in tokens, unless the provider counts none.
pub(crate) fn gather(
    views: &Views<'_>,
    span: &Span,
    tokenizer: &dyn Tokenizer,
    room: Option<u64>,
) -> Result<Material> {
    let (state, room) = (query::state(views, span.session)?, room.unwrap_or(LOCAL_TOKENS));
    let earlier = query::latest_summary(views, span.session, &state, u64::MAX)?;
    let start = earlier.as_ref().map_or(span.entries.start, |(_, covered, _)| covered.end);
    if start >= span.entries.end
        || span.entries.end > state.entries
        || span.entries.start < state.settings.cleared
        || !views.log().has_payload(span.session)?
    {
        return Ok(Material::Needless);
    }
    let mut text = earlier.as_ref().map_or(String::new(), |(.., body)| {
        format!("Summary so far: {}\n\n", cut(tokenizer, &body.content, room / 4))
    });
    let (history, room) =
        (History::of(views, Some(span.session))?, room.saturating_sub(tokenizer.count(&text)));
    let shown =
        start.max(span.entries.end.saturating_sub((room / LEAST_TOKENS).max(1)))..span.entries.end;
    let (mut left, mut is_cut) = (room, shown.start > start);
    for index in shown.clone() {
        let entry = history.pass(index)?;
        let whole = if entry.is_prompt { continue } else { quote(&entry) };
        // What a short entry does not use of its share goes to those after it.
        let part = cut(tokenizer, &whole, (left / (shown.end - index)).saturating_sub(2));
        is_cut |= part.len() < whole.len();
        left = left.saturating_sub(tokenizer.count(part) + 1);
        text = text + part + "\n";
    }
    Ok(Material::Ready {
        text,
        children: None,
        sources: earlier.into_iter().map(|(event, ..)| event).collect(),
        is_cut,
    })
}
