//! Named arrays in an npz or safetensors file, read where they lie so that size does not matter.

use super::Table;
use crate::error::{Cause, Error, Result};
use safetensors::Dtype;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The longest header, which is also the safetensors format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;
const ADVICE: &str = "give a whole npz or safetensors file of f32 or f64 arrays";

trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}
type Shared = Arc<Mutex<dyn Source>>;

/// Each array's name, with the array if it was asked for.
type Found = Vec<(String, Option<Box<dyn Table>>)>;

/// The arrays in `source`, which is the file at `path`. Only those whose names are among `wanted`,
/// in any letter case, are opened. A compressed one is unpacked to a temporary file.
///
/// # Errors
/// [`Error::File`] if the file is damaged or cut short, or a wanted array is not f32 or f64.
pub fn read_tables(
    path: &Path,
    mut source: impl Read + Seek + Send + 'static,
    wanted: &[&str],
) -> Result<Found> {
    let is_wanted = |name: &str| wanted.iter().any(|own| own.eq_ignore_ascii_case(name));
    let read = || -> Result<Found, Cause> {
        let mut start = Vec::new();
        source.by_ref().take(9).read_to_end(&mut start)?;
        let (len, shared) =
            (source.seek(SeekFrom::End(0))?, Arc::new(Mutex::new(source)) as Shared);
        match start[..] {
            [.., b'{'] if start.len() == 9 => from_safetensors(path, &shared, len, &is_wanted),
            [b'P', b'K', ..] => from_npz(path, &shared, &is_wanted),
            [] => Err("it is empty".into()),
            _ => Err("it is neither an npz nor a safetensors file".into()),
        }
    };
    read().map_err(|cause| Error::file(path, cause, ADVICE))
}

fn from_safetensors(
    path: &Path,
    shared: &Shared,
    len: u64,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<Found, Cause> {
    let (mut source, mut word) = (shared.lock().unwrap_or_else(PoisonError::into_inner), [0; 8]);
    source.rewind()?;
    source.read_exact(&mut word)?;
    let header = u64::from_le_bytes(word);
    if header > LONGEST_HEADER.min(len - 8) {
        return Err("it is truncated in its header".into());
    }
    let mut text = vec![0; header as usize];
    source.read_exact(&mut text)?;
    let metadata: safetensors::tensor::Metadata = serde_json::from_slice(&text)?;
    let (start, expected) = (8 + header, (8 + header).saturating_add(metadata.data_len() as u64));
    if len < expected {
        return Err(format!("it is truncated: it has {len} of {expected} bytes").into());
    }
    let open = |(name, info): (String, &safetensors::tensor::TensorInfo)| {
        if !is_wanted(&name) {
            return Ok((name, None));
        }
        let width = match info.dtype {
            Dtype::F32 => 4,
            Dtype::F64 => 8,
            other => return Err(format!("`{name}` has the type {other:?}").into()),
        };
        let layout =
            Layout { shape: info.shape.clone(), width, is_big_endian: false, is_by_column: false };
        let start = start + info.data_offsets.0 as u64;
        Ok((
            name,
            Some(Box::new(Stored { path: path.into(), source: shared.clone(), start, layout }) as _),
        ))
    };
    metadata.tensors().into_iter().map(open).collect()
}

fn from_npz(
    path: &Path,
    shared: &Shared,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<Found, Cause> {
    let mut source = shared.lock().unwrap_or_else(PoisonError::into_inner);
    let mut archive = zip::ZipArchive::new(&mut *source)
        .map_err(|cause| format!("it is truncated or damaged ({cause})"))?;
    let mut found = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry.name()?.trim_end_matches(".npy").to_owned();
        if !is_wanted(&name) {
            found.push((name, None));
            continue;
        }
        let mut open = || -> Result<Stored, Cause> {
            let layout = Layout::of(&npyz::NpyHeader::from_reader(&mut entry)?)?;
            // Reading to the end makes the archive compare its checksum.
            let (source, start, bytes) = match entry.data_start() {
                Some(start) if entry.compression() == zip::CompressionMethod::Stored => {
                    let bytes = io::copy(
                        &mut io::BufReader::with_capacity(1 << 20, &mut entry),
                        &mut io::sink(),
                    )?;
                    (shared.clone(), (start + entry.size()).saturating_sub(bytes), bytes)
                }
                _ => {
                    let mut unpacked = io::BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
                    let most = layout.bytes().unwrap_or(0).saturating_add(1);
                    let bytes = io::copy(&mut (&mut entry).take(most), &mut unpacked)?;
                    (Arc::new(Mutex::new(unpacked.into_inner()?)) as Shared, 0, bytes)
                }
            };
            match layout.bytes() == Some(bytes) {
                true => Ok(Stored { path: path.into(), source, start, layout }),
                false => {
                    Err(format!("its {bytes} bytes do not fit its shape {:?}", layout.shape).into())
                }
            }
        };
        let table = open().map_err(|cause| format!("in `{name}`, {cause}"))?;
        found.push((name, Some(Box::new(table) as _)));
    }
    Ok(found)
}

struct Layout {
    shape: Vec<usize>,
    /// Bytes in a value.
    width: usize,
    is_big_endian: bool,
    is_by_column: bool,
}

impl Layout {
    fn of(header: &npyz::NpyHeader) -> Result<Self, Cause> {
        let kind = header.dtype().descr().replace('\'', "");
        let width = match kind.trim_start_matches(['<', '>']) {
            "f4" => 4,
            "f8" => 8,
            _ => return Err(format!("the type is {kind}").into()),
        };
        let is_by_column = header.order() == npyz::Order::Fortran;
        if is_by_column && header.shape().len() > 2 {
            return Err("three or more axes are in Fortran order".into());
        }
        let shape =
            header.shape().iter().map(|&axis| usize::try_from(axis)).collect::<Result<_, _>>()?;
        Ok(Self { shape, width, is_big_endian: kind.starts_with('>'), is_by_column })
    }

    /// `None` if it overflows, which an empty axis does not hide.
    fn bytes(&self) -> Option<u64> {
        let whole =
            self.shape.iter().try_fold(self.width, |size, &axis| size.checked_mul(axis.max(1)))?;
        Some(if self.shape.contains(&0) { 0 } else { whole as u64 })
    }
}

struct Stored {
    path: PathBuf,
    source: Shared,
    start: u64,
    layout: Layout,
}

impl Stored {
    /// The values at `within` of each of `lines`, where a line has `len` values.
    fn lines(&self, lines: Range<usize>, within: Range<usize>, len: usize) -> io::Result<Vec<f64>> {
        let width = self.layout.width;
        let mut bytes = vec![0; lines.len() * within.len() * width];
        let piece = if within.len() == len { bytes.len() } else { within.len() * width };
        let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
        for (piece, line) in bytes.chunks_mut(piece.max(1)).zip(lines) {
            source
                .seek(SeekFrom::Start(self.start + ((line * len + within.start) * width) as u64))?;
            source.read_exact(piece)?;
        }
        drop(source);
        if self.layout.is_big_endian {
            bytes.chunks_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(match width {
            4 => bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&word| f64::from_le_bytes(word)).collect(),
        })
    }
}

impl Table for Stored {
    fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    fn is_single(&self) -> bool {
        self.layout.width == 4
    }

    fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Result<Vec<f64>> {
        let ((all_rows, all_columns), height, width) = (self.size(), rows.len(), columns.len());
        let block = match self.layout.is_by_column {
            true => self.lines(columns, rows, all_rows).map(|values| {
                (0..height * width).map(|i| values[i % width * height + i / width]).collect()
            }),
            false => self.lines(rows, columns, all_columns),
        };
        block.map_err(|cause| Error::file(&self.path, cause, ADVICE))
    }
}
