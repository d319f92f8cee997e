//! `annal link`, `unlink` and `graph`.

use annal::{Link, NewLink, Result};

use crate::App;
use crate::output::line;

#[derive(clap::Args)]
struct Ends {
    /// The id that it starts from
    from: String,
    /// related_to, depends_on, uses, produces, member_of, owned_by, or any other name
    #[arg(value_name = "TYPE")]
    link_type: String,
    /// The id that it points at
    to: String,
}

/// Link two elements
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal link m1 depends_on deploy --strength 0.8")]
pub struct LinkArgs {
    #[command(flatten)]
    ends: Ends,
    /// From 0 to 1
    #[arg(long, value_name = "X", default_value_t = 1.0, allow_negative_numbers = true)]
    strength: f64,
}

/// Remove a link
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal unlink m1 depends_on deploy")]
pub struct UnlinkArgs {
    #[command(flatten)]
    ends: Ends,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List dangling links and depends_on cycles
    #[command(after_help = "Example:\n  annal graph check")]
    Check,
    /// Remove dangling links from the elements that declare them
    #[command(after_help = "Example:\n  annal graph clean")]
    Clean,
    /// Propose links from the ids and names that elements mention
    #[command(after_help = "Example:\n  annal graph infer --min-strength 0.7 --apply")]
    Infer {
        /// 0.9 for an id such as db-main, 0.7 for a name of several words, 0.5 for a plain word
        #[arg(long, value_name = "X", default_value_t = 0.0)]
        min_strength: f64,
        /// Write them
        #[arg(long)]
        apply: bool,
    },
    /// Show hubs, orphans and components
    #[command(after_help = "Example:\n  annal graph stats")]
    Stats,
    /// Print the graph as DOT, Mermaid or JSON
    #[command(after_help = "Example:\n  annal graph export --format dot | dot -Tsvg > graph.svg")]
    Export {
        /// The same as --format [default: dot]
        #[arg(id = "language", value_name = "FORMAT", value_parser = ["dot", "mermaid", "json"])]
        language: Option<String>,
    },
}

pub fn row(link: &Link) -> String {
    format!(
        "{} {} {}  ({}, {})",
        line(&link.from),
        line(&link.link_type),
        line(&link.to),
        link.origin,
        link.strength
    )
}

pub async fn link(LinkArgs { ends, strength }: LinkArgs, app: &App) -> Result<()> {
    let link = app
        .engine
        .link(NewLink::new(ends.from, ends.link_type, ends.to).strength(strength))
        .await?;
    app.out.reply(&link, |link| vec![row(link)])
}

pub async fn unlink(UnlinkArgs { ends }: UnlinkArgs, app: &App) -> Result<()> {
    app.out.reply(&app.engine.unlink(&ends.from, &ends.link_type, &ends.to).await?, |_| {
        vec!["unlinked".into()]
    })
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let (engine, out) = (&app.engine, app.out);
    match command {
        Command::Check => out.reply(&engine.graph().await?.check(), |check| {
            let dangling = check.dangling.iter().map(|link| format!("dangling: {}", row(link)));
            let cycles = check.cycles.iter().map(|ids| format!("cycle: {}", line(&ids.join(", "))));
            dangling.chain(cycles).chain(check.ok.then(|| "ok".into())).collect()
        }),
        Command::Clean => out.reply(&engine.clean_graph().await?, |done| {
            vec![format!("dangling links removed: {}", done.removed)]
        }),
        Command::Infer { min_strength, apply } => {
            let found = if apply {
                engine.apply_inferred_links(min_strength).await?
            } else {
                engine.infer_links(min_strength).await?
            };
            out.reply(&found, |found| {
                found
                    .proposals
                    .iter()
                    .map(|it| format!("{}  \"{}\"", row(&it.link), line(&it.evidence)))
                    .collect()
            })?;
            out.note(if apply {
                format!("{} written", found.applied)
            } else if found.proposals.is_empty() {
                "no links to propose".into()
            } else {
                format!("{} proposed; pass --apply to write them", found.proposals.len())
            });
            Ok(())
        }
        Command::Stats => out.reply(&engine.graph().await?.stats(), |stats| {
            let types: Vec<_> =
                stats.by_type.iter().map(|(name, count)| format!("{name} {count}")).collect();
            let hubs: Vec<_> = stats
                .hubs
                .iter()
                .map(|hub| format!("{} ({} in, {} out)", hub.id, hub.incoming, hub.outgoing))
                .collect();
            let rows = [
                format!("elements    {}", stats.elements),
                format!("links       {}  {}", stats.links, types.join(", ")),
                format!("dangling    {}", stats.dangling),
                format!("hubs        {}", hubs.join(", ")),
                format!("orphans     {}  {}", stats.orphan_count, stats.orphans.join(", ")),
                format!(
                    "components  {}  the largest have {:?}",
                    stats.components, stats.largest_components
                ),
            ];
            rows.iter().map(|row| line(row.trim_end())).collect()
        }),
        Command::Export { language } => {
            let graph = engine.graph().await?;
            match language.as_deref().or(app.global.drawing()) {
                Some("mermaid") => out.exact(&graph.to_mermaid()),
                Some("json") => out.print_json(&graph),
                None if out.json => out.print_json(&graph),
                _ => out.exact(&graph.to_dot()),
            }
        }
    }
}
