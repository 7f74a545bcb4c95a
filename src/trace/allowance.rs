//! How far another implementation's coefficients may be from the rule's.
//!
//! Some libraries form them in f64 and round once. Others, such as optax, form them in f32, where
//! `1 - beta2` and `1 - beta2^t` lose three digits. Both are allowed.

use super::model::Model;
use crate::program::{Domain, Node, Step};
use crate::scalar::{Arithmetic, Bound, Scalar};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// How exact the functions are that form the coefficients.
#[derive(Clone, Copy)]
pub(crate) struct Forming {
    /// The units of rounding in a power, from its exponent and the size of its base.
    pub(crate) power: fn(f64, f64) -> f64,
    /// The error in each part of a complex key, as a share of its modulus.
    pub(crate) turn: f64,
}

/// The coefficients at `step`, each with the error that it may have. A power may be a running
/// product, which rounds to nearest once a step, or a library's `pow`, which is within two units.
pub(super) fn coefficients<A: Arithmetic>(
    model: &Model,
    step: u64,
    step_size: Option<f64>,
) -> Vec<Bound<A>> {
    coefficients_formed(model, step, step_size, Forming { power: |t, _| t / 2.0 + 2.0, turn: 0.0 })
}

pub(crate) fn coefficients_formed<A: Arithmetic>(
    model: &Model,
    step: u64,
    step_size: Option<f64>,
    forming: Forming,
) -> Vec<Bound<A>> {
    let parts = model.parts(step_size);
    let mut keys: Vec<_> = parts.iter().copied().map(AsWritten::constant).collect();
    for (at, key) in keys.iter_mut().enumerate().filter(|_| forming.turn > 0.0) {
        if model.spec.method().keys[at / 2].domain.is_complex() {
            *key = AsWritten::new(parts[at], forming.turn * parts[at].hypot(parts[at ^ 1]));
        }
    }
    // A schedule may have been saved in f32, although the optimizer had it in f64.
    if let Some((saved, at)) =
        step_size.filter(|&lr| f64::from(lr as f32) == lr).zip(model.key("lr"))
    {
        let scaled = saved * model.schedule_scale;
        keys[2 * at] = AsWritten::new(scaled, f64::from(f32::EPSILON) * scaled.abs());
    }
    let values = model.host.evaluate_at(&Count(model.count(step), forming), &[], &keys);
    let widen = |(AsWritten(value), &output): (AsWritten<A>, &usize)| {
        let Node::Input(part) = model.host.nodes[output] else { return value };
        if !matches!(
            model.spec.method().keys[part / 2].domain,
            Domain::MeanDecay | Domain::SquareDecay
        ) {
            return value;
        }
        // Written as m + (1 - b)(g - m), a running mean rounds m twice and (1 - b) m four times,
        // where the rule rounds only b m twice. The difference is charged to b.
        let b = value.value();
        Bound::within(
            b,
            value.radius() + A::gamma(2.0) * (1.0 - b.abs()) + A::gamma(4.0) * (1.0 - b),
        )
    };
    values.into_iter().zip(&model.host.outputs).map(widen).collect()
}

/// A bound for the order in which a formula is written. `1 - b` is then exact for b near 1, where a
/// bound for any order would allow a whole unit of 1, and hide a step size that is 0.1% off.
#[derive(Clone, Copy)]
struct AsWritten<A>(Bound<A>);

impl<A: Arithmetic> AsWritten<A> {
    fn new(value: f64, error: f64) -> Self {
        Self(Bound::within(value, error))
    }

    fn settled(bound: Bound<A>) -> Self {
        Self::new(bound.value(), bound.radius())
    }
}

impl<A: Arithmetic> Add for AsWritten<A> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let (value, error) = (self.0.value() + other.0.value(), self.0.radius() + other.0.radius());
        Self::new(value, error + A::UNIT * (value.abs() + error))
    }
}

impl<A: Arithmetic> Neg for AsWritten<A> {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<A: Arithmetic> Sub for AsWritten<A> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<A: Arithmetic> Mul for AsWritten<A> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self::settled(self.0 * other.0)
    }
}

impl<A: Arithmetic> Div for AsWritten<A> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        Self::settled(self.0 / other.0)
    }
}

impl<A: Arithmetic> Scalar for AsWritten<A> {
    fn constant(value: f64) -> Self {
        Self(Bound::constant(value))
    }
    fn sqrt(self) -> Self {
        Self::settled(self.0.sqrt())
    }
    fn max(self, other: Self) -> Self {
        Self::settled(self.0.max(other.0))
    }
}

struct Count(u64, Forming);

impl<A: Arithmetic> Step<AsWritten<A>> for Count {
    fn first(&self) -> AsWritten<A> {
        AsWritten::new(self.0.first(), 0.0)
    }

    /// The power may also be one of the rounded decay.
    fn correction(&self, AsWritten(decay): AsWritten<A>) -> AsWritten<A> {
        let (t, size) = (self.0 as f64, decay.value().abs());
        let value = self.0.correction(decay.value());
        let growth = t * (decay.radius() / size).ln_1p() + (self.1.power)(t, size) * A::UNIT;
        let power =
            if size > 0.0 { (t * size.ln() + growth).exp() * -(-growth).exp_m1() } else { 0.0 };
        AsWritten::new(value, power + A::UNIT * value.abs())
    }
}
