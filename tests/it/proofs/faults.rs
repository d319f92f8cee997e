//! I/O errors and a full disk, from each call of each step of the workload.

use std::io;
use std::sync::{Arc, Mutex};

use annal::{Engine, ErrorCode, JobState, ListJobs};

use super::disk::{Answer, Call, tapped};
use super::workload::Step;
use super::*;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    /// One call fails.
    Glitch,
    /// Every call fails from then on.
    Outage,
    /// Reads go on working.
    Full,
    /// A write is lost and reported as done, which no engine can survive.
    Lie,
}

#[derive(Default)]
struct Plan {
    calls: Vec<Call>,
    /// With the number of the first call that it strikes.
    fault: Option<(Fault, usize)>,
}

impl Fault {
    fn can_strike(self, call: &Call) -> bool {
        !matches!(self, Self::Full | Self::Lie) || !matches!(call, Call::Read(_) | Call::Len)
    }

    fn answer(self, is_first: bool) -> Answer {
        match self {
            Self::Full => Answer::Fail(io::Error::new(io::ErrorKind::StorageFull, CAUSE)),
            Self::Outage => Answer::Fail(io::Error::other(CAUSE)),
            _ if !is_first => Answer::Do,
            Self::Glitch => Answer::Fail(io::Error::other(CAUSE)),
            Self::Lie => Answer::Pretend,
        }
    }
}

fn check_is_clear(error: &annal::Error) -> Finding {
    let has_its_code = matches!(error.code(), ErrorCode::Io | ErrorCode::OutcomeUnknown);
    require(
        has_its_code && error.to_string().contains(CAUSE),
        format!("the error is unclear: {error:?}"),
    )
}

const CAUSE: &str = "the disk is on strike";

/// Whether the gateway has recorded the fault as the end of a call. That call is then whole, and a
/// client's retry would be another.
async fn has_ended_a_call(engine: &Engine) -> Finding<bool> {
    let events = whole_log(engine).await?.into_iter().flat_map(|record| record.events);
    let mut answers = events.filter(|event| event.kind == "call.answered");
    Ok(answers.any(|event| event.payload.is_some_and(|it| it.as_str().contains(CAUSE))))
}

/// One step, on a copy of the store as the steps before it left it.
struct Scene<'a> {
    number: usize,
    step: &'a Step,
    workspace: &'a Path,
    before: Option<Vec<u8>>,
}

/// How a scene ended.
struct Ending {
    calls: Vec<Call>,
    was_refused: bool,
    /// Attempts aside, since an interrupted job is tried again.
    kinds: Vec<&'static str>,
    jobs: Vec<JobState>,
    store: TempDir,
}

impl Scene<'_> {
    async fn play(&self, fault: Option<(Fault, usize)>) -> Finding<Ending> {
        let store = self.before.as_deref().map_or_else(|| tempfile::tempdir().unwrap(), store_of);
        let plan = Arc::new(Mutex::new(Plan { fault, ..Plan::default() }));
        let tap = plan.clone();
        let options = tapped(workload::options(), move |call| {
            let mut plan = tap.lock().unwrap();
            let number = plan.calls.len();
            let fault =
                plan.fault.filter(|(fault, from)| number >= *from && fault.can_strike(&call));
            plan.calls.push(call);
            drop(plan);
            fault.map_or(Answer::Do, |(fault, from)| fault.answer(number == from))
        });
        let (engine, outcome) = match Engine::open_with(&store, options.clone()).await {
            Ok(engine) => {
                (Some(engine.clone()), self.step.run(self.number, &engine, self.workspace).await)
            }
            Err(error) => (None, Err(error)),
        };
        let calls = std::mem::take(&mut *plan.lock().unwrap()).calls;

        let engine = match engine {
            Some(engine) => engine,
            None => Engine::open_with(&store, options).await?,
        };
        if let Err(error) = &outcome {
            check_is_clear(error)?;
            if !has_ended_a_call(&engine).await? {
                let repeated = self.step.run(self.number, &engine, self.workspace).await;
                repeated.map_err(|error| error.at("once the fault is gone"))?;
            }
        }
        let log = whole_log(&engine).await?;
        let kinds = log.iter().flat_map(|record| &record.events).map(|event| event.kind);
        let kinds = kinds
            .filter(|kind| !["job.claimed", "job.failed", "job.moved"].contains(kind))
            .collect();
        let jobs = engine.list_jobs(ListJobs::default().all_projects(true)).await?.jobs;
        let jobs = jobs.iter().map(|job| job.state).collect();
        check_sound(&engine).await?;
        engine.close().await;
        Ok(Ending { calls, was_refused: outcome.is_err(), kinds, jobs, store })
    }
}

/// Strikes at most `most` calls of each step, each with one of the faults. Returns how many that were, and how many gave an error.
async fn sweep(faults: &[Fault], most: usize) -> Finding<[usize; 2]> {
    let (workspace, mut dice) = (workload::workspace(), Dice::new(&format!("{faults:?}")));
    let (mut before, mut tried, mut refused) = (None, 0, 0);
    for (number, step) in workload::steps().iter().enumerate() {
        let scene = Scene { number, step, workspace: workspace.path(), before };
        let usual = scene.play(None).await?;
        let cases = usual.calls.iter().enumerate().filter_map(|(at, call)| {
            Some((faults[dice.below(faults.len())], at)).filter(|(fault, _)| fault.can_strike(call))
        });
        let cases: Vec<_> = cases.collect();
        for (fault, at) in dice.sample(cases, most) {
            let play = async {
                let ending = scene.play(Some((fault, at))).await?;
                // A compaction succeeds even if the job for its summary cannot be queued.
                if step.name.contains("summary_writer")
                    && [&ending.kinds[..], &["job.queued"]].concat() == usual.kinds
                {
                    return Ok(ending.was_refused);
                }
                let ends =
                    [&ending, &usual].map(|it| &it.kinds[it.kinds.len().saturating_sub(6)..]);
                require(
                    ending.kinds == usual.kinds,
                    format!("it was not logged exactly once: {ends:?}"),
                )?;
                require(ending.jobs == usual.jobs, format!("the jobs are {:?}", ending.jobs))?;
                Ok(ending.was_refused)
            };
            let failed = |error| format!("{fault:?} at call {at} of {}: {error}", step.name);
            refused += usize::from(within(HANG, play).await.map_err(failed)?);
            tried += 1;
        }
        before = Some(file_of(&usual.store));
    }
    require(refused > 0, "no fault struck")?;
    Ok([tried, refused])
}

#[tokio::test]
async fn an_io_error_is_reported_and_the_same_engine_goes_on_once_it_is_gone() {
    let [tried, refused] =
        sweep(&[Fault::Glitch, Fault::Outage], sized(1, usize::MAX)).await.unwrap();
    println!("I/O errors: {tried} faults, {refused} reported");
}

#[tokio::test]
async fn a_full_disk_is_reported_and_the_same_engine_goes_on_once_there_is_room() {
    let [tried, refused] = sweep(&[Fault::Full], sized(1, usize::MAX)).await.unwrap();
    println!("full disk: {tried} faults, {refused} reported");
}

#[tokio::test]
async fn the_sweep_finds_a_disk_that_hides_its_errors() {
    let finding = sweep(&[Fault::Lie], 10).await.unwrap_err().to_string();
    assert!(finding.starts_with("Lie at call"), "{finding}");
}
