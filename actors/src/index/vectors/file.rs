//! The file of one model's vectors. It only grows, until it is replaced whole.
//!
//! | Part | Bytes |
//! |---|---|
//! | Header | 16: a random id, by which a reader notices a replacement. 4: the number of dimensions. 4: CRC-32 |
//! | Each record | 8: the key of its text. 4: its scale. 1 for each dimension. 4: CRC-32 |
//!
//! Numbers are little-endian. A record that is cut short or fails its CRC counts as missing.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use foldhash::HashMap;
use fs_err::File;

const HEADER: usize = 24;
/// The bytes of a record before its vector, and after it.
const BEFORE: usize = 12;
const AFTER: usize = 4;

fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn is_sound(bytes: &[u8]) -> bool {
    bytes.split_last_chunk().is_some_and(|(rest, sum)| crc32fast::hash(rest).to_le_bytes() == *sum)
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}

/// A vector as whole numbers of up to `most`, and what scales those to a length of 1.
pub(super) fn quantise(vector: &[f32], most: f32) -> (Vec<i16>, f32) {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, it| largest.max(it.abs()));
    let whole: Vec<_> = vector.iter().map(|it| (it / largest * most).round() as i16).collect();
    let length = whole.iter().map(|&it| f32::from(it).powi(2)).sum::<f32>().sqrt();
    (whole, 1.0 / length.max(1.0))
}

/// What has been read of a file.
#[derive(Default)]
pub(super) struct VectorFile {
    header: [u8; HEADER],
    pub dimensions: usize,
    records: Vec<u8>,
    /// A key → the number of its record.
    slots: HashMap<u64, u32>,
}

impl VectorFile {
    fn record_size(&self) -> usize {
        BEFORE + self.dimensions + AFTER
    }

    /// Changes whenever the slots do.
    pub(super) fn version(&self) -> ([u8; HEADER], usize) {
        (self.header, self.records.len())
    }

    pub(super) fn slot(&self, key: u64) -> Option<u32> {
        self.slots.get(&key).copied()
    }

    /// A record's vector times another.
    pub(super) fn dot(&self, slot: u32, other: &[i16]) -> f32 {
        let record = &self.records[slot as usize * self.record_size()..][..self.record_size()];
        let products = |ours: &[u8], theirs: &[i16]| {
            let product =
                |(&ours, &theirs): (&u8, &i16)| i32::from(ours.cast_signed()) * i32::from(theirs);
            ours.iter().zip(theirs).map(product).fold(0, i32::wrapping_add)
        };
        // In pieces of this size, the compiler fills its vector registers.
        let (ours, theirs) =
            (record[BEFORE..][..other.len()].as_chunks::<32>(), other.as_chunks::<32>());
        let pieces = ours.0.iter().zip(theirs.0).map(|(ours, theirs)| products(ours, theirs));
        let sum = pieces.fold(products(ours.1, theirs.1), i32::wrapping_add);
        sum as f32 * f32::from_le_bytes(field(record, 8))
    }

    /// The file, with its header and the size of its whole records, if it is sound.
    fn open(path: &Path) -> Option<(File, [u8; HEADER], usize)> {
        let (mut file, mut header) = (File::open(path).ok()?, [0; HEADER]);
        file.read_exact(&mut header).ok().filter(|()| is_sound(&header))?;
        let record = BEFORE + u32::from_le_bytes(field(&header, 16)) as usize + AFTER;
        let size = (file.metadata().ok()?.len() as usize).saturating_sub(HEADER);
        Some((file, header, size - size % record))
    }

    pub(super) fn is_current(&self, path: &Path) -> bool {
        let on_disk = Self::open(path).map(|(_, header, size)| (header, size));
        on_disk.unwrap_or_default() == self.version()
    }

    /// Reads what is new.
    pub(super) fn refresh(&mut self, path: &Path) -> io::Result<()> {
        let Some((mut file, header, size)) = Self::open(path) else {
            *self = Self::default();
            return Ok(());
        };
        if header != self.header || size < self.records.len() {
            let dimensions = u32::from_le_bytes(field(&header, 16)) as usize;
            *self = Self { header, dimensions, ..Self::default() };
        }
        let (known, record_size) = (self.records.len(), self.record_size());
        file.seek(SeekFrom::Start((HEADER + known) as u64))?;
        self.records.reserve(size - known);
        self.slots.reserve((size - known) / record_size);
        let read = file.take((size - known) as u64).read_to_end(&mut self.records);
        self.records.truncate(self.records.len() - self.records.len() % record_size);
        for (slot, record) in (0..).zip(self.records.chunks(record_size)).skip(known / record_size)
        {
            if is_sound(record) {
                self.slots.insert(u64::from_le_bytes(field(record, 0)), slot);
            }
        }
        read.map(drop)
    }

    fn replace(path: &Path, dimensions: usize, records: &[u8]) -> io::Result<()> {
        let id = uuid::Uuid::new_v4().into_bytes().into_iter();
        let header = sealed(id.chain((dimensions as u32).to_le_bytes()).collect());
        let draft = path.with_extension("new");
        path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        let mut file = File::create(&draft)?;
        file.write_all(&header).and_then(|()| file.write_all(records))?;
        drop(file);
        fs_err::rename(draft, path)
    }

    /// Call it with the writers' lock, straight after a refresh. The vectors have one length.
    pub(super) fn append(&self, path: &Path, vectors: &[(u64, Vec<f32>)]) -> io::Result<()> {
        let mut records = Vec::new();
        for (key, vector) in vectors {
            let (whole, scale) = quantise(vector, i8::MAX.into());
            let start = key.to_le_bytes().into_iter().chain(scale.to_le_bytes());
            records.extend(sealed(start.chain(whole.into_iter().map(|it| it as u8)).collect()));
        }
        match vectors.first().map(|(_, vector)| vector.len()) {
            Some(dimensions) if dimensions != self.dimensions => {
                Self::replace(path, dimensions, &records)
            }
            _ => {
                let mut file = File::options().write(true).open(path)?;
                file.seek(SeekFrom::Start((HEADER + self.records.len()) as u64))?;
                file.write_all(&records)
            }
        }
    }

    /// Leaves in a file only the sound records that are wanted. Call it with the writers' lock.
    pub(super) fn retain(path: &Path, is_wanted: impl Fn(u64) -> bool) -> io::Result<()> {
        let mut file = Self::default();
        file.refresh(path)?;
        let records = file.records.chunks(file.record_size());
        let is_kept =
            |record: &&[u8]| is_wanted(u64::from_le_bytes(field(record, 0))) && is_sound(record);
        let kept = records.filter(is_kept).collect::<Vec<_>>().concat();
        match kept.len() {
            0 => fs_err::remove_file(path),
            size if (HEADER + size) as u64 == fs_err::metadata(path)?.len() => Ok(()),
            _ => Self::replace(path, file.dimensions, &kept),
        }
    }
}
