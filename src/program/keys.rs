//! A rule's hyperparameters: their names, ranges and values.

use crate::scalar::Scalar;
use num_complex::Complex64;

/// What a key means, which fixes the values that it takes and how checks sample it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// A step size, zero or more.
    Step,
    /// A step size that may be complex.
    ComplexStep,
    /// A momentum of either sign and any size.
    Momentum,
    /// A momentum that may be complex.
    ComplexMomentum,
    /// The decay of a bias-corrected mean, of either sign: above -1 and below 1.
    MeanDecay,
    /// The decay of a mean of squares: from 0 to below 1.
    SquareDecay,
    /// A small guard against division by zero, zero or more.
    Epsilon,
    /// A weight decay, zero or more.
    Penalty,
    /// Any other real weight.
    Weight,
    /// `true` or `false`, held as 1 or 0.
    Flag,
}

impl Domain {
    /// Whether a value may have an imaginary part.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::ComplexStep | Self::ComplexMomentum)
    }

    /// What `value` should have been, if it is out of range.
    pub fn objection(self, value: Complex64) -> Option<&'static str> {
        let x = value.re;
        match self {
            _ if !value.is_finite() => Some("a finite number"),
            _ if value.im != 0.0 && !self.is_complex() => Some("a real number"),
            Self::Step | Self::Epsilon | Self::Penalty if x < 0.0 => Some("zero or more"),
            Self::MeanDecay if x.abs() >= 1.0 => Some("above -1 and below 1"),
            Self::SquareDecay if !(0.0..1.0).contains(&x) => Some("at least 0 and below 1"),
            Self::Flag if x != 0.0 && x != 1.0 => Some("true or false"),
            _ => None,
        }
    }
}

/// One hyperparameter of a rule.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// Its name in the optimizer spelling.
    pub name: &'static str,
    /// The values that it takes.
    pub domain: Domain,
    /// Its value when left out, if it may be.
    pub default: Option<f64>,
}

impl Key {
    /// A key that must be given.
    pub const fn required(name: &'static str, domain: Domain) -> Self {
        Self { name, domain, default: None }
    }

    /// A key with a default.
    pub const fn optional(name: &'static str, domain: Domain, default: f64) -> Self {
        Self { name, domain, default: Some(default) }
    }
}

/// A value for each key of a rule, as real and imaginary parts.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a, S> {
    pub(crate) keys: &'static [Key],
    pub(crate) parts: &'a [[S; 2]],
}

impl<S: Scalar> Values<'_, S> {
    /// The value of a complex key.
    ///
    /// # Panics
    /// If the rule did not declare `name`, which is a fault in the rule.
    pub fn complex(&self, name: &str) -> [S; 2] {
        match self.keys.iter().position(|key| key.name == name) {
            Some(position) => self.parts[position],
            None => panic!("the rule reads the key `{name}`, which it does not declare"),
        }
    }

    /// The value of a real key, or of a flag as 1 or 0. Panics as [`complex`](Self::complex) does.
    pub fn real(&self, name: &str) -> S {
        self.complex(name)[0]
    }
}
