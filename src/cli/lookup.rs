//! `annal memory expand` and `related`.

use annal::{ElementType, ExpandMemory, FindRelated, Result, SortBy, SortOrder};

use crate::fields::{self, ActiveFilters, trimmed};
use crate::output::line;
use crate::{App, element};

/// Show a memory with the elements that it links to
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  annal memory expand m1 --include-types persona,skill --max-depth 1"
)]
pub struct Expand {
    /// The memory's id
    id: String,
    /// Only elements of these types
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    include_types: Vec<ElementType>,
    /// No elements of these types
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    exclude_types: Vec<ElementType>,
    /// Follow only links of these types
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    link_types: Vec<String>,
    /// Follow no links of these types
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    exclude_link_types: Vec<String>,
    /// Follow only links that are at least this strong
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    min_strength: f64,
    /// How many hops to go beyond the direct links
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_depth: usize,
    /// The most elements
    #[arg(long, value_name = "N", default_value_t = ExpandMemory::new("").max_elements)]
    max_elements: usize,
    /// Drop the weakest elements until the reply has at most this many tokens
    #[arg(long, visible_alias = "budget", value_name = "N")]
    max_tokens: Option<u64>,
    /// Report missing elements instead of failing
    #[arg(long)]
    ignore_errors: bool,
}

pub async fn expand(args: Expand, app: &App) -> Result<()> {
    let active_filters = ActiveFilters::default()
        .with("include-types", &args.include_types)
        .with("exclude-types", &args.exclude_types)
        .with("link-types", &args.link_types)
        .with("exclude-link-types", &args.exclude_link_types)
        .with("min-strength", Some(args.min_strength).filter(|&least| least > 0.0));
    let mut request = ExpandMemory::new(args.id)
        .include_types(args.include_types)
        .exclude_types(args.exclude_types)
        .link_types(trimmed(args.link_types))
        .exclude_link_types(trimmed(args.exclude_link_types))
        .min_strength(args.min_strength)
        .max_depth(args.max_depth)
        .max_elements(args.max_elements)
        .ignore_errors(args.ignore_errors);
    request.max_tokens = args.max_tokens;
    let found = app.engine.expand_memory(request).await?;
    app.out.reply(&found, |found| {
        let related = found.related_elements.iter().map(|it| {
            let (indent, links) =
                ("  ".repeat(it.depth.min(10) + 1), found.relationship_map[&it.id].join(", "));
            line(&format!("{indent}{links}: {}  {}  {}", it.id, it.element_type, it.name))
        });
        [element::row(&found.memory)].into_iter().chain(related).collect()
    })?;
    found.errors.iter().for_each(|error| app.out.note(error));
    found
        .skipped
        .iter()
        .for_each(|skipped| app.out.note(format!("skipped {}: {}", skipped.id, skipped.reason)));
    found.cycles.iter().for_each(|ids| app.out.note(format!("cycle: {}", ids.join(", "))));
    if found.truncated {
        app.out.note("cut short; raise --max-elements or --max-tokens for more");
    } else if found.related_elements.is_empty() && !active_filters.is_empty() {
        app.out.note(format!("no linked element{active_filters}"));
    }
    Ok(())
}

/// Find the memories that link to an element
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  annal memory related deploy --include-tags urgent --from-date 2026-03-01"
)]
pub struct Related {
    /// The id of an element of any type
    id: String,
    /// Only those with all of these tags
    #[arg(long, aliases = ["tag", "tags"], value_name = "TAGS", value_delimiter = ',')]
    include_tags: Vec<String>,
    /// None with any of these tags
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    exclude_tags: Vec<String>,
    /// Only this author's
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// Only those made on or after this UTC day, as YYYY-MM-DD
    #[arg(long, value_name = "DATE")]
    from_date: Option<String>,
    /// Only those made on or before this UTC day, as YYYY-MM-DD
    #[arg(long, value_name = "DATE")]
    to_date: Option<String>,
    /// created_at, updated_at or name
    #[arg(long, value_name = "FIELD", default_value_t)]
    sort_by: SortBy,
    /// asc or desc
    #[arg(long, value_name = "ORDER", default_value_t)]
    sort_order: SortOrder,
    /// The size of the page [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the page that gave this cursor
    #[arg(long)]
    cursor: Option<String>,
}

pub async fn related(args: Related, app: &App) -> Result<()> {
    let active_filters = ActiveFilters::default()
        .with("include-tags", &args.include_tags)
        .with("exclude-tags", &args.exclude_tags)
        .with("author", &args.author)
        .with("from-date", &args.from_date)
        .with("to-date", &args.to_date);
    let mut request = FindRelated::new(args.id)
        .include_tags(trimmed(args.include_tags))
        .exclude_tags(trimmed(args.exclude_tags))
        .sort_by(args.sort_by)
        .sort_order(args.sort_order);
    (request.author, request.from_date, request.to_date) =
        (args.author, args.from_date, args.to_date);
    (request.limit, request.cursor) = (args.limit, args.cursor);
    let found = app.engine.related_memories(request).await?;
    app.out.reply(&found, |found| {
        found
            .memories
            .iter()
            .map(|it| line(&format!("{}  {:.0}  {}", it.id, it.updated_at, it.name)))
            .collect()
    })?;
    let more =
        found.next_cursor.map_or(String::new(), |cursor| format!("; {}", fields::more(&cursor)));
    match found.total_memories {
        0 => element::note_none(&active_filters, app),
        total => app.out.note(format!("{} of {total}{more}", found.memories.len())),
    }
    Ok(())
}
