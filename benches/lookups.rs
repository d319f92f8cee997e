//! How search and the reverse lookup grow with the store. Each is timed at 1,000 memories and at
//! 100,000, all in one project and half of them linked to one element.
//!
//! `cargo bench --bench lookups`. Under `cargo test` it only shows that it runs.

use std::time::Instant;

use annal::{ElementType, Engine, FindRelated, Import, Input, NewElement, SearchMemories, SortBy};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One of 20,000 words, the nth of which comes about 1/n as often as the first.
fn word(seed: &mut u64) -> String {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    format!("w{}", 20_000f64.powf((*seed >> 11) as f64 / (1u64 << 53) as f64) as u32)
}

/// The median of `runs` calls, in microseconds.
async fn median<T>(
    runs: usize,
    mut call: impl AsyncFnMut(usize) -> annal::Result<T>,
) -> Result<f64> {
    let mut times = Vec::new();
    for run in 0..runs {
        let start = Instant::now();
        call(run).await?;
        times.push(start.elapsed().as_secs_f64() * 1e6);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}

async fn measure(memories: usize) -> Result<[f64; 3]> {
    let store = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let engine = Engine::open(&store).await?.in_project("bench");
    engine.add_element(NewElement::new(ElementType::Persona, "Hub").id("hub")).await?;
    let mut seed = 1;
    let line = |n: usize| {
        let content: Vec<_> = (0..50).map(|_| word(&mut seed)).collect();
        json!({"content": content.join(" "), "related_to": if n.is_multiple_of(2) { "hub" } else { "" }}).to_string()
    };
    engine
        .import_memories(Import::new(Input::text((0..memories).map(line).collect::<String>())))
        .await?;

    // The 30 commonest words stand for stop words.
    let mut telling = std::iter::repeat_with(|| word(&mut seed))
        .filter(|word| word[1..].parse().is_ok_and(|rank: u32| rank > 30));
    let queries: Vec<_> =
        (0..101).map(|_| telling.by_ref().take(3).collect::<Vec<_>>().join(" ")).collect();
    // The limit varies around 50, so that the cache answers none of these.
    let newest = async |sort_by, run: usize| {
        engine.related_memories(FindRelated::new("hub").sort_by(sort_by).limit(45 + run)).await
    };
    let times = [
        median(101, async |run| engine.search_memories(SearchMemories::new(&queries[run])).await)
            .await?,
        median(11, async |run| newest(SortBy::UpdatedAt, run).await).await?,
        median(11, async |run| newest(SortBy::CreatedAt, run).await).await?,
    ];
    engine.close().await;
    Ok(times)
}

#[tokio::main]
async fn main() -> Result<()> {
    let is_bench = std::env::args().any(|argument| argument == "--bench");
    let sizes = if is_bench { [1000, 100_000] } else { [10, 100] };
    let (small, large) = (measure(sizes[0]).await?, measure(sizes[1]).await?);
    println!("{:<24}{:>12}{:>12}", "median microseconds", sizes[0], sizes[1]);
    let names = ["search, top 10 of 3", "newest 50, by update", "newest 50, by creation"];
    for (row, name) in names.iter().enumerate() {
        println!("{name:<24}{:>12.0}{:>12.0}", small[row], large[row]);
    }
    Ok(())
}
