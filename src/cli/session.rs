//! `annal session`.

use std::path::PathBuf;

use annal::{
    AppendEntries, At, CompactSession, Error, ForkSession, Json, ListSessions, PopEntries,
    Restored, Result, Role, Session, SessionEntry, SessionSummary, SetTools,
};
use serde_json::json;

use crate::hyphen;
use crate::output::{brief, line};
use crate::{App, fields, interrupt, state};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an entry to a session, which starts if it does not exist
    #[command(
        after_help = "Example:\n  annal session append chat --role user \"Where are orders stored?\""
    )]
    Append(Append),
    /// Take back the newest entry, or all after a given one, and print them as a message a line
    #[command(after_help = "Example:\n  annal session pop chat --through 1")]
    Pop {
        /// The session's id
        session: String,
        /// The index of the last entry that stays, from 0 [default: the one before the newest]
        #[arg(long, value_name = "INDEX")]
        through: Option<u64>,
        /// Refuse unless the session is at this revision
        #[arg(long, value_name = "N")]
        if_revision: Option<u64>,
    },
    /// Import messages, a coding agent's transcripts, ChatGPT's export, or a folder that `export --dir` wrote
    #[command(after_help = "Example:\n  annal session import chat transcript.json")]
    Import {
        /// The session's id; for several conversations, what their ids start with
        session: String,
        #[command(flatten)]
        file: fields::ImportArgs,
        #[command(flatten)]
        settings: crate::import::Settings,
    },
    /// Print a session's whole history in OpenAI chat form
    #[command(after_help = "Example:\n  annal session export chat > transcript.json")]
    Export {
        /// The session's id
        session: String,
        /// Write session_context.json, goals.md, errors.md and archive_*.json to this folder instead
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    Learn(crate::learn::Args),
    /// List sessions, those written to last first
    #[command(after_help = "Example:\n  annal session list --limit 10")]
    List {
        /// List every project's
        #[arg(long)]
        all_projects: bool,
        #[command(flatten)]
        dates: fields::Dates,
        /// The size of the page [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Go on from the page that gave this cursor
        #[arg(long)]
        cursor: Option<String>,
    },
    Search(crate::search::Sessions),
    /// Show where a session stands: entries, window, goals, tools, errors and the last build
    #[command(aliases = ["get", "show"], after_help = "Example:\n  annal session summary chat")]
    Summary {
        /// The session's id
        session: String,
    },
    /// Replace a session's goals, or show them
    #[command(after_help = "Example:\n  annal session goals chat \"Find the order\" \"Refund it\"")]
    Goals {
        /// The session's id
        session: String,
        /// The new goals
        goals: Vec<String>,
        /// Drop all goals
        #[arg(long, conflicts_with = "goals")]
        clear: bool,
    },
    /// Define a session's tools, mask some, or show them
    #[command(
        after_help = "Example:\n  annal session tools chat tools.json --allow-tools 'read_*,search'"
    )]
    Tools {
        /// The session's id
        session: String,
        /// An array of definitions, or an object with `tools`; - for stdin. A tool that is left out is masked
        file: Option<PathBuf>,
        /// The only tools that may be called from now on: names, or prefixes that end in *. A lone * allows all, and no value none
        #[arg(long = "allow-tools", visible_alias = "allow", value_name = "NAMES", value_delimiter = ',', num_args = 0..=1)]
        allow: Option<Vec<String>>,
    },
    /// Archive older entries now; a build does so by itself when it is over budget
    #[command(after_help = "Example:\n  annal session compact chat --keep 4")]
    Compact {
        /// The session's id
        session: String,
        /// How many of the newest entries stay [default: 10]
        #[arg(long, value_name = "N")]
        keep: Option<u64>,
        /// Have this writer, a [writers.ID] of config.toml, summarise the rest, through the queue
        #[arg(long, value_name = "ID")]
        summary_writer: Option<String>,
    },
    /// Archive all but the system prompt, and drop the goals
    #[command(after_help = "Example:\n  annal session clear chat")]
    Clear {
        /// The session's id
        session: String,
    },
    /// Print archived or cut entries exactly: one as its text, several as a message a line
    #[command(after_help = "Example:\n  annal session restore chat 1-2 --into-window")]
    Restore {
        /// The session's id
        session: String,
        /// An entry's index, such as 12, or a range, such as 3-40
        handle: String,
        /// Also add them to the end of the next request, if they fit
        #[arg(long)]
        into_window: bool,
    },
    /// Start a session from the entries of another, without copying them
    #[command(after_help = "Example:\n  annal session fork chat retry --through 1")]
    Fork {
        /// The session to fork
        session: String,
        /// The fork's id
        id: String,
        /// The index of the last entry that they share, from 0 [default: the newest]
        #[arg(long, value_name = "INDEX")]
        through: Option<u64>,
        /// Stands in for the global flag, which would be taken for --through
        #[arg(long, hide = true, value_name = "POSITION|TIME", value_parser = not_at)]
        at: Option<At>,
    },
    /// Erase a session, or some of its entries
    #[command(
        alias = "remove",
        after_help = "Example:\n  annal session forget chat --entry 1 --erase"
    )]
    Forget {
        /// The session's id
        session: String,
        /// Only this entry, such as 12, or these, such as 3-40
        #[arg(long, value_name = "HANDLE")]
        entry: Option<String>,
        #[command(flatten)]
        _erase: fields::Erase,
    },
    #[command(flatten)]
    State(state::Command),
}

#[derive(clap::Args)]
pub struct Append {
    /// The session's id
    session: String,
    /// The entry's text, or - for stdin
    #[arg(required_unless_present = "message", allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag)]
    text: Option<String>,
    /// system (sets the system prompt), user, assistant, thought, tool or error
    #[arg(long, required_unless_present = "message")]
    role: Option<Role>,
    /// The id of the call that a result or an error answers
    #[arg(long, alias = "tool-call-id", value_name = "ID")]
    call_id: Option<String>,
    /// The tool that a result or an error comes from
    #[arg(long, alias = "name", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tool: Option<String>,
    /// A message in any provider's form, a Responses item or a whole reply, or - for stdin
    #[arg(long, value_name = "JSON", conflicts_with_all = ["text", "role", "call_id", "tool"])]
    message: Option<String>,
    /// The `usage` of the reply to the last build, which corrects later token counts; a whole reply brings its own
    #[arg(long, value_name = "JSON")]
    usage: Option<Json>,
    /// Refuse unless the session is at this revision
    #[arg(long, alias = "expected-revision", value_name = "N")]
    if_revision: Option<u64>,
}

impl Append {
    fn into_request(self) -> Result<AppendEntries> {
        let text = fields::text(self.text.or(self.message).unwrap_or_default())?;
        let mut entries = AppendEntries::new(self.session);
        entries.if_revision = self.if_revision;
        entries.usage = self.usage;
        Ok(match (self.role, self.tool, self.call_id.as_deref()) {
            (None, ..) => entries.message(text.parse()?),
            (Some(role), None, None) => entries.text(role, &text),
            (Some(Role::Tool), Some(tool), call_id) => entries.result_from(&tool, call_id, &text),
            (Some(Role::Error), Some(tool), call_id) => entries.error_from(&tool, call_id, &text),
            (Some(Role::Tool), None, Some(call_id)) => entries.tool_result(call_id, &text),
            (Some(Role::Error), None, Some(call_id)) => entries.tool_error(call_id, &text),
            (Some(_), tool, _) => {
                let flag = if tool.is_some() { "--tool" } else { "--call-id" };
                return Err(Error::invalid(format!(
                    "{flag} goes with --role tool or --role error"
                ))
                .with_hint(format!("pass one of those roles, or leave {flag} out")));
            }
        })
    }
}

fn not_at(_: &str) -> Result<At, &'static str> {
    Err("--at reads the store's past; to fork at an entry, pass --through INDEX")
}

pub fn count(session: &Session) -> Vec<String> {
    vec![format!("entries in {}: {}", line(&session.id), session.entries)]
}

fn describe(it: &SessionSummary) -> Vec<String> {
    let roles: Vec<_> = it.roles.iter().map(|(role, count)| format!("{count} {role}")).collect();
    let mut rows = vec![
        ("session", it.id.clone()),
        ("entries", format!("{} ({})", it.entries, roles.join(", "))),
    ];
    rows.extend((it.revision != it.entries).then(|| ("revision", it.revision.to_string())));
    rows.extend(it.forked_from.clone().map(|parent| ("fork of", parent)));
    rows.extend(it.archived.clone().map(|handle| ("archived", handle)));
    rows.extend(it.goals.iter().map(|goal| ("goal", goal.clone())));
    rows.extend((!it.tools.is_empty()).then(|| {
        ("tools", format!("{}, of which {} allowed", it.tools.len(), it.allowed_tools.len()))
    }));
    rows.extend(
        it.unresolved_errors
            .iter()
            .map(|error| ("error", format!("entry {}: {}", error.index, brief(&error.text, 80)))),
    );
    rows.extend(it.last_build.as_ref().map(|last| {
        (
            "built",
            format!(
                "{} of {} tokens, {} reused, {} compactions, receipt {}",
                last.tokens, last.budget, last.reused_tokens, last.compactions, last.receipt
            ),
        )
    }));
    rows.iter().map(|(name, value)| format!("{name:<9} {}", line(value))).collect()
}

async fn tools(
    session: String,
    file: Option<PathBuf>,
    allow: Option<Vec<String>>,
    app: &App,
) -> Result<()> {
    let mut request = SetTools::new(&session);
    request.allow = allow.map(fields::trimmed);
    request.definitions = file.map(|file| fields::input(file).read_tools()).transpose()?;
    if request.allow.is_some() || request.definitions.is_some() {
        app.engine.set_tools(request).await?;
    }
    let SessionSummary { tools, allowed_tools, .. } = app.engine.session_summary(&session).await?;
    let row = |name: &String| {
        if allowed_tools.contains(name) { name.clone() } else { format!("{name} (masked)") }
    };
    app.out.reply(&json!({"tools": tools, "allowed_tools": allowed_tools}), |_| {
        tools.iter().map(row).collect()
    })
}

fn print_restored(restored: &Restored, app: &App) -> Result<()> {
    let is_text = |message: &Json| {
        message.decode::<serde_json::Value>().is_ok_and(|message| {
            message["tool_calls"].is_null()
                && (message["content"].is_string() || message["content"][0]["content"].is_string())
        })
    };
    match &restored.entries[..] {
        _ if app.out.json => app.out.print_json(restored),
        [only] if is_text(&only.message) => app.out.exact(&only.text),
        entries => print_messages(entries, app),
    }
}

fn print_messages(entries: &[SessionEntry], app: &App) -> Result<()> {
    app.out.exact(&entries.iter().map(|entry| format!("{}\n", entry.message)).collect::<String>())
}

async fn pop(request: PopEntries, app: &App) -> Result<()> {
    let popped = app.engine.pop_entries(request).await?;
    if app.out.json {
        return app.out.print_json(&popped);
    }
    print_messages(&popped.entries, app)?;
    app.out.note(format!("entries popped: {}; revision {}", popped.entries.len(), popped.revision));
    Ok(())
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let (engine, out) = (&app.engine, app.out);
    match command {
        Command::State(command) => state::run(command, app).await,
        Command::Append(args) => {
            out.reply(&engine.append_entries(args.into_request()?).await?, count)
        }
        Command::Pop { session, through, if_revision } => {
            let mut request = PopEntries::new(session);
            request.through = through;
            request.if_revision = if_revision;
            pop(request, app).await
        }
        Command::Import { session, file, settings } => {
            let imported =
                interrupt::import_session(app, &session, file.into(), settings.showing(out))
                    .await?;
            crate::import::warn(&imported.report, out);
            out.reply(&imported, crate::import::sessions)
        }
        Command::Export { session, dir: None } => {
            out.print_json(&engine.export_session(&session).await?)
        }
        Command::Export { session, dir: Some(dir) } => {
            let files: Vec<_> = engine
                .export_session_files(&session, dir)
                .await?
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            out.reply(&json!({ "files": files }), |_| files.iter().map(|file| line(file)).collect())
        }
        Command::List { all_projects, dates, limit, cursor } => {
            let filters =
                fields::ActiveFilters::default().with_dates(&dates).in_all_projects(all_projects);
            let mut request = ListSessions::default().all_projects(all_projects);
            (request.from, request.to) = dates.range();
            request.limit = limit;
            request.cursor = cursor;
            let row = |it: &Session| {
                line(&format!(
                    "{}  {}  {:.0}  {}",
                    it.id,
                    fields::tally(&[(it.entries, "entry", "entries")]),
                    it.updated_at,
                    it.project_id.as_deref().unwrap_or("-")
                )) + &fields::of_user(&it.user_id)
            };
            let page = engine.list_sessions(request).await?;
            out.reply(&page, |page| page.sessions.iter().map(row).collect())?;
            filters.note_if_none(&page.sessions, app);
            page.next_cursor.iter().for_each(|cursor| out.note(fields::more(cursor)));
            Ok(())
        }
        Command::Summary { session } => {
            out.reply(&engine.session_summary(&session).await?, describe)
        }
        Command::Goals { session, goals, clear } => {
            if clear || !goals.is_empty() {
                engine.set_goals(&session, goals).await?;
            }
            let goals = engine.session_summary(&session).await?.goals;
            out.reply(&json!({ "goals": goals }), |_| goals.iter().map(|goal| line(goal)).collect())
        }
        Command::Tools { session, file, allow } => tools(session, file, allow, app).await,
        Command::Compact { session, keep, summary_writer } => {
            let mut request = CompactSession::new(&session);
            (request.keep, request.summary_writer) = (keep, summary_writer);
            engine.compact_session(request).await?;
            out.reply(&engine.session_summary(&session).await?, describe)
        }
        Command::Clear { session } => {
            engine.clear_session(&session).await?;
            out.reply(&engine.session_summary(&session).await?, describe)
        }
        Command::Restore { session, handle, into_window: false } => {
            print_restored(&engine.restore_entries(&session, &handle).await?, app)
        }
        Command::Restore { session, handle, into_window: true } => {
            print_restored(&engine.restore_into_window(&session, &handle).await?, app)
        }
        Command::Forget { session, entry: None, .. } => {
            fields::erased(&engine.erase_session(&session).await?, app)
        }
        Command::Forget { session, entry: Some(handle), .. } => {
            fields::erased(&engine.erase_entries(&session, &handle).await?, app)
        }
        Command::Learn(args) => crate::learn::run(args, app).await,
        Command::Search(args) => crate::search::sessions(args, app).await,
        Command::Fork { session, id, through, .. } => {
            let mut request = ForkSession::new(session, id);
            request.through = through;
            out.reply(&engine.fork_session(request).await?, count)
        }
    }
}
