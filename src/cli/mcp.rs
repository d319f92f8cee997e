//! `annal mcp`.

use std::time::Duration;

use annal::{Error, Result};

use crate::App;
use crate::server::mcp::{self, Server, ToolSet};

/// How long the engine may take to close, once the last requests have had their time.
const CLOSING: Duration = Duration::from_secs(1);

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

/// Serves until stdin closes. Signals keep their default, since a write is atomic.
pub async fn run(args: Args, app: &App) -> Result<()> {
    if app.global.idempotency_key.is_some() {
        return Err(Error::invalid("an idempotency key is for one write, and a server makes many")
            .with_hint("leave --idempotency-key out"));
    }
    let mut server = Server::new(app.engine.clone(), args.tools.into(), args.read_only)
        .with_max_chars(args.max_chars);
    if app.global.caller != "cli" {
        server = server.logged_as(&app.global.caller);
    }
    let outcome = mcp::serve_stdio(server).await;
    // An abandoned search may still be filling the index, which is a cache and safe to interrupt.
    if tokio::time::timeout(CLOSING, app.engine.close()).await.is_err() {
        std::process::exit(0);
    }
    outcome
}
