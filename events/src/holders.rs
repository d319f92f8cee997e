//! Which processes have a store open, where `/proc` tells.

use std::fmt;
use std::fs::read_to_string;
use std::path::Path;

use crate::connection::FILE_NAME;
use crate::folder::OPEN_LOCK;

/// A process that has the store's file open.
#[derive(Debug, Clone, Default)]
pub struct Holder {
    pub id: u32,
    pub program: String,
    pub is_stopped: bool,
    /// It has the write lock.
    pub is_writing: bool,
    /// It keeps the file from being replaced, as release 0.1 does for as long as it has it open.
    pub pins_file: bool,
    /// It has a file that has been replaced or deleted, and so keeps that file's bytes on the disk.
    pub has_old_file: bool,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_stopped { ", stopped" } else { "" };
        write!(f, "process {} ({}{state})", self.id, self.program)
    }
}

impl Holder {
    fn of(process: &Path, dir: &Path) -> Option<Self> {
        let id = process.file_name()?.to_str()?.parse().ok()?;
        let (mut holder, mut has_file) = (Self { id, ..Self::default() }, false);
        for file in process.join("fd").read_dir().ok()?.flatten() {
            let Ok(path) = file.path().read_link() else { continue };
            let has_lock = |kind| {
                let info = read_to_string(process.join("fdinfo").join(file.file_name()));
                let is_it = |line: &str| line.starts_with("lock:") && line.contains(kind);
                info.is_ok_and(|info| info.lines().any(is_it))
            };
            match path.strip_prefix(dir).ok().and_then(Path::to_str) {
                Some(FILE_NAME) => holder.is_writing |= has_lock("WRITE"),
                Some(OPEN_LOCK) => holder.pins_file |= has_lock("FLOCK"),
                Some(name) if name.strip_suffix(" (deleted)") == Some(FILE_NAME) => {
                    holder.has_old_file = true;
                }
                _ => continue,
            }
            has_file = true;
        }
        let status = read_to_string(has_file.then(|| process.join("status"))?).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        holder.program = field("Name:")?.into();
        holder.is_stopped = field("State:")?.starts_with(['T', 't']);
        Some(holder)
    }

    /// Those of the store in `dir` that this user may see.
    pub fn all(dir: &Path) -> Vec<Self> {
        let Ok(dir) = dir.canonicalize() else { return Vec::new() };
        let processes = Path::new("/proc").read_dir().into_iter().flatten().flatten();
        processes.filter_map(|process| Self::of(&process.path(), &dir)).collect()
    }
}
