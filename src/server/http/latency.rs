//! How long requests take, by route and method.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const BOUNDS_MS: [u64; 15] =
    [1, 2, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000];

type ByRoute = BTreeMap<(String, &'static str), Durations>;

#[derive(Default)]
pub struct Latencies(Mutex<ByRoute>);

/// A histogram, in microseconds.
pub struct Durations {
    /// Rising bounds, each with the number of requests that took at most that.
    pub buckets: [(u64, u64); BOUNDS_MS.len()],
    pub count: u64,
    pub sum: u64,
}

impl Default for Durations {
    fn default() -> Self {
        Self { buckets: BOUNDS_MS.map(|bound| (bound * 1000, 0)), count: 0, sum: 0 }
    }
}

impl Latencies {
    /// `route` is a pattern, so there are only so many.
    pub fn record(&self, route: &str, method: &'static str, duration: Duration) {
        let taken = duration.as_micros() as u64;
        let mut by_route = self.by_route();
        let durations = by_route.entry((route.into(), method)).or_default();
        for (bound, count) in &mut durations.buckets {
            *count += u64::from(taken <= *bound);
        }
        durations.count += 1;
        durations.sum += taken;
    }

    pub fn by_route(&self) -> MutexGuard<'_, ByRoute> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
