//! The update rules, one to a file; their spelling; and an optimizer that runs them.

mod adam;
mod complex_adam;
mod complex_momentum;
mod momentum;
mod number;
mod optimistic;
mod optimizer;
mod sgd;
mod spec;

pub use adam::{Adam, AmsGrad};
pub use complex_adam::ComplexAdam;
pub use complex_momentum::ComplexMomentum;
pub use momentum::Momentum;
pub use number::{format_complex, parse_complex};
pub use optimistic::Optimistic;
pub use optimizer::Optimizer;
pub use sgd::Sgd;
pub use spec::{Partial, Spec, method};

use crate::program::Method;

/// The registry. A rule listed here has a spelling, a kernel, checks and GAN training.
pub static METHODS: &[Method] = &[
    Method::of::<Sgd, _, _>(),
    Method::of::<Momentum, _, _>(),
    Method::of::<ComplexMomentum, _, _>(),
    Method::of::<ComplexAdam, _, _>(),
    Method::of::<Adam, _, _>(),
    Method::of::<AmsGrad, _, _>(),
    Method::of::<Optimistic, _, _>(),
];

/// The path of one parameter that starts at `start`, for the rules' steps worked by hand.
#[cfg(test)]
fn path<const N: usize>(spec: &str, start: f64, grads: [f64; N]) -> [f64; N] {
    let (mut optimizer, mut x) = (Optimizer::new(&spec.parse().unwrap(), 1), [start]);
    grads.map(|g| {
        optimizer.step(&mut x, &[g]).unwrap();
        x[0]
    })
}
