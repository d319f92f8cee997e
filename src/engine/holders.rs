//! Naming the processes that are in the way.

use std::path::Path;
use std::time::{Duration, Instant};

use annal_events::{Holder, StoreError};

use crate::{Error, ErrorCode};

/// How long a purge waits for others to close the old file. An idle one looks four times a second.
const LETTING_GO: Duration = Duration::from_secs(5);

pub(super) fn listed(holders: &[Holder]) -> String {
    holders.iter().map(Holder::to_string).collect::<Vec<_>>().join(", ")
}

/// Adds to the error of a lock that was held for too long who holds it. Any other stays as it is.
pub(super) fn naming_holders(dir: &Path, error: Error) -> Error {
    if error != StoreError::Busy.into() {
        return error;
    }
    let mut holders = Holder::all(dir);
    holders.retain(|it| it.is_writing || it.is_stopped || it.pins_file);
    let hint = "let it finish, or end it, and try again; never delete a lock file";
    match &holders[..] {
        [] => error,
        all if all.iter().all(|it| it.pins_file) => {
            Error::new(ErrorCode::Busy, format!("the store is open in {}", listed(all)))
                .with_hint("an older release needs the file to stay; stop it, and try again; never delete a lock file")
        }
        all => Error::new(ErrorCode::Busy, format!("{error}: {}", listed(all))).with_hint(hint),
    }
}

/// Waits until nobody has a replaced file open, and warns of those who do not let go.
pub(super) fn wait_for_old_files(dir: &Path) {
    let start = Instant::now();
    loop {
        let mut holders = Holder::all(dir);
        holders.retain(|holder| holder.has_old_file);
        if holders.is_empty() {
            return;
        }
        if start.elapsed() > LETTING_GO {
            let holders = listed(&holders);
            return tracing::warn!(
                "the old file keeps its bytes for as long as it is open in {holders}"
            );
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}
