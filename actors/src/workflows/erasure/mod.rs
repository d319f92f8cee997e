//! Erasure: taking text out of a log that may only grow.
//!
//! An event has a header, which stays, and a payload, which holds all that a user typed. The chain
//! covers only a salted hash of each payload, so one can be dropped and the log still verifies.
//! An erasure logs what it is about, and lists the payloads to drop in that same commit. Views fold
//! it like any event, and are then as if the text had never been there.
//!
//! More goes than was asked for: what was made from the text (summaries, folders' frames), and any
//! hash that could confirm a guess at it (of contexts that held it, and of keyed requests about it).
//! Receipts stay, and replay with a gap. The bytes leave the file at the next purge.

pub(crate) mod session;

use std::collections::BTreeSet;

use annal_events::event::{ErasedExcerpts, Erasure, Outcome, Subject};
use annal_events::{Event, EventId, Views};

use crate::command::Decision;
use crate::memory::{self, RemoveElement};
use crate::{Access, Erased, Result, frames, idempotency};

/// Forgets or erases an element. Either way the outcome counts the revision that this is.
pub(super) fn element(
    views: &Views<'_>,
    access: &Access,
    removal: &RemoveElement,
) -> Result<Decision> {
    let found = memory::removable(views, access, removal)?;
    let (subject, forgetting) = (found.subject, memory::forget(found));
    if !removal.erase {
        return Ok(forgetting);
    }
    let revisions = memory::events_of(views, subject)?.into_iter().collect();
    let erasure = decide(views, access, Event::ElementErased(Subject { subject }), revisions)?;
    Ok(Decision { outcome: forgetting.outcome, ..erasure })
}

/// Erases the frame or the excerpt with this id.
pub(super) fn frame(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    if let Some(excerpt) = frames::excerpt::find(views, access.project(), id)? {
        let excerpts = frames::excerpt::to_erase(views, access.project(), excerpt)?;
        let payloads = excerpts.iter().copied().collect();
        return decide(views, access, Event::ExcerptsErased(ErasedExcerpts { excerpts }), payloads);
    }
    let erased = frames::to_erase(views, access, id)?;
    let payloads = erased.frames.iter().copied().collect();
    decide(views, access, Event::FramesErased(erased), payloads)
}

/// Those that still have a payload.
fn present(views: &Views<'_>, events: BTreeSet<EventId>) -> Result<BTreeSet<EventId>> {
    let mut present = BTreeSet::new();
    for event in events {
        present.extend(views.log().has_payload(event)?.then_some(event));
    }
    Ok(present)
}

/// Logs `what`, and drops these payloads with all that goes with them.
fn decide(
    views: &Views<'_>,
    access: &Access,
    what: Event,
    payloads: BTreeSet<EventId>,
) -> Result<Decision> {
    let mut payloads = present(views, payloads)?;
    let seals = session::follow_erasure(views, &mut payloads)?;
    let mut all = &payloads | &seals;
    for &event in &payloads {
        all.extend(idempotency::requests_about(views, event)?);
    }
    let events = Vec::from_iter(present(views, all)?);
    let counts = Erased { payloads: events.len() as u64, receipts: seals.len() as u64 }.as_counts();
    Ok(Decision {
        project: access.project().map(str::to_owned),
        events: if events.is_empty() {
            Vec::new()
        } else {
            vec![what, Event::PayloadsErased(Erasure { events })]
        },
        outcome: Outcome { events: Vec::new(), counts },
        about: Vec::new(),
    })
}
