//! `annal sync`, and the replies to sharing.

use annal::{Element, Result, SharedFile, SyncFiles, Synced};

use crate::output::line;
use crate::{App, progress};

/// Bring shared memories and frames (notes) into step with their files under .annal/
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal sync --dry-run")]
pub struct Sync {
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn rows(synced: &Synced) -> Vec<String> {
    let of = |verb: &'static str, files: &[SharedFile]| {
        let row = |it: &SharedFile| {
            let by =
                if it.author.is_empty() { String::new() } else { format!(", by {}", it.author) };
            line(&format!("{verb:<8} {}  {}{by}", it.id, it.file))
        };
        files.iter().map(row).collect::<Vec<_>>()
    };
    let removed = synced.removed.iter().map(|id| format!("removed  {}", line(id))).collect();
    let [added, updated] = [of("added", &synced.added), of("updated", &synced.updated)];
    [added, updated, removed, of("wrote", &synced.written), of("deleted", &synced.deleted)].concat()
}

pub async fn sync(Sync { dry_run }: Sync, app: &App) -> Result<()> {
    let synced =
        progress::waiting("syncing", app.engine.sync(SyncFiles::default().dry_run(dry_run)))
            .await?;
    app.out.reply(&synced, rows)?;
    for problem in &synced.problems {
        app.out.note(format!("warning: {}; {}", problem.error, problem.hint));
    }
    match rows(&synced).is_empty() {
        true => app.out.note("nothing to change"),
        false if dry_run => app.out.note("this was a dry run, and nothing was changed"),
        false if synced.written.len() + synced.deleted.len() > 0 => app.out.note(COMMIT),
        false => {}
    }
    Ok(())
}

const COMMIT: &str = "commit the change under .annal/ for your team to get it";

/// For a file that has been written or deleted.
pub fn changed(file: &SharedFile, app: &App) -> Result<()> {
    let has_file = !file.file.is_empty();
    app.out.reply(file, |it| Vec::from_iter(has_file.then(|| line(&it.file))))?;
    app.out.note(if has_file { COMMIT } else { "it has no file" });
    Ok(())
}

/// After a change to a memory that has a file.
pub fn note_if_shared(memory: Option<&Element>, app: &App) {
    if memory.is_some_and(|memory| memory.shared) {
        app.out.note("it is shared; `annal sync` gives its file the change");
    }
}
