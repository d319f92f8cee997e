//! Commands for the store as a whole.

use annal::{Error, ErrorCode, Hash, Rebuild, Result, UpdateIndexes};

use crate::global::Global;
use crate::output::{Output, line};
use crate::{App, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the file, every link of the chain and every payload
    #[command(after_help = "Example:\n  annal verify --json")]
    Verify {
        /// A head that was printed earlier, to detect a cut or rewritten log
        #[arg(long, value_name = "POSITION:HASH", value_parser = annal::operations::parse_head)]
        head: Option<(u64, Hash)>,
    },
    /// Make views again from the log
    #[command(after_help = "Example:\n  annal rebuild memories")]
    Rebuild {
        /// One view [default: all]
        view: Option<String>,
        /// Only compare with a fresh replay
        #[arg(long)]
        check: bool,
    },
    /// Bring every search index up to date, vectors included, and return when that is done
    #[command(after_help = "Example:\n  annal index")]
    Index,
    /// Count what the store holds, or what the project or the user that is named has
    #[command(after_help = "Example:\n  annal stats")]
    Stats,
}

pub fn init(global: &Global, out: Output) -> Result<()> {
    let workspace = global.workspace()?;
    let project = workspace.init(global.named_project().as_deref())?;
    let root = workspace.root().to_string_lossy();
    let reply = serde_json::json!({ "project": project, "workspace": root });
    out.reply(&reply, |_| vec![format!("{} is project {}", line(&root), line(&project))])
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    match command {
        Command::Verify { head } => {
            let verification = progress::waiting("verifying", app.engine.verify(head)).await?;
            let verdict = if verification.ok { "ok: the head is" } else { "the chain holds up to" };
            app.out.reply(&verification, |found| {
                vec![format!("{verdict} {}:{}", found.position, found.hash)]
            })?;
            verification.damage.map_or(Ok(()), |damage| {
                let place = damage
                    .position
                    .map_or("the store".into(), |position| format!("record {position}"));
                Err(Error::new(
                    ErrorCode::Damaged,
                    format!("{place} is damaged: {}", damage.reason),
                ))
            })
        }
        Command::Rebuild { view, check } => {
            let mut request = Rebuild::default().check(check).progress(progress::records(app.out));
            request.view = view;
            let rebuilt = app.engine.rebuild(request).await?;
            let verb = if check { "checked" } else { "rebuilt" };
            app.out.reply(&rebuilt, |done| {
                vec![format!("{verb} {} up to position {}", done.views.join(", "), done.position)]
            })?;
            if !rebuilt.ok {
                let message =
                    format!("these views differ from the log: {}", rebuilt.differing.join(", "));
                return Err(
                    Error::new(ErrorCode::Damaged, message).with_hint("run `annal rebuild`")
                );
            }
            Ok(())
        }
        Command::Index => {
            let request =
                UpdateIndexes::default().progress(progress::counting("texts embedded", app.out));
            let engine = app.engine.in_workspace(app.global.workspace()?);
            app.out.reply(
                &progress::waiting("indexing", engine.update_indexes(request)).await?,
                |done| {
                    let vectors =
                        done.model.as_ref().map_or("no model, so no vectors".into(), |model| {
                            format!("{} newly embedded with {}", done.embedded, line(model))
                        });
                    vec![format!("indexed up to position {}; {vectors}", done.position)]
                },
            )
        }
        Command::Stats => {
            app.out.reply(&app.global.narrowed(&app.engine).stats().await?, |stats| {
                let mut rows = vec![
                    ("store", line(&stats.store.to_string_lossy())),
                    ("bytes", stats.bytes.to_string()),
                    ("head", format!("{}:{}", stats.position, stats.hash)),
                ];
                let owners = [("project", &stats.project_id), ("user", &stats.user_id)];
                rows.extend(
                    owners.into_iter().filter_map(|(name, id)| Some((name, line(id.as_ref()?)))),
                );
                rows.extend(
                    stats.elements.iter().map(|(kind, count)| (kind.as_str(), count.to_string())),
                );
                rows.extend([
                    ("session", stats.sessions.to_string()),
                    ("receipt", stats.receipts.to_string()),
                ]);
                rows.iter().map(|(name, value)| format!("{name:<9} {value}")).collect()
            })
        }
    }
}
