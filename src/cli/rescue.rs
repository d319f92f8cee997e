//! `annal doctor` and `annal salvage`, which have to work on a store that does not open.

use std::path::PathBuf;

use annal::{Check, Diagnosis, Error, ErrorCode, Result, Salvage, Salvaged};

use crate::global::{Global, Needs};
use crate::interrupt::whole_or_nothing;
use crate::output::{Output, line};
use crate::progress;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Look for what goes wrong around the store, and say what to do
    #[command(after_help = "Example:\n  annal doctor")]
    Doctor,
    /// Save all that can still be read of a damaged store into a new one
    #[command(after_help = "Example:\n  annal salvage --into rescued")]
    Salvage {
        /// A folder that holds no store
        #[arg(long, value_name = "DIR")]
        into: PathBuf,
    },
}

async fn doctor(global: &Global, out: Output) -> Result<()> {
    let diagnosis = match global.open(Needs::Project, out).await {
        Ok(engine) => {
            let diagnosis = progress::waiting("checking", engine.doctor()).await;
            engine.close().await;
            diagnosis?
        }
        Err(error) => Diagnosis::unopened(&global.store()?, error),
    };
    let row = |Check { name, ok, message, hint, .. }: &Check| {
        let hint = hint.as_ref().map_or(String::new(), |hint| format!("\n{:17}{}", "", line(hint)));
        format!("{:<4} {name:<11} {}{hint}", if *ok { "ok" } else { "FAIL" }, line(message))
    };
    out.reply(&diagnosis, |found| found.checks.iter().map(row).collect())?;
    let failed: Vec<_> = diagnosis.checks.iter().filter(|it| !it.ok).map(|it| it.name).collect();
    match diagnosis.ok {
        true => Ok(()),
        false => {
            Err(Error::new(ErrorCode::Io, format!("these checks failed: {}", failed.join(", ")))
                .with_hint("each says what to do"))
        }
    }
}

fn report(salvaged: &Salvaged) -> Vec<String> {
    let Salvaged { position, hash, recovered, lost, undone, .. } = salvaged;
    let lost = lost.iter().map(|it| {
        let effect = it.may_undo.map_or(String::new(), |it| format!("; this may undo {it}"));
        format!("lost at {}: {}{effect}", it.position, it.what)
    });
    let undone = undone.iter().map(|it| {
        let project = it.project.as_ref().map_or(String::new(), |it| format!(" in {}", line(it)));
        format!("undone: the {} of {}{project}", it.undone, line(&it.id))
    });
    let plural = if *recovered == 1 { "" } else { "s" };
    let head = format!("recovered {recovered} record{plural}: the head is {position}:{hash}");
    lost.chain(undone).chain([head]).collect()
}

pub async fn run(command: Command, global: &Global, out: Output) -> Result<()> {
    match command {
        Command::Doctor => doctor(global, out).await,
        Command::Salvage { into } => {
            let request = Salvage::new(global.store()?, into).by(&global.caller);
            out.reply(
                &whole_or_nothing(request.progress(progress::records(out)).run()).await?,
                report,
            )
        }
    }
}
