//! `annal context`.

pub mod receipt;

use annal::{BuildContext, Form, Result};

use crate::hyphen;
use crate::{App, fields, frames, interrupt, progress, state};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build a context: the prompt goes to stdout, and its receipt to stderr
    #[command(
        after_help = "Example:\n  annal context build --session chat --budget 4000 --for openai"
    )]
    Build(Box<Build>),
    #[command(flatten)]
    Receipts(receipt::Command),
    #[command(flatten)]
    Frames(frames::Command),
}

// On every command, --max-tokens bounds the whole result. So the tree's limits go by other names.
#[derive(clap::Args)]
#[command(
    mut_arg("max_nodes", |it| it.long("tree-max-nodes").alias("max-nodes")),
    mut_arg("max_tokens", |it| it.long("tree-max-tokens")),
    mut_arg("max_executions", |it| it.long("tree-max-executions"))
)]
pub struct Build {
    /// What the context is wanted for; without it, all memories in scope are offered
    #[arg(allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag)]
    query: Option<String>,
    /// Include this session's window
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The most tokens
    #[arg(long, visible_alias = "max-tokens", value_name = "TOKENS", default_value_t = BuildContext::default().budget)]
    budget: u64,
    /// text, openai, responses or anthropic
    #[arg(long = "for", value_name = "FORM", default_value_t)]
    form: Form,
    #[command(flatten)]
    owners: fields::Owners,
    /// The least confidence of a memory
    #[arg(long, value_name = "X", allow_negative_numbers = true, default_value_t = BuildContext::default().threshold)]
    threshold: f64,
    /// Put this file, FILE:LINE or folder first, with its frames (notes); repeat it for more
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<std::path::PathBuf>,
    /// First scan the workspace, outline what has changed, and index every file however long that takes
    #[arg(long)]
    scan: bool,
    /// Serve no lines of files; the query then finds outlines instead
    #[arg(long)]
    no_code: bool,
    /// Leave spare room empty, instead of giving it to memories that do not match the query
    #[arg(long)]
    matches_only: bool,
    /// Only these of the session's tools may be called: names, or prefixes that end in *
    #[arg(long, value_name = "NAMES", value_delimiter = ',', num_args = 0..=1, requires = "session")]
    allow_tools: Option<Vec<String>>,
    /// Also say the mask in the conversation, for servers that ignore it in tool_choice
    #[arg(long, requires = "session")]
    say_mask: bool,
    /// Refuse unless the session is at this revision
    #[arg(long, value_name = "N", requires = "session")]
    if_revision: Option<u64>,
    /// Include the session's context tree, as each of the next four options also does
    #[arg(long, requires = "session")]
    tree: bool,
    #[command(flatten)]
    tree_args: state::TreeArgs,
    /// Say the goals again once they are this many entries behind; 0 keeps them last, at the cache's cost
    #[arg(long, value_name = "N", default_value_t = BuildContext::default().goals_every)]
    goals_every: u64,
    /// Have this writer, a [writers.ID] of config.toml, summarise what a compaction archives, through the queue
    #[arg(long, value_name = "ID", requires = "session")]
    summary_writer: Option<String>,
    /// Log no receipt
    #[arg(long)]
    dry_run: bool,
}

async fn build(args: Build, app: &App) -> Result<()> {
    let mut request = BuildContext::default()
        .budget(args.budget)
        .form(args.form)
        .audience(args.owners.into())
        .threshold(args.threshold)
        .paths(app.global.paths(args.paths)?)
        .no_code(args.no_code)
        .matches_only(args.matches_only)
        .scan(args.scan)
        .progress(progress::files(app.out))
        .goals_every(args.goals_every)
        .say_mask(args.say_mask)
        .dry_run(args.dry_run);
    request.if_revision = args.if_revision;
    let wants_tree = args.tree || args.tree_args.are_given();
    request.tree = wants_tree.then(|| args.tree_args.into_options()).transpose()?;
    (request.allow_tools, request.summary_writer) =
        (args.allow_tools.map(fields::trimmed), args.summary_writer);
    (request.query, request.session) = (args.query.map(fields::text).transpose()?, args.session);
    let built = progress::waiting("building the context", app.engine.build_context(request));
    receipt::print(&interrupt::build(app.out, built).await?, app)
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    match command {
        Command::Build(args) => build(*args, app).await,
        Command::Receipts(command) => receipt::run(command, app).await,
        Command::Frames(command) => frames::run(command, app).await,
    }
}
