use std::{fmt, io};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a model cannot be used. Each has the file's name within the model's folder.
#[derive(Debug)]
pub enum Error {
    /// The file cannot be read.
    Io(&'static str, io::Error),
    /// It is malformed, or asks for something that is not implemented.
    Invalid(&'static str, String),
}

impl Error {
    pub(crate) fn invalid(file: &'static str, why: impl fmt::Display) -> Self {
        Self::Invalid(file, why.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(file, why) => write!(f, "{file}: {why}"),
            Self::Invalid(file, why) => write!(f, "{file}: {why}"),
        }
    }
}

impl std::error::Error for Error {}
