//! The words for a node of the context tree.

use annal_events::event::{Activity, Fact, Role, RunStatus, Section, SessionValue};

use super::ERASED;
use super::notice::brief;
use crate::Result;
use crate::session::history::History;

/// A value is the caller's own summary, so more of it is shown than of an error.
const VALUE_BYTES: usize = 2000;

fn value(SessionValue { section, key, value }: SessionValue) -> (String, String) {
    let title = match section {
        Section::Task => "Task".into(),
        Section::Preferences => format!("Preference {key}"),
        _ => format!("User {key}"),
    };
    let text = value.map_or("(no longer set)".into(), |value| {
        value.decode().unwrap_or_else(|_| value.to_string())
    });
    let start = &text[..text.floor_char_boundary(VALUE_BYTES)];
    (title, format!("{start}{}", if start.len() < text.len() { "…" } else { "" }))
}

fn activity(
    Activity { tool, workflow, step, status, duration_ms, detail }: Activity,
) -> (String, String) {
    let names = [("Tool", tool), ("Workflow", workflow), ("step", step)];
    let title: Vec<_> =
        names.into_iter().filter_map(|(kind, name)| Some(format!("{kind} {}", name?))).collect();
    let duration = duration_ms.map_or(String::new(), |duration| format!(", {duration} ms"));
    (
        title.join(", "),
        format!(
            "{status}{duration}{}",
            detail.map_or(String::new(), |detail| format!(": {}", brief(&detail)))
        ),
    )
}

fn call(
    history: &History<'_, '_>,
    entry: u64,
    number: u64,
    result: Option<u64>,
) -> Result<Option<(String, String)>> {
    let (entry, result) =
        (history.get(entry)?, result.map(|index| history.get(index)).transpose()?);
    let outcome = result.map_or("no result".into(), |result| {
        let status = if result.message.role == Role::Error {
            RunStatus::Failed
        } else {
            RunStatus::Succeeded
        };
        format!("{status}: {}", brief(&result.message.text()))
    });
    let call = entry.message.calls().nth(number as usize);
    Ok(call
        .map(|call| (format!("Tool {}({})", brief(&call.name), brief(&call.arguments)), outcome)))
}

/// Its title and its description.
pub(in crate::session) fn words(
    history: &History<'_, '_>,
    fact: &Fact,
) -> Result<(String, String)> {
    let words = match fact {
        Fact::Value(event) => history.views.log().payload(*event)?.map(value),
        Fact::Activity(event) => history.views.log().payload(*event)?.map(activity),
        Fact::Call { entry, number, result } => call(history, *entry, *number, *result)?,
        Fact::Words(title, description) => Some((title.clone(), description.clone())),
    };
    Ok(words.unwrap_or_else(|| (ERASED.into(), String::new())))
}

pub(in crate::session) fn line(title: &str, description: &str) -> String {
    super::notice::item(&if description.is_empty() {
        title.into()
    } else {
        format!("{title}: {description}")
    })
}
