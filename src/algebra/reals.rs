//! Normal forms of real expressions: quotients of polynomials, in which each distinct root and
//! maximum is a symbol of its own. Equal forms are equal wherever both are defined. Unequal forms
//! show nothing, since no law of `sqrt` or `max` is used beyond those stated here.

use super::{Polynomial, Rational};
use crate::error::{Error, Result, ensure};
use std::collections::HashMap;
use std::fmt;

/// The most pairs of terms in one multiplication: about a second's work, and a thousand times
/// what any registered rule needs.
const MOST_WORK: u64 = 1_000_000;

/// `a * b`, unless that is too much work.
pub(super) fn times(a: &Polynomial, b: &Polynomial) -> Result<Polynomial> {
    ensure!(
        a.weight() * b.weight() <= MOST_WORK,
        Undecided,
        "the expression is too large to expand"
    );
    Ok(a * b)
}

/// A quotient of polynomials.
#[derive(Clone, Debug)]
pub struct Fraction {
    numerator: Polynomial,
    denominator: Polynomial,
}

#[expect(clippy::missing_errors_doc, reason = "each is undecided if it is too large to expand")]
impl Fraction {
    fn new(numerator: Polynomial, denominator: Polynomial) -> Self {
        numerator.divide(&denominator).map_or(Self { numerator, denominator }, Self::from)
    }

    /// The exact value of a finite float.
    pub fn from_float(value: f64) -> Result<Self> {
        let exact = Rational::from_float(value).map(|exact| Polynomial::from(exact).into());
        exact.ok_or_else(|| Error::Undecided(format!("{value} is not a real number")))
    }

    /// The polynomial that it equals. It is undecided if there is none.
    pub fn polynomial(&self) -> Result<Polynomial> {
        ensure!(self.denominator == 1.into(), Undecided, "{self} is not a polynomial");
        Ok(self.numerator.clone())
    }

    /// The sum.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        let (Self { numerator: a, denominator: b }, Self { numerator: c, denominator: d }) =
            (self, other);
        match b == d {
            true => Ok(Self::new(a.clone() + c, b.clone())),
            false => Ok(Self::new(times(a, d)? + times(c, b)?, times(b, d)?)),
        }
    }

    /// The difference.
    pub fn minus(&self, other: &Self) -> Result<Self> {
        self.plus(&other.negated())
    }

    /// The product.
    pub fn times(&self, other: &Self) -> Result<Self> {
        let numerator = times(&self.numerator, &other.numerator)?;
        Ok(Self::new(numerator, times(&self.denominator, &other.denominator)?))
    }

    /// The negative.
    #[must_use]
    pub fn negated(&self) -> Self {
        Self { numerator: -self.numerator.clone(), denominator: self.denominator.clone() }
    }

    fn reciprocal(&self) -> Result<Self> {
        ensure!(!self.numerator.is_zero(), Undecided, "the expression divides by zero");
        Ok(Self::new(self.denominator.clone(), self.numerator.clone()))
    }

    /// Whether the two are equal wherever both are defined.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        Ok(times(&self.numerator, &other.denominator)?
            == times(&other.numerator, &self.denominator)?)
    }
}

impl From<Polynomial> for Fraction {
    fn from(numerator: Polynomial) -> Self {
        Self { numerator, denominator: 1.into() }
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.denominator == 1.into() {
            true => write!(f, "{}", self.numerator),
            false => write!(f, "({})/({})", self.numerator, self.denominator),
        }
    }
}

/// The setting of one proof: its definitions, and the roots, maxima and divisors met so far.
///
/// ```
/// use unspiral::algebra::Reals;
///
/// let mut reals = Reals::default();
/// reals.define("d", "sqrt(x*x + y) + 1")?;
/// assert!(reals.read("max(x, y)/d")?.equals(&reals.read("max(y, x)/(1 + sqrt(y + x^2))")?)?);
/// assert!(!reals.read("sqrt(x^2)")?.equals(&reals.read("x")?)?);
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reals {
    pub(super) definitions: HashMap<String, Fraction>,
    positive: Vec<Fraction>,
    roots: Vec<Fraction>,
    maxima: Vec<[Fraction; 2]>,
    divisors: Vec<Fraction>,
}

#[expect(clippy::missing_errors_doc, reason = "each is undecided if it is too large to expand")]
impl Reals {
    /// Assumes that `symbol` is positive, so that its square may be taken out of a root.
    pub fn assume_positive(&mut self, symbol: &str) -> Result<()> {
        let value = Fraction::from(Polynomial::symbol(symbol));
        self.positive.extend([value.reciprocal()?, value]);
        Ok(())
    }

    /// The number of distinct roots and divisors met so far. An expression that adds none is
    /// defined wherever the earlier ones are.
    pub fn hazards(&self) -> usize {
        self.roots.len() + self.divisors.len()
    }

    /// The quotient.
    pub fn divide(&mut self, dividend: &Fraction, divisor: &Fraction) -> Result<Fraction> {
        let reciprocal = divisor.reciprocal()?;
        let is_constant =
            |value: Fraction| value.polynomial().is_ok_and(|p| p.constant().is_some());
        let is_known = find(&self.divisors, |known| known.times(&reciprocal).map(is_constant))?;
        if is_known.is_none() && !is_constant(divisor.clone()) {
            self.divisors.push(divisor.clone());
        }
        dividend.times(&reciprocal)
    }

    /// The square root.
    pub fn sqrt(&mut self, value: &Fraction) -> Result<Fraction> {
        let symbol =
            |position: usize| Fraction::from(Polynomial::symbol(&format!("sqrt#{position}")));
        if value.numerator.is_zero() {
            return Ok(value.clone());
        }
        for scale in std::iter::once(&Polynomial::from(1).into()).chain(&self.positive) {
            let square = scale.times(scale)?;
            if square.equals(value)? {
                return Ok(scale.clone());
            }
            if let Some(position) = find(&self.roots, |known| known.times(&square)?.equals(value))?
            {
                return symbol(position).times(scale);
            }
        }
        self.roots.push(value.clone());
        Ok(symbol(self.roots.len() - 1))
    }

    /// The larger of two values, given in either order.
    pub fn max(&mut self, a: &Fraction, b: &Fraction) -> Result<Fraction> {
        let same = |[c, d]: &[Fraction; 2]| {
            Ok((a.equals(c)? && b.equals(d)?) || (a.equals(d)? && b.equals(c)?))
        };
        let position = find(&self.maxima, same)?.unwrap_or_else(|| {
            self.maxima.push([a.clone(), b.clone()]);
            self.maxima.len() - 1
        });
        Ok(Polynomial::symbol(&format!("max#{position}")).into())
    }
}

fn find<T>(known: &[T], fits: impl Fn(&T) -> Result<bool>) -> Result<Option<usize>> {
    for (position, item) in known.iter().enumerate() {
        if fits(item)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(reals: &mut Reals, a: &str, b: &str) -> bool {
        reals.read(a).unwrap().equals(&reals.read(b).unwrap()).unwrap()
    }

    #[test]
    fn only_a_positive_square_leaves_a_root() {
        let mut reals = Reals::default();
        reals.assume_positive("r").unwrap();
        assert!(same(&mut reals, "sqrt(v/r^2 + e)", "sqrt(v + e*r^2)/sqrt(r^2)"));
        assert!(!same(&mut reals, "sqrt(v/s^2)", "sqrt(v)/s"));
        assert!(!same(&mut reals, "max(a, b)", "max(a, -b)"));
    }

    #[test]
    fn a_cancelled_divisor_is_still_a_hazard() {
        let mut reals = Reals::default();
        assert!(same(&mut reals, "x/(y + 1)/2", "x/(2*y + 2)") && reals.hazards() == 1);
        assert!(same(&mut reals, "x*g/g + 0*sqrt(x)", "x") && reals.hazards() == 3);
    }

    #[test]
    fn what_cannot_be_expanded_is_undecided() {
        for text in ["x/(y - y)", "((a + b + c + d + e + f)^9)^2"] {
            assert!(matches!(Reals::default().read(text), Err(Error::Undecided(_))), "{text}");
        }
    }
}
