//! redb's pages, as its design document lays them out. Checked reads and salvage read them directly.
//!
//! The file is a Merkle tree. Its header has the checksum of the list of tables, that list has the
//! checksum of each table's root, and a branch has those of its children. Nothing here trusts its input.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_128;

use crate::EventId;
use crate::record::HeaderReader;

/// The smallest page. Every page starts at a multiple of it.
pub(crate) const BLOCK: usize = 4096;
/// The bytes of the file's header, which every commit changes.
pub(crate) const FILE_HEADER: usize = 320;

const LEAF: u8 = 1;
const BRANCH: u8 = 2;
const PLAIN_TABLE: u8 = 3;

fn bytes<const N: usize>(page: &[u8], at: usize) -> Option<[u8; N]> {
    page.get(at..)?.first_chunk().copied()
}

fn word(page: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(bytes(page, at)?) as usize)
}

/// The widths of a table's keys and values, where they are fixed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Widths {
    key: Option<u16>,
    value: Option<u16>,
}

impl Widths {
    pub(crate) const LOG: Self = Self { key: Some(8), value: None };
}

/// Where a page is, and the checksum that it has to have.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pointer {
    pub offset: u64,
    pub len: usize,
    pub checksum: u128,
}

/// What turns a page's number into its place in the file.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Regions {
    header_blocks: u64,
    data_blocks: u64,
}

impl Regions {
    pub(crate) fn of(header: &[u8]) -> Option<Self> {
        Some(Self {
            header_blocks: word(header, 16)? as u64,
            data_blocks: word(header, 20)? as u64,
        })
    }

    fn pointer(self, page: &[u8], number_at: usize, checksum_at: usize) -> Option<Pointer> {
        let number = u64::from_le_bytes(bytes(page, number_at)?);
        let (order, region) = (number >> 59, number >> 20 & 0xf_ffff);
        let first = 1 + region * (self.header_blocks + self.data_blocks) + self.header_blocks;
        let block = first + ((number & 0xf_ffff >> order) << order);
        Some(Pointer {
            offset: block.checked_mul(BLOCK as u64)?,
            len: usize::try_from((BLOCK as u64) << order).ok()?,
            checksum: u128::from_le_bytes(bytes(page, checksum_at)?),
        })
    }

    /// The root of a tree, where the byte at `flag_at` says that it has one.
    fn root(self, page: &[u8], flag_at: usize, at: usize) -> Option<Pointer> {
        self.pointer(page, at, at + 8).filter(|_| page[flag_at] != 0)
    }

    /// The header's two commits, the one in force last. One that fails its checksum is `None`.
    pub(crate) fn commits(self, header: &[u8]) -> [Option<Commit>; 2] {
        let primary = header.get(9).map_or(0, |flags| usize::from(flags & 1));
        [1 - primary, primary].map(|slot| {
            let slot = header.get(64 + 128 * slot..)?.get(..128)?;
            (xxh3_128(&slot[..112]).to_le_bytes() == slot[112..]).then(|| Commit {
                tables: self.root(slot, 1, 8),
                system_tables: self.root(slot, 2, 40),
                number: bytes(slot, 104).map_or(0, u64::from_le_bytes),
            })
        })
    }

    /// A row of a list of tables, unless that table is empty.
    pub(crate) fn table(self, row: &[u8]) -> Option<TableRoot> {
        let width = |at: usize| Some(Some(word(row, at + 1)? as u16).filter(|_| row[at] != 0));
        Some(TableRoot {
            widths: Widths { key: width(42)?, value: width(47)? },
            root: self.root(row, 9, 10).filter(|_| row[0] == PLAIN_TABLE)?,
            rows: u64::from_le_bytes(bytes(row, 1)?),
        })
    }
}

pub(crate) struct Commit {
    pub tables: Option<Pointer>,
    /// Those of redb itself.
    pub system_tables: Option<Pointer>,
    pub number: u64,
}

pub(crate) struct TableRoot {
    pub root: Pointer,
    pub widths: Widths,
    pub rows: u64,
}

/// The bytes of a page of a table.
#[derive(Clone, Copy)]
pub(crate) struct Page<'a> {
    pub bytes: &'a [u8],
    pub widths: Widths,
}

impl<'a> Page<'a> {
    pub(crate) fn is_leaf(self) -> bool {
        self.bytes.first() == Some(&LEAF)
    }

    fn is_branch(self) -> bool {
        self.bytes.first() == Some(&BRANCH)
    }

    /// How many keys it has.
    fn count(self) -> usize {
        bytes(self.bytes, 2).map_or(0, u16::from_le_bytes).into()
    }

    /// Where the first `n` of its keys end.
    fn end_of_keys(self, n: usize) -> Option<usize> {
        let (count, Widths { key, value }) = (self.count(), self.widths);
        let ends = if self.is_leaf() { 4 } else { 8 + 24 * (count + 1) };
        let lists = usize::from(key.is_none()) + usize::from(self.is_leaf() && value.is_none());
        match key {
            None if n > 0 => word(self.bytes, ends + 4 * (n - 1)),
            _ => Some(ends + 4 * lists * count + n * usize::from(key.unwrap_or(0))),
        }
    }

    /// Where the first `n` of a leaf's values end.
    fn end_of_values(self, n: usize) -> Option<usize> {
        let (count, Widths { key, value }) = (self.count(), self.widths);
        match value {
            None if n > 0 => word(self.bytes, 4 * (usize::from(key.is_none()) * count + n)),
            _ => Some(self.end_of_keys(count)? + n * usize::from(value.unwrap_or(0))),
        }
    }

    /// How many bytes a leaf says that it has.
    pub(crate) fn leaf_len(self) -> Option<usize> {
        self.end_of_values(self.count()).filter(|_| self.is_leaf())
    }

    pub(crate) fn checksum(self) -> Option<u128> {
        let end = if self.is_leaf() { self.leaf_len() } else { self.end_of_keys(self.count()) };
        Some(xxh3_128(self.bytes.get(..end?)?))
    }

    pub(crate) fn key(self, index: usize) -> Option<&'a [u8]> {
        let range = self.end_of_keys(index)?..self.end_of_keys(index + 1)?;
        self.bytes.get(range).filter(|_| index < self.count())
    }

    /// A branch's children. Each has the keys up to the branch's own at its index.
    pub(crate) fn children(self, regions: Regions) -> impl Iterator<Item = Pointer> {
        let children = if self.is_branch() { self.count() + 1 } else { 0 };
        let child = move |n| regions.pointer(self.bytes, 8 + 16 * children + 8 * n, 8 + 16 * n);
        (0..children).map_while(child)
    }

    /// Each of a leaf's keys, with where its value is. A row that lies outside the page is `None`.
    pub(crate) fn rows(self) -> impl Iterator<Item = Option<(&'a [u8], Range<usize>)>> {
        (0..if self.is_leaf() { self.count() } else { 0 }).map(move |index| {
            let value = self.end_of_values(index)?..self.end_of_values(index + 1)?;
            Some((self.key(index)?, self.bytes.get(value.clone()).map(|_| value)?))
        })
    }

    /// The same, of a leaf of the log.
    pub(crate) fn log_rows(self) -> impl Iterator<Item = Option<(EventId, Range<usize>)>> {
        self.rows().map(|row| {
            let (key, value) = row?;
            Some((EventId::from_bits(u64::from_le_bytes(key.try_into().ok()?)), value))
        })
    }

    /// Whether it is a leaf of the log with its rows in their places, whatever those hold. They have
    /// hashes of their own, so such a page can be read though it fails its checksum.
    pub(crate) fn is_orderly_log(self) -> bool {
        let rows = self.log_rows().collect::<Option<Vec<_>>>().unwrap_or_default();
        let follows = |earlier: EventId, later: EventId| match later.is_header() {
            true => later.position() == earlier.position() + 1,
            false => later.position() == earlier.position() && later > earlier,
        };
        let is_sound_header = |(id, value): &(EventId, Range<usize>)| {
            id.is_header() && HeaderReader::start(id.position(), &self.bytes[value.clone()]).is_ok()
        };
        // One sound header, or two keys that agree, show that the keys are the real ones.
        self.widths == Widths::LOG
            && rows.windows(2).all(|pair| follows(pair[0].0, pair[1].0))
            && (rows.len() > 1 || rows.iter().any(is_sound_header))
    }
}
