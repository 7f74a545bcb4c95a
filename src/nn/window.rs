//! How a filter slides over an image. Each pair of numbers is for the height and then the width.

use std::ops::Range;

/// The geometry of a convolution or a pooling, with PyTorch's meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filter {
    /// The number of taps.
    pub size: [usize; 2],
    /// The distance from one position to the next.
    pub stride: [usize; 2],
    /// The margin on each side, which is less than `size`.
    pub padding: [usize; 2],
}

impl Filter {
    /// The same along both axes.
    pub const fn square(size: usize, stride: usize, padding: usize) -> Self {
        Self { size: [size; 2], stride: [stride; 2], padding: [padding; 2] }
    }

    /// Blocks of 2 x 2 that cover an image of `size`, with a margin where a side is odd.
    pub const fn halving([height, width]: [usize; 2]) -> Self {
        Self { padding: [height % 2, width % 2], ..Self::square(2, 2, 0) }
    }

    /// The filter on an image of size `large`, if it fits.
    pub fn over(self, large: [usize; 2]) -> Option<Window> {
        let positions = |axis: usize| {
            let (size, padding) = (self.size[axis], self.padding[axis]);
            let room = (large[axis] + 2 * padding).checked_sub(size).filter(|_| padding < size);
            Some(room?.checked_div(self.stride[axis])? + 1)
        };
        Some(Window { filter: self, large, small: [positions(0)?, positions(1)?] })
    }
}

/// A filter on an image of one size. That image is the *large* one, and the *small* one has a
/// pixel for each position of the filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub(super) filter: Filter,
    pub(super) large: [usize; 2],
    pub(super) small: [usize; 2],
}

impl Window {
    /// The size of the small image.
    pub fn small(self) -> [usize; 2] {
        self.small
    }

    /// The number of the filter's taps.
    pub(super) fn taps(self) -> usize {
        self.filter.size[0] * self.filter.size[1]
    }

    /// The numbers of pixels in the large image and in the small one.
    pub(super) fn pixels(self) -> [usize; 2] {
        [self.large, self.small].map(|[height, width]| height * width)
    }

    /// The large image's coordinates along `axis` that lie under the filter at `position`.
    #[inline(always)]
    pub(super) fn covered(&self, axis: usize, position: usize) -> Range<usize> {
        let (start, padding) = (position * self.filter.stride[axis], self.filter.padding[axis]);
        let end = (start + self.filter.size[axis] - padding).min(self.large[axis]);
        start.saturating_sub(padding)..end
    }
}
