//! One process of the load test.

use std::path::Path;
use std::time::Duration;

use annal::{AppendEntries, BuildContext, Engine, Form, Role, SearchMemories, Timestamp};
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::Kind::{Append, Build, Remember, Search};
use crate::report::Report;
use crate::workload::{self, Memory, PROJECTS, Result};
use crate::{Args, Kind};

const MIX: [Kind; 10] =
    [Remember, Remember, Search, Search, Search, Append, Append, Append, Build, Build];

const TIMER_GRAIN: Duration = Duration::from_millis(2);

async fn request(engine: &Engine, kind: Kind, session: &str, rng: &mut Rng) -> annal::Result<()> {
    let n = rng.usize(..usize::MAX / 2);
    match kind {
        Remember => {
            let project = engine.project().unwrap_or_default().into();
            engine
                .add_element(Memory { project, ..Memory::numbered(n, 1) }.request())
                .await
                .map(drop)
        }
        Search => engine.search_memories(SearchMemories::new(workload::query(n))).await.map(drop),
        Append => {
            let role = if rng.bool() { Role::User } else { Role::Assistant };
            let entry = AppendEntries::new(session).text(role, &workload::text(rng, 500));
            engine.append_entries(entry).await.map(drop)
        }
        Build => {
            let build = BuildContext::default().session(session).form(Form::OpenAi);
            engine.build_context(build.query(workload::query(n))).await.map(drop)
        }
    }
}

async fn agent(store: Engine, args: Args, number: u64, start: Instant) -> Report {
    let engine = store.in_project(workload::project(number as usize % PROJECTS));
    let (session, mut report) = (format!("agent-{number}"), Report::default());
    let mut rng = Rng::with_seed(args.seed << 32 | number);
    let turns = (number..u64::from(args.rate) * u64::from(args.seconds))
        .step_by((args.callers * args.processes) as usize);
    for turn in turns {
        // Its first request starts its session.
        let kind =
            if turn == number { Append } else { args.only.unwrap_or(MIX[rng.usize(..MIX.len())]) };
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

/// The tokenizer and the search index load at their first use.
pub async fn warm_up(engine: &Engine) -> Result<()> {
    let build = BuildContext::default().query("warm").form(Form::OpenAi).dry_run(true);
    Ok(engine.build_context(build).await.map(drop)?)
}

/// Notes, for ever, when each replica reaches a new position.
async fn watch_positions(engines: &[Engine], reached: &mut [Vec<(u64, i64)>]) {
    if engines[0].freshness().is_none() {
        return std::future::pending().await;
    }
    loop {
        for (engine, reached) in engines.iter().zip(&mut *reached) {
            let position = engine.freshness().map_or(0, |freshness| freshness.position);
            if reached.last().is_none_or(|(last, _)| *last < position) {
                reached.push((position, Timestamp::now().as_microsecond()));
            }
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

pub async fn process(folder: &Path, args: &Args) -> Result<Report> {
    let (mut engines, mut report) = (Vec::new(), Report::default());
    for log in 0..args.logs {
        engines.push(args.open(folder, args.process, log).await?);
        warm_up(&engines[log as usize]).await?;
    }
    let start = Instant::now();
    let agents: JoinSet<_> = (0..args.callers)
        .zip(engines.iter().cycle())
        .map(|(caller, engine)| {
            agent(engine.clone(), args.clone(), caller * args.processes + args.process, start)
        })
        .collect();
    let work = async {
        for quarter in 1..=4 {
            let length = Duration::from_secs(args.seconds.into());
            tokio::time::sleep_until(start + length * quarter / 4).await;
            report.heap.extend(workload::memory_of(std::process::id(), "RssAnon"));
        }
        for Report { latencies, errors, .. } in agents.join_all().await {
            report.latencies.extend(latencies);
            report.errors.extend(errors);
        }
    };
    let mut reached = vec![Vec::new(); engines.len()];
    tokio::select! {
        () = work => {}
        () = watch_positions(&engines, &mut reached) => {}
    }
    (report.seconds, report.reached) = (start.elapsed().as_secs_f64(), reached);
    report.peak = workload::memory_of(std::process::id(), "VmHWM");
    for engine in engines {
        engine.close().await;
    }
    Ok(report)
}
