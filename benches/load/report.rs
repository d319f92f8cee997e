//! What the processes of the load test did, and its table.

use clap::ValueEnum;
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::workload::Result;

/// What one process did.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// Each request's kind and microseconds.
    pub latencies: Vec<(Kind, u64)>,
    pub errors: Vec<String>,
    pub seconds: f64,
    /// For each log of a node, the positions that it reached, with the time in microseconds.
    pub reached: Vec<Vec<(u64, i64)>>,
    /// Its heap at the end of each quarter of the run, and its peak with mapped files, in megabytes.
    pub heap: Vec<f64>,
    pub peak: Option<f64>,
}

/// For each record that arrived while all nodes were running, the microseconds from the first node
/// having it to the last.
fn lags(reports: &[Report], log: usize) -> Vec<u64> {
    let nodes = || reports.iter().map(|report| &report.reached[log]);
    let first = nodes().filter_map(|reached| Some(reached.first()?.0)).max().unwrap_or(0);
    let last = nodes().filter_map(|reached| Some(reached.last()?.0)).min().unwrap_or(0);
    let lag = |position| {
        let times = || nodes().map(|it| it[it.partition_point(|(at, _)| *at < position)].1);
        Some(times().max()?.abs_diff(times().min()?))
    };
    (first + 1..=last).filter_map(lag).collect()
}

fn row(name: &str, seconds: f64, microseconds: impl Iterator<Item = u64>) -> Result<()> {
    let mut histogram = Histogram::<u64>::new(3)?;
    for value in microseconds {
        histogram.record(value)?;
    }
    let [p50, p99, p999] =
        [0.5, 0.99, 0.999].map(|share| histogram.value_at_quantile(share) as f64 / 1e3);
    if !histogram.is_empty() {
        println!(
            "{name:<10}{:>10.1}{p50:>10.2}{p99:>10.2}{p999:>10.2}",
            histogram.len() as f64 / seconds
        );
    }
    Ok(())
}

pub fn print(reports: &[Report]) -> Result<()> {
    let seconds = reports.iter().map(|report| report.seconds).fold(0.0, f64::max);
    let requests = || reports.iter().flat_map(|report| &report.latencies);
    println!("{:<10}{:>10}{:>10}{:>10}{:>10}", "", "a second", "p50 ms", "p99 ms", "p99.9 ms");
    for kind in Kind::value_variants() {
        row(&format!("{kind:?}"), seconds, requests().filter(|it| it.0 == *kind).map(|it| it.1))?;
    }
    row("All", seconds, requests().map(|it| it.1))?;
    if let [first, _, ..] = reports {
        row("Lag", seconds, (0..first.reached.len()).flat_map(|log| lags(reports, log)))?;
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
