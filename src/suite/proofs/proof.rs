//! The few moves that every proof is written in.

use crate::algebra::{Fraction, Location, Matrix, Polynomial, Rational, Reals};
use crate::dynamics::{ExactPlay, Order};
use crate::error::{Error, Result, ensure};
use crate::program::{ExactRule, When};
use crate::rules::method;
use crate::suite::check::{Evidence, Status};
use num_traits::Signed;
use std::cell::RefCell;

pub(super) const TOGETHER: &Order = &Order::Simultaneous;
pub(super) const IN_TURN: &Order = &Order::ALTERNATING;

pub(super) fn proved(message: impl Into<String>) -> Result<Evidence> {
    Ok(Evidence::new(Status::Proved, message))
}

pub(super) fn certified(message: impl Into<String>) -> Result<Evidence> {
    Ok(Evidence::new(Status::Certified, message))
}

pub(super) fn refuted(message: impl Into<String>) -> Result<Evidence> {
    Ok(Evidence::new(Status::Refuted, message))
}

/// The definitions of one proof. Formulas are text, and `i` is the imaginary unit.
#[derive(Default)]
pub(super) struct Proof(RefCell<Reals>);

impl Proof {
    /// Starts from definitions such as `"s = eta^2; b = 1/2"`.
    pub(super) fn given(definitions: &str) -> Result<Self> {
        let proof = Self::default();
        proof.define(definitions)?;
        Ok(proof)
    }

    pub(super) fn define(&self, definitions: &str) -> Result<()> {
        pairs(definitions).try_for_each(|(name, text)| self.0.borrow_mut().define(name, text))
    }

    pub(super) fn bind(&self, name: &str, value: impl Into<Fraction>) {
        self.0.borrow_mut().bind(name, value);
    }

    pub(super) fn assume_positive(&self, symbol: &str) -> Result<()> {
        self.0.borrow_mut().assume_positive(symbol)
    }

    pub(super) fn read(&self, text: &str) -> Result<Fraction> {
        self.0.borrow_mut().read(text)
    }

    pub(super) fn polynomial(&self, text: &str) -> Result<Polynomial> {
        Ok(self.read(text)?.polynomial()?.reduce())
    }

    /// Values between commas.
    pub(super) fn vector(&self, text: &str) -> Result<Vec<Polynomial>> {
        text.split(',').map(|entry| self.polynomial(entry)).collect()
    }

    /// Rows between semicolons.
    pub(super) fn matrix(&self, text: &str) -> Result<Matrix> {
        text.split(';').map(|row| self.vector(row)).collect()
    }

    pub(super) fn number(&self, text: &str) -> Result<Rational> {
        self.polynomial(text)?
            .constant()
            .ok_or_else(|| Error::Input(format!("`{text}` is not a number")))
    }

    /// The registered rule `name`, with keys as in [`set`](Self::set).
    pub(super) fn rule(&self, name: &str, keys: &str) -> Result<ExactRule> {
        self.set(ExactRule::new(method(name)?)?, keys)
    }

    /// `rule` with keys such as `"lr = eta; beta = b + i*q"`.
    pub(super) fn set(&self, mut rule: ExactRule, keys: &str) -> Result<ExactRule> {
        for (key, text) in pairs(keys) {
            let parts = self.polynomial(text)?.coefficients("i");
            rule.set(key, [0, 1].map(|part| parts.get(part).cloned().unwrap_or_default().into()))?;
        }
        Ok(rule)
    }

    /// One mode `eigenvalue` under simultaneous play.
    pub(super) fn mode(&self, name: &str, keys: &str, eigenvalue: &str) -> Result<ExactPlay> {
        ExactPlay::mode(self.polynomial(eigenvalue)?, &self.rule(name, keys)?, TOGETHER)
    }

    /// The game with `jacobian`, where each of two players has the rule `name` and its own keys.
    /// The first player owns the first parameter, and the second the others.
    pub(super) fn play(
        &self,
        name: &str,
        keys: [&str; 2],
        jacobian: &str,
        order: &Order,
    ) -> Result<ExactPlay> {
        let (first, second) = (self.rule(name, keys[0])?, self.rule(name, keys[1])?);
        let jacobian = self.matrix(jacobian)?;
        let others = jacobian.len() - 1;
        ExactPlay::new(jacobian, &[(&first, 1), (&second, others)], order)
    }

    /// Binds `results` to the outputs of one step of `rule` from `inputs`. `corrections` such as
    /// `"beta2 = r^2"` give each decay's bias correction, and `first` is a symbol.
    pub(super) fn step(
        &self,
        rule: &ExactRule,
        corrections: &str,
        inputs: &str,
        results: &str,
    ) -> Result<()> {
        let corrections =
            pairs(corrections).map(|(decay, value)| Ok([self.read(decay)?, self.read(value)?]));
        let when =
            When { first: self.read("first")?, corrections: corrections.collect::<Result<_>>()? };
        let inputs = inputs.split(',').map(|input| self.read(input)).collect::<Result<Vec<_>>>()?;
        let outputs = rule.step(&mut self.0.borrow_mut(), &when, &inputs)?;
        self.bind_all(results, outputs)
    }

    /// Binds `results` to the state after one round of `play` from `state`.
    pub(super) fn round(&self, play: &ExactPlay, state: &str, results: &str) -> Result<()> {
        self.bind_all(results, play.round(self.vector(state)?)?)
    }

    fn bind_all(&self, names: &str, values: Vec<impl Into<Fraction>>) -> Result<()> {
        ensure!(
            names.split(',').count() == values.len(),
            Rejected,
            "the rule does not give {names}"
        );
        names.split(',').zip(values).for_each(|(name, value)| self.bind(name.trim(), value));
        Ok(())
    }

    /// Binds `name` to the characteristic polynomial of `play`, with `z` in it replaced by `at`.
    pub(super) fn characteristic(&self, name: &str, play: &ExactPlay, at: &str) -> Result<()> {
        let (point, mut value) = (self.read(at)?, Fraction::from(Polynomial::default()));
        for coefficient in play.polynomial()?.coefficients("z").into_iter().rev() {
            value = value.times(&point)?.plus(&coefficient.into())?;
        }
        self.bind(name, value);
        Ok(())
    }

    /// Requires each of the identities in `equations`, such as `"x1 = x - g; m1 = 0"`.
    pub(super) fn show(&self, equations: &str) -> Result<()> {
        ensure!(
            equations.split(';').all(|one| one.contains('=')),
            Input,
            "`{equations}` is not a list of equations"
        );
        pairs(equations).try_for_each(|(left, right)| {
            let gap = self.read(left)?.minus(&self.read(right)?)?;
            let holds = gap.polynomial().is_ok_and(|gap| gap.reduce().is_zero());
            ensure!(holds, Rejected, "{left} = {right} does not hold; they differ by {gap}");
            Ok(())
        })
    }

    /// Requires that each formula of `texts`, between semicolons, is a positive number.
    pub(super) fn positive(&self, texts: &str) -> Result<()> {
        texts.split(';').try_for_each(|text| {
            let value = self.number(text)?;
            ensure!(value.is_positive(), Rejected, "{text} is {value}, which is not positive");
            Ok(())
        })
    }

    pub(super) fn locate(&self, play: &ExactPlay, radius: &str) -> Result<Location> {
        play.polynomial()?.locate(&self.number(radius)?)
    }

    /// Requires that all eigenvalues of `play` lie strictly inside the circle of `radius`.
    pub(super) fn inside(&self, play: &ExactPlay, radius: &str) -> Result<()> {
        let found = self.locate(play, radius)?;
        ensure!(
            found.all_inside(),
            Rejected,
            "{} has {found:?} at radius {radius}",
            play.polynomial()?
        );
        Ok(())
    }

    /// Requires that an eigenvalue of `play` lies strictly outside the circle of `radius`.
    pub(super) fn outside(&self, play: &ExactPlay, radius: &str) -> Result<()> {
        let found = self.locate(play, radius)?;
        ensure!(
            found.outside > 0,
            Rejected,
            "{} has {found:?} at radius {radius}",
            play.polynomial()?
        );
        Ok(())
    }
}

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(';')
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (name.trim(), value.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_move_rejects_what_is_false() {
        let proof = Proof::given("u = 1 - x").unwrap();
        proof.show("u*(1 + x) = 1 - x^2; (1 + i)^2 = 2*i; 1/u - 1 = x/u").unwrap();
        for wrong in ["u = 1 + x", "1 = 1; 1/u = 1", "i^2 = 1", "u", ""] {
            assert!(proof.show(wrong).is_err(), "{wrong}");
        }
        assert!(proof.positive("1; 0").is_err() && proof.positive("u").is_err());
        let marginal = proof.mode("sgd", "lr = 2", "1").unwrap();
        assert!(proof.inside(&marginal, "1").is_err() && proof.outside(&marginal, "1").is_err());
    }
}
