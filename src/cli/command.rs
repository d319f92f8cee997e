//! `annal command`.

use std::path::PathBuf;

use annal::{
    CommandMatch, Error, Json, ListPatterns, LoadNote, LoadPatterns, MatchCommand, NewPattern,
    NoMatch, Pattern, PatternOutcome, Result, SavedPattern, UpdatePattern,
};

use crate::hyphen;
use crate::output::line;
use crate::{App, fields, interrupt, progress, tool};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a pattern: a phrase, and the tool call that it stands for
    #[command(
        after_help = "Example:\n  annal command add \"show the last {count:integer} commits\" --tool git_log --id log"
    )]
    Add(NewArgs),
    /// Add a pattern, or bring the one with its id (or its trigger and tool) up to date
    #[command(
        after_help = "Example:\n  annal command ensure \"open {file}\" --tool read_file --param 'path=${file}'"
    )]
    Ensure(NewArgs),
    /// Ensure each pattern of a JSON or XML file, keeping what was learned
    #[command(after_help = "Example:\n  annal command load commands.xml")]
    Load {
        /// The file, or - for stdin
        file: PathBuf,
        /// Bind its patterns to this session
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        #[command(flatten)]
        secrets: fields::Secrets,
    },
    /// List patterns, in the order of their ids
    #[command(after_help = "Example:\n  annal command list --tool git_log")]
    List {
        /// Only those for this tool
        #[arg(long, value_name = "NAME")]
        tool: Option<String>,
        /// Leave out those that are bound to any other session
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        #[command(flatten)]
        state: Activity,
        /// List every project's
        #[arg(long)]
        all_projects: bool,
        /// The most patterns [default: all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show one pattern
    #[command(alias = "show", after_help = "Example:\n  annal command get log")]
    Get {
        /// Its id
        id: String,
    },
    /// Change a pattern, keeping what it has learned
    #[command(after_help = "Example:\n  annal command update log --confidence 0.9 --inactive")]
    Update {
        /// Its id
        id: String,
        /// A new trigger
        #[arg(long)]
        trigger: Option<String>,
        /// Another tool
        #[arg(long, value_name = "NAME")]
        tool: Option<String>,
        #[command(flatten)]
        details: Details,
        /// Refuse unless the pattern is at this revision
        #[arg(long, alias = "expected-revision", value_name = "N")]
        if_revision: Option<u64>,
    },
    /// Remove a pattern
    #[command(alias = "forget", after_help = "Example:\n  annal command remove log")]
    Remove {
        /// Its id
        id: String,
        /// Also drop its text from the log, with that of its earlier revisions; this cannot be undone
        #[arg(long)]
        erase: bool,
    },
    /// Record how a proposed call went, which moves the pattern's confidence
    #[command(
        group = clap::ArgGroup::new("result").required(true),
        after_help = "Example:\n  annal command outcome log --success --latency-ms 120"
    )]
    Outcome {
        /// The pattern's id
        id: String,
        /// The call did what was wanted
        #[arg(long, group = "result")]
        success: bool,
        /// It did not
        #[arg(long, group = "result")]
        failure: bool,
        /// How long it took
        #[arg(long, alias = "latency", value_name = "MS")]
        latency_ms: Option<u64>,
    },
    /// Print the tool call that a request stands for; nothing is run
    #[command(
        after_help = "Example:\n  annal command match \"Please show the last 5 commits\" --json"
    )]
    Match {
        /// The request, or - for stdin
        #[arg(allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag)]
        text: String,
        /// The session whose own patterns take part too
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// A lower score is no match [default: 0.4]
        #[arg(long, value_name = "X")]
        min_score: Option<f64>,
    },
    /// Register tools with their schemas, and list them
    #[command(subcommand, after_help = "Example:\n  annal command tool list")]
    Tool(tool::Command),
}

#[derive(clap::Args)]
pub struct NewArgs {
    /// Words, * wildcards and slots: {name}, {name:TYPE} or {name:a|b}. The types are string,
    /// integer, number, boolean and list
    trigger: String,
    /// The tool to call
    #[arg(long, value_name = "NAME")]
    tool: String,
    /// Its id [default: a generated one]
    #[arg(long)]
    id: Option<String>,
    /// Bind it to this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Where it came from [default: user]
    #[arg(long, alias = "source", value_name = "NAME")]
    origin: Option<String>,
    #[command(flatten)]
    details: Details,
}

#[derive(clap::Args)]
pub struct Activity {
    /// Taking part in matching
    #[arg(long)]
    active: bool,
    /// Not taking part in matching
    #[arg(long, conflicts_with = "active")]
    inactive: bool,
}

impl Activity {
    fn chosen(&self) -> Option<bool> {
        (self.active || self.inactive).then_some(self.active)
    }
}

/// What both adding and updating take.
#[derive(clap::Args)]
pub struct Details {
    /// A parameter: JSON, or a text that may hold ${slot}; repeat it for each [default when adding: the slots]
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = fields::pair)]
    params: Vec<(String, String)>,
    /// All the parameters, as a JSON object
    #[arg(long, value_name = "JSON", conflicts_with = "params")]
    parameters: Option<Json>,
    /// From 0 to 1: where learning starts [default when adding: 0.8]
    #[arg(long, value_name = "X")]
    confidence: Option<f64>,
    /// A request that it should match; repeat it for each
    #[arg(long = "example", value_name = "TEXT")]
    examples: Vec<String>,
    #[command(flatten)]
    state: Activity,
    #[command(flatten)]
    secrets: fields::Secrets,
}

impl Details {
    fn parameters(&self) -> Option<Json> {
        let value = |text: &str| text.parse().unwrap_or_else(|_| Json::string(text));
        let fields = self.params.iter().map(|(name, text)| (name.as_str(), value(text)));
        self.parameters.clone().or((!self.params.is_empty()).then(|| Json::object(fields)))
    }
}

impl From<NewArgs> for NewPattern {
    fn from(NewArgs { trigger, tool, id, session, origin, details }: NewArgs) -> Self {
        let mut new = Self::new(trigger, tool).allow_secrets(details.secrets.allowed);
        (new.id, new.session, new.origin) = (id, session, origin);
        (new.parameters, new.confidence) = (details.parameters(), details.confidence);
        new.active = details.state.chosen();
        new.examples(details.examples)
    }
}

fn row(pattern: &Pattern) -> String {
    let Pattern { id, confidence, trigger, tool, .. } = pattern;
    let session = pattern.session.as_ref().map_or(String::new(), |id| format!("  (session {id})"));
    let state = if pattern.active { "" } else { "  (inactive)" };
    line(&format!("{id}  {confidence:.2}  {trigger} -> {tool}{session}{state}"))
        + &fields::of_user(&pattern.user_id)
}

fn in_full(pattern: &Pattern) -> Vec<String> {
    let Pattern { declared_confidence, successes, failures, origin, revision, .. } = pattern;
    let mut lines = vec![
        format!("origin: {origin}"),
        format!("revision: {revision}"),
        format!("declared confidence: {declared_confidence}"),
        format!("successes: {successes}"),
        format!("failures: {failures}"),
    ];
    lines.extend(pattern.average_latency_ms.map(|it| format!("average latency: {it:.0} ms")));
    lines.extend(pattern.last_used.map(|it| format!("last used: {it}")));
    lines.extend(pattern.parameters.iter().map(|it| format!("parameters: {it}")));
    lines.extend(pattern.examples.iter().map(|it| format!("example: {it}")));
    [row(pattern)].into_iter().chain(lines.iter().map(|text| line(text))).collect()
}

fn call(found: &CommandMatch) -> Vec<String> {
    if let (Some(tool), Some(parameters), Some(id)) =
        (&found.tool, &found.parameters, &found.pattern)
    {
        let source = format!("pattern {id}, confidence {:.2}", found.confidence);
        let wildcards =
            found.wildcards.iter().filter(|text| !text.is_empty()).map(|text| format!("*: {text}"));
        let lines = [format!("{tool} {parameters}"), source].into_iter().chain(wildcards);
        return lines.map(|text| line(&text)).collect();
    }
    let reason = match found.reason {
        Some(NoMatch::Negated) => "the request is negated",
        Some(NoMatch::Tie) => "several patterns fit equally well",
        Some(NoMatch::Weak) => "the score is too weak",
        Some(NoMatch::InvalidParameters) => "the tool's schema refuses the parameters",
        _ => "no trigger fits",
    };
    let near = found.candidates.iter();
    let near = near
        .map(|it| line(&format!("  {}  {} -> {}: {}", it.pattern, it.trigger, it.tool, it.why)));
    [format!("no match: {reason}")].into_iter().chain(near).collect()
}

fn saved(saved: &SavedPattern, app: &App) -> Result<()> {
    app.out.reply(saved, |it| vec![format!("{} {}", it.change, row(&it.pattern))])?;
    saved.warnings.iter().for_each(|warning| app.out.note(format!("warning: {warning}")));
    Ok(())
}

async fn load(request: LoadPatterns, app: &App) -> Result<()> {
    let load = progress::waiting("loading", app.engine.load_patterns(request));
    let loaded = interrupt::repeatable_import(app, load).await?;
    app.out.reply(&loaded, |it| {
        vec![format!(
            "{} created, {} updated, {} skipped, {} failed",
            it.created, it.updated, it.skipped, it.failed
        )]
    })?;
    for (kind, notes) in [("warning", &loaded.warnings), ("failed", &loaded.errors)] {
        for LoadNote { line, id, message, .. } in notes {
            let id = id.as_ref().map_or(String::new(), |id| format!(" ({id})"));
            app.out.note(format!("{kind}: line {line}{id}: {message}"));
        }
    }
    match loaded.failed {
        0 => Ok(()),
        count => Err(Error::invalid(format!("patterns that could not be loaded: {count}"))
            .with_hint("the others were loaded; correct these and load the file again")),
    }
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let (engine, out) = (&app.engine, app.out);
    match command {
        Command::Add(args) => saved(&engine.add_pattern(args.into()).await?, app),
        Command::Ensure(args) => saved(&engine.ensure_pattern(args.into()).await?, app),
        Command::Load { file, session, secrets } => {
            let mut request = LoadPatterns::new(fields::input(file)).allow_secrets(secrets.allowed);
            request.session = session;
            load(request, app).await
        }
        Command::List { tool, session, state, all_projects, limit } => {
            let filters = fields::ActiveFilters::default()
                .with("tool", &tool)
                .with("session", &session)
                .with_switch("active", state.active)
                .with_switch("inactive", state.inactive)
                .in_all_projects(all_projects);
            let mut filter = ListPatterns::default().all_projects(all_projects);
            (filter.tool, filter.session) = (tool, session);
            (filter.active, filter.limit) = (state.chosen(), limit);
            let found = engine.list_patterns(filter).await?;
            filters.note_if_none(&found.patterns, app);
            out.reply(&found, |it| it.patterns.iter().map(row).collect())
        }
        Command::Get { id } => out.reply(&engine.get_pattern(&id).await?, in_full),
        Command::Update { id, trigger, tool, details, if_revision } => {
            let mut update = UpdatePattern::new(id).allow_secrets(details.secrets.allowed);
            (update.trigger, update.tool, update.if_revision) = (trigger, tool, if_revision);
            (update.parameters, update.confidence) = (details.parameters(), details.confidence);
            update.active = details.state.chosen();
            update.examples = Some(details.examples).filter(|examples| !examples.is_empty());
            saved(&engine.update_pattern(update).await?, app)
        }
        Command::Remove { id, erase: true } => {
            fields::erased(&engine.erase_pattern(&id).await?, app)
        }
        Command::Remove { id, .. } => {
            out.reply(&engine.remove_pattern(&id).await?, |it| vec![format!("removed {}", row(it))])
        }
        Command::Outcome { id, success, latency_ms, .. } => {
            let mut outcome = PatternOutcome::new(id, success);
            outcome.latency_ms = latency_ms;
            out.reply(&engine.record_outcome(outcome).await?, |it| {
                let Pattern { id, confidence, successes, failures, .. } = it;
                vec![line(&format!(
                    "{id}  confidence {confidence:.2}, successes {successes}, failures {failures}"
                ))]
            })
        }
        Command::Match { text, session, min_score } => {
            let mut request = MatchCommand::new(fields::text(text)?);
            request.session = session;
            request.min_score = min_score.unwrap_or(request.min_score);
            out.reply(&engine.match_command(request).await?, call)
        }
        Command::Tool(command) => tool::run(command, app).await,
    }
}
