//! `annal context`.

use annal::{BuildContext, Context, Form, ListReceipts, ReceiptSummary, Result};

use crate::output::{brief, line};
use crate::{App, fields, frames, progress, state};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build a context: the prompt goes to stdout, and its receipt to stderr
    #[command(
        after_help = "Example:\n  annal context build --session chat --budget 4000 --for openai"
    )]
    Build(Box<Build>),
    /// Print a receipt's context again, byte for byte, and check its hash
    #[command(after_help = "Example:\n  annal context show RECEIPT --json")]
    Show {
        /// The receipt that `context build` gave
        receipt: String,
    },
    /// List the contexts that were served, newest first
    #[command(after_help = "Example:\n  annal context receipts --served MEMORY")]
    Receipts(Receipts),
    #[command(flatten)]
    Frames(frames::Command),
}

#[derive(clap::Args)]
pub struct Build {
    /// What the context is wanted for; without it, all memories in scope are offered
    query: Option<String>,
    /// Include this session's window
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The most tokens
    #[arg(long, value_name = "TOKENS", default_value_t = BuildContext::default().budget)]
    budget: u64,
    /// text, openai, responses or anthropic
    #[arg(long = "for", value_name = "FORM", default_value_t)]
    form: Form,
    #[command(flatten)]
    owners: fields::Owners,
    /// The least confidence of a memory
    #[arg(long, value_name = "X", allow_negative_numbers = true, default_value_t = BuildContext::default().threshold)]
    threshold: f64,
    /// Include the frames of this file or folder; repeat it for more
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<std::path::PathBuf>,
    /// First scan the workspace, and outline what has changed
    #[arg(long)]
    scan: bool,
    /// Only these of the session's tools may be called: names, or prefixes that end in *
    #[arg(long, value_name = "NAMES", value_delimiter = ',', num_args = 0..=1, requires = "session")]
    allow_tools: Option<Vec<String>>,
    /// Include the session's context tree
    #[arg(long, requires = "session")]
    tree: bool,
    #[command(flatten)]
    tree_args: state::TreeArgs,
    /// Say the goals again once they are this many entries behind; 0 keeps them last, at the cache's cost
    #[arg(long, value_name = "N", default_value_t = BuildContext::default().goals_every)]
    goals_every: u64,
    /// Have this writer summarise, through the queue, what a compaction archives
    #[arg(long, value_name = "ID", requires = "session")]
    summary_writer: Option<String>,
    /// Log no receipt
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Receipts {
    /// Only those that served this memory, element or frame
    #[arg(long, value_name = "ID")]
    served: Option<String>,
    /// Only those of this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The size of the page [default: 100]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the page that gave this cursor
    #[arg(long)]
    cursor: Option<String>,
}

async fn receipts(Receipts { served, session, limit, cursor }: Receipts, app: &App) -> Result<()> {
    let mut request = ListReceipts::default();
    (request.served, request.session, request.limit, request.cursor) =
        (served, session, limit, cursor);
    let page = app.engine.list_receipts(request).await?;
    let row = |it: &ReceiptSummary| {
        let mut text =
            format!("{}  {:.0}  {} tokens for {}", it.receipt, it.time, it.tokens, it.by);
        text.extend(it.project_id.iter().map(|id| format!(" in {id}")));
        text.extend(it.session.iter().map(|id| format!(", session {id}")));
        text.extend(it.query.iter().map(|query| format!(": {}", brief(query, 60))));
        line(&text)
    };
    app.out.reply(&page, |page| page.receipts.iter().map(row).collect())?;
    page.next_cursor
        .iter()
        .for_each(|cursor| app.out.note(format!("for more, pass --cursor {cursor}")));
    Ok(())
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let context = match command {
        Command::Build(args) => {
            let args = *args;
            let mut request = BuildContext::default()
                .budget(args.budget)
                .form(args.form)
                .audience(args.owners.into())
                .threshold(args.threshold)
                .paths(args.paths)
                .scan(args.scan)
                .progress(progress::jobs(app.out))
                .goals_every(args.goals_every)
                .dry_run(args.dry_run);
            request.tree = (args.tree || args.tree_args.has_template())
                .then(|| args.tree_args.into_options())
                .transpose()?;
            (request.allow_tools, request.summary_writer) =
                (args.allow_tools.map(fields::trimmed), args.summary_writer);
            (request.query, request.session) =
                (args.query.map(fields::text).transpose()?, args.session);
            progress::resumable(app.engine.build_context(request)).await?
        }
        Command::Receipts(args) => return receipts(args, app).await,
        Command::Frames(command) => return frames::run(command, app).await,
        Command::Show { receipt } => app.engine.show_context(&receipt).await?,
    };
    if app.out.json {
        return app.out.print_json(&context);
    }
    app.out.exact(context.prompt())?;
    app.out.note(account(&context));
    if !context.verified {
        app.out.note("unverified: part of this context has been erased since it was served");
    }
    Ok(())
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
