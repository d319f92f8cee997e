//! The `sessions` view, and how an event changes it.

use std::ops::Range;

use annal_events::event::{EntryHeader, Fork, Form, Lesson, Receipt, Role, Salvage, Span, Stage};
use annal_events::{Event, EventId, Hash, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::lineage::{Lineage, NOW};

pub(crate) static VIEW: View = View { name: "sessions", fold };

/// An id in a partition → its subject.
pub(crate) fn by_id(partition: Option<&str>, id: &str) -> Key {
    sessions().optional(partition).text(id)
}

pub(crate) fn sessions() -> Key {
    Key::new(0)
}

/// A subject → its [`State`].
pub(crate) fn by_subject(session: EventId) -> Key {
    Key::new(1).event(session)
}

/// A session, then an index and an event → its [`Slot`]. A fork has rows only for its own entries,
/// and a popped entry keeps its row.
pub(crate) fn entries(session: EventId) -> Key {
    Key::new(2).event(session)
}

/// Then a receipt's id → its [`ReceiptRow`].
pub(crate) fn receipts() -> Key {
    Key::new(3)
}

pub(crate) fn by_receipt(id: Uuid) -> Key {
    receipts().bytes(id.as_bytes())
}

/// A session, then an event → how many entries it had then, and its [`Settings`] from then on.
pub(super) fn settings_history(session: EventId) -> Key {
    Key::new(4).event(session)
}

/// Then a partition, for every one that has built the session.
pub(crate) fn all_windows(session: EventId) -> Key {
    windows_of_all().event(session)
}

fn windows_of_all() -> Key {
    Key::new(5)
}

/// A session as one partition has built it, then a form and an audience → the latest receipt.
pub(crate) fn windows(session: EventId, partition: Option<&str>) -> Key {
    all_windows(session).optional(partition)
}

/// Where the receipt is that this one goes on from. Each form has a cache of its own to keep, and
/// what one audience or partition recalled must not stay in another's window.
pub(crate) fn window_of(session: EventId, partition: Option<&str>, receipt: &Receipt) -> Key {
    let owners =
        [&receipt.repo, &receipt.task, &receipt.agent].map(|it| it.as_deref().unwrap_or_default());
    windows(session, partition)
        .bytes(&Hash::of_parts(owners).as_bytes()[..16])
        .text(receipt.form.as_str())
}

/// A session, then an event → the entries that it brought back.
pub(crate) fn restorations(session: EventId) -> Key {
    Key::new(6).event(session)
}

/// A session, then the end of a span and a summary → its `SummaryLinks`.
pub(crate) fn summaries(session: EventId) -> Key {
    Key::new(7).event(session)
}

/// → The position of the latest erasure.
pub(crate) fn last_erasure() -> Key {
    Key::new(8)
}

/// → The position of the latest erasure in a partition.
pub(crate) fn last_erasure_in(partition: Option<&str>) -> Key {
    last_erasure().optional(partition)
}

/// Then the id of each receipt of a partition → its [`ReceiptRow`].
pub(crate) fn receipts_in(partition: Option<&str>) -> Key {
    Key::new(14).optional(partition)
}

/// A session, then each session that was forked from it.
pub(crate) fn forks(session: EventId) -> Key {
    Key::new(15).event(session)
}

/// → How many receipts the store has, erased ones too.
pub(crate) fn receipt_count() -> Key {
    Key::new(16)
}

/// → How many a partition has had, since it was last erased as a project.
pub(crate) fn receipt_count_in(partition: Option<&str>) -> Key {
    receipt_count().optional(partition)
}

/// → The position of the latest salvage.
pub(crate) fn last_salvage() -> Key {
    Key::new(13)
}

/// A session, then each event that set or recorded something in it.
pub(crate) fn events_of(session: EventId) -> Key {
    Key::new(9).event(session)
}

/// A session, then each of its receipts.
pub(crate) fn builds(session: EventId) -> Key {
    Key::new(10).event(session)
}

/// A session → its id, until it is erased.
pub(super) fn name(session: EventId) -> Key {
    Key::new(11).event(session)
}

/// A session and a form → its latest `Measurement`.
pub(super) fn measurement(session: EventId, form: Form) -> Key {
    Key::new(12).event(session).text(form.as_str())
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReceiptRow {
    /// The event that holds the receipt.
    pub event: EventId,
    pub partition: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub partition: Option<String>,
    pub fork: Option<Fork>,
    pub entries: u64,
    /// How many of them are its parent's.
    pub shared: u64,
    /// How many more it has had.
    pub popped: u64,
    /// When it last changed, in microseconds.
    pub updated: i64,
    pub settings: Settings,
    /// The entries before this have been learned from. Those that a fork shares are its parent's to learn.
    pub learned: u64,
}

/// It counts each entry that was appended and each that was popped, so it never repeats.
pub(crate) fn revision(entries: u64, popped: u64) -> u64 {
    entries + 2 * popped
}

impl State {
    pub fn revision(&self) -> u64 {
        revision(self.entries, self.popped)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// The entries that are the system prompt.
    pub prompt: Range<u64>,
    /// The first entry that is no system prompt.
    pub first: Option<u64>,
    /// The user's latest request.
    pub request: Option<u64>,
    pub goals: Option<EventId>,
    pub tools: Option<EventId>,
    pub mask: Option<EventId>,
    /// No window starts before this entry.
    pub floor: u64,
    /// Nothing before this entry is kept, digested or summarised.
    pub cleared: u64,
    /// The event that last set those two.
    pub archival: EventId,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub event: EventId,
    pub role: Role,
    /// It is, or once was, the system prompt, and so belongs to no turn.
    pub is_prompt: bool,
    pub is_request: bool,
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    let (partition, updated) = (record.project.as_deref(), record.time.as_microsecond());
    for (id, event) in record.events() {
        if let Event::GoalsSet(of, _)
        | Event::ToolsSet(of, _)
        | Event::MaskSet(of, _)
        | Event::ValueSet(of, _)
        | Event::ActivityRecorded(of, _) = event
        {
            table.put(&events_of(of.session).event(id), &())?;
        }
        match event {
            Event::SessionStarted(origin, given) => {
                if let Some(given) = given {
                    table.put(&by_id(partition, &given.id), &id)?;
                    table.put(&name(id), &given.id)?;
                }
                let settings = origin
                    .fork
                    .map(|fork| {
                        Lineage::of(table, fork.session, NOW)?.settings_at(table, fork.entries)
                    })
                    .transpose()?
                    .unwrap_or_default();
                let entries = origin.fork.map_or(0, |fork| fork.entries);
                if let Some(fork) = origin.fork {
                    table.put(&forks(fork.session).event(id), &())?;
                    table.put(&settings_history(id).event(id), &(entries, &settings))?;
                }
                table.put(
                    &by_subject(id),
                    &State {
                        partition: record.project.clone(),
                        fork: origin.fork,
                        entries,
                        shared: entries,
                        popped: 0,
                        updated,
                        settings,
                        learned: entries,
                    },
                )?;
            }
            Event::EntryAppended(place, _) => {
                let slot = Slot {
                    event: id,
                    role: place.role,
                    is_prompt: place.prompt_from.is_some(),
                    is_request: place.is_request(),
                };
                table.put(&entries(place.session).number(place.index).event(id), &slot)?;
                // A salvage may have lost the session's start.
                let unknown = || State { partition: record.project.clone(), ..State::default() };
                let state = table.get(&by_subject(place.session))?.unwrap_or_else(unknown);
                edit_state(table, state, place.session, id, updated, |state| append(state, place))?;
            }
            Event::GoalsSet(of, _) => {
                change(table, of.session, id, updated, |state| state.settings.goals = Some(id))?
            }
            Event::ToolsSet(of, _) => {
                change(table, of.session, id, updated, |state| state.settings.tools = Some(id))?
            }
            Event::MaskSet(of, _) => {
                change(table, of.session, id, updated, |state| state.settings.mask = Some(id))?
            }
            Event::EntriesArchived(archival) => change(
                table,
                archival.session,
                id,
                updated,
                |State { settings, entries, .. }| {
                    *entries = archival.before.max(*entries);
                    (settings.floor, settings.archival) = (archival.before, id);
                    if archival.clear {
                        (settings.cleared, settings.goals, settings.request) =
                            (archival.before, None, None);
                    }
                },
            )?,
            Event::ValueSet(of, _) | Event::ActivityRecorded(of, _) => {
                change(table, of.session, id, updated, |_| {})?
            }
            Event::EntriesPopped(span) => pop(table, span, id, updated)?,
            Event::UsageMeasured(it) => table.put(&measurement(it.session, it.form), it)?,
            Event::EntriesRestored(span) => {
                table.put(&restorations(span.session).event(id), &span.entries)?
            }
            Event::Summarised(links, _) => {
                let span = &links.span;
                table.put(&summaries(span.session).number(span.entries.end).event(id), links)?;
            }
            Event::Learned(Lesson { span, .. }) => {
                if let Some(state) = table.get::<State>(&by_subject(span.session))? {
                    let learned = state.learned.max(span.entries.end);
                    table.put(&by_subject(span.session), &State { learned, ..state })?;
                }
            }
            Event::ContextBuilt(built, receipt) => {
                let row = ReceiptRow { event: id, partition: record.project.clone() };
                table.put(&by_receipt(built.receipt), &row)?;
                table.put(&receipts_in(partition).bytes(built.receipt.as_bytes()), &row)?;
                table.count(&receipt_count(), 1)?;
                table.count(&receipt_count_in(partition), 1)?;
                if let Some(session) = built.session {
                    table.put(&builds(session).event(id), &())?;
                    receipt
                        .iter()
                        .filter(|it| it.layout != Receipt::AS_SENT && !it.injected)
                        .try_for_each(|it| table.put(&window_of(session, partition, it), &id))?;
                }
            }
            Event::SessionErased(erased) => erase(table, partition, erased.session)?,
            Event::WindowsDropped(dropped) => {
                let mut sessions = dropped.sessions.iter();
                sessions.try_for_each(|&session| table.delete_all(&windows(session, partition)))?;
            }
            Event::PayloadsErased(_) | Event::UserErased(_) | Event::ProjectErased(_) => {
                if matches!(event, Event::ProjectErased(it) if it.stage == Stage::Started) {
                    table.delete(&receipt_count_in(partition))?;
                }
                table.put(&last_erasure(), &record.position)?;
                table.put(&last_erasure_in(partition), &record.position)?;
            }
            Event::LogSalvaged(salvage) => salvaged(table, salvage, record.position)?,
            _ => {}
        }
    }
    Ok(())
}

/// Names the sessions that have lost their names, and starts every window anew.
fn salvaged(table: &mut Table<'_>, salvage: &Salvage, position: u64) -> Result<()> {
    let first_events = salvage.records.iter().map(|&position| EventId::new(position, 0));
    for session in first_events.chain(salvage.payloads.iter().copied()) {
        if let Some(state) = table.get::<State>(&by_subject(session))? {
            let id = format!("salvaged-{}", session.position());
            table.put(&by_id(state.partition.as_deref(), &id), &session)?;
            table.put(&name(session), &id)?;
        }
    }
    table.delete_all(&windows_of_all())?;
    table.put(&last_salvage(), &position)
}

/// Removes the rows that came from payloads. The rest stay, since forks go through them.
fn erase(table: &mut Table<'_>, partition: Option<&str>, session: EventId) -> Result<()> {
    if let Some(id) = table.get::<String>(&name(session))? {
        table.delete(&by_id(partition, &id))?;
        table.delete(&name(session))?;
    }
    table.delete_all(&all_windows(session))
}

fn append(state: &mut State, place: &EntryHeader) {
    state.entries = place.index + 1;
    match place.prompt_from {
        Some(first) => state.settings.prompt = first..state.entries,
        None => state.settings.first = state.settings.first.or(Some(place.index)),
    }
    if place.is_request() {
        state.settings.request = Some(place.index);
    }
}

/// The system prompt and the user's request are again what they were. The goals and the tools stay.
fn pop(table: &mut Table<'_>, span: &Span, event: EventId, updated: i64) -> Result<()> {
    let kept = span.entries.start;
    let then = Lineage::of(table, span.session, NOW)?.settings_at(table, kept)?;
    change(table, span.session, event, updated, |state| {
        state.popped += span.entries.end - kept;
        state.entries = kept;
        state.shared = state.shared.min(kept);
        state.learned = state.learned.min(kept);
        let now = &state.settings;
        let cleared = now.cleared.min(kept);
        state.settings = Settings {
            prompt: then.prompt,
            first: then.first,
            request: then.request.filter(|&request| request >= cleared),
            floor: if now.floor > kept { then.floor.max(cleared) } else { now.floor },
            cleared,
            ..now.clone()
        };
    })
}

fn change(
    table: &mut Table<'_>,
    session: EventId,
    event: EventId,
    updated: i64,
    edit: impl FnOnce(&mut State),
) -> Result<()> {
    let state = table.get(&by_subject(session))?;
    state.map_or(Ok(()), |state| edit_state(table, state, session, event, updated, edit))
}

fn edit_state(
    table: &mut Table<'_>,
    mut state: State,
    session: EventId,
    event: EventId,
    updated: i64,
    edit: impl FnOnce(&mut State),
) -> Result<()> {
    let (before, had) = (state.settings.clone(), state.entries);
    edit(&mut state);
    // The request changes at every turn, and a fork can find it among the entries.
    let is_same = state.settings == (Settings { request: state.settings.request, ..before });
    if !is_same || state.entries < had {
        table.put(&settings_history(session).event(event), &(state.entries, &state.settings))?;
    }
    table.put(&by_subject(session), &State { updated, ..state })
}
