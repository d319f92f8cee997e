//! A checked copy of an input's items, which can be read again even if the input was a stream.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek};

use annal_events::StoreError;

use super::{Input, Item, Piece};
use crate::{Hash, Result};

/// It lives in a temporary file that has no name, so nothing is left behind.
pub(crate) struct Spool {
    pub name: String,
    /// The hash of the items.
    pub hash: Hash,
    file: BufReader<File>,
    pub items: u64,
    read: u64,
}

impl Spool {
    /// Takes all that `read` gives to the function it is passed, and shows it to `survey` on the way.
    /// Both name the place of a fault themselves.
    pub(crate) fn fill(
        input: Input,
        read: impl FnOnce(Input, &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()>,
        mut survey: impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<Self> {
        let name = input.name().to_owned();
        let mut file = BufWriter::new(tempfile::tempfile()?);
        let (mut items, mut hasher) = (0, blake3::Hasher::new());
        read(input, &mut |piece| {
            let (Piece::Item(item) | Piece::Envelope(item)) = piece;
            hasher.update(item.json.as_str().as_bytes());
            if let Piece::Item(item) = piece {
                rmp_serde::encode::write(&mut file, item).map_err(StoreError::from)?;
                items += 1;
            }
            survey(piece)
        })?;
        let file = BufReader::new(file.into_inner().map_err(|error| error.into_error())?);
        let mut spool =
            Self { name, hash: Hash::from(*hasher.finalize().as_bytes()), file, items, read: 0 };
        spool.rewind()?;
        Ok(spool)
    }

    pub(crate) fn rewind(&mut self) -> Result<()> {
        self.read = 0;
        Ok(self.file.rewind()?)
    }

    pub(crate) fn next_item(&mut self) -> Result<Option<Item>> {
        if self.read == self.items {
            return Ok(None);
        }
        self.read += 1;
        Ok(Some(rmp_serde::from_read(&mut self.file).map_err(StoreError::from)?))
    }

    /// The next items that make one commit: few enough that other writers do not wait long.
    pub(crate) fn next_chunk(&mut self) -> Result<Vec<Item>> {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        while chunk.len() < 4096
            && bytes < 8 << 20
            && let Some(item) = self.next_item()?
        {
            bytes += item.json.as_str().len();
            chunk.push(item);
        }
        Ok(chunk)
    }
}
