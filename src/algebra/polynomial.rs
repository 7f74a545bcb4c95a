//! Polynomials in several symbols, with rational coefficients.

use super::Rational;
use num_traits::{One, Zero};
use std::cmp::{Ordering, Reverse};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

/// Symbols in alphabetical order, each with a positive power.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Monomial(pub(super) BTreeMap<Arc<str>, u32>);

impl Monomial {
    pub(super) fn degree(&self) -> u32 {
        self.0.values().sum()
    }

    fn times(&self, other: &Self) -> Self {
        let mut powers = self.0.clone();
        other.0.iter().for_each(|(name, power)| *powers.entry(name.clone()).or_default() += power);
        Self(powers)
    }

    fn over(&self, other: &Self) -> Option<Self> {
        let mut powers = self.0.clone();
        for (name, power) in &other.0 {
            let own = powers.get_mut(name)?;
            *own = own.checked_sub(*power)?;
        }
        powers.retain(|_, power| *power > 0);
        Some(Self(powers))
    }
}

/// Graded lexicographic order. Multiplication preserves it, which division relies on.
impl Ord for Monomial {
    fn cmp(&self, other: &Self) -> Ordering {
        let [own, others] = [self, other].map(|m| m.0.iter().map(|(name, n)| (Reverse(name), n)));
        self.degree().cmp(&other.degree()).then_with(|| own.cmp(others))
    }
}

impl PartialOrd for Monomial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A polynomial in normal form, so that `==` is equality for all values of the symbols.
///
/// ```
/// use unspiral::algebra::Polynomial;
///
/// let (square, root): (Polynomial, Polynomial) = ("x^2 - y^2/4".parse()?, "x - y/2".parse()?);
/// assert_eq!(square.divide(&root), Some("x + y/2".parse()?));
/// assert_eq!(root.divide(&square), None);
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Polynomial(pub(super) BTreeMap<Monomial, Rational>);

impl Polynomial {
    /// The symbol `name`.
    pub fn symbol(name: &str) -> Self {
        Self::term(Monomial([(name.into(), 1)].into()), Rational::one())
    }

    pub(super) fn term(monomial: Monomial, coefficient: Rational) -> Self {
        let mut sum = Self::default();
        sum.add_term(monomial, coefficient);
        sum
    }

    fn add_term(&mut self, monomial: Monomial, coefficient: Rational) {
        match self.0.entry(monomial) {
            Entry::Vacant(_) if coefficient.is_zero() => {}
            Entry::Vacant(room) => drop(room.insert(coefficient)),
            Entry::Occupied(mut known) => {
                *known.get_mut() += coefficient;
                if known.get().is_zero() {
                    known.remove();
                }
            }
        }
    }

    /// Whether it is zero for all values.
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// Its value, if it has no symbol.
    pub fn constant(&self) -> Option<Rational> {
        match self.0.last_key_value() {
            None => Some(Rational::zero()),
            Some((monomial, value)) => monomial.0.is_empty().then(|| value.clone()),
        }
    }

    /// The symbols that it depends on.
    pub fn symbols(&self) -> BTreeSet<&str> {
        self.0.keys().flat_map(|monomial| monomial.0.keys()).map(|name| &**name).collect()
    }

    /// The number of terms.
    pub fn terms(&self) -> usize {
        self.0.len()
    }

    /// A measure of the work that multiplying by it takes. High powers and long numbers count.
    pub(super) fn weight(&self) -> u64 {
        let term = |(monomial, value): (&Monomial, &Rational)| {
            1 + u64::from(monomial.degree()) / 64
                + (value.numer().bits() + value.denom().bits()) / 256
        };
        self.0.iter().map(term).sum()
    }

    /// This to the power `exponent`.
    #[must_use]
    pub fn pow(&self, exponent: u32) -> Self {
        (0..exponent).fold(1.into(), |power: Self, _| power * self)
    }

    /// The coefficients of the powers of `symbol`, from the constant term up.
    pub fn coefficients(&self, symbol: &str) -> Vec<Self> {
        let mut coefficients = Vec::new();
        for (monomial, value) in &self.0 {
            let mut rest = monomial.clone();
            let power = rest.0.remove(symbol).unwrap_or(0) as usize;
            coefficients.resize(coefficients.len().max(power + 1), Self::default());
            coefficients[power].add_term(rest, value.clone());
        }
        coefficients
    }

    /// This with `value` in place of `symbol`.
    #[must_use]
    pub fn substitute(&self, symbol: &str, value: &Self) -> Self {
        let highest_first = self.coefficients(symbol).into_iter().rev();
        highest_first.fold(Self::default(), |sum, coefficient| sum * value + coefficient)
    }

    /// The partial derivative with respect to `symbol`.
    #[must_use]
    pub fn derivative(&self, symbol: &str) -> Self {
        let (variable, terms) =
            (Self::symbol(symbol), self.coefficients(symbol).into_iter().enumerate());
        terms
            .skip(1)
            .rev()
            .fold(Self::default(), |sum, (n, term)| sum * &variable + term * Self::from(n as i64))
    }

    /// This with `value` in place of each product of the two symbols `pair`, which may be one
    /// symbol twice. The value holds neither of them.
    #[must_use]
    pub fn rewrite(&self, pair: [&str; 2], value: &Self) -> Self {
        let [first, second] = pair.map(|name| Monomial([(name.into(), 1)].into()));
        let pattern = first.times(&second);
        self.0.iter().fold(Self::default(), |sum, (monomial, coefficient)| {
            let (mut rest, mut count) = (monomial.clone(), 0);
            while let Some(smaller) = rest.over(&pattern) {
                (rest, count) = (smaller, count + 1);
            }
            sum + Self::term(rest, coefficient.clone()) * value.pow(count)
        })
    }

    /// This with `i^2 = -1`.
    #[must_use]
    pub fn reduce(&self) -> Self {
        self.rewrite(["i", "i"], &Self::from(-1))
    }

    /// The complex conjugate, where `i` is the imaginary unit and all other symbols are real.
    #[must_use]
    pub fn conjugate(&self) -> Self {
        self.substitute("i", &-Self::symbol("i"))
    }

    /// The quotient, if `divisor` is not zero and leaves no remainder.
    pub fn divide(&self, divisor: &Self) -> Option<Self> {
        let (lead, scale) = divisor.0.last_key_value()?;
        let (mut quotient, mut rest) = (Self::default(), self.clone());
        while let Some((monomial, value)) = rest.0.last_key_value() {
            let term = Self::term(monomial.over(lead)?, value / scale);
            rest = rest - &term * divisor;
            quotient = quotient + term;
        }
        Some(quotient)
    }
}

impl From<Rational> for Polynomial {
    fn from(value: Rational) -> Self {
        Self::term(Monomial::default(), value)
    }
}

impl From<i64> for Polynomial {
    fn from(value: i64) -> Self {
        Rational::from_integer(value.into()).into()
    }
}

impl Add<&Self> for Polynomial {
    type Output = Self;
    fn add(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|(monomial, value)| self.add_term(monomial.clone(), value.clone()));
        self
    }
}

impl Sub<&Self> for Polynomial {
    type Output = Self;
    fn sub(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|(monomial, value)| self.add_term(monomial.clone(), -value));
        self
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;
    fn mul(self, other: Self) -> Polynomial {
        let mut product = Polynomial::default();
        for (first, a) in &self.0 {
            other.0.iter().for_each(|(second, b)| product.add_term(first.times(second), a * b));
        }
        product
    }
}

impl Mul<&Self> for Polynomial {
    type Output = Self;
    fn mul(self, other: &Self) -> Self {
        &self * other
    }
}

macro_rules! by_value {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Polynomial {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.$method(&other)
            }
        }
    )*};
}
by_value!(Add add, Sub sub, Mul mul);

impl Neg for Polynomial {
    type Output = Self;
    fn neg(self) -> Self {
        Self::default() - self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn p(text: &str) -> Polynomial {
        text.parse().unwrap()
    }

    #[test]
    fn equal_polynomials_have_one_form_and_unequal_ones_do_not() {
        assert_eq!(p("(x + y)^3 - y^3"), p("x*(x^2 + 3*y*(y + x))"));
        assert_ne!(p("(x + y)^2"), p("x^2 + y^2"));
        assert!(p("x*y - y*x").is_zero() && p("x + 1/2 - x").constant() == p("0.5").constant());
        assert_eq!(p("x + 1").constant(), None);
    }

    #[test]
    fn substitution_derivatives_and_rewriting_by_hand() {
        assert_eq!(p("x^2*y + x").substitute("x", &p("y - 1")), p("y^3 - 2*y^2 + 2*y - 1"));
        assert_eq!(p("x^3*y + 2*x + y").derivative("x"), p("3*x^2*y + 2"));
        assert_eq!(p("(1 + i)^5").reduce(), p("-4 - 4*i"));
        assert_eq!(p("x^2*y^3").rewrite(["x", "y"], &p("c + 1")), p("(c + 1)^2*y"));
        assert_eq!(p("x + i*y").conjugate(), p("x - i*y"));
    }

    #[test]
    fn division_is_exact_or_refused() {
        let (first, second) = (p("a*b - c^2 + 3"), p("b^2 - a*c + a/2"));
        assert_eq!((&first * &second).divide(&second), Some(first.clone()));
        assert_eq!((&first * &second + p("a")).divide(&second), None);
        assert_eq!(first.divide(&p("0")), None);
    }
}
