//! One immutable file of the index: some documents, and their postings sorted by term.
//!
//! | Bytes | Content |
//! |---|---|
//! | 32 | The hash of the head |
//! | 4 | The head's length |
//! | | The [`Head`], in MessagePack |
//! | | The blocks, each a MessagePack array of the differences between its postings |
//!
//! A term is a hash, whose first bits choose its block. So there is no dictionary to build, and a
//! search reads and checks one block for each term. tantivy alone takes longer to index a large
//! tree's words than FTS5 takes to load its files.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use annal_events::Hash;
use serde::{Deserialize, Serialize};

use super::document::{Facts, Field};
use super::terms::{Term, digest};

pub(super) const EXTENSION: &str = "segment";
const BLOCKS: usize = 2048;
/// A segment is full at this size. It is built in memory, and rewritten whenever a file in it goes.
const MAX_POSTINGS: usize = 1_000_000;
const MAX_ROWS: usize = 1 << 16;

/// One version of one file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Row {
    /// The digest of its path and its content.
    pub key: u64,
    /// The digest of its path.
    pub path: u64,
    pub facts: Facts,
}

/// From the top: 41 bits of the term, 3 of the field, 16 of the row and 4 of the level.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Posting(u64);

impl Posting {
    const TERM: u64 = u64::MAX << 23;

    fn new(term: Term, field: Field, row: usize, level: u8) -> Self {
        Self(term & Self::TERM | (field as u64) << 20 | (row as u64) << 4 | u64::from(level))
    }

    pub(super) fn field(self) -> Field {
        Field::ALL[(self.0 >> 20 & 7) as usize % Field::ALL.len()]
    }

    pub(super) fn row(self) -> usize {
        usize::from((self.0 >> 4) as u16)
    }

    pub(super) fn level(self) -> u8 {
        self.0 as u8 & 15
    }
}

fn block_of(term: Term) -> usize {
    (term >> (u64::BITS - BLOCKS.ilog2())) as usize
}

fn checksum(bytes: &[u8]) -> u32 {
    digest(bytes) as u32
}

#[derive(Serialize, Deserialize)]
struct Head {
    rows: Vec<Row>,
    /// Where each block ends, and its checksum.
    blocks: Vec<(u32, u32)>,
}

pub(super) struct Segment {
    pub path: PathBuf,
    file: Mutex<File>,
    head: Head,
    /// Where the blocks start.
    start: u64,
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a segment of the code index is damaged")
}

impl Segment {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let (mut file, mut hash, mut length) = (File::open(path)?, [0; 32], [0; 4]);
        file.read_exact(&mut hash)?;
        file.read_exact(&mut length)?;
        let mut bytes = Vec::new();
        (&file).take(u32::from_le_bytes(length).into()).read_to_end(&mut bytes)?;
        let intact = Some(&bytes).filter(|bytes| Hash::of(bytes) == Hash::from(hash));
        let head = intact.and_then(|bytes| rmp_serde::from_slice::<Head>(bytes).ok());
        let head = head.filter(|head| head.blocks.len() == BLOCKS).ok_or_else(damaged)?;
        Ok(Self { path: path.into(), start: file.stream_position()?, file: file.into(), head })
    }

    pub(super) fn rows(&self) -> &[Row] {
        &self.head.rows
    }

    /// Whether it is far from full. A posting takes about four bytes.
    pub(super) fn is_small(&self) -> bool {
        (self.head.blocks[BLOCKS - 1].0 as usize) < MAX_POSTINGS && self.rows().len() < MAX_ROWS / 4
    }

    fn block(&self, block: usize) -> io::Result<impl Iterator<Item = Posting> + use<>> {
        let start = block.checked_sub(1).map_or(0, |before| self.head.blocks[before].0);
        let (end, sum) = self.head.blocks[block];
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start + u64::from(start)))?;
        file.read_exact(&mut bytes)?;
        let intact = Some(&bytes).filter(|bytes| checksum(bytes) == sum);
        let steps: Vec<u64> =
            intact.and_then(|it| rmp_serde::from_slice(it).ok()).ok_or_else(damaged)?;
        Ok(steps.into_iter().scan(0u64, |posting, step| {
            *posting = posting.wrapping_add(step);
            Some(Posting(*posting))
        }))
    }

    pub(super) fn postings(&self, term: Term) -> io::Result<impl Iterator<Item = Posting> + use<>> {
        Ok(self.block(block_of(term))?.filter(move |it| (it.0 ^ term) & Posting::TERM == 0))
    }
}

/// A segment in the making.
#[derive(Default)]
pub(super) struct Builder {
    rows: Vec<Row>,
    postings: Vec<Posting>,
}

impl Builder {
    /// Until it is full, it has room for all the rows of another segment.
    pub(super) fn is_full(&self) -> bool {
        self.postings.len() >= MAX_POSTINGS || self.rows.len() >= MAX_ROWS / 2
    }

    pub(super) fn add(&mut self, row: Row, levels: impl Iterator<Item = (Term, Field, u8)>) {
        let number = self.rows.len();
        self.rows.push(row);
        self.postings.extend(levels.map(|(term, field, it)| Posting::new(term, field, number, it)));
    }

    /// Adds the rows of a segment that `keeps` accepts, or nothing if it is damaged.
    pub(super) fn copy(
        &mut self,
        segment: &Segment,
        keeps: impl Fn(usize) -> bool,
    ) -> io::Result<()> {
        let blocks: Vec<_> = (0..BLOCKS).map(|it| segment.block(it)).collect::<io::Result<_>>()?;
        let mut numbers = vec![None; segment.rows().len()];
        for (old, row) in segment.rows().iter().enumerate().filter(|(old, _)| keeps(*old)) {
            numbers[old] = Some(self.rows.len());
            self.rows.push(*row);
        }
        self.postings.extend(blocks.into_iter().flatten().filter_map(|old| {
            Some(Posting::new(old.0, old.field(), (*numbers.get(old.row())?)?, old.level()))
        }));
        Ok(())
    }

    /// It is not synced, since a torn segment fails its checks.
    pub(super) fn write(mut self, folder: &Path) -> io::Result<()> {
        let Some(first) = self.rows.first() else { return Ok(()) };
        let name =
            folder.join(format!("{:016x}", digest((first.key, std::time::SystemTime::now()))));
        self.postings.sort_unstable();
        let (mut blocks, mut body, mut rest) = (Vec::new(), Vec::new(), &self.postings[..]);
        for block in 0..BLOCKS {
            let (own, later) = rest.split_at(rest.partition_point(|it| block_of(it.0) == block));
            let steps = own.iter().scan(0, |last, it| Some(it.0 - std::mem::replace(last, it.0)));
            let start = body.len();
            rmp_serde::encode::write(&mut body, &steps.collect::<Vec<_>>())
                .map_err(io::Error::other)?;
            blocks.push((body.len() as u32, checksum(&body[start..])));
            rest = later;
        }
        let head =
            rmp_serde::to_vec(&Head { rows: self.rows, blocks }).map_err(io::Error::other)?;
        let (hash, length) = (Hash::of(&head), (head.len() as u32).to_le_bytes());
        fs_err::write(&name, [&hash.as_bytes()[..], &length, &head, &body].concat())?;
        fs_err::rename(&name, name.with_extension(EXTENSION))
    }
}
