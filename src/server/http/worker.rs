//! A token's own thread, on which its requests are parsed and its replies are encoded. The thread
//! that serves the connections then only moves bytes, so a large request stalls no other token.

use std::sync::OnceLock;

use annal::{Error, ErrorCode, Result};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// It starts with the token's first request, and ends when it is dropped: once the token is
/// revoked, and its last request has ended.
#[derive(Default)]
pub struct Worker(OnceLock<Thread>);

struct Thread {
    runtime: Handle,
    _stop_on_drop: oneshot::Sender<()>,
}

struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Worker {
    /// Dropping the future drops `work` too.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        let task = self.handle()?.spawn(work);
        let _abort = AbortOnDrop(task.abort_handle());
        task.await.map_err(|error| Error::new(ErrorCode::OutcomeUnknown, error))
    }

    fn handle(&self) -> Result<&Handle> {
        if let Some(thread) = self.0.get() {
            return Ok(&thread.runtime);
        }
        let (stop, stopped) = oneshot::channel();
        let (sender, started) = std::sync::mpsc::channel();
        let thread = std::thread::Builder::new().name("annal-token".into()).stack_size(STACK_BYTES);
        thread.spawn(move || match Builder::new_current_thread().enable_time().build() {
            Ok(runtime) => {
                let _ = sender.send(Ok(runtime.handle().clone()));
                let _ = runtime.block_on(stopped);
            }
            Err(error) => drop(sender.send(Err(error))),
        })?;
        let runtime = started.recv().map_err(std::io::Error::other)??;
        Ok(&self.0.get_or_init(|| Thread { runtime, _stop_on_drop: stop }).runtime)
    }
}
