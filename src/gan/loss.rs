//! The GAN losses, each a sum of batch means of simple curves.

use crate::error::{Error, Result, suggest};
use crate::nn::{Curve, Op, View};
use std::fmt;
use std::str::FromStr;

/// With logits r on real data and f on generated data, and sp for softplus:
///
/// | loss | the discriminator minimises | the generator minimises |
/// | --- | --- | --- |
/// | `saturating` | sp(-r) + sp(f) | -sp(f) |
/// | `non-saturating` | sp(-r) + sp(f) | sp(-f) |
/// | `hinge` | relu(1 - r) + relu(1 + f) | -f |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the table defines them")]
pub enum Loss {
    Saturating,
    NonSaturating,
    Hinge,
}

/// The batch mean of `weight * curve(sign * logit)`.
#[derive(Clone, Copy)]
pub(super) struct Term {
    weight: f32,
    curve: Curve,
    sign: f32,
}

impl Term {
    /// Writes its gradient with respect to `logits` to `out`.
    pub(super) fn slope(self, logits: View, out: View) -> Op {
        let scale = self.weight * self.sign / logits.size() as f32;
        Op::Slope { logits, out, curve: self.curve, sign: self.sign, scale }
    }

    fn value(self, logits: &[f64]) -> f64 {
        let sum: f64 = logits.iter().map(|x| self.curve.value(f64::from(self.sign) * x)).sum();
        f64::from(self.weight) * sum / logits.len() as f64
    }
}

impl Loss {
    /// Every loss.
    pub const ALL: [Self; 3] = [Self::Saturating, Self::NonSaturating, Self::Hinge];

    /// The discriminator's terms on real and on generated data, and the generator's term.
    pub(super) fn terms(self) -> [Term; 3] {
        let term = |weight, curve, sign| Term { weight, curve, sign };
        let (curve, generator) = match self {
            Self::Saturating => (Curve::Softplus, term(-1.0, Curve::Softplus, 1.0)),
            Self::NonSaturating => (Curve::Softplus, term(1.0, Curve::Softplus, -1.0)),
            Self::Hinge => (Curve::Hinge, term(-1.0, Curve::Linear, 1.0)),
        };
        [term(1.0, curve, -1.0), term(1.0, curve, 1.0), generator]
    }

    /// The discriminator's and the generator's loss, from the logits of real and generated data.
    pub fn values(self, real: &[f64], generated: &[f64]) -> [f64; 2] {
        let [on_real, on_generated, generator] = self.terms();
        [on_real.value(real) + on_generated.value(generated), generator.value(generated)]
    }

    fn name(self) -> &'static str {
        ["saturating", "non-saturating", "hinge"][self as usize]
    }
}

impl FromStr for Loss {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|loss| text.eq_ignore_ascii_case(loss.name())).ok_or_else(|| {
            let advice = suggest(text, &Self::ALL.map(Self::name));
            Error::Input(format!("there is no loss `{text}`; {advice}"))
        })
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loss_by_hand() {
        // sp(ln x) = ln(1 + x). Each side is a few roundings of values under 2.
        let (real, generated) = ([2.0_f64.ln()], [3.0_f64.ln()]);
        let near = |found: [f64; 2], expected: [f64; 2]| {
            (0..2).all(|i| (found[i] - expected[i].ln()).abs() <= 8.0 * f64::EPSILON)
        };
        assert!(near(Loss::Saturating.values(&real, &generated), [1.5 * 4.0, 0.25]));
        assert!(near(Loss::NonSaturating.values(&real, &generated), [1.5 * 4.0, 4.0 / 3.0]));
        assert_eq!(Loss::Hinge.values(&[0.5, 3.0], &[-2.0, 1.0]), [0.25 + 1.0, 0.5]);
    }
}
