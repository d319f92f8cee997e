//! Reading patterns.

use std::cmp::Reverse;

use annal_events::event::{Fact, PatternBody};
use annal_events::{EventId, Store, StoreError, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::learning::Outcomes;
use super::pattern::{Entry, Pattern, Stored};
use super::prepare::Checked;
use super::runtime::{RuntimeSource, RuntimeSources};
use super::source::{PatternSource, StoredSource};
use super::view::{self, Namespace, State, VIEW};
use super::{FindSession, Patterns};
use crate::{Access, Error, ErrorCode, Hint, Result, users};

/// Which patterns to list. By default, all of the project's and those that have no project. For a
/// user, those of other users are left out.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ListPatterns {
    /// Only those for this tool.
    pub tool: Option<String>,
    /// Leave out those that are bound to any other session.
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// Only the active ones, or only the others.
    pub active: Option<bool>,
    /// List every project's.
    pub all_projects: bool,
    /// The most patterns. Defaults to all.
    #[setters(into = false)]
    pub limit: Option<usize>,
}

/// Patterns, in the order of their ids.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PatternPage {
    /// The patterns.
    pub patterns: Vec<Pattern>,
    /// How many there are, before the limit.
    pub total: usize,
}

/// A pattern whose outcomes have moved its confidence.
#[derive(Debug, Clone)]
pub(crate) struct Learned {
    pub id: String,
    pub fact: Fact,
    /// Of its last outcome.
    pub time: Timestamp,
}

pub(super) fn not_found(id: &str) -> Error {
    Error::not_found("pattern", id).suggest(Hint::ListPatterns)
}

pub(super) fn state(views: &Views<'_>, subject: EventId) -> Result<State> {
    let gone = || StoreError::Damaged(format!("the row of pattern {subject} is gone"));
    Ok(views.table(&VIEW)?.get(&view::by_subject(subject))?.ok_or_else(gone)?)
}

/// A pattern with the body that `event` holds.
pub(super) fn entry(views: &Views<'_>, state: State, event: EventId) -> Result<Entry> {
    let State { subject, partition, session, revision, outcomes, .. } = state;
    let body: Option<PatternBody> = views.log().payload(event)?;
    let body = body.ok_or_else(|| Error::new(ErrorCode::Erased, "the pattern has been erased"))?;
    Ok(Entry {
        user: users::id_of(views, partition.as_deref())?,
        partition,
        stored: Some(Stored { subject, event, session }),
        revision,
        body,
        outcomes,
    })
}

pub(super) fn by_subject(views: &Views<'_>, subject: EventId) -> Result<Entry> {
    let state = state(views, subject)?;
    let event = state.event;
    entry(views, state, event)
}

/// The patterns that a request can reach.
pub(super) struct VisiblePatterns<'a, 't> {
    pub views: &'a Views<'t>,
    pub access: &'a Access,
    runtime: &'a RuntimeSources,
}

/// Runs a query. The runtime patterns are taken first, so one that is being persisted is not missed.
pub(super) fn read<T>(
    patterns: &Patterns,
    store: &Store,
    access: &Access,
    query: impl FnOnce(&VisiblePatterns<'_, '_>) -> Result<T>,
) -> Result<T> {
    let runtime = patterns.runtime.snapshot();
    store.read(|views| {
        query(&VisiblePatterns { views, access: &*access.resolved(views)?, runtime: &runtime })
    })
}

impl<'a, 't> VisiblePatterns<'a, 't> {
    /// Without the runtime patterns, which a decision must not depend on.
    pub(super) fn stored(views: &'a Views<'t>, access: &'a Access) -> Self {
        static NONE: RuntimeSources = RuntimeSources::new();
        Self { views, access, runtime: &NONE }
    }

    pub(super) fn runtime(&self, partition: Option<&str>) -> Option<&'a RuntimeSource> {
        self.runtime.get(&partition.map(str::to_owned))
    }

    pub(super) fn session(&self, find: FindSession, id: Option<&str>) -> Result<Option<EventId>> {
        id.map(|id| find(self.views, self.access, id)).transpose()
    }

    pub(super) fn find_in(&self, partition: Option<&str>, id: &str) -> Result<Option<Entry>> {
        if let Some(entry) = self.runtime(partition).and_then(|source| source.get(id)) {
            return Ok(Some(entry.clone()));
        }
        let subject = self.views.table(&VIEW)?.get(&view::ids(partition).text(id))?;
        subject.map(|subject| by_subject(self.views, subject)).transpose()
    }

    /// Looks in the request's partition, then in those around it.
    pub(super) fn find(&self, id: &str) -> Result<Entry> {
        let found = self
            .access
            .visible_partitions()
            .find_map(|partition| self.find_in(partition, id).transpose());
        found.ok_or_else(|| not_found(id))?
    }

    /// The pattern of the request's own partition that `new` stands for.
    pub(super) fn counterpart(
        &self,
        new: &Checked,
        session: Option<EventId>,
    ) -> Result<Option<Entry>> {
        let partition = self.access.partition();
        if let Some(id) = new.id() {
            return self.find_in(partition, id);
        }
        let stored =
            StoredSource { views: self.views, namespace: Namespace { partition, session } };
        let mut alike = stored.entries(&new.words, usize::MAX)?;
        if let Some(source) = self.runtime(partition).filter(|_| session.is_none()) {
            alike.extend(source.entries(&new.words, usize::MAX)?);
        }
        Ok(alike.into_iter().find(|entry| new.is_same_call(&entry.body)))
    }

    fn namespaces(&self, session: Option<EventId>) -> impl Iterator<Item = Namespace<'a>> {
        let sessions = move || session.map(Some).into_iter().chain([None]);
        self.access.visible_partitions().flat_map(move |partition| {
            sessions().map(move |session| Namespace { partition, session })
        })
    }

    pub(super) fn sources(&self, session: Option<EventId>) -> Vec<Box<dyn PatternSource + 'a>> {
        let mut sources: Vec<Box<dyn PatternSource + 'a>> = Vec::new();
        for namespace in self.namespaces(session) {
            sources.push(Box::new(StoredSource { views: self.views, namespace }));
        }
        for source in
            self.access.visible_partitions().filter_map(|partition| self.runtime(partition))
        {
            sources.push(Box::new(source));
        }
        sources
    }

    /// Whether a nearer pattern has its id: a runtime one, or one of a narrower partition.
    pub(super) fn is_hidden(&self, entry: &Entry, session: Option<EventId>) -> Result<bool> {
        let (partition, id) = (entry.partition.as_deref(), &entry.body.id);
        if entry.stored.is_some() && self.runtime(partition).is_some_and(|it| it.get(id).is_some())
        {
            return Ok(true);
        }
        let narrower = self.access.visible_partitions().take_while(|&it| it != partition);
        for narrower in narrower.filter(|_| self.access.sees(partition)) {
            if self.find_in(narrower, id)?.is_some_and(|own| own.serves(session)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub fn get(patterns: &Patterns, store: &Store, access: &Access, id: &str) -> Result<Pattern> {
    read(patterns, store, access, |visible| Ok(visible.find(id)?.shown()))
}

pub fn list(
    patterns: &Patterns,
    store: &Store,
    access: &Access,
    filter: &ListPatterns,
) -> Result<PatternPage> {
    read(patterns, store, access, |visible| {
        let session = visible.session(patterns.find_session, filter.session.as_deref())?;
        let (prefixes, runtime): (Vec<_>, Vec<_>) = if filter.all_projects {
            access.check_unbound("list all projects")?;
            (vec![view::all_ids()], visible.runtime.values().collect())
        } else {
            let listed = visible.access.listed_partitions(visible.views)?;
            let listed = || listed.iter().map(Option::as_deref);
            (
                listed().map(view::ids).collect(),
                listed().filter_map(|it| visible.runtime(it)).collect(),
            )
        };
        let mut entries: Vec<_> =
            runtime.into_iter().flat_map(RuntimeSource::all).cloned().collect();
        for prefix in &prefixes {
            for row in visible.views.table(&VIEW)?.scan(prefix)? {
                entries.push(by_subject(visible.views, row?.value()?)?);
            }
        }
        let mut patterns = Vec::new();
        for entry in entries {
            if filter.tool.as_ref().is_none_or(|tool| *tool == entry.body.tool)
                && filter.active.is_none_or(|active| active != entry.body.inactive)
                && (session.is_none() || entry.serves(session))
                && (filter.all_projects || !visible.is_hidden(&entry, session)?)
            {
                patterns.push(entry.shown());
            }
        }
        patterns.sort_by(|a, b| {
            (&a.id, &a.project_id, &a.user_id).cmp(&(&b.id, &b.project_id, &b.user_id))
        });
        let total = patterns.len();
        patterns.truncate(filter.limit.unwrap_or(total));
        Ok(PatternPage { patterns, total })
    })
}

/// The active, stored patterns that serve the session and whose confidence has moved, the most
/// recently moved first. Each of at most six places is read only until it has given `limit`.
pub(crate) fn learned(
    views: &Views<'_>,
    access: &Access,
    session: EventId,
    limit: usize,
) -> Result<Vec<Learned>> {
    let visible = VisiblePatterns::stored(views, access);
    let mut found = Vec::new();
    for namespace in visible.namespaces(Some(session)) {
        let enough = found.len().saturating_add(limit);
        for row in views.table(&VIEW)?.scan(&namespace.moved())?.rev() {
            if found.len() >= enough {
                break;
            }
            let row = row?;
            let entry = by_subject(views, row.value()?)?;
            if !visible.is_hidden(&entry, Some(session))? {
                found.push((row.last_event()?, entry));
            }
        }
    }
    found.sort_by_key(|(outcome, _)| Reverse(*outcome));
    let learned = |(_, entry): (_, Entry)| {
        let Outcomes { successes, failures, last_used, .. } = entry.outcomes;
        let (pattern, confidence) = (entry.stored?.event, entry.confidence());
        Some(Learned {
            id: entry.body.id,
            // Only the recorded outcomes count, which are what moved it.
            fact: Fact::Learned { pattern, confidence, successes, failures },
            time: Timestamp::from_microsecond(last_used).unwrap_or_default(),
        })
    };
    Ok(found.into_iter().take(limit).filter_map(learned).collect())
}

/// The position of the last record that changed any pattern or its outcomes, or 0.
pub(crate) fn last_change(views: &Views<'_>) -> Result<u64> {
    Ok(views.table(&VIEW)?.get(&view::last_change())?.unwrap_or(0))
}

/// The payloads still held of every pattern that was bound to the session, removed ones included.
pub(crate) fn payloads_of_session(views: &Views<'_>, session: EventId) -> Result<Vec<EventId>> {
    let mut events = Vec::new();
    for row in views.table(&VIEW)?.scan(&view::of_session(session))? {
        let event = row?.last_event()?;
        if views.log().has_payload(event)? {
            events.push(event);
        }
    }
    Ok(events)
}

/// The stored patterns of a partition.
pub(crate) fn patterns_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<Pattern>> {
    let rows = views.table(&VIEW)?.scan(&view::ids(partition))?;
    rows.map(|row| Ok(by_subject(views, row?.value()?)?.shown())).collect()
}

/// The events of a partition that have defined a pattern or a tool, removed ones included.
pub(crate) fn definitions_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<EventId>> {
    Ok(views.table(&VIEW)?.events_under(&view::definitions(partition))?)
}
