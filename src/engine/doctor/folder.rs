//! The checks that need only a store's folder.

use std::path::Path;

use annal_events::Holder;

use super::{Finding, fault};
use crate::engine::holders::listed;

pub(super) fn findings(dir: &Path) -> [(&'static str, Finding); 4] {
    // A store that does not exist yet will be made in the nearest folder that does.
    let absolute = std::path::absolute(dir).unwrap_or(dir.into());
    let nearest = absolute.ancestors().find(|it| it.exists()).unwrap_or(dir);
    [
        ("permissions", system::permissions(nearest, nearest == absolute)),
        ("file_system", file_system(nearest)),
        ("space", system::space(nearest, dir)),
        ("locks", locks(dir)),
    ]
}

fn locks(dir: &Path) -> Finding {
    let mut holders = Holder::all(dir);
    holders.retain(|holder| holder.id != std::process::id());
    let stuck: Vec<_> = holders.iter().filter(|it| it.is_stopped).cloned().collect();
    let old: Vec<_> =
        holders.iter().filter(|it| it.pins_file || it.has_old_file).cloned().collect();
    if !stuck.is_empty() {
        let hint = "let it go on, or end it; never delete a lock file";
        return fault(format!("the store is open in {}", listed(&stuck)), hint);
    }
    if !old.is_empty() {
        let message =
            format!("{} is of an older release, or has a replaced file open", listed(&old));
        return fault(message, "restart it, or a purge cannot finish");
    }
    Ok(match &holders[..] {
        [] => "no other process is seen to have the store open".into(),
        all => format!("the store is open in {}", listed(all)),
    })
}

#[cfg(target_os = "linux")]
fn file_system(dir: &Path) -> Finding {
    let remote = match rustix::fs::statfs(dir).map_err(std::io::Error::from)?.f_type as u32 {
        0x6969 => "NFS",
        0x517b | 0xff53_4d42 | 0xfe53_4d42 => "SMB",
        0x0102_1997 => "9P",
        0x00c3_6400 => "Ceph",
        0x5346_414f | 0x6b41_4653 => "AFS",
        0x6573_5546 => "FUSE",
        _ => return Ok("it is local".into()),
    };
    fault(
        format!("{} is on {remote}, whose locks and syncs cannot be relied on", dir.display()),
        "move the store to a local disk; machines share a log through an upstream",
    )
}

#[cfg(not(target_os = "linux"))]
fn file_system(_: &Path) -> Finding {
    Ok("it is checked only on Linux; a store has to be on a local disk".into())
}

#[cfg(unix)]
mod system {
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{Access, access, statvfs};
    use walkdir::WalkDir;

    use super::*;

    /// What a write and an index need beyond the room for a purge.
    const SPARE_BYTES: u64 = 64 << 20;
    /// What annal keeps in a store's folder besides its lock files. The folder may hold other things.
    const OWN: [&str; 6] = ["annal.redb", "search", "code", "stamps", "workers", "model"];

    pub(super) fn permissions(dir: &Path, is_store: bool) -> Finding {
        let owner = fs_err::metadata(dir)?.uid();
        let is_own = |entry: &walkdir::DirEntry| {
            entry.depth() != 1 || is_store && OWN.iter().any(|name| entry.file_name() == *name)
        };
        let chown = || format!("as root, run `chown -R {owner}` on {}", dir.display());
        for entry in WalkDir::new(dir).into_iter().filter_entry(is_own).flatten() {
            let path = entry.path();
            if entry.metadata().is_ok_and(|it| it.uid() != owner) {
                let message = format!("{} belongs to another user than the store", path.display());
                return fault(message, &*chown());
            }
            let write =
                if entry.depth() < 2 || path.is_dir() { Access::WRITE_OK } else { Access::empty() };
            if let Err(error) = access(path, Access::READ_OK | write) {
                let message = format!("{} cannot be used: {error}", path.display());
                return fault(
                    message,
                    "run annal as the store's owner, and let that user write there",
                );
            }
        }
        let mode = |path: &Path| path.metadata().map_or(0, |it| it.mode());
        if mode(dir) & 0o001 != 0 && mode(&dir.join(OWN[0])) & 0o004 != 0 {
            let message = format!("every user can read the store in {}", dir.display());
            return fault(message, "run `chmod 700` on that folder");
        }
        Ok("this user can read and write the store".into())
    }

    pub(super) fn space(dir: &Path, store: &Path) -> Finding {
        let disk = statvfs(dir).map_err(std::io::Error::from)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        let needed = SPARE_BYTES + store.join(OWN[0]).metadata().map_or(0, |it| it.len());
        let [free_mb, needed_mb] = [free, needed].map(|bytes| bytes / 1_000_000);
        match free >= needed {
            true => Ok(format!("{free_mb} MB are free")),
            false => fault(
                format!("{free_mb} MB are free, and writes and a purge may need {needed_mb}"),
                "make room on that disk",
            ),
        }
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub(super) fn permissions(dir: &Path, _: bool) -> Finding {
        tempfile::tempfile_in(dir)?;
        Ok("this user can write to the folder".into())
    }

    pub(super) fn space(_: &Path, _: &Path) -> Finding {
        Ok("it is checked only on Unix".into())
    }
}
