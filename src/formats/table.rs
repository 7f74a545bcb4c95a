//! An array that is read a block at a time.

use crate::error::{Result, ensure};
use std::ops::Range;

/// An array of any rank, whose first axis counts its rows. The other axes are its columns.
pub trait Table: Send + Sync {
    /// The length of each axis.
    fn shape(&self) -> &[usize];

    /// A block that lies inside it, row after row.
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if its file can no longer be read.
    fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Result<Vec<f64>>;

    /// Whether its type holds only f32 values.
    fn is_single(&self) -> bool {
        false
    }

    /// The numbers of rows and of columns.
    fn size(&self) -> (usize, usize) {
        let (rows, columns) = self.shape().split_first().unwrap_or((&1, &[]));
        (*rows, columns.iter().product())
    }
}

/// A table in memory.
#[derive(Clone, Debug)]
pub struct Dense {
    shape: Vec<usize>,
    values: Vec<f64>,
}

impl Dense {
    /// `values`, in row-major order.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if they do not fill `shape`.
    pub fn new(shape: &[usize], values: impl IntoIterator<Item = impl Into<f64>>) -> Result<Self> {
        let values: Vec<f64> = values.into_iter().map(Into::into).collect();
        let size = shape.iter().try_fold(1_usize, |size, &axis| size.checked_mul(axis));
        ensure!(
            size == Some(values.len()),
            Input,
            "{} values do not fill the shape {shape:?}",
            values.len()
        );
        Ok(Self { shape: shape.to_vec(), values })
    }
}

impl Table for Dense {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Result<Vec<f64>> {
        let (width, mut block) = (self.size().1, Vec::with_capacity(rows.len() * columns.len()));
        rows.for_each(|row| block.extend_from_slice(&self.values[row * width..][columns.clone()]));
        Ok(block)
    }
}
