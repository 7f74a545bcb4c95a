//! NumPy's `.npy` and `.npz`, for f32 arrays.

use npyz::WriterBuilder;
use std::io::{self, Read, Seek};

/// An array in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<u64>,
    /// The elements.
    pub values: Vec<f32>,
}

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

/// The array `name` of an `.npz` file.
///
/// # Errors
/// If the archive is damaged, or has no row-major f32 array of that name.
pub fn read_npz(archive: impl Read + Seek, name: &str) -> io::Result<Array> {
    let mut archive = zip::ZipArchive::new(archive)?;
    let file = npyz::NpyFile::new(archive.by_name(&format!("{name}.npy"))?)?;
    if file.order() != npyz::Order::C {
        return Err(io::Error::other(format!("`{name}` is not in row-major order")));
    }
    Ok(Array { shape: file.shape().to_vec(), values: file.into_vec()? })
}
