//! Matrices side by side.

use super::work::{PIECE, in_pieces};
use super::{Matrix, Real};

pub(super) fn join<T: Real>(parts: &[Matrix<T>], columns: usize, out: &mut [T]) {
    in_pieces(out, PIECE.div_ceil(columns) * columns, |first, out| {
        for (row, out) in (first / columns..).zip(out.chunks_mut(columns)) {
            parts.iter().fold(out, |out, part| {
                let (own, rest) = out.split_at_mut(part.view.columns);
                own.copy_from_slice(part.row(row));
                rest
            });
        }
        true
    });
}
