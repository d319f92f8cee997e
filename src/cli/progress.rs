//! Showing that a long run is moving, and ending it in good order.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use annal::{Progress, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::Output;

/// Whether a bar has been drawn since the latest spinner began. The two share a line.
static HAS_COUNTED: AtomicBool = AtomicBool::new(false);

/// For work that gives no count, or none at first: on a terminal, a spinner once it takes a while.
pub fn waiting<T>(doing: &'static str, work: impl Future<Output = T>) -> impl Future<Output = T> {
    // On the heap, so that a command's future does not hold it twice.
    let mut work = Box::pin(work);
    async move {
        if std::io::stderr().is_terminal() {
            tokio::select! {
                outcome = &mut work => return outcome,
                () = spin(doing) => {}
            }
        }
        work.await
    }
}

/// Ends when a bar takes over.
async fn spin(doing: &'static str) {
    HAS_COUNTED.store(false, Ordering::Relaxed);
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::no_length()
        .with_style(style)
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear);
    tokio::time::sleep(Duration::from_secs(1)).await;
    while !HAS_COUNTED.load(Ordering::Relaxed) {
        spinner.tick();
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

pub fn jobs(out: Output) -> Progress {
    counting("jobs", out)
}

pub fn files(out: Output) -> Progress {
    counting("files", out)
}

pub fn records(out: Output) -> Progress {
    counting("records", out)
}

#[cfg(feature = "model")]
pub fn megabytes(out: Output) -> Progress {
    counting("MB", out)
}

/// A bar on a terminal, and elsewhere a line every few seconds.
pub fn counting(things: &'static str, out: Output) -> Progress {
    if std::io::stderr().is_terminal() {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}, {elapsed}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_message(things)
            .with_finish(ProgressFinish::AndClear);
        return Progress::new(move |done, total| {
            HAS_COUNTED.store(true, Ordering::Relaxed);
            bar.set_length(total.unwrap_or(done).max(done));
            bar.set_position(done);
        });
    }
    let last = Mutex::new((Instant::now(), 0));
    Progress::new(move |done, total| {
        if let Ok(mut last) = last.lock()
            && last.0.elapsed() > Duration::from_secs(5)
            && last.1 != done
        {
            *last = (Instant::now(), done);
            out.note(
                total.map_or(format!("{done} {things}"), |total| {
                    format!("{done} of {total} {things}")
                }),
            );
        }
    })
}

/// Waits for Ctrl-C or SIGTERM.
pub async fn signal() -> std::io::Result<()> {
    #[cfg(unix)]
    {
        let mut terminate =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        tokio::select! {
            pressed = tokio::signal::ctrl_c() => pressed,
            _ = terminate.recv() => Ok(()),
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}

/// Runs `work` until Ctrl-C or SIGTERM, which give `None`. Closing the engine then releases its jobs.
pub async fn until_stopped<T>(work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    tokio::select! {
        biased;
        stopped = signal() => Ok(stopped.map(|()| None)?),
        outcome = work => outcome.map(Some),
    }
}
