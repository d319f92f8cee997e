//! The `states` view: what was set and recorded in each session, newest first within reach.

use annal_events::event::{Activity, RunStatus, Section, SessionValue};
use annal_events::{Event, EventId, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};

pub(crate) static VIEW: View = View { name: "states", fold };

/// How many of a workflow's steps are kept in its row.
const STEPS: usize = 10;

/// Every row starts with its session, so that they can all go together.
pub(super) fn of(session: EventId) -> Key {
    Key::new(0).event(session)
}

/// → The position of its last change.
pub(super) fn changed(session: EventId) -> Key {
    of(session).bytes(&[0])
}

/// A key → the event that last set or unset it.
pub(super) fn value(session: EventId, section: Section, key: &str) -> Key {
    of(session).bytes(&[1, section as u8]).text(key)
}

/// Then each of those events, for the keys that are set or for those that were unset.
pub(super) fn values(session: EventId, section: Section, is_set: bool) -> Key {
    of(session).bytes(&[2, section as u8, is_set.into()])
}

/// Then each execution of a tool, of those that failed or of the others.
pub(super) fn executions(session: EventId, has_failed: bool) -> Key {
    of(session).bytes(&[3, has_failed.into()])
}

/// A name → its [`Workflow`].
fn workflow(session: EventId, name: &str) -> Key {
    of(session).bytes(&[4]).text(name)
}

/// Then a workflow's latest event → its [`Workflow`], of those that are running or of the others.
pub(super) fn workflows(session: EventId, is_running: bool) -> Key {
    of(session).bytes(&[5, is_running.into()])
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Workflow {
    pub name: String,
    pub status: RunStatus,
    pub latest: EventId,
    /// The last record of the workflow itself.
    pub own: Option<(EventId, RunStatus)>,
    /// The last record of each recent step, oldest first.
    pub steps: Vec<(String, EventId, RunStatus)>,
}

impl Workflow {
    /// It is as its own record says. A step after that makes it running or failed, and a step that
    /// ends well does not end a workflow that was recorded as running.
    fn record(&mut self, event: EventId, Activity { step, status, .. }: &Activity) {
        self.latest = event;
        let Some(step) = step else {
            (self.own, self.status) = (Some((event, *status)), *status);
            return;
        };
        self.steps.retain(|(name, ..)| name != step);
        self.steps.push((step.clone(), event, *status));
        self.steps.drain(..self.steps.len().saturating_sub(STEPS));
        let since = self.own.filter(|(_, own)| *own != RunStatus::Running).map(|(ended, _)| ended);
        let has_running_step = self
            .steps
            .iter()
            .any(|&(_, event, status)| status == RunStatus::Running && Some(event) > since);
        let is_open = *status == RunStatus::Succeeded
            && self.own.is_some_and(|(_, own)| own == RunStatus::Running);
        self.status = if has_running_step || is_open { RunStatus::Running } else { *status };
    }

    fn key(&self, session: EventId) -> Key {
        workflows(session, self.status == RunStatus::Running).event(self.latest)
    }
}

fn set(table: &mut Table<'_>, session: EventId, id: EventId, set: &SessionValue) -> Result<()> {
    let key = value(session, set.section, &set.key);
    if let Some(old) = table.get(&key)? {
        [true, false].into_iter().try_for_each(|is_set| {
            table.delete(&values(session, set.section, is_set).event(old))
        })?;
    }
    table.put(&key, &id)?;
    table.put(&values(session, set.section, set.value.is_some()).event(id), &())
}

fn record(table: &mut Table<'_>, session: EventId, id: EventId, activity: &Activity) -> Result<()> {
    let (None, Some(name)) = (&activity.tool, &activity.workflow) else {
        return table
            .put(&executions(session, activity.status == RunStatus::Failed).event(id), &());
    };
    let mut row = table
        .get(&workflow(session, name))?
        .unwrap_or(Workflow { name: name.clone(), ..Workflow::default() });
    table.delete(&row.key(session))?;
    row.record(id, activity);
    table.put(&row.key(session), &row)?;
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
