//! The hooks that have failed. No client shows those, so `doctor` does.
//!
//! They are lines of a file beside the log, since it may be the store that failed. A line has a time,
//! the client, its event and the error, and nothing that a user or a model said.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::private::create_private_folder;
use crate::{Error, create_private_file};

/// A larger file is started anew.
const MAX_BYTES: u64 = 256 << 10;
const RECENT: SignedDuration = SignedDuration::from_hours(24);

pub(crate) fn path(store: &Path) -> PathBuf {
    store.join("hook-failures.log")
}

pub fn add(store: &Path, hook: &str, error: &Error) -> io::Result<()> {
    let path = path(store);
    if !path.metadata().is_ok_and(|file| file.len() < MAX_BYTES) {
        create_private_folder(store)?;
        create_private_file(&path)?;
    }
    let line = format!("{:.0} {hook}: {error}; {}", Timestamp::now(), error.hint());
    let mut file = std::fs::File::options().append(true).open(path)?;
    file.write_all(format!("{}\n", line.replace(char::is_control, " ")).as_bytes())
}

/// The lines of the last day, oldest first.
pub(crate) fn recent(store: &Path) -> Vec<String> {
    within(store, RECENT)
}

/// Whether one has failed in the last ten minutes.
pub fn has_just_failed(store: &Path) -> bool {
    !within(store, SignedDuration::from_mins(10)).is_empty()
}

fn within(store: &Path, time: SignedDuration) -> Vec<String> {
    let is_within = |line: &&str| {
        let failed = line.split(' ').next().and_then(|it| it.parse().ok());
        failed.is_some_and(|failed| Timestamp::now().duration_since(failed) < time)
    };
    let text = std::fs::read_to_string(path(store)).unwrap_or_default();
    text.lines().filter(is_within).map(String::from).collect()
}
