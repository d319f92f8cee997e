//! The flags that imports of memories and of sessions share, and their account in words.

use annal::{ImportFormat, ImportReport, ImportSettings, ImportedMemories, ImportedSessions};

use crate::output::{Output, brief, line};
use crate::progress;

/// How many items of one reason are named, and how many sessions.
const SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Settings {
    /// What the input is, such as csv, mem0 or codex [default: told from its name and content]
    #[arg(long)]
    format: Option<ImportFormat>,
    /// Say what would be stored and passed over, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Pass over the items that have errors, and import the rest
    #[arg(long)]
    skip_invalid: bool,
}

impl Settings {
    pub fn showing(self, out: Output) -> ImportSettings {
        let mut settings =
            ImportSettings::default().dry_run(self.dry_run).skip_invalid(self.skip_invalid);
        settings.format = self.format;
        settings.progress(progress::counting("items", out))
    }
}

fn file_and_line(place: &str) -> Option<(&str, u64)> {
    let (file, line) = place.rsplit_once(", line ")?;
    Some((file, line.parse().ok()?))
}

fn account(report: &ImportReport, stored: String) -> Vec<String> {
    let ImportReport { read, unchanged, passed_over, redacted, .. } = report;
    let formats = Vec::from_iter(report.formats.iter().map(|it| it.as_str())).join(", ");
    let mut lines = vec![format!(
        "{read} read as {formats}: {stored}, {unchanged} unchanged, {passed_over} passed over"
    )];
    for group in &report.reasons {
        lines.push(format!("{} ({}):", group.reason, group.count));
        let shown = if group.reason == "invalid" { usize::MAX } else { SHOWN };
        let named = Vec::from_iter(group.items.iter().take(shown));
        for run in named.chunk_by(|a, b| {
            file_and_line(a).zip(file_and_line(b)).is_some_and(|(a, b)| a.0 == b.0)
        }) {
            let more = run[1..].iter().filter_map(|item| file_and_line(item));
            lines.push(more.fold(format!("  {}", brief(run[0], 1000)), |all, (_, line)| {
                format!("{all}, {line}")
            }));
        }
        if let more @ 1.. = group.count - named.len() as u64 {
            lines.push(format!("  and {more} more; --json names up to 1,000"));
        }
    }
    if *redacted > 0 {
        lines.push(format!("credentials redacted: {redacted}; --allow-secrets keeps them"));
    }
    lines.extend(report.dry_run.then(|| "this was a dry run, and nothing was written".into()));
    lines
}

pub fn memories(ImportedMemories { counts, report, .. }: &ImportedMemories) -> Vec<String> {
    account(report, format!("{} created, {} updated", counts.created, counts.updated))
}

pub fn sessions(
    ImportedSessions { session, sessions, report, .. }: &ImportedSessions,
) -> Vec<String> {
    let mut lines = Vec::from_iter(session.iter().flat_map(crate::session::count));
    let others =
        sessions.iter().filter(|it| session.as_ref().is_none_or(|named| named.id != it.id));
    for other in others.clone().take(SHOWN) {
        let title = other.title.as_ref().map_or(String::new(), |it| format!("  {}", brief(it, 60)));
        lines.push(format!("new in {}: {}{title}", line(&other.id), other.stored));
    }
    if let more @ 1.. = others.count().saturating_sub(SHOWN) {
        lines.push(format!("and {more} more sessions; `annal session list` shows them"));
    }
    [lines, account(report, format!("{} stored", report.stored))].concat()
}

pub fn warn(report: &ImportReport, out: Output) {
    report.warnings.iter().for_each(|it| out.note(format!("warning: {it}")));
}
