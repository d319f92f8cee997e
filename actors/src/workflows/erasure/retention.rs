//! Erasing what has had no activity for longer than a policy allows.
//!
//! What is due is found on a snapshot, and each thing is judged again as it is erased.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use annal_events::event::ElementType;
use annal_events::{EventId, Views};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

use super::session::events_under;
use super::{Doomed, owner};
use crate::command::{Decision, Write};
use crate::owners::Counts;
use crate::session::view::{self, VIEW};
use crate::session::{query, receipt};
use crate::{Access, Result, calls, memory, partition, patterns, queue, state, users};

/// How many things one commit erases.
const BATCH: usize = 128;

/// For each kind, the time before which it is due. A kind without one is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Cutoffs {
    pub memories: Option<Timestamp>,
    pub sessions: Option<Timestamp>,
    pub receipts: Option<Timestamp>,
    pub calls: Option<Timestamp>,
    pub state: Option<Timestamp>,
}

/// What the configuration comes to at one moment.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub usual: Cutoffs,
    pub projects: BTreeMap<String, ProjectPolicy>,
}

#[derive(Debug, Clone)]
pub struct ProjectPolicy {
    /// In place of the usual ones.
    pub cutoffs: Cutoffs,
    pub is_held: bool,
    pub held_users: BTreeSet<String>,
}

/// Erases what is due in the request's project, or without one in the whole store.
#[derive(Serialize)]
pub struct RunRetention {
    #[serde(skip)]
    pub policy: Policy,
}

/// What a run of the retention policy has erased, or would.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Expired {
    /// Memories, with all their revisions.
    pub memories: u64,
    /// Sessions.
    pub sessions: u64,
    /// Receipts.
    pub receipts: u64,
    /// The requests and replies of calls, and what providers said when jobs failed.
    pub calls: u64,
    /// Namespaces of host state.
    pub namespaces: u64,
    /// Users who had nothing left, and so have lost their id too.
    pub users: u64,
}

#[derive(Clone, Copy)]
enum Item {
    Memory(EventId),
    Session(EventId),
    Receipt(EventId),
    Call(EventId),
    JobFailure(EventId),
    Namespace(EventId),
}

impl Expired {
    fn count(&mut self, item: Item) {
        *match item {
            Item::Memory(_) => &mut self.memories,
            Item::Session(_) => &mut self.sessions,
            Item::Receipt(_) => &mut self.receipts,
            Item::Call(_) | Item::JobFailure(_) => &mut self.calls,
            Item::Namespace(_) => &mut self.namespaces,
        } += 1;
    }
}

fn is_before(views: &Views<'_>, event: EventId, cutoff: Option<Timestamp>) -> Result<bool> {
    let Some(cutoff) = cutoff else { return Ok(false) };
    Ok(views.log().head_at(event.position())?.is_some_and(|record| record.time < cutoff))
}

impl Policy {
    fn of_project(&self, partition: Option<&str>) -> Option<&ProjectPolicy> {
        self.projects.get(partition::project(partition)?)
    }

    fn is_held(&self, views: &Views<'_>, partition: Option<&str>) -> Result<bool> {
        let Some(project) = self.of_project(partition) else { return Ok(false) };
        let user = users::id_of(views, partition)?;
        Ok(project.is_held || user.is_some_and(|user| project.held_users.contains(&user)))
    }

    fn cutoffs(&self, views: &Views<'_>, partition: Option<&str>) -> Result<Cutoffs> {
        Ok(match self.is_held(views, partition)? {
            true => Cutoffs::default(),
            false => self.of_project(partition).map_or(self.usual, |project| project.cutoffs),
        })
    }

    /// Whether someone who is on hold has a receipt or a pattern that needs a shared session.
    fn is_needed_by_a_hold(&self, views: &Views<'_>, session: EventId) -> Result<bool> {
        if self.projects.values().any(|it| it.is_held || !it.held_users.is_empty()) {
            let builds = events_under(views, &view::builds(session))?;
            for event in builds.into_iter().chain(patterns::payloads_of_session(views, session)?) {
                if self.is_held(views, views.log().project_at(event.position())?.as_deref())? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A fork needs its parent's entries, so a session is due only with all that descend from it.
    fn is_session_due(&self, views: &Views<'_>, session: EventId) -> Result<bool> {
        for session in query::with_descendants(views, [session])? {
            if query::id_of(views, session)?.is_none() {
                continue;
            }
            let state = query::state(views, session)?;
            let cutoff = self.cutoffs(views, state.partition.as_deref())?.sessions;
            let built = views.table(&VIEW)?.scan(&view::builds(session))?.next_back();
            let built = built.map(|row| row?.last_event()).transpose()?;
            if cutoff.is_none_or(|cutoff| state.updated >= cutoff.as_microsecond())
                || !built.map_or(Ok(true), |built| is_before(views, built, cutoff))?
                || self.is_needed_by_a_hold(views, session)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn due(&self, views: &Views<'_>, partition: Option<&str>, items: &[Item]) -> Result<Vec<Item>> {
        let (cutoffs, mut due) = (self.cutoffs(views, partition)?, Vec::new());
        let is_held = |event| views.log().has_payload(event);
        for &item in items {
            let is_due = match item {
                Item::Memory(subject) => match memory::events_of(views, subject)?.last() {
                    Some(&last) => is_before(views, last, cutoffs.memories)?,
                    None => false,
                },
                Item::Session(it) => {
                    query::id_of(views, it)?.is_some() && self.is_session_due(views, it)?
                }
                Item::Receipt(it) => is_held(it)? && is_before(views, it, cutoffs.receipts)?,
                Item::Call(it) => {
                    calls::is_held(views, it)? && is_before(views, it, cutoffs.calls)?
                }
                Item::Namespace(it) => {
                    is_held(it)? && is_before(views, state::last_write(views, it)?, cutoffs.state)?
                }
                Item::JobFailure(it) => is_held(it)? && is_before(views, it, cutoffs.calls)?,
            };
            due.extend(is_due.then_some(item));
        }
        Ok(due)
    }

    /// What is due in each partition that has any.
    fn plan(&self, views: &Views<'_>, access: &Access) -> Result<Vec<(Option<String>, Vec<Item>)>> {
        let partitions = match access.project() {
            Some(project) => {
                access.check_no_user()?;
                users::within(views, project)?.into_iter().map(Some).collect()
            }
            None => {
                access.check_unbound("run the retention policy of all projects")?;
                users::all_partitions(views)?
            }
        };
        let failures = queue::query::failures(views)?.into_iter();
        let mut failures =
            failures.map(|it| (it.partition, Item::JobFailure(it.event))).into_group_map();
        let mut plan = Vec::new();
        for partition in partitions {
            let (own, mut items) = (partition.as_deref(), Vec::new());
            let cutoffs = self.cutoffs(views, own)?;
            if cutoffs.receipts.is_some() {
                items.extend(receipt::all_in(views, own)?.into_iter().map(Item::Receipt));
            }
            items.extend(failures.remove(&partition).into_iter().flatten());
            if cutoffs.calls.is_some() {
                items.extend(calls::held_in(views, own)?.into_iter().map(Item::Call));
            }
            if cutoffs.state.is_some() {
                items.extend(state::all_in(views, own)?.into_iter().map(Item::Namespace));
            }
            if cutoffs.memories.is_some() {
                let all = memory::all_in(views, own)?.into_iter();
                items.extend(
                    all.filter(|it| it.1 == ElementType::Memory).map(|it| Item::Memory(it.0)),
                );
            }
            if cutoffs.sessions.is_some() {
                items.extend(query::all_in(views, own)?.into_iter().map(Item::Session));
            }
            let due = self.due(views, own, &items)?;
            plan.extend((!due.is_empty()).then_some((partition, due)));
        }
        Ok(plan)
    }

    /// What a run would erase.
    pub fn preview(&self, views: &Views<'_>, access: &Access) -> Result<Expired> {
        let mut expired = Expired::default();
        for (partition, items) in self.plan(views, access)? {
            items.iter().for_each(|&item| expired.count(item));
            expired.users += u64::from(is_all_of_a_user(views, partition.as_deref(), &items)?);
        }
        Ok(expired)
    }
}

/// Whether a partition is a user's, and has nothing but these and what goes with them.
fn is_all_of_a_user(views: &Views<'_>, partition: Option<&str>, items: &[Item]) -> Result<bool> {
    if users::id_of(views, partition)?.is_none() {
        return Ok(false);
    }
    let mut doomed = Doomed::default();
    items.iter().try_for_each(|&item| doomed.add(views, item))?;
    let mut own = Expired::default();
    items.iter().for_each(|&item| own.count(item));
    let Counts { memories, elements, sessions, patterns, tools, .. } =
        Counts::of(views, partition)?;
    let mut rest = receipt::held_in(views, partition)?;
    rest.extend(state::all_in(views, partition)?);
    for call in calls::held_in(views, partition)? {
        rest.extend(calls::payloads_of_call(views, call)?);
    }
    Ok((memories, sessions, elements + patterns + tools) == (own.memories, own.sessions, 0)
        && rest.iter().all(|it| doomed.payloads.contains(it)))
}

impl Doomed {
    fn add(&mut self, views: &Views<'_>, item: Item) -> Result<()> {
        match item {
            Item::Memory(subject) => self.element(views, subject),
            Item::Session(session) => self.session(views, session),
            Item::Receipt(event) => self.receipt(views, event),
            Item::Call(call) => self.call(views, call),
            Item::Namespace(namespace) => self.namespace(views, namespace),
            Item::JobFailure(event) => {
                self.payloads.insert(event);
                Ok(())
            }
        }
    }
}

/// Starts the erasure of a user who has nothing left, and says whether it did.
async fn erase_if_empty(write: &Write, partition: String) -> Result<bool> {
    let start = move |views: &Views<'_>, access: &Access, _| {
        let nothing = Decision::counted(access, Vec::new(), Vec::new());
        let own = Some(partition.as_str());
        match users::id_of(views, own)? {
            Some(id) if is_all_of_a_user(views, own, &[])? => {
                let user = access.for_user(partition::project(own), &id)?;
                let mut decision = owner::start(views, &*user.resolved(views)?)?;
                decision.outcome.counts.push(1);
                Ok(decision)
            }
            _ => Ok(nothing),
        }
    };
    write.commit(start, |_, outcome| Ok(!outcome.counts.is_empty())).await
}

pub(in crate::workflows) async fn run(write: Write, policy: Policy) -> Result<Expired> {
    write.access().check_eraser()?;
    let (write, policy, mut expired) = (write.unkeyed(), Arc::new(policy), Expired::default());
    owner::finish_pending(&write).await?;
    let planner = policy.clone();
    for (partition, items) in
        write.read(move |_, views, access| planner.plan(views, access)).await?
    {
        for batch in items.chunks(BATCH) {
            let (policy, partition, batch) = (policy.clone(), partition.clone(), batch.to_vec());
            let erase = move |views: &Views<'_>, _: &Access, _| {
                let (mut doomed, mut it) = (Doomed::default(), Expired::default());
                for item in policy.due(views, partition.as_deref(), &batch)? {
                    doomed.add(views, item)?;
                    it.count(item);
                }
                let mut decision = doomed.decide(views, partition.as_deref())?;
                decision.outcome.counts =
                    vec![it.memories, it.sessions, it.receipts, it.calls, it.namespaces];
                Ok(decision)
            };
            let counts = write.commit(erase, |_, outcome| Ok(outcome.counts.clone())).await?;
            let Expired { memories, sessions, receipts, calls, namespaces, .. } = &mut expired;
            [memories, sessions, receipts, calls, namespaces]
                .into_iter()
                .zip(counts)
                .for_each(|(sum, it)| *sum += it);
        }
        if let Some(user) = partition.filter(|it| partition::user(Some(it)).is_some())
            && erase_if_empty(&write, user.clone()).await?
        {
            owner::finish(&write, &user).await?;
            expired.users += 1;
        }
    }
    Ok(expired)
}
