//! Sharing an operation among threads, and the memory that it works in.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use std::cell::RefCell;

/// Elements that are worth handing to another thread.
pub(super) const PIECE: usize = 1 << 15;

/// Tensors are made of cache lines, so that no vector load straddles two.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line([u8; 64]);

impl Line {
    /// The number of lines that hold `len` values.
    pub(super) fn count<T>(len: usize) -> usize {
        (len * size_of::<T>()).div_ceil(size_of::<Self>())
    }
}

/// Calls `work` on each `len` elements of `out`, with the position of their first. Returns
/// whether all calls returned true.
pub(super) fn in_pieces<T: Send>(
    out: &mut [T],
    len: usize,
    work: impl Fn(usize, &mut [T]) -> bool + Sync,
) -> bool {
    if out.len() <= len {
        return work(0, out);
    }
    let pieces = out.par_chunks_mut(len).with_max_len(1).enumerate();
    pieces.map(|(piece, out)| work(piece * len, out)).reduce(|| true, |a, b| a && b)
}

/// Lends `len` values, which hold anything. A thread keeps its memory for the next call.
pub(super) fn with_scratch<T: Pod, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    thread_local! {
        // A stack, since a thread that waits for its pieces takes on other work meanwhile.
        static SPARE: RefCell<Vec<Vec<Line>>> = const { RefCell::new(Vec::new()) };
    }
    let mut lines = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    lines.resize(lines.len().max(Line::count::<T>(len)), Line::zeroed());
    let result = work(&mut bytemuck::cast_slice_mut(&mut lines)[..len]);
    SPARE.with_borrow_mut(|spare| spare.push(lines));
    result
}
