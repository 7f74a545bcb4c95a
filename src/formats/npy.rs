//! Writing NumPy's `.npy` and `.npz`, for f32 arrays.

use npyz::WriterBuilder;
use std::io::{self, Cursor, Write};

/// The bytes of an `.npy` file.
///
/// # Errors
/// If `values` do not fill `shape`.
pub fn to_npy(shape: &[u64], values: &[f32]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(128 + 4 * values.len());
    let options = npyz::WriteOptions::new().default_dtype().shape(shape);
    let mut writer = options.writer(&mut bytes).begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish()?;
    Ok(bytes)
}

/// The bytes of an `.npz` file with these arrays, each a name, a shape and the values.
///
/// # Errors
/// As [`to_npy`].
pub fn to_npz(arrays: &[(&str, &[u64], &[f32])]) -> io::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, shape, values) in arrays {
        archive.start_file(format!("{name}.npy"), stored)?;
        archive.write_all(&to_npy(shape, values)?)?;
    }
    Ok(archive.finish()?.into_inner())
}
