//! `annal memory`.

use annal::{Element, ElementType, Import, NewElement, OtherMemory, PackRequest, Result, Scope};
use serde::Serialize;

use crate::element::flags;
use crate::hyphen;
use crate::output::{brief, line};
use crate::{App, element, fields, interrupt, lookup, search, team};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Remember something
    #[command(
        after_help = "Example:\n  annal memory add \"Orders are stored in PostgreSQL\" --kind decision --key orders-db"
    )]
    Add {
        /// What to remember, or - for stdin
        #[arg(allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag)]
        text: String,
        #[command(flatten)]
        fields: Box<flags::Add>,
        /// Stop serving this memory, which the new one replaces
        #[arg(long, value_name = "ID")]
        supersedes: Option<String>,
    },
    /// Show a memory
    #[command(alias = "show", after_help = "Example:\n  annal memory get m1")]
    Get {
        /// Its id
        id: String,
    },
    /// Make a new revision of a memory
    #[command(
        after_help = "Example:\n  annal memory update m1 --content \"Orders are in SQLite\" --if-revision 1"
    )]
    Update(Box<flags::Update>),
    /// Stop serving a memory; its history stays unless it is erased
    #[command(alias = "remove", after_help = "Example:\n  annal memory forget m1")]
    Forget(flags::Remove),
    /// Show every revision of a memory
    #[command(after_help = "Example:\n  annal memory history m1")]
    History {
        /// Its id
        id: String,
    },
    /// List the memories of the project and of none, newest first
    #[command(after_help = "Example:\n  annal memory list --tag db --limit 10")]
    List(Box<flags::Filter>),
    /// Write a memory to a Markdown file in the repository, for your team
    #[command(after_help = "Example:\n  annal memory share m1")]
    Share {
        /// Its id
        id: String,
    },
    /// Delete a memory's file, so that teammates forget it; you keep it
    #[command(after_help = "Example:\n  annal memory unshare m1")]
    Unshare {
        /// Its id
        id: String,
    },
    Search(search::Memories),
    Expand(lookup::Expand),
    Related(lookup::Related),
    /// Give the best memories in scope that fit a budget
    #[command(
        after_help = "Example:\n  annal memory pack --agent reviewer --max-tokens 1000 --json"
    )]
    Pack(Pack),
    /// Import notes, rules, a table, JSON, or the memories of mem0, Letta or the reference MCP server
    #[command(
        after_help = "Example:\n  echo '{\"id\": \"m1\", \"content\": \"Use tabs\"}' | annal memory import -"
    )]
    Import(ImportMemories),
}

#[derive(clap::Args)]
#[command(
    mut_arg("repo", |it| it.help("The repo of each memory that names none")),
    mut_arg("task", |it| it.help("The task of each memory that names none")),
    mut_arg("agent", |it| it.help("The agent of each memory that names none"))
)]
pub struct ImportMemories {
    #[command(flatten)]
    file: fields::ImportArgs,
    #[command(flatten)]
    settings: crate::import::Settings,
    /// The scope of each memory that gives none
    #[arg(long)]
    scope: Option<Scope>,
    #[command(flatten)]
    owners: fields::Owners,
}

#[derive(clap::Args)]
pub struct Pack {
    #[command(flatten)]
    owners: fields::Owners,
    /// The least confidence
    #[arg(long, value_name = "X", allow_negative_numbers = true, default_value_t = PackRequest::default().threshold)]
    threshold: f64,
    /// The most tokens of content and details
    #[arg(long, visible_alias = "budget", value_name = "N", default_value_t = PackRequest::default().max_tokens)]
    max_tokens: u64,
    /// The most memories
    #[arg(long, value_name = "N", default_value_t = PackRequest::default().max_memories)]
    max_memories: usize,
}

#[derive(Serialize)]
struct MemoryPage<'a> {
    memories: &'a [Element],
    total: u64,
    next_cursor: &'a Option<String>,
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let only_memories = Some(ElementType::Memory);
    match command {
        Command::Add { text, fields, supersedes } => {
            let mut request = fields.into_request(
                ElementType::Memory,
                fields::content(text)?,
                app.global.project.clone(),
            );
            request.supersedes = supersedes;
            add(request, app).await
        }
        Command::Get { id } => element::print(&element::get(&id, app).await?.into_memory()?, app),
        Command::Update(fields) => element::update(fields.into_request(only_memories)?, app).await,
        Command::Forget(fields) => element::remove(fields.into_request(only_memories), app).await,
        Command::History { id } => {
            element::print_history(&app.engine.memory_history(&id).await?, app)
        }
        Command::List(filter) => {
            let active_filters = filter.active_filters();
            let page = app.engine.list_elements(filter.into_request(only_memories)).await?;
            let reply = MemoryPage {
                memories: &page.elements,
                total: page.total,
                next_cursor: &page.next_cursor,
            };
            app.out.reply(&reply, |_| element::rows(&page, &active_filters, app))
        }
        Command::Share { id } => team::changed(&app.engine.share_memory(&id).await?, app),
        Command::Unshare { id } => team::changed(&app.engine.unshare_memory(&id).await?, app),
        Command::Search(args) => search::memories(args, app).await,
        Command::Expand(args) => lookup::expand(args, app).await,
        Command::Related(args) => lookup::related(args, app).await,
        Command::Pack(args) => pack(args, app).await,
        Command::Import(args) => {
            let mut import = Import::from(args.file).owners(args.owners.into());
            import.scope = args.scope;
            let import = app.engine.import_memories_with(import, args.settings.showing(app.out));
            let imported = interrupt::repeatable_import(app, import).await?;
            crate::import::warn(&imported.report, app.out);
            app.out.reply(&imported, crate::import::memories)
        }
    }
}

pub async fn add(mut request: NewElement, app: &App) -> Result<()> {
    request.paths = app.global.path_texts(request.paths)?;
    let added = app.engine.remember(request).await?;
    app.out.reply(&added, |added| vec![line(&added.memory.id)])?;
    if !app.out.json {
        let row = |it: &OtherMemory| format!("{}: {}", line(&it.id), brief(&it.content, 100));
        added.superseded.iter().for_each(|it| app.out.note(format!("it supersedes {}", row(it))));
        for older in &added.superseded {
            if app.engine.get_element(&older.id).await.is_ok_and(|it| it.shared) {
                app.out
                    .note("that one is shared; `annal memory share` puts the new one in its place");
            }
        }
        added.similar.iter().for_each(|it| app.out.note(format!("similar to {}", row(it))));
        if !added.similar.is_empty() {
            app.out.note("if it replaces one of those, add it again with --supersedes ID");
        }
    }
    Ok(())
}

async fn pack(args: Pack, app: &App) -> Result<()> {
    let request = PackRequest::default()
        .audience(args.owners.into())
        .threshold(args.threshold)
        .max_tokens(args.max_tokens)
        .max_memories(args.max_memories);
    let pack = app.engine.pack_memories(request).await?;
    app.out.reply(&pack, |pack| {
        let row = |item: &annal::PackItem| {
            format!(
                "{}  {:<8} {:.2}  {}",
                line(&item.id),
                item.scope,
                item.confidence,
                brief(&item.content.summary, 100)
            )
        };
        pack.memories.iter().map(row).collect()
    })?;
    let budget = &pack.metadata.budget;
    app.out.note(format!(
        "{} of {} tokens; {} more did not fit",
        budget.used_tokens, budget.max_tokens, budget.removed_count
    ));
    Ok(())
}
