//! A value with the interval in which any conforming f32 evaluation of it must land.
//!
//! WGSL ("Floating Point Evaluation") lets a driver round either way, flush subnormals, fuse and
//! reassociate. So the bound does not follow the order in which an expression is written. It
//! expands the expression into a sum of products, and covers every way to compute that sum by
//! reordering, factoring, distributing, fusing, or multiplying by a reciprocal. The results of
//! `sqrt`, `max` and a reciprocal are single factors, each with an error of its own.
//!
//! - A product of `f` factors is rounded `f - 1` times, in whatever order.
//! - In a sum of `n` terms, a term passes through at most `n - 1` additions.
//! - A flush loses less than 2^-126, which the factors not yet applied can enlarge by at most the
//!   product of `max(1, |factor|)`. A term has `2f` places to be flushed: its `f` inputs, its
//!   `f - 1` products and one addition.
//! - That same product bounds every partial result, which rules out overflow.
//!
//! One assumption goes beyond the specification: `sqrt(0)` is 0. It is tested on each device. And
//! one evaluation is not excused: an order that rounds the argument of a root to below zero.

use super::{Arithmetic, Scalar, Wgsl};
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// WGSL's `x / y` is within this many units, for `|y|` from 2^-126 to 2^126.
const DIVISION: f64 = 2.5;
/// WGSL's `sqrt` is as good as a division by `inverseSqrt`, which is within 2 units.
const ROOT: f64 = 4.5;
/// The value and its bound are themselves computed in f64, whose unit is 2^-29 of an f32's. This
/// factor pays for 512 such roundings for each f32 rounding that was counted.
const HOST: f64 = 1.0 + 1.0 / (1 << 20) as f64;

/// A [`Bound`] on what WGSL computes.
///
/// ```
/// use unspiral::scalar::Bounded;
///
/// let (a, b) = (1.0e8_f32, 3.0_f32);
/// let sum = Bounded::exact(a) + Bounded::exact(b) - Bounded::exact(a);
/// assert_eq!(sum.value(), 3.0);
/// assert!(sum.share(a + b - a) <= 1.0); // 0 in f32, and allowed: the terms are large
/// assert!(sum.share(100.0) > 1.0);
/// ```
pub type Bounded = Bound<Wgsl>;

/// An exact value, and how far an evaluation in the arithmetic `A` can be from it.
#[derive(Clone, Copy, Debug)]
pub struct Bound<A> {
    arithmetic: PhantomData<A>,
    value: f64,
    /// The sum of the terms' absolute values.
    magnitude: f64,
    /// The terms' errors before any is added: from their factors and their multiplications.
    error: f64,
    /// The number of terms that are not exactly zero.
    terms: f64,
    /// The most factors in one term.
    factors: f64,
    /// The sum over terms of the product of `max(1, |factor|)`.
    reach: f64,
    /// The least sum of the terms before rounding, if no factor can be negative; else NaN.
    floor: f64,
}

impl<A: Arithmetic> Bound<A> {
    /// A value that the device holds.
    #[inline(always)]
    pub fn exact(value: f32) -> Self {
        Self::within(f64::from(value), 0.0)
    }

    /// A value of which the device holds some f32 no further away than `error`.
    #[inline(always)]
    pub fn within(value: f64, error: f64) -> Self {
        let top = value.abs() + error;
        let (terms, reach) = if top == 0.0 { (0.0, 0.0) } else { (1.0, Scalar::max(top, 1.0)) };
        let floor = if value >= error { value - error } else { f64::NAN };
        Self {
            arithmetic: PhantomData,
            value,
            magnitude: value.abs(),
            error,
            terms,
            factors: 1.0,
            reach,
            floor,
        }
    }

    /// The result over the reals.
    #[inline(always)]
    pub fn value(self) -> f64 {
        self.value
    }

    /// The largest allowed distance from [`value`](Self::value). It is not finite where WGSL
    /// guarantees nothing: after a possible overflow, division by zero or root of a negative.
    #[inline(always)]
    pub fn radius(self) -> f64 {
        let additions = A::gamma((self.terms - 1.0).max(0.0));
        let radius = additions * self.magnitude + (1.0 + additions) * (self.error + self.flushes());
        let roundings = self.terms + self.factors;
        let safe =
            (roundings <= 0.5 / A::UNIT) & (self.reach * (1.0 + A::gamma(roundings)) <= A::LARGEST);
        if safe { radius * HOST } else { f64::INFINITY }
    }

    /// The error of `found` as a share of the radius; at most 1 passes.
    ///
    /// A non-finite `found` gives infinity. An interval that is not finite is no evidence, and
    /// gives NaN.
    #[inline(always)]
    pub fn share(self, found: f32) -> f64 {
        let (radius, distance) = (self.radius(), (f64::from(found) - self.value).abs());
        let share = if distance == 0.0 { 0.0 } else { distance / radius };
        let share = if found.is_finite() { share } else { f64::INFINITY };
        if radius.is_finite() { share } else { f64::NAN }
    }

    #[inline(always)]
    fn flushes(self) -> f64 {
        2.0 * self.factors * self.reach * A::FLUSH
    }

    #[inline(always)]
    fn reciprocal(self) -> Self {
        let (size, radius) = (self.value.abs(), self.radius());
        // A root plus eps stays above eps, however uncertain the root is.
        let floor = self.floor * (1.0 - A::gamma(self.terms + self.factors)) - self.flushes();
        let least = (size - radius).max(floor);
        let in_range = (least >= A::FLUSH) & (size + radius <= A::LARGEST_DIVISOR);
        let value = 1.0 / self.value;
        let error = ((radius * value.abs()).min(1.0) + A::gamma(DIVISION)) / least;
        Self::within(value, if in_range { error } else { f64::INFINITY })
    }
}

impl<A: Arithmetic> Add for Bound<A> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            arithmetic: PhantomData,
            value: self.value + other.value,
            magnitude: self.magnitude + other.magnitude,
            error: self.error + other.error,
            terms: self.terms + other.terms,
            factors: self.factors.max(other.factors),
            reach: self.reach + other.reach,
            floor: self.floor + other.floor,
        }
    }
}

impl<A: Arithmetic> Mul for Bound<A> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let (left, right) = (self.magnitude + self.error, other.magnitude + other.error);
        Self {
            arithmetic: PhantomData,
            value: self.value * other.value,
            magnitude: self.magnitude * other.magnitude,
            error: self.error * right + self.magnitude * other.error + A::UNIT * left * right,
            terms: self.terms * other.terms,
            factors: self.factors + other.factors,
            // Zero times an overflow is not zero, so a zero must not erase the other side's reach.
            reach: (self.reach * other.reach).max(overflow(self)).max(overflow(other)),
            floor: self.floor * other.floor,
        }
    }
}

#[inline(always)]
fn overflow<A: Arithmetic>(operand: Bound<A>) -> f64 {
    if operand.reach <= A::LARGEST { 0.0 } else { f64::INFINITY }
}

impl<A: Arithmetic> Neg for Bound<A> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { value: -self.value, floor: f64::NAN, ..self }
    }
}

impl<A: Arithmetic> Sub for Bound<A> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<A: Arithmetic> Div for Bound<A> {
    type Output = Self;
    #[inline(always)]
    #[expect(clippy::suspicious_arithmetic_impl, reason = "x * (1 / y) also covers x / y")]
    fn div(self, other: Self) -> Self {
        self * other.reciprocal()
    }
}

impl<A: Arithmetic> Scalar for Bound<A> {
    /// An f64 that the device receives rounded to its own format.
    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::within(value, A::representation(value))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        let (root, radius) = (self.value.sqrt(), self.radius());
        let lowest = (self.value - radius).max(0.0).sqrt();
        // sqrt(a) - sqrt(b) is (a - b) / (sqrt(a) + sqrt(b)), and at most sqrt(a - b).
        let moved = radius / (root + lowest).max(radius.sqrt()).max(f64::MIN_POSITIVE);
        Self {
            floor: lowest * (1.0 - A::gamma(ROOT)),
            ..Self::within(root, moved + A::gamma(ROOT) * (root + moved))
        }
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::within(
            Scalar::max(self.value, other.value),
            Scalar::max(self.radius(), other.radius()),
        )
    }
}

/// [`LANES`] bounds stored field by field, so that a loop over them vectorises.
#[derive(Clone)]
pub(crate) struct Batch<A>([[f64; LANES]; 7], PhantomData<A>);

/// Elements that an interpreter of graphs handles together.
pub(crate) const LANES: usize = 32;

impl<A: Arithmetic> Batch<A> {
    pub(crate) const ZERO: Self = Self([[0.0; LANES]; 7], PhantomData);

    #[inline(always)]
    pub(crate) fn get(&self, lane: usize) -> Bound<A> {
        let [value, magnitude, error, terms, factors, reach, floor] = &self.0;
        Bound {
            arithmetic: PhantomData,
            value: value[lane],
            magnitude: magnitude[lane],
            error: error[lane],
            terms: terms[lane],
            factors: factors[lane],
            reach: reach[lane],
            floor: floor[lane],
        }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, lane: usize, bound: Bound<A>) {
        let [value, magnitude, error, terms, factors, reach, floor] = &mut self.0;
        (value[lane], magnitude[lane], error[lane]) = (bound.value, bound.magnitude, bound.error);
        (terms[lane], factors[lane]) = (bound.terms, bound.factors);
        (reach[lane], floor[lane]) = (bound.reach, bound.floor);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exact(value: f32) -> Bounded {
        Bounded::exact(value)
    }

    #[test]
    fn a_sum_may_round_either_way_but_no_further() {
        let sum = exact(1.0) + exact(1e-10);
        assert!(sum.share(1.0) <= 1.0 && sum.share(1.0_f32.next_up()) <= 1.0);
        assert!(sum.share(1.0_f32.next_up().next_up()) > 1.0);
    }

    #[test]
    fn an_exact_zero_allows_nothing_else() {
        let zero = (exact(0.0) * exact(7.0)).sqrt();
        assert_eq!((zero.share(0.0), zero.share(-0.0)), (0.0, 0.0));
        assert_eq!(zero.share(f32::from_bits(1)), f64::INFINITY);
    }

    #[test]
    fn a_flush_is_covered_wherever_the_order_puts_it() {
        // As written nothing underflows; reordered, 1e-25 * 1e-25 is flushed.
        let product = exact(1e-25) * exact(1e30) * exact(1e-25);
        assert!(product.share(0.0) <= 1.0);
    }

    #[test]
    fn eps_keeps_a_divisor_positive_when_its_root_is_all_rounding() {
        let cancelled = exact(1e6) - exact(1e6);
        let quotient = exact(1.0) / ((cancelled * cancelled).sqrt() + exact(0.125));
        assert!(quotient.share(8.0) <= 1.0 && quotient.share(1e-3) <= 1.0);
        assert!(quotient.share(17.0) > 1.0);
    }

    #[test]
    fn non_finite_results_fail() {
        for found in [f32::NAN, f32::INFINITY] {
            assert_eq!((exact(1.0) + exact(2.0)).share(found), f64::INFINITY);
        }
    }

    #[test]
    fn what_wgsl_leaves_open_is_no_evidence() {
        let huge = exact(1e30) * exact(1e30);
        let doubtful = exact(1.0) - exact(1.0);
        for open in [
            huge,
            huge * exact(0.0),
            exact(1e30) * exact(1e-30) * exact(1e30),
            exact(1.0) / exact(0.0),
            exact(0.0) / doubtful,
            exact(1.0) / exact(1e38),
            exact(1.0) / doubtful.sqrt(),
            exact(-1.0).sqrt(),
            huge.sqrt(),
            Scalar::max(exact(1.0), -huge),
            Scalar::max(exact(f32::NAN), exact(1.0)),
        ] {
            assert!(open.share(0.0).is_nan() && open.share(1.0).is_nan(), "{open:?}");
        }
    }
}
