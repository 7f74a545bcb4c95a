//! Arrays of numbers, in memory and in files.

#[cfg(feature = "files")]
mod archive;
#[cfg(feature = "files")]
mod atomic;
#[cfg(feature = "files")]
mod cells;
#[cfg(feature = "files")]
mod columns;
#[cfg(feature = "files")]
mod delimited;
#[cfg(feature = "files")]
mod eigenvalues;
#[cfg(feature = "files")]
mod exported;
#[cfg(feature = "train")]
mod images;
#[cfg(feature = "files")]
mod input;
#[cfg(feature = "files")]
mod jacobian;
#[cfg(feature = "files")]
mod layout;
#[cfg(feature = "files")]
mod listing;
#[cfg(feature = "files")]
mod market;
#[cfg(feature = "files")]
mod npy;
#[cfg(feature = "files")]
mod precision;
mod table;

#[cfg(feature = "files")]
pub use archive::read_tables;
#[cfg(feature = "files")]
pub use atomic::{ensure_writable, write_atomically};
#[cfg(feature = "files")]
pub use eigenvalues::{
    MOST_EIGENVALUES, SpectrumFile, parse_spectrum, read_spectrum, spectrum_npz,
};
#[cfg(feature = "files")]
pub use exported::Exported;
#[cfg(feature = "train")]
pub use images::{Images, read_images};
#[cfg(feature = "files")]
pub use jacobian::{JacobianFile, LARGEST_JACOBIAN, read_jacobian};
#[cfg(feature = "files")]
pub use npy::{NpyValue, to_npy, to_npz, write_npy};
pub use table::{Dense, Table};
