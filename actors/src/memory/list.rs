//! Listing elements: filtered, newest first, a page at a time.

use std::cmp::Reverse;

use annal_events::event::{ElementType, Scope};
use annal_events::{EventId, Key, Row, StoreError, Views};
use derive_setters::Setters;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::facet::{Facet, Field};
use super::tally::{self, tally};
use super::view::{self, FilterRow, Lifecycle, State, VIEW};
use super::{Element, Status, query};
use crate::workspace::site;
use crate::{Access, Error, Result, users};

/// Which elements to list. Only the project and the user bound a list, and without a user it has
/// every user's. The repo, the task and the agent are plain filters here.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ListElements {
    /// List every project's elements. Refused to a caller that is bound to one.
    pub all_projects: bool,
    /// Only this type.
    #[serde(rename = "type")]
    pub element_type: Option<ElementType>,
    /// Only these statuses. Defaults to current ones.
    pub statuses: Vec<Status>,
    /// Only active, or only inactive ones.
    pub is_active: Option<bool>,
    /// Only memories of this scope.
    pub scope: Option<Scope>,
    /// Only memories that name this repo.
    #[serde(alias = "repo")]
    pub repo_id: Option<String>,
    /// Only memories that name this task.
    #[serde(alias = "task")]
    pub task_id: Option<String>,
    /// Only memories that name this agent.
    #[serde(alias = "agent")]
    pub agent_id: Option<String>,
    /// Only memories of this kind.
    pub kind: Option<String>,
    /// Only memories with this key.
    pub key: Option<String>,
    /// Only memories from this source.
    pub source: Option<String>,
    /// Only memories about exactly this file or folder.
    pub path: Option<String>,
    /// Only memories that were learned from this session.
    pub learned_from: Option<String>,
    /// Only memories that are shared with the team.
    pub shared: bool,
    /// Only this author's.
    pub author: Option<String>,
    /// Only those with all of these tags.
    pub tags: Vec<String>,
    /// Only those made at or after this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub from: Option<Timestamp>,
    /// Only those made at or before this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub to: Option<Timestamp>,
    /// The size of the page. Defaults to 50.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ElementPage {
    /// Newest first.
    pub elements: Vec<Element>,
    /// How many match, on all pages.
    pub total: u64,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}

fn wanted<T: PartialEq>(filter: Option<T>, value: Option<T>) -> bool {
    filter.is_none() || filter == value
}

impl ListElements {
    fn facets(&self) -> Vec<Facet> {
        let path = self.path.as_ref().map(|it| site::normalise(it.as_ref()).unwrap_or(it.clone()));
        let shared = self.shared.then(String::new);
        let fields = [
            (Field::Shared, shared.as_ref()),
            (Field::Path, path.as_ref()),
            (Field::LearnedFrom, self.learned_from.as_ref()),
            (Field::Kind, self.kind.as_ref()),
            (Field::Key, self.key.as_ref()),
            (Field::Source, self.source.as_ref()),
            (Field::Author, self.author.as_ref()),
            (Field::Repo, self.repo_id.as_ref()),
            (Field::Task, self.task_id.as_ref()),
            (Field::Agent, self.agent_id.as_ref()),
        ];
        let mut facets = Facet::of_values(fields, &self.tags);
        facets.extend(self.scope.and_then(Facet::of_scope));
        facets
    }

    /// Whether it asks about something that no index has.
    fn needs_filter_rows(&self) -> bool {
        self.is_active.is_some() || self.scope.is_some_and(|it| Facet::of_scope(it).is_none())
    }

    fn admits_type(&self, element_type: ElementType) -> bool {
        wanted(self.element_type, Some(element_type))
            && (self.kind.is_none() || element_type == ElementType::Memory)
    }

    fn times(&self) -> [i64; 2] {
        [
            self.from.map_or(i64::MIN, Timestamp::as_microsecond),
            self.to.map_or(i64::MAX, Timestamp::as_microsecond),
        ]
    }
}

/// A place in the order of a list. Writes between two pages neither repeat nor skip an element.
type SortKey = (i64, EventId);

fn parse_cursor(cursor: &str) -> Result<SortKey> {
    let parse = |(created, subject): (&str, &str)| {
        Some((created.parse().ok()?, EventId::from_bits(subject.parse().ok()?)))
    };
    cursor
        .strip_prefix('c')
        .and_then(|rest| rest.split_once('.'))
        .and_then(parse)
        .ok_or_else(|| Error::bad_cursor(cursor))
}

/// One list of one snapshot.
struct Listing<'a, 't> {
    views: &'a Views<'t>,
    request: &'a ListElements,
    facets: Vec<Facet>,
    statuses: &'a [Status],
    now: Timestamp,
}

/// The rows of [`view::listed`] that differ only in their time and subject.
struct Run {
    prefix: Key,
    is_live: bool,
    /// How many are within the request's times.
    size: u64,
}

fn sort_key(row: annal_events::Result<Row<'_>>) -> Result<SortKey> {
    let row = row?;
    let bytes: [u8; 16] = row.last_bytes()?;
    Ok((Key::read_signed(std::array::from_fn(|at| bytes[at])), row.last_event()?))
}

impl Listing<'_, '_> {
    /// By all but its facets, its time and its status.
    fn admits_row(&self, row: &FilterRow<'_>) -> bool {
        self.request.admits_type(row.element_type)
            && wanted(self.request.is_active, Some(!row.inactive))
            && wanted(self.request.scope, row.memory.as_ref().map(|memory| memory.scope))
    }

    /// The element's status, if it passes the other filters.
    fn status_if_wanted(&self, subject: EventId) -> Result<Option<Status>> {
        let [from, to] = self.request.times();
        let judge = |state: &State, row: &FilterRow<'_>| {
            let is_wanted = self.admits_row(row)
                && (from..=to).contains(&row.created)
                && self.facets.iter().all(|facet| state.facets.contains(facet));
            is_wanted.then(|| row.status(self.now))
        };
        Ok(query::with_filter_row(self.views, subject, judge)?.flatten())
    }

    fn admits(&self, subject: EventId) -> Result<bool> {
        Ok(self.status_if_wanted(subject)?.is_some_and(|status| self.statuses.contains(&status)))
    }

    fn wants(&self, life: u8) -> bool {
        let life_of = |status: &Status| match status {
            Status::Superseded => Lifecycle::Superseded,
            Status::Forgotten => Lifecycle::Forgotten,
            _ => Lifecycle::Live,
        };
        self.statuses.iter().any(|status| life_of(status) as u8 == life)
    }

    /// The runs of the facets that start with these bytes. It leaps from each to the next.
    fn runs(&self, partition: Option<&str>, facet: &[u8]) -> Result<Vec<Run>> {
        let (table, listed) = (self.views.table(&VIEW)?, view::listed(partition));
        let (all, [from, to]) = (listed.clone().bytes(facet), self.request.times());
        let (mut runs, mut next) = (Vec::new(), all.clone());
        while let Some(row) = table.between(&next, &all)?.next().transpose()? {
            let run @ [.., life, kind] = row
                .key_after(&listed)
                .first_chunk::<10>()
                .ok_or_else(|| StoreError::Damaged("a list's key is too short".into()))?;
            let prefix = listed.clone().bytes(run);
            next = prefix.clone().bytes(&[u8::MAX; 17]);
            let element_type = ElementType::ALL.get(usize::from(*kind));
            if self.wants(*life) && element_type.is_some_and(|&it| self.request.admits_type(it)) {
                let size = table
                    .count_between(&prefix.clone().signed(from), &prefix.clone().signed(to))?;
                runs.push(Run { prefix, is_live: *life == Lifecycle::Live as u8, size });
            }
        }
        Ok(runs)
    }

    /// Runs that hold every match: those of the rarest facet that is asked for, or else of every kind.
    fn narrowest_runs(&self, partition: Option<&str>) -> Result<Vec<Run>> {
        let of_facets =
            self.facets.iter().map(|facet| self.runs(partition, &facet.0.to_be_bytes()));
        let size = |runs: &Vec<Run>| runs.iter().map(|run| run.size).sum::<u64>();
        let narrowest = of_facets.process_results(|all| all.min_by_key(size))?;
        narrowest.map_or_else(|| self.runs(partition, &[Field::Kind as u8]), Ok)
    }

    /// A run's places within the request's times, newest first, from `after` on.
    fn places(
        &self,
        run: &Run,
        after: Option<SortKey>,
    ) -> Result<impl Iterator<Item = Result<SortKey>> + use<'_>> {
        let [from, to] = self.request.times();
        let last = run.prefix.clone().signed(after.map_or(to, |(created, _)| created.min(to)));
        let last = match after {
            Some((created, subject)) if created <= to => last.event(subject),
            _ => last,
        };
        let rows = self.views.table(&VIEW)?.between(&run.prefix.clone().signed(from), &last)?;
        Ok(rows.rev().map(sort_key).filter_ok(move |place| after != Some(*place)))
    }

    /// How many of a partition's elements match.
    fn total(&self, partition: Option<&str>, runs: &[Run]) -> Result<u64> {
        let (request, has) = (self.request, |status| self.statuses.contains(&status));
        let size =
            |is_live| runs.iter().filter(|it| it.is_live == is_live).map(|it| it.size).sum::<u64>();
        if self.facets.len() <= 1 && !request.needs_filter_rows() {
            let mut expired = 0;
            if has(Status::Current) != has(Status::Expired) {
                for row in tally::expired(self.views, partition, self.now)? {
                    expired += u64::from(self.status_if_wanted(row?.last_event()?)?.is_some());
                }
            }
            return Ok(
                size(false) + if has(Status::Current) { size(true) - expired } else { expired }
            );
        }
        let (is_tallied, mut total) =
            (self.facets.is_empty() && request.from.or(request.to).is_none(), 0);
        if is_tallied {
            tally(self.views, partition, 0.0, self.now, |row, number| {
                total += if has(row.status(self.now)) && self.admits_row(row) { number } else { 0 };
            })?;
        }
        for run in runs.iter().filter(|run| !(is_tallied && run.is_live)) {
            for place in self.places(run, None)? {
                total += i64::from(self.admits(place?.1)?);
            }
        }
        Ok(total.cast_unsigned())
    }

    /// The total, and the first `count` places after a cursor.
    fn page(
        &self,
        partitions: &[Option<String>],
        after: Option<SortKey>,
        count: usize,
    ) -> Result<(u64, Vec<SortKey>)> {
        let (mut total, mut all) = (0, Vec::new());
        for partition in partitions.iter().map(Option::as_deref) {
            let runs = self.narrowest_runs(partition)?;
            let own = self.total(partition, &runs)?;
            total += own;
            for run in runs.iter().filter(|run| own > 0 && run.size > 0) {
                all.push(self.places(run, after)?);
            }
        }
        // An error goes first.
        let order = |place: &Result<SortKey>| place.as_ref().ok().copied().map(Reverse);
        let mut merged = itertools::kmerge_by(all, |a: &_, b: &_| order(a) < order(b));
        let mut places = Vec::new();
        while places.len() < count.min(total as usize)
            && let Some(place) = merged.next().transpose()?
        {
            places.extend(self.admits(place.1)?.then_some(place));
        }
        Ok((total, places))
    }
}

/// The newest `limit` memories of a partition that have a facet, and one of these lives.
pub(super) fn with_facet(
    views: &Views<'_>,
    partition: Option<&str>,
    facet: Facet,
    lives: &[Lifecycle],
    limit: usize,
) -> Result<Vec<EventId>> {
    let mut subjects = Vec::new();
    for &life in lives {
        let run = view::listed(partition).number(facet.0);
        let rows =
            views.table(&VIEW)?.scan(&run.bytes(&[life as u8, ElementType::Memory as u8]))?;
        for row in rows.rev().take(limit) {
            subjects.push(row?.last_event()?);
        }
    }
    Ok(subjects)
}

pub fn list(
    views: &Views<'_>,
    access: &Access,
    request: &ListElements,
    now: Timestamp,
) -> Result<ElementPage> {
    if request.all_projects {
        access.check_unbound("list all projects")?;
    }
    crate::limits::check_range(request.from, request.to)?;
    let limit = request.limit.unwrap_or(50);
    let after = request.cursor.as_deref().map(parse_cursor).transpose()?;
    let statuses =
        if request.statuses.is_empty() { &[Status::Current][..] } else { &request.statuses };
    let partitions = match request.all_projects {
        true => users::all_partitions(views)?,
        false => access.listed_partitions(views)?,
    };
    let listing = Listing { views, request, facets: request.facets(), statuses, now };
    let (total, mut places) = listing.page(&partitions, after, limit.saturating_add(1))?;

    let goes_on = places.len() > limit;
    places.truncate(limit);
    let last = places.last().filter(|_| goes_on);
    let next_cursor = last.map(|(created, subject)| format!("c{created}.{}", subject.to_bits()));
    let mut elements = Vec::with_capacity(places.len());
    for (_, subject) in places {
        elements.extend(query::by_subject(views, subject)?.map(|found| found.into_element(now)));
    }
    Ok(ElementPage { elements, total, next_cursor })
}
