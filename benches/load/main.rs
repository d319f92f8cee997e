//! A load test: agents in several processes remember, search, append and build. The processes share
//! a store, or with an upstream each is a node with stores of its own.
//!
//! `cargo bench --bench load -- --help` lists its arguments. Each request has a time at which it is
//! due, and its latency counts from then, so a stall also counts against the requests behind it.

mod agents;
mod fairness;
mod report;
#[path = "../workload/mod.rs"]
mod workload;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use annal::{Engine, MinPosition, Options, Progress, Upstream};
use clap::{Parser, ValueEnum};
use serde::{Deserialize, Serialize};

use report::Report;
use workload::{PROJECTS, Result};

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
enum Kind {
    Remember,
    Search,
    Append,
    Build,
}

#[derive(Parser, Clone)]
struct Args {
    /// Memories at the start, in all logs together
    #[arg(long, default_value_t = if workload::is_bench() { 100_000 } else { 100 })]
    size: usize,
    /// Agents in each process
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..))]
    callers: u64,
    /// Processes that share the store, or nodes that share the upstream
    #[arg(long, alias = "nodes", default_value_t = 2, value_parser = clap::value_parser!(u64).range(1..))]
    processes: u64,
    /// A PostgreSQL URL. The run adds logs named load-*, and leaves them there
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// Logs that each process spreads its agents over
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    logs: u64,
    /// Make only this kind of request
    #[arg(long)]
    only: Option<Kind>,
    /// How long it lasts
    #[arg(long, default_value_t = if workload::is_bench() { 30 } else { 1 }, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Requests a second, from all agents together. If that is too many, the run takes longer
    #[arg(long, default_value_t = if workload::is_bench() { 200 } else { 40 }, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// The same seed gives the same requests
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Instead, time one token of `annal serve` under each of several loads from another
    #[arg(long)]
    fairness: bool,
    /// Be one of the processes, on the stores in this folder
    #[arg(long, hide = true)]
    folder: Option<PathBuf>,
    #[arg(long, hide = true, default_value_t = 0)]
    process: u64,
    #[arg(long, hide = true)]
    bench: bool,
}

impl Args {
    fn upstream(&self, folder: &Path, log: u64) -> Result<Option<Upstream>> {
        let name = |url: &String| workload::new_log(url, "load", &folder.join(log.to_string()));
        self.upstream.as_ref().map(name).transpose()
    }

    fn store(&self, folder: &Path, process: u64, log: u64) -> PathBuf {
        folder.join(format!("{}-{log}", if self.upstream.is_some() { process } else { 0 }))
    }

    async fn open(&self, folder: &Path, process: u64, log: u64) -> Result<Engine> {
        let options =
            self.upstream(folder, log)?.into_iter().fold(Options::default(), Options::upstream);
        Ok(Engine::open_with(self.store(folder, process, log), options).await?)
    }

    /// Fills a log and gives it to every node. Returns its position.
    async fn prepare(&self, folder: &Path, log: u64, memories: &Path) -> Result<u64> {
        let engine = Engine::open(self.store(folder, 0, log)).await?;
        workload::fill(&engine, memories).await?;
        if let Some(upstream) = self.upstream(folder, log)? {
            engine.push_upstream(upstream, Progress::default()).await?;
        }
        let position = engine.head().await?.position;
        engine.close().await;
        for process in 1..self.processes {
            let node = self.open(folder, process, log).await?;
            agents::warm_up(&node).await?;
            node.close().await;
        }
        Ok(position)
    }

    /// Returns a log's position, provided that every node verifies up to the same head.
    async fn check(&self, folder: &Path, log: u64) -> Result<u64> {
        let mut heads = Vec::new();
        for process in 0..if self.upstream.is_some() { self.processes } else { 1 } {
            let engine = self.open(folder, process, log).await?;
            engine.catch_up(MinPosition::Newest).await?;
            let verification = engine.verify(None).await?;
            engine.close().await;
            verification.damage.map_or(Ok(()), |damage| Err(damage.reason))?;
            heads.push((verification.position, verification.hash));
        }
        heads.dedup();
        match heads[..] {
            [(position, _)] => Ok(position),
            _ => Err(format!("the nodes have different heads: {heads:?}").into()),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    if args.fairness {
        return fairness::run(args.size, args.seconds).await;
    }
    if let Some(folder) = &args.folder {
        let report = agents::process(folder, &args).await?;
        return Ok(serde_json::to_writer(std::io::stdout().lock(), &report)?);
    }
    let (dir, memories) =
        (workload::folder()?, workload::file(args.size / args.logs as usize, PROJECTS)?);
    let (folder, mut before, mut after) = (dir.path(), 0, 0);
    for log in 0..args.logs {
        before += args.prepare(folder, log, memories.path()).await?;
    }
    let start = |number: u64| {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).arg("--folder").arg(folder);
        command.args(["--process", &number.to_string()]).stdout(Stdio::piped()).spawn()
    };
    let mut reports = Vec::<Report>::new();
    for child in (0..args.processes).map(start).collect::<Vec<_>>() {
        reports.push(serde_json::from_slice(&child?.wait_with_output()?.stdout)?);
    }
    report::print(&reports)?;

    for log in 0..args.logs {
        after += args.check(folder, log).await?;
    }
    println!("stores: {:.1} MB, with {after} records verified", workload::megabytes(folder)?);
    let errors: Vec<_> = reports.iter().flat_map(|report| &report.errors).collect();
    let requests = reports.iter().flat_map(|report| &report.latencies);
    match (errors.first(), requests.filter(|(kind, _)| *kind != Kind::Search).count() as u64) {
        (Some(first), _) => Err(format!("{} errors, the first: {first}", errors.len()).into()),
        (_, writes) if after != before + writes => {
            Err(format!("the log does not have the {writes} acknowledged writes").into())
        }
        _ => Ok(()),
    }
}
