//! Commands that write the log somewhere else, or anew.

use std::io::{self, Write};
use std::path::PathBuf;

use annal::{At, Copied, CopyStore, Error, ExportLog, ImportLog, Purge, Result};

use crate::global::moment;
use crate::interrupt::whole_or_nothing;
use crate::{App, fields, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the whole log as JSON Lines
    #[command(after_help = "Example:\n  annal export log.jsonl")]
    Export {
        /// The file, or - for stdout
        file: PathBuf,
    },
    /// Make a new store from an exported log
    #[command(after_help = "Example:\n  annal --store restored import log.jsonl")]
    Import {
        /// The file, or - for stdin
        file: PathBuf,
        /// Take an export that was cut, or that stopped at damage, as far as it goes
        #[arg(long)]
        partial: bool,
    },
    /// Copy the store, while others go on writing; to restore, use the copy as --store
    #[command(
        after_help = "Example:\n  annal backup ~/monday\n  annal --store ~/monday memory list"
    )]
    Backup {
        /// A folder that holds no store
        dir: PathBuf,
    },
    /// Make a working store as this one was, less what has since been erased
    #[command(after_help = "Example:\n  annal replay --to 120 --into before-the-incident")]
    Replay {
        /// The last position, or the latest time
        #[arg(long, value_name = "POSITION|TIME", value_parser = moment)]
        to: At,
        /// A folder that holds no store
        #[arg(long, value_name = "DIR")]
        into: PathBuf,
    },
    /// Rewrite the store's files, while others use them, so that the bytes of what was erased are gone
    #[command(after_help = "Example:\n  annal memory forget m1 --erase\n  annal purge")]
    Purge,
}

/// Stdout, where a closed pipe ends the command quietly.
struct Stdout;

fn quietly<T>(outcome: io::Result<T>) -> io::Result<T> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        outcome => outcome,
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        quietly(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        quietly(io::stdout().flush())
    }
}

fn describe(verb: &str, copied: &Copied) -> String {
    let Copied { position, hash, records, .. } = copied;
    let plural = if *records == 1 { "" } else { "s" };
    let erasures = match position - records {
        0 => String::new(),
        added => format!(", and added {added} for later erasures"),
    };
    format!("{verb} {records} record{plural}{erasures}: the head is {position}:{hash}")
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let App { engine, out, .. } = app;
    let copies =
        matches!(command, Command::Export { .. } | Command::Backup { .. } | Command::Replay { .. });
    if copies && app.global.named_project().is_some() {
        tracing::warn!("this copies every project; for one alone, use `annal project export`");
    }
    let progress = progress::records(*out);
    let (verb, copied) = match command {
        Command::Export { file } if file == *"-" || file == *"/dev/stdout" => {
            let copied = engine.export_log(ExportLog::stream(Stdout).progress(progress)).await?;
            out.note(describe("exported", &copied));
            return Ok(());
        }
        Command::Export { file } => {
            // A write to a pipe may wait for ever, and leaves nothing to clear up.
            let is_pipe = file.exists() && !file.is_file();
            let export = engine.export_log(ExportLog::path(file).progress(progress));
            ("exported", if is_pipe { export.await? } else { whole_or_nothing(export).await? })
        }
        Command::Import { file, .. } if file.is_dir() => {
            return Err(Error::invalid(format!(
                "{} is a folder, not an exported log",
                file.display()
            ))
            .with_hint(
                "a backup needs no import: use it as --store; for notes, use `annal memory import`",
            ));
        }
        Command::Import { file, partial } => {
            let request = ImportLog::new(fields::input(file)).partial(partial).progress(progress);
            ("imported", whole_or_nothing(engine.import_log(request)).await?)
        }
        Command::Backup { dir } => {
            let request = CopyStore::new(dir).progress(progress);
            ("copied", whole_or_nothing(engine.copy_store(request)).await?)
        }
        Command::Replay { to, into } => {
            let request = CopyStore::new(into).to(to).progress(progress);
            ("replayed", whole_or_nothing(engine.copy_store(request)).await?)
        }
        Command::Purge => {
            let purged =
                whole_or_nothing(engine.purge(Purge::default().progress(progress))).await?;
            return out.reply(&purged, |it| {
                let sizes = format!("{} bytes are now {}", it.bytes_before, it.bytes_after);
                vec![format!("purged, and {sizes}: the head is {}:{}", it.position, it.hash)]
            });
        }
    };
    out.reply(&copied, |copied| vec![describe(verb, copied)])
}
