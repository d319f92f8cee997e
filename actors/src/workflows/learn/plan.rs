//! Which entries come next, and which sessions have any.

use std::ops::Range;
use std::sync::Arc;

use annal_events::event::{JobSpec, LearnTask, Lesson, Priority, Span, Task};
use annal_events::{Event, EventId, Store, Views};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

use super::material::{Line, is_due, room_for_entries};
use super::reply::{INSTRUCTION, SYSTEM};
use crate::command::{Decision, Reply, Write};
use crate::index::text::Index;
use crate::memory::{Search, SearchMemories};
use crate::queue::{self, JobOptions, Planned};
use crate::session::history::History;
use crate::session::{query, search};
use crate::workflows::Planning;
use crate::{Access, Error, Hint, Result, Writer, partition, users};

const MAX_KNOWN: usize = 12;
/// How many entries of a lesson are searched for, and how many memories each brings in.
const MAX_SEARCHES: usize = 24;
const KNOWN_EACH: usize = 4;

/// Queues the job for a session's next lesson, or passes over entries that have nothing to read.
#[derive(Serialize)]
pub struct EnqueueLesson {
    pub(crate) spec: JobSpec,
    /// An estimate of the call's input and output. It is 0 if there is no call to make.
    pub(crate) tokens: u64,
    /// Someone waits for it, so a job that has failed is tried again.
    pub(crate) is_awaited: bool,
}

impl EnqueueLesson {
    pub fn entries(&self) -> u64 {
        self.spec.task.span().map_or(0, |span| span.entries.end - span.entries.start)
    }
}

/// The best memories for each line, before the second best for any.
fn similar(
    store: &Store,
    index: &Arc<Index>,
    access: &Access,
    lines: &[Line],
) -> Result<Vec<EventId>> {
    let mut ranked = Vec::new();
    for line in lines.iter().sorted_by_key(|line| line.role).take(MAX_SEARCHES) {
        let searcher = index.searcher(access.visible_partitions())?;
        let searcher = &searcher.with_meaning(&line.text, |embedder| embedder.is_in_process());
        store.read(|views| {
            let (request, weigh) = (&SearchMemories::default(), &|_, _| 1.0);
            let search = Search { views, searcher, access, request, weigh, now: store.now() };
            for (rank, found) in search.like(&line.text, None)?.take(KNOWN_EACH).enumerate() {
                ranked.push((rank, found?.found.subject));
            }
            Ok::<_, Error>(())
        })?;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, subject)| subject).unique().take(MAX_KNOWN).collect())
}

impl Planning {
    /// None if the session has no new entries.
    pub fn lesson(
        &self,
        (store, index): (&Store, &Arc<Index>),
        access: &Access,
        id: &str,
        writer: &Writer,
        is_awaited: bool,
    ) -> Result<Option<EnqueueLesson>> {
        let (name, provider) = writer.provider_among(&self.providers)?;
        if provider.is_local {
            return Err(Error::invalid("learning needs a writer that has a model")
                .suggest(Hint::ConfigureWriter));
        }
        if access.project().is_none() {
            return Err(Error::invalid("what is learned belongs to a project, and there is none")
                .suggest(Hint::WorkInAProject));
        }
        let (access, tokenizer) = (&*access.resolved_in(store)?, &*self.tokenizer);
        let (input, output) = provider.limits.per_call();
        let asking = tokenizer.count(SYSTEM) + tokenizer.count(INSTRUCTION) + 2;
        let room = room_for_entries(input.saturating_sub(asking));
        let (span, lines, tokens) = store.read(|views| {
            let found = query::find_in(views, access.partition(), id)?;
            let (session, state) = found.ok_or_else(|| query::not_found(id))?;
            let (history, mut lines, mut tokens) =
                (History::of(views, Some(session))?, Vec::new(), 0);
            let mut entries = state.learned..state.entries;
            for index in entries.clone() {
                let Some(line) = Line::at(&history, index)? else { continue };
                let more = tokenizer.count(&line.shown(tokenizer, room));
                if !lines.is_empty() && tokens + more > room {
                    entries.end = index;
                    break;
                }
                tokens += more;
                lines.push(line);
            }
            Ok::<_, Error>((Span { session, entries }, lines, tokens))
        })?;
        let is_new = !span.entries.is_empty();
        let spec = JobSpec {
            writer: writer.id.clone(),
            provider: name.into(),
            system: SYSTEM.into(),
            instruction: INSTRUCTION.into(),
            task: Task::Learn(LearnTask { span, known: similar(store, index, access, &lines)? }),
        };
        let tokens =
            if lines.is_empty() { 0 } else { (asking + tokens / 3 * 4).min(input) + output };
        Ok(is_new.then_some(EnqueueLesson { spec, tokens, is_awaited }))
    }
}

pub(in crate::workflows) fn enqueue(
    write: &Write,
    lesson: EnqueueLesson,
) -> Reply<Option<EventId>> {
    let EnqueueLesson { spec, tokens, is_awaited } = lesson;
    let priority = if is_awaited { Priority::High } else { Priority::Low };
    let (options, task) =
        (JobOptions { priority, is_awaited, skip_failed: !is_awaited }, spec.task.clone());
    let plan = [Planned { spec, tokens, after: Vec::new() }];
    write.transact(
        move |txn, access| match &task {
            Task::Learn(task) if tokens == 0 => {
                let (created, superseded) = Default::default();
                let lesson =
                    Lesson { span: task.span.clone(), job: None, used: None, created, superseded };
                let events =
                    Vec::from_iter(is_due(txn.views(), task)?.then_some(Event::Learned(lesson)));
                Ok(Decision { events, ..Decision::counted(access, Vec::new(), Vec::new()) })
            }
            _ => queue::enqueue(txn, access, &plan, 0, options),
        },
        |_, outcome| Ok(outcome.events.first().copied()),
    )
}

pub struct IdleSession {
    pub project: String,
    pub user: Option<String>,
    pub id: String,
}

/// The sessions with new entries that were last written to within these times, unless with older words: in the request's
/// project, or without one in all.
pub fn idle_sessions(
    views: &Views<'_>,
    access: &Access,
    times: Range<Timestamp>,
) -> Result<Vec<IdleSession>> {
    let partitions = match access.partition() {
        Some(own) => users::within(views, own)?,
        None => users::all_partitions(views)?.into_iter().flatten().collect(),
    };
    let (times, mut idle) = (times.start.as_microsecond()..times.end.as_microsecond(), Vec::new());
    for own in partitions.iter().map(|it| Some(it.as_str())).filter(|own| access.may_read(*own)) {
        for session in query::all_in(views, own)? {
            let state = query::state(views, session)?;
            if state.learned >= state.entries || !times.contains(&state.updated) {
                continue;
            }
            let last = History::of(views, Some(session))?.slot(state.entries - 1)?.event;
            if search::turn(views, last)?.is_none_or(|it| it.said.as_microsecond() >= times.start) {
                idle.push(IdleSession {
                    project: partition::project(own).unwrap_or_default().into(),
                    user: users::id_of(views, own)?,
                    id: query::id_of(views, session)?.unwrap_or_default(),
                });
            }
        }
    }
    Ok(idle)
}
