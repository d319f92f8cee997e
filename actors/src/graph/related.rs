//! The reverse lookup: the memories that link to an element.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::time::Instant;

use annal_events::event::{ElementBody, ElementType};
use annal_events::{EventId, Json, Key, Views, words};
use derive_setters::Setters;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::view::{self, Incoming, Node, Target, VIEW};
use super::{IndexStats, query};
use crate::memory::{self, Facet, Field, Found, display_name};
use crate::{Access, Error, Result};

words! {
    /// What related memories are sorted by.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum SortBy as "sort_by" {
        /// When they were made.
        CreatedAt = "created_at",
        /// When they last changed.
        #[default]
        UpdatedAt = "updated_at",
        /// Their names, whatever the case.
        Name = "name",
    }
}

words! {
    /// Which way to sort.
    #[derive(Default)]
    pub enum SortOrder as "sort_order" {
        /// Least first.
        Ascending = "asc",
        /// Greatest first.
        #[default]
        Descending = "desc",
    }
}

/// Which of the memories that link to an element to find.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct FindRelated {
    /// The id of an element of any type.
    #[setters(skip)]
    #[serde(rename = "id")]
    pub element_id: String,
    /// Only those with all of these tags.
    pub include_tags: Vec<String>,
    /// None with any of these tags.
    pub exclude_tags: Vec<String>,
    /// Only this author's.
    pub author: Option<String>,
    /// Only those made on or after this UTC day, as `YYYY-MM-DD`.
    pub from_date: Option<String>,
    /// Only those made on or before this UTC day.
    pub to_date: Option<String>,
    /// Defaults to when they last changed. Ties are in the order of their ids.
    pub sort_by: SortBy,
    /// Defaults to descending.
    pub sort_order: SortOrder,
    /// The size of the page. Defaults to 50.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

/// The reply to [`FindRelated`]. Superseded, expired and forgotten memories are not in it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RelatedMemories {
    /// The element's id.
    pub element_id: String,
    /// Its type.
    pub element_type: ElementType,
    /// Its name.
    pub element_name: String,
    /// How many memories match, on all pages.
    pub total_memories: u64,
    /// This page.
    pub memories: Vec<RelatedMemory>,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
    /// The size of the index, and how its cache is doing.
    pub index_stats: IndexStats,
    /// How long the lookup took, in milliseconds.
    pub search_duration: u64,
}

/// A memory that links to an element. Get it by its id for its content.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RelatedMemory {
    /// Its id.
    pub id: String,
    /// Always a memory.
    #[serde(rename = "type")]
    pub element_type: ElementType,
    /// Its name, or the start of its content.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Who wrote it.
    pub author: String,
    /// Its labels.
    pub tags: Vec<String>,
    /// When it was made.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub created_at: Timestamp,
    /// When it last changed.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub updated_at: Timestamp,
}

/// A memory's place in the order: what it is sorted by, then its id.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Serialize, serde::Deserialize)]
struct SortKey(SortValue, String, u64);

/// Time in either direction is a number, negated for newest first.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Serialize, serde::Deserialize)]
enum SortValue {
    Time(i64),
    Name(String),
    NameBackwards(Reverse<String>),
}

impl FindRelated {
    /// All the memories that link to this element, most recently changed first.
    pub fn new(element_id: impl Into<String>) -> Self {
        Self { element_id: element_id.into(), ..Self::default() }
    }

    fn days(&self) -> Result<RangeInclusive<i64>> {
        const DAY: i64 = 24 * 60 * 60 * 1_000_000;
        let start = |text: &String| {
            let date = Date::strptime("%Y-%m-%d", text).ok().filter(|_| text.len() == 10);
            let start = date.and_then(|date| TimeZone::UTC.to_timestamp(date.into()).ok());
            start
                .map(Timestamp::as_microsecond)
                .ok_or_else(|| Error::invalid("invalid date format: use YYYY-MM-DD"))
        };
        let [from, to] =
            [&self.from_date, &self.to_date].map(|day| day.as_ref().map(start).transpose());
        let (from, to) = (from?, to?);
        // Days in this form sort as their texts do.
        crate::limits::check_range(self.from_date.as_ref(), self.to_date.as_ref())?;
        Ok(from.unwrap_or(i64::MIN)..=to.map_or(i64::MAX, |start| start + DAY - 1))
    }

    fn admits(&self, body: &ElementBody) -> bool {
        self.author.as_ref().is_none_or(|author| *author == body.author)
            && self.include_tags.iter().all(|tag| body.tags.contains(tag))
            && !self.exclude_tags.iter().any(|tag| body.tags.contains(tag))
    }

    fn sort_value(&self, node: &Node, body: Option<&ElementBody>) -> SortValue {
        let name = || body.map(display_name).unwrap_or_default().to_lowercase();
        let time = if self.sort_by == SortBy::CreatedAt { node.created } else { node.updated };
        match (self.sort_by, self.sort_order) {
            (SortBy::Name, SortOrder::Ascending) => SortValue::Name(name()),
            (SortBy::Name, SortOrder::Descending) => SortValue::NameBackwards(Reverse(name())),
            (_, SortOrder::Ascending) => SortValue::Time(time),
            (_, SortOrder::Descending) => SortValue::Time(-time),
        }
    }
}

/// A cursor names its order, because a place in one means nothing in another.
fn encode_cursor(request: &FindRelated, place: &SortKey) -> Result<String> {
    let cursor = Json::encode(&(request.sort_by, request.sort_order, place))?;
    Ok(cursor.as_str().bytes().map(|byte| format!("{byte:02x}")).collect())
}

fn decode_cursor(request: &FindRelated, cursor: &str) -> Result<SortKey> {
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    let bytes: Option<Vec<_>> = cursor.as_bytes().chunks(2).map(byte).collect();
    let (by, order, place): (SortBy, SortOrder, SortKey) = bytes
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .ok_or_else(|| Error::bad_cursor(cursor))?;
    if (by, order) != (request.sort_by, request.sort_order) {
        return Err(Error::invalid(format!("the cursor is of another order: {by}, {order}"))
            .with_hint("sort as on the page before, or start again without the cursor"));
    }
    Ok(place)
}

/// One lookup in one snapshot.
struct Lookup<'a, 't> {
    views: &'a Views<'t>,
    request: &'a FindRelated,
    element: &'a Found,
    /// The parts of the reverse index to read, one for each home.
    targets: Vec<Target>,
    /// How many of the request's tags all that are in those have.
    indexed_tags: usize,
    /// Whether the index's counts add up to the memories that mean the element.
    do_counts_hold: bool,
    now: i64,
}

/// The sum of one of their counts.
fn sum(views: &Views<'_>, targets: &[Target], count: fn(&Target) -> Key) -> Result<u64> {
    targets.iter().map(|it| Ok(views.table(&VIEW)?.get(&count(it))?.unwrap_or(0))).sum()
}

impl Lookup<'_, '_> {
    /// Narrows the targets to the rarest of the tags that are asked for, if the index has all with it.
    fn narrow(&mut self) -> Result<()> {
        let mut narrowed = Vec::new();
        if sum(self.views, &self.targets, Target::overtagged_count)? == 0 {
            for tag in &self.request.include_tags {
                let tag = Facet::new(Field::Tag, tag);
                let targets = Vec::from_iter(self.targets.iter().map(|it| it.tagged(tag)));
                narrowed.push((sum(self.views, &targets, Target::memory_count)?, targets));
            }
        }
        if let Some((_, targets)) = narrowed.into_iter().min_by_key(|it| it.0) {
            self.targets = targets;
            self.indexed_tags = 1;
        }
        Ok(())
    }

    /// How many current memories link to the element, and when the next of them expires.
    fn count(&self) -> Result<(u64, i64)> {
        let mut total = sum(self.views, &self.targets, Target::memory_count)?;
        let mut next_expiry = i64::MAX;
        for target in &self.targets {
            for row in self.views.table(&VIEW)?.scan(&target.expiring())? {
                match row?.value()? {
                    expiry if expiry <= self.now => total -= 1,
                    expiry => {
                        next_expiry = next_expiry.min(expiry);
                        break;
                    }
                }
            }
        }
        Ok((total, next_expiry))
    }

    /// The first `size` places after the cursor, each with its body, and the number of matches if all were looked at.
    fn page(&self, size: usize) -> Result<(BTreeMap<SortKey, EventId>, Option<u64>)> {
        let request = self.request;
        let days = request.days()?;
        let after = request.cursor.as_ref().map(|it| decode_cursor(request, it)).transpose()?;
        let needs_bodies = request.author.is_some()
            || request.include_tags.len() > self.indexed_tags
            || !request.exclude_tags.is_empty()
            || request.sort_by == SortBy::Name;
        // The index is newest first and has its own count, so then the rest need not be read.
        let may_stop = !needs_bodies
            && request.sort_order == SortOrder::Descending
            && days == (i64::MIN..=i64::MAX)
            && self.do_counts_hold;
        let (mut page, mut matches, mut stopped) = (BTreeMap::new(), HashSet::new(), false);
        for sources in self.targets.iter().map(Target::sources) {
            for row in self.views.table(&VIEW)?.scan(&sources)? {
                let row = row?;
                let (incoming, subject) = (Incoming::read(&row, &sources)?, row.last_event()?);
                let (is_meant, source) = (incoming.may_mean(self.element.subject), incoming.source);
                let at_best = || SortKey(SortValue::Time(-source.latest()), source.id.clone(), 0);
                if may_stop
                    && page.len() >= size
                    && page.last_key_value().is_none_or(|(last, _)| at_best() > *last)
                {
                    stopped = true;
                    break;
                }
                if !source.is_memory
                    || !is_meant
                    || source.expires.is_some_and(|at| at <= self.now)
                    || !days.contains(&source.created)
                {
                    continue;
                }
                let body =
                    needs_bodies.then(|| memory::body(self.views, source.body)).transpose()?;
                if body.as_ref().is_none_or(|body| request.admits(body)) && matches.insert(subject)
                {
                    let place = SortKey(
                        request.sort_value(&source, body.as_ref()),
                        source.id,
                        subject.to_bits(),
                    );
                    if after.as_ref().is_none_or(|after| place > *after)
                        && page.insert(place, source.body).is_none()
                        && page.len() > size
                    {
                        page.pop_last();
                    }
                }
            }
        }
        Ok((page, (!stopped).then_some(matches.len() as u64)))
    }
}

fn find(
    views: &Views<'_>,
    access: &Access,
    request: &FindRelated,
    now: Timestamp,
) -> Result<(RelatedMemories, i64)> {
    request.days()?;
    let element = query::element(views, access, &request.element_id)?;
    let homes = query::partitions_linking_to(views, access, &element)?;
    let targets = Vec::from_iter(homes.into_iter().map(|it| Target::new(&element.body.id, it)));
    let mut lookup = Lookup {
        views,
        request,
        element: &element,
        do_counts_hold: sum(views, &targets, Target::guest_count)? == 0
            && !query::shadows_a_target(views, access, &element)?,
        targets,
        indexed_tags: 0,
        now: now.as_microsecond(),
    };
    lookup.narrow()?;
    let limit = request.limit.unwrap_or(50);
    let (mut page, matches) = lookup.page(limit.saturating_add(1))?;
    let (linked, next_expiry) = lookup.count()?;
    let has_more = page.len() > limit && page.pop_last().is_some();
    let next_cursor = page
        .keys()
        .next_back()
        .filter(|_| has_more)
        .map(|last| encode_cursor(request, last))
        .transpose()?;

    let mut memories = Vec::with_capacity(page.len());
    for body in page.into_values() {
        let body = memory::body(views, body)?;
        let name = display_name(&body);
        let ElementBody { id, element_type, description, author, tags, created, updated, .. } =
            body;
        let (created_at, updated_at) = (created, updated);
        memories.push(RelatedMemory {
            id,
            element_type,
            name,
            description,
            author,
            tags,
            created_at,
            updated_at,
        });
    }
    let mut index_stats = IndexStats::default();
    for partition in access.visible_partitions() {
        index_stats.forward_entries +=
            views.table(&VIEW)?.get::<u64>(&view::forward_entries(partition))?.unwrap_or(0);
        index_stats.reverse_entries +=
            views.table(&VIEW)?.get::<u64>(&view::reverse_entries(partition))?.unwrap_or(0);
    }
    let reply = RelatedMemories {
        element_name: display_name(&element.body),
        element_type: element.body.element_type,
        element_id: element.body.id,
        total_memories: matches.unwrap_or(linked),
        memories,
        next_cursor,
        index_stats,
        search_duration: 0,
    };
    Ok((reply, next_expiry))
}

pub fn related(
    cache: &super::RelatedCache,
    views: &Views<'_>,
    access: &Access,
    request: &FindRelated,
    now: Timestamp,
) -> Result<RelatedMemories> {
    if request.element_id.is_empty() {
        return Err(Error::invalid("element_id is required")
            .with_hint("give the id of the element that the memories link to"));
    }
    let (started, key) = (Instant::now(), (access.partition().map(str::to_owned), request.clone()));
    let find = || find(views, access, request, now);
    let reply = cache.get_or_find(key, views.log().position()?, now.as_microsecond(), find)?;
    Ok(RelatedMemories { search_duration: started.elapsed().as_millis() as u64, ..reply })
}
