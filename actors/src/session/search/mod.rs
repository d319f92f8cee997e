//! Searching the entries of sessions, archived or not.

mod corpus;
mod view;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use annal_events::event::{Role, TurnPart};
use annal_events::{EventId, Store, Views};
pub(crate) use corpus::{CORPUS, searched_text};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub(crate) use view::VIEW;

use super::history::History;
use super::query;
use crate::index::text::{Facts, Filter, FoundBy, Hit, Index, Ranking, Searcher, passages};
use crate::limits::{check_query, check_range};
use crate::{Access, Result};

/// What to search sessions for.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct SearchSessions {
    /// What to look for. It is text, and never syntax.
    #[setters(skip)]
    pub query: String,
    /// Only this session's entries, with those that it has from its parent. Defaults to all
    /// sessions of the user, of the project itself and of neither.
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// Only those appended at or after this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub from: Option<Timestamp>,
    /// Only those appended at or before this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub to: Option<Timestamp>,
    /// The most results. Defaults to 10.
    #[setters(into = false)]
    pub limit: Option<usize>,
}

impl SearchSessions {
    /// Searches for this text.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }
}

/// The reply to [`SearchSessions`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionResults {
    /// Best first.
    pub entries: Vec<EntryHit>,
    /// How many were found before the limit.
    pub total: usize,
    /// Whether a model ranked them by meaning too.
    pub by_meaning: bool,
    /// Why the model could not be used, or not for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// An entry that a search found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EntryHit {
    /// The id of its session.
    pub session: String,
    /// Its place there, from 0.
    pub index: u64,
    /// What restores it.
    pub handle: String,
    /// When it was appended.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub time: Timestamp,
    /// Who it comes from.
    pub role: Role,
    /// What it says, or of a long entry the passage that matched.
    pub text: String,
    /// Whether `text` is only a passage.
    pub truncated: bool,
    /// Its relevance, which compares only with others of the same search.
    pub score: f64,
    /// What it was found by.
    pub found_by: FoundBy,
}

/// Where an entry is and when it was said, with no spans yet. None if it has been erased.
pub(crate) fn turn(views: &Views<'_>, entry: EventId) -> Result<Option<TurnPart>> {
    let row = views.table(&VIEW)?.get::<view::EntryRow>(&view::entries().event(entry))?;
    Ok(row.map(|row| TurnPart {
        session: row.session,
        entry,
        index: row.index,
        said: Timestamp::from_microsecond(row.time).unwrap_or_default(),
        spans: Vec::new(),
        is_last: false,
    }))
}

/// One search of one snapshot.
pub(crate) struct EntrySearch<'a, 't> {
    pub views: &'a Views<'t>,
    pub searcher: &'a Searcher<'a>,
    /// The one session to search.
    pub session: Option<EventId>,
    /// In microseconds.
    pub times: Range<i64>,
    /// Whether an entry is wanted, by the session that it was appended to and its index.
    pub places: &'a dyn Fn(EventId, u64) -> bool,
}

impl EntrySearch<'_, '_> {
    pub(crate) fn rank(&self, text: &str, now: Timestamp) -> Result<Ranking> {
        let history = History::of(self.views, self.session)?;
        let ancestors: HashSet<_> =
            history.lineage.0.iter().map(|it| it.session.to_bits()).collect();
        let state = self.session.map(|session| query::state(self.views, session)).transpose()?;
        let entries = state.map_or(u64::MAX, |state| state.entries);
        let weigh = |Facts { subject, fields }: &Facts| {
            let (source, index) = (fields[Facts::SOURCE], fields[corpus::INDEX]);
            let is_held = match self.session {
                Some(session) if session.to_bits() != source => {
                    ancestors.contains(&source)
                        && history.slot(index).is_ok_and(|slot| slot.event == *subject)
                }
                _ => fields[corpus::IS_POPPED] == 0,
            };
            let is_wanted = self.times.contains(&fields[Facts::TIME].cast_signed())
                && index < entries
                && (self.places)(EventId::from_bits(source), index);
            (is_held && is_wanted).then_some(1.0)
        };
        let filter = Filter { labels: &[], weigh: &weigh, unread: &[] };
        self.searcher.rank(self.views, &filter, text, now)
    }

    /// A hit's place in its session, unless it has been erased.
    pub(crate) fn index_of(&self, hit: &Hit) -> Result<Option<u64>> {
        Ok(self.row(hit)?.map(|row| row.index))
    }

    fn row(&self, hit: &Hit) -> Result<Option<view::EntryRow>> {
        Ok(self.views.table(&VIEW)?.get(&view::entries().event(hit.subject))?)
    }

    /// The views have the last word over the index.
    fn shown(&self, access: &Access, hit: &Hit) -> Result<Option<EntryHit>> {
        let is_visible = |row: &view::EntryRow| access.sees(row.partition.as_deref());
        let Some(row) = self.row(hit)?.filter(is_visible) else { return Ok(None) };
        let session = self.session.unwrap_or(row.session);
        let entry = History::of(self.views, Some(session))?.pass(row.index)?;
        let text = searched_text(&entry.message);
        let passages = passages(&text);
        Ok(passages.get(hit.best_passage as usize).zip(query::id_of(self.views, session)?).map(
            |(passage, session)| EntryHit {
                session,
                index: row.index,
                handle: query::handle(&(row.index..row.index + 1)),
                time: Timestamp::from_microsecond(row.time).unwrap_or_default(),
                role: entry.message.role,
                text: passage.text(&text),
                truncated: passages.len() > 1,
                score: hit.score,
                found_by: hit.found_by,
            },
        ))
    }
}

pub fn search(
    store: &Store,
    index: &Arc<Index>,
    access: &Access,
    request: &SearchSessions,
) -> Result<SessionResults> {
    let SearchSessions { query: text, session, from, to, limit } = request;
    check_query(text)?;
    check_range(*from, *to)?;
    let access = &*access.resolved_in(store)?;
    let searcher = index.searcher(access.visible_partitions())?.with_meaning(text, |_| true);
    store.read(|views| {
        let search = EntrySearch {
            views,
            searcher: &searcher,
            session: session
                .as_deref()
                .map(|id| query::subject_of(views, access, id))
                .transpose()?,
            times: from.map_or(i64::MIN, Timestamp::as_microsecond)
                ..to.map_or(i64::MAX, |to| to.as_microsecond() + 1),
            places: &|_, _| true,
        };
        let ranking = search.rank(text, store.now())?;
        let total = ranking.len();
        let hits = ranking.filter_map(|hit| search.shown(access, &hit).transpose());
        Ok(SessionResults {
            entries: hits.take(limit.unwrap_or(10)).collect::<Result<_>>()?,
            total,
            by_meaning: searcher.has_model,
            warnings: Vec::from_iter(searcher.warning.clone()),
        })
    })
}
