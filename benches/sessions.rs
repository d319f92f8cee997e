//! How much of each request repeats the one before, beside a sliding window, and what a turn and a
//! context tree cost as a session grows.
//!
//! `cargo bench --bench sessions -- FILE` takes recorded runs, as JSON Lines of objects with `trial`
//! and `messages`, and joins those of trial 0. Without a file it makes runs up.

use std::time::{Duration, Instant};

use annal::{
    AppendEntries, BuildContext, Engine, Form, Json, RecordActivity, Role, SetState, TreeOptions,
};
use serde::Deserialize;
use serde_json::Value;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const BUDGET: u64 = 8000;

#[derive(Deserialize)]
struct Run {
    trial: u32,
    messages: Vec<Json>,
}

fn request() -> BuildContext {
    BuildContext::default().session("s").form(Form::OpenAi).budget(BUDGET)
}

/// About 1 KB that no other turn has.
fn turn(n: usize) -> AppendEntries {
    let text: String =
        (0..100).map(|word| format!("word{:05} ", (n * 131 + word * 7919) % 99_991)).collect();
    AppendEntries::new("s")
        .text(if n.is_multiple_of(2) { Role::User } else { Role::Assistant }, &text)
}

/// The requests of one policy.
#[derive(Default)]
struct Tally {
    sent: u64,
    reused: u64,
    /// The sizes of those since the window first filled.
    full: Vec<u64>,
}

impl Tally {
    fn add(&mut self, tokens: u64, reused: u64, has_filled: bool) {
        (self.sent, self.reused) = (self.sent + tokens, self.reused + reused);
        self.full.extend((has_filled || !self.full.is_empty()).then_some(tokens));
    }

    /// The percentages that were reused and filled.
    fn report(&self, policy: &str) -> (f64, f64) {
        let reused = 100.0 * self.reused as f64 / self.sent as f64;
        let filled =
            100.0 * self.full.iter().sum::<u64>() as f64 / (self.full.len() as u64 * BUDGET) as f64;
        println!(
            "{policy:<15} {reused:.1}% of {} prompt tokens repeat, window {filled:.1}% full",
            self.sent
        );
        (reused, filled)
    }
}

/// A message's tokens as annal counts them.
fn tokens(value: &Value) -> u64 {
    match value {
        Value::String(text) => bpe_openai::o200k_base().count(text.as_str()) as u64,
        Value::Array(items) => items.iter().map(tokens).sum(),
        Value::Object(fields) => fields.values().map(tokens).sum(),
        _ => 0,
    }
}

/// A request is built wherever the model spoke. The sliding window keeps the system prompt and as
/// many of the newest messages as fit.
async fn reuse(runs: Vec<Vec<Json>>) -> Outcome<(f64, f64)> {
    let dir = tempfile::tempdir()?;
    let engine = Engine::open(&dir).await?;
    let (mut ours, mut sliding) = (Tally::default(), Tally::default());
    let (mut system, mut window, mut sent, mut has_slid) =
        (0, Vec::<(u64, bool)>::new(), None, false);
    for message in runs.into_iter().flatten() {
        let value: Value = message.decode()?;
        if value["role"] == "assistant" {
            let context = engine.build_context(request()).await?;
            ours.add(context.tokens, context.reused_tokens, context.prefix_break.is_some());
            let size = |window: &[(u64, bool)]| {
                system + 4 + window.iter().map(|(tokens, _)| tokens).sum::<u64>()
            };
            while size(&window) > BUDGET || window.first().is_some_and(|(_, is_result)| *is_result)
            {
                window.remove(0);
                (sent, has_slid) = (Some(system), true);
            }
            sliding.add(size(&window), sent.replace(size(&window) - 4).unwrap_or(0), has_slid);
        }
        match value["role"].as_str() {
            Some("system") => system = 4 + tokens(&value),
            role => window.push((4 + tokens(&value), role == Some("tool"))),
        }
        engine.append_entries(AppendEntries::new("s").message(message)).await?;
    }
    engine.close().await;
    sliding.report("sliding window");
    Ok(ours.report("annal"))
}

async fn timed_turn(engine: &Engine, n: usize) -> Outcome<Duration> {
    let (entries, start) = (turn(n), Instant::now());
    engine.append_entries(entries).await?;
    engine.build_context(request()).await?;
    Ok(start.elapsed())
}

/// Two sessions, in stores of their own, take their next turns alternately, so that a busy machine
/// slows both alike.
async fn growth(short: usize, long: usize) -> Outcome<()> {
    let dirs = [tempfile::tempdir()?, tempfile::tempdir()?];
    let mut sessions = Vec::new();
    for (dir, turns) in dirs.iter().zip([short, long]) {
        let engine = Engine::open(dir).await?;
        for n in 0..turns {
            timed_turn(&engine, n).await?;
            if turns == long && (n + 1).is_multiple_of(long / 4) {
                let bytes = engine.stats().await?.bytes;
                println!(
                    "{:>6} turns: {bytes:>10} bytes on disk, {} a turn",
                    n + 1,
                    bytes / (n as u64 + 1)
                );
            }
        }
        sessions.push((engine, turns, Vec::new()));
    }
    for n in 0..short {
        for (engine, turns, times) in &mut sessions {
            times.push(timed_turn(engine, *turns + n).await?);
        }
    }
    let mut medians = Vec::new();
    for (engine, turns, times) in sessions {
        engine.close().await;
        let median = median(times);
        println!("append and build from turn {turns}: median {median:.2?}");
        medians.push(median);
    }
    println!(
        "turn {long} costs {:.2}x turn {short}",
        medians[1].as_secs_f64() / medians[0].as_secs_f64()
    );
    Ok(())
}

/// Builds the context trees of a short and a long session alternately, never from the cache.
async fn trees(short: usize, long: usize) -> Outcome<()> {
    let dir = tempfile::tempdir()?;
    let engine = Engine::open(&dir).await?;
    let mut sessions = [short, long].map(|events| (events, events.to_string(), Vec::new()));
    for (events, id, _) in &sessions {
        let mut writes = tokio::task::JoinSet::new();
        for n in 0..*events {
            let (engine, id) = (engine.clone(), id.clone());
            writes.spawn(async move {
                match n % 4 {
                    0 => {
                        engine
                            .append_entries(AppendEntries::new(id).text(Role::User, "Go on."))
                            .await
                    }
                    1 => {
                        engine
                            .set_state(SetState::new(id).user_data(
                                format!("key {}", n % 100),
                                Json::string(&n.to_string()),
                            ))
                            .await
                    }
                    2 => {
                        engine
                            .record_activity(
                                RecordActivity::new(id).tool("test").duration_ms(n as u64),
                            )
                            .await
                    }
                    _ => {
                        engine
                            .record_activity(
                                RecordActivity::new(id).workflow(format!("run {n}")).step("build"),
                            )
                            .await
                    }
                }
            });
        }
        writes.join_all().await.into_iter().try_for_each(|written| written.map(drop))?;
    }
    for round in 0..short * 2 {
        for (_, id, times) in &mut sessions {
            let start = Instant::now();
            engine.context_tree(id, TreeOptions::default().query(format!("round{round}x"))).await?;
            times.push(start.elapsed());
        }
    }
    engine.close().await;
    let [few, many] = sessions.map(|(.., times)| median(times));
    println!(
        "a context tree of {long} events costs {:.2}x one of {short}: {many:.2?} and {few:.2?}",
        many.as_secs_f64() / few.as_secs_f64()
    );
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

#[tokio::main]
async fn main() -> Outcome<()> {
    match std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        Some(path) => {
            let runs = std::fs::read_to_string(path)?
                .lines()
                .map(serde_json::from_str)
                .collect::<Result<Vec<Run>, _>>()?;
            let (reused, filled) = reuse(
                runs.into_iter().filter(|run| run.trial == 0).map(|run| run.messages).collect(),
            )
            .await?;
            if !(reused >= 94.0 && filled >= 70.0) {
                return Err("under the targets of 94% and 70%".into());
            }
        }
        None => drop(reuse((0..60).map(|n| turn(n).messages).collect()).await?),
    }
    let (short, long) = if std::env::args().any(|argument| argument == "--bench") {
        (100, 10_000)
    } else {
        (4, 40)
    };
    growth(short, long).await?;
    trees(short, long * 10).await
}
