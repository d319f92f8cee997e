//! redb's full check of a file, without its locks and without its writes.
//!
//! Beside other processes, a read-only handle checks only the tables. redb's own pages, which tell
//! a writer what it may overwrite, are checked only by a writable one.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fs_err::File;
use redb::{BackendError, Builder, StorageBackend};

use crate::backend::{Backend, backend};
use crate::lock::read_header;
use crate::page::FILE_HEADER;
use crate::{Result, StoreError, StoreOptions, catch_panic};

/// Reads from the file, and keeps what is written in memory.
#[derive(Debug)]
struct Overlay {
    file: Backend,
    file_len: u64,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    len: u64,
    /// Oldest first, starting with the header as it was read. A check writes little.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Overlay {
    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes().len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let end = offset + out.len() as u64;
        let (stored, added) =
            out.split_at_mut((self.file_len.clamp(offset, end) - offset) as usize);
        let in_header = (FILE_HEADER as u64).saturating_sub(offset).min(stored.len() as u64);
        self.file.read_unchecked(offset + in_header, &mut stored[in_header as usize..])?;
        added.fill(0);
        for (at, data) in &self.changes().writes {
            let (from, to) = (offset.max(*at), end.min(at + data.len() as u64));
            if from < to {
                let part = &data[(from - at) as usize..(to - at) as usize];
                out[(from - offset) as usize..][..part.len()].copy_from_slice(part);
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.changes().len = len;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.changes().writes.push((offset, data.to_vec()));
        Ok(())
    }
}

/// Checks every page. Gives false if it cannot tell, because a commit moved pages meanwhile.
pub(super) fn check_every_page(path: &Path, options: &StoreOptions) -> Result<bool> {
    let state = || {
        let file = File::open(path)?;
        Ok::<_, StoreError>((
            read_header(file.file(), options.lock_timeout)?,
            file.metadata()?.len(),
        ))
    };
    let before = state()?;
    let changes = Mutex::new(Changes { len: before.1, writes: vec![(0, before.0.clone())] });
    let overlay =
        Overlay { file: backend(File::open(path)?.into(), options), file_len: before.1, changes };
    let checked = catch_panic(|| {
        let mut builder = Builder::new();
        builder.set_cache_size(options.cache_bytes).set_check_integrity_on_open(true);
        Ok(builder.create_with_backend(overlay).map(drop)?)
    });
    match checked {
        Err(_) if state()? != before => Ok(false),
        checked => checked.map(|()| true),
    }
}
