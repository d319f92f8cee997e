//! `annal queue`.

use annal::{Error, ErrorCode, Job, JobState, ListJobs, PausedProvider, Result, WorkQueue};

use crate::output::line;
use crate::{App, fields, interrupt, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the project's jobs, newest first
    #[command(after_help = "Example:\n  annal queue list --state failed")]
    List {
        /// queued, running, done, failed, cancelled or dropped; separate several with commas
        #[arg(long, visible_alias = "status", value_delimiter = ',')]
        state: Vec<JobState>,
        /// List every project's
        #[arg(long)]
        all_projects: bool,
        /// The most jobs [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show one job
    #[command(alias = "get", after_help = "Example:\n  annal queue show j12.0")]
    Show {
        /// Its id
        id: String,
    },
    /// Work on the jobs of all projects until none is left
    #[command(after_help = "Example:\n  annal queue run --follow")]
    Run {
        /// Then wait for more
        #[arg(long, short)]
        follow: bool,
    },
    /// Queue failed jobs again, and resume their providers
    #[command(after_help = "Example:\n  annal queue retry")]
    Retry {
        /// One job [default: all of the project's that failed]
        id: Option<String>,
    },
    /// Cancel jobs that have not ended
    #[command(after_help = "Example:\n  annal queue cancel j12.0")]
    Cancel {
        /// One job
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// All of the project's
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Erase what a job's provider said when it failed, which can quote what it was sent
    #[command(alias = "remove", after_help = "Example:\n  annal queue forget j12.0 --erase")]
    Forget {
        /// The job's id
        id: String,
        #[command(flatten)]
        _erase: fields::Erase,
    },
}

fn row(job: &Job) -> String {
    let (subject, error) = (
        job.path.as_deref().or(job.session.as_deref()).unwrap_or_default(),
        job.error.as_ref().map_or(String::new(), |error| format!("  {error}")),
    );
    line(&format!(
        "{}  {:<9} {:<6} attempts {}  {}  {}  {subject}{error}",
        job.id, job.state, job.priority, job.attempts, job.writer, job.kind
    )) + &fields::of_user(&job.user_id)
}

fn note_pauses(paused: &[PausedProvider], app: &App) {
    paused.iter().for_each(|it| {
        app.out.note(format!("{} is paused until `annal queue retry`: {}", it.provider, it.error))
    });
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let (engine, out) = (&app.engine, app.out);
    match command {
        Command::List { state, all_projects, limit } => {
            let filters = fields::ActiveFilters::default()
                .with("state", &state)
                .in_all_projects(all_projects);
            let mut request = ListJobs::default().states(state).all_projects(all_projects);
            request.limit = limit;
            let page = engine.list_jobs(request).await?;
            out.reply(&page, |page| page.jobs.iter().map(row).collect())?;
            filters.note_if_none(&page.jobs, app);
            note_pauses(&page.paused, app);
            if page.counts.contains_key(&JobState::Queued) && !page.worker_running {
                out.note("no worker is running; start one with `annal queue run`");
            }
            Ok(())
        }
        Command::Show { id } => out.reply(&engine.get_job(&id).await?, |job| {
            let retry = job.retry_at.map(|time| format!("next attempt at {time:.0}"));
            let frame = job.frame_id.as_ref().map(|id| format!("frame {id}"));
            [row(job)].into_iter().chain(retry).chain(frame).collect()
        }),
        Command::Run { follow: true } => progress::until_stopped(
            engine.work_queue(WorkQueue::default().follow(true).progress(progress::jobs(out))),
        )
        .await
        .map(drop),
        Command::Run { follow: false } => {
            let worked = interrupt::resumable(
                engine.work_queue(WorkQueue::default().progress(progress::jobs(out))),
            )
            .await?;
            out.reply(&worked, |it| {
                vec![format!(
                    "{} done, {} failed, {} dropped, {} remaining",
                    it.done, it.failed, it.dropped, it.remaining
                )]
            })?;
            note_pauses(&worked.paused, app);
            let elsewhere = engine.freshness().map_or("", |_| ", or whose files are not here");
            match worked.failed + worked.remaining {
                0 => Ok(()),
                count => Err(Error::new(
                    ErrorCode::ProviderFailed,
                    format!(
                        "jobs that failed, or whose provider is paused or not configured{elsewhere}: {count}"
                    ),
                )),
            }
        }
        Command::Forget { id, .. } => fields::erased(&engine.erase_job_errors(&id).await?, app),
        Command::Retry { id } => out.reply(&engine.retry_jobs(id.as_deref()).await?, |it| {
            vec![format!("jobs queued again: {}", it.jobs)]
        }),
        Command::Cancel { id, .. } => out.reply(&engine.cancel_jobs(id.as_deref()).await?, |it| {
            vec![format!("jobs cancelled: {}", it.jobs)]
        }),
    }
}
