//! The `annal` command. It parses arguments, calls the library's public API and prints replies.

mod admin;
mod call;
mod code;
mod command;
mod context;
mod element;
mod fields;
mod frames;
mod global;
mod graph;
mod hook;
mod hyphen;
mod import;
mod interrupt;
mod learn;
mod log;
mod log_fields;
mod lookup;
mod mcp;
mod memory;
#[cfg(feature = "model")]
mod model;
mod output;
mod owner;
mod progress;
mod queue;
mod rescue;
mod retention;
mod search;
mod serve;
#[path = "../server/mod.rs"]
mod server;
mod session;
mod setup;
mod spelling;
mod state;
mod team;
mod tool;
mod transfer;
mod tree;
mod upstream;
mod usage;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use annal::{Engine, Error, ErrorCode, Result};
use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use global::{Global, Needs};
use output::Output;

/// Decides what a model should see on each call, and proves afterwards what it served
#[derive(Parser)]
#[command(name = "annal", version, max_term_width = 100, after_help = EXAMPLE)]
#[command(mut_args = spelling::flag, mut_subcommands = spelling::command)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

const EXAMPLE: &str = "Example:
  annal memory add \"Orders are stored in PostgreSQL\" --key orders-db
  annal context build \"Where are orders stored?\"
  annal context explain last";

#[derive(Subcommand)]
enum Command {
    /// Write the project's id to annal.toml, so that it survives a move or a clone
    #[command(after_help = "Example:\n  annal init --project shop")]
    Init,
    /// Add, change, find and pack memories
    #[command(
        subcommand,
        after_help = "Example:\n  annal memory search \"where are orders stored\""
    )]
    Memory(memory::Command),
    /// Manage elements of any type: memory, persona, skill, agent, template, ensemble
    #[command(subcommand, after_help = "Example:\n  annal element list --type skill")]
    Element(element::Command),
    Link(graph::LinkArgs),
    Unlink(graph::UnlinkArgs),
    /// Check, mend, measure and draw the links between elements
    #[command(subcommand, after_help = "Example:\n  annal graph check")]
    Graph(graph::Command),
    /// Keep conversations
    #[command(subcommand, after_help = "Example:\n  annal session summary chat")]
    Session(session::Command),
    /// Build what a model should see, show what it saw, and keep frames (notes) on files
    #[command(subcommand, after_help = "Example:\n  annal context build --session chat")]
    Context(context::Command),
    /// See what models were sent, what they answered and what it cost
    #[command(subcommand, after_help = "Example:\n  annal call usage --by model")]
    Call(call::Command),
    /// Find code in the workspace
    #[command(
        subcommand,
        after_help = "Example:\n  annal code search \"where are refunds approved\""
    )]
    Code(code::Command),
    #[command(flatten)]
    Tree(tree::Command),
    /// Follow and steer the jobs that write frames (notes), summaries and learned memories
    #[command(subcommand, after_help = "Example:\n  annal queue list --state failed")]
    Queue(queue::Command),
    /// Turn phrases into tool calls, without a model
    #[command(
        subcommand,
        name = "command",
        after_help = "Example:\n  annal command match \"show the last 5 commits\""
    )]
    Patterns(command::Command),
    /// List, export, import and erase the project's end users
    #[command(subcommand, after_help = "Example:\n  annal user forget c17 --erase --dry-run")]
    User(owner::User),
    /// List, export, import and erase projects
    #[command(subcommand, after_help = "Example:\n  annal project export shop --output shop.json")]
    Project(owner::Project),
    /// Erase what has grown older than config.toml allows
    #[command(subcommand, after_help = "Example:\n  annal retention run --dry-run")]
    Retention(retention::Command),
    /// Install, check or remove the embedding model, with which searches also go by meaning
    #[cfg(feature = "model")]
    #[command(subcommand, after_help = "Example:\n  annal model install")]
    Model(model::Command),
    Mcp(mcp::Args),
    Serve(serve::Args),
    Setup(setup::Args),
    Hook(hook::Args),
    Sync(team::Sync),
    Log(log::Args),
    #[command(flatten)]
    Admin(admin::Command),
    #[command(flatten)]
    Transfer(transfer::Command),
    #[command(flatten)]
    Rescue(rescue::Command),
    /// Share the log between machines, on PostgreSQL
    #[command(subcommand, after_help = "Example:\n  annal upstream status")]
    Upstream(upstream::Command),
    /// Print a script that completes annal's commands in a shell
    #[command(after_help = "Example:\n  annal completions bash > annal.bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// False for those that work on the store's files, or on no store.
    fn can_look_back(&self) -> bool {
        match self {
            Self::Admin(command) => matches!(command, admin::Command::Stats),
            #[cfg(feature = "model")]
            Self::Model(_) => false,
            Self::Init
            | Self::Code(_)
            | Self::Transfer(_)
            | Self::Retention(_)
            | Self::Rescue(_)
            | Self::Mcp(_)
            | Self::Serve(_)
            | Self::Setup(_)
            | Self::Hook(_)
            | Self::Sync(_)
            | Self::Upstream(_)
            | Self::Completions { .. } => false,
            _ => true,
        }
    }

    /// Whether it finds what `--at` asks for in the present store, so that the log need not be replayed.
    fn reads_the_past_itself(&self) -> bool {
        match self {
            Self::Log(_)
            | Self::Memory(memory::Command::Get { .. })
            | Self::Element(element::Command::Get { .. }) => true,
            Self::Context(context::Command::Receipts(command)) => command.names_a_receipt(),
            _ => false,
        }
    }

    /// False for those that would pass a user over, and work on everyone's things.
    fn takes_a_user(&self) -> bool {
        match self {
            Self::Admin(command) => matches!(command, admin::Command::Stats),
            Self::Log(_) | Self::Setup(_) => true,
            Self::Init | Self::Serve(_) | Self::Sync(_) | Self::Rescue(_) | Self::Project(_) => {
                false
            }
            other => other.needs() == Needs::Project,
        }
    }

    fn needs(&self) -> Needs {
        use upstream::Command::{Detach, Push};
        match self {
            Self::Setup(_) => Needs::Files,
            Self::Upstream(Push) | Self::Transfer(transfer::Command::Import { .. }) => Needs::Files,
            Self::Upstream(Detach) => Needs::AnyStore,
            Self::Log(_)
            | Self::Admin(_)
            | Self::Retention(_)
            | Self::Transfer(_)
            | Self::Upstream(_) => Needs::Store,
            _ => Needs::Project,
        }
    }
}

/// What a command works with.
struct App {
    engine: Engine,
    out: Output,
    global: Global,
}

/// The Python package gives them, since there the process's own start with the interpreter.
static GIVEN_ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

fn arguments() -> impl Iterator<Item = OsString> {
    GIVEN_ARGUMENTS.get().cloned().unwrap_or_else(|| std::env::args_os().collect()).into_iter()
}

/// The path that starts this command.
fn program() -> std::io::Result<PathBuf> {
    GIVEN_ARGUMENTS
        .get()
        .and_then(|it| it.first())
        .map_or_else(std::env::current_exe, |it| Ok(it.into()))
}

/// For the Python package, which builds this file as a library.
pub fn run_with(arguments: Vec<OsString>) -> ExitCode {
    GIVEN_ARGUMENTS.get_or_init(|| arguments);
    start()
}

#[allow(dead_code, reason = "the library has no use for it")]
fn main() -> ExitCode {
    start()
}

/// Windows gives the main thread 1 MB of stack, where other systems give 8.
fn start() -> ExitCode {
    if !cfg!(windows) {
        return parse_and_run();
    }
    match std::thread::Builder::new().stack_size(8 << 20).spawn(parse_and_run) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => parse_and_run(),
    }
}

fn parse_and_run() -> ExitCode {
    let cli = match Cli::try_parse_from(arguments()) {
        Ok(cli) => cli,
        Err(error) => return usage::wrong_call(error, &Cli::command()),
    };
    let out = Output::new(cli.global.wants_json());
    start_logging(cli.global.verbose, cli.command.needs());
    if let Command::Hook(args) = cli.command {
        return hook::run(args, cli.global);
    }
    match block_on(run(cli, out)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => out.fail(&error),
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

async fn run(Cli { command, global }: Cli, out: Output) -> Result<()> {
    spelling::check_agreement()?;
    if global.at.is_some() && !command.can_look_back() {
        return Err(Error::invalid("this command does not take --at")
            .with_hint("`annal replay --to POSITION --into DIR` makes a store to run it on"));
    }
    if global.user_id.is_some() && !command.takes_a_user() {
        return Err(Error::invalid("this command does not take --user-id").with_hint(
            "for one user's things, see `annal user --help`; a token is bound with user=ID",
        ));
    }
    match command {
        Command::Init => return admin::init(&global, out),
        Command::Rescue(command) => return rescue::run(command, &global, out).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "annal", &mut script);
            return out.exact(&String::from_utf8_lossy(&script));
        }
        _ => {}
    }
    if global.drawing().is_some()
        && !matches!(command, Command::Graph(graph::Command::Export { .. }))
    {
        return Err(
            Error::invalid("only `graph export` has this format").with_hint("use text or json")
        );
    }
    let at = global.at.filter(|_| !command.reads_the_past_itself());
    let needs = command.needs();
    if let Command::Mcp(args) = command {
        let global = mcp::in_clients_project(global);
        return mcp::run(args, &global, async || open(&global, needs, at, out).await).await;
    }
    let engine = open(&global, needs, at, out).await?;
    let is_one_shot = !matches!(command, Command::Serve(_) | Command::Upstream(_));
    let app = App { engine, out, global };
    if !matches!(command, Command::Project(_)) && app.global.named_project().is_none() {
        let warnings = app.engine.project_warnings(None).await.unwrap_or_default();
        warnings.iter().for_each(|warning| out.warn(warning));
    }
    let outcome = match command {
        Command::Init
        | Command::Completions { .. }
        | Command::Mcp(_)
        | Command::Hook(_)
        | Command::Rescue(_) => Ok(()),
        Command::Sync(args) => team::sync(args, &app).await,
        Command::Memory(command) => memory::run(command, &app).await,
        Command::Element(command) => element::run(command, &app).await,
        Command::Link(args) => graph::link(args, &app).await,
        Command::Unlink(args) => graph::unlink(args, &app).await,
        Command::Graph(command) => graph::run(command, &app).await,
        Command::Session(command) => session::run(command, &app).await,
        Command::Context(command) => context::run(command, &app).await,
        Command::Call(command) => call::run(command, &app).await,
        Command::Code(command) => code::run(command, &app).await,
        Command::Tree(command) => tree::run(command, &app).await,
        Command::Queue(command) => queue::run(command, &app).await,
        Command::Patterns(command) => command::run(command, &app).await,
        #[cfg(feature = "model")]
        Command::Model(command) => model::run(command, &app).await,
        Command::User(command) => owner::user(command, &app).await,
        Command::Project(command) => owner::project(command, &app).await,
        Command::Retention(command) => retention::run(command, &app).await,
        Command::Serve(args) => serve::run(args, &app).await,
        Command::Setup(args) => setup::run(&args, &app),
        Command::Log(args) => log::run(args, &app).await,
        Command::Admin(command) => admin::run(command, &app).await,
        Command::Transfer(command) => transfer::run(command, &app).await,
        Command::Upstream(command) => upstream::run(command, &app).await,
    };
    if let Some(freshness) = app.engine.freshness().filter(|_| outcome.is_ok() && is_one_shot) {
        out.freshness(freshness);
    }
    let outcome = outcome.map_err(|error| match error.code() {
        ErrorCode::Forbidden if app.global.at.is_some() => {
            Error::invalid("this command writes, and --at only reads")
                .with_hint("leave --at out, or pass --dry-run where there is one")
        }
        _ => error,
    });
    interrupt::close(&app.engine, &outcome, out).await;
    outcome
}

async fn open(global: &Global, needs: Needs, at: Option<annal::At>, out: Output) -> Result<Engine> {
    let engine = global.open(needs, out).await?;
    if let Some(wanted) = global.min_position {
        progress::waiting("catching up", engine.catch_up(wanted)).await?;
    }
    match at {
        Some(at) => engine.at(at, progress::records(out)).await,
        None => Ok(engine),
    }
}

fn start_logging(verbose: u8, needs: Needs) {
    let level = ["annal=warn", "annal=info", "annal=debug", "trace"][usize::from(verbose.min(3))];
    // These commands leave the upstream out on purpose.
    let level = format!("{level}{}", if needs == Needs::Files { ",annal::stale=off" } else { "" });
    let from_env =
        ["ANNAL_LOG", "RUST_LOG"].into_iter().find_map(|name| EnvFilter::try_from_env(name).ok());
    tracing_subscriber::fmt()
        .with_env_filter(from_env.filter(|_| verbose == 0).unwrap_or_else(|| EnvFilter::new(level)))
        .with_writer(std::io::stderr)
        .log_internal_errors(false) // It would panic, in a server whose terminal has closed.
        .with_ansi(std::io::stderr().is_terminal())
        .fmt_fields(log_fields::on_one_line())
        .init();
    // The library turns a panic over a damaged file into an error, which is all the user needs.
    std::panic::set_hook(Box::new(|panic| tracing::debug!(%panic)));
}
