//! Which workers are alive. Each holds a lock on a file, which the system lets go when it dies, so
//! its jobs are taken over at once and not when their leases end, and its calls show as interrupted.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use annal_events::Store;
use uuid::Uuid;

use crate::Result;

/// A worker that takes any job, and one that takes only those that its caller is waiting for.
const KINDS: [&str; 2] = ["any", "own"];

pub(crate) struct WorkerLock {
    pub id: Uuid,
    path: PathBuf,
    _lock: File,
    /// The workers whose files this one found left over, and removed.
    removed: BTreeSet<Uuid>,
}

fn folder(store: &Path) -> PathBuf {
    store.join("workers")
}

/// The worker whose file it is. A store may share its folder with files that are not ours.
fn owner(path: &Path) -> Option<Uuid> {
    let (id, kind) = path.file_name()?.to_str()?.split_once('.')?;
    id.parse().ok().filter(|_| KINDS.contains(&kind))
}

fn is_held(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl WorkerLock {
    pub(crate) fn announce(store: &Path, id: Uuid, takes_any: bool) -> Result<Self> {
        let folder = folder(store);
        fs_err::create_dir_all(&folder)?;
        let mut removed = BTreeSet::new();
        for path in fs_err::read_dir(&folder)?.flatten().map(|entry| entry.path()) {
            if let Some(worker) = owner(&path).filter(|_| !is_held(&path)) {
                removed.insert(worker);
                let _ = std::fs::remove_file(path);
            }
        }
        // It gets its name only once it is locked, or another worker could take it for a leftover.
        let draft = folder.join(id.to_string());
        let (lock, path) = (
            File::from(fs_err::File::create_new(&draft)?),
            draft.with_extension(KINDS[usize::from(!takes_any)]),
        );
        lock.lock()?;
        fs_err::rename(draft, &path)?;
        Ok(Self { id, path, _lock: lock, removed })
    }

    pub(crate) fn is_dead(&self, store: &Store, worker: Uuid) -> bool {
        worker != self.id && (self.removed.contains(&worker) || has_died(store, worker))
    }
}

/// On a replica, a worker that has left no trace here is another node's, and is taken to be alive.
pub(crate) fn has_died(store: &Store, worker: Uuid) -> bool {
    let files = KINDS.map(|kind| folder(store.dir()).join(format!("{worker}.{kind}")));
    (!store.has_upstream() || files.iter().any(|file| file.exists()))
        && !files.iter().any(|file| is_held(file))
}

impl Drop for WorkerLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Whether some process on this machine is working the queue off.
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
