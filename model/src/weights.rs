//! Reading tensors from a safetensors file, each only when it is asked for.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rten_simd::f16;
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use crate::{Error, Result, WEIGHTS};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(crate) struct Weights {
    file: Mutex<File>,
    tensors: Metadata,
    /// Where the header ends.
    start: u64,
}

/// Where a tensor is in the file.
pub(crate) struct Tensor {
    start: u64,
    dtype: Dtype,
    len: usize,
}

fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => invalid("it is cut short"),
        _ => Error::Io(WEIGHTS, error),
    }
}

pub(crate) fn invalid(why: impl std::fmt::Display) -> Error {
    Error::invalid(WEIGHTS, why)
}

impl Weights {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let mut file = File::open(folder.join(WEIGHTS)).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let mut first = [0; 8];
        file.read_exact(&mut first).map_err(unreadable)?;
        if &first == b"version " {
            return Err(invalid("it is a Git LFS pointer, not the weights; run `git lfs pull`"));
        }
        let length = u64::from_le_bytes(first);
        if length > MAX_HEADER_BYTES {
            return Err(invalid("it is not in the safetensors format"));
        }
        let mut header = vec![0; length as usize];
        file.read_exact(&mut header).map_err(unreadable)?;
        let tensors: Metadata = serde_json::from_slice(&header)
            .map_err(|why| invalid(format!("its header is malformed: {why}")))?;
        let start = 8 + length;
        let whole = start.saturating_add(tensors.data_len() as u64);
        if size != whole {
            return Err(invalid(format!("it has {size} bytes, and its header says {whole}")));
        }
        Ok(Self { file: Mutex::new(file), tensors, start })
    }

    /// Finds a tensor of this shape. A model that was saved with a head has `bert.` before its
    /// names, and an old one has Greek letters in those of its norms.
    pub(crate) fn find(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        let info = [name, &old].into_iter().find_map(|name| {
            self.tensors.info(name).or_else(|| self.tensors.info(&format!("bert.{name}")))
        });
        let info = info.ok_or_else(|| invalid(format!("it has no tensor {name}")))?;
        if info.shape != shape {
            let found = &info.shape;
            return Err(invalid(format!("{name} is {found:?}, and config.json says {shape:?}")));
        }
        if !matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            let found = info.dtype;
            return Err(invalid(format!("{name} is {found:?}, not F32, F16 or BF16")));
        }
        let start = self.start + info.data_offsets.0 as u64;
        Ok(Tensor { start, dtype: info.dtype, len: shape.iter().product() })
    }

    /// Appends these of a tensor's values to `values`.
    pub(crate) fn append(
        &self,
        tensor: &Tensor,
        range: Range<usize>,
        values: &mut Vec<f32>,
    ) -> Result<()> {
        let width = tensor.dtype.bitsize() / 8;
        let mut buffer = [0; 1 << 16];
        values.reserve(range.len());
        for first in range.clone().step_by(buffer.len() / width) {
            let length = buffer.len().min((range.end - first) * width);
            let bytes = &mut buffer[..length];
            self.read_at(tensor.start + (first * width) as u64, bytes).map_err(unreadable)?;
            let halves = bytes.as_chunks().0.iter().map(|half| u16::from_le_bytes(*half));
            match tensor.dtype {
                Dtype::F16 => values.extend(halves.map(|bits| f16::from_bits(bits).to_f32())),
                Dtype::BF16 => values.extend(halves.map(|it| f32::from_bits(u32::from(it) << 16))),
                _ => values.extend(bytes.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it))),
            }
        }
        Ok(())
    }

    /// Appends all of the named tensor to `values`.
    pub(crate) fn append_all(
        &self,
        name: &str,
        shape: &[usize],
        values: &mut Vec<f32>,
    ) -> Result<()> {
        let tensor = self.find(name, shape)?;
        self.append(&tensor, 0..tensor.len, values)
    }

    pub(crate) fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        self.append_all(name, shape, &mut values).map(|()| values)
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytes)
    }
}
