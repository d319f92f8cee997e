//! The receipts whose queries may repeat what is erased. A query is its caller's own words, so no
//! erasure can tell that it has to go. It can only name the likely ones.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use annal_events::event::{Outcome, Receipt};
use annal_events::{Event, EventId, Views};
use itertools::Itertools;

use crate::index::text::words_among;
use crate::references::{Candidates, Term};
use crate::session::message::Message;
use crate::session::view::ReceiptRow;
use crate::session::{receipt, search};
use crate::{Access, Result, memory, partition};

fn text_of(event: &Event) -> Option<String> {
    Some(match event {
        Event::ElementAdded(_, Some(body)) | Event::ElementUpdated(_, Some(body)) => {
            format!("{}\n{}", body.name, memory::searched_text(body))
        }
        Event::EntryAppended(it, Some(body)) if it.prompt_from.is_none() => {
            search::searched_text(&Message::read(&body.message).ok()?)
        }
        Event::FrameAdded(_, Some(body)) => body.content.clone(),
        Event::ExcerptAdded(_, Some(body)) => body.lines.join("\n"),
        Event::PatternAdded(_, Some(body)) | Event::PatternUpdated(_, Some(body)) => {
            body.trigger.clone()
        }
        Event::ContextBuilt(_, Some(receipt)) => receipt.query.clone()?,
        _ => return None,
    })
}

/// Those of the request's own partition. What has no project is served in all, so then it is those
/// of every project that the caller may read, but never a user's.
pub(super) fn find(
    views: &Views<'_>,
    access: &Access,
    payloads: &BTreeSet<EventId>,
) -> Result<Vec<EventId>> {
    let mut texts = Vec::new();
    for position in payloads.iter().map(|event| event.position()).dedup() {
        let record = views.log().record(position)?;
        let erased = record.events().filter(|(id, _)| payloads.contains(id));
        texts.extend(erased.filter_map(|(_, event)| text_of(event)));
    }
    let (shared_words, mut found) = (words_among(&texts), Vec::new());
    let (own, mut words) = (access.partition(), BTreeSet::new());
    texts.iter().for_each(|text| Term::words(own, text, false, &mut words));
    for row in Candidates::with(words).receipts(views, u64::MAX)? {
        let ReceiptRow { event, partition } = row?;
        let partition = partition.as_deref();
        let is_shared = || partition::user(partition).is_none() && access.may_read(partition);
        if (partition == own || own.is_none() && is_shared())
            && !payloads.contains(&event)
            && let Some(Receipt { query: Some(query), .. }) = views.log().payload(event)?
        {
            found.push(Reverse((shared_words(&query), event)));
        }
    }
    found.sort_unstable();
    Ok(found
        .into_iter()
        .filter_map(|Reverse((words, event))| (words > 0).then_some(event))
        .collect())
}

/// The ids of the receipts that an erasure's outcome names.
pub(in crate::workflows) fn receipt_ids(
    views: &Views<'_>,
    outcome: &Outcome,
) -> Result<Vec<String>> {
    outcome.events.iter().map(|&event| Ok(receipt::read(views, event)?.0.to_string())).collect()
}
