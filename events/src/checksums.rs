//! Checks each page against redb's checksum of it, as it comes from the disk.
//!
//! redb keeps those checksums, and compares them only in a repair. It reaches a page through its parent,
//! though, so we have always seen the parent first: either we read it, and noted what it says of its
//! children, or we wrote it, and its children are ours or were noted before. A page in redb's cache
//! is not checked again. This covers what no hash of a row could: keys, counts, and rows that are missing.
//!
//! After a failed read, redb refuses all work on the handle. One bad page must not fail every other
//! request, so in a table's page the read unwinds instead, silently, to the nearest `catch_panic`.
//! redb cannot be unwound out of a change to a table, so there the read fails, and the file is opened afresh.

use std::cell::Cell;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::StoreError;
use crate::page::{BLOCK, FILE_HEADER, Page, Pointer, Regions, Widths};

thread_local! {
    static IS_CHANGING: Cell<bool> = const { Cell::new(false) };
}

/// While this lives, its thread is changing tables.
pub(crate) struct Changing(bool);

impl Changing {
    pub(crate) fn begin() -> Self {
        Self(IS_CHANGING.replace(true))
    }
}

impl Drop for Changing {
    fn drop(&mut self) {
        IS_CHANGING.set(self.0);
    }
}

#[derive(Debug, Clone, Copy)]
struct Tree {
    widths: Widths,
    /// Its rows are the definitions of tables.
    is_list: bool,
    /// It is redb's own.
    is_system: bool,
}

/// What a block may hold. Either can be out of date, when the block has been used again.
#[derive(Debug, Clone, Copy, Default)]
struct Expected {
    /// The low half of the checksum that a parent gave for the page that starts here.
    by_parent: Option<(u64, Tree)>,
    /// A hash of what this handle wrote here.
    written: Option<u32>,
}

#[derive(Debug, Default)]
struct Known {
    regions: Regions,
    /// By offset.
    blocks: HashMap<u64, Expected>,
}

impl Known {
    fn expect(&mut self, page: Pointer, tree: Tree) {
        self.blocks.entry(page.offset).or_default().by_parent = Some((page.checksum as u64, tree));
    }

    fn note_header(&mut self, header: &[u8]) {
        self.regions = Regions::of(header).unwrap_or_default();
        for commit in self.regions.commits(header).into_iter().flatten() {
            for (root, is_system) in [(commit.tables, false), (commit.system_tables, true)] {
                let list = Tree { widths: Widths::default(), is_list: true, is_system };
                root.into_iter().for_each(|root| self.expect(root, list));
            }
        }
    }

    fn note_children(&mut self, page: Page<'_>, tree: Tree) {
        page.children(self.regions).for_each(|child| self.expect(child, tree));
        for (_, value) in page.rows().take_while(|_| tree.is_list).flatten() {
            if let Some(table) = self.regions.table(&page.bytes[value]) {
                self.expect(table.root, Tree { widths: table.widths, is_list: false, ..tree });
            }
        }
    }
}

fn block_hashes(offset: u64, bytes: &[u8]) -> Vec<(u64, Option<u32>)> {
    let hashes = bytes.chunks(BLOCK).map(|block| Some(xxh3_64(block) as u32));
    (offset..).step_by(BLOCK).zip(hashes).collect()
}

/// What one handle on the file knows of its pages.
#[derive(Debug, Default)]
pub(crate) struct Checksums(Mutex<Known>);

impl Checksums {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn note_write(&self, offset: u64, bytes: &[u8]) {
        if offset >= BLOCK as u64 {
            let (hashes, mut known) = (block_hashes(offset, bytes), self.known());
            for (block, hash) in hashes {
                known.blocks.entry(block).or_default().written = hash;
            }
        }
    }

    fn is_as_written(&self, offset: u64, bytes: &[u8]) -> bool {
        let (hashes, known) = (block_hashes(offset, bytes), self.known());
        hashes.iter().all(|(at, hash)| known.blocks.get(at).is_some_and(|it| it.written == *hash))
    }

    pub(crate) fn check_read(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if offset == 0 && bytes.len() >= FILE_HEADER {
            self.known().note_header(bytes);
        }
        let expected = self.known().blocks.get(&offset).copied();
        let Some(Expected { by_parent, .. }) = expected else { return Ok(()) };
        let page = by_parent.map(|(_, tree)| Page { bytes, widths: tree.widths });
        if let Some(((checksum, tree), page)) = by_parent.zip(page)
            && page.checksum().is_some_and(|found| found as u64 == checksum)
        {
            self.known().note_children(page, tree);
            return Ok(());
        }
        if self.is_as_written(offset, bytes)
            || (Page { bytes, widths: Widths::LOG }).is_orderly_log()
                && page.is_none_or(|page| page.widths == Widths::LOG)
        {
            return Ok(());
        }
        let reason = format!("the page at byte {offset} does not match its checksum");
        // redb reads its own pages when it is dropped, where nothing would catch this.
        if by_parent.is_some_and(|(_, tree)| !tree.is_list && !tree.is_system)
            && !IS_CHANGING.get()
            && !std::thread::panicking()
        {
            std::panic::resume_unwind(Box::new(StoreError::Damaged(reason)));
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, reason))
    }
}
