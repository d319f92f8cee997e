//! Excerpts in the log. An index is never the truth, so lines of a file are logged when a context
//! first serves them, and its receipt refers to that event.
//!
//! | Key | Value |
//! |---|---|
//! | 10, project, id | The event |
//! | 11, event | Its id and its path |
//! | 12, project, path, event | |

use std::collections::HashSet;

use annal_events::event::ExcerptBody;
use annal_events::{EventId, Key, Table, Views};

use super::VIEW;
use crate::Result;

fn by_id(project: Option<&str>, id: &str) -> Key {
    Key::new(10).optional(project).text(id)
}

fn by_event(event: EventId) -> Key {
    Key::new(11).event(event)
}

fn by_path(project: Option<&str>, path: &str) -> Key {
    Key::new(12).optional(project).text(path)
}

pub(super) fn add(
    table: &mut Table<'_>,
    project: Option<&str>,
    event: EventId,
    body: &ExcerptBody,
) -> annal_events::Result<()> {
    table.put(&by_id(project, &body.id), &event)?;
    table.put(&by_path(project, &body.path).event(event), &())?;
    table.put(&by_event(event), &(&body.id, &body.path))
}

pub(super) fn erase(
    table: &mut Table<'_>,
    project: Option<&str>,
    event: EventId,
) -> annal_events::Result<()> {
    let Some((id, path)) = table.get::<(String, String)>(&by_event(event))? else { return Ok(()) };
    table.delete(&by_id(project, &id))?;
    table.delete(&by_path(project, &path).event(event))?;
    table.delete(&by_event(event))
}

/// The event that logged the excerpt with this id, in exactly this project.
pub(crate) fn find(views: &Views<'_>, project: Option<&str>, id: &str) -> Result<Option<EventId>> {
    Ok(views.table(&VIEW)?.get(&by_id(project, id))?)
}

/// What erasing an excerpt takes: it, and those of its file that share a line of words with it.
pub(crate) fn to_erase(
    views: &Views<'_>,
    project: Option<&str>,
    asked: EventId,
) -> Result<Vec<EventId>> {
    let read = |event| {
        Ok::<_, crate::Error>(views.log().payload::<ExcerptBody>(event)?.unwrap_or_default())
    };
    let worded = |body: &ExcerptBody| -> HashSet<String> {
        let lines = body.lines.iter().chain(body.enclosing.iter().map(|(_, line)| line));
        lines
            .filter(|line| line.contains(char::is_alphanumeric))
            .map(|line| line.trim().into())
            .collect()
    };
    let own = read(asked)?;
    // Its enclosing signatures are not what it is erased for.
    let (path, lines) = (own.path.clone(), worded(&ExcerptBody { enclosing: Vec::new(), ..own }));
    let mut events = Vec::new();
    for row in views.table(&VIEW)?.scan(&by_path(project, &path))? {
        let event = row?.last_event()?;
        if event == asked || !worded(&read(event)?).is_disjoint(&lines) {
            events.push(event);
        }
    }
    Ok(events)
}
