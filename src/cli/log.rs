//! `annal log`.

use annal::{At, LogFilter, LogRecord, Period, Result};

use crate::App;
use crate::global::moment;
use crate::output::line;

/// Print the log, a line per record
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal log --subject m1 --from 2026-03-15 --follow")]
pub struct Args {
    /// The first position, or the earliest time
    #[arg(long, visible_alias = "since", value_name = "POSITION|TIME", value_parser = start)]
    from: Option<At>,
    /// The last position, or the latest time
    #[arg(long, visible_alias = "until", value_name = "POSITION|TIME", value_parser = moment)]
    to: Option<At>,
    /// Only records with an event of this kind, such as element.added, or element for all of those
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Only records that create, change or serve this: an id, a tool's name or a file's path
    #[arg(long, value_name = "ID")]
    subject: Option<String>,
    /// Only records written under this name, or of an element with this author
    #[arg(long, visible_alias = "by", value_name = "NAME")]
    author: Option<String>,
    /// Only the newest so many
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Wait for further records, from any process
    #[arg(long, short)]
    follow: bool,
}

/// A bare date is the start of its day.
fn start(argument: &str) -> Result<At, String> {
    match (moment(argument)?, argument.parse::<Period>()) {
        (At::Time(_), Ok(period)) => Ok(At::Time(period.start())),
        (position, _) => Ok(position),
    }
}

impl Args {
    fn filter(&self, app: &App) -> LogFilter {
        let mut filter = LogFilter::default().kinds(self.kind.clone());
        (filter.subject, filter.author) = (self.subject.clone(), self.author.clone());
        filter.project = app.global.project.clone();
        match self.from {
            Some(At::Position(position)) => filter.from = Some(position),
            Some(At::Time(time)) => filter.since = Some(time),
            _ => {}
        }
        for end in [self.to, app.global.at] {
            match end {
                Some(At::Position(to)) => filter.to = Some(filter.to.map_or(to, |it| it.min(to))),
                Some(At::Time(to)) => filter.until = Some(filter.until.map_or(to, |it| it.min(to))),
                _ => {}
            }
        }
        filter
    }
}

pub async fn run(args: Args, app: &App) -> Result<()> {
    let mut filter = args.filter(app);
    if let Some(limit) = args.limit {
        filter.from = first_of_newest(limit, filter.clone(), app).await?;
    }
    let mut records = app.engine.subscribe(filter)?;
    while let Some(record) =
        if args.follow { records.next().await? } else { records.next_committed().await? }
    {
        app.out.reply(&record, |record| vec![describe(record)])?;
    }
    Ok(())
}

/// The position from which `wanted` records pass the filter.
async fn first_of_newest(
    mut wanted: usize,
    mut filter: LogFilter,
    app: &App,
) -> Result<Option<u64>> {
    loop {
        let page = app.engine.log_page(filter.clone(), wanted).await?;
        wanted -= page.records.len();
        match page.next_to {
            None => return Ok(filter.from),
            Some(older) if wanted == 0 => return Ok(Some(older + 1)),
            older => filter.to = older,
        }
    }
}

/// In quotes if it could be taken for more of the line.
fn name(text: &str) -> String {
    if text.contains(|c: char| c.is_whitespace() || c == '"') {
        format!("{text:?}")
    } else {
        text.into()
    }
}

fn describe(record: &LogRecord) -> String {
    let LogRecord { position, time, by, project, user_id, events, .. } = record;
    let project =
        project.as_ref().map_or(String::new(), |project| format!(" in {}", name(project)));
    let user = user_id.as_ref().map_or(String::new(), |user| format!(" for {}", name(user)));
    let by = name(by);
    let mut told: Vec<_> = events.iter().take(3).map(|event| event.summary.clone()).collect();
    if events.len() > 3 {
        told.push(format!("and {} more", events.len() - 3));
    }
    line(&format!("{position}  {time:.0}  {by}{project}{user}  {}", told.join("; ")))
}
