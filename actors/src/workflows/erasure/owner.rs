//! Erasing all that a user, or a project, has.
//!
//! That may be too much for one commit, so it goes in steps. The first takes the owner out of the
//! `users` view: a user's id then names nobody, and a project takes no write. Each later step reads
//! some more of the owner's records, oldest first, tells the views that what those began is erased,
//! and drops their payloads. It logs how far it came, so any process can go on after a crash.
//!
//! Nothing has to be looked for. Whatever is made from an owner's text is in the owner's own
//! records, because nobody else is ever served that text.

use std::collections::{BTreeMap, BTreeSet};

use annal_events::event::{
    DroppedWindows, ErasedExcerpts, ErasedFrames, Erasure, InNamespace, OfSession, Outcome,
    OwnerErasure, Stage, Subject, UserName,
};
use annal_events::{Event, EventId, Record, Transaction, Views};

use super::EraseOwner;
use crate::command::{Decision, Write, first};
use crate::owners::{self, Counts, Owner};
use crate::session::query;
use crate::users::{self, Pending};
use crate::{Access, Error, ErrorCode, Result, memory, partition, queue, state};

/// One step reads at most this many of the owner's records, and passes this many of others'.
const RECORDS: usize = 256;
const PASSED: u64 = 8192;
/// It also ends once it has this many payloads.
const PAYLOADS: usize = 2048;

fn stage_of(owner: &str, stage: Stage) -> Event {
    match partition::user(Some(owner)) {
        Some(_) => Event::UserErased(OwnerErasure { stage }),
        None => Event::ProjectErased(OwnerErasure { stage }),
    }
}

/// The first step, for the user of `owner` or else its project.
pub(super) fn start(views: &Views<'_>, owner: &Access) -> Result<Decision> {
    let partition = owners::existing(views, owner)?;
    let mut events = vec![stage_of(partition, Stage::Started)];
    if owner.user().is_some() {
        events.extend(queue::cancellations(views, owner)?);
    }
    Ok(Decision { partition: Some(partition.into()), events, ..Decision::default() })
}

/// What one step takes from one partition.
#[derive(Default)]
struct Batch {
    elements: BTreeSet<EventId>,
    sessions: BTreeSet<EventId>,
    windows: BTreeSet<EventId>,
    namespaces: Vec<EventId>,
    frames: Vec<EventId>,
    excerpts: Vec<EventId>,
    payloads: Vec<EventId>,
}

impl Batch {
    fn add(&mut self, views: &Views<'_>, owner: &str, record: &Record) -> Result<()> {
        let is_user = partition::user(Some(owner)).is_some();
        for (id, event) in record.events() {
            let mut session = None;
            match event {
                Event::ElementAdded(it, _) | Event::ElementUpdated(it, _) => {
                    self.elements.extend(memory::exists(views, it.subject)?.then_some(it.subject));
                }
                Event::SessionStarted(..) => session = Some(id),
                Event::EntryAppended(it, _) => session = Some(it.session),
                Event::ContextBuilt(it, Some(_)) => self.windows.extend(it.session),
                Event::NamespaceStarted(..) => {
                    self.namespaces.extend(state::name_of(views, id)?.map(|_| id))
                }
                Event::FrameAdded(_, Some(_)) => self.frames.push(id),
                // Lines of the project's files, and the request for a summary, hold nothing of a user.
                Event::ExcerptAdded(..) | Event::JobQueued(..) if is_user => continue,
                Event::UserAdded(..) if is_user => continue,
                Event::ExcerptAdded(_, Some(_)) => self.excerpts.push(id),
                // The summary of a shared session is that session's, whoever had it made.
                Event::Summarised(it, _) => {
                    let home = query::state(views, it.span.session)?.partition;
                    if !partition::outwards(home.as_deref()).any(|it| it == Some(owner)) {
                        continue;
                    }
                }
                _ => {}
            }
            if let Some(session) = session.filter(|it| !self.sessions.contains(it)) {
                self.sessions.extend(query::id_of(views, session)?.map(|_| session));
            }
            self.payloads.extend(views.log().has_payload(id)?.then_some(id));
        }
        Ok(())
    }

    fn events(self) -> Vec<Event> {
        let Self { elements, sessions, windows, namespaces, frames, excerpts, payloads } = self;
        let windows = Vec::from_iter(windows.difference(&sessions).copied());
        let lists = [
            (!windows.is_empty())
                .then_some(Event::WindowsDropped(DroppedWindows { sessions: windows })),
            (!frames.is_empty())
                .then(|| Event::FramesErased(ErasedFrames { series: frames.clone(), frames })),
            (!excerpts.is_empty()).then_some(Event::ExcerptsErased(ErasedExcerpts { excerpts })),
            (!payloads.is_empty()).then_some(Event::PayloadsErased(Erasure { events: payloads })),
        ];
        let elements =
            elements.into_iter().map(|subject| Event::ElementErased(Subject { subject }));
        let sessions =
            sessions.into_iter().map(|session| Event::SessionErased(OfSession { session }));
        let namespaces = namespaces
            .into_iter()
            .map(|namespace| Event::NamespaceErased(InNamespace { namespace }));
        elements.chain(sessions).chain(namespaces).chain(lists.into_iter().flatten()).collect()
    }
}

/// The positions of the owner's next records, and how far those reach.
fn next_records(views: &Views<'_>, pending: &Pending) -> Result<(Vec<u64>, u64)> {
    let Pending { partition: owner, through, start, .. } = pending;
    let (positions, last): (Vec<u64>, _) = match partition::user(Some(owner)) {
        Some(user) => {
            (users::records_of(views, user)?.take(RECORDS).collect::<Result<_>>()?, *start)
        }
        None => {
            let last = (through + PASSED).min(*start);
            let own = (through + 1..=last).filter_map(|position| {
                let is_own = |it: Option<String>| partition::project(it.as_deref()) == Some(owner);
                views
                    .log()
                    .project_at(position)
                    .map(|it| is_own(it).then_some(position))
                    .transpose()
            });
            (own.take(RECORDS).collect::<annal_events::Result<_>>()?, last)
        }
    };
    let reach = positions.get(RECORDS - 1).copied().unwrap_or(last);
    Ok((positions, reach))
}

/// Makes one step, and says whether the erasure is complete.
fn step(txn: &mut Transaction<'_>, by: &str, owner: &str) -> Result<bool> {
    let views = txn.views();
    let Some(pending) = users::pending(views, owner)? else { return Ok(true) };
    let ((positions, mut reach), mut batches) = (next_records(views, &pending)?, BTreeMap::new());
    let mut payloads = 0;
    // The first step's own record has only the outcome of its idempotency key, which stays.
    for position in positions.into_iter().filter(|&position| position != pending.start) {
        let record = views.log().record(position)?;
        let batch: &mut Batch = batches.entry(record.project.clone()).or_default();
        batch.add(views, owner, &record)?;
        payloads += record.events.len();
        if payloads >= PAYLOADS {
            reach = position;
            break;
        }
    }
    let is_complete = reach >= pending.start;
    let mut own = batches.remove(&Some(owner.to_owned())).unwrap_or_default();
    if let Some(name) = pending.name.filter(|_| is_complete) {
        own.payloads.extend(views.log().has_payload(name)?.then_some(name));
    }
    // Those of a project's users. Views find rows by a record's partition, so each has its own.
    for (partition, batch) in batches {
        let events = batch.events();
        if !events.is_empty() {
            let stage = stage_of(owner, Stage::Through(pending.through));
            txn.append(by, partition.as_deref(), [vec![stage], events].concat())?;
        }
    }
    let stage = stage_of(owner, if is_complete { Stage::Complete } else { Stage::Through(reach) });
    txn.append(by, Some(owner), [vec![stage], own.events()].concat())?;
    Ok(is_complete)
}

/// Each step is a command of its own, so that other writers go on between them.
pub(super) async fn finish(write: &Write, owner: &str) -> Result<()> {
    loop {
        let owner = owner.to_owned();
        let step = move |txn: &mut Transaction<'_>, access: &Access| {
            let is_complete = step(txn, access.name(), &owner)?;
            Ok(Decision::counted(access, vec![is_complete.into()], Vec::new()))
        };
        if write.unkeyed().transact(step, |_, outcome| first(&outcome.counts)).await? == 1 {
            return Ok(());
        }
    }
}

/// Completes those of the request's project, or without one of all. Returns how many they were.
pub(in crate::workflows) async fn finish_pending(write: &Write) -> Result<u64> {
    let pending = write.read(|_, views, access| {
        let is_reached = |owner: &String| match access.project() {
            Some(project) => partition::project(Some(owner)) == Some(project),
            None => access.may_read(Some(owner)),
        };
        Ok(Vec::from_iter(users::pending_erasures(views)?.into_iter().filter(is_reached)))
    });
    let pending = pending.await?;
    for owner in &pending {
        finish(write, owner).await?;
    }
    Ok(pending.len() as u64)
}

/// Whether an erasure of the request's user, or else of its project, is not complete.
fn is_pending(views: &Views<'_>, owner: &Access) -> Result<bool> {
    for partition in users::pending_erasures(views)? {
        let name = users::pending(views, &partition)?.and_then(|pending| pending.name);
        let name = name.map(|event| views.log().payload::<UserName>(event)).transpose()?.flatten();
        if partition::project(Some(&partition)) == owner.project()
            && name.as_ref().map(|name| &*name.id) == owner.user()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the owner as it was, and its partition.
pub(in crate::workflows) async fn erase(
    write: &Write,
    request: EraseOwner,
) -> Result<(Owner, Option<String>)> {
    let access = write.access();
    access.check_eraser()?;
    let owner = match request.is_user {
        true => access.for_user(access.project(), &request.user)?,
        false => access.check_no_user().map(|()| access.clone())?,
    };
    let [sought, counted, starter, replier] = [(); 4].map(|()| owner.clone());
    let has_resumed = write.read(move |_, views, _| is_pending(views, &sought)).await?;
    finish_pending(write).await?;
    // Counted on a snapshot, for which no writer waits.
    let counts = write.read(move |_, views, _| {
        Counts::within(views, counted.resolved(views)?.partition().unwrap_or_default())
    });
    let counts = counts.await?.as_counts();
    let started = write.commit(
        move |views, _, moment| {
            let outcome = Outcome { events: vec![moment.event(0)], counts: counts.clone() };
            Ok(Decision { outcome, ..start(views, &*starter.resolved(views)?)? })
        },
        move |views, outcome| {
            let position = first(&outcome.events)?.position();
            let named = replier.resolved(views)?;
            if partition::user(named.partition()).is_some_and(|(_, it)| (1..position).contains(&it))
            {
                let message = "this idempotency key was already used to erase another user";
                return Err(Error::new(ErrorCode::KeyReused, message));
            }
            Ok((Counts::from_counts(&outcome.counts)?, views.log().project_at(position)?))
        },
    );
    let (counts, partition) = match started.await {
        Err(error) if error.code() == ErrorCode::NotFound && has_resumed => Default::default(),
        started => started?,
    };
    if let Some(partition) = &partition {
        finish(write, partition).await?;
    }
    Ok((Owner::new(&owner, counts), partition))
}
