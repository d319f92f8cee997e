//! `annal log`.

use annal::{LogFilter, LogRecord, LoggedEvent, Result};
use serde_json::Value;

use crate::App;
use crate::output::{brief, line};

/// Print the log, a line per record
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal log --kind element --from 100 --follow")]
pub struct Args {
    /// The first position
    #[arg(long, value_name = "POSITION")]
    from: Option<u64>,
    /// The last position
    #[arg(long, value_name = "POSITION")]
    to: Option<u64>,
    /// Only records with an event of this kind, such as element.added, or element for all of those
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Wait for further records, from any process
    #[arg(long, short)]
    follow: bool,
}

pub async fn run(args: Args, app: &App) -> Result<()> {
    let mut filter = LogFilter::default().kinds(args.kind);
    (filter.from, filter.to, filter.project) = (args.from, args.to, app.global.project.clone());
    let mut records = app.engine.subscribe(filter)?;
    while let Some(record) =
        if args.follow { records.next().await? } else { records.next_committed().await? }
    {
        app.out.reply(&record, |record| vec![describe(record)])?;
    }
    Ok(())
}

fn describe(record: &LogRecord) -> String {
    let project =
        record.project.as_ref().map_or(String::new(), |project| format!(" in {}", line(project)));
    let mut events: Vec<_> = record.events.iter().take(3).map(describe_event).collect();
    if record.events.len() > 3 {
        events.push(format!("and {} more", record.events.len() - 3));
    }
    format!(
        "{}  {:.0}  {}{project}  {}",
        record.position,
        record.time,
        line(&record.by),
        events.join("; ")
    )
}

fn describe_event(event: &LoggedEvent) -> String {
    let skeleton: Value = event.skeleton.decode().unwrap_or_default();
    let payload: Value =
        event.payload.as_ref().and_then(|payload| payload.decode().ok()).unwrap_or_default();
    let name = [
        &payload["path"],
        &payload["task"]["frame"]["path"],
        &payload["root"],
        &skeleton["job"],
        &payload["id"],
        &payload["type"],
        &skeleton["receipt"],
        &skeleton["role"],
        &skeleton["subject"],
    ]
    .into_iter()
    .find_map(Value::as_str);
    let text = [&payload["content"], &payload["message"]["content"], &payload["query"]]
        .into_iter()
        .find_map(Value::as_str);
    let text = text.filter(|text| !text.is_empty()).map(|text| format!("\"{}\"", brief(text, 60)));
    let words =
        [Some(event.kind.into()), name.map(line), text, event.erased.then(|| "(erased)".into())];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
