//! Named arrays in an npz or safetensors file, read where they lie so that size does not matter.

use super::Table;
use super::layout::{Layout, Number};
use crate::error::{Cause, Error, Result};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The longest header, which is also the safetensors format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;
const ADVICE: &str = "give a whole npz or safetensors file of f32 or f64 arrays";

pub(super) trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}
type Shared = Arc<Mutex<dyn Source>>;

fn lock(shared: &Shared) -> MutexGuard<'_, dyn Source + 'static> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each array's name, with the array if it was asked for.
type Found = Vec<(String, Option<Box<dyn Table>>)>;

/// The arrays in `source`, which is the file at `path`. Only those whose names are among `wanted`,
/// in any letter case, are opened. A compressed one is unpacked to a temporary file.
///
/// # Errors
/// [`Error::File`] if the file is damaged or cut short, or a wanted array is not f32 or f64.
pub fn read_tables(
    path: &Path,
    source: impl Read + Seek + Send + 'static,
    wanted: &[&str],
) -> Result<Found> {
    let accept = |layout: &Layout| {
        if layout.is_complex || !matches!(layout.number, Number::F32 | Number::F64) {
            return Err(format!("the type is {}", layout.name).into());
        }
        match layout.is_by_column && layout.shape.len() > 2 {
            true => Err("three or more axes are in Fortran order".into()),
            false => Ok(()),
        }
    };
    let read = || -> Result<Found, Cause> {
        let archive = Archive::open(source)?;
        if archive.is_bare() {
            return Err("it is neither an npz nor a safetensors file, but one array".into());
        }
        let open = |(index, name): (usize, &String)| {
            if !wanted.iter().any(|own| own.eq_ignore_ascii_case(name)) {
                return Ok((name.clone(), None));
            }
            let array = archive.array(index, &accept)?;
            Ok((name.clone(), Some(Box::new(Stored { path: path.into(), array }) as _)))
        };
        archive.names.iter().enumerate().map(open).collect()
    };
    read().map_err(|cause| Error::file(path, cause, ADVICE))
}

/// Refuses an array by its header, before any of it is read or unpacked.
pub(super) type Accept<'a> = &'a dyn Fn(&Layout) -> Result<(), Cause>;

/// An npz or safetensors file, or an npy file as one array without a name.
pub(super) struct Archive {
    pub names: Vec<String>,
    source: Shared,
    len: u64,
    format: Format,
}

enum Format {
    Npy,
    Npz,
    /// With the place where the values start.
    Safetensors(Metadata, u64),
}

impl Archive {
    /// Whether a file whose first nine bytes are `start` is one.
    pub fn recognises(start: &[u8]) -> bool {
        matches!(
            start,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..]
                | [b'P', b'K', 3 | 5, ..]
                | [_, _, _, _, _, _, _, 0, b'{', ..]
        )
    }

    pub fn open(mut source: impl Source + 'static) -> Result<Self, Cause> {
        let mut start = Vec::new();
        source.by_ref().take(9).read_to_end(&mut start)?;
        let len = source.seek(SeekFrom::End(0))?;
        let (names, format) = match start[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => (vec![String::new()], Format::Npy),
            [.., b'{'] if start.len() == 9 => {
                let (metadata, start) = safetensors_header(&mut source, len)?;
                (metadata.offset_keys(), Format::Safetensors(metadata, start))
            }
            [b'P', b'K', ..] => {
                let mut zip = unzip(&mut source)?;
                let count = zip.len();
                let name = |index| -> Result<_, Cause> {
                    Ok(zip.by_index_raw(index)?.name()?.trim_end_matches(".npy").to_owned())
                };
                ((0..count).map(name).collect::<Result<_, _>>()?, Format::Npz)
            }
            [] => return Err("it is empty".into()),
            _ => return Err("it is neither an npz nor a safetensors file".into()),
        };
        Ok(Self { names, source: Arc::new(Mutex::new(source)), len, format })
    }

    /// Whether it is an npy file.
    pub fn is_bare(&self) -> bool {
        matches!(self.format, Format::Npy)
    }

    /// The index of the first of `names` that it has, in any letter case.
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        let position =
            |name: &&str| self.names.iter().position(|own| own.eq_ignore_ascii_case(name));
        names.iter().find_map(position)
    }

    /// As [`Self::find`], but a lone array may have any name.
    pub fn main(&self, names: &[&str]) -> Result<usize, Cause> {
        self.find(names).or((self.names.len() == 1).then_some(0)).ok_or_else(|| {
            let some = self.names[..self.names.len().min(12)].join(", ");
            format!("it has no array `{}`, only [{some}]", names[0]).into()
        })
    }

    /// The array at `index` of the names.
    pub fn array(&self, index: usize, accept: Accept) -> Result<Array, Cause> {
        let name = &self.names[index];
        let array = match &self.format {
            Format::Npy => return self.npy(accept),
            Format::Npz => self.member(index, accept),
            Format::Safetensors(metadata, start) => self.tensor(metadata, *start, name, accept),
        };
        array.map_err(|cause| format!("in `{name}`, {cause}").into())
    }

    fn npy(&self, accept: Accept) -> Result<Array, Cause> {
        let mut source = lock(&self.source);
        source.rewind()?;
        let layout = Layout::read(&mut &mut *source)?;
        accept(&layout)?;
        let start = source.stream_position()?;
        Array::new(self.source.clone(), start, self.len - start, layout)
    }

    fn member(&self, index: usize, accept: Accept) -> Result<Array, Cause> {
        let mut source = lock(&self.source);
        let mut zip = unzip(&mut *source)?;
        let mut entry = zip.by_index(index)?;
        let layout = Layout::read(&mut entry)?;
        accept(&layout)?;
        // Reading to the end makes the archive compare its checksum.
        match entry.data_start() {
            Some(start) if entry.compression() == zip::CompressionMethod::Stored => {
                let mut whole = io::BufReader::with_capacity(1 << 20, &mut entry);
                let bytes = io::copy(&mut whole, &mut io::sink())?;
                let start = (start + entry.size()).saturating_sub(bytes);
                Array::new(self.source.clone(), start, bytes, layout)
            }
            _ => {
                let mut unpacked = io::BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
                let most = layout.bytes().unwrap_or(0).saturating_add(1);
                let bytes = io::copy(&mut (&mut entry).take(most), &mut unpacked)?;
                Array::new(Arc::new(Mutex::new(unpacked.into_inner()?)), 0, bytes, layout)
            }
        }
    }

    fn tensor(
        &self,
        all: &Metadata,
        start: u64,
        name: &str,
        accept: Accept,
    ) -> Result<Array, Cause> {
        let info = all.info(name).ok_or("it is missing")?;
        let name = format!("{:?}", info.dtype);
        let number = match info.dtype {
            Dtype::BF16 => Number::Bf16,
            Dtype::F16 => Number::F16,
            Dtype::F32 | Dtype::C64 => Number::F32,
            Dtype::F64 => Number::F64,
            Dtype::U8 => Number::Unsigned(1),
            Dtype::I32 => Number::Signed(4),
            Dtype::I64 => Number::Signed(8),
            _ => return Err(format!("the type is {name}").into()),
        };
        let layout = Layout {
            shape: info.shape.clone(),
            name,
            number,
            is_complex: info.dtype == Dtype::C64,
            is_big_endian: false,
            is_by_column: false,
        };
        accept(&layout)?;
        let (from, to) = info.data_offsets;
        Array::new(self.source.clone(), start + from as u64, (to - from) as u64, layout)
    }
}

fn unzip<R: Read + Seek>(source: R) -> Result<zip::ZipArchive<R>, String> {
    zip::ZipArchive::new(source).map_err(|cause| format!("it is truncated or damaged ({cause})"))
}

fn safetensors_header(source: &mut impl Source, len: u64) -> Result<(Metadata, u64), Cause> {
    let mut word = [0; 8];
    source.rewind()?;
    source.read_exact(&mut word)?;
    let header = u64::from_le_bytes(word);
    if header > LONGEST_HEADER.min(len - 8) {
        return Err("it is truncated in its header".into());
    }
    let mut text = vec![0; header as usize];
    source.read_exact(&mut text)?;
    let metadata: Metadata = serde_json::from_slice(&text)?;
    let (start, expected) = (8 + header, (8 + header).saturating_add(metadata.data_len() as u64));
    if len < expected {
        return Err(format!("it is truncated: it has {len} of {expected} bytes").into());
    }
    Ok((metadata, start))
}

/// An array whose bytes are known to be in its file.
pub(super) struct Array {
    pub layout: Layout,
    source: Shared,
    start: u64,
}

impl Array {
    fn new(source: Shared, start: u64, bytes: u64, layout: Layout) -> Result<Self, Cause> {
        let state = match layout.bytes() {
            Some(expected) if expected == bytes => return Ok(Self { layout, source, start }),
            Some(expected) if expected < bytes => "more follows its end",
            _ => "it is truncated",
        };
        Err(format!("{state}: its {bytes} bytes do not fit its shape {:?}", layout.shape).into())
    }

    #[cfg(feature = "train")]
    pub fn in_memory(bytes: Vec<u8>, layout: Layout) -> Result<Self, Cause> {
        let len = bytes.len() as u64;
        Self::new(Arc::new(Mutex::new(io::Cursor::new(bytes))), 0, len, layout)
    }

    /// See [`Layout::pieces`].
    pub fn pieces(&self, take: impl FnMut(&mut [u8])) -> io::Result<()> {
        let mut source = lock(&self.source);
        source.seek(SeekFrom::Start(self.start))?;
        self.layout.pieces(&mut &mut *source, take)
    }

    /// All its numbers, in the order in which they are stored.
    pub fn numbers(&self) -> io::Result<Vec<f64>> {
        let count = self.layout.bytes().unwrap_or(0) as usize / self.layout.number.width();
        let mut numbers = Vec::with_capacity(count);
        self.pieces(|piece| self.layout.decode(piece, &mut numbers))?;
        Ok(numbers)
    }

    /// The values at `within` of each of `lines`, where a line has `len` values.
    fn lines(&self, lines: Range<usize>, within: Range<usize>, len: usize) -> io::Result<Vec<f64>> {
        let width = self.layout.number.width();
        let mut bytes = vec![0; lines.len() * within.len() * width];
        let piece = if within.len() == len { bytes.len() } else { within.len() * width };
        let mut source = lock(&self.source);
        for (piece, line) in bytes.chunks_mut(piece.max(1)).zip(lines) {
            source
                .seek(SeekFrom::Start(self.start + ((line * len + within.start) * width) as u64))?;
            source.read_exact(piece)?;
        }
        drop(source);
        let mut values = Vec::new();
        self.layout.decode(&mut bytes, &mut values);
        Ok(values)
    }
}

struct Stored {
    path: PathBuf,
    array: Array,
}

impl Table for Stored {
    fn shape(&self) -> &[usize] {
        &self.array.layout.shape
    }

    fn is_single(&self) -> bool {
        self.array.layout.number == Number::F32
    }

    fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Result<Vec<f64>> {
        let ((all_rows, all_columns), height, width) = (self.size(), rows.len(), columns.len());
        let block = match self.array.layout.is_by_column {
            true => self.array.lines(columns, rows, all_rows).map(|values| {
                (0..height * width).map(|i| values[i % width * height + i / width]).collect()
            }),
            false => self.array.lines(rows, columns, all_columns),
        };
        block.map_err(|cause| Error::file(&self.path, cause, ADVICE))
    }
}
