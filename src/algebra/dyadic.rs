//! Integers times powers of two. Sums and products of floats are exactly such numbers, and unlike
//! fractions they never need reducing.

use super::{Rational, Ring};
use num_bigint::BigInt;
use num_traits::{Float, One, Signed, ToPrimitive, Zero};

/// `mantissa * 2^exponent`.
#[derive(Clone, Debug, Default)]
pub struct Dyadic {
    pub(super) mantissa: BigInt,
    pub(super) exponent: i64,
}

impl Dyadic {
    pub(super) fn new(mantissa: BigInt, exponent: i64) -> Self {
        let zeros = mantissa.trailing_zeros().unwrap_or(0);
        Self { mantissa: mantissa >> zeros, exponent: exponent + zeros as i64 }
    }

    /// The exact value of a finite float.
    pub fn from_float(value: f64) -> Self {
        let (mantissa, exponent, sign) = value.integer_decode();
        Self::new((i64::from(sign) * mantissa as i64).into(), exponent.into())
    }

    /// `value`, if its denominator is a power of two.
    pub fn from_rational(value: &Rational) -> Option<Self> {
        let Self { mantissa, exponent } = Self::new(value.denom().clone(), 0);
        mantissa.is_one().then(|| Self::new(value.numer().clone(), -exponent))
    }

    /// The least `n` with a size below `2^n`, or `None` for zero.
    pub fn order(&self) -> Option<i64> {
        (!self.vanishes()).then(|| self.mantissa.bits() as i64 + self.exponent)
    }

    /// The length of its mantissa.
    pub fn bits(&self) -> u64 {
        self.mantissa.bits()
    }

    /// This times `2^exponent`.
    #[must_use]
    pub fn scaled(&self, exponent: i64) -> Self {
        Self { mantissa: self.mantissa.clone(), exponent: self.exponent + exponent }
    }

    /// This times `2^exponent`, as a float within one epsilon of it.
    pub fn to_float(&self, exponent: i64) -> f64 {
        let dropped = self.mantissa.bits().saturating_sub(64);
        let head = (&self.mantissa >> dropped).to_f64().unwrap_or(f64::NAN);
        let exponent = (self.exponent + exponent + dropped as i64).clamp(-2000, 2000);
        crate::scalar::scale(head, exponent as i32)
    }

    /// Whether it is above zero.
    pub fn is_positive(&self) -> bool {
        self.mantissa.is_positive()
    }

    /// This less `other`.
    #[must_use]
    pub fn minus(&self, other: &Self) -> Self {
        let mut difference = self.clone();
        difference.add_product(other, &Self::integer(-1));
        difference
    }
}

impl Ring for Dyadic {
    fn integer(value: i64) -> Self {
        Self { mantissa: value.into(), exponent: 0 }
    }

    fn vanishes(&self) -> bool {
        self.mantissa.is_zero()
    }

    fn add_product(&mut self, a: &Self, b: &Self) {
        if a.vanishes() || b.vanishes() {
            return;
        }
        let (mantissa, exponent) = (&a.mantissa * &b.mantissa, a.exponent + b.exponent);
        if self.vanishes() {
            *self = Self { mantissa, exponent };
        } else if exponent >= self.exponent {
            self.mantissa += mantissa << (exponent - self.exponent);
        } else {
            self.mantissa <<= self.exponent - exponent;
            self.mantissa += mantissa;
            self.exponent = exponent;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_fractions_where_floats_would_round() {
        let values = [0.0, 0.1, -3.0, 5e-324, -1e300, 1.0 + f64::EPSILON];
        let exact = |value| Rational::from_float(value).unwrap();
        for (a, b, c) in values.iter().flat_map(|&a| values.map(|b| (a, b, 0.3))) {
            let mut sum = Dyadic::from_float(c);
            sum.add_product(&Dyadic::from_float(a), &Dyadic::from_float(b));
            let expected = Dyadic::from_rational(&(exact(c) + exact(a) * exact(b))).unwrap();
            assert!(sum.minus(&expected).vanishes());
            assert_eq!(Dyadic::from_rational(&exact(a)).unwrap().to_float(0), a);
        }
        assert!(Dyadic::from_rational(&"1/3".parse().unwrap()).is_none());
    }
}
