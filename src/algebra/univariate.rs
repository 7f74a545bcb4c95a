//! Polynomials in one variable with dyadic coefficients.

use super::roots::{Integral, cauchy_index};
use super::{Dyadic, Gaussian, Location, Rational, Ring, locate};
use crate::error::Result;
use num_traits::One;

/// The coefficients from the constant term up. The last is not zero.
#[derive(Clone, Debug)]
pub struct Univariate(Vec<Dyadic>);

impl Univariate {
    /// The polynomial with these coefficients, from the constant term up.
    pub fn new(mut coefficients: Vec<Dyadic>) -> Self {
        while coefficients.pop_if(|last| last.vanishes()).is_some() {}
        Self(coefficients)
    }

    /// `constant + slope * t`.
    pub fn line(constant: Dyadic, slope: Dyadic) -> Self {
        Self::new(vec![constant, slope])
    }

    /// The coefficients, from the constant term up.
    pub fn coefficients(&self) -> &[Dyadic] {
        &self.0
    }

    /// The degree, which is 0 for zero too.
    pub fn degree(&self) -> usize {
        self.0.len().saturating_sub(1)
    }

    /// The derivative.
    #[must_use]
    pub fn derivative(&self) -> Self {
        Self(self.0.iter().zip(0..).skip(1).map(|(a, n)| a.times(&Dyadic::integer(n))).collect())
    }

    /// The polynomial with its coefficients in reverse, whose roots are the reciprocals.
    #[must_use]
    pub fn reflected(&self) -> Self {
        Self::new(self.0.iter().rev().cloned().collect())
    }

    /// The quotient by a monic `divisor`, and the remainder.
    pub fn divide(&self, divisor: &Self) -> (Self, Self) {
        let (mut rest, degree) = (self.0.clone(), divisor.degree());
        for top in (degree..rest.len()).rev() {
            let factor = rest[top].negated();
            let lower = rest[top - degree..top].iter_mut().zip(&divisor.0);
            lower.for_each(|(value, term)| value.add_product(&factor, term));
        }
        let quotient = rest.split_off(degree.min(rest.len()));
        (Self::new(quotient), Self::new(rest))
    }

    /// Divides out `z - root` as often as it goes, and returns how often.
    pub fn strip(&mut self, root: i64) -> usize {
        let (factor, before) =
            (Self::line(Dyadic::integer(-root), Dyadic::integer(1)), self.degree());
        while self.degree() > 0 {
            match self.divide(&factor) {
                (quotient, remainder) if remainder.vanishes() => *self = quotient,
                _ => break,
            }
        }
        before - self.degree()
    }

    /// The monic greatest common divisor of this monic polynomial and `other`.
    #[must_use]
    pub fn common_divisor(&self, other: &Self) -> Self {
        let (_, shared) = cauchy_index(self.integral(), other.divide(self).1.integral());
        // By Gauss's lemma a monic factor has dyadic coefficients too, so each division is exact.
        let lead = Dyadic::new(shared.last().cloned().unwrap_or_else(One::one), 0);
        Self(shared.iter().map(|a| Dyadic::new(a / &lead.mantissa, -lead.exponent)).collect())
    }

    /// Where the roots lie with respect to the unit circle.
    ///
    /// # Errors
    /// As [`locate`].
    pub fn locate(&self) -> Result<Location> {
        let whole = self.integral().into_iter().map(|a| Gaussian::from(Rational::from(a)));
        locate(&whole.collect::<Vec<_>>(), &Rational::one())
    }

    /// A multiple with whole coefficients.
    fn integral(&self) -> Integral {
        let present = || self.0.iter().filter(|a| !a.vanishes());
        let least = present().map(|a| a.exponent).min().unwrap_or(0);
        self.0.iter().map(|a| &a.mantissa << (a.exponent - least).max(0)).collect()
    }

    /// Whether it is shown to be positive from 0 to 1, ends included, by halving the interval up
    /// to `depth` times.
    pub fn is_positive_on_unit_interval(&self, depth: u32) -> bool {
        // These are the coefficients in Bernstein's basis, up to positive factors. The first and
        // the last are the values at the ends.
        let bernstein = shifted(self.0.iter().rev().cloned().collect());
        let is_positive = |end: Option<&Dyadic>| end.is_some_and(Dyadic::is_positive);
        if !is_positive(bernstein.first()) || !is_positive(bernstein.last()) {
            return false;
        }
        if !bernstein.iter().any(|a| a.negated().is_positive()) {
            return true;
        }
        let left: Vec<_> = self.0.iter().zip(0_i64..).map(|(a, n)| a.scaled(-n)).collect();
        let halves = [left.clone(), shifted(left)];
        depth > 0
            && halves.into_iter().all(|half| Self(half).is_positive_on_unit_interval(depth - 1))
    }
}

/// The coefficients of `p(t + 1)`.
fn shifted(mut a: Vec<Dyadic>) -> Vec<Dyadic> {
    let one = Dyadic::integer(1);
    for done in 0..a.len() {
        for k in (done + 1..a.len()).rev() {
            let (lower, upper) = a.split_at_mut(k);
            lower[k - 1].add_product(&upper[0], &one);
        }
    }
    a
}

impl Ring for Univariate {
    fn integer(value: i64) -> Self {
        Self::new(vec![Dyadic::integer(value)])
    }

    fn vanishes(&self) -> bool {
        self.0.is_empty()
    }

    fn add_product(&mut self, a: &Self, b: &Self) {
        let mut sum = std::mem::take(&mut self.0);
        sum.resize(sum.len().max(a.0.len() + b.0.len()), Dyadic::default());
        for (power, a) in a.0.iter().enumerate() {
            sum[power..].iter_mut().zip(&b.0).for_each(|(sum, b)| sum.add_product(a, b));
        }
        *self = Self::new(sum);
    }
}

#[cfg(test)]
impl Univariate {
    /// The monic polynomial with these roots.
    pub(crate) fn with_roots(roots: &[f64]) -> Self {
        let factor = |&root: &f64| Self::line(Dyadic::from_float(-root), Dyadic::integer(1));
        roots.iter().map(factor).fold(Self::integer(1), |product, factor| product.times(&factor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(polynomial: &Univariate) -> Vec<f64> {
        polynomial.0.iter().map(|a| a.to_float(0)).collect()
    }

    #[test]
    fn factors_by_hand() {
        let mut polynomial = Univariate::with_roots(&[0.75, 0.75, 1.0, 1.0, -3.0]);
        assert_eq!(
            floats(&polynomial.common_divisor(&polynomial.derivative())),
            [0.75, -1.75, 1.0]
        );
        assert_eq!((polynomial.strip(1), polynomial.strip(0)), (2, 0));
        assert_eq!(floats(&polynomial.common_divisor(&polynomial.reflected())), [1.0]);
        assert_eq!(polynomial.locate().unwrap(), Location { inside: 2, on: 0, outside: 1 });
    }

    #[test]
    fn a_narrow_dip_or_a_zero_at_an_end_is_not_positive() {
        let lifted = |roots: &[f64], by: f64| {
            let mut polynomial = Univariate::with_roots(roots);
            polynomial
                .add_product(&Univariate::new(vec![Dyadic::from_float(by)]), &Ring::integer(1));
            polynomial.is_positive_on_unit_interval(60)
        };
        assert!(lifted(&[0.3, 0.3], 1e-20) && lifted(&[-0.5, 2.0, 3.0], 0.0));
        assert!(!lifted(&[0.3, 0.3], -1e-20) && !lifted(&[0.3, 0.3], 0.0));
        assert!(!lifted(&[1.0, 2.0], 0.0) && !lifted(&[0.0], 0.0));
        assert!(!Univariate::integer(0).is_positive_on_unit_interval(60));
    }
}
