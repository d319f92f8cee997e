//! A session as a folder of files that people and agents can read.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annal_actors::session;
use serde::Serialize;

use crate::private::{create_private_file, create_private_folder};
use crate::{Engine, Error, Json, Result, Role, SessionEntry};

/// The most entries in one archive.
const ARCHIVE_ENTRIES: u64 = 1000;
/// The file with the window, which names the archives.
pub(crate) const WINDOW_FILE: &str = "session_context.json";

#[derive(Default, Serialize)]
struct File<'a> {
    session: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    goals: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tools: &'a [Json],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    archives: &'a [String],
    entries: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Item<'a> {
    role: Role,
    content: &'a str,
    entry_type: &'static str,
    metadata: Metadata<'a>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    index: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    changes_prompt: bool,
    /// The whole of it, which is what an import reads.
    message: &'a Json,
}

fn json<'a>(file: File<'a>, entries: &'a [SessionEntry], prompt_changes: &[u64]) -> Result<String> {
    let item = |entry: &'a SessionEntry| {
        let (role, entry_type) = match entry.role {
            Role::Thought => (Role::Assistant, "thought"),
            Role::Tool => (Role::Tool, "tool_result"),
            Role::Error => (Role::Tool, "error"),
            role => (role, "message"),
        };
        Item {
            role,
            content: &entry.text,
            entry_type,
            metadata: Metadata {
                index: entry.index,
                tool_name: entry.tool.as_deref(),
                changes_prompt: prompt_changes.binary_search(&entry.index).is_ok(),
                message: &entry.message,
            },
        }
    };
    let file = File { entries: entries.iter().map(item).collect(), ..file };
    serde_json::to_string_pretty(&file).map(|text| text + "\n").map_err(Error::invalid)
}

/// Indented as code, so that it cannot pass for a heading, a link or markup.
fn error_section(entry: &SessionEntry) -> String {
    let text = entry.tool.iter().map(|tool| format!("{tool}: ")).collect::<String>() + &entry.text;
    format!(
        "\n## Entry {}\n\n    {}\n",
        entry.index,
        text.replace('\r', "").replace('\n', "\n    ")
    )
}

fn goal_item(goal: &str) -> String {
    format!("- {}\n", goal.replace('\r', "").replace('<', "\\<").replace('\n', "\n  "))
}

fn archive_name(first: u64) -> String {
    format!("archive_{first:06}.json")
}

/// Whether an export could have given an archive this name.
pub(crate) fn is_archive(name: &str) -> bool {
    let first = || name.strip_prefix("archive_")?.strip_suffix(".json")?.parse::<u64>().ok();
    first()
        .is_some_and(|first| first.is_multiple_of(ARCHIVE_ENTRIES) && archive_name(first) == name)
}

/// Those of an earlier export would pass for part of this one.
fn remove_other_archives(dir: &Path, kept: &[PathBuf]) -> Result<()> {
    for entry in std::fs::read_dir(dir)? {
        let path = entry?.path();
        let is_ours = path.file_name().and_then(|name| name.to_str()).is_some_and(is_archive);
        if is_ours && !kept.contains(&path) {
            std::fs::remove_file(&path).map_err(|error| Error::from(error).at(path.display()))?;
        }
    }
    Ok(())
}

pub(crate) async fn write(engine: &Engine, session: &str, dir: &Path) -> Result<Vec<PathBuf>> {
    let (summary, id) = (engine.session_summary(session).await?, session.to_owned());
    let (tools, prompt_changes) = engine
        .read(move |at| {
            let tools = session::definitions(at.views, at.access, &id)?;
            Ok((tools, session::prompt_changes(at.views, at.access, &id)?))
        })
        .await?;
    let read = async |range: Range<u64>| match range.is_empty() {
        true => Ok(Vec::new()),
        false => engine
            .restore_entries(session, &format!("{}-{}", range.start, range.end - 1))
            .await
            .map(|found| found.entries),
    };
    let mut written = Vec::new();
    let mut save = async |name: String, text: String| {
        let (dir, path) = (dir.to_owned(), dir.join(name));
        written.push(path.clone());
        let save = move |_: &_, _: &_| {
            create_private_folder(&dir)
                .and_then(|()| create_private_file(&path)?.write_all(text.as_bytes()))
                .map_err(|error| Error::from(error).at(path.display()))
        };
        engine.blocking(save).await
    };
    let mut errors = "# Errors\n".to_owned();
    let mut note_errors = |entries: &[SessionEntry]| {
        errors.extend(entries.iter().filter(|entry| entry.role == Role::Error).map(error_section))
    };
    let in_prompt = |entry: &SessionEntry| summary.system_prompt.contains(&entry.index);
    let (mut window, mut archives) = (Vec::new(), Vec::new());
    for first in (0..summary.window_start).step_by(ARCHIVE_ENTRIES as usize) {
        let entries = read(first..summary.window_start.min(first + ARCHIVE_ENTRIES)).await?;
        let (prompt, archived): (Vec<_>, Vec<_>) = entries.into_iter().partition(in_prompt);
        window.extend(prompt);
        if !archived.is_empty() {
            note_errors(&archived);
            let file = File { session, ..File::default() };
            save(archive_name(first), json(file, &archived, &prompt_changes)?).await?;
            archives.push(archive_name(first));
        }
    }
    window.extend(read(summary.window_start..summary.entries).await?);
    note_errors(&window);
    let file = File {
        session,
        goals: &summary.goals,
        tools: &tools,
        archives: &archives,
        entries: Vec::new(),
    };
    save(WINDOW_FILE.into(), json(file, &window, &prompt_changes)?).await?;
    save(
        "goals.md".into(),
        summary.goals.iter().fold("# Goals\n\n".to_owned(), |text, goal| text + &goal_item(goal)),
    )
    .await?;
    save("errors.md".into(), errors).await?;
    let (dir, kept) = (dir.to_owned(), written.clone());
    engine.blocking(move |_, _| remove_other_archives(&dir, &kept)).await?;
    Ok(written)
}
