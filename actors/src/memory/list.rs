//! Listing elements: filtered, newest first, a page at a time.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use annal_events::event::{ElementBody, ElementType, Scope};
use annal_events::{EventId, Row, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::view::{self, FilterRow, VIEW};
use super::{Element, Status, query};
use crate::{Access, Error, Result};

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
    fn admits_card(&self, filter_row: &FilterRow<'_>) -> bool {
        let memory = filter_row.memory.as_ref();
        wanted(self.element_type, Some(filter_row.element_type))
            && wanted(self.is_active, Some(!filter_row.inactive))
            && wanted(self.scope, memory.map(|memory| memory.scope))
            && wanted(self.kind.as_deref(), memory.map(|memory| memory.kind))
            && wanted(self.repo_id.as_deref(), memory.and_then(|memory| memory.repo))
            && wanted(self.task_id.as_deref(), memory.and_then(|memory| memory.task))
            && wanted(self.agent_id.as_deref(), memory.and_then(|memory| memory.agent))
            && self.from.is_none_or(|from| filter_row.created >= from.as_microsecond())
            && self.to.is_none_or(|to| filter_row.created <= to.as_microsecond())
    }

    fn needs_body(&self) -> bool {
        self.key.is_some()
            || self.source.is_some()
            || self.author.is_some()
            || !self.tags.is_empty()
    }

    fn admits_body(&self, body: &ElementBody) -> bool {
        let memory = body.memory.as_ref();
        wanted(self.key.as_ref(), memory.and_then(|memory| memory.key.as_ref()))
            && wanted(self.source.as_ref(), memory.and_then(|memory| memory.source.as_ref()))
            && wanted(self.author.as_ref(), Some(&body.author))
            && self.tags.iter().all(|tag| body.tags.contains(tag))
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

/// One list of one snapshot. Each way to make it gives the total and the first places, newest first.
struct Listing<'a, 't> {
    views: &'a Views<'t>,
    partitions: &'a [Option<String>],
    request: &'a ListElements,
    statuses: &'a [Status],
    after: Option<SortKey>,
    count: usize,
    now: Timestamp,
}

fn is_retired(status: &Status) -> bool {
    matches!(status, Status::Superseded | Status::Forgotten)
}

impl Listing<'_, '_> {
    fn admits(&self, filter_row: &FilterRow<'_>) -> bool {
        self.statuses.contains(&filter_row.status(self.now)) && self.request.admits_card(filter_row)
    }

    fn is_ahead(&self, place: SortKey) -> bool {
        self.after.is_none_or(|after| place < after)
    }

    /// Whether the tallies know all that the request asks about.
    fn is_tallied(&self) -> bool {
        let ListElements { all_projects, kind, from, to, .. } = self.request;
        !all_projects
            && kind.is_none()
            && from.or(*to).is_none()
            && !self.request.needs_body()
            && !self.statuses.iter().any(is_retired)
    }

    /// Rows of one rank are sorted by age, so this merges the ranks from their newest ends.
    fn by_tallies(&self) -> Result<(u64, Vec<SortKey>)> {
        let (table, mut total, mut runs) = (self.views.table(&VIEW)?, 0, Vec::new());
        let place = |row: annal_events::Result<Row<'_>>| -> Result<Option<SortKey>> {
            let row = row?;
            let filter_row: FilterRow<'_> = row.value()?;
            let place = (filter_row.created, row.last_event()?);
            Ok((self.admits(&filter_row) && self.is_ahead(place)).then_some(place))
        };
        for partition in self.partitions.iter().map(Option::as_deref) {
            let (tallies, mut ranks) = (view::tallies(partition), BTreeSet::new());
            for row in table.scan(&tallies)? {
                let row = row?;
                let alike: FilterRow<'_> = row.rest_of_key(&tallies)?;
                if self.admits(&alike) {
                    total += row.value::<u64>()?;
                    ranks.insert(alike.rank());
                }
            }
            for rank in ranks {
                let run = view::by_rank(false).optional(partition).number(rank);
                let end = self.after.map_or(run.clone(), |(created, subject)| {
                    run.clone().signed(created).event(subject)
                });
                runs.push(
                    table.between(&run, &end)?.rev().map(place).filter_map(Result::transpose),
                );
            }
        }
        // An error goes first.
        let order = |place: &Result<SortKey>| place.as_ref().ok().copied().map(Reverse);
        let merged = itertools::kmerge_by(runs, |a: &_, b: &_| order(a) < order(b));
        let places = merged.take(self.count).collect::<Result<_>>()?;
        Ok((total, places))
    }

    fn by_reading_all(&self) -> Result<(u64, Vec<SortKey>)> {
        let Self { views, request, .. } = *self;
        let rankings = [false, true]
            .into_iter()
            .filter(|&retired| self.statuses.iter().any(|status| is_retired(status) == retired));
        let prefixes = rankings.map(view::by_rank).flat_map(|by_rank| match request.all_projects {
            true => vec![by_rank],
            false => {
                self.partitions.iter().map(|it| by_rank.clone().optional(it.as_deref())).collect()
            }
        });
        let (mut total, mut newest) = (0, BinaryHeap::new());
        for prefix in prefixes {
            for row in views.table(&VIEW)?.scan(&prefix)?.rev() {
                let row = row?;
                let filter_row: FilterRow<'_> = row.value()?;
                if !self.admits(&filter_row)
                    || request.needs_body()
                        && !request.admits_body(&query::body(views, filter_row.body)?)
                {
                    continue;
                }
                total += 1;
                let place = (filter_row.created, row.last_event()?);
                if self.is_ahead(place) {
                    newest.push(Reverse(place));
                    if newest.len() > self.count {
                        newest.pop();
                    }
                }
            }
        }
        Ok((total, newest.into_sorted_vec().into_iter().map(|Reverse(place)| place).collect()))
    }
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
    let count = limit.saturating_add(1);
    let partitions = &access.listed_partitions(views)?;
    let listing = Listing { views, partitions, request, statuses, after, count, now };
    let (total, mut places) =
        if listing.is_tallied() { listing.by_tallies()? } else { listing.by_reading_all()? };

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
