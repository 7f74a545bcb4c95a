//! The arithmetic that a round of linear play and its characteristic polynomial need.

use super::Polynomial;

/// A commutative ring.
pub trait Ring: Clone {
    /// A whole number.
    fn integer(value: i64) -> Self;
    /// Whether it is known to be zero.
    fn vanishes(&self) -> bool;
    /// Adds `a * b` to it.
    fn add_product(&mut self, a: &Self, b: &Self);

    /// The product with `other`.
    #[must_use]
    fn times(&self, other: &Self) -> Self {
        let mut product = Self::integer(0);
        product.add_product(self, other);
        product
    }

    /// The negative.
    #[must_use]
    fn negated(&self) -> Self {
        self.times(&Self::integer(-1))
    }
}

/// The sum of the products of `left` and `right`, as far as both go.
pub fn dot<'a, T: Ring + 'a>(
    left: impl IntoIterator<Item = &'a T>,
    right: impl IntoIterator<Item = &'a T>,
) -> T {
    let mut sum = T::integer(0);
    left.into_iter().zip(right).for_each(|(a, b)| sum.add_product(a, b));
    sum
}

impl Ring for f64 {
    fn integer(value: i64) -> Self {
        value as f64
    }
    fn vanishes(&self) -> bool {
        *self == 0.0
    }
    #[inline(always)]
    fn add_product(&mut self, a: &Self, b: &Self) {
        *self += a * b;
    }
}

impl Ring for Polynomial {
    fn integer(value: i64) -> Self {
        value.into()
    }
    fn vanishes(&self) -> bool {
        self.is_zero()
    }
    fn add_product(&mut self, a: &Self, b: &Self) {
        *self = std::mem::take(self) + a * b;
    }
}

/// Complex numbers, as their real and imaginary parts.
impl<T: Ring> Ring for [T; 2] {
    fn integer(value: i64) -> Self {
        [T::integer(value), T::integer(0)]
    }
    fn vanishes(&self) -> bool {
        self.iter().all(T::vanishes)
    }
    fn add_product(&mut self, a: &Self, b: &Self) {
        self[0].add_product(&a[0], &b[0]);
        self[0].add_product(&a[1].negated(), &b[1]);
        self[1].add_product(&a[0], &b[1]);
        self[1].add_product(&a[1], &b[0]);
    }
}
