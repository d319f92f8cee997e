//! The files that TLS is configured with.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use rustls::pki_types::pem::PemObject;

pub(super) enum File {
    /// A parameter names it, so it has to be there.
    Named(PathBuf),
    /// libpq's default, which counts if it is there.
    Usual(Option<PathBuf>),
}

impl File {
    pub(super) fn new(named: Option<&str>, usual: Option<PathBuf>) -> Self {
        named.map_or(Self::Usual(usual), |path| Self::Named(path.into()))
    }

    pub(super) fn is_named(&self) -> bool {
        matches!(self, Self::Named(_))
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::Named(path) => Some(path),
            Self::Usual(path) => path.as_deref().filter(|path| path.exists()),
        }
    }
}

pub(super) fn unreadable(path: &Path, cause: impl Display) -> String {
    format!("cannot read {}: {cause}", path.display())
}

/// A file's items of one kind, of which it has to have some. No error quotes it: it may hold a key.
pub(super) fn pem<T: PemObject>(path: &Path, kind: &str) -> Result<Vec<T>, String> {
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
    let items = T::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>().ok();
    let items = items.filter(|items| !items.is_empty());
    items.ok_or_else(|| unreadable(path, format_args!("it is not a {kind} in PEM")))
}
