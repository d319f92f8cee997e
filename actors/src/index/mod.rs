//! Disposable indexes, which follow the log or the files.

pub(crate) mod code;
pub(crate) mod text;
