//! A real file with real locks, whose every I/O call is first shown to the test.

use std::ops::Bound;
use std::sync::Arc;
use std::{fmt, io};

use annal::Options;
use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

type Result<T> = std::result::Result<T, BackendError>;

#[derive(Debug, Clone, PartialEq)]
pub enum Call {
    Len,
    Read(usize),
    Write(usize, Vec<u8>),
    SetLen(usize),
    Sync,
}

pub enum Answer {
    Do,
    /// A write that fails has still written the first half of its sectors.
    Fail(io::Error),
    /// Reports success, and changes nothing.
    Pretend,
}

pub fn tapped(options: Options, tap: impl Fn(Call) -> Answer + Send + Sync + 'static) -> Options {
    let tap = Arc::new(tap);
    options.disk(Arc::new(move |file| {
        Box::new(Tapped { file: FileBackend::new(file), tap: tap.clone() })
    }))
}

struct Tapped {
    file: FileBackend,
    tap: Arc<dyn Fn(Call) -> Answer + Send + Sync>,
}

impl fmt::Debug for Tapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.fmt(f)
    }
}

impl Tapped {
    /// Whether to carry the call out.
    fn ask(&self, call: Call) -> Result<bool> {
        match (self.tap)(call) {
            Answer::Do => Ok(true),
            Answer::Fail(error) => Err(error.into()),
            Answer::Pretend => Ok(false),
        }
    }
}

impl StorageBackend for Tapped {
    fn len(&self) -> Result<u64> {
        self.ask(Call::Len)?;
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.ask(Call::Read(offset as usize))?;
        self.file.read(offset, out)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        match self.ask(Call::Write(offset as usize, data.to_vec())) {
            Ok(true) => self.file.write(offset, data),
            Ok(false) => Ok(()),
            Err(error) => self.file.write(offset, &data[..data.len() / 1024 * 512]).and(Err(error)),
        }
    }

    fn set_len(&self, len: u64) -> Result<()> {
        if self.ask(Call::SetLen(len as usize))? { self.file.set_len(len) } else { Ok(()) }
    }

    /// The power that fails is simulated, so the real disk is spared.
    fn sync_data(&self) -> Result<()> {
        self.ask(Call::Sync).map(drop)
    }

    fn close(&self) -> Result<()> {
        self.file.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.file.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.file.try_lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.file.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.file.query_lock_range(start, end)
    }
}
