//! annal beside its baselines, in one run: `cargo bench --bench versus -- --help`.

mod answers;
mod chats;
mod files;
mod growth;
mod hook;
mod mcp;
mod meaning;
mod measure;
mod purge;
mod queue;
mod reads;
mod replica;
mod session;
mod sqlite;
mod users;
#[path = "../workload/mod.rs"]
mod workload;
mod writes;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use workload::Result;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Import, size, replay, rebuild, packs and writes, over 100 projects
    Store,
    /// Search, links and expanding, with every memory in one project
    Lookups,
    /// Requests for a page of one size, beside a tenth of the memories and receipts
    Answers,
    /// Search with vectors, beside search by words
    Meaning,
    /// Reads and writes beside a purge
    Purge,
    /// One user among many, beside that user alone
    Users,
    /// The MCP server and the command line
    Mcp,
    /// A coding agent's hook
    Hook,
    /// A session of 1,000 turns
    Session,
    /// Scanning, beside git
    Files,
    /// Importing ChatGPT's export
    Chats,
    /// The queue's rate
    Queue,
    /// Ten times the size
    Growth,
    /// A replica, which needs --upstream
    Replica,
}

#[derive(Parser)]
struct Args {
    /// What to measure [default: all but growth and replica]
    parts: Vec<Part>,
    /// How many memories
    #[arg(long, default_value_t = if workload::is_bench() { 100_000 } else { 200 })]
    size: usize,
    /// The `dist/index.js` of the npm package @modelcontextprotocol/server-memory, to measure it too
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// A PostgreSQL URL. The run adds a log named versus-*, and leaves it there
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// Instead, print the median milliseconds of searches in this store's project `p`, one for each line of stdin
    #[arg(long, value_name = "DIR")]
    searches_in: Option<PathBuf>,
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { mut parts, size, reference, upstream, searches_in, bench } = Args::parse();
    if let Some(store) = searches_in {
        return reads::searches(&store).await;
    }
    if parts.is_empty() {
        parts.extend(Part::value_variants());
        parts.retain(|part| *part != Part::Replica && (*part != Part::Growth || !bench));
    }
    measure::heading();
    for part in parts {
        match part {
            Part::Store => writes::run(size).await?,
            Part::Lookups => reads::lookups(size).await?,
            Part::Answers => answers::run(size).await?,
            Part::Meaning => meaning::run(size).await?,
            Part::Purge => purge::run(size).await?,
            Part::Users => users::run(size).await?,
            Part::Mcp => mcp::run(size, reference.as_deref()).await?,
            Part::Hook => hook::run(size).await?,
            Part::Session => session::run(size / 100).await?,
            Part::Files => files::run(size / 5).await?,
            Part::Chats => chats::run(size / 10)?,
            Part::Queue => queue::run(size / 100).await?,
            Part::Growth => growth::run(size).await?,
            Part::Replica => {
                replica::run(size, upstream.as_deref().ok_or("pass --upstream")?).await?
            }
        }
    }
    Ok(())
}
