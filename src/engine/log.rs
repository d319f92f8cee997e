//! Choosing records of the log, and paging through them from the newest.

use std::ops::RangeInclusive;

use annal_actors::references::{Candidates, Order};
use annal_actors::{Access, partition, users};
use annal_events::{Event, Record, Views, catch_panic};
use derive_setters::Setters;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tracing::instrument;

use super::names::Names;
use crate::{Engine, Error, Hash, Json, Result};

/// The most records that one page looks at.
const MAX_SCANNED: usize = 4096;

/// Which records to read. A record has to pass every filter that is set.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct LogFilter {
    /// The first position. Defaults to the start.
    pub from: Option<u64>,
    /// The last position.
    pub to: Option<u64>,
    /// The earliest time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub since: Option<Timestamp>,
    /// The latest time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub until: Option<Timestamp>,
    /// Only records with an event of one of these kinds. `element` stands for all `element.*`.
    pub kinds: Vec<String>,
    /// Only records with an event that creates, changes or serves this: the id of an element,
    /// session, pattern, frame, job, receipt or event, a tool's name, or a file's path.
    #[setters(into)]
    pub subject: Option<String>,
    /// Only records written under this caller's name, or of an element that names it as its author.
    #[setters(into)]
    pub author: Option<String>,
    /// Only this project's records.
    #[setters(into)]
    #[serde(skip_deserializing)]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub project: Option<String>,
}

/// The events of one committed command.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LogRecord {
    /// Its place in the log, from 1.
    pub position: u64,
    /// Its hash, which covers all that came before.
    pub hash: Hash,
    /// The hash of the record before it.
    pub previous: Hash,
    /// When it was written.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub time: Timestamp,
    /// The caller's name.
    pub by: String,
    /// The project that it belongs to.
    pub project: Option<String>,
    /// The end user that it belongs to, unless it has none or that user has been erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// What happened.
    pub events: Vec<LoggedEvent>,
}

/// One event of a [`LogRecord`]. `docs/format.md` describes each kind.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoggedEvent {
    /// `position.index`.
    pub id: String,
    /// Such as `element.added`.
    pub kind: &'static str,
    /// What happened, for people: `forgot memory m1`. Its wording may change. It quotes stored
    /// text, so escape it for wherever it is shown.
    pub summary: String,
    /// Its generated ids and counts.
    pub skeleton: Json,
    /// What a user typed, if the kind has a payload and it has not been erased.
    pub payload: Option<Json>,
    /// Whether its payload was erased.
    pub erased: bool,
}

/// Records, newest first.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LogPage {
    /// It may have fewer than were asked for, or none, without being the last page.
    pub records: Vec<LogRecord>,
    /// The filter's `to` for the page of older records, unless this one reached the start.
    pub next_to: Option<u64>,
}

fn is_of_kind(kind: &str, wanted: &str) -> bool {
    kind.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn author_of(event: &Event) -> Option<&String> {
    match event {
        Event::ElementAdded(_, body) | Event::ElementUpdated(_, body) => {
            Some(&body.as_ref()?.author)
        }
        _ => None,
    }
}

impl LogFilter {
    pub(super) fn check(&self) -> Result<()> {
        let is_known = |wanted: &String| Event::KINDS.iter().any(|kind| is_of_kind(kind, wanted));
        if let Some(unknown) = self.kinds.iter().find(|wanted| !is_known(wanted)) {
            let hint = format!("the kinds are {}", Event::KINDS.join(", "));
            return Err(Error::invalid(format!("there is no event kind {unknown}")).with_hint(hint));
        }
        if [&self.subject, &self.author].into_iter().flatten().any(String::is_empty) {
            return Err(Error::invalid("the subject or the author is empty"));
        }
        Ok(())
    }

    /// The committed records within its positions and times. After a clock's jump, some others too.
    pub(super) fn positions(&self, views: &Views<'_>) -> Result<RangeInclusive<u64>> {
        let before =
            self.since.and_then(|since| since.checked_sub(SignedDuration::from_nanos(1)).ok());
        let first = before.map_or(Ok(1), |time| views.position_after(time))?;
        let last =
            self.until.map_or_else(|| views.log().position(), |time| views.position_at(time))?;
        Ok(first.max(self.from.unwrap_or(1))..=last.min(self.to.unwrap_or(u64::MAX)))
    }

    /// The first `limit` positions of a range at which a record may pass it. Without a sound index that is
    /// every one, so that the log of a store with damaged views can be read.
    pub(super) fn candidates(
        &self,
        (views, access): (&Views<'_>, &Access),
        range: RangeInclusive<u64>,
        order: Order,
        limit: usize,
    ) -> Vec<u64> {
        let indexed = || -> Result<Option<Vec<u64>>> {
            let is_wanted = |kind: &&str| self.kinds.iter().any(|wanted| is_of_kind(kind, wanted));
            let candidates = match &self.subject {
                Some(subject) => Candidates::about(views, subject)?,
                None if self.kinds.is_empty() => return Ok(None),
                None => Candidates::of_kinds(Event::KINDS.iter().copied().filter(is_wanted)),
            };
            // A cursor at another's record would tell that it has this name.
            let is_readable = |position: &Result<u64>| {
                let partition = position.as_ref().map(|&it| views.log().project_at(it));
                !matches!(partition, Ok(Ok(it)) if !access.may_read(it.as_deref()))
            };
            candidates
                .positions(views, range.clone(), order)?
                .filter(is_readable)
                .take(limit)
                .map(|it| it.map(Some))
                .collect()
        };
        catch_panic(indexed).ok().flatten().unwrap_or_else(|| order.of(range).take(limit).collect())
    }

    /// The record as a caller sees it, if the caller may and the filter lets it through.
    pub(super) fn show(
        &self,
        views: &Views<'_>,
        record: Record,
        access: &Access,
        names: &Names<'_, '_>,
    ) -> Result<Option<LogRecord>> {
        let is_wanted = |(id, event): (_, &Event)| {
            (self.kinds.is_empty() || self.kinds.iter().any(|kind| is_of_kind(event.kind(), kind)))
                && self
                    .author
                    .as_ref()
                    .is_none_or(|it| *it == record.by || author_of(event) == Some(it))
                && self.subject.as_ref().is_none_or(|subject| names.is_about(id, event, subject))
        };
        let own = record.project.as_deref();
        let project = partition::project(own).map(str::to_owned);
        if !access.may_read(own)
            || self.project.is_some() && self.project != project
            || self.since.is_some_and(|since| record.time < since)
            || self.until.is_some_and(|until| record.time > until)
            || !record.events().any(is_wanted)
        {
            return Ok(None);
        }
        let events = record.events().map(|(id, event)| {
            let (skeleton, payload) = event.to_json()?;
            let (kind, summary, erased) = (event.kind(), names.tell(id, event), event.is_erased());
            Ok(LoggedEvent { id: id.to_string(), kind, summary, skeleton, payload, erased })
        });
        let events = events.collect::<Result<_>>()?;
        let user_id = users::id_of(views, own)?;
        let Record { position, hash, previous, time, by, .. } = record;
        Ok(Some(LogRecord { position, hash, previous, time, by, project, user_id, events }))
    }
}

impl Engine {
    /// The newest `limit` records that pass a filter. However long the log is, one call looks at no
    /// more than 4,096 records or a few megabytes. A caller that is bound to a project is given
    /// that project's records and those of none, and a handle for a user none of another user's.
    ///
    /// ```
    /// # use annal::{Engine, LogFilter, NewElement, RemoveElement};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// engine.add_element(NewElement::memory("The gate is open.").id("gate")).await?;
    /// engine.remove_element(RemoveElement::new("gate")).await?;
    /// let page = engine.log_page(LogFilter::default().subject("gate"), 10).await?;
    /// let kinds: Vec<_> = page.records.iter().map(|record| record.events[0].kind).collect();
    /// assert_eq!(kinds, ["element.removed", "element.added"]);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all)]
    pub async fn log_page(&self, filter: LogFilter, limit: usize) -> Result<LogPage> {
        filter.check()?;
        if limit == 0 {
            return Err(Error::invalid("the limit must be at least 1"));
        }
        self.read(move |at| {
            let log = at.views.log();
            let (names, positions) = (Names::new(log, at.access), filter.positions(at.views)?);
            let candidates = filter.candidates(
                (at.views, at.access),
                positions,
                Order::NewestFirst,
                MAX_SCANNED + 1,
            );
            let (mut records, mut read) = (Vec::new(), 0);
            for record in log.records_at(candidates.iter().copied()).take(MAX_SCANNED) {
                // A damaged record fails the page that starts with it, and no other.
                if record.is_err() && read > 0 {
                    break;
                }
                records.extend(filter.show(at.views, record?, at.access, &names)?);
                read += 1;
                if records.len() == limit {
                    break;
                }
            }
            Ok(LogPage { records, next_to: candidates.get(read).copied() })
        })
        .await
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    #[derive(Deserialize, JsonSchema)]
    struct Page {
        #[serde(flatten)]
        filter: LogFilter,
        /// The most records. Defaults to 100.
        limit: Option<usize>,
    }

    table! {
        "log" {
            list_records, "GET /v1/log", "List the log's records, newest first"
                => |call, Page { filter, limit }| {
                    let filter = LogFilter { project: call.named_project.clone(), ..filter };
                    call.log_page(filter, limit.unwrap_or(100)).await
                };
        }
    }
}
