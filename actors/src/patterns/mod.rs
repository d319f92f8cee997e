//! The `CommandMap` actor: patterns that turn a phrase into a tool call, and the tools they name.
//!
//! Stored patterns are matched straight from their view, so there is nothing to compile or to go
//! stale. Runtime patterns are this actor's own state.

mod align;
mod decide;
mod learning;
mod matcher;
mod pattern;
mod phrase;
mod prepare;
mod query;
mod request;
mod runtime;
mod shelf;
mod slot;
mod template;
#[cfg(test)]
mod tests;
mod tools;
mod trigger;
mod view;

use std::sync::Arc;

use annal_events::event::Outcome;
use annal_events::{EventId, Moment, Transaction, Views};
use tokio::sync::{Mutex, OwnedMutexGuard};

use decide::{Changed, IfPresent};
pub use matcher::{Candidate, CommandMatch, MatchCommand, NoMatch, match_command};
use pattern::Entry;
pub use pattern::{Lifetime, Pattern, PatternChange, SavedPattern};
pub use prepare::Checked;
use query::Reach;
pub(crate) use query::{Learned, last_change, learned, payloads_of_session};
pub use query::{ListPatterns, PatternPage, get, list};
pub use request::{
    EnsurePattern, EnsurePatterns, LoadedPattern, NewPattern, NewTool, PatternOutcome,
    PersistPattern, RemovePattern, RemoveTool, UpdatePattern,
};
pub(crate) use runtime::RuntimePatterns;
pub use slot::{Slot, SlotType};
pub(crate) use tools::Validators;
pub use tools::{Tool, ToolList, list_tools};
pub use trigger::declare_slots;
pub(crate) use view::VIEW;

use crate::command::{Decision, Stamped, commands};
use crate::{Access, Error, Result, Services};

/// The origin of the runtime pattern that a tool's `nlp` phrase makes.
const TOOL_ORIGIN: &str = "tool";

/// The right to change runtime patterns. Persisting one holds it across the commit.
type Turn = OwnedMutexGuard<()>;

#[derive(Clone)]
pub(crate) struct CommandMap {
    services: Services,
    turn: Arc<Mutex<()>>,
}

impl actix::Actor for CommandMap {
    type Context = actix::Context<Self>;
}

commands!(CommandMap at patterns {
    NewPattern => add_pattern -> SavedPattern,
    EnsurePattern => ensure_pattern -> SavedPattern,
    EnsurePatterns => ensure_patterns -> Vec<Option<PatternChange>>,
    UpdatePattern => update_pattern -> SavedPattern,
    PersistPattern => persist_pattern -> Pattern,
    RemovePattern => remove_pattern -> Pattern,
    PatternOutcome => record_outcome -> Pattern,
    NewTool => register_tool -> Tool,
    RemoveTool => remove_tool -> Tool,
});

/// Nothing is logged for a runtime pattern, so there would be nothing to recognise a repeat by.
fn check_unkeyed(ticket: &Stamped) -> Result<()> {
    if ticket.is_keyed() {
        return Err(Error::invalid("a runtime pattern cannot be changed under an idempotency key")
            .with_hint("leave the key out, or persist the pattern"));
    }
    Ok(())
}

impl CommandMap {
    pub(crate) fn new(services: Services) -> Self {
        Self { services, turn: Arc::default() }
    }

    async fn add_pattern(self, ticket: Stamped, new: NewPattern) -> Result<SavedPattern> {
        self.put(ticket, new, IfPresent::Refuse).await
    }

    async fn ensure_pattern(self, ticket: Stamped, request: EnsurePattern) -> Result<SavedPattern> {
        self.put(ticket, request.0, IfPresent::Update).await
    }

    /// Ensuring never makes a pattern less lasting: a runtime one is persisted if need be, and a
    /// stored one stays stored.
    async fn put(
        self,
        ticket: Stamped,
        new: NewPattern,
        if_present: IfPresent,
    ) -> Result<SavedPattern> {
        let new = Checked::new(new)?;
        let access = ticket.access();
        access.check_write(access.project())?;
        let may_be_runtime = new.is_runtime() || self.has_runtime(access);
        let turn = if may_be_runtime { Some(self.take_turn().await) } else { None };
        let find = |reach: &Reach<'_, '_>| {
            reach.counterpart(&new, reach.session(new.body.session.as_deref())?)
        };
        let present =
            turn.as_ref().map(|_| query::read(&self.services, access, find)).transpose()?;
        let (entry, change) = match present.flatten() {
            None if new.is_runtime() => {
                self.keep(&ticket, (decide::created(access, &new), PatternChange::Created))?
            }
            Some(present) if present.stored.is_none() => {
                if if_present == IfPresent::Refuse || new.body.session.is_some() {
                    return Err(decide::taken(&present));
                }
                let body = new.over(&present.body);
                let changed = decide::revised(present, body);
                match new.is_runtime() {
                    true => self.keep(&ticket, changed)?,
                    false => self.persist(ticket, changed.0).await?,
                }
            }
            _ => {
                drop(turn);
                let decide = move |views: &Views<'_>, access: &Access, moment| {
                    decide::put(views, access, &new, if_present, moment)
                };
                self.commit(ticket, decide).await?
            }
        };
        entry.saved(change)
    }

    /// A runtime pattern that one of them stands for is persisted first, with what it has learned.
    async fn ensure_patterns(
        self,
        ticket: Stamped,
        request: EnsurePatterns,
    ) -> Result<Vec<Option<PatternChange>>> {
        let check = |_: &Services| request.0.into_iter().map(Checked::loaded).collect();
        let all: Vec<Checked> = self.services.prepare(usize::MAX, check).await?;
        let _turn = self.take_turn().await;
        if self.has_runtime(ticket.access()) {
            for new in all.iter().filter(|new| new.body.session.is_none()) {
                let present =
                    query::read(&self.services, ticket.access(), |it| it.counterpart(new, None))?;
                if let Some(entry) = present.filter(|entry| entry.stored.is_none()) {
                    self.persist(ticket.unkeyed().for_request("persist", &())?, entry).await?;
                }
            }
        }
        let decide =
            move |txn: &mut Transaction<'_>, access: &Access| decide::put_all(txn, access, &all);
        self.services.commit(ticket, decide, |_, outcome| Ok(decide::changes(outcome))).await
    }

    async fn update_pattern(self, ticket: Stamped, update: UpdatePattern) -> Result<SavedPattern> {
        let (entry, change) = match self.runtime(&ticket, &update.id).await? {
            Some((present, _turn)) => self.keep(&ticket, decide::updated(present, &update)?)?,
            None => {
                self.commit(ticket, move |views, access, moment| {
                    decide::update(views, access, &update, moment)
                })
                .await?
            }
        };
        entry.saved(change)
    }

    async fn persist_pattern(self, ticket: Stamped, request: PersistPattern) -> Result<Pattern> {
        let (entry, _) = match self.runtime(&ticket, &request.0).await? {
            Some((entry, _turn)) => self.persist(ticket, entry).await?,
            None => {
                self.commit(ticket, move |views, access, _| decide::keep(views, access, &request.0))
                    .await?
            }
        };
        Ok(entry.shown())
    }

    async fn remove_pattern(self, ticket: Stamped, request: RemovePattern) -> Result<Pattern> {
        if let Some((entry, _turn)) = self.runtime(&ticket, &request.0).await? {
            check_unkeyed(&ticket)?;
            self.services.runtime_patterns.remove(&entry);
            return Ok(entry.shown());
        }
        let removed =
            self.commit(ticket, move |views, access, _| decide::remove(views, access, &request.0));
        Ok(removed.await?.0.shown())
    }

    async fn record_outcome(self, ticket: Stamped, outcome: PatternOutcome) -> Result<Pattern> {
        let (entry, _) = match self.runtime(&ticket, &outcome.id).await? {
            Some((mut entry, _turn)) => {
                let now = self.services.journal.store().now().as_microsecond();
                entry.tally.add(&outcome.as_trials(EventId::default()), now);
                self.keep(&ticket, (entry, PatternChange::Unchanged))?
            }
            None => {
                self.commit(ticket, move |views, access, moment| {
                    decide::record(views, access, &outcome, moment)
                })
                .await?
            }
        };
        Ok(entry.shown())
    }

    async fn register_tool(self, ticket: Stamped, new: NewTool) -> Result<Tool> {
        let phrase = new.nlp.as_ref().map(|nlp| {
            let pattern = NewPattern::new(nlp, &new.name).origin(TOOL_ORIGIN).runtime(true);
            Checked::new(pattern.allow_secrets(new.allow_secrets))
        });
        let phrase = phrase.transpose()?;
        let body = self.services.prepare(usize::MAX, |it| it.validators.check(new)).await?;
        let decide = move |views: &Views<'_>, access: &Access, moment| {
            decide::register(views, access, &body, moment)
        };
        self.commit_tool(ticket, phrase, decide).await
    }

    async fn remove_tool(self, ticket: Stamped, request: RemoveTool) -> Result<Tool> {
        self.commit_tool(ticket, None, move |views, access, _| {
            decide::unregister(views, access, &request.0)
        })
        .await
    }

    /// Commits, and then leaves the tool with this phrase and no earlier one.
    async fn commit_tool(
        &self,
        ticket: Stamped,
        phrase: Option<Checked>,
        decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
    ) -> Result<Tool> {
        let (access, replier) = (ticket.access().clone(), ticket.access().clone());
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide(txn.views(), access, txn.moment())
        };
        let reply =
            move |views: &Views<'_>, outcome: &Outcome| decide::tool(views, &replier, outcome);
        let tool = self.services.commit(ticket, decide, reply).await?;
        let _turn = self.take_turn().await;
        let (outdated, is_new) = query::read(&self.services, &access, |reach| {
            let is_outdated = |entry: &&Entry| {
                (entry.body.origin.as_str(), &entry.body.tool) == (TOOL_ORIGIN, &tool.name)
                    && phrase.as_ref().is_none_or(|phrase| !phrase.is_same_call(&entry.body))
            };
            let all = reach.runtime(tool.project_id.as_deref()).into_iter().flat_map(|it| it.all());
            let present =
                phrase.as_ref().map(|phrase| reach.counterpart(phrase, None)).transpose()?;
            Ok((all.filter(is_outdated).cloned().collect::<Vec<_>>(), present.flatten().is_none()))
        })?;
        outdated.iter().for_each(|entry| self.services.runtime_patterns.remove(entry));
        if let Some(phrase) = phrase.filter(|_| is_new) {
            self.services.runtime_patterns.put(decide::created(&access, &phrase))?;
        }
        Ok(tool)
    }

    async fn commit(
        &self,
        ticket: Stamped,
        decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
    ) -> Result<Changed> {
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide(txn.views(), access, txn.moment())
        };
        self.services.commit(ticket, decide, decide::changed).await
    }

    async fn take_turn(&self) -> Turn {
        self.turn.clone().lock_owned().await
    }

    fn has_runtime(&self, access: &Access) -> bool {
        self.services.runtime_patterns.has_any(access.project())
    }

    /// The runtime pattern that `id` names, unless it names a stored one or none.
    async fn runtime(&self, ticket: &Stamped, id: &str) -> Result<Option<(Entry, Turn)>> {
        let access = ticket.access();
        if !access.homes().any(|home| self.services.runtime_patterns.has(home, id)) {
            return Ok(None);
        }
        let turn = self.take_turn().await;
        let entry = query::read(&self.services, access, |reach| reach.find(id))?;
        access.check_write(entry.project.as_deref())?;
        Ok(entry.stored.is_none().then_some((entry, turn)))
    }

    fn keep(&self, ticket: &Stamped, changed: Changed) -> Result<Changed> {
        check_unkeyed(ticket)?;
        self.services.runtime_patterns.put(changed.0.clone())?;
        Ok(changed)
    }

    async fn persist(&self, ticket: Stamped, entry: Entry) -> Result<Changed> {
        let to_store = entry.clone();
        let stored = self
            .commit(ticket, move |views, access, moment| {
                decide::persist(views, access, &to_store, moment)
            })
            .await?;
        self.services.runtime_patterns.remove(&entry);
        Ok(stored)
    }
}
