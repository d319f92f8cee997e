//! The engine as tools of the Model Context Protocol.

mod arguments;
mod locator;
mod paging;
mod schema;
mod server;
mod stdin;
mod tool;
mod tools;

use annal::{Error, ErrorCode, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

pub use locator::Locator;
pub use paging::MAX_CHARS;
pub use server::Server;
pub use tools::ToolSet;

/// Serves on stdin and stdout, until stdin closes.
pub async fn serve_stdio(server: Server) -> Result<()> {
    match server.serve((stdin::requests(), tokio::io::stdout())).await {
        Ok(running) => {
            running.waiting().await.map(drop).map_err(|error| Error::new(ErrorCode::Closed, error))
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Error::invalid(format!("the MCP handshake failed: {error}"))
            .with_hint("an MCP client has to start this command; `annal setup` arranges that")),
    }
}
