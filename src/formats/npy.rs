//! Writing NumPy's `.npy` and `.npz`.

use crate::error::{Error, Result};
use std::io::{self, Cursor, Write};
use std::path::Path;

/// A type of value that [`to_npy`] writes.
pub trait NpyValue: bytemuck::Pod {
    /// NumPy's code for it, without the byte order.
    const CODE: &'static str;
}

impl NpyValue for f32 {
    const CODE: &'static str = "f4";
}

impl NpyValue for f64 {
    const CODE: &'static str = "f8";
}

/// The bytes of an `.npy` file.
///
/// # Errors
/// If `values` do not fill `shape`.
pub fn to_npy<T: NpyValue>(shape: &[u64], values: &[T]) -> io::Result<Vec<u8>> {
    encode(T::CODE, shape, values)
}

/// Writes an `.npy` file whole or not at all, with no second copy of `values` in memory.
///
/// # Errors
/// [`Error::File`] as for [`write_atomically`](super::write_atomically), and if `values` do not fill `shape`.
pub fn write_npy<T: NpyValue>(path: &Path, shape: &[u64], values: &[T]) -> Result<()> {
    let header = header(T::CODE, shape, values.len())
        .map_err(|cause| Error::file(path, cause, "give a value for each place"))?;
    super::atomic::write_parts(path, &[&header, bytemuck::cast_slice(values)])
}

/// Version 1.0 of the format. npyz writes a value at a time, where one copy will do.
pub(super) fn encode<T: bytemuck::Pod>(
    code: &str,
    shape: &[u64],
    values: &[T],
) -> io::Result<Vec<u8>> {
    Ok([&header(code, shape, values.len())?, bytemuck::cast_slice(values)].concat())
}

fn header(code: &str, shape: &[u64], count: usize) -> io::Result<Vec<u8>> {
    if shape.iter().try_fold(1_u64, |size, &axis| size.checked_mul(axis)) != Some(count as u64) {
        return Err(io::Error::other(format!("{count} values do not fill the shape {shape:?}")));
    }
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let axes: String = shape.iter().map(|axis| format!("{axis}, ")).collect();
    let fields = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({axes})}}");
    // Ten bytes come before the header, and the values start at a multiple of 64.
    let padded = (fields.len() + 11).next_multiple_of(64) - 11;
    let header = format!("{fields:padded$}\n");
    let len = u16::try_from(header.len()).map_err(io::Error::other)?.to_le_bytes();
    Ok([b"\x93NUMPY\x01\x00", &len[..], header.as_bytes()].concat())
}

/// The bytes of an `.npz` file with these arrays, each a name, a shape and the values.
///
/// # Errors
/// As [`to_npy`].
pub fn to_npz(arrays: &[(&str, &[u64], &[f32])]) -> io::Result<Vec<u8>> {
    bundle(arrays.iter().map(|(name, shape, values)| (*name, to_npy(shape, values))))
}

/// An `.npz` file of named `.npy` files.
pub(super) fn bundle<'a>(
    files: impl IntoIterator<Item = (&'a str, io::Result<Vec<u8>>)>,
) -> io::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in files {
        archive.start_file(format!("{name}.npy"), stored)?;
        archive.write_all(&bytes?)?;
    }
    Ok(archive.finish()?.into_inner())
}
