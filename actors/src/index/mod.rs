//! Disposable indexes, which follow the log or the files.

pub(crate) mod text;
