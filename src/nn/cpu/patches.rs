//! Laying out the patches of images as the rows of a matrix, and adding such rows back.

use super::Real;
use crate::nn::Window;
use multiversion::multiversion;
use std::ops::Range;

/// The matrix of patches. A *line* is its rows for one row of one small image.
#[derive(Clone, Copy)]
pub(super) struct Patches {
    pub(super) window: Window,
    pub(super) channels: usize,
}

/// One row of the filter at `count` neighbouring positions, each of which covers `len` values.
#[derive(Clone, Copy)]
struct Stretch {
    /// Where the first starts among the patches, and in the images unless it lies in the margin.
    at: usize,
    from: Option<usize>,
    len: usize,
    count: usize,
}

impl Patches {
    /// The number of values in a patch.
    pub(super) fn depth(self) -> usize {
        self.window.taps() * self.channels
    }

    /// The number of lines that are laid out at a time, for weights with `columns`. They fit the
    /// second-level cache, unless that leaves too few rows to repay reading the weights.
    pub(super) fn block(self, columns: usize) -> usize {
        let rows = ((1 << 16) / (self.depth() + columns)).max(192);
        rows.div_ceil(self.window.small[1])
    }

    /// The distances from one position to the next, among the patches and in the images.
    fn strides(self) -> [usize; 2] {
        [self.depth(), self.window.filter.stride[1] * self.channels]
    }

    /// Calls `visit` on stretches that together are the patches of `lines`.
    #[inline(always)]
    fn stretches(self, lines: Range<usize>, mut visit: impl FnMut(Stretch)) {
        let Self { window: window @ Window { filter, large, small }, channels } = self;
        let (span, depth) = (filter.size[1] * channels, self.depth());
        // The positions at which the filter's whole width lies inside the image.
        let first = filter.padding[1].div_ceil(filter.stride[1]).min(small[1]);
        let room = (large[1] + filter.padding[1]).checked_sub(filter.size[1]);
        let end = room.map_or(0, |room| room / filter.stride[1] + 1).max(first);
        for (i, line) in lines.enumerate() {
            let (example, top) = (line / small[0], line % small[0] * filter.stride[0]);
            for tap in 0..filter.size[0] {
                let start = |x: usize| (i * small[1] + x) * depth + tap * span;
                let y = (top + tap).wrapping_sub(filter.padding[0]);
                if y >= large[0] {
                    visit(Stretch { at: start(0), from: None, len: span, count: small[1] });
                    continue;
                }
                let mut x = 0;
                while x < small[1] {
                    let count = if x == first { (end - first).max(1) } else { 1 };
                    let (at, inside) = (start(x), window.covered(1, x));
                    let from = ((example * large[0] + y) * large[1] + inside.start) * channels;
                    let before =
                        (inside.start + filter.padding[1] - x * filter.stride[1]) * channels;
                    let len = (inside.end - inside.start) * channels;
                    if before > 0 {
                        visit(Stretch { at, from: None, len: before, count });
                    }
                    visit(Stretch { at: at + before, from: Some(from), len, count });
                    if before + len < span {
                        visit(Stretch {
                            at: at + before + len,
                            from: None,
                            len: span - before - len,
                            count,
                        });
                    }
                    x += count;
                }
            }
        }
    }
}

/// Lays out `lines` of the patches of `images`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn unfold<T: Real>(patches: Patches, lines: Range<usize>, images: &[T], out: &mut [T]) {
    let (strides, zeros) = (patches.strides(), [T::constant(0.0); SHORT]);
    patches.stretches(
        lines,
        #[inline(always)]
        |Stretch { at, from, len, count }| match from {
            Some(from) => copy(&mut out[at..], &images[from..], strides, [len, count]),
            None if len <= SHORT => copy(&mut out[at..], &zeros, [strides[0], 0], [len, count]),
            None => (0..count).for_each(|x| out[at + x * strides[0]..][..len].fill(zeros[0])),
        },
    );
}

/// The most values that a call of `memcpy` would take longer for than two moves.
const SHORT: usize = 16;

#[inline(always)]
fn copy<T: Real>(out: &mut [T], input: &[T], [to, from]: [usize; 2], [len, count]: [usize; 2]) {
    // The first and the last `N` values, which may overlap.
    #[inline(always)]
    fn ends<T: Real, const N: usize>(out: &mut [T], input: &[T], len: usize) {
        out[..N].copy_from_slice(&input[..N]);
        out[len - N..len].copy_from_slice(&input[len - N..len]);
    }
    for x in 0..count {
        let (out, input) = (&mut out[x * to..][..len], &input[x * from..][..len]);
        match len {
            1 => out[0] = input[0],
            2..4 => ends::<T, 2>(out, input, len),
            4..8 => ends::<T, 4>(out, input, len),
            8..=SHORT => ends::<T, 8>(out, input, len),
            _ => out.copy_from_slice(input),
        }
    }
}

/// Adds `lines` of patches to the images that they cover.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn fold<T: Real>(patches: Patches, lines: Range<usize>, values: &[T], images: &mut [T]) {
    let [depth, stride] = patches.strides();
    patches.stretches(
        lines,
        #[inline(always)]
        |Stretch { at, from, len, count }| match from {
            // Short vectors that overlap would each wait for the one before to be stored.
            Some(to) if len <= SHORT => {
                for x in 0..count {
                    for i in 0..len {
                        images[to + x * stride + i] += values[at + x * depth + i];
                    }
                }
            }
            Some(to) => {
                for x in 0..count {
                    add(&mut images[to + x * stride..][..len], &values[at + x * depth..][..len]);
                }
            }
            None => {}
        },
    );
}

#[inline(always)]
fn add<T: Real>(out: &mut [T], input: &[T]) {
    out.iter_mut().zip(input).for_each(|(sum, &value)| *sum += value);
}
