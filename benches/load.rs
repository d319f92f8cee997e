//! A load test: agents in several processes remember, search, append and build on one store.
//!
//! `cargo bench --bench load -- --help` lists its arguments. Each request has a time at which it is
//! due, and its latency counts from then, so a stall also counts against the requests behind it.

mod workload;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use annal::{AppendEntries, BuildContext, Engine, Form, Role, SearchMemories};
use clap::Parser;
use fastrand::Rng;
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::Instant;
use workload::{Memory, PROJECTS, Result};

const KINDS: [&str; 4] = ["remember", "search", "append", "build"];
/// Of ten requests, which kind each is.
const MIX: [usize; 10] = [0, 0, 1, 1, 1, 2, 2, 2, 3, 3];

const TIMER_GRAIN: Duration = Duration::from_millis(2);

#[derive(Parser, Clone)]
struct Args {
    /// Memories in the store at the start
    #[arg(long, default_value_t = if workload::is_bench() { 100_000 } else { 100 })]
    size: usize,
    /// Agents in each process
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..))]
    callers: u64,
    /// Processes that share the store
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u64).range(1..))]
    processes: u64,
    /// How long it lasts
    #[arg(long, default_value_t = if workload::is_bench() { 30 } else { 1 }, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Requests a second, from all agents together
    #[arg(long, default_value_t = if workload::is_bench() { 200 } else { 40 }, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// The same seed gives the same requests
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Be one of the processes, on this store
    #[arg(long, hide = true)]
    store: Option<PathBuf>,
    #[arg(long, hide = true, default_value_t = 0)]
    process: u64,
    #[arg(long, hide = true)]
    bench: bool,
}

/// What one process did.
#[derive(Default, Serialize, Deserialize)]
struct Report {
    /// Each request's kind and microseconds.
    latencies: Vec<(usize, u64)>,
    errors: Vec<String>,
    seconds: f64,
    /// Its heap at the end of each quarter of the run, and its peak with mapped files, in megabytes.
    heap: Vec<f64>,
    peak: Option<f64>,
}

async fn request(engine: &Engine, kind: usize, session: &str, rng: &mut Rng) -> annal::Result<()> {
    let n = rng.usize(..usize::MAX / 2);
    match kind {
        0 => {
            let project = engine.project().unwrap_or_default().into();
            engine
                .add_element(Memory { project, ..Memory::numbered(n, 1) }.request())
                .await
                .map(drop)
        }
        1 => engine.search_memories(SearchMemories::new(workload::query(n))).await.map(drop),
        2 => {
            let role = if rng.bool() { Role::User } else { Role::Assistant };
            engine
                .append_entries(AppendEntries::new(session).text(role, &workload::text(rng, 500)))
                .await
                .map(drop)
        }
        _ => {
            let build = BuildContext::default().session(session).form(Form::OpenAi);
            engine.build_context(build.query(workload::query(n))).await.map(drop)
        }
    }
}

async fn agent(store: Engine, args: Args, number: u64, start: Instant) -> Report {
    let (engine, session) = (
        store.in_project(workload::project(number as usize % PROJECTS)),
        format!("agent-{number}"),
    );
    let (mut rng, mut report) = (Rng::with_seed(args.seed << 32 | number), Report::default());
    let turns = (number..u64::from(args.rate) * u64::from(args.seconds))
        .step_by((args.callers * args.processes) as usize);
    for turn in turns {
        // Its first request starts its session.
        let kind = if turn == number { 2 } else { MIX[rng.usize(..MIX.len())] };
        let due = start + Duration::from_secs(turn) / args.rate;
        // An agent that is on time is not charged for its timer's rounding.
        let is_behind = due < Instant::now();
        if !is_behind {
            tokio::time::sleep_until(due).await;
        }
        let due = if is_behind { due } else { Instant::now().min(due + TIMER_GRAIN) };
        let outcome = request(&engine, kind, &session, &mut rng).await;
        report.latencies.push((kind, due.elapsed().as_micros() as u64));
        report.errors.extend(outcome.err().map(|error| error.to_string()));
    }
    report
}

async fn process(store: &Path, args: &Args) -> Result<Report> {
    let (engine, mut report) = (Engine::open(store).await?, Report::default());
    // The tokenizer and the search index load at their first use.
    engine
        .build_context(BuildContext::default().query("warm").form(Form::OpenAi).dry_run(true))
        .await?;
    let (start, mut agents) = (Instant::now(), JoinSet::new());
    for caller in 0..args.callers {
        agents.spawn(agent(
            engine.clone(),
            args.clone(),
            caller * args.processes + args.process,
            start,
        ));
    }
    for quarter in 1..=4 {
        tokio::time::sleep_until(start + Duration::from_secs(args.seconds.into()) * quarter / 4)
            .await;
        report.heap.extend(workload::memory_of(std::process::id(), "RssAnon"));
    }
    for Report { latencies, errors, .. } in agents.join_all().await {
        report.latencies.extend(latencies);
        report.errors.extend(errors);
    }
    (report.seconds, report.peak) =
        (start.elapsed().as_secs_f64(), workload::memory_of(std::process::id(), "VmHWM"));
    engine.close().await;
    Ok(report)
}

fn print(reports: &[Report]) -> Result<()> {
    let seconds = reports.iter().map(|report| report.seconds).fold(0.0, f64::max);
    println!("{:<10}{:>10}{:>10}{:>10}{:>10}", "", "a second", "p50 ms", "p99 ms", "p99.9 ms");
    for (wanted, name) in KINDS.iter().chain(&["all"]).enumerate() {
        let mut histogram = Histogram::<u64>::new(3)?;
        for &(kind, microseconds) in reports.iter().flat_map(|report| &report.latencies) {
            if wanted == kind || wanted == KINDS.len() {
                histogram.record(microseconds)?;
            }
        }
        let [p50, p99, p999] =
            [0.5, 0.99, 0.999].map(|share| histogram.value_at_quantile(share) as f64 / 1e3);
        println!(
            "{name:<10}{:>10.1}{p50:>10.2}{p99:>10.2}{p999:>10.2}",
            histogram.len() as f64 / seconds
        );
    }
    for (number, Report { heap, peak, .. }) in reports.iter().enumerate() {
        if let Some(peak) = peak {
            println!(
                "process {number}: peak {peak:.0} MB resident; heap after each quarter {heap:.0?} MB"
            );
        }
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(store) = &args.store {
        return Ok(serde_json::to_writer(std::io::stdout().lock(), &process(store, &args).await?)?);
    }
    let dir = workload::folder()?;
    let engine = Engine::open(&dir).await?;
    workload::fill(&engine, workload::file(args.size, PROJECTS)?.path()).await?;
    let start = |number: u64| {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).arg("--store").arg(dir.path());
        command.args(["--process", &number.to_string()]).stdout(Stdio::piped()).spawn()
    };
    let (before, mut reports) = (engine.stats().await?.position, Vec::<Report>::new());
    for child in (0..args.processes).map(start).collect::<Vec<_>>() {
        reports.push(serde_json::from_slice(&child?.wait_with_output()?.stdout)?);
    }
    print(&reports)?;
    let verification = engine.verify(None).await?;
    engine.close().await;
    println!(
        "store: {:.1} MB, verified up to position {}",
        workload::megabytes(dir.path())?,
        verification.position
    );

    let errors: Vec<_> = reports.iter().flat_map(|report| &report.errors).collect();
    let writes = reports
        .iter()
        .flat_map(|report| &report.latencies)
        .filter(|(kind, _)| KINDS[*kind] != "search");
    match (errors.first(), verification.damage, writes.count() as u64) {
        (Some(first), ..) => Err(format!("{} errors, the first: {first}", errors.len()).into()),
        (_, Some(damage), _) => Err(damage.reason.into()),
        (.., writes) if verification.position != before + writes => {
            Err(format!("the log does not have the {writes} acknowledged writes").into())
        }
        _ => Ok(()),
    }
}
