//! The `states` view: what was set and recorded in each session, newest first within reach.

use annal_events::event::{Activity, RunStatus, Section, SessionValue};
use annal_events::{Event, EventId, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};

use super::workflow::Workflow;

pub(crate) static VIEW: View = View { name: "states", fold };

/// How many of one tool's failures stay open.
const FAILURES: usize = 10;

/// Every row starts with its session, so that they can all go together.
fn of(session: EventId) -> Key {
    Key::new(0).event(session)
}

/// → The position of its last change.
pub(crate) fn changed(session: EventId) -> Key {
    of(session).bytes(&[0])
}

/// A key → the event that last set or unset it.
pub(crate) fn value(session: EventId, section: Section, key: &str) -> Key {
    of(session).bytes(&[1, section as u8]).text(key)
}

/// Then each of those events, for the keys that are set.
pub(crate) fn values(session: EventId, section: Section) -> Key {
    of(session).bytes(&[2, section as u8])
}

/// Where an execution of a tool stands now.
#[derive(Clone, Copy)]
pub(crate) enum ExecutionState {
    /// It is a start, and its tool's last record.
    Running,
    /// It failed, and its tool has not succeeded since.
    Unresolved,
    Past,
}

/// Then each execution that stands so.
pub(crate) fn executions(session: EventId, state: ExecutionState) -> Key {
    of(session).bytes(&[3, state as u8])
}

/// A name → its [`Workflow`].
pub(crate) fn workflow(session: EventId, name: &str) -> Key {
    of(session).bytes(&[4]).text(name)
}

/// Then a workflow's latest event → its [`Workflow`], of those that are running or of the others.
pub(crate) fn workflows(session: EventId, is_running: bool) -> Key {
    of(session).bytes(&[5, is_running.into()])
}

/// A name → its [`Tool`].
pub(crate) fn tool(session: EventId, name: &str) -> Key {
    of(session).bytes(&[6]).text(name)
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tool {
    pub latest: EventId,
    pub succeeded: Option<EventId>,
    /// Those that are [`ExecutionState::Unresolved`], oldest first.
    failures: Vec<EventId>,
}

fn set(table: &mut Table<'_>, session: EventId, id: EventId, set: &SessionValue) -> Result<()> {
    let key = value(session, set.section, &set.key);
    if let Some(old) = table.get(&key)? {
        table.delete(&values(session, set.section).event(old))?;
    }
    if set.value.is_some() {
        table.put(&values(session, set.section).event(id), &())?;
    }
    table.put(&key, &id)
}

fn record_tool(
    table: &mut Table<'_>,
    session: EventId,
    id: EventId,
    name: &str,
    status: RunStatus,
) -> Result<()> {
    let key = |state, event| executions(session, state).event(event);
    let mut row: Tool = table.get(&tool(session, name))?.unwrap_or_default();
    table.delete(&key(ExecutionState::Running, row.latest))?;
    row.latest = id;
    let (state, open) = match status {
        RunStatus::Running => (ExecutionState::Running, FAILURES),
        RunStatus::Failed => {
            row.failures.push(id);
            (ExecutionState::Unresolved, FAILURES)
        }
        RunStatus::Succeeded => {
            row.succeeded = Some(id);
            (ExecutionState::Past, 0)
        }
        _ => (ExecutionState::Past, FAILURES),
    };
    for failure in row.failures.drain(..row.failures.len().saturating_sub(open)) {
        table.delete(&key(ExecutionState::Unresolved, failure))?;
        table.put(&key(ExecutionState::Past, failure), &())?;
    }
    table.put(&key(state, id), &())?;
    table.put(&tool(session, name), &row)
}

fn record(table: &mut Table<'_>, session: EventId, id: EventId, activity: &Activity) -> Result<()> {
    let (None, Some(name)) = (&activity.tool, &activity.workflow) else {
        let name = activity.tool.as_deref().unwrap_or_default();
        return record_tool(table, session, id, name, activity.status);
    };
    let key =
        |row: &Workflow| workflows(session, row.status == RunStatus::Running).event(row.latest);
    let mut row = table.get(&workflow(session, name))?.unwrap_or_default();
    table.delete(&key(&row))?;
    row.record(id, activity);
    table.put(&key(&row), &row)?;
    table.put(&workflow(session, name), &row)
}

fn fold(table: &mut Table<'_>, logged: &Record) -> Result<()> {
    for (id, event) in logged.events() {
        let session = match event {
            Event::ValueSet(of, Some(value)) => {
                set(table, of.session, id, value).map(|()| of.session)?
            }
            Event::ActivityRecorded(of, Some(activity)) => {
                record(table, of.session, id, activity).map(|()| of.session)?
            }
            Event::SessionErased(erased) => {
                table.delete_all(&of(erased.session))?;
                continue;
            }
            _ => continue,
        };
        table.put(&changed(session), &logged.position)?;
    }
    Ok(())
}
