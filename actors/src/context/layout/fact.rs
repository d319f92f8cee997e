//! The words for a node of the context tree.

use annal_events::event::{
    Activity, Fact, Part, PatternBody, Receipt, Role, RunStatus, Section, SessionName, SessionValue,
};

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
    let named = call.map(|call| format!("{}({})", brief(&call.name), brief(&call.arguments)));
    let named = named.or_else(|| entry.message.tool.as_deref().map(brief));
    Ok(named.map(|named| (format!("Tool {named}"), outcome)))
}

/// None if they have been erased.
fn present_words(history: &History<'_, '_>, fact: &Fact) -> Result<Option<(String, String)>> {
    let log = history.views.log();
    Ok(match fact {
        Fact::Value(event) => log.payload(*event)?.map(value),
        Fact::Activity(event) => log.payload(*event)?.map(activity),
        Fact::Call { entry, number, result } => call(history, *entry, *number, *result)?,
        Fact::Workflow { record, status } => {
            log.payload(*record)?.map(|Activity { workflow, .. }| {
                (format!("Workflow {}", workflow.unwrap_or_default()), status.to_string())
            })
        }
        Fact::Learned { pattern, confidence, successes, failures } => log.payload(*pattern)?.map(
            |PatternBody { trigger, tool, confidence: declared, .. }| {
                let outcomes = format!("successes {successes}, failures {failures}");
                (
                    format!("Pattern \"{trigger}\" for {tool}"),
                    format!("confidence {confidence:.2}, from {declared:.2} ({outcomes})"),
                )
            },
        ),
        Fact::Session(event) => {
            log.payload(*event)?.map(|SessionName { id }| ("Session".into(), id))
        }
        Fact::Project(id) => Some(("Project".into(), id.clone())),
        Fact::Template { title, description } => Some((title.clone(), description.clone())),
        Fact::Inherited { receipt, part } => {
            let receipt = log.payload::<Receipt>(*receipt)?.unwrap_or_default();
            match receipt.included.get(*part as usize).map(|included| &included.part) {
                Some(part @ Part::Fact(fact)) if part.is_from_template() => {
                    present_words(history, fact)?
                }
                _ => None,
            }
        }
        Fact::Cut { of, bytes } => present_words(history, of)?.map(|(title, whole)| {
            (title, format!("{}…", &whole[..whole.floor_char_boundary(*bytes as usize)]))
        }),
        Fact::Lapsed(of) => {
            present_words(history, of)?.map(|(title, _)| (title, "(no longer current)".into()))
        }
    })
}

/// Its title and its description.
pub(in crate::context) fn words(
    history: &History<'_, '_>,
    fact: &Fact,
) -> Result<(String, String)> {
    Ok(present_words(history, fact)?.unwrap_or_else(|| (ERASED.into(), String::new())))
}

pub(in crate::context) fn line(title: &str, description: &str) -> String {
    super::notice::item(&if description.is_empty() {
        title.into()
    } else {
        format!("{title}: {description}")
    })
}
