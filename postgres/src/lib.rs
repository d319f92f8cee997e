//! The log of annal on PostgreSQL. `docs/upstream.md` describes its tables and its settings.

mod authentication;
mod connect;
mod session;
mod settings;
mod socket;
mod sql;
mod tls;
mod wire;

use std::sync::{Mutex, PoisonError};

use annal_events::upstream::{Binding, Session, Upstream};
use annal_events::{Result, StoreError};
use tokio::sync::watch;
use uuid::Uuid;

use session::Connection;
use settings::{Environment, Server, Settings};
use socket::Address;
use wire::Wire;

/// One named log, on whichever of some servers takes writes.
pub struct Postgres {
    settings: Settings,
    /// Marks this process's notifications, which it has no need to hear.
    sender: String,
    /// The server that answered last, and at which of its addresses.
    primary: Mutex<(usize, Option<Address>)>,
}

impl Postgres {
    /// Reads the URL, and libpq's variables and files where it is silent. It connects to nothing
    /// yet. No error quotes a password.
    pub fn new(url: &str) -> Result<Self, String> {
        let mut settings = Settings::read(url, &Environment::of_process())?;
        if let Some(server) = settings.servers.iter().find(|server| !server.is_local()) {
            settings.tls.check_files(&server.host)?;
        }
        if settings.is_shuffled {
            shuffle(&mut settings.servers);
        }
        Ok(Self { settings, sender: Uuid::new_v4().to_string(), primary: Mutex::default() })
    }

    /// Each address has the whole timeout to itself, so a silent one does not hide the next.
    fn connect_to(
        &self,
        server: &Server,
        first: Option<&Address>,
        stop: &watch::Receiver<bool>,
    ) -> Result<(Address, Connection)> {
        let lookup = Wire::new(&server.name, stop.clone())?;
        let mut addresses = lookup.run(self.settings.patience, socket::addresses(server))?;
        if self.settings.is_shuffled {
            shuffle(&mut addresses);
        }
        addresses.sort_by_key(|address| Some(address) != first);
        first_available(&addresses, |address| {
            let name = match addresses.len() {
                1 => server.name.clone(),
                _ => format!("{} ({address})", server.name),
            };
            let wire = Wire::new(&name, stop.clone())?;
            Ok((address.clone(), Connection::open(self, server, address, wire)?))
        })
    }
}

impl Upstream for Postgres {
    fn binding(&self) -> &Binding {
        &self.settings.binding
    }

    fn connect(&self, stop: watch::Receiver<bool>) -> Result<Box<dyn Session>> {
        let primary = || self.primary.lock().unwrap_or_else(PoisonError::into_inner);
        let (servers, (first, address)) = (&self.settings.servers, primary().clone());
        first_available((first..servers.len()).chain(0..first), |index| {
            let (address, connection) =
                self.connect_to(&servers[index], address.as_ref(), &stop)?;
            *primary() = (index, Some(address));
            Ok(Box::new(connection) as _)
        })
    }
}

/// If all are unavailable, the error says why each was.
fn first_available<C, T>(
    candidates: impl IntoIterator<Item = C>,
    attempt: impl Fn(C) -> Result<T>,
) -> Result<T> {
    let mut failures = Vec::new();
    for candidate in candidates {
        match attempt(candidate) {
            Err(StoreError::Unavailable(failure)) => failures.push(failure),
            outcome => return outcome,
        }
    }
    Err(StoreError::Unavailable(failures.join("; ")))
}

fn shuffle<T>(items: &mut [T]) {
    items.sort_by_cached_key(|_| Uuid::new_v4());
}
