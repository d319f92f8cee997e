//! The size limits, and the checks that name them.

use std::fmt::Display;

use crate::{Error, ErrorCode, Result};

/// The bytes of one element.
pub const ELEMENT_BYTES: usize = 1 << 20;
/// The bytes of one entry of a session.
pub const ENTRY_BYTES: usize = 16 << 20;
/// A request through the gateway, or a recorded reply.
pub const CALL_BYTES: usize = 32 << 20;
/// A value of host state.
pub const STATE_BYTES: usize = 64 << 20;
/// The bytes of an id, a name or a tag.
pub const NAME_BYTES: usize = 512;
/// The tags, or the declared links, of one element.
pub const LIST_ITEMS: usize = 1000;

/// The refusal for something that is over `limit` bytes.
pub fn too_large(what: &str, limit: usize) -> Error {
    let limit = match limit >> 20 {
        0 => format!("{limit} bytes"),
        mebibytes => format!("{mebibytes} MiB"),
    };
    Error::new(ErrorCode::LimitExceeded, format!("{what} is over the limit of {limit}"))
}

pub(crate) fn check_size(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit { Err(too_large(what, limit)) } else { Ok(()) }
}

pub(crate) fn check_count(what: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        let message = format!("{count} {what} are over the limit of {limit}");
        return Err(Error::new(ErrorCode::LimitExceeded, message)
            .with_hint(format!("keep to {limit} or fewer")));
    }
    Ok(())
}

/// An id, name or tag is any text that is neither blank nor too long. It is kept exactly.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    if name.trim().is_empty() {
        return Err(
            Error::invalid(format!("{what} is empty")).with_hint("give a text that is not blank")
        );
    }
    check_size(what, name.len(), NAME_BYTES)
}

/// No project can take the name of a user's partition.
pub(crate) fn check_project(id: &str) -> Result<()> {
    if crate::partition::user(Some(id)).is_some() {
        return Err(Error::invalid("the project's id has a NUL character"));
    }
    check_name("the project's id", id)
}

pub(crate) fn check_optional_name(what: &str, name: &Option<String>) -> Result<()> {
    name.as_deref().map_or(Ok(()), |name| check_name(what, name))
}

pub(crate) fn check_fraction(what: &str, value: f64) -> Result<()> {
    if !(0.0..=1.0).contains(&value) {
        return Err(Error::invalid(format!("{what} must be between 0 and 1, not {value}")));
    }
    Ok(())
}

pub(crate) fn check_revision(
    what: &str,
    id: &str,
    expected: Option<u64>,
    actual: u64,
) -> Result<()> {
    match expected {
        Some(expected) if expected != actual => {
            let message = format!("{what} {id} is at revision {actual}, not {expected}");
            Err(Error::new(ErrorCode::Conflict, message))
        }
        _ => Ok(()),
    }
}

/// Refuses a range of dates that nothing could lie in.
pub(crate) fn check_range<T: PartialOrd + Display>(from: Option<T>, to: Option<T>) -> Result<()> {
    match from.zip(to) {
        Some((from, to)) if from > to => Err(Error::invalid(format!(
            "the range of dates starts at {from}, after its end at {to}"
        ))
        .with_hint("give the earlier date as the start")),
        _ => Ok(()),
    }
}

pub(crate) fn check_query(query: &str) -> Result<()> {
    if query.trim().is_empty() {
        return Err(Error::invalid("the query is empty")
            .with_hint("give some words, or list what there is instead"));
    }
    check_size("the query", query.len(), ELEMENT_BYTES)
}
