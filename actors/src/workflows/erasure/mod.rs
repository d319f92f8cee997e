//! What every erasure shares: the payloads that go with those that were asked for.

pub(crate) mod session;

use std::collections::BTreeSet;

use annal_events::event::{Erasure, Outcome};
use annal_events::{Event, EventId, Views};

use crate::command::Decision;
use crate::{Access, Result, idempotency};

/// Those that still have a payload.
fn present(views: &Views<'_>, events: BTreeSet<EventId>) -> Result<BTreeSet<EventId>> {
    let mut present = BTreeSet::new();
    for event in events {
        present.extend(views.log().has_payload(event)?.then_some(event));
    }
    Ok(present)
}

/// Logs `what`, and drops these payloads with their summaries, and with every hash that could
/// confirm a guess at them: of the contexts that held them, and of the keyed requests about them.
pub(crate) fn decide(
    views: &Views<'_>,
    access: &Access,
    what: Event,
    doomed: BTreeSet<EventId>,
) -> Result<Decision> {
    let mut doomed = present(views, doomed)?;
    let seals = session::follow_erasure(views, &mut doomed)?;
    let mut all = &doomed | &seals;
    for &event in &doomed {
        all.extend(idempotency::requests_about(views, event)?);
    }
    let events = Vec::from_iter(present(views, all)?);
    let counts = vec![events.len() as u64, seals.len() as u64];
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
