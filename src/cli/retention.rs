//! `annal retention`.

use annal::{Expired, Result};

use crate::{App, fields, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Erase what is due by the [retention] of config.toml, in every project unless one is named
    #[command(after_help = "Example:\n  annal retention run --dry-run")]
    Run {
        /// Only count what is due
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(Command::Run { dry_run }: Command, app: &App) -> Result<()> {
    if app.global.no_project {
        return Err(annal::Error::invalid("this command does not take --no-project")
            .with_hint("leave it out to cover the whole store"));
    }
    let engine = app.global.narrowed(&app.engine);
    let (verb, expired) = match dry_run {
        true => ("would erase", progress::waiting("counting", engine.preview_retention()).await?),
        false => ("erased", progress::waiting("erasing", engine.run_retention()).await?),
    };
    app.out.reply(
        &expired,
        |&Expired { memories, sessions, receipts, calls, namespaces, users, .. }| {
            let all = fields::tally(&[
                (memories, "memory", "memories"),
                (sessions, "session", "sessions"),
                (receipts, "receipt", "receipts"),
                (calls, "call", "calls"),
                (namespaces, "namespace", "namespaces"),
                (users, "user", "users"),
            ]);
            vec![format!("{verb} {all}")]
        },
    )?;
    if !dry_run && expired != Expired::default() {
        app.out.note("`annal purge` removes the bytes");
    }
    Ok(())
}
