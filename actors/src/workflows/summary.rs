//! Summaries of archived entries, which a writer makes through the queue. Each is made from the
//! one before it and the entries since, so the latest covers all that is archived.

use annal_events::event::{JobSpec, Span, Task};
use annal_events::{EventId, Views};

use crate::context::quote;
use crate::session::history::History;
use crate::session::query;
use crate::session::view::State;
use crate::tokenizer::cut;
use crate::{Material, Result, Tokenizer};

const SYSTEM: &str =
    "You keep the notes of a long conversation between a user, an assistant and its tools.";
const INSTRUCTION: &str = "Summarise what follows for the assistant, who can no longer see it. Keep requests, decisions, identifiers, results and whatever is still open. Be brief.";
/// What a provider that counts no tokens is shown.
const LOCAL_TOKENS: u64 = 16_000;
/// Every entry that is shown gets at least this many tokens. Older ones beyond that are left out.
const LEAST_TOKENS: u64 = 32;

/// The job that summarises the entries before `end`, unless there are none.
pub(crate) fn job(
    session: EventId,
    state: &State,
    end: u64,
    writer: &str,
    provider: &str,
) -> Option<JobSpec> {
    let entries = state.settings.first?.max(state.settings.cleared)..end;
    (!entries.is_empty()).then(|| JobSpec {
        writer: writer.into(),
        provider: provider.into(),
        system: SYSTEM.into(),
        instruction: INSTRUCTION.into(),
        task: Task::Summary(Span { session, entries }),
    })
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
