//! A rule read over the reals, with symbols for its keys.

use super::{Graph, Method, Node, Weights, linear};
use crate::algebra::{Fraction, Polynomial, Reals};
use crate::error::{Error, Result};
use num_complex::Complex64;

/// What is known of the step number, as [`Step`](super::Step) gives it.
#[derive(Clone, Debug)]
pub struct When {
    /// 1 at the first step and 0 afterwards, or a symbol that stands for both.
    pub first: Fraction,
    /// Decays, each with the value of its bias correction.
    pub corrections: Vec<[Fraction; 2]>,
}

impl Default for When {
    /// Any step after the first, for a rule with no bias correction.
    fn default() -> Self {
        Self { first: Polynomial::default().into(), corrections: Vec::new() }
    }
}

impl Graph {
    /// The normal forms of the outputs. `inputs` are ordered as in [`Node::Input`].
    ///
    /// # Errors
    /// [`Error::Undecided`] if one divides by zero or is too large to expand, or if a coefficient,
    /// an input or a bias correction is not given.
    pub fn normal_form(
        &self,
        reals: &mut Reals,
        when: &When,
        coefficients: &[Fraction],
        inputs: &[Fraction],
    ) -> Result<Vec<Fraction>> {
        let mut at: Vec<Fraction> = Vec::with_capacity(self.nodes.len());
        for &node in &self.nodes {
            let given = |value: Option<&Fraction>| {
                value
                    .cloned()
                    .ok_or_else(|| Error::Undecided(format!("no value is given for {node:?}")))
            };
            at.push(match node {
                Node::Coefficient(i) => given(coefficients.get(i))?,
                Node::Input(i) => given(inputs.get(i))?,
                Node::Constant(value) => Fraction::from_float(value)?,
                Node::Add(a, b) => at[a].plus(&at[b])?,
                Node::Sub(a, b) => at[a].minus(&at[b])?,
                Node::Mul(a, b) => at[a].times(&at[b])?,
                Node::Div(a, b) => reals.divide(&at[a], &at[b])?,
                Node::Max(a, b) => reals.max(&at[a], &at[b])?,
                Node::Neg(a) => at[a].negated(),
                Node::Sqrt(a) => reals.sqrt(&at[a])?,
                Node::First => when.first.clone(),
                Node::Correction(a) => {
                    let own = when
                        .corrections
                        .iter()
                        .find(|[decay, _]| matches!(decay.equals(&at[a]), Ok(true)));
                    given(own.map(|[_, correction]| correction))?
                }
            });
        }
        Ok(self.outputs.iter().map(|&output| at[output].clone()).collect())
    }
}

/// A rule's own code, with an exact value or a symbol for each key.
#[derive(Clone, Debug)]
pub struct ExactRule {
    /// The rule.
    pub method: &'static Method,
    /// The graph of its coefficients.
    pub host: Graph,
    /// The graph of its update.
    pub update: Graph,
    /// The real and the imaginary part of each key.
    parts: Vec<Fraction>,
}

impl ExactRule {
    /// `method`, where each key is its default if it has one, and else [a symbol](Self::free).
    ///
    /// # Errors
    /// [`Error::Undecided`] if a default is not finite.
    pub fn new(method: &'static Method) -> Result<Self> {
        let parts = vec![Polynomial::default().into(); 2 * method.keys.len()];
        let mut rule =
            Self { method, host: method.coefficient_graph(), update: method.graph(), parts };
        for (position, key) in method.keys.iter().enumerate() {
            match key.default {
                Some(default) => rule.parts[2 * position] = Fraction::from_float(default)?,
                None => rule.free(key.name)?,
            }
        }
        Ok(rule)
    }

    /// This rule with each of the `given` keys at the exact value of its f64.
    ///
    /// # Errors
    /// [`Error::Input`] if the rule has no such key. [`Error::Undecided`] if a value is not finite.
    pub fn with(mut self, given: &[(&str, Complex64)]) -> Result<Self> {
        for (key, value) in given {
            self.set(key, [Fraction::from_float(value.re)?, Fraction::from_float(value.im)?])?;
        }
        Ok(self)
    }

    /// Makes `key` the symbol of its name, or for a complex key the symbols `KEY.re` and `KEY.im`.
    ///
    /// # Errors
    /// [`Error::Input`] if the rule has no such key.
    pub fn free(&mut self, key: &str) -> Result<()> {
        let parts = match self.method.keys[self.method.position(key)?].domain.is_complex() {
            true => ["re", "im"].map(|part| Polynomial::symbol(&format!("{key}.{part}"))),
            false => [Polynomial::symbol(key), Polynomial::default()],
        };
        self.set(key, parts.map(Fraction::from))
    }

    /// Gives `key` a real and an imaginary part.
    ///
    /// # Errors
    /// [`Error::Input`] if the rule has no such key.
    pub fn set(&mut self, key: &str, parts: [Fraction; 2]) -> Result<()> {
        let position = 2 * self.method.position(key)?;
        self.parts[position..position + 2].clone_from_slice(&parts);
        Ok(())
    }

    /// The new parameter and state, from the parameter, the gradient and the state in `inputs`.
    ///
    /// # Errors
    /// As [`Graph::normal_form`].
    pub fn step(
        &self,
        reals: &mut Reals,
        when: &When,
        inputs: &[Fraction],
    ) -> Result<Vec<Fraction>> {
        let coefficients = self.host.normal_form(reals, when, &[], &self.parts)?;
        self.update.normal_form(reals, when, &coefficients, inputs)
    }

    /// The weights of a linear rule, at any step after the first.
    ///
    /// # Errors
    /// As [`Graph::normal_form`], and if a weight is not a polynomial in the keys.
    pub fn weights(&self) -> Result<Weights<Polynomial>> {
        let (mut reals, when) = (Reals::default(), When::default());
        let coefficients = self.host.normal_form(&mut reals, &when, &[], &self.parts)?;
        linear::weights(self.method.state.len(), |unit| {
            let inputs = unit.into_iter().map(Fraction::from_float).collect::<Result<Vec<_>>>()?;
            let outputs = self.update.normal_form(&mut reals, &when, &coefficients, &inputs)?;
            outputs.iter().map(Fraction::polynomial).collect()
        })
    }
}
