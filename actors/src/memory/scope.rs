//! Whom a memory is served to, and how it ranks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use annal_events::event::{MemoryFields, Omission, Scope, Why};
use annal_events::{EventId, Row, Views};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::tally::tally;
use super::view::{self, FilterRow, MemoryFilterRow, VIEW};
use super::{Recall, Status, prepare, query};
use crate::index::text::Passage;
use crate::limits::{check_fraction, check_optional_name};
use crate::{Access, Error, Hint, Result, Tokenizer};

pub(crate) const DEFAULT_THRESHOLD: f64 = 0.3;

/// How many memories are passed over, at most, in the search for some that fit what room is left.
pub(crate) const MAX_PASSED: usize = 1000;

/// Whom memories are being served to, within the project of the engine handle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Audience {
    /// Leaves out memories that name another repo.
    #[serde(alias = "repo_id")]
    pub repo: Option<String>,
    /// Brings in this task's memories.
    #[serde(alias = "task_id")]
    pub task: Option<String>,
    /// Brings in this agent's memories.
    #[serde(alias = "agent_id")]
    pub agent: Option<String>,
}

impl Audience {
    pub(crate) fn check(&self) -> Result<()> {
        check_optional_name("the repo's id", &self.repo)?;
        check_optional_name("the task's id", &self.task)?;
        check_optional_name("the agent's id", &self.agent)
    }

    pub(super) fn owners(&self) -> [Option<&str>; 3] {
        [&self.repo, &self.task, &self.agent].map(Option::as_deref)
    }

    fn admits(&self, access: &Access, memory: &MemoryFilterRow<'_>) -> bool {
        let own = [memory.repo, memory.task, memory.agent];
        is_in_scope(access.project().is_some(), memory.scope, own, self.owners())
    }
}

/// Whether a memory of the request's project, or of none, is in scope. The owners are the repo, the
/// task and the agent: those that it names, and those that the request does.
pub(super) fn is_in_scope<T: PartialEq>(
    in_project: bool,
    scope: Scope,
    own: [Option<T>; 3],
    asked: [Option<T>; 3],
) -> bool {
    let ([repo, task, agent], [asked_repo, asked_task, asked_agent]) = (own, asked);
    let in_scope = match scope {
        Scope::Global | Scope::Agent => true,
        Scope::Project | Scope::Repo => in_project,
        Scope::Task => in_project && task == asked_task,
    };
    in_scope
        && (agent.is_none() || agent == asked_agent)
        && repo.zip(asked_repo).is_none_or(|(own, asked)| own == asked)
}

/// A new memory has the owners that its scope calls for. An imported one may lack its project and
/// its repo, and is then served in every project.
pub(super) fn check_owners(memory: &MemoryFields, has_project: bool, is_new: bool) -> Result<()> {
    let scope = memory.scope;
    let (missing, hint) = match scope {
        Scope::Global if has_project => {
            return Err(Error::invalid("a global memory cannot have a project")
                .with_hint("leave the project out, or use the scope `project`"));
        }
        Scope::Task if memory.task.is_none() => ("task", Hint::GiveTask),
        Scope::Repo if is_new && memory.repo.is_none() => ("repo", Hint::GiveRepo),
        Scope::Project | Scope::Repo | Scope::Task if is_new && !has_project => {
            ("project", Hint::GiveProject)
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("a {scope} memory needs a {missing}")).suggest(hint))
}

pub(crate) fn weight(scope: Scope) -> f64 {
    match scope {
        Scope::Global => 1.0,
        Scope::Project => 2.0,
        Scope::Repo => 3.0,
        Scope::Task => 4.0,
        Scope::Agent => 5.0,
    }
}

/// An element that could be served.
pub(crate) struct Candidate {
    pub subject: EventId,
    pub body: EventId,
    /// A memory's.
    pub scope: Option<Scope>,
    pub why: Why,
    /// Scope weight × confidence, unless a query says otherwise.
    pub score: f64,
    pub created: i64,
    /// Unless another tokenizer counted them.
    pub tokens: Option<u64>,
    /// Why it cannot be served, whatever the budget.
    pub barred: Option<Omission>,
    /// Of a long memory that a query has found, the passages that match, best first.
    pub passages: Vec<Passage>,
}

impl Candidate {
    pub(crate) fn tokens(&self, views: &Views<'_>, tokenizer: &dyn Tokenizer) -> Result<u64> {
        match self.tokens {
            Some(tokens) => Ok(tokens),
            None => Ok(prepare::tokens(&query::body(views, self.body)?, tokenizer)),
        }
    }
}

impl Recall<'_, '_> {
    /// The element as a candidate, unless it is a memory that is out of scope.
    pub(crate) fn candidate(
        &self,
        subject: EventId,
        filter_row: &FilterRow<'_>,
    ) -> Option<Candidate> {
        let memory = filter_row.memory.as_ref();
        if memory.is_some_and(|memory| !self.audience.admits(self.access, memory)) {
            return None;
        }
        let barred = match filter_row.status(self.now) {
            Status::Expired => Some(Omission::Expired),
            Status::Superseded | Status::Forgotten => Some(Omission::Superseded),
            _ if filter_row.inactive => Some(Omission::Inactive),
            _ if memory.is_some_and(|memory| memory.confidence < self.threshold) => {
                Some(Omission::LowConfidence)
            }
            _ => None,
        };
        Some(Candidate {
            subject,
            body: filter_row.body,
            scope: memory.map(|memory| memory.scope),
            why: Why::InScope,
            score: filter_row.rank() as f64 / 1e9,
            created: filter_row.created,
            tokens: (filter_row.tokenizer == self.tokenizer.name()).then_some(filter_row.tokens),
            barred,
            passages: Vec::new(),
        })
    }

    /// An element of another type is served only through a link.
    fn memory(&self, subject: EventId, filter_row: &FilterRow<'_>) -> Option<Candidate> {
        filter_row.memory.as_ref().and_then(|_| self.candidate(subject, filter_row))
    }

    /// The memories in scope that are neither superseded nor forgotten, each with its partition: best
    /// first, then newest first. They are read as they are asked for.
    pub(crate) fn candidates(
        &self,
    ) -> Result<impl Iterator<Item = Result<(Candidate, Option<&str>)>>> {
        self.audience.check()?;
        check_fraction("the threshold", self.threshold)?;
        let mut rankings = Vec::new();
        for partition in self.access.visible_partitions() {
            let read = move |row: annal_events::Result<Row<'_>>| {
                let row = row?;
                Ok(self.memory(row.last_event()?, &row.value()?).map(|memory| (memory, partition)))
            };
            let rows = self.views.table(&VIEW)?.scan(&view::by_rank(false).optional(partition))?;
            rankings.push(rows.rev().map(read).filter_map(Result::transpose));
        }
        // An error goes first.
        let place = |it: &Result<(Candidate, _)>| {
            it.as_ref().ok().map(|(it, _)| Reverse((it.score.to_bits(), it.created, it.subject)))
        };
        Ok(itertools::kmerge_by(rankings, move |a: &_, b: &_| place(a) < place(b)))
    }

    /// How many of those there are, by why they cannot be served, if they cannot.
    pub(super) fn tally(&self) -> Result<BTreeMap<Option<Omission>, u64>> {
        let mut counts = BTreeMap::<_, u64>::new();
        for partition in self.access.visible_partitions() {
            tally(self.views, partition, self.threshold, self.now, |row, number| {
                if let Some(alike) = self.memory(EventId::default(), row) {
                    let count = counts.entry(alike.barred).or_default();
                    *count = count.saturating_add_signed(number);
                }
            })?;
        }
        Ok(counts)
    }
}

pub(crate) fn log_served(access: &Access, by_scope: &BTreeMap<Scope, usize>) {
    let count = |scope| by_scope.get(&scope).copied().unwrap_or(0);
    tracing::info!(
        project_id = ?access.project(),
        global = count(Scope::Global),
        project = count(Scope::Project),
        repo = count(Scope::Repo),
        task = count(Scope::Task),
        agent = count(Scope::Agent),
        "loaded {} memories",
        by_scope.values().sum::<usize>(),
    );
}
