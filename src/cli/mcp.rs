//! `annal mcp`.

use std::time::Duration;

use annal::{Engine, Error, ErrorCode, Result, Workspace};
use tokio::sync::watch;

use crate::global::{Global, variable};
use crate::server::mcp::{self, Locator, Server, ToolSet};

/// How long the engine may take to close, once the last requests have had their time.
const CLOSING: Duration = Duration::from_secs(1);

/// The pause between attempts to open a new replica.
const REOPENING: Duration = Duration::from_secs(1);

/// Serve this project's memory to a coding agent, over MCP on stdin and stdout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal mcp --tools all --read-only")]
pub struct Args {
    /// Which tools to offer
    #[arg(long, value_name = "SET", default_value = "core")]
    tools: Tools,
    /// Offer no tool that writes
    #[arg(long)]
    read_only: bool,
    /// The most characters in one reply, at least 4000; the rest follows by a cursor
    #[arg(long, value_name = "N", default_value_t = mcp::MAX_CHARS, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(4000..))]
    max_chars: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Tools {
    /// Memories, links, code, contexts and notes on files
    Core,
    /// Also sessions, elements, the queue and the command map
    All,
}

impl From<Tools> for ToolSet {
    fn from(tools: Tools) -> Self {
        if tools == Tools::All { Self::All } else { Self::Core }
    }
}

/// Claude Code may start a server anywhere, and names its project's folder in a variable.
pub fn in_clients_project(mut global: Global) -> Global {
    let folder = variable("CLAUDE_PROJECT_DIR").filter(|_| global.workspace.is_none());
    if let Some(workspace) = folder.and_then(|folder| Workspace::around(folder).ok()) {
        global.workspace = Some(workspace.root().into());
    }
    global
}

/// Serves until stdin closes. Signals keep their default, since a write is atomic.
///
/// A replica catches up as it opens, which takes long if its log is long or its hosts are silent,
/// and clients do not wait long for a handshake. So it opens meanwhile, and only tools wait for it.
pub async fn run(
    args: Args,
    global: &Global,
    open: impl AsyncFn() -> Result<Engine>,
) -> Result<()> {
    if global.idempotency_key.is_some() {
        return Err(Error::invalid("an idempotency key is for one write, and a server makes many")
            .with_hint("leave --idempotency-key out"));
    }
    let is_replica = global.upstream().is_ok_and(|upstream| upstream.is_some());
    let (opened, engine) = watch::channel(if is_replica { None } else { Some(Ok(open().await?)) });
    let mut server =
        Server::opening(engine, args.tools.into(), args.read_only).with_max_chars(args.max_chars);
    let is_fixed = global.no_project || global.named_project().is_some();
    server =
        server.located_by(Locator::new(global.workspace()?, global.workspace.is_none(), is_fixed));
    if global.caller != "cli" {
        server = server.logged_as(&global.caller);
    }
    let outcome = tokio::select! {
        biased;
        Err(error) = keep_opening(open, &opened), if is_replica => Err(error),
        outcome = mcp::serve_stdio(server) => outcome,
    };
    let Some(Ok(engine)) = opened.borrow().clone() else { return outcome };
    // An abandoned search may still be filling the index, which is a cache and safe to interrupt.
    if tokio::time::timeout(CLOSING, engine.close()).await.is_err() {
        std::process::exit(0);
    }
    outcome
}

/// While a new replica's upstream is down, tools fail with the reason, and it is tried again.
async fn keep_opening(
    open: impl AsyncFn() -> Result<Engine>,
    opened: &watch::Sender<Option<Result<Engine>>>,
) -> Result<()> {
    loop {
        let outcome = open().await;
        let is_first = opened.send_replace(Some(outcome.clone())).is_none();
        match outcome {
            Err(error) if error.code() != ErrorCode::Unavailable => return Err(error),
            Err(error) if is_first => tracing::warn!("no tool works yet: {error}"),
            Err(_) => {}
            Ok(_) => return Ok(()),
        }
        tokio::time::sleep(REOPENING).await;
    }
}
