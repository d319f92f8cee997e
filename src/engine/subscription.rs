//! Reading the log, and following it.

use std::collections::VecDeque;
use std::time::Duration;

use annal_events::{Event, Record, StoreError};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::Serialize;

use crate::{Engine, Error, Hash, Json, Result};

/// How often to look for other processes' commits. This process's own are seen at once.
const POLL: Duration = Duration::from_millis(50);

/// Which records to read.
#[derive(Debug, Clone, Default, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct LogFilter {
    /// The first position. Defaults to the start.
    pub from: Option<u64>,
    /// The last position.
    pub to: Option<u64>,
    /// Only records with an event of one of these kinds. `element` stands for all `element.*`.
    pub kinds: Vec<String>,
    /// Only this project's records.
    #[setters(into)]
    pub project: Option<String>,
}

/// The events of one committed command.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogRecord {
    /// Its place in the log, from 1.
    pub position: u64,
    /// Its hash, which covers all that came before.
    pub hash: Hash,
    /// The hash of the record before it.
    pub previous: Hash,
    /// When it was written.
    pub time: Timestamp,
    /// The caller's name.
    pub by: String,
    /// The project that it belongs to.
    pub project: Option<String>,
    /// What happened.
    pub events: Vec<LoggedEvent>,
}

/// One event of a [`LogRecord`]. `docs/format.md` describes each kind.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoggedEvent {
    /// `position.index`.
    pub id: String,
    /// Such as `element.added`.
    pub kind: &'static str,
    /// Its generated ids and counts.
    pub skeleton: Json,
    /// What a user typed, if the kind has a payload and it has not been erased.
    pub payload: Option<Json>,
    /// Whether its payload was erased.
    pub erased: bool,
}

impl LogRecord {
    fn new(record: Record) -> Result<Self> {
        let events = record.events().map(|(id, event)| {
            let (skeleton, payload) = event.to_json()?;
            Ok(LoggedEvent {
                id: id.to_string(),
                kind: event.kind(),
                skeleton,
                payload,
                erased: event.is_erased(),
            })
        });
        let events = events.collect::<Result<_>>()?;
        let Record { position, hash, previous, time, by, project, .. } = record;
        Ok(Self { position, hash, previous, time, by, project, events })
    }
}

fn is_of_kind(kind: &str, wanted: &str) -> bool {
    kind.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl LogFilter {
    fn admits(&self, record: &Record) -> bool {
        let has_kind =
            |wanted: &String| record.events.iter().any(|event| is_of_kind(event.kind(), wanted));
        self.to.is_none_or(|to| record.position <= to)
            && (self.project.is_none() || self.project == record.project)
            && (self.kinds.is_empty() || self.kinds.iter().any(has_kind))
    }
}

/// Committed records, in order and without gaps, from whichever process wrote them.
///
/// It reads from the log as it is asked, so a slow subscriber loses nothing and holds nobody up.
#[derive(Debug)]
pub struct Subscription {
    engine: Engine,
    filter: LogFilter,
    next_position: u64,
    ready: VecDeque<LogRecord>,
}

impl Engine {
    /// Reads the log from any position on. A caller that is bound to a project is given that
    /// project's records and those of none.
    pub fn subscribe(&self, filter: LogFilter) -> Result<Subscription> {
        let is_known = |wanted: &String| Event::KINDS.iter().any(|kind| is_of_kind(kind, wanted));
        if let Some(unknown) = filter.kinds.iter().find(|wanted| !is_known(wanted)) {
            let hint = format!("the kinds are {}", Event::KINDS.join(", "));
            return Err(Error::invalid(format!("there is no event kind {unknown}")).with_hint(hint));
        }
        let next_position = filter.from.unwrap_or(1).max(1);
        Ok(Subscription { engine: self.clone(), filter, next_position, ready: VecDeque::new() })
    }
}

impl Subscription {
    /// The next record, waiting for it to be committed if need be, or `None` past the filter's
    /// last position. Dropping the future loses no record.
    pub async fn next(&mut self) -> Result<Option<LogRecord>> {
        loop {
            let mut commits = self.engine.runtime.services.journal.commits();
            let record = self.next_committed().await?;
            if record.is_some() || self.is_over() {
                return Ok(record);
            }
            let wait = async move { tokio::time::timeout(POLL, commits.changed()).await.is_ok() };
            self.engine.runtime.tokio.spawn(wait).await.map_err(|_| StoreError::Closed)?;
        }
    }

    /// The next record, or `None` if there is none yet.
    pub async fn next_committed(&mut self) -> Result<Option<LogRecord>> {
        while self.ready.is_empty() && !self.is_over() {
            let (filter, first) = (self.filter.clone(), self.next_position);
            let (read, records) = self
                .engine
                .read(move |at| {
                    let page = at.views.log().page(first, 256)?;
                    let read = page.len() as u64;
                    let wanted = |record: &Record| {
                        at.access.may_read(record.project.as_deref()) && filter.admits(record)
                    };
                    Ok((
                        read,
                        page.into_iter()
                            .filter(wanted)
                            .map(LogRecord::new)
                            .collect::<Result<_>>()?,
                    ))
                })
                .await?;
            if read == 0 {
                break;
            }
            self.next_position += read;
            self.ready = records;
        }
        Ok(self.ready.pop_front())
    }

    fn is_over(&self) -> bool {
        self.filter.to.is_some_and(|to| self.next_position > to)
    }
}
