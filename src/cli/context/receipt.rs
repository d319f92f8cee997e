//! The `annal context` commands for what was served, and how a context is printed.

use annal::{Context, ContextItem, Error, ErrorCode, ListReceipts, ReceiptSummary, Result};
use serde_json::json;

use crate::output::{brief, line};
use crate::{App, fields};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a receipt's context again, byte for byte, and check its hash
    #[command(after_help = "Example:\n  annal context show last --json")]
    Show(Named),
    /// Say why each item of a receipt's context was served, or left out
    #[command(after_help = "Example:\n  annal context explain last")]
    Explain {
        #[command(flatten)]
        named: Named,
        /// Only say why it lacks this memory, frame (note) or file
        #[arg(long, value_name = "ID|PATH")]
        why_not: Option<String>,
    },
    /// List the contexts that were served, newest first
    #[command(after_help = "Example:\n  annal context receipts --served m1")]
    Receipts(List),
}

#[derive(clap::Args)]
pub struct Named {
    /// The receipt that `context build` gave, or `last` for the newest
    receipt: String,
}

#[derive(clap::Args)]
pub struct List {
    /// Only those that served this memory, element, frame (note) or excerpt
    #[arg(long, value_name = "ID")]
    served: Option<String>,
    /// Only those of this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// List every project's
    #[arg(long)]
    all_projects: bool,
    #[command(flatten)]
    dates: fields::Dates,
    /// The size of the page [default: 100]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the page that gave this cursor
    #[arg(long)]
    cursor: Option<String>,
}

async fn list(
    List { served, session, all_projects, dates, limit, cursor }: List,
    app: &App,
) -> Result<()> {
    let filters = fields::ActiveFilters::default()
        .with("served", &served)
        .with("session", &session)
        .with_dates(&dates)
        .in_all_projects(all_projects || served.is_some());
    let mut request = ListReceipts::default().all_projects(all_projects);
    (request.served, request.session, request.limit, request.cursor) =
        (served, session, limit, cursor);
    (request.from, request.to) = dates.range();
    let page = app.engine.list_receipts(request).await?;
    let row = |it: &ReceiptSummary| {
        let size = if it.erased { "erased,".into() } else { format!("{} tokens", it.tokens) };
        let mut text = format!("{}  {:.0}  {size} for {}", it.receipt, it.time, it.by);
        text.extend(it.project_id.iter().map(|id| format!(" in {id}")));
        text.extend(it.user_id.iter().map(|id| format!(", user {id}")));
        text.extend(it.session.iter().map(|id| format!(", session {id}")));
        text.extend(it.query.iter().map(|query| format!(": {}", brief(query, 60))));
        line(&text)
    };
    app.out.reply(&page, |page| page.receipts.iter().map(row).collect())?;
    filters.note_if_none(&page.receipts, app);
    page.next_cursor.iter().for_each(|cursor| app.out.note(fields::more(cursor)));
    Ok(())
}

/// Receipts' ids are generated, so none is this.
const LAST: &str = "last";

/// The id that an argument stands for.
pub async fn id(argument: &str, app: &App) -> Result<String> {
    if argument != LAST {
        return Ok(argument.into());
    }
    // A list has the receipts of others too: every user's, or for a user the shared ones.
    let mut request = ListReceipts::default().limit(8);
    loop {
        let page = app.engine.list_receipts(request.clone()).await?;
        let is_own = |it: &ReceiptSummary| it.user_id.as_deref() == app.engine.user();
        if let Some(newest) = page.receipts.into_iter().find(is_own) {
            return Ok(newest.receipt);
        }
        request.cursor = Some(page.next_cursor.ok_or_else(|| {
            Error::new(ErrorCode::NotFound, "there is no receipt yet")
                .with_hint("`annal context build` logs one, unless it is a dry run")
        })?);
    }
}

impl Named {
    async fn context(&self, app: &App) -> Result<Context> {
        match app.global.at.filter(|_| self.receipt != LAST) {
            Some(at) => app.engine.show_context_at(&self.receipt, at).await,
            None => app.engine.show_context(&id(&self.receipt, app).await?).await,
        }
    }
}

impl Command {
    pub fn names_a_receipt(&self) -> bool {
        matches!(self, Self::Show(named) | Self::Explain { named, why_not: None } if named.receipt != LAST)
    }
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    match command {
        Command::Show(named) => print(&named.context(app).await?, app),
        Command::Explain { named, why_not: None } => explain(&named.context(app).await?, app),
        Command::Explain { named, why_not: Some(wanted) } => {
            let wanted = match app.engine.element_history(&wanted).await {
                Ok(_) => wanted,
                Err(_) => app.global.path_texts(vec![wanted])?.concat(),
            };
            let found = app.engine.why_not(&id(&named.receipt, app).await?, &wanted).await?;
            app.out.reply(&found, |it| vec![line(&format!("{}: {}", it.reason, it.explanation))])
        }
        Command::Receipts(args) => list(args, app).await,
    }
}

pub fn print(context: &Context, app: &App) -> Result<()> {
    if app.out.json {
        return app.out.print_json(context);
    }
    app.out.exact(context.prompt())?;
    note_receipt(context, app);
    Ok(())
}

fn explain(context: &Context, app: &App) -> Result<()> {
    let Context { receipt, verified, included, left_out, left_out_counts, .. } = context;
    let mut reply = json!({
        "receipt": receipt, "verified": verified,
        "included": included, "left_out": left_out, "left_out_counts": left_out_counts,
    });
    if context.erased {
        reply["erased"] = true.into();
    }
    app.out.reply(&reply, |_| {
        let served = included.iter().map(|item| row("served", item));
        served.chain(left_out.iter().map(|item| row("left out", item))).collect()
    })?;
    note_receipt(context, app);
    Ok(())
}

fn row(fate: &str, item: &ContextItem) -> String {
    let mut text = format!("{fate:<8}  {}", item.kind);
    let entries = item.first.zip(item.last).map(|(first, last)| format!("{first}-{last}"));
    let name = item.path.as_ref().or(item.id.as_ref()).or(item.handle.as_ref());
    text.extend(name.or(entries.as_ref()).map(|name| format!(" {name}")));
    text.extend(item.id.as_ref().and(item.first).map(|index| format!(" entry {index}")));
    text.extend(item.name.as_ref().map(|name| format!(" ({name})")));
    text.extend(item.lines.map(|[first, last]| format!(":{first}-{last}")));
    text.extend(item.lines.and(item.id.as_ref()).map(|id| format!(" ({id})")));
    text.extend((item.stale == Some(true)).then_some(", stale"));
    text.extend(item.tokens.map(|tokens| format!(", {tokens} tokens")));
    line(&format!("{text}: {}", item.reason))
}

fn note_receipt(context: &Context, app: &App) {
    if let Some(receipt) = context.receipt.as_ref().filter(|_| context.erased) {
        return app.out.note(format!("unverified: receipt {receipt} has been erased"));
    }
    app.out.note(account(context));
    context.warnings.iter().for_each(|warning| app.out.note(warning));
    if !context.verified {
        app.out.note("unverified: part of this context has been erased since it was served");
    }
}

fn account(context: &Context) -> String {
    let receipt = context.receipt.as_ref().map_or("dry run".into(), |id| format!("receipt {id}"));
    let mut text = format!(
        "{receipt} ({} of {} tokens, {} included",
        context.tokens,
        context.budget,
        context.included.len()
    );
    if context.reused_tokens > 0 {
        text += &format!(", {} reused", context.reused_tokens);
    }
    if let Some(cause) = context.prefix_break {
        text += &format!(", prefix broken: {cause}");
    }
    for (reason, count) in &context.left_out_counts {
        text += &format!(", {count} left out: {reason}");
    }
    text + ")"
}
