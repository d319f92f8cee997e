//! How a match grows with the map and with the request, and how much everyday talk the example map
//! mistakes for commands.
//!
//! `cargo bench --bench commands -- [UTTERANCES]`, where the file has one request a line, none of
//! them meant for a coding agent. Under `cargo test` it only shows that it runs.

use std::time::Instant;

use annal::{Engine, Input, LoadPatterns, MatchCommand, NewPattern};
use serde_json::json;
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const VERBS: [&str; 10] =
    ["open", "run", "show", "list", "find", "build", "stop", "copy", "test", "sync"];

async fn open() -> Result<(Engine, TempDir)> {
    let store = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    Ok((Engine::open(&store).await?.in_project("bench"), store))
}

/// The median time of these requests, in microseconds. Each must match, or else none may.
async fn median(
    engine: &Engine,
    requests: impl Iterator<Item = String>,
    matches: bool,
) -> Result<f64> {
    let mut times = Vec::new();
    for text in requests {
        let request = MatchCommand::new(text).min_score(0.0);
        let start = Instant::now();
        let found = engine.match_command(request).await?;
        times.push(start.elapsed().as_secs_f64() * 1e6);
        if found.matched != matches {
            return Err(format!("expected matched = {matches}: {found:?}").into());
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

/// The nth of the made-up words that end in `suffix`.
fn word(n: usize, suffix: &str) -> String {
    n.to_string()
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'a'))
        .chain(suffix.chars())
        .collect()
}

/// No word is rare: 10,000 patterns are made of 10 verbs, 25 adjectives and 40 nouns.
fn phrase(n: usize, argument: &str) -> String {
    let (verb, adjective, noun) = (VERBS[n % 10], word(n / 10 % 25, "ish"), word(n / 250, "let"));
    match n % 3 {
        0 => format!("{verb} the {adjective} {noun} in {argument}"),
        1 => format!("{verb} {argument} with the {adjective} {noun}"),
        _ => format!("{argument} {verb} the {adjective} {noun}"),
    }
}

/// A match, a miss, and a match as the first request of a newly opened engine.
async fn among(patterns: usize, runs: usize) -> Result<[f64; 3]> {
    let (engine, store) = open().await?;
    let line =
        |n| json!({"toolName": format!("tool{n}"), "nlpPattern": phrase(n, "{path}")}).to_string();
    engine
        .load_patterns(LoadPatterns::new(Input::text((0..patterns).map(line).collect::<String>())))
        .await?;
    let requests = || (0..runs).map(|run| phrase(run * 7919 % patterns, "src/main.rs"));
    let hit = median(&engine, requests(), true).await?;
    let miss = median(&engine, requests().map(|text| text.replace("the", "a")), false).await?;
    engine.close().await;
    let mut firsts = Vec::new();
    for request in requests().take(21) {
        let engine = Engine::open(&store).await?.in_project("bench");
        firsts.push(median(&engine, [request].into_iter(), true).await?);
        engine.close().await;
    }
    firsts.sort_by(f64::total_cmp);
    Ok([hit, miss, firsts[firsts.len() / 2]])
}

/// The worst case for backtracking: every word is there, and only the last part never fits.
async fn under_wildcards(wildcards: usize, lengths: [usize; 3]) -> Result<Vec<f64>> {
    let (engine, _store) = open().await?;
    engine.add_pattern(NewPattern::new(format!("{}b", "a * ".repeat(wildcards)), "tool")).await?;
    let mut times = Vec::new();
    for words in lengths {
        let request = format!("a b{}", " a".repeat(words - 2));
        times.push(median(&engine, std::iter::repeat_n(request, 5), false).await?);
    }
    engine.close().await;
    Ok(times)
}

async fn false_matches(path: &str) -> Result<()> {
    let (engine, _store) = open().await?;
    let map = Input::text(include_str!("../examples/data/commands.xml"));
    let patterns = engine.load_patterns(LoadPatterns::new(map)).await?.created;
    let text = std::fs::read_to_string(path)?;
    let (mut matched, mut all) = (0_u32, 0_u32);
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        matched += u32::from(engine.match_command(MatchCommand::new(line)).await?.matched);
        all += 1;
    }
    engine.close().await;
    let share = 100.0 * f64::from(matched) / f64::from(all);
    println!(
        "\nthe example map's {patterns} patterns match {matched} of {all} utterances: {share:.2}%"
    );
    if share <= 1.0 { Ok(()) } else { Err("that is not within 1%".into()) }
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let is_bench = arguments.iter().any(|argument| argument == "--bench");
    let (sizes, runs) = if is_bench { ([100, 10_000], 1001) } else { ([10, 100], 3) };
    let (small, large) = (among(sizes[0], runs).await?, among(sizes[1], runs).await?);
    println!("{:<24}{:>10}{:>10}  ratio", "microseconds, patterns", sizes[0], sizes[1]);
    for (row, name) in
        ["a match", "a miss, with candidates", "an engine's first match"].iter().enumerate()
    {
        println!(
            "{name:<24}{:>10.0}{:>10.0}  {:.1}",
            small[row],
            large[row],
            large[row] / small[row]
        );
    }

    let lengths = if is_bench { [1000, 10_000, 100_000] } else { [10, 100, 1000] };
    let [short, middle, long] = lengths;
    println!(
        "\n{:<24}{short:>10}{middle:>10}{long:>10}  growth for each tenfold",
        "microseconds, words"
    );
    for wildcards in [1, 10, 50] {
        let times = under_wildcards(wildcards, lengths).await?;
        let (name, growth) =
            (format!("wildcards: {wildcards}"), [times[1] / times[0], times[2] / times[1]]);
        println!(
            "{name:<24}{:>10.0}{:>10.0}{:>10.0}  {:.1}, {:.1}",
            times[0], times[1], times[2], growth[0], growth[1]
        );
    }

    // Under `cargo test` an argument may be a filter for the names of tests.
    let is_path =
        |it: &&String| !it.starts_with('-') && (is_bench || std::path::Path::new(it).is_file());
    match arguments.iter().find(is_path) {
        Some(path) => false_matches(path).await,
        None => Ok(()),
    }
}
