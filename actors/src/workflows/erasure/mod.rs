//! Erasure: taking text out of a log that may only grow.
//!
//! An event has a header, which stays, and a payload, which holds all that a user typed. The chain
//! covers only a salted hash of each payload, so one can be dropped and the log still verifies.
//! An erasure logs what it is about, and lists the payloads to drop in that same commit. Views fold
//! it like any event, and are then as if the text had never been there.
//!
//! More goes than was asked for: what was made from the text (summaries, learned memories, folders' frames), and any
//! hash that could confirm a guess at it (of contexts that held it, and of keyed requests about it).
//! Receipts stay, and replay with a gap. The bytes leave the file at the next purge.
//!
//! `owner` erases a whole user or project, and `retention` whatever has grown too old.

mod echoes;
pub(super) mod owner;
mod request;
pub(super) mod retention;
pub(super) mod session;

use std::collections::BTreeSet;

use annal_events::event::{DroppedWindows, ErasedExcerpts, Erasure, InNamespace, Outcome, Subject};
use annal_events::{Event, EventId, Views};
pub(super) use echoes::receipt_ids;
pub use request::{
    EraseCall, EraseJobErrors, EraseNamespace, EraseOwner, ErasePattern, EraseReceipt, EraseTool,
    FinishErasures,
};

use crate::command::{Decision, first};
use crate::memory::{self, RemoveElement};
use crate::session::view::{self, VIEW};
use crate::{
    Access, Erased, Error, Hint, Result, calls, context, frames, idempotency, patterns, queue,
    state,
};

/// What is to go from one partition: the events that tell the views so, and the payloads.
#[derive(Default)]
struct Doomed {
    events: Vec<Event>,
    payloads: BTreeSet<EventId>,
}

impl Doomed {
    fn element(&mut self, views: &Views<'_>, subject: EventId) -> Result<()> {
        self.events.push(Event::ElementErased(Subject { subject }));
        self.payloads.extend(memory::events_of(views, subject)?);
        Ok(())
    }

    /// A session's next build starts a new window if it would have gone on from this receipt.
    fn receipt(&mut self, views: &Views<'_>, event: EventId) -> Result<()> {
        let record = views.log().record(event.position())?;
        if let Some(Event::ContextBuilt(built, Some(receipt))) = record.events.get(event.index())
            && let Some(session) = built.session
            && let window = view::window_of(session, record.project.as_deref(), receipt)
            && views.table(&VIEW)?.get(&window)? == Some(event)
        {
            self.events.push(Event::WindowsDropped(DroppedWindows { sessions: vec![session] }));
        }
        // The digest under its idempotency key covers its query.
        let keyed = record.events().filter(|(_, it)| matches!(it, Event::RequestKeyed(..)));
        self.payloads.extend(keyed.map(|(id, _)| id).chain([event]));
        Ok(())
    }

    fn namespace(&mut self, views: &Views<'_>, namespace: EventId) -> Result<()> {
        self.events.push(Event::NamespaceErased(InNamespace { namespace }));
        self.payloads.extend(state::events_of(views, namespace)?.into_iter().chain([namespace]));
        Ok(())
    }

    fn call(&mut self, views: &Views<'_>, call: EventId) -> Result<()> {
        self.payloads.extend(calls::payloads_of_call(views, call)?);
        Ok(())
    }

    /// Logs the events, and drops the payloads with all that goes with them.
    fn decide(mut self, views: &Views<'_>, partition: Option<&str>) -> Result<Decision> {
        for memory in session::learned_from(views, &self.payloads)? {
            self.element(views, memory)?;
        }
        for text in session::texts_of_calls(views, &self.payloads)? {
            // The gateway takes the user's turn for a build's query.
            if calls::of_receipt(views, text)?.is_empty() {
                self.payloads.insert(text);
            } else if views.log().project_at(text.position())?.as_deref() == partition {
                self.receipt(views, text)?;
            }
        }
        let Self { mut events, payloads } = self;
        let mut payloads = present(views, payloads)?;
        let seals = session::follow_erasure(views, &mut payloads)?;
        let mut all = &payloads | &seals;
        for &event in &payloads {
            all.extend(idempotency::requests_about(views, event)?);
        }
        let dropped = Vec::from_iter(present(views, all)?);
        let counts = vec![dropped.len() as u64, seals.len() as u64];
        match dropped.is_empty() {
            true => events.clear(),
            false => events.push(Event::PayloadsErased(Erasure { events: dropped })),
        }
        let outcome = Outcome { events: Vec::new(), counts };
        Ok(Decision { partition: partition.map(str::to_owned), events, outcome, about: Vec::new() })
    }

    /// The same in the request's partition. The outcome also has the receipts that may repeat the text.
    fn decide_as_asked(self, views: &Views<'_>, access: &Access) -> Result<Decision> {
        access.check_eraser()?;
        let echoes = echoes::find(views, access, &self.payloads)?;
        let mut decision = self.decide(views, access.partition())?;
        decision.outcome.events = echoes;
        Ok(decision)
    }
}

pub(super) fn reply(views: &Views<'_>, outcome: &Outcome) -> Result<Erased> {
    Ok(Erased {
        payloads: first(&outcome.counts)?,
        receipts: first(outcome.counts.get(1..).unwrap_or_default())?,
        receipts_to_check: receipt_ids(views, outcome)?,
    })
}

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
    let mut doomed = Doomed::default();
    doomed.element(views, subject)?;
    let mut erasure = doomed.decide_as_asked(views, access)?;
    erasure.outcome.counts = forgetting.outcome.counts;
    Ok(erasure)
}

/// Erases the frame or the excerpt with this id.
pub(super) fn frame(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    access.check_no_user()?;
    let (payloads, event) = match frames::excerpt::find(views, access.project(), id)? {
        Some(excerpt) => {
            let excerpts = frames::excerpt::to_erase(views, access.project(), excerpt)?;
            (excerpts.iter().copied().collect(), Event::ExcerptsErased(ErasedExcerpts { excerpts }))
        }
        None => {
            let erased = frames::to_erase(views, access, id)?;
            (erased.frames.iter().copied().collect(), Event::FramesErased(erased))
        }
    };
    Doomed { events: vec![event], payloads }.decide_as_asked(views, access)
}

/// Refuses to erase what the request only sees.
fn check_own(views: &Views<'_>, access: &Access, event: EventId, what: &str) -> Result<()> {
    if views.log().project_at(event.position())?.as_deref() != access.partition() {
        let error = Error::new(crate::ErrorCode::Forbidden, format!("{what} has another owner"));
        return Err(error.suggest(Hint::EraseAsItsOwner));
    }
    Ok(())
}

pub(super) fn receipt(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    let (event, mut doomed) = (context::find_receipt(views, access, id)?, Doomed::default());
    if views.log().has_payload(event)? {
        check_own(views, access, event, &format!("receipt {id}"))?;
        doomed.receipt(views, event)?;
        calls::of_receipt(views, event)?.into_iter().try_for_each(|it| doomed.call(views, it))?;
    }
    doomed.decide_as_asked(views, access)
}

pub(super) fn call(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    let (call, mut doomed) = (calls::find(views, access, id)?.0, Doomed::default());
    if calls::is_held(views, call)? {
        check_own(views, access, call, &format!("call {id}"))?;
        doomed.call(views, call)?;
    }
    doomed.decide_as_asked(views, access)
}

pub(super) fn namespace(views: &Views<'_>, access: &Access, name: &str) -> Result<Decision> {
    let mut doomed = Doomed::default();
    let absent = || {
        Error::not_found("namespace", name)
            .with_hint("check the namespace, the project and the user")
    };
    doomed.namespace(views, state::find(views, access, name)?.ok_or_else(absent)?)?;
    doomed.decide_as_asked(views, access)
}

/// Erases every definition of the request's partition that `is_named`, present or removed.
pub(super) fn definitions(
    views: &Views<'_>,
    access: &Access,
    is_named: impl Fn(&Event) -> bool,
) -> Result<Decision> {
    let mut doomed = Doomed::default();
    for event in patterns::definitions_in(views, access.partition())? {
        let record = views.log().record(event.position())?;
        doomed
            .payloads
            .extend(record.events.get(event.index()).is_some_and(&is_named).then_some(event));
    }
    doomed.decide_as_asked(views, access)
}

/// Erases what a job's provider said when it failed.
pub(super) fn job_errors(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    access.check_eraser()?;
    let job = queue::query::find(views, access, id)?;
    let failures = queue::query::failures(views)?.into_iter().filter(|it| it.job == job.id);
    let doomed = Doomed { events: Vec::new(), payloads: failures.map(|it| it.event).collect() };
    doomed.decide(views, job.partition.as_deref())
}

/// Those that still have a payload.
fn present(views: &Views<'_>, events: BTreeSet<EventId>) -> Result<BTreeSet<EventId>> {
    let mut present = BTreeSet::new();
    for event in events {
        present.extend(views.log().has_payload(event)?.then_some(event));
    }
    Ok(present)
}
