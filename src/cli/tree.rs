//! `annal scan`, `watch` and `status`.

use std::time::Duration;

use annal::{Coverage, ErrorCode, Result, Scanned, Watch, WatchOptions, WorkQueue};

use crate::{App, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record the workspace's files as a tree of hashes
    #[command(after_help = "Example:\n  annal scan")]
    Scan,
    /// Scan whenever files change, and run queued jobs
    #[command(after_help = "Example:\n  annal watch --generate")]
    Watch {
        /// Keep frames (notes) fresh
        #[arg(long)]
        generate: bool,
        /// Their writer: outline, or a [writers.ID] of config.toml [default: the one that is configured, else outline]
        #[arg(long, visible_alias = "agent", value_name = "ID", requires = "generate")]
        writer: Option<String>,
        /// How long to gather events before a scan
        #[arg(long, value_name = "MS", default_value_t = 200)]
        debounce: u64,
    },
    /// Show what has changed since the last scan, and how much has fresh frames (notes)
    #[command(after_help = "Example:\n  annal status")]
    Status,
}

const SETTINGS_ERRORS: [ErrorCode; 4] = [
    ErrorCode::InvalidInput,
    ErrorCode::NotFound,
    ErrorCode::ProviderNotConfigured,
    ErrorCode::MissingPrompts,
];

fn report(scanned: &Scanned, app: &App) -> Result<()> {
    scanned.warnings.iter().for_each(|warning| app.out.note(format!("warning: {warning}")));
    app.out.reply(scanned, |it| {
        vec![format!("{} files, {} changed, root {}", it.files, it.changed, it.root)]
    })
}

async fn report_changes(watch: &mut Watch, app: &App) -> Result<()> {
    report(&progress::waiting("scanning", watch.next()).await?, app)?;
    let mut has_said = false;
    loop {
        match watch.next().await {
            Ok(scanned) => {
                has_said = false;
                report(&scanned, app)?;
            }
            Err(error) if error.code().is_outage() => {
                if !std::mem::replace(&mut has_said, true) {
                    app.out.fail(&error.with_hint("the watch goes on trying"));
                }
            }
            // Someone is editing annal.toml, and the next save may mend it.
            Err(error) if SETTINGS_ERRORS.contains(&error.code()) => drop(app.out.fail(&error)),
            Err(error) => return Err(error),
        }
    }
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    match command {
        Command::Scan => report(&progress::waiting("scanning", app.engine.scan()).await?, app),
        Command::Watch { generate, writer, debounce } => {
            let mut options = WatchOptions::default()
                .generate(generate)
                .debounce(Duration::from_millis(debounce));
            options.writer = writer;
            let mut watch = app.engine.watch(options)?;
            let work = app.engine.work_queue(WorkQueue::default().follow(true));
            let both = async { tokio::try_join!(report_changes(&mut watch, app), work) };
            progress::until_stopped(both).await.map(drop)
        }
        Command::Status => {
            let status =
                progress::waiting("reading the workspace", app.engine.tree_status()).await?;
            status.warnings.iter().for_each(|warning| app.out.note(format!("warning: {warning}")));
            let coverage =
                |it: Coverage| format!("{} fresh, {} stale, {} none", it.fresh, it.stale, it.none);
            app.out.reply(&status, |it| {
                let since = if it.scanned_root.is_some() {
                    format!("{} changed since the last scan", it.changed)
                } else {
                    "never scanned".into()
                };
                vec![
                    format!("root     {}", it.root),
                    format!("files    {}, {since}", it.files),
                    format!("frames   {}; {} binary or secret", coverage(it.coverage), it.excluded),
                    format!("folders  {}", coverage(it.folder_coverage)),
                ]
            })
        }
    }
}
