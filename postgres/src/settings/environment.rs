//! The variables and the home folder in which libpq looks for settings.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

#[derive(Default)]
pub(crate) struct Environment {
    pub(super) variables: BTreeMap<OsString, OsString>,
    pub(super) home: Option<PathBuf>,
}

impl Environment {
    pub(crate) fn of_process() -> Self {
        let home = match cfg!(windows) {
            true => std::env::var_os("APPDATA").map(|it| PathBuf::from(it).join("postgresql")),
            false => std::env::home_dir(),
        };
        let is_libpqs = |name: &OsString| name.as_encoded_bytes().starts_with(b"PG");
        Self { variables: std::env::vars_os().filter(|(name, _)| is_libpqs(name)).collect(), home }
    }

    /// An empty variable counts as unset.
    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|it| !it.is_empty())
    }

    pub(super) fn service_file(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(".pg_service.conf"))
    }

    pub(super) fn password_file(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(if cfg!(windows) { "pgpass.conf" } else { ".pgpass" }))
    }

    pub(crate) fn tls_file(&self, name: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(if cfg!(windows) { "" } else { ".postgresql" }).join(name))
    }
}
