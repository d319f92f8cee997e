//! `annal memory search` and `annal session search`.

use annal::hint::{FrontEnd, Hint};
use annal::{EntryHit, Period, Result, SearchHit, SearchMemories, SearchSessions};

use crate::element::flags::MemoryFilters;
use crate::fields::{self, ActiveFilters, trimmed};
use crate::output::line;
use crate::{App, element, hyphen, progress};

/// Find the memories in scope that best answer a query
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal memory search \"where are orders stored\" --limit 5")]
pub struct Memories {
    /// Text, never syntax; put -- before one that looks like a flag. With a filter it may be left out
    #[arg(allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag, required_unless_present = "MemoryFilters")]
    query: Option<String>,
    #[command(flatten)]
    owners: fields::Owners,
    #[command(flatten)]
    only: MemoryFilters,
    /// The most results [default: 10]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

/// Find entries of the project's sessions, archived ones too
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  annal session search \"where are orders stored\" --session chat"
)]
pub struct Sessions {
    /// Text, never syntax; put -- before one that looks like a flag
    #[arg(allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag)]
    query: String,
    /// Only this session's entries
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only those from this time or UTC day on
    #[arg(long, value_name = "DATE")]
    from_date: Option<Period>,
    /// Only those up to this time, or the end of this UTC day
    #[arg(long, value_name = "DATE")]
    to_date: Option<Period>,
    /// The most results [default: 10]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

/// A row with a text under it, indented so that it cannot pass for further rows.
fn with_text(row: String, text: &str) -> String {
    let lines = text.lines().filter(|text| !text.trim().is_empty());
    lines.fold(row, |row, text| format!("{row}\n    {}", line(text)))
}

/// What a search tells besides its results.
struct Outcome<'a> {
    shown: usize,
    total: usize,
    by_meaning: bool,
    warnings: &'a [String],
}

impl Outcome<'_> {
    fn note(&self, active_filters: &ActiveFilters, app: &App) {
        self.warnings.iter().for_each(|warning| app.out.note(format!("warning: {warning}")));
        match self.total {
            0 => element::note_none(active_filters, app),
            total => app.out.note(format!("{} of {total}", self.shown)),
        }
        if self.total == 0
            && !self.by_meaning
            && self.warnings.is_empty()
            && cfg!(feature = "model")
        {
            app.out.note(Hint::InstallModel.wording(FrontEnd::Cli));
        }
    }
}

pub async fn memories(args: Memories, app: &App) -> Result<()> {
    let Memories { query, owners, only, limit } = args;
    let active_filters = only.active_filters().with_owners(&owners);
    let mut request =
        SearchMemories::new(query.unwrap_or_default()).audience(owners).tags(trimmed(only.tags));
    request.scope = only.scope;
    request.kind = only.kind;
    request.source = only.source;
    request.from = only.from_date.map(Period::start);
    request.to = only.to_date.map(Period::end);
    request.limit = limit;
    let found = progress::waiting("searching", app.engine.search_memories(request)).await?;
    let row = |hit: &SearchHit| {
        with_text(element::row(&hit.memory), hit.passage.as_deref().unwrap_or_default())
    };
    app.out.reply(&found, |found| found.memories.iter().map(row).collect())?;
    let outcome = Outcome {
        shown: found.memories.len(),
        total: found.total,
        by_meaning: found.by_meaning,
        warnings: &found.warnings,
    };
    outcome.note(&active_filters, app);
    Ok(())
}

pub async fn sessions(args: Sessions, app: &App) -> Result<()> {
    let mut request = SearchSessions::new(args.query);
    request.from = args.from_date.map(Period::start);
    request.to = args.to_date.map(Period::end);
    let active_filters = ActiveFilters::default()
        .with("session", args.session.as_ref())
        .with("from-date", request.from)
        .with("to-date", request.to.map(|to| format!("{to:.0}")));
    request.session = args.session;
    request.limit = args.limit;
    let found = progress::waiting("searching", app.engine.search_sessions(request)).await?;
    let row = |hit: &EntryHit| {
        let cut = if hit.truncated { ", in part" } else { "" };
        let row =
            format!("{} {}  {:.0}  {}{cut}", line(&hit.session), hit.handle, hit.time, hit.role);
        with_text(row, &hit.text)
    };
    app.out.reply(&found, |found| found.entries.iter().map(row).collect())?;
    let outcome = Outcome {
        shown: found.entries.len(),
        total: found.total,
        by_meaning: found.by_meaning,
        warnings: &found.warnings,
    };
    outcome.note(&active_filters, app);
    Ok(())
}
