//! `annal upstream`.

use annal::{Error, Result, UpstreamStatus};

use crate::output::line;
use crate::{App, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Catch up, and show how the store stands to its upstream
    #[command(
        after_help = "Example:\n  annal upstream status --upstream postgres://annal@db/annal"
    )]
    Status,
    /// Give the store's records to an empty upstream, and make the store its replica
    #[command(
        after_help = "Example:\n  annal upstream push --upstream 'postgres://annal@db/annal?log=shop'"
    )]
    Push,
    /// Catch up if that is possible, and make the replica a store of its own
    #[command(after_help = "Example:\n  annal upstream detach")]
    Detach,
}

fn rows(status: &UpstreamStatus) -> Vec<String> {
    let upstream = match status.upstream_position {
        Some(position) => Some(format!("at position {position}")),
        None => (status.log.is_some() && status.failure.is_none())
            .then(|| "has no such log yet; the first write or a push makes it".into()),
    };
    let rows = [
        (
            "log",
            Some(status.log.as_deref().map_or("none: this is a store of its own".into(), line)),
        ),
        ("address", status.address.as_deref().map(line)),
        ("head", Some(format!("{}:{}", status.position, status.hash))),
        ("upstream", upstream),
        ("lag", status.lag_ms.map(|lag| format!("at most {lag} ms"))),
    ];
    rows.into_iter().filter_map(|(name, value)| Some(format!("{name:<9} {}", value?))).collect()
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let App { engine, out, global } = app;
    match command {
        Command::Status => {
            // The store was opened in spite of a faulty config.toml, and here that is the news.
            global.upstream()?;
            let status = progress::waiting("catching up", engine.upstream_status()).await?;
            out.reply(&status, rows)?;
            status.failure.map_or(Ok(()), Err)
        }
        Command::Push => {
            let upstream = global.upstream()?.ok_or_else(|| {
                Error::invalid("there is no upstream to push to")
                    .with_hint("pass --upstream, or set `upstream` in the store's config.toml")
            })?;
            let name = line(&upstream.to_string());
            let pushed = engine.push_upstream(upstream, progress::records(*out)).await?;
            out.reply(&pushed, |it| {
                vec![format!(
                    "records sent to {name}: {}; the head is {}:{}",
                    it.records, it.position, it.hash
                )]
            })?;
            out.note("from now on a write needs this upstream; set it in the store's config.toml");
            Ok(())
        }
        Command::Detach => {
            let head = progress::waiting("catching up", engine.detach_upstream()).await?;
            out.reply(&head, |it| {
                vec![format!("detached: the head is {}:{}", it.position, it.hash)]
            })?;
            out.note("now take any upstream out of config.toml and the environment");
            Ok(())
        }
    }
}
