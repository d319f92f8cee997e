//! Command + views → events, or a refusal.

use annal_events::event::{
    Activity, Archival, EntryHeader, Fork, Goals, Mask, OfSession, Origin, Outcome, SessionName,
    SessionValue, Span,
};
use annal_events::{Event, EventId, Json, Moment, Views};

use super::entry::{Instruction, NewEntry};
use super::history::History;
use super::usage::Reported;
use super::view::State;
use super::{
    AppendEntries, ArchiveEntries, ForkSession, KEPT_ENTRIES, PopEntries, RestoreEntries, SetGoals,
    SetTools, overview, query, state, tools,
};
use crate::command::Decision;
use crate::counts::stored_counts;
use crate::limits::{check_name, check_revision};
use crate::{Access, Error, ErrorCode, Result};

/// How many entries a write left a session with, and when it last changed, in microseconds.
pub(super) struct SessionCounts {
    pub entries: u64,
    pub updated: u64,
}

stored_counts!(SessionCounts { entries = 0, updated = 1 });

/// What an outcome has after its [`SessionCounts`]: the entries that a restoration brought back.
pub(super) struct RestoredCounts {
    pub first: u64,
    pub end: u64,
}

stored_counts!(RestoredCounts { first = 0, end = 1 });

/// The counts that follow the [`SessionCounts`].
pub(super) fn more_counts(outcome: &Outcome) -> &[u64] {
    outcome.counts.get(2..).unwrap_or_default()
}

/// A session that a command writes to, and the events so far.
pub(crate) struct SessionChange {
    pub session: EventId,
    pub state: State,
    pub events: Vec<Event>,
}

impl SessionChange {
    /// The session of exactly the request's partition, started if need be. Falling back on a
    /// shared one would show this conversation to every other project or user.
    pub(crate) fn open(
        views: &Views<'_>,
        access: &Access,
        id: &str,
        moment: Moment,
    ) -> Result<Self> {
        check_name("the session's id", id)?;
        Ok(match query::find_in(views, access.partition(), id)? {
            Some((session, state)) => Self { session, state, events: Vec::new() },
            None => Self::start(access, id, None, moment),
        })
    }

    fn start(access: &Access, id: &str, fork: Option<Fork>, moment: Moment) -> Self {
        let state = State {
            partition: access.partition().map(str::to_owned),
            entries: fork.map_or(0, |fork| fork.entries),
            updated: moment.now.as_microsecond(),
            ..State::default()
        };
        let started = Event::SessionStarted(
            Origin { fork, is_branch: false },
            Some(Box::new(SessionName { id: id.into() })),
        );
        Self { session: moment.event(0), state, events: vec![started] }
    }

    fn existing(views: &Views<'_>, access: &Access, id: &str) -> Result<Self> {
        let (session, state) =
            query::find_in(views, access.partition(), id)?.ok_or_else(|| query::not_found(id))?;
        Ok(Self { session, state, events: Vec::new() })
    }

    /// The outcome has the session and its [`SessionCounts`], then `more`, then its revision.
    pub(crate) fn end(self, moment: Moment, more: &[u64]) -> Result<Decision> {
        let updated =
            if self.events.is_empty() { self.state.updated } else { moment.now.as_microsecond() };
        let counts =
            SessionCounts { entries: self.state.entries, updated: updated.cast_unsigned() };
        let outcome = Outcome {
            events: vec![self.session],
            counts: [&counts.as_counts(), more, &[self.state.revision()]].concat(),
        };
        Ok(Decision {
            partition: self.state.partition,
            events: self.events,
            outcome,
            about: vec![self.session],
        })
    }
}

pub(crate) fn append(
    views: &Views<'_>,
    access: &Access,
    request: &AppendEntries,
    entries: &[NewEntry],
    continues: bool,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::open(views, access, &request.session, moment)?;
    let (session, State { settings, .. }) = (change.session, change.state.clone());
    check_revision("session", &request.session, request.if_revision, change.state.revision())?;
    let is_opening =
        |entry: &&NewEntry| !continues && entry.instruction.is_some() && !entry.changes_prompt;
    let opening = entries.iter().take_while(is_opening).count();
    let mut prompt = Vec::new();
    if entries.iter().any(|entry| entry.instruction.is_some()) {
        prompt.extend(
            History::of(views, Some(session))?
                .range(settings.prompt.clone())?
                .iter()
                .map(|entry| entry.given()),
        );
    }
    let new_prompt: Vec<_> =
        entries[..opening].iter().map(|entry| entry.body.message.clone()).collect();
    let same = |a: &Json, b: &Json| a.decode::<serde_json::Value>().ok() == b.decode().ok();
    let is_known = !request.keep_repeats
        && new_prompt.len() == prompt.len()
        && new_prompt.iter().zip(&prompt).all(|(new, old)| same(new, old));
    // A developer's message replaces no prompt. Before the first turn it adds to it.
    let replaces = entries[..opening].iter().any(|it| it.instruction == Some(Instruction::System));
    let adds = opening > 0 && !replaces && !is_known && settings.first.is_none();
    let mut opened = adds.then_some(settings.prompt.start);
    let mut reported =
        request.usage.as_ref().map(Reported::given).transpose()?.map(|it| (it, None));
    for (at, entry) in entries.iter().enumerate().skip(if is_known { opening } else { 0 }) {
        let index = change.state.entries;
        reported = reported.or(entry.reported.map(|it| (it, Some(index))));
        if entry.instruction.is_none() {
            opened = None;
        } else if entry.changes_prompt || at == 0 && replaces {
            opened = Some(index);
            prompt.clear();
        }
        prompt.extend(opened.map(|_| entry.body.message.clone()));
        // Transcripts that were joined repeat their prompt. It is kept, and shown once.
        let repeats_prompt = matches!(&prompt[..], [only] if *only == entry.body.message);
        let prompt_from = opened.or(repeats_prompt.then_some(index));
        let NewEntry { role, aside, said, .. } = *entry;
        let place = EntryHeader { session, index, role, prompt_from, aside, said };
        change.events.push(Event::EntryAppended(place, Some(Box::new(entry.body.clone()))));
        change.state.entries += 1;
    }
    if let Some((reported, end)) = reported {
        let measurement = reported.measure(views, session, access.partition(), end)?;
        change.events.extend(measurement.map(Event::UsageMeasured));
    }
    change.end(moment, &[])
}

/// The outcome also counts the entries that it had, and has the event if there is one.
pub(crate) fn pop(
    views: &Views<'_>,
    access: &Access,
    request: &PopEntries,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::existing(views, access, &request.session)?;
    let (session, end) = (change.session, change.state.entries);
    check_revision("session", &request.session, request.if_revision, change.state.revision())?;
    let kept = request.through.map_or(Ok(end.saturating_sub(1)), |last| {
        query::span(&last.to_string(), end).map(|span| span.end)
    })?;
    change
        .events
        .extend((kept < end).then_some(Event::EntriesPopped(Span { session, entries: kept..end })));
    change.state.popped += end - kept;
    change.state.entries = kept;
    let mut decision = change.end(moment, &[end])?;
    decision.outcome.events.extend((kept < end).then(|| moment.event(0)));
    Ok(decision)
}

pub(crate) fn set_goals(
    views: &Views<'_>,
    access: &Access,
    request: &SetGoals,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::open(views, access, &request.session, moment)?;
    if overview::goals(views, &change.state.settings)? != request.goals {
        let goals = Goals { goals: request.goals.clone() };
        change
            .events
            .push(Event::GoalsSet(OfSession { session: change.session }, Some(Box::new(goals))));
    }
    change.end(moment, &[])
}

pub(crate) fn set_tools(
    views: &Views<'_>,
    access: &Access,
    request: &SetTools,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::open(views, access, &request.session, moment)?;
    let (of, settings) = (OfSession { session: change.session }, &change.state.settings);
    let old = tools::defined_by(views, settings.tools)?;
    let new = request
        .definitions
        .as_ref()
        .map_or_else(|| Ok(old.clone()), |given| tools::merge(old.clone(), given))?;
    if let Some(allow) = &request.allow {
        let mask = Mask { allow: Some(allow.clone()).filter(|allow| *allow != ["*"]) };
        tools::check_mask(&new, mask.allow.as_deref().unwrap_or_default())?;
        if mask != tools::mask_of(views, settings)? {
            change.events.push(Event::MaskSet(of.clone(), Some(Box::new(mask))));
        }
    }
    if new != old {
        change.events.push(Event::ToolsSet(of, Some(Box::new(new))));
    }
    change.end(moment, &[])
}

pub(crate) fn set_state(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    values: &[SessionValue],
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::open(views, access, id, moment)?;
    for value in values {
        if !state::holds(views, change.session, value)? {
            change.events.push(Event::ValueSet(
                OfSession { session: change.session },
                Some(Box::new(value.clone())),
            ));
        }
    }
    change.end(moment, &[])
}

pub(crate) fn record_activity(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    activity: &Activity,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::open(views, access, id, moment)?;
    change.events.push(Event::ActivityRecorded(
        OfSession { session: change.session },
        Some(Box::new(activity.clone())),
    ));
    change.end(moment, &[])
}

pub(crate) fn fork(
    views: &Views<'_>,
    access: &Access,
    request: &ForkSession,
    moment: Moment,
) -> Result<Decision> {
    check_name("the session's id", &request.id)?;
    let (session, parent) = query::find(views, access, &request.session)?;
    if query::find_in(views, access.partition(), &request.id)?.is_some() {
        return Err(Error::new(
            ErrorCode::AlreadyExists,
            format!("session {} already exists", request.id),
        )
        .with_hint("choose another id"));
    }
    let entries = request.through.map_or(Ok(parent.entries), |last| {
        query::span(&last.to_string(), parent.entries).map(|span| span.end)
    })?;
    SessionChange::start(access, &request.id, Some(Fork { session, entries }), moment)
        .end(moment, &[])
}

/// The outcome also counts the entry that the window starts at, if that has moved.
pub(crate) fn archive(
    views: &Views<'_>,
    access: &Access,
    ArchiveEntries { request, clear, .. }: &ArchiveEntries,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::existing(views, access, &request.session)?;
    let (session, State { entries: end, settings, .. }) = (change.session, &change.state);
    let floor = settings.floor.max(settings.first.unwrap_or(*end));
    let before = if *clear {
        Some(*end).filter(|&end| end > settings.cleared || settings.goals.is_some())
    } else {
        let latest = end.saturating_sub(request.keep.unwrap_or(KEPT_ENTRIES));
        let cut = History::of(views, Some(session))?.cut_before(latest, floor..*end)?;
        Some(cut).filter(|&cut| cut > floor)
    };
    change.events.extend(
        before.map(|before| Event::EntriesArchived(Archival { session, before, clear: *clear })),
    );
    change.end(moment, &[before.unwrap_or(0)])
}

pub(crate) fn restore(
    views: &Views<'_>,
    access: &Access,
    request: &RestoreEntries,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::existing(views, access, &request.session)?;
    let entries = query::span(&request.handle, change.state.entries)?;
    change
        .events
        .push(Event::EntriesRestored(Span { session: change.session, entries: entries.clone() }));
    let counts = RestoredCounts { first: entries.start, end: entries.end };
    let mut decision = change.end(moment, &counts.as_counts())?;
    decision.outcome.events.push(moment.event(0));
    Ok(decision)
}
