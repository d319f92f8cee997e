//! The paths in git's index, as `gitformat-index` describes it: versions 2 to 4, whole or split.

use std::path::Path;

/// The times, device, inode, mode, owners and size at the start of an entry.
const STAT_BYTES: usize = 40;
const HAS_MORE_FLAGS: u8 = 0x40;

struct Index {
    paths: Vec<Vec<u8>>,
    /// In a split index: the hash of the shared one, and which of its entries are deleted.
    link: Option<Vec<u8>>,
}

/// `None` if there is no index, or a damaged one.
pub(super) fn paths(git_dir: &Path, hash_bytes: usize) -> Option<Vec<Vec<u8>>> {
    let read = |name: &str| {
        let file = Some(git_dir.join(name)).filter(|file| file.is_file())?;
        parse(&std::fs::read(file).ok()?, hash_bytes)
    };
    let Index { mut paths, link } = read("index")?;
    if let Some((hash, bitmaps)) = link.as_ref().and_then(|it| it.split_at_checked(hash_bytes))
        && hash.iter().any(|&byte| byte != 0)
    {
        let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        let mut shared = read(&format!("sharedindex.{hash}"))?.paths;
        let (deleted, _) = gix_bitmap::ewah::decode(bitmaps).ok()?;
        deleted.for_each_set_bit(|entry| shared.get_mut(entry).map(Vec::clear))?;
        paths.append(&mut shared);
        paths.retain(|path| !path.is_empty());
    }
    Some(paths)
}

fn number(bytes: &mut &[u8]) -> Option<usize> {
    u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?).try_into().ok()
}

fn variable_number(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = bytes.split_off_first()?;
        value = value.checked_mul(128)? | usize::from(byte & 127);
        if byte & 128 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?;
    }
}

fn parse(file: &[u8], hash_bytes: usize) -> Option<Index> {
    let mut rest = file.get(..file.len().checked_sub(hash_bytes)?)?.strip_prefix(b"DIRC")?;
    let version = number(&mut rest).filter(|version| (2..=4).contains(version))?;
    let mut index = Index { paths: Vec::new(), link: None };
    for _ in 0..number(&mut rest)? {
        let before = rest.len();
        let flags = rest.split_off(..STAT_BYTES + hash_bytes + 2)?[STAT_BYTES + hash_bytes];
        if flags & HAS_MORE_FLAGS != 0 {
            rest.split_off(..2)?;
        }
        // Version 4 says how much to take off the path before, and has no padding.
        let mut start = &[][..];
        if version == 4 {
            let previous = index.paths.last().map_or(start, Vec::as_slice);
            start = &previous[..previous.len().checked_sub(variable_number(&mut rest)?)?];
        }
        let end = rest.split_off(..memchr::memchr(0, rest)?)?;
        rest.split_off(..if version == 4 { 1 } else { 8 - (before - rest.len()) % 8 })?;
        index.paths.push([start, end].concat());
    }
    while let Some(name) = rest.split_off(..4) {
        let length = number(&mut rest)?;
        let extension = rest.split_off(..length)?;
        if name == b"link" {
            index.link = Some(extension.to_owned());
        }
    }
    Some(index)
}
