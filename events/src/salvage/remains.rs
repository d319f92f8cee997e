//! What a damaged file still holds of its log.
//!
//! The log's tree is walked as far as its checksums hold, and then every block is read as if it were a
//! leaf of the log. That finds the leaves under a bad branch, and the older copies of pages. A header
//! proves itself by its hash and a payload by its digest, so where either lies does not matter, with one
//! exception: an older copy may have a payload that has since been erased. So a payload outside the tree
//! counts only where the tree has a damaged row for it, or cannot tell, and no page shows it to be gone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;

use fs_err::File;

use crate::lock::read_header;
use crate::page::{BLOCK, Page, Pointer, Regions, TableRoot, Widths};
use crate::record::Header;
use crate::{EventId, Hash, Result, StoreOptions};

/// The largest page that is looked for outside the tree.
const MAX_PAGE: usize = 256 << 20;

/// Where some bytes are in the file.
type Place = (u64, usize);

/// One version of a record. Only a transaction that never committed leaves a second.
pub(super) struct Version {
    hash: Hash,
    pub previous: Hash,
    place: Place,
    is_in_tree: bool,
    payloads: Vec<EventId>,
    erases: Vec<EventId>,
}

struct BadPage {
    keys: RangeInclusive<u64>,
    depth: usize,
}

pub(super) struct Remains {
    file: File,
    len: u64,
    regions: Regions,
    versions: BTreeMap<u64, Vec<Version>>,
    payloads: HashMap<EventId, Vec<Place>>,
    /// The keys that the tree's leaves have.
    in_tree: HashSet<EventId>,
    /// Payloads that some page lacks between its other rows.
    seen_gone: HashSet<EventId>,
    bad_pages: Vec<BadPage>,
    leaf_depth: Option<usize>,
    /// The keys of which the tree cannot tell whether it has them.
    untold: Vec<RangeInclusive<u64>>,
    erased: BTreeSet<EventId>,
    /// The version of each record that can be read.
    pub records: BTreeMap<u64, Version>,
    /// The position of the last record that there is any trace of.
    pub last: u64,
    /// Whether there may have been records after that.
    pub may_go_on: bool,
}

impl Remains {
    pub(super) fn of(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let mut remains = Self {
            len: file.metadata()?.len(),
            file,
            regions: Regions::default(),
            versions: BTreeMap::new(),
            payloads: HashMap::new(),
            in_tree: HashSet::new(),
            seen_gone: HashSet::new(),
            bad_pages: Vec::new(),
            leaf_depth: None,
            untold: Vec::new(),
            erased: BTreeSet::new(),
            records: BTreeMap::new(),
            last: 0,
            may_go_on: false,
        };
        let table = remains.log_table();
        table.iter().for_each(|table| remains.walk(table.root, 0..=u64::MAX, 0));
        for offset in (BLOCK as u64..remains.len).step_by(BLOCK) {
            crate::cancel::check()?;
            remains.look_at(offset);
        }
        remains.judge(table);
        Ok(remains)
    }

    /// What the disk cannot read, and what lies beyond the file's end, reads as nothing.
    pub(super) fn read(&self, (offset, len): Place) -> Vec<u8> {
        let (mut file, mut bytes) = (&self.file, Vec::with_capacity(len.min(MAX_PAGE)));
        let _ = file
            .seek(SeekFrom::Start(offset))
            .map(|_| file.take(len as u64).read_to_end(&mut bytes));
        bytes
    }

    fn log_table(&mut self) -> Option<TableRoot> {
        let header = read_header(self.file.file(), StoreOptions::default().lock_timeout).ok()?;
        self.regions = Regions::of(&header)?;
        // The older commit may be from before an erasure.
        let [first, second] = self.regions.commits(&header);
        let newest = [first?, second?].into_iter().max_by_key(|commit| commit.number)?;
        let mut pages = vec![newest.tables?];
        while let Some(pointer) = pages.pop() {
            let bytes = self.read((pointer.offset, pointer.len));
            let page = Page { bytes: &bytes, widths: Widths::default() };
            if page.checksum() == Some(pointer.checksum) {
                pages.extend(page.children(self.regions));
                if let Some((_, row)) = page.rows().flatten().find(|(name, _)| *name == b"log") {
                    return self.regions.table(&bytes[row]);
                }
            }
        }
        None
    }

    fn walk(&mut self, pointer: Pointer, keys: RangeInclusive<u64>, depth: usize) {
        let bytes = self.read((pointer.offset, pointer.len));
        let page = Page { bytes: &bytes, widths: Widths::LOG };
        self.take_rows(pointer.offset, page, true);
        if page.checksum() != Some(pointer.checksum) && !page.is_orderly_log() {
            self.may_go_on |= bytes.len() < pointer.len && *keys.end() == u64::MAX;
            return self.bad_pages.push(BadPage { keys, depth });
        }
        if page.is_leaf() {
            self.leaf_depth = Some(depth);
            let last = page.log_rows().flatten().last();
            self.last = self.last.max(last.map_or(0, |(id, _)| id.position()));
        }
        let mut first = *keys.start();
        for (index, child) in page.children(self.regions).enumerate() {
            let last = page.key(index).and_then(|key| key.try_into().ok());
            let last = last.map_or(*keys.end(), u64::from_le_bytes);
            self.walk(child, first..=last, depth + 1);
            first = last.saturating_add(1);
        }
    }

    /// Takes the rows of a leaf of the log, if one starts here.
    fn look_at(&mut self, offset: u64) {
        let mut bytes = self.read((offset, BLOCK));
        let len = Page { bytes: &bytes, widths: Widths::LOG }.leaf_len().unwrap_or(0);
        if (BLOCK + 1..=MAX_PAGE).contains(&len) {
            bytes = self.read((offset, len));
        }
        let page = Page { bytes: &bytes, widths: Widths::LOG };
        // A large payload is alone on its page.
        if page.is_orderly_log() || len > 0 && page.rows().count() == 1 {
            self.take_rows(offset, page, false);
        }
    }

    fn take_rows(&mut self, offset: u64, page: Page<'_>, is_in_tree: bool) {
        let rows: BTreeMap<_, _> = page.log_rows().flatten().collect();
        for (&id, value) in &rows {
            let place = (offset + value.start as u64, value.len());
            self.in_tree.extend(is_in_tree.then_some(id));
            if !id.is_header() {
                self.payloads.entry(id).or_default().push(place);
            } else if let Ok((hash, header)) =
                Header::decode(id.position(), &page.bytes[value.clone()])
            {
                let payloads: Vec<_> = header.digests().map(|(id, _)| id).collect();
                let is_gone =
                    |id: &&EventId| rows.range(**id..).next().is_some_and(|(at, _)| at != *id);
                self.seen_gone.extend(payloads.iter().filter(is_gone));
                let versions = self.versions.entry(id.position()).or_default();
                if versions.iter().all(|version| version.hash != hash) {
                    let (previous, erases) = (header.previous, header.erasures());
                    versions.push(Version { hash, previous, place, is_in_tree, payloads, erases });
                }
            }
        }
    }

    /// Chooses each record's version, from the end backwards.
    fn choose_versions(&mut self) {
        while let Some((position, mut versions)) = self.versions.pop_last() {
            let (next, earlier) =
                (self.records.get(&(position + 1)), self.versions.get(&position.wrapping_sub(1)));
            let follows = |it: &Version| {
                earlier.is_some_and(|all| all.iter().any(|earlier| earlier.hash == it.previous))
            };
            versions.retain(|it| it.is_in_tree || next.is_none_or(|next| next.previous == it.hash));
            let best = versions.into_iter().max_by_key(|it| (it.is_in_tree, follows(it)));
            self.records.extend(best.filter(|_| position <= self.last).map(|it| (position, it)));
        }
        self.erased = self.records.values().flat_map(|it| &it.erases).copied().collect();
    }

    /// Whether the rows that were found are as many as the table's, and more than one page could hold.
    fn are_all_found(&self, table: &TableRoot) -> bool {
        let payloads = self.records.values().flat_map(|it| &it.payloads);
        let payloads = payloads.filter(|id| !self.erased.contains(id));
        let places = payloads.filter_map(|id| self.payloads.get(id)?.first());
        let sizes: Vec<_> =
            places.chain(self.records.values().map(|it| &it.place)).map(|it| it.1).collect();
        let largest = sizes.iter().copied().max().unwrap_or(0);
        sizes.len() as u64 == table.rows && sizes.iter().sum::<usize>() - largest > table.root.len
    }

    /// Finds out where the log ends, and which of the bad pages were branches and so held no row.
    fn judge(&mut self, table: Option<TableRoot>) {
        let has_bad_end = self.bad_pages.iter().any(|page| *page.keys.end() == u64::MAX);
        if table.is_none() || has_bad_end {
            self.last = self.last.max(self.versions.last_key_value().map_or(0, |it| *it.0));
        }
        self.choose_versions();
        let Some(table) = table else {
            self.may_go_on = true;
            return self.untold.push(0..=u64::MAX);
        };
        let are_branches = self.leaf_depth.is_none() && self.are_all_found(&table);
        for BadPage { keys, depth } in std::mem::take(&mut self.bad_pages) {
            match self.leaf_depth.map_or(are_branches, |leaves| depth < leaves) {
                true => self.untold.push(keys),
                false => self.may_go_on |= *keys.end() == u64::MAX,
            }
        }
    }

    pub(super) fn header(&self, position: u64) -> Option<Vec<u8>> {
        Some(self.read(self.records.get(&position)?.place))
    }

    /// The payload that has this digest, unless it was erased, may have been, or is lost.
    pub(super) fn payload(&self, id: EventId, digest: Hash) -> Option<Vec<u8>> {
        let is_untold = self.untold.iter().any(|keys| keys.contains(&id.to_bits()));
        let is_kept = self.in_tree.contains(&id) || is_untold && !self.seen_gone.contains(&id);
        let places = self.payloads.get(&id).filter(|_| is_kept && !self.erased.contains(&id))?;
        places.iter().map(|&place| self.read(place)).find(|row| Hash::of(row) == digest)
    }
}
