//! The numbers that a bound is itself computed in.

use std::ops::{Add, BitAnd, Div, Mul, Neg, Sub};

/// f64 on the host, or a symbol from which a device's checker is printed. Both run one
/// [`Bound`](super::Bound), so the two checkers cannot drift apart.
///
/// Infinity and NaN both mean that there is no such number, and every comparison with one fails.
pub trait Real:
    Copy
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The result of a comparison.
    type Flag: Copy + BitAnd<Output = Self::Flag>;

    /// The absolute value.
    fn abs(self) -> Self;
    /// The square root.
    fn root(self) -> Self;
    /// The smaller of two values.
    fn min(self, other: Self) -> Self;
    /// The larger of two values.
    fn larger(self, other: Self) -> Self;
    /// The larger of two values, or NaN if either is.
    fn larger_or_nan(self, other: Self) -> Self;
    /// The larger of two values, or this one if `floor` is NaN.
    fn at_least(self, floor: Self) -> Self;
    /// Whether it is no more than `other`.
    fn at_most(self, other: Self) -> Self::Flag;
    /// Whether it is zero.
    fn is_zero(self) -> Self::Flag;
    /// `yes` where `flag` holds, and `no` elsewhere.
    fn select(flag: Self::Flag, yes: Self, no: Self) -> Self;
}

impl Real for f64 {
    type Flag = bool;

    #[inline(always)]
    fn abs(self) -> Self {
        f64::abs(self)
    }
    #[inline(always)]
    fn root(self) -> Self {
        f64::sqrt(self)
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        f64::min(self, other)
    }
    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        f64::max(self, other)
    }
    #[inline(always)]
    fn larger_or_nan(self, other: Self) -> Self {
        super::Scalar::max(self, other)
    }
    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        f64::max(self, floor)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> bool {
        self <= other
    }
    #[inline(always)]
    fn is_zero(self) -> bool {
        self == 0.0
    }
    #[inline(always)]
    fn select(flag: bool, yes: Self, no: Self) -> Self {
        if flag { yes } else { no }
    }
}
