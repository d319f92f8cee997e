//! One change to the patterns or the tools, in the log or among the runtime patterns.

use std::sync::Arc;

use annal_events::{EventId, Moment, Views};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::decide::{self, Changed, IfPresent};
use super::pattern::Entry;
use super::query::{self, VisiblePatterns};
use super::{
    Checked, EnsurePatterns, NewPattern, NewTool, Pattern, PatternChange, PatternOutcome, Patterns,
    PersistPattern, RemovePattern, RemoveTool, SavedPattern, TOOL_ORIGIN, Tool, UpdatePattern,
};
use crate::command::{Decision, Write, blocking};
use crate::{Access, Error, Result, users};

/// The right to change runtime patterns.
type EditGuard = OwnedMutexGuard<()>;

pub(super) struct Edit {
    pub write: Write,
    pub patterns: Arc<Patterns>,
    pub edit_lock: Arc<Mutex<()>>,
}

/// Nothing is logged for a runtime pattern, so there would be nothing to recognise a repeat by.
fn check_unkeyed(write: &Write) -> Result<()> {
    if write.is_keyed() {
        return Err(Error::invalid("a runtime pattern cannot be changed under an idempotency key")
            .with_hint("leave the key out, or persist the pattern"));
    }
    Ok(())
}

impl Edit {
    /// Ensuring never makes a pattern less lasting: a runtime one is persisted if need be, and a
    /// stored one stays stored.
    pub async fn put(self, new: NewPattern, if_present: IfPresent) -> Result<SavedPattern> {
        let new = Checked::new(new)?;
        if new.is_runtime() {
            self.add_user().await?;
        }
        let access = &self.access()?;
        access.check_write(access.partition())?;
        let may_be_runtime = new.is_runtime() || self.has_runtime(access);
        let edit_lock = if may_be_runtime { Some(self.lock().await) } else { None };
        let find = |visible: &VisiblePatterns<'_, '_>| {
            visible.counterpart(
                &new,
                visible.session(self.patterns.find_session, new.body.session.as_deref())?,
            )
        };
        let present = edit_lock
            .as_ref()
            .map(|_| query::read(&self.patterns, self.write.store(), access, find))
            .transpose()?;
        let (entry, change) = match present.flatten() {
            None if new.is_runtime() => {
                self.keep((decide::created(access, &new), PatternChange::Created))?
            }
            Some(present) if present.stored.is_none() => {
                if if_present == IfPresent::Refuse || new.body.session.is_some() {
                    return Err(decide::taken(&present));
                }
                let body = new.over(&present.body);
                let changed = decide::revised(present, body);
                match new.is_runtime() {
                    true => self.keep(changed)?,
                    false => self.persist(&self.write, changed.0).await?,
                }
            }
            _ => {
                drop(edit_lock);
                let find_session = self.patterns.find_session;
                let decide = move |views: &Views<'_>, access: &Access, moment| {
                    decide::put(views, access, &new, if_present, find_session, moment)
                };
                self.commit(decide).await?
            }
        };
        entry.saved(change)
    }

    /// A runtime pattern that one of them stands for is persisted first, with what it has learned.
    pub async fn ensure_patterns(
        self,
        request: EnsurePatterns,
    ) -> Result<Vec<Option<PatternChange>>> {
        let check = || request.0.into_iter().map(Checked::loaded).collect();
        let all: Vec<Checked> = blocking(check).await?;
        let _guard = self.lock().await;
        if self.has_runtime(&self.access()?) {
            for new in all.iter().filter(|new| new.body.session.is_none()) {
                let present =
                    query::read(&self.patterns, self.write.store(), self.write.access(), |it| {
                        it.counterpart(new, None)
                    })?;
                if let Some(entry) = present.filter(|entry| entry.stored.is_none()) {
                    self.persist(&self.write.unkeyed(), entry).await?;
                }
            }
        }
        let find_session = self.patterns.find_session;
        self.write
            .transact(
                move |txn, access| decide::put_all(txn, access, &all, find_session),
                |_, outcome| Ok(decide::changes(outcome)),
            )
            .await
    }

    pub async fn update_pattern(self, update: UpdatePattern) -> Result<SavedPattern> {
        let (entry, change) = match self.runtime(&update.id).await? {
            Some((present, _guard)) => self.keep(decide::updated(present, &update)?)?,
            None => {
                self.commit(move |views, access, moment| {
                    decide::update(views, access, &update, moment)
                })
                .await?
            }
        };
        entry.saved(change)
    }

    pub async fn persist_pattern(self, request: PersistPattern) -> Result<Pattern> {
        let (entry, _) = match self.runtime(&request.0).await? {
            Some((entry, _guard)) => self.persist(&self.write, entry).await?,
            None => {
                self.commit(move |views, access, _| decide::keep(views, access, &request.0)).await?
            }
        };
        Ok(entry.shown())
    }

    pub async fn remove_pattern(self, request: RemovePattern) -> Result<Pattern> {
        if let Some((entry, _guard)) = self.runtime(&request.0).await? {
            check_unkeyed(&self.write)?;
            self.patterns.runtime.remove(&entry);
            return Ok(entry.shown());
        }
        let removed =
            self.commit(move |views, access, _| decide::remove(views, access, &request.0));
        Ok(removed.await?.0.shown())
    }

    pub async fn record_outcome(self, outcome: PatternOutcome) -> Result<Pattern> {
        let (entry, _) = match self.runtime(&outcome.id).await? {
            Some((mut entry, _guard)) => {
                let now = self.write.store().now().as_microsecond();
                entry.outcomes.add(&outcome.as_event(EventId::default()), now);
                self.keep((entry, PatternChange::Unchanged))?
            }
            None => {
                self.commit(move |views, access, moment| {
                    decide::record(views, access, &outcome, moment)
                })
                .await?
            }
        };
        Ok(entry.shown())
    }

    pub async fn register_tool(self, new: NewTool) -> Result<Tool> {
        let phrase = new.nlp.as_ref().map(|nlp| {
            let pattern = NewPattern::new(nlp, &new.name).origin(TOOL_ORIGIN).runtime(true);
            Checked::new(pattern.allow_secrets(new.allow_secrets))
        });
        let phrase = phrase.transpose()?;
        let patterns = self.patterns.clone();
        let body = blocking(move || patterns.validators.check(new)).await?;
        let decide = move |views: &Views<'_>, access: &Access, moment| {
            decide::register(views, access, &body, moment)
        };
        self.commit_tool(phrase, decide).await
    }

    pub async fn remove_tool(self, request: RemoveTool) -> Result<Tool> {
        self.commit_tool(None, move |views, access, _| {
            decide::unregister(views, access, &request.0)
        })
        .await
    }

    /// Commits, and then leaves the tool with this phrase and no earlier one.
    async fn commit_tool(
        &self,
        phrase: Option<Checked>,
        decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
    ) -> Result<Tool> {
        let tool = self.write.commit(decide, decide::tool).await?;
        let access = self.access()?;
        let partition =
            if tool.user_id.is_some() { access.partition() } else { tool.project_id.as_deref() };
        let _guard = self.lock().await;
        let (outdated, is_new) =
            query::read(&self.patterns, self.write.store(), &access, |visible| {
                let is_outdated = |entry: &&Entry| {
                    (entry.body.origin.as_str(), &entry.body.tool) == (TOOL_ORIGIN, &tool.name)
                        && phrase.as_ref().is_none_or(|phrase| !phrase.is_same_call(&entry.body))
                };
                let all = visible.runtime(partition).into_iter().flat_map(|it| it.all());
                let present =
                    phrase.as_ref().map(|phrase| visible.counterpart(phrase, None)).transpose()?;
                Ok((
                    all.filter(is_outdated).cloned().collect::<Vec<_>>(),
                    present.flatten().is_none(),
                ))
            })?;
        outdated.iter().for_each(|entry| self.patterns.runtime.remove(entry));
        if let Some(phrase) = phrase.filter(|_| is_new) {
            self.patterns.runtime.put(decide::created(&access, &phrase))?;
        }
        Ok(tool)
    }

    async fn commit(
        &self,
        decide: impl Fn(&Views<'_>, &Access, Moment) -> Result<Decision> + Send + 'static,
    ) -> Result<Changed> {
        self.write.commit(decide, decide::changed).await
    }

    fn access(&self) -> Result<Access> {
        Ok(self.write.access().resolved_in(self.write.store())?.into_owned())
    }

    /// A runtime pattern logs nothing, and yet a user's needs that user's partition.
    async fn add_user(&self) -> Result<()> {
        if !self.access()?.is_for_unknown_user() {
            return Ok(());
        }
        let add = |txn: &mut annal_events::Transaction<'_>, access: &Access| {
            users::add(txn, access).map(|()| Decision::counted(access, Vec::new(), Vec::new()))
        };
        self.write.unkeyed().transact(add, |_, _| Ok(())).await
    }

    async fn lock(&self) -> EditGuard {
        self.edit_lock.clone().lock_owned().await
    }

    fn has_runtime(&self, access: &Access) -> bool {
        self.patterns.runtime.has_any(access.partition())
    }

    /// The runtime pattern that `id` names, unless it names a stored one or none.
    async fn runtime(&self, id: &str) -> Result<Option<(Entry, EditGuard)>> {
        let access = &self.access()?;
        if !access.visible_partitions().any(|partition| self.patterns.runtime.has(partition, id)) {
            return Ok(None);
        }
        let edit_lock = self.lock().await;
        let entry =
            query::read(&self.patterns, self.write.store(), access, |visible| visible.find(id))?;
        access.check_write(entry.partition.as_deref())?;
        Ok(entry.stored.is_none().then_some((entry, edit_lock)))
    }

    fn keep(&self, changed: Changed) -> Result<Changed> {
        check_unkeyed(&self.write)?;
        self.patterns.runtime.put(changed.0.clone())?;
        Ok(changed)
    }

    async fn persist(&self, write: &Write, entry: Entry) -> Result<Changed> {
        let to_store = entry.clone();
        let stored = write
            .commit(
                move |views, access, moment| decide::persist(views, access, &to_store, moment),
                decide::changed,
            )
            .await?;
        self.patterns.runtime.remove(&entry);
        Ok(stored)
    }
}
