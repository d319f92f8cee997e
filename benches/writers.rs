//! Durable writes per second from one caller and from 64, which share commits.
//!
//! `cargo bench --bench writers`. Under `cargo test` it only shows that it runs.

use std::time::{Duration, Instant};

use annal::{Engine, NewElement};
use tokio::task::JoinSet;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Writes per second, and writes per commit, on a new store.
async fn measure(callers: usize, duration: Duration) -> Result<(f64, f64)> {
    let store = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let engine = Engine::open(&store).await?;
    // The first write creates the store and loads the tokenizer.
    engine.add_element(NewElement::memory("warm")).await?;

    let (start, mut tasks) = (Instant::now(), JoinSet::new());
    for caller in 0..callers {
        let engine = engine.in_project(format!("project-{}", caller % 8));
        tasks.spawn(async move {
            let filler = "a sentence about the size of a real memory, ".repeat(6);
            let mut writes = 0u32;
            while start.elapsed() < duration {
                engine
                    .add_element(NewElement::memory(format!(
                        "Caller {caller}, write {writes}: {filler}"
                    )))
                    .await?;
                writes += 1;
            }
            Ok(writes)
        });
    }
    let writes = f64::from(tasks.join_all().await.into_iter().sum::<annal::Result<u32>>()?);
    let seconds = start.elapsed().as_secs_f64();
    let commits = engine.stats().await?.commits - 1;
    engine.close().await;
    Ok((writes / seconds, writes / commits as f64))
}

#[tokio::main]
async fn main() -> Result<()> {
    let is_bench = std::env::args().any(|argument| argument == "--bench");
    let duration = Duration::from_millis(if is_bench { 5000 } else { 100 });
    println!("callers  writes/s  writes/commit");
    let mut rates = Vec::new();
    for callers in [1, 64] {
        let (rate, batch) = measure(callers, duration).await?;
        println!("{callers:>7}  {rate:>8.0}  {batch:>13.1}");
        rates.push(rate);
    }
    println!("64 callers write at {:.1}x the rate of one", rates[1] / rates[0]);
    Ok(())
}
