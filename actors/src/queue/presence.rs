//! Which workers are alive. Each holds a lock on a file, which the system lets go when it dies, so
//! its jobs are taken over at once and not when their leases end.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::Result;

/// A worker that takes any job, and one that takes only those that its caller is waiting for.
const KINDS: [&str; 2] = ["any", "own"];

pub(super) struct Presence {
    pub id: Uuid,
    path: PathBuf,
    _lock: File,
}

fn folder(store: &Path) -> PathBuf {
    store.join("workers")
}

fn is_held(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl Presence {
    pub(super) fn announce(store: &Path, takes_any: bool) -> Result<Self> {
        let (id, folder) = (Uuid::now_v7(), folder(store));
        std::fs::create_dir_all(&folder)?;
        let is_leftover = |path: &PathBuf| path.extension().is_some() && !is_held(path);
        for leftover in folder.read_dir()?.flatten().map(|entry| entry.path()).filter(is_leftover) {
            let _ = std::fs::remove_file(leftover);
        }
        // It gets its name only once it is locked, or another worker could take it for a leftover.
        let draft = folder.join(id.to_string());
        let (lock, path) =
            (File::create_new(&draft)?, draft.with_extension(KINDS[usize::from(!takes_any)]));
        lock.lock()?;
        std::fs::rename(draft, &path)?;
        Ok(Self { id, path, _lock: lock })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

pub(super) fn is_alive(store: &Path, worker: Uuid) -> bool {
    KINDS.iter().any(|kind| is_held(&folder(store).join(format!("{worker}.{kind}"))))
}

/// Whether some process is working the queue off.
pub fn has_worker(store: &Path) -> bool {
    let takes_any = |path: &PathBuf| path.extension().is_some_and(|kind| kind == KINDS[0]);
    folder(store)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(takes_any)
        .any(|path| is_held(&path))
}
