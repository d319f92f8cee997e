//! Work on several cores, where each thread keeps a memo that is costly to fill.
//!
//! rayon would make a new memo for each run of items that it steals, and a long catch-up on its
//! shared pool would hold up the walks of searches.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// More would cost memory, and wait for the disk.
const MAX_THREADS: usize = 8;

pub(super) fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

/// The results are in the order of the items, which are also started in that order.
pub(super) fn map<T: Sync, M, R: Send>(
    items: &[T],
    memo: impl Fn() -> M + Sync,
    work: impl Fn(&mut M, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let run = || {
        let mut memo = memo();
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = indexes.map_while(|index| Some((index, items.get(index)?)));
        taken.map(|(index, item)| (index, work(&mut memo, item))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..threads().min(items.len())).map(|_| scope.spawn(run)).collect();
        let mut results = run();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
