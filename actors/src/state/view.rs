//! The `host_state` view, and how an event changes it.
//!
//! | Key | Value |
//! |---|---|
//! | 0, a partition, a name | The namespace |
//! | 1, a namespace | Its name |
//! | 2, a namespace, a key | Its [`KeyRow`] |
//! | 3, a namespace, each event that changed it | |

use annal_events::{Event, EventId, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};

pub(crate) static VIEW: View = View { name: "host_state", fold };

/// Then a name's bytes, with nothing after them, so that names sort as texts do.
pub(super) fn namespaces(partition: Option<&str>) -> Key {
    Key::new(0).optional(partition)
}

pub(super) fn name(namespace: EventId) -> Key {
    Key::new(1).event(namespace)
}

/// Then a key's bytes.
pub(super) fn keys(namespace: EventId) -> Key {
    Key::new(2).event(namespace)
}

pub(super) fn events(namespace: EventId) -> Key {
    Key::new(3).event(namespace)
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct KeyRow {
    /// A deleted key keeps its row, for its revision.
    pub value: Option<EventId>,
    pub revision: u64,
    /// In microseconds.
    pub time: i64,
}

impl KeyRow {
    /// The revision that a caller is told.
    pub(super) fn shown_revision(&self) -> u64 {
        self.value.map_or(0, |_| self.revision)
    }
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    let by_name = |name: &str| namespaces(record.project.as_deref()).bytes(name.as_bytes());
    for (id, event) in record.events() {
        match event {
            Event::NamespaceStarted(_, Some(given)) => {
                table.put(&by_name(&given.name), &id)?;
                table.put(&name(id), &given.name)?;
            }
            Event::StateChanged(of, Some(change)) => {
                let (value, time) =
                    (change.value.as_ref().map(|_| id), record.time.as_microsecond());
                let row = KeyRow { value, revision: change.revision, time };
                table.put(&keys(of.namespace).bytes(change.key.as_bytes()), &row)?;
                table.put(&events(of.namespace).event(id), &())?;
            }
            Event::NamespaceErased(of) => {
                if let Some(own) = table.get::<String>(&name(of.namespace))? {
                    table.delete(&by_name(&own))?;
                }
                for rows in [name, keys, events] {
                    table.delete_all(&rows(of.namespace))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
