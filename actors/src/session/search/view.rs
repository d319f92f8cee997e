//! The `entries` view: every entry of every session in the order of the log, for the index to follow.

use annal_events::{Event, EventId, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};

pub(crate) static VIEW: View = View { name: "entries", fold };

/// Then an entry's event → its [`EntryRow`]. A system prompt has none.
pub(super) fn entries() -> Key {
    Key::new(0)
}

/// Then an event → the entries that it erased or popped.
pub(super) fn changes() -> Key {
    Key::new(1)
}

/// A session, then an index → the entry that was last appended there.
fn places(session: EventId) -> Key {
    Key::new(2).event(session)
}

#[derive(Serialize, Deserialize)]
pub(super) struct EntryRow {
    pub partition: Option<String>,
    pub session: EventId,
    pub index: u64,
    /// In microseconds.
    pub time: i64,
    /// Its own session has taken it back. A fork may still have it.
    pub is_popped: bool,
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    for (id, event) in record.events() {
        let mut changed = Vec::new();
        match event {
            Event::EntryAppended(place, _) if place.prompt_from.is_none() => {
                let row = EntryRow {
                    partition: record.project.clone(),
                    session: place.session,
                    index: place.index,
                    time: place.said.unwrap_or(record.time).as_microsecond(),
                    is_popped: false,
                };
                table.put(&entries().event(id), &row)?;
                table.put(&places(place.session).number(place.index), &id)?;
            }
            Event::EntriesPopped(span) => {
                for index in span.entries.clone() {
                    if let Some(entry) = table.get(&places(span.session).number(index))?
                        && let Some(row) = table.get::<EntryRow>(&entries().event(entry))?
                    {
                        table.put(&entries().event(entry), &EntryRow { is_popped: true, ..row })?;
                        changed.push(entry);
                    }
                }
            }
            Event::PayloadsErased(erasure) => {
                for &erased in &erasure.events {
                    changed.extend(table.take(&entries().event(erased))?.map(|_| erased));
                }
            }
            _ => {}
        }
        if !changed.is_empty() {
            table.put(&changes().event(id), &changed)?;
        }
    }
    Ok(())
}
