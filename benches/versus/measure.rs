//! Timing, and the table's rows.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::workload::{Result, is_bench};

pub fn heading() {
    println!("{:<44}{:>12}{:>12}{:>9}  baseline", "", "annal", "baseline", "ratio");
}

/// Enough decimals for three digits.
fn figure(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize)
}

pub fn row(what: &str, [ours, theirs]: [f64; 2], baseline: &str) {
    println!(
        "{what:<44}{:>12}{:>12}{:>9}  {baseline}",
        figure(ours),
        figure(theirs),
        figure(ours / theirs)
    );
}

pub fn alone(what: &str, ours: f64) {
    println!("{what:<44}{:>12}", figure(ours));
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub async fn milliseconds<T>(work: impl Future<Output = Result<T>>) -> Result<f64> {
    let start = Instant::now();
    let _result = black_box(work.await?);
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// The median milliseconds of each side. They take turns at ten calls, so that a busy machine slows
/// both alike, and stop early after 20 seconds.
pub async fn race<A, B>(
    calls: usize,
    mut ours: impl AsyncFnMut(usize) -> Result<A>,
    mut theirs: impl AsyncFnMut(usize) -> Result<B>,
) -> Result<[f64; 2]> {
    let (calls, start) = (Vec::from_iter(0..if is_bench() { calls } else { 2 }), Instant::now());
    let mut times = [Vec::new(), Vec::new()];
    for turn in calls.chunks(10).take_while(|_| start.elapsed() < Duration::from_secs(20)) {
        for &n in turn {
            times[0].push(milliseconds(ours(n)).await?);
        }
        for &n in turn {
            times[1].push(milliseconds(theirs(n)).await?);
        }
    }
    Ok(times.map(median))
}

/// Fails the bench unless both sides did the same work.
pub fn same<T: PartialEq + std::fmt::Debug>(what: &str, ours: T, theirs: T) -> Result<()> {
    if ours == theirs { Ok(()) } else { Err(format!("{what}: {ours:?} is not {theirs:?}").into()) }
}
