//! Command + views → events, or a refusal.

use annal_events::event::{Outcome, PatternBody, PatternRevision, Subject, ToolBody, ToolRevision};
use annal_events::{Event, EventId, Moment, StoreError, Transaction, Views};

use super::learning::Outcomes;
use super::pattern::{Entry, PatternChange, Stored};
use super::prepare::{self, Checked};
use super::query::{self, VisiblePatterns};
use super::view::{self, VIEW};
use super::{PatternOutcome, UpdatePattern, tools};
use crate::command::{Decision, first};
use crate::counts::stored_counts;
use crate::limits::check_revision;
use crate::{Access, Error, ErrorCode, Hint, Result};

/// What to do about a pattern that is there already.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfPresent {
    Refuse,
    Update,
}

/// A pattern as a command leaves it.
pub(super) type Changed = (Entry, PatternChange);

/// Stands in an outcome for a pattern whose id is taken in another session, or in none.
const TAKEN: u64 = u64::MAX;

fn change_of(code: u64) -> Option<PatternChange> {
    PatternChange::ALL.get(usize::try_from(code).ok()?).copied()
}

pub(super) fn taken(present: &Entry) -> Error {
    let lifetime = present.lifetime();
    let message = format!("the {lifetime} pattern {} already exists", present.body.id);
    Error::new(ErrorCode::AlreadyExists, message).suggest(Hint::UpdatePattern)
}

pub(super) fn revised(present: Entry, body: PatternBody) -> Changed {
    if present.body == body {
        return (present, PatternChange::Unchanged);
    }
    (Entry { body, revision: present.revision + 1, ..present }, PatternChange::Updated)
}

pub(super) fn updated(present: Entry, update: &UpdatePattern) -> Result<Changed> {
    check_revision("pattern", &update.id, update.if_revision, present.revision)?;
    let body = prepare::updated(&present.body, update)?;
    Ok(revised(present, body))
}

pub(super) fn created(access: &Access, new: &Checked) -> Entry {
    let partition = access.partition().map(str::to_owned);
    Entry {
        partition,
        user: access.user().map(str::to_owned),
        stored: None,
        revision: 1,
        body: new.body.clone(),
        outcomes: Outcomes::default(),
    }
}

/// A stored pattern, with its place in the log.
fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<(Entry, Stored)> {
    let entry = VisiblePatterns::stored(views, access).find(id)?;
    let stored = entry.stored.ok_or_else(|| query::not_found(id))?;
    Ok((entry, stored))
}

/// What a reply says of a pattern beside its body.
struct PatternCounts {
    change: u64,
    revision: u64,
    successes: u64,
    failures: u64,
    timed: u64,
    latency_ms: u64,
    last_used: u64,
}

stored_counts!(PatternCounts { change = 0, revision = 1, successes = 2, failures = 3, timed = 4, latency_ms = 5, last_used = 6 });

/// A decision from whose outcome [`changed`] makes the same reply at any later time.
fn decision(entry: Entry, stored: Stored, change: PatternChange, events: Vec<Event>) -> Decision {
    let Outcomes { successes, failures, timed, latency_ms, last_used } = entry.outcomes;
    let counts = PatternCounts {
        change: change as u64,
        revision: entry.revision,
        successes,
        failures,
        timed,
        latency_ms,
        last_used: last_used.cast_unsigned(),
    }
    .as_counts();
    Decision {
        partition: entry.partition,
        events,
        outcome: Outcome { events: vec![stored.event], counts },
        about: stored.session.into_iter().chain([stored.subject]).collect(),
    }
}

pub(super) fn changed(views: &Views<'_>, outcome: &Outcome) -> Result<Changed> {
    let event = first(&outcome.events)?;
    let PatternCounts { change, revision, successes, failures, timed, latency_ms, last_used } =
        PatternCounts::from_counts(&outcome.counts)?;
    let damaged = || StoreError::Damaged("a stored outcome names no pattern".into());
    let subject = views.table(&VIEW)?.get(&view::by_event(event))?.ok_or_else(damaged)?;
    let entry = query::entry(views, query::state(views, subject)?, event)?;
    let outcomes =
        Outcomes { successes, failures, timed, latency_ms, last_used: last_used.cast_signed() };
    Ok((Entry { revision, outcomes, ..entry }, change_of(change).ok_or_else(damaged)?))
}

fn define((entry, change): Changed, session: Option<EventId>, moment: Moment) -> Decision {
    let event = moment.event(0);
    let subject = entry.stored.map_or(event, |stored| stored.subject);
    let revision = PatternRevision { subject, revision: entry.revision, session };
    let body = Some(Box::new(entry.body.clone()));
    let (stored, events) = match entry.stored {
        Some(stored) if change == PatternChange::Unchanged => (stored, Vec::new()),
        Some(stored) => (Stored { event, ..stored }, vec![Event::PatternUpdated(revision, body)]),
        None => (Stored { subject, event, session }, vec![Event::PatternAdded(revision, body)]),
    };
    decision(entry, stored, change, events)
}

pub(super) fn put(
    views: &Views<'_>,
    access: &Access,
    new: &Checked,
    if_present: IfPresent,
    find_session: super::FindSession,
    moment: Moment,
) -> Result<Decision> {
    let visible = VisiblePatterns::stored(views, access);
    let session = visible.session(find_session, new.body.session.as_deref())?;
    let changed = match visible.counterpart(new, session)? {
        None => (created(access, new), PatternChange::Created),
        Some(present) if if_present == IfPresent::Refuse || present.session() != session => {
            return Err(taken(&present));
        }
        Some(present) => {
            let body = new.over(&present.body);
            revised(present, body)
        }
    };
    Ok(define(changed, session, moment))
}

/// Each pattern gets a record of its own, so that the next one sees it.
pub(super) fn put_all(
    txn: &mut Transaction<'_>,
    access: &Access,
    all: &[Checked],
    find_session: super::FindSession,
) -> Result<Decision> {
    access.check_write(access.partition())?;
    let (mut codes, mut about) = (Vec::new(), Vec::new());
    for new in all {
        match put(txn.views(), access, new, IfPresent::Update, find_session, txn.moment()) {
            Ok(decision) => {
                codes.push(PatternCounts::from_counts(&decision.outcome.counts)?.change);
                about.extend(decision.about);
                access.append(txn, access.partition(), decision.events)?;
            }
            Err(error) if error.code() == ErrorCode::AlreadyExists => codes.push(TAKEN),
            Err(error) => return Err(error),
        }
    }
    about.sort_unstable();
    about.dedup();
    Ok(Decision::counted(access, codes, about))
}

/// What [`put_all`] did with each pattern: nothing, if its id is taken.
pub(super) fn changes(outcome: &Outcome) -> Vec<Option<PatternChange>> {
    outcome.counts.iter().copied().map(change_of).collect()
}

/// Stores a runtime pattern with the outcomes that it has gathered.
pub(super) fn persist(
    views: &Views<'_>,
    access: &Access,
    entry: &Entry,
    moment: Moment,
) -> Result<Decision> {
    let stored = VisiblePatterns::stored(views, access)
        .find_in(entry.partition.as_deref(), &entry.body.id)?;
    if let Some(present) = stored {
        return Err(taken(&present));
    }
    let mut entry = entry.clone();
    entry.outcomes.last_used = moment.now.as_microsecond();
    let outcomes = (!entry.outcomes.is_empty()).then(|| entry.outcomes.as_event(moment.event(0)));
    let mut decision = define((entry, PatternChange::Created), None, moment);
    decision.events.extend(outcomes.map(Event::PatternTried));
    Ok(decision)
}

/// Persisting what is stored already.
pub(super) fn keep(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    let (entry, stored) = find(views, access, id)?;
    Ok(decision(entry, stored, PatternChange::Unchanged, Vec::new()))
}

pub(super) fn update(
    views: &Views<'_>,
    access: &Access,
    update: &UpdatePattern,
    moment: Moment,
) -> Result<Decision> {
    let (present, stored) = find(views, access, &update.id)?;
    Ok(define(updated(present, update)?, stored.session, moment))
}

pub(super) fn remove(views: &Views<'_>, access: &Access, id: &str) -> Result<Decision> {
    let (entry, stored) = find(views, access, id)?;
    let event = Event::PatternRemoved(Subject { subject: stored.subject });
    Ok(decision(entry, stored, PatternChange::Unchanged, vec![event]))
}

pub(super) fn record(
    views: &Views<'_>,
    access: &Access,
    outcome: &PatternOutcome,
    moment: Moment,
) -> Result<Decision> {
    let (mut entry, stored) = find(views, access, &outcome.id)?;
    let outcomes = outcome.as_event(stored.subject);
    entry.outcomes.add(&outcomes, moment.now.as_microsecond());
    Ok(decision(entry, stored, PatternChange::Unchanged, vec![Event::PatternTried(outcomes)]))
}

/// The outcome has the tool's registration, and whether it has a project.
fn about_tool(partition: Option<String>, event: EventId, events: Vec<Event>) -> Decision {
    let outcome = Outcome { events: vec![event], counts: vec![partition.is_some().into()] };
    Decision { partition, events, outcome, about: vec![event] }
}

pub(super) fn tool(views: &Views<'_>, outcome: &Outcome) -> Result<tools::Tool> {
    let event = first(&outcome.events)?;
    tools::at(views, views.log().project_at(event.position())?.as_deref(), event)
}

pub(super) fn register(
    views: &Views<'_>,
    access: &Access,
    body: &ToolBody,
    moment: Moment,
) -> Result<Decision> {
    let partition = access.partition().map(str::to_owned);
    Ok(match tools::find_in(views, access.partition(), &body.name)? {
        Some((event, tool))
            if (&tool.description, &tool.schema) == (&body.description, &body.schema) =>
        {
            about_tool(partition, event, Vec::new())
        }
        present => {
            let place = ToolRevision { replaces: present.map(|(event, _)| event) };
            let event = Event::ToolRegistered(place, Some(Box::new(body.clone())));
            about_tool(partition, moment.event(0), vec![event])
        }
    })
}

pub(super) fn unregister(views: &Views<'_>, access: &Access, name: &str) -> Result<Decision> {
    let (subject, _) = tools::find(views, access, name)?
        .ok_or_else(|| Error::not_found("tool", name).suggest(Hint::ListTools))?;
    let partition = views.log().project_at(subject.position())?;
    Ok(about_tool(partition, subject, vec![Event::ToolRemoved(Subject { subject })]))
}
