//! Splitting a range of indices between bindings, blocks and machines. All of it is in 64 bits.

use crate::error::{Error, Result};
use std::ops::Range;
use std::str::FromStr;

/// `range`, cut at every multiple of `size`. A size of zero counts as one.
pub fn chunks(range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let (mut start, size) = (range.start, size.max(1));
    std::iter::from_fn(move || {
        let end = (start - start % size).saturating_add(size).min(range.end);
        (start < end).then(|| std::mem::replace(&mut start, end)..end)
    })
}

/// Columns and rows of a grid with at least `groups` cells and at most `limit` columns. Fewer
/// than one cell in each row is spare.
pub fn fold(groups: u32, limit: u32) -> [u32; 2] {
    let rows = groups.div_ceil(limit.max(1)).max(1);
    [groups.div_ceil(rows), rows]
}

/// One machine's part of a run, spelled `I/N`.
///
/// Parts count from 1, and `0/N` is `N/N`, so jobs that count from 0 also cover the run once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// The only part of a run that is not split.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Which part it is, from 1.
    pub fn number(self) -> u32 {
        self.index + 1
    }

    /// How many parts there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// This part's contiguous share of `0..total`.
    pub fn range(self, total: u64) -> Range<u64> {
        let edge = |i: u32| (u128::from(total) * u128::from(i) / u128::from(self.count)) as u64;
        edge(self.index)..edge(self.index + 1)
    }

    /// Whether the item at `position` falls to this part when items are dealt out in turn.
    pub fn owns(self, position: usize) -> bool {
        position % self.count as usize == self.index as usize
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |part: &str| part.trim().parse::<u32>().ok();
        match text.split_once('/').map(|(part, count)| (number(part), number(count))) {
            Some((Some(part), Some(count))) if part <= count && count > 0 => {
                Ok(Self { index: part.checked_sub(1).unwrap_or(count - 1), count })
            }
            _ => Err(Error::Input(format!(
                "`{text}` is not a shard; write I/N with I from 1 to N, such as 2/4"
            ))),
        }
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}

/// Where a long tensor is cut on its way to a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most workgroups along one side of a dispatch.
    pub groups: u32,
    /// The most 32-bit elements in one binding, a multiple of [`ALIGNMENT`](Self::ALIGNMENT).
    pub binding: u64,
}

impl Limits {
    /// A binding starts at a multiple of this many elements: 256 bytes, which suits every device.
    pub const ALIGNMENT: u64 = 64;
}
