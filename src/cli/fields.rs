//! Flags and arguments that several commands share.

use std::fmt::{self, Display};
use std::path::PathBuf;

use annal::{Audience, Element, Erased, Import, ImportCounts, Input, Period, Result, Timestamp};

use crate::App;
use crate::output::line;

/// The most that is read from stdin as one text. The library applies the limit of what it is for.
pub const MAX_TEXT_BYTES: usize = 16 << 20;

/// A file, or stdin for `-`.
pub fn input(path: PathBuf) -> Input {
    if path.as_os_str() == "-" {
        Input::stream("stdin", std::io::stdin())
    } else {
        Input::path(path)
    }
}

/// An argument's own text, or for `-` that of stdin less its final line break.
pub fn text(argument: String) -> Result<String> {
    text_within(argument, MAX_TEXT_BYTES)
}

/// The same, for the text of an element or a frame.
pub fn content(argument: String) -> Result<String> {
    text_within(argument, Element::MAX_BYTES + "\r\n".len())
}

fn text_within(argument: String, limit: usize) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let text = input("-".into()).read_to_string(limit)?;
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text).into())
}

pub fn pair(argument: &str) -> Result<(String, String), &'static str> {
    argument
        .split_once('=')
        .map(|(key, value)| (key.trim().into(), value.into()))
        .ok_or("expected KEY=VALUE")
}

pub fn trimmed(items: Vec<String>) -> Vec<String> {
    items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
}

/// The filters of a call, to follow the word "none". Most take any text, so a typo is no error.
#[derive(Default)]
pub struct ActiveFilters {
    flags: String,
    pub all_projects: bool,
}

impl ActiveFilters {
    pub fn with(mut self, flag: &str, values: impl IntoIterator<Item: Display>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        if !values.is_empty() {
            self.flags += &format!(" --{flag} {:?}", values.join(","));
        }
        self
    }

    pub fn with_owners(self, owners: &Owners) -> Self {
        self.with("repo", &owners.repo).with("task", &owners.task).with("agent", &owners.agent)
    }

    pub fn with_dates(self, dates: &Dates) -> Self {
        let (from, to) = dates.range();
        self.with("from-date", from).with("to-date", to.map(|to| format!("{to:.0}")))
    }

    pub fn in_all_projects(self, all_projects: bool) -> Self {
        Self { all_projects, ..self }
    }

    /// Says so if a list has no rows.
    pub fn note_if_none<T>(&self, rows: &[T], app: &App) {
        if rows.is_empty() {
            crate::element::note_none(self, app);
        }
    }

    pub fn with_switch(mut self, flag: &str, is_on: bool) -> Self {
        if is_on {
            self.flags += &format!(" --{flag}");
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.flags.is_empty()
    }
}

impl Display for ActiveFilters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { Ok(()) } else { write!(f, " with{}", self.flags) }
    }
}

/// The owners within a project.
#[derive(clap::Args)]
pub struct Owners {
    /// The repo within the project
    #[arg(long, value_name = "ID")]
    pub repo: Option<String>,
    /// The task within the project
    #[arg(long, value_name = "ID")]
    pub task: Option<String>,
    /// The agent; a memory that names one is served to no other
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
}

impl From<Owners> for Audience {
    fn from(owners: Owners) -> Self {
        let mut audience = Self::default();
        (audience.repo, audience.task, audience.agent) = (owners.repo, owners.task, owners.agent);
        audience
    }
}

#[derive(clap::Args)]
pub struct Secrets {
    /// Store text even if it holds what looks like a credential
    #[arg(long = "allow-secrets", alias = "allow-secret")]
    pub allowed: bool,
}

/// What tells a person that a list goes on.
pub fn more(cursor: &str) -> String {
    format!("for more, pass --cursor {cursor}")
}

#[derive(clap::Args)]
pub struct ImportArgs {
    /// Where to read from, or - for stdin
    path: PathBuf,
    #[command(flatten)]
    secrets: Secrets,
}

impl From<ImportArgs> for Import {
    fn from(args: ImportArgs) -> Self {
        let mut import = Self::new(input(args.path));
        import.allow_secrets = args.secrets.allowed;
        import
    }
}

pub fn counts(counts: &ImportCounts) -> Vec<String> {
    vec![format!(
        "{} created, {} updated, {} skipped",
        counts.created, counts.updated, counts.skipped
    )]
}

/// The flag that `forget` needs for what cannot be merely hidden.
#[derive(clap::Args)]
pub struct Erase {
    /// Drop its text from the log, with whatever was made from it; this cannot be undone
    #[arg(long, required = true)]
    erase: bool,
}

pub fn erased(it: &Erased, app: &App) -> Result<()> {
    app.out.reply(it, |it| {
        vec![format!(
            "payloads erased: {}, receipts now unverified: {}; `annal purge` removes the bytes",
            it.payloads, it.receipts
        )]
    })?;
    note_receipts(&it.receipts_to_check, app);
    Ok(())
}

/// Names the receipts whose queries may repeat what was erased.
pub fn note_receipts(receipts: &[String], app: &App) {
    if !receipts.is_empty() {
        app.out.note(format!(
            "the queries of these receipts may repeat it: {}; `annal context forget --receipt ID --erase` erases one",
            some_of(receipts, receipts.len())
        ));
    }
}

/// The first ten of `total` ids.
pub fn some_of(ids: &[String], total: usize) -> String {
    let shown = &ids[..ids.len().min(10)];
    match total - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The counts that are not 0, each with its word for one or for many.
pub fn tally(counts: &[(u64, &str, &str)]) -> String {
    let named = |&(count, one, many): &(u64, _, _)| match count {
        0 => None,
        1 => Some(format!("1 {one}")),
        _ => Some(format!("{count} {many}")),
    };
    let all: Vec<_> = counts.iter().filter_map(named).collect();
    if all.is_empty() { "nothing".into() } else { all.join(", ") }
}

/// What follows a row that is an end user's.
pub fn of_user(user: &Option<String>) -> String {
    user.as_ref().map_or(String::new(), |user| format!("  (user {})", line(user)))
}

/// The dates of a list.
#[derive(clap::Args)]
pub struct Dates {
    /// Only those from this time, or the start of this UTC day
    #[arg(long, value_name = "DATE")]
    from_date: Option<Period>,
    /// Only those up to this time, or the end of this UTC day
    #[arg(long, value_name = "DATE")]
    to_date: Option<Period>,
}

impl Dates {
    pub fn range(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        (self.from_date.map(Period::start), self.to_date.map(Period::end))
    }
}
