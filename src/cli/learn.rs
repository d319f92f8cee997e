//! `annal session learn`.

use annal::{LearnSession, Learned, OtherMemory, Result};

use crate::output::{brief, line};
use crate::{App, fields, interrupt, progress};

/// Have a writer distil a session's new entries into a few memories
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal session learn chat --writer docs")]
pub struct Args {
    /// The session's id
    #[arg(required_unless_present = "idle")]
    session: Option<String>,
    /// The writer: a [writers.ID] of config.toml [default: the one under [learning] in config.toml, else the only one]
    #[arg(long, value_name = "ID")]
    writer: Option<String>,
    /// Instead, every session that has been idle for as long as [learning] says
    #[arg(long, conflicts_with_all = ["session", "writer"])]
    idle: bool,
}

fn rows(learned: &Learned) -> Vec<String> {
    let row = |verb, it: &OtherMemory| {
        format!("{verb:<10} {}  {}", line(&it.id), brief(&it.content, 200))
    };
    let superseded = learned.superseded.iter().map(|it| row("superseded", it));
    learned.created.iter().map(|it| row("learned", it)).chain(superseded).collect()
}

pub async fn run(args: Args, app: &App) -> Result<()> {
    let learned = match args.session {
        Some(session) => {
            let mut request = LearnSession::new(session).progress(progress::jobs(app.out));
            request.writer = args.writer;
            interrupt::resumable(app.engine.learn_session(request)).await?
        }
        None if app.engine.idle_writer()?.is_none() => {
            return Err(annal::Error::invalid("no session counts as idle")
                .with_hint("set `after_idle` under [learning] in the store's config.toml"));
        }
        None => interrupt::resumable(app.engine.learn_idle_sessions()).await?,
    };
    app.out.reply(&learned, rows)?;
    app.out.note(match learned.entries {
        0 => "there are no new entries".into(),
        entries => format!("read {}", fields::tally(&[(entries, "new entry", "new entries")])),
    });
    Ok(())
}
