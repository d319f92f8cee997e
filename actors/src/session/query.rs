//! Finding sessions, and reading their entries.

use std::collections::BTreeSet;
use std::ops::Range;

use annal_events::event::{Outcome, Role, SummaryBody, SummaryLinks};
use annal_events::{EventId, Json, Views};
use jiff::Timestamp;
use serde::Serialize;

use super::decide::{SessionCounts, more_counts};
use super::history::{Entry, History};
use super::lineage::NOW;
use super::tools;
use super::view::{self, State, VIEW};
use crate::{Access, Error, ErrorCode, Hint, Result, partition, users};

/// A session, after a write or in a list.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Session {
    /// Its id.
    pub id: String,
    /// Its project.
    pub project_id: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// How many entries it has.
    pub entries: u64,
    /// It grows by one with each entry that is appended or popped, so it never repeats.
    pub revision: u64,
    /// When it was last written to.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub updated_at: Timestamp,
    /// After an import, what it has left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Session {
    /// The reply to a write, which goes to the session of exactly the request's partition. Its
    /// outcome has `more` counts before the revision, which release 0.1 did not store.
    pub(crate) fn written(
        id: String,
        access: &Access,
        outcome: &Outcome,
        more: usize,
    ) -> Result<Self> {
        let SessionCounts { entries, updated } = SessionCounts::from_counts(&outcome.counts)?;
        let updated_at = Timestamp::from_microsecond(updated.cast_signed()).unwrap_or_default();
        Ok(Self {
            id,
            project_id: access.project().map(str::to_owned),
            user_id: access.user().map(str::to_owned),
            entries,
            revision: more_counts(outcome).get(more).copied().unwrap_or(entries),
            updated_at,
            warnings: Vec::new(),
        })
    }

    pub(crate) fn new(views: &Views<'_>, id: &str, state: &State) -> Result<Self> {
        let [project_id, user_id] = users::ids_of(views, state.partition.as_deref())?;
        Ok(Self {
            id: id.into(),
            project_id,
            user_id,
            entries: state.entries,
            revision: state.revision(),
            updated_at: Timestamp::from_microsecond(state.updated).unwrap_or_default(),
            warnings: Vec::new(),
        })
    }
}

/// One entry of a session.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionEntry {
    /// Its place, from 0.
    pub index: u64,
    /// What it is.
    pub role: Role,
    /// Its content, with a word in brackets for each attachment.
    pub text: String,
    /// For a result, the name of its tool, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The message, exactly as it was given.
    pub message: Json,
}

impl SessionEntry {
    pub(crate) fn new(entry: &Entry) -> Self {
        let message = &entry.message;
        Self {
            index: entry.index,
            role: message.role,
            text: message.text(),
            tool: message.tool.clone(),
            message: entry.given(),
        }
    }
}

/// The entries that a handle names.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Restored {
    /// In order.
    pub entries: Vec<SessionEntry>,
}

/// The reply to [`PopEntries`](super::PopEntries).
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Popped {
    /// The entries that were taken back, oldest first.
    pub entries: Vec<SessionEntry>,
    /// The session's revision after that.
    pub revision: u64,
}

pub(crate) fn state(views: &Views<'_>, session: EventId) -> Result<State> {
    Ok(views.table(&VIEW)?.get(&view::by_subject(session))?.unwrap_or_default())
}

pub(crate) fn find_in(
    views: &Views<'_>,
    partition: Option<&str>,
    id: &str,
) -> Result<Option<(EventId, State)>> {
    let subject = views.table(&VIEW)?.get(&view::by_id(partition, id))?;
    subject.map(|subject| Ok((subject, state(views, subject)?))).transpose()
}

pub(crate) fn not_found(id: &str) -> Error {
    Error::not_found("session", id).suggest(Hint::ListSessions)
}

/// Looks in the request's partition, then in those around it.
pub(crate) fn find(views: &Views<'_>, access: &Access, id: &str) -> Result<(EventId, State)> {
    access
        .visible_partitions()
        .find_map(|partition| find_in(views, partition, id).transpose())
        .ok_or_else(|| not_found(id))?
}

pub(crate) fn id_of(views: &Views<'_>, session: EventId) -> Result<Option<String>> {
    Ok(views.table(&VIEW)?.get(&view::name(session))?)
}

/// The sessions of a partition that have not been erased, oldest first.
pub(crate) fn all_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<EventId>> {
    let rows = views.table(&VIEW)?.scan(&view::sessions().optional(partition))?;
    let mut all = rows.map(|row| Ok(row?.value()?)).collect::<Result<Vec<_>>>()?;
    all.sort_unstable();
    Ok(all)
}

/// Whether a project has a session, and another project has none of that id. One is looked at.
pub fn has_a_session_beyond(views: &Views<'_>, project: &str, other: &str) -> Result<bool> {
    let last = views.table(&VIEW)?.scan(&view::sessions().optional(Some(project)))?.next_back();
    let Some(row) = last.transpose()? else { return Ok(false) };
    let id = id_of(views, row.value()?)?.unwrap_or_default();
    Ok(find_in(views, Some(other), &id)?.is_none())
}

/// Some sessions, and all that were forked from them or from those.
pub(crate) fn with_descendants(
    views: &Views<'_>,
    sessions: impl IntoIterator<Item = EventId>,
) -> Result<BTreeSet<EventId>> {
    let (mut unread, mut family) = (Vec::from_iter(sessions), BTreeSet::new());
    while let Some(session) = unread.pop() {
        if family.insert(session) {
            unread.extend(views.table(&VIEW)?.events_under(&view::forks(session))?);
        }
    }
    Ok(family)
}

/// The entries, after the first, at which a system prompt starts. Former prompts that follow each
/// other count as one, since none of them is shown any more.
pub fn prompt_changes(views: &Views<'_>, access: &Access, id: &str) -> Result<Vec<u64>> {
    let (session, state) = find(views, access, id)?;
    prompt_changes_of(views, session, &state)
}

pub(crate) fn prompt_changes_of(
    views: &Views<'_>,
    session: EventId,
    state: &State,
) -> Result<Vec<u64>> {
    let history = History::of(views, Some(session))?;
    let (mut changes, mut follows_prompt) = (Vec::new(), false);
    for index in 0..state.entries {
        let is_prompt = history.slot(index)?.is_prompt;
        if is_prompt && index > 0 && (!follows_prompt || index == state.settings.prompt.start) {
            changes.push(index);
        }
        follows_prompt = is_prompt;
    }
    Ok(changes)
}

/// The definitions of a session's tools, as they were given.
pub fn definitions(views: &Views<'_>, access: &Access, id: &str) -> Result<Vec<Json>> {
    Ok(tools::defined_by(views, find(views, access, id)?.1.settings.tools)?.definitions)
}

/// What names a run of entries: its first and last index.
pub(crate) fn handle(range: &Range<u64>) -> String {
    match range.end.saturating_sub(1) {
        last if last == range.start => last.to_string(),
        last => format!("{}-{last}", range.start),
    }
}

/// The entries that a handle names: one index, or the first and the last.
pub(crate) fn span(handle: &str, entries: u64) -> Result<Range<u64>> {
    let (first, last) = handle.split_once('-').unwrap_or((handle, handle));
    match (first.trim().parse::<u64>(), last.trim().parse::<u64>()) {
        (Ok(first), Ok(last)) if first <= last && last < entries => Ok(first..last + 1),
        (Ok(first), Ok(last)) if first <= last => {
            Err(Error::new(ErrorCode::NotFound, format!("the session has no entry {last}"))
                .with_hint(format!("it has {entries}, counted from 0")))
        }
        _ => Err(Error::invalid(format!("invalid handle: {handle}"))
            .with_hint("a handle is an entry's index, such as 12, or a range, such as 3-40")),
    }
}

/// As they were before an event.
pub(crate) fn entries(
    views: &Views<'_>,
    session: EventId,
    event: EventId,
    range: Range<u64>,
) -> Result<Restored> {
    let history = History::before(views, Some(session), event)?;
    Ok(Restored {
        entries: range
            .map(|index| Ok(SessionEntry::new(&*history.pass(index)?)))
            .collect::<Result<_>>()?,
    })
}

pub fn restore(views: &Views<'_>, access: &Access, id: &str, handle: &str) -> Result<Restored> {
    let (session, state) = find(views, access, id)?;
    entries(views, session, NOW, span(handle, state.entries)?)
}

/// Those of the request's user or project, or else of the whole store.
pub fn count_sessions_and_receipts(views: &Views<'_>, access: &Access) -> Result<[u64; 2]> {
    let table = views.table(&VIEW)?;
    let prefixes = match access.partition() {
        None => vec![(view::sessions(), view::receipt_count())],
        Some(own) => (users::within(views, own)?.iter())
            .map(|it| (view::sessions().text(it), view::receipt_count_in(Some(it))))
            .collect(),
    };
    let mut counts = [0; 2];
    for (sessions, receipts) in prefixes {
        counts[0] += table.scan(&sessions)?.try_fold(0, |count, row| row.map(|_| count + 1))?;
        counts[1] += table.get::<u64>(&receipts)?.unwrap_or(0);
    }
    Ok(counts)
}

pub(crate) fn subject_of(views: &Views<'_>, access: &Access, id: &str) -> Result<EventId> {
    Ok(find(views, access, id)?.0)
}

/// The latest summary of entries before `end` and since the session was last cleared. One that
/// covers a popped entry holds no more.
pub(crate) fn latest_summary(
    views: &Views<'_>,
    session: EventId,
    state: &State,
    end: u64,
) -> Result<Option<(EventId, Range<u64>, SummaryBody)>> {
    let (all, history) = (view::summaries(session), History::of(views, Some(session))?);
    let last = all.clone().number(end.min(state.entries));
    for row in views.table(&VIEW)?.between(&all, &last)?.rev() {
        let row = row?;
        let (event, SummaryLinks { span, job, .. }) = (row.last_event()?, row.value()?);
        if history.held_at(job.position(), span.entries.end)? == span.entries.end {
            let body = views.log().payload(event)?;
            let body = body.filter(|_| span.entries.start >= state.settings.cleared);
            return Ok(body.map(|body| (event, span.entries, body)));
        }
    }
    Ok(None)
}

/// The position of the latest erasure of anything.
pub fn last_erasure(views: &Views<'_>) -> Result<Option<u64>> {
    Ok(views.table(&VIEW)?.get(&view::last_erasure())?)
}

/// Whether anything that a partition sees has been erased after a position.
pub(crate) fn is_erased_since(views: &Views<'_>, own: Option<&str>, position: u64) -> Result<bool> {
    for partition in partition::outwards(own) {
        if views.table(&VIEW)?.get(&view::last_erasure_in(partition))? > Some(position) {
            return Ok(true);
        }
    }
    Ok(false)
}
