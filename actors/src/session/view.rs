//! The `sessions` view, and how an event changes it.

use std::ops::Range;

use annal_events::event::Role;
use annal_events::{Event, EventId, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub(crate) static VIEW: View = View { name: "sessions", fold };

/// An id in a project → its subject.
pub(super) fn by_id(project: Option<&str>, id: &str) -> Key {
    sessions().optional(project).text(id)
}

pub(super) fn sessions() -> Key {
    Key::new(0)
}

/// A subject → its [`State`].
pub(super) fn by_subject(session: EventId) -> Key {
    Key::new(1).event(session)
}

/// A session, then an index → its [`Slot`].
pub(super) fn entries(session: EventId) -> Key {
    Key::new(2).event(session)
}

/// Then a receipt's id → the event that holds it.
pub(super) fn receipts() -> Key {
    Key::new(3)
}

pub(super) fn by_receipt(id: Uuid) -> Key {
    receipts().bytes(id.as_bytes())
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    pub entries: u64,
    /// The entries that are the system prompt.
    pub prompt: Range<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Slot {
    pub index: u64,
    pub event: EventId,
    pub role: Role,
    /// It is, or once was, the system prompt, and so belongs to no turn.
    pub is_prompt: bool,
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    for (id, event) in record.events() {
        match event {
            Event::SessionStarted(_, Some(name)) => {
                table.put(&by_id(record.project.as_deref(), &name.id), &id)?
            }
            Event::EntryAppended(place, _) => {
                let mut state: State = table.get(&by_subject(place.session))?.unwrap_or_default();
                state.entries = place.index + 1;
                if let Some(first) = place.prompt_from {
                    state.prompt = first..state.entries;
                }
                let is_prompt = place.prompt_from.is_some();
                let slot = Slot { index: place.index, event: id, role: place.role, is_prompt };
                table.put(&entries(place.session).number(place.index), &slot)?;
                table.put(&by_subject(place.session), &state)?;
            }
            Event::ContextBuilt(built, _) => table.put(&by_receipt(built.receipt), &id)?,
            _ => {}
        }
    }
    Ok(())
}
