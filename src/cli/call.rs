//! `annal call`.

use std::path::PathBuf;

use annal::{
    Call, CallDetail, CallStatus, CallUsage, Error, ErrorCode, Grouping, Json, ListCalls,
    RecordCall, Result, Totals,
};

use crate::output::line;
use crate::{App, context, fields};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the calls, newest first
    #[command(after_help = "Example:\n  annal call list --session chat")]
    List {
        #[command(flatten)]
        filter: Filter,
        /// Only those that are completed, failed, cancelled, broken, refused, running or interrupted
        #[arg(long)]
        status: Option<CallStatus>,
        /// The size of the page [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Go on from the page that gave this cursor
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Print what a model was sent, and what it answered
    #[command(alias = "get", after_help = "Example:\n  annal call show last")]
    Show {
        /// The call's id, or `last` for the newest
        id: String,
    },
    /// Add up tokens and cost by session, user, model and day
    #[command(after_help = "Example:\n  annal call usage --by model")]
    Usage {
        #[command(flatten)]
        filter: Filter,
        /// Only by session, user, model or day; repeat it for more
        #[arg(long, value_name = "GROUPING", value_delimiter = ',')]
        by: Vec<Grouping>,
        /// The most rows of each grouping [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Record what a model answered to a built context, and append it to the session
    #[command(after_help = "Example:\n  annal call record last reply.json --provider openai")]
    Record {
        /// The receipt that `context build` gave, or `last` for the newest
        receipt: String,
        /// The provider's whole reply as JSON, or - for stdin
        reply: PathBuf,
        /// The provider in config.toml whose prices apply
        #[arg(long, value_name = "NAME")]
        provider: Option<String>,
        /// The model [default: that of the parameters, or else of the reply]
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
        /// The request's other fields, as a JSON object
        #[arg(long, value_name = "JSON")]
        parameters: Option<Json>,
        /// How long the reply took
        #[arg(long, value_name = "MS")]
        latency_ms: Option<u64>,
        /// Leave the session as it is
        #[arg(long)]
        no_append: bool,
    },
    /// Erase a call's parameters and its reply; its token counts and its session's entries stay
    #[command(alias = "remove", after_help = "Example:\n  annal call forget last --erase")]
    Forget {
        /// The call's id, or `last` for the newest
        id: String,
        /// Drop the text from the log; this cannot be undone
        #[arg(long, required = true)]
        erase: bool,
    },
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only those of this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only those to this model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Those of every project
    #[arg(long)]
    all_projects: bool,
    #[command(flatten)]
    dates: fields::Dates,
}

fn tokens(input: u64, cached: u64, output: u64, cost: Option<f64>) -> String {
    let mut text = format!("{input} in");
    text.extend((cached > 0).then(|| format!(" ({cached} cached)")));
    text += &format!(", {output} out");
    text.extend(cost.map(|cost| format!(", cost {cost:.6}")));
    text
}

fn row(it: &Call) -> String {
    let mut text = format!("{}  {:.0}  {}", it.id, it.time, it.status);
    text.extend(
        it.http_status.filter(|status| *status >= 300).map(|status| format!(" ({status})")),
    );
    text.extend(it.model.iter().map(|model| format!("  {model}")));
    let usage = it
        .usage
        .map(|usage| tokens(usage.input_tokens, usage.cached_tokens, usage.output_tokens, it.cost));
    text.extend(usage.map(|usage| format!("  {usage}")));
    text.extend(it.latency_ms.map(|ms| format!("  {ms} ms")));
    text.extend(it.session.iter().map(|id| format!("  session {id}")));
    text.extend(it.user_id.iter().map(|id| format!("  user {id}")));
    text.extend(it.erased.then_some("  [erased]"));
    line(&text)
}

fn detail(it: &CallDetail) -> Vec<String> {
    let mut lines = vec![row(&it.call)];
    lines.extend(it.call.receipt.iter().map(|id| format!("receipt: {id}")));
    lines.extend(it.error.iter().map(|error| line(&format!("error: {error}"))));
    for (name, json) in [("request", &it.request), ("reply", &it.reply)] {
        let laid_out = json.iter().filter_map(|json| json.decode::<serde_json::Value>().ok());
        lines.extend(laid_out.map(|value| format!("{name}: {value:#}")));
    }
    lines
}

fn sum(it: &Totals) -> String {
    let calls = if it.calls == 1 { "call" } else { "calls" };
    let mut text = format!(
        "{} {calls}, {}",
        it.calls,
        tokens(it.input_tokens, it.cached_tokens, it.output_tokens, it.cost)
    );
    text.extend(
        (it.calls_without_usage > 0).then(|| format!(", {} without usage", it.calls_without_usage)),
    );
    text.extend(
        it.cost
            .filter(|_| it.calls_without_price > 0)
            .map(|_| format!(", {} without a price", it.calls_without_price)),
    );
    text
}

/// The id that an argument stands for. Calls' ids are generated, so none is `last`.
async fn id_of(argument: String, app: &App) -> Result<String> {
    if argument != "last" {
        return Ok(argument);
    }
    let newest = app.engine.list_calls(ListCalls::default().limit(1)).await?.calls.pop();
    newest.map(|call| call.id).ok_or_else(|| {
        Error::new(ErrorCode::NotFound, "there is no call yet")
            .with_hint("the gateway of `annal serve` records them, and so does `annal call record`")
    })
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    match command {
        Command::List { filter, status, limit, cursor } => {
            let filters = fields::ActiveFilters::default()
                .with("session", &filter.session)
                .with("model", &filter.model)
                .with("status", status)
                .with_dates(&filter.dates)
                .in_all_projects(filter.all_projects);
            let mut request = ListCalls::default().all_projects(filter.all_projects);
            (request.from, request.to) = filter.dates.range();
            (request.session, request.model) = (filter.session, filter.model);
            (request.status, request.limit, request.cursor) = (status, limit, cursor);
            let page = app.engine.list_calls(request).await?;
            app.out.reply(&page, |page| page.calls.iter().map(row).collect())?;
            filters.note_if_none(&page.calls, app);
            page.next_cursor.iter().for_each(|cursor| app.out.note(fields::more(cursor)));
            Ok(())
        }
        Command::Show { id } => {
            app.out.reply(&app.engine.show_call(&id_of(id, app).await?).await?, detail)
        }
        Command::Usage { filter, by, limit } => {
            let mut request = CallUsage::default().all_projects(filter.all_projects).by(by);
            (request.from, request.to) = filter.dates.range();
            (request.session, request.model, request.limit) = (filter.session, filter.model, limit);
            app.out.reply(&app.engine.call_usage(request).await?, |report| {
                let groups = report.groups.iter().map(|it| {
                    line(&format!(
                        "{:<7}  {}{}: {}",
                        it.by,
                        it.key.as_deref().unwrap_or("(none)"),
                        fields::of_user(&it.user_id),
                        sum(&it.totals)
                    ))
                });
                groups.chain([format!("{:<7}  {}", "total", sum(&report.totals))]).collect()
            })
        }
        Command::Record { receipt, reply, provider, model, parameters, latency_ms, no_append } => {
            let reply = fields::input(reply).read_to_string(annal::gateway::CALL_BYTES)?;
            let reply = reply.parse().map_err(|error| Error::from(error).at("the reply"))?;
            let mut request = RecordCall::new(context::receipt::id(&receipt, app).await?, reply)
                .no_append(no_append);
            (request.provider, request.model) = (provider, model);
            (request.parameters, request.latency_ms) = (parameters, latency_ms);
            app.out.reply(&app.engine.record_call(request).await?, |call| vec![row(call)])
        }
        Command::Forget { id, .. } => {
            fields::erased(&app.engine.erase_call(&id_of(id, app).await?).await?, app)
        }
    }
}
