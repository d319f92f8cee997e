use std::sync::{Mutex, MutexGuard, PoisonError};

/// How some measured values are spread.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Histogram {
    /// Rising bounds, each with the number of values that are at most that.
    pub buckets: Vec<(u64, u64)>,
    /// The number of values.
    pub count: u64,
    /// Their sum.
    pub sum: u64,
}

/// A histogram that one thread adds to while others read it.
pub(crate) struct Recorder(Mutex<Histogram>);

impl Recorder {
    pub(crate) fn new(bounds: impl IntoIterator<Item = u64>) -> Self {
        let buckets = bounds.into_iter().map(|bound| (bound, 0)).collect();
        Self(Mutex::new(Histogram { buckets, count: 0, sum: 0 }))
    }

    pub(crate) fn record(&self, value: u64) {
        let mut histogram = self.read();
        histogram
            .buckets
            .iter_mut()
            .for_each(|(bound, count)| *count += u64::from(value <= *bound));
        histogram.count += 1;
        histogram.sum += value;
    }

    pub(crate) fn read(&self) -> MutexGuard<'_, Histogram> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
