//! What each file held when it last had its stamp, so that a search reads only what changed.
//!
//! It is apart from the documents because stamps also change when a file does not: on a touch, or
//! when it becomes old enough to have one.

use std::path::Path;

use annal_events::Hash;
use foldhash::HashMap;

pub(super) const FILE: &str = "stamps";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    /// With the key of its row.
    Text(u64),
    TooLarge,
    /// Binary, secret or unreadable.
    Other,
}

/// By the digest of a path and a stamp.
pub(super) type Stamps = HashMap<u64, Content>;

/// A torn or damaged file fails its hash, and counts as empty.
pub(super) fn load(folder: &Path) -> Stamps {
    let bytes = std::fs::read(folder.join(FILE)).unwrap_or_default();
    let intact =
        bytes.split_first_chunk().filter(|(hash, rest)| Hash::of(rest) == Hash::from(**hash));
    let (numbers, _) = intact.map_or(&[][..], |(_, rest)| rest).as_chunks();
    let entry = |&[stamp, content]: &[[u8; 8]; 2]| {
        let content = match u64::from_le_bytes(content) {
            0 => Content::Other,
            1 => Content::TooLarge,
            key => Content::Text(key),
        };
        (u64::from_le_bytes(stamp), content)
    };
    numbers.as_chunks().0.iter().map(entry).collect()
}

pub(super) fn save(
    folder: &Path,
    stamps: impl Iterator<Item = (u64, Content)>,
) -> std::io::Result<()> {
    let numbers = stamps.flat_map(|(stamp, content)| match content {
        Content::Other => [stamp, 0],
        Content::TooLarge => [stamp, 1],
        Content::Text(key) => [stamp, key],
    });
    let bytes: Vec<u8> = numbers.flat_map(u64::to_le_bytes).collect();
    // A reader in another process must not see half of it, or it would read every file.
    let draft = folder.join(FILE).with_extension("new");
    fs_err::write(&draft, [Hash::of(&bytes).as_bytes(), &bytes[..]].concat())?;
    fs_err::rename(draft, folder.join(FILE))
}
