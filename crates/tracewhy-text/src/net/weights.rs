//! Reads tensors from `model.safetensors`, whole or by the row.

use std::error::Error as Cause;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use half::{bf16, f16};
use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use crate::{Error, files};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// An encoder's tensors are named with a prefix when it was saved along with a head.
const PREFIXES: [&str; 3] = ["", "bert.", "deberta."];

/// The file stays open, because most of it is the table of words, of which a text needs few rows.
pub(crate) struct Weights {
    path: PathBuf,
    file: Mutex<File>,
    tensors: Metadata,
    /// Where the header ends.
    start: u64,
}

impl Weights {
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(files::WEIGHTS);
        Self::read_header(&path).map_err(|cause| Error::file(&path, cause))
    }

    fn read_header(path: &Path) -> Result<Self, Box<dyn Cause>> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut length = [0; 8];
        let length = file.read_exact(&mut length).map(|()| length);
        let length = length.map_or(u64::MAX, u64::from_le_bytes);
        if length > MAX_HEADER_BYTES.min(size) {
            return Err("it is not in the safetensors format, and may be a Git LFS pointer".into());
        }
        let mut header = vec![0; length as usize];
        file.read_exact(&mut header)?;
        let tensors: Metadata = serde_json::from_slice(&header)?;
        let start = length + 8;
        let promised = start.saturating_add(tensors.data_len() as u64);
        if size != promised {
            return Err(format!("it has {size} bytes, and should have {promised}").into());
        }
        Ok(Self {
            path: path.into(),
            file: Mutex::new(file),
            tensors,
            start,
        })
    }

    pub(super) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Error> {
        let info = self.info(name)?;
        if info.shape != shape {
            let found = &info.shape;
            return Err(self.damaged(format!(
                "{name} has the shape {found:?}, and config.json asks for {shape:?}"
            )));
        }
        self.read(info, 0..shape.iter().product())
    }

    pub(super) fn row(&self, name: &str, row: usize, width: usize) -> Result<Vec<f32>, Error> {
        let info = self.info(name)?;
        if !matches!(info.shape[..], [rows, columns] if row < rows && columns == width) {
            return Err(self.damaged(format!(
                "{name} has no row {row} of {width} values, so the files are not of one model"
            )));
        }
        self.read(info, row * width..(row + 1) * width)
    }

    pub(super) fn damaged(&self, cause: String) -> Error {
        Error::file(&self.path, cause)
    }

    fn info(&self, name: &str) -> Result<&TensorInfo, Error> {
        (PREFIXES.iter())
            .find_map(|prefix| self.tensors.info(&format!("{prefix}{name}")))
            .ok_or_else(|| self.damaged(format!("it has no tensor {name}")))
    }

    fn read(&self, info: &TensorInfo, values: Range<usize>) -> Result<Vec<f32>, Error> {
        let read = || -> Result<Vec<f32>, Box<dyn Cause>> {
            let (size, decode): (_, fn(&[u8]) -> _) = match info.dtype {
                Dtype::F32 => (4, |bytes| decoded(bytes, f32::from_le_bytes)),
                Dtype::F16 => (2, |bytes| decoded(bytes, f16::from_le_bytes)),
                Dtype::BF16 => (2, |bytes| decoded(bytes, bf16::from_le_bytes)),
                other => return Err(format!("it holds weights of the type {other:?}").into()),
            };
            let offset = info.data_offsets.0 + values.start * size;
            let mut bytes = vec![0; values.len() * size];
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(self.start + offset as u64))?;
            file.read_exact(&mut bytes)?;
            drop(file);
            Ok(decode(&bytes))
        };
        let values = read().map_err(|cause| self.damaged(cause.to_string()))?;
        self.finite(values)
    }

    /// Refuses weights, or what was computed from them, unless all are numbers.
    pub(super) fn finite(&self, values: Vec<f32>) -> Result<Vec<f32>, Error> {
        let not_finite = values.iter().filter(|value| !value.is_finite()).count();
        if not_finite > 0 {
            return Err(self.damaged("its weights are damaged".into()));
        }
        Ok(values)
    }
}

fn decoded<const SIZE: usize, T: Into<f32>>(
    bytes: &[u8],
    value: impl Fn([u8; SIZE]) -> T,
) -> Vec<f32> {
    let (words, _) = bytes.as_chunks();
    words.iter().map(|&word| value(word).into()).collect()
}
