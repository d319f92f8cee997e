//! Stopping work that nobody waits for any more.
//!
//! A thread runs its work under a [`Cancellation`]. Every read of a table [`check`]s it, so a scan
//! of any length fails at its next row, and unwinds through its ordinary error path.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Result, StoreError};

thread_local! {
    static CURRENT: RefCell<Option<Cancellation>> = const { RefCell::new(None) };
}

/// The side of the work.
pub struct Cancellation(Arc<AtomicBool>);

/// The side of whoever waits for it.
pub struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Cancellation {
    pub fn pair() -> (Self, CancelOnDrop) {
        let flag = Arc::new(AtomicBool::new(false));
        (Self(flag.clone()), CancelOnDrop(flag))
    }

    /// Runs `work` on this thread, unless it has been cancelled already.
    pub fn run<T, E: From<StoreError>>(self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        struct Restore(Option<Cancellation>);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }

        let _restore = Restore(CURRENT.replace(Some(self)));
        check()?;
        work()
    }
}

/// Whether this thread's work can be cancelled.
pub fn is_possible() -> bool {
    CURRENT.with_borrow(Option::is_some)
}

/// Fails as [`StoreError::Closed`] once this thread's work has been cancelled.
pub fn check() -> Result<()> {
    CURRENT.with_borrow(|current| match current {
        Some(Cancellation(flag)) if flag.load(Ordering::Relaxed) => Err(StoreError::Closed),
        _ => Ok(()),
    })
}
