//! Reading and writing files.

mod atomic;
mod npy;

pub use atomic::{ensure_writable, write_atomically};
pub use npy::{Array, read_npz, to_npy};
