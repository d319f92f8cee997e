//! `annal mcp`: the engine as tools of the Model Context Protocol.

mod arguments;
mod failure;
mod paging;
mod schema;
mod server;
mod stdin;
mod tool;
mod tools;

use std::time::Duration;

use annal::{Error, ErrorCode, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::App;
pub use server::Server;
pub use tools::ToolSet;

/// How long the engine may take to close, once the last requests have had their time.
const CLOSING: Duration = Duration::from_secs(1);

/// Serve this project's memory to a coding agent, over MCP on stdin and stdout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal mcp --tools all --read-only")]
pub struct Args {
    /// Which tools to offer
    #[arg(long, value_name = "SET", default_value = "core")]
    tools: ToolSet,
    /// Offer no tool that writes
    #[arg(long)]
    read_only: bool,
}

/// Serves until stdin closes. Signals keep their default, since a write is atomic.
pub async fn run(args: Args, app: &App) -> Result<()> {
    if app.global.idempotency_key.is_some() {
        return Err(Error::invalid("an idempotency key is for one write, and a server makes many")
            .with_hint("leave --idempotency-key out"));
    }
    let mut server = Server::new(app.engine.clone(), args.tools, args.read_only);
    if app.global.caller != "cli" {
        server = server.logged_as(&app.global.caller);
    }
    let outcome = match server.serve((stdin::requests(), tokio::io::stdout())).await {
        Ok(running) => {
            running.waiting().await.map(drop).map_err(|error| Error::new(ErrorCode::Closed, error))
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Error::invalid(format!("the MCP handshake failed: {error}"))
            .with_hint("an MCP client has to start this command; `annal setup` arranges that")),
    };
    // An abandoned search may still be filling the index, which is a cache and safe to interrupt.
    if tokio::time::timeout(CLOSING, app.engine.close()).await.is_err() {
        std::process::exit(0);
    }
    outcome
}
