//! `annal user` and `annal project`.

use std::io::Write;
use std::path::PathBuf;

use annal::{Counts, Error, Export, ListUsers, Owner, Result};
use serde::Serialize;

use crate::output::line;
use crate::{App, fields, interrupt, progress};

#[derive(clap::Subcommand)]
pub enum User {
    /// List the project's users, with what each has
    #[command(after_help = "Example:\n  annal user list --limit 20")]
    List {
        /// The size of the page [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Go on from the page that gave this cursor
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Write all that a user has, as JSON
    #[command(after_help = "Example:\n  annal user export c17 --output c17.json")]
    Export(ExportArgs),
    /// Give a user what an exported user had
    #[command(after_help = "Example:\n  annal user import c17 c17.json")]
    Import(ImportOwner),
    /// Erase all that a user has, and the user's id
    #[command(alias = "remove", after_help = "Example:\n  annal user forget c17 --erase")]
    Forget(ForgetArgs),
}

#[derive(clap::Subcommand)]
pub enum Project {
    /// List the store's projects, with what each has
    #[command(after_help = "Example:\n  annal project list --json")]
    List,
    /// Write all that a project and its users have, as JSON
    #[command(after_help = "Example:\n  annal project export shop --output shop.json")]
    Export(ExportArgs),
    /// Give a project what an exported project had
    #[command(after_help = "Example:\n  annal project import shop shop.json")]
    Import(ImportOwner),
    /// Give a project what another has, and forget that one's memories
    #[command(after_help = "Example:\n  annal project merge shop-0c5f3e2a9b71 shop")]
    Merge {
        /// The project to take from; it keeps its history and its receipts
        old: String,
        /// The project to give to
        new: String,
    },
    /// Erase all that a project and its users have
    #[command(alias = "remove", after_help = "Example:\n  annal project forget shop --erase")]
    Forget(ForgetArgs),
}

#[derive(clap::Args)]
pub struct ExportArgs {
    /// Its id
    id: String,
    /// A file, which only you can read [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ImportOwner {
    /// Its id, which need not be the one that was exported
    id: String,
    #[command(flatten)]
    input: fields::ImportArgs,
}

#[derive(clap::Args)]
pub struct ForgetArgs {
    /// Its id
    id: String,
    #[command(flatten)]
    _erase: fields::Erase,
    /// Only count what would be erased
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Forgotten {
    #[serde(flatten)]
    owner: Owner,
    erased: bool,
}

fn id(owner: &Owner) -> String {
    line(owner.user_id.as_ref().unwrap_or(&owner.project_id))
}

fn holdings(owner: &Owner) -> String {
    let mut counts = owner.counts;
    counts.users *= u64::from(owner.user_id.is_none());
    by_kind(counts)
}

fn by_kind(counts: Counts) -> String {
    let Counts {
        users,
        memories,
        elements,
        sessions,
        entries,
        receipts,
        calls,
        namespaces,
        patterns,
        tools,
        frames,
        ..
    } = counts;
    fields::tally(&[
        (users, "user", "users"),
        (memories, "memory", "memories"),
        (elements, "other element", "other elements"),
        (sessions, "session", "sessions"),
        (entries, "entry", "entries"),
        (receipts, "receipt", "receipts"),
        (calls, "call", "calls"),
        (namespaces, "namespace", "namespaces"),
        (patterns, "pattern", "patterns"),
        (tools, "tool", "tools"),
        (frames, "frame", "frames"),
    ])
}

fn rows(owners: &[Owner]) -> Vec<String> {
    owners.iter().map(|owner| format!("{}  {}", id(owner), holdings(owner))).collect()
}

fn write(Export { owner, json, .. }: Export, output: Option<PathBuf>, app: &App) -> Result<()> {
    let done = format!("exported {}: {}", id(&owner), holdings(&owner));
    let Some(path) = output.filter(|path| *path != *"-") else {
        return app.out.exact(&(json + "\n")).map(|()| app.out.note(done));
    };
    let written = annal::create_private_file(&path).and_then(|mut file| writeln!(file, "{json}"));
    written.map_err(|error| Error::from(error).at(path.display()))?;
    app.out.reply(&owner, |_| vec![done])
}

fn forgotten(owner: Owner, erased: bool, app: &App) -> Result<()> {
    let verb = if erased { "erased" } else { "would erase" };
    app.out.reply(&Forgotten { owner, erased }, |Forgotten { owner, .. }| {
        vec![format!("{verb} {}: {}", id(owner), holdings(owner))]
    })?;
    if erased {
        app.out.note("`annal purge` removes the bytes");
    }
    Ok(())
}

pub async fn user(command: User, app: &App) -> Result<()> {
    let App { engine, out, .. } = app;
    match command {
        User::List { limit, cursor } => {
            let mut request = ListUsers::default();
            request.limit = limit;
            request.cursor = cursor;
            let page = engine.list_users(request).await?;
            out.reply(&page, |page| rows(&page.users))?;
            fields::ActiveFilters::default().note_if_none(&page.users, app);
            page.next_cursor.iter().for_each(|cursor| out.note(fields::more(cursor)));
            Ok(())
        }
        User::Export(ExportArgs { id, output }) => {
            write(progress::waiting("exporting", engine.export_user(&id)).await?, output, app)
        }
        User::Import(ImportOwner { id, input }) => {
            let import = progress::waiting("importing", engine.import_user(&id, input.into()));
            out.reply(&interrupt::repeatable_import(app, import).await?, fields::counts)
        }
        User::Forget(ForgetArgs { id, dry_run: true, .. }) => {
            forgotten(engine.get_user(&id).await?, false, app)
        }
        User::Forget(ForgetArgs { id, .. }) => {
            forgotten(progress::waiting("erasing", engine.erase_user(&id)).await?, true, app)
        }
    }
}

pub async fn project(command: Project, app: &App) -> Result<()> {
    let App { engine, out, .. } = app;
    match command {
        Project::List => {
            let found = engine.list_projects().await?;
            fields::ActiveFilters::default()
                .in_all_projects(true)
                .note_if_none(&found.projects, app);
            out.reply(&found, |it| rows(&it.projects))
        }
        Project::Export(ExportArgs { id, output }) => {
            write(progress::waiting("exporting", engine.export_project(&id)).await?, output, app)
        }
        Project::Import(ImportOwner { id, input }) => {
            let import = progress::waiting("importing", engine.import_project(&id, input.into()));
            out.reply(&interrupt::repeatable_import(app, import).await?, fields::counts)
        }
        Project::Merge { old, new } => {
            let merge = progress::waiting("merging", engine.merge_projects(&old, &new));
            out.reply(&interrupt::repeatable_import(app, merge).await?, |it| {
                vec![line(&format!("merged {old} into {new}: {}", by_kind(it.counts)))]
            })
        }
        Project::Forget(ForgetArgs { id, dry_run: true, .. }) => {
            forgotten(engine.get_project(&id).await?, false, app)
        }
        Project::Forget(ForgetArgs { id, .. }) => {
            forgotten(progress::waiting("erasing", engine.erase_project(&id)).await?, true, app)
        }
    }
}
