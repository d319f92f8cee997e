//! Storing what a writer has answered.

use std::sync::Arc;

use annal_events::event::{LearnTask, LearnedFrom, Lesson, Scope};
use annal_events::{Event, EventId, Transaction};
use itertools::Itertools;
use serde::Serialize;

use super::material::{self, Line};
use super::reply::{Proposal, parse};
use crate::command::{Decision, Reply, Write};
use crate::index::text::overlap_beyond;
use crate::memory::{self, Found, NewElement};
use crate::session::history::History;
use crate::session::query;
use crate::workspace::Checkout;
use crate::{Access, Error, ErrorCode, Result, Tokenizer, queue, secrets};

const MAX_MEMORIES: usize = 5;
const MAX_BYTES: usize = 1000;
/// Under that of a stated memory, and over the least that is served.
const CONFIDENCE: f64 = 0.6;
/// The share of a memory's words that its entries need, and that makes it a repeat of another.
const GROUNDED: f32 = 0.4;
const REPEATED: f32 = 0.9;

/// A finished call, from the queue.
#[derive(Serialize)]
pub(crate) struct FinishLesson {
    pub claim: EventId,
    pub job: EventId,
    pub used: Option<u64>,
    pub writer: String,
    pub task: LearnTask,
    pub reply: String,
}

/// The lines that a proposal rests on: those that it cites, and any other that has most of its
/// words, so that erasing that erases it too. None if they do not say it.
fn sources<'l>(proposal: &Proposal, lines: &'l [Line]) -> Option<Vec<&'l Line>> {
    let share = overlap_beyond(&proposal.text, "");
    let is_source =
        |line: &&Line| proposal.entries.contains(&line.index) || share(&line.text).1 > 0.6;
    let sources = lines.iter().filter(is_source).collect_vec();
    (share(&sources.iter().map(|line| &line.text).join("\n")).1 >= GROUNDED).then_some(sources)
}

/// What a lesson is stored with.
struct Setting<'a> {
    owner: &'a Access,
    session: String,
    writer: &'a str,
    lines: Vec<Line>,
    known: Vec<(usize, Found)>,
}

impl Setting<'_> {
    /// The memory to add, and the one that it replaces, unless it is not worth storing.
    fn memory(&self, proposal: &Proposal) -> Option<(NewElement, Option<EventId>)> {
        let (text, sources) =
            (proposal.text.split_whitespace().join(" "), sources(proposal, &self.lines)?);
        let named = self.known.iter().find(|(number, _)| proposal.supersedes() == Some(*number));
        let share = overlap_beyond(&text, "");
        let repeats = |(_, it): &(_, Found)| share(&it.body.content).1 >= REPEATED;
        // A denial may have no word that the memory which it replaces lacks.
        let is_denial = named.is_some_and(|it| it.1.body.content.len() + 2 < text.len());
        if text.len() > MAX_BYTES
            || secrets::find(&text).is_some()
            || !is_denial && self.known.iter().any(repeats)
        {
            return None;
        }
        let older = named.map(|(_, found)| found);
        let older =
            older.filter(|it| memory::may_be_superseded_by_a_writer(it, self.owner.partition()));
        let kind = proposal.kind.as_deref().filter(|it| ["decision", "preference"].contains(it));
        let mut new = NewElement::memory(text)
            .kind(kind.unwrap_or("fact"))
            .scope(Scope::Project)
            .confidence(CONFIDENCE)
            .author(self.writer);
        new.supersedes = older.map(|older| older.body.id.clone());
        new.branch = sources.iter().rev().find_map(|line| line.branch.clone());
        new.branch.take_if(|branch| Checkout::is_trunk(branch));
        let entries = sources.iter().map(|line| line.index).collect();
        new.marks.learned_from = Some(LearnedFrom::new(self.session.clone(), entries));
        Some((new, older.map(|older| older.subject)))
    }
}

fn decide(
    txn: &mut Transaction<'_>,
    access: &Access,
    finish: &FinishLesson,
    tokenizer: &dyn Tokenizer,
) -> Result<Decision> {
    let (views, FinishLesson { claim, job, used, writer, task, reply }) = (txn.views(), finish);
    let (partition, span) = (queue::check_claim(views, *job, *claim)?, &task.span);
    let history = History::of(views, Some(span.session))?;
    if query::is_erased_since(views, partition.as_deref(), claim.position())?
        || !material::is_due(views, task)?
        || history.held_at(claim.position(), span.entries.end)? < span.entries.end
    {
        return Err(Error::new(ErrorCode::Conflict, "what it learned from has changed"));
    }
    let owner = &access.for_owner(views, partition.as_deref())?;
    let mut setting = Setting {
        owner,
        session: query::id_of(views, span.session)?.unwrap_or_default(),
        writer,
        lines: Line::all(&history, span.entries.clone())?,
        known: material::known(views, task)?,
    };
    let (mut created, mut superseded) = (Vec::new(), Vec::new());
    for proposal in parse(task, reply).map_err(Error::invalid)? {
        if created.len() < MAX_MEMORIES
            && let Some((new, older)) = setting.memory(&proposal)
            && let Some(subject) = memory::add_learned(txn, owner, new, tokenizer)?
        {
            setting.known.retain(|(_, found)| Some(found.subject) != older);
            setting.known.extend(memory::by_subject(txn.views(), subject)?.map(|found| (0, found)));
            created.push(subject);
            superseded.extend(older);
        }
    }
    let lesson = Lesson { span: span.clone(), job: Some(*job), used: *used, created, superseded };
    Ok(Decision { partition, events: vec![Event::Learned(lesson)], ..Decision::default() })
}

pub(in crate::workflows) fn finish(
    write: &Write,
    tokenizer: Arc<dyn Tokenizer>,
    finish: FinishLesson,
) -> Reply<()> {
    write.transact(move |txn, access| decide(txn, access, &finish, &*tokenizer), |_, _| Ok(()))
}
