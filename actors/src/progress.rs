//! Telling a caller how far long work has come.

use std::fmt;
use std::sync::Arc;

/// Is told how many jobs or records are done, and how many there are in all if that is known.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Report>>);

type Report = dyn Fn(u64, Option<u64>) + Send + Sync;

impl Progress {
    /// Calls `report` on the engine's own thread, so it must not block.
    pub fn new(report: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(report)))
    }

    #[doc(hidden)]
    pub fn report(&self, done: u64, total: Option<u64>) {
        self.0.iter().for_each(|report| report(done, total));
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}
