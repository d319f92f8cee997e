//! SIGHUP, which asks a server to read its tokens again.

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Hangups {
    #[cfg(unix)]
    signals: Signal,
}

impl Hangups {
    /// From now on the signal does not end the process, even after this is dropped.
    pub fn catch() -> std::io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            signals: signal(SignalKind::hangup())?,
        })
    }

    /// Waits for the next one: for ever, on a system that has none.
    pub async fn next(&mut self) {
        #[cfg(unix)]
        if self.signals.recv().await.is_some() {
            return;
        }
        std::future::pending().await
    }
}
