//! Arrays of numbers, in memory and in files.

#[cfg(feature = "files")]
mod archive;
#[cfg(feature = "files")]
mod atomic;
#[cfg(feature = "files")]
mod npy;
mod table;

#[cfg(feature = "files")]
pub use archive::read_tables;
#[cfg(feature = "files")]
pub use atomic::{ensure_writable, write_atomically};
#[cfg(feature = "files")]
pub use npy::{to_npy, to_npz};
pub use table::{Dense, Table};
