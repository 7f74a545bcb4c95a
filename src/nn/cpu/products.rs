//! Matrix products on faer. A convolution lays out a few patches at a time, which stay in cache.

use super::Real;
use super::maps::{gate, is_within, sum_rows};
use super::patches::{Patches, fold, unfold};
use super::work::{in_pieces, with_scratch};
use crate::nn::{Finish, LARGEST, Pass, View, Window};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use std::ops::Range;

/// Multiplications that are worth handing to another thread.
const WORK: usize = 1 << 22;
/// The most parts in which a gradient of weights is summed.
const PARTS: usize = 8;

/// A view with its values.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, T> {
    pub(super) view: View,
    pub(super) values: &'a [T],
}

impl<'a, T> Matrix<'a, T> {
    pub(super) fn row(&self, row: usize) -> &'a [T] {
        &self.values[row * self.view.columns..][..self.view.columns]
    }

    fn faer(&self) -> MatRef<'a, T> {
        let View { rows, columns, transposed, .. } = self.view;
        match transposed {
            true => MatRef::from_column_major_slice(self.values, rows, columns),
            false => MatRef::from_row_major_slice(self.values, rows, columns),
        }
    }
}

/// A [`Finish`] with its operand's values.
type Ending<'a, T> = (Finish, &'a [T]);

/// faer is fastest on a column-major output, so it is given the transposed problem.
fn multiply<T: Real>(left: MatRef<T>, right: MatRef<T>, accumulate: Accum, out: &mut [T]) {
    let target = MatMut::from_column_major_slice_mut(out, right.ncols(), left.nrows());
    matmul(target, accumulate, right.transpose(), left.transpose(), T::constant(1.0), Par::Seq);
}

/// Fills `out` with the bias if there is one, and says how a product joins it.
fn begin<T: Real>((finish, operand): Ending<T>, out: &mut [T]) -> Accum {
    let (Finish::Bias(_) | Finish::BiasRelu(..)) = finish else { return Accum::Replace };
    // Rows are short, so the bias is spread by doubling.
    out[..operand.len()].copy_from_slice(operand);
    let mut filled = operand.len();
    while filled < out.len() {
        out.copy_within(..filled.min(out.len() - filled), filled);
        filled *= 2;
    }
    Accum::Add
}

/// Finishes `out`, which starts at element `first`. Returns whether all were at most [`LARGEST`].
fn end<T: Real>((finish, operand): Ending<T>, first: usize, out: &mut [T]) -> bool {
    match finish {
        Finish::Plain | Finish::Bias(_) => is_within(out, LARGEST),
        Finish::BiasRelu(_, leak) => gate(None, leak, out),
        Finish::Gate(_, leak) => gate(Some(&operand[first..]), leak, out),
    }
}

/// Returns whether every result was at most [`LARGEST`].
pub(super) fn product<T: Real>(
    [left, right]: [Matrix<T>; 2],
    ending: Ending<T>,
    out: &mut [T],
) -> bool {
    let columns = right.view.columns;
    let rows = (WORK / right.view.size()).max(1).next_multiple_of(32);
    in_pieces(out, rows * columns, |first, out| {
        let left = left.faer().subrows(first / columns, out.len() / columns);
        multiply(left, right.faer(), begin(ending, out), out);
        end(ending, first, out)
    })
}

/// Returns whether every result was at most [`LARGEST`].
pub(super) fn convolve<T: Real>(
    pass: Pass,
    window: Window,
    [left, right]: [Matrix<T>; 2],
    ending: Ending<T>,
    out: &mut [T],
) -> bool {
    let channels = match pass {
        Pass::Forward | Pass::Weights => left.view.columns,
        Pass::Transposed => right.view.rows / window.taps(),
    };
    let (patches, columns) = (Patches { window, channels }, right.view.columns);
    let ([height, width], depth, block) = (window.small, patches.depth(), patches.block(columns));
    let blocks = |lines: Range<usize>| {
        lines.clone().step_by(block).map(move |first| first..lines.end.min(first + block))
    };
    match pass {
        Pass::Forward => in_pieces(out, block * width * columns, |first, out| {
            let (line, rows) = (first / (width * columns), out.len() / columns);
            with_scratch(rows * depth, |room| {
                unfold(patches, line..line + rows / width, left.values, room);
                let room = MatRef::from_row_major_slice(room, rows, depth);
                multiply(room, right.faer(), begin(ending, out), out);
            });
            end(ending, first, out)
        }),
        Pass::Transposed => {
            let size = window.pixels()[0] * channels;
            in_pieces(out, (block / height).max(1) * size, |first, out| {
                if begin(ending, out) == Accum::Replace {
                    out.fill(T::constant(0.0));
                }
                for lines in blocks(0..out.len() / size * height) {
                    let (top, rows) = (first / size * height + lines.start, lines.len() * width);
                    with_scratch(rows * depth, |room| {
                        let small = left.faer().subrows(top * width, rows);
                        multiply(small, right.faer().transpose(), Accum::Replace, room);
                        fold(patches, lines, room, out);
                    });
                }
                end(ending, first, out)
            })
        }
        Pass::Weights => {
            let (all, size) = (right.view.rows / width, out.len());
            let part = all.div_ceil(PARTS).next_multiple_of(block);
            with_scratch(all.div_ceil(part) * size, |parts| {
                in_pieces(parts, size, |first, out| {
                    let (start, mut accumulate) = (first / size * part, Accum::Replace);
                    for lines in blocks(start..all.min(start + part)) {
                        let rows = lines.len() * width;
                        let small = right.faer().subrows(lines.start * width, rows);
                        with_scratch(rows * depth, |room| {
                            unfold(patches, lines, left.values, room);
                            let room = MatRef::from_column_major_slice(room, depth, rows);
                            multiply(room, small, accumulate, out);
                        });
                        accumulate = Accum::Add;
                    }
                    true
                });
                sum_rows(parts, &[], out);
            });
            is_within(out, LARGEST)
        }
    }
}
