//! The log of annal on PostgreSQL. `docs/upstream.md` describes its tables.

mod session;
mod sql;
mod tls;
mod url;
mod wire;

use std::sync::atomic::{AtomicUsize, Ordering};

use annal_events::upstream::{Binding, Session, Upstream};
use annal_events::{Result, StoreError};
use tokio::sync::watch;
use tokio_postgres_rustls::MakeRustlsConnect;

use session::Connection;
use url::Settings;

/// One named log, on whichever of some servers takes writes.
pub struct Postgres {
    settings: Settings,
    tls: MakeRustlsConnect,
    /// Marks this process's notifications, which it has no need to hear.
    sender: String,
    /// The server that answered last.
    primary: AtomicUsize,
}

impl Postgres {
    /// It connects to nothing yet. `password` is for a URL that has none. No error quotes either.
    pub fn new(url: &str, password: Option<&str>) -> Result<Self, String> {
        let settings = Settings::parse(url, password)?;
        let tls = tls::connector(settings.check, settings.roots.as_deref())?;
        let sender = uuid::Uuid::new_v4().to_string();
        Ok(Self { settings, tls, sender, primary: AtomicUsize::new(0) })
    }
}

impl Upstream for Postgres {
    fn binding(&self) -> &Binding {
        &self.settings.binding
    }

    /// The driver could try the hosts itself, but would wait for ever on one that accepts a
    /// connection and then says nothing.
    fn connect(&self, stop: watch::Receiver<bool>) -> Result<Box<dyn Session>> {
        let (servers, first) = (&self.settings.servers, self.primary.load(Ordering::Relaxed));
        let mut failures = Vec::new();
        for index in (first..servers.len()).chain(0..first) {
            match Connection::open(self, &servers[index], stop.clone()) {
                Ok(connection) => {
                    self.primary.store(index, Ordering::Relaxed);
                    return Ok(Box::new(connection));
                }
                Err(StoreError::Unavailable(failure)) => failures.push(failure),
                Err(other) => return Err(other),
            }
        }
        Err(StoreError::Unavailable(failures.join("; ")))
    }
}
