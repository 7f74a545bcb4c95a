//! The update rules, one to a file; their spelling; and an optimizer that runs them.

mod adam;
mod adamw;
mod complex_adam;
mod complex_momentum;
mod momentum;
mod number;
mod optimistic;
mod optimistic_adam;
mod optimizer;
mod pattern;
mod rmsprop;
mod sgd;
mod spec;

pub use adam::Adam;
pub use adamw::AdamW;
pub use complex_adam::ComplexAdam;
pub use complex_momentum::ComplexMomentum;
pub use momentum::Momentum;
pub use number::{
    brief, direction, format_complex, nearby_spellings, parse_complex, parse_real, round_to_digits,
};
pub use optimistic::Optimistic;
pub use optimistic_adam::OptimisticAdam;
pub use optimizer::Optimizer;
pub use pattern::{Open, Part, Pattern};
pub use rmsprop::RmsProp;
pub use sgd::Sgd;
pub use spec::{Partial, Spec, method};

use crate::program::Method;

/// The registry. A rule listed here has a spelling, a kernel, checks and GAN training. A rule
/// whose `amsgrad` flag adds a buffer is listed for each number of buffers.
pub static METHODS: &[Method] = &[
    Method::of::<Sgd, _, _>(),
    Method::of::<Momentum, _, _>(),
    Method::of::<ComplexMomentum, _, _>(),
    Method::of::<ComplexAdam, _, _>(),
    Method::of::<Adam<2>, _, _>(),
    Method::of::<Adam<3>, _, _>(),
    Method::of::<AdamW<2>, _, _>(),
    Method::of::<AdamW<3>, _, _>(),
    Method::of::<RmsProp, _, _>(),
    Method::of::<Optimistic, _, _>(),
    Method::of::<OptimisticAdam<3>, _, _>(),
    Method::of::<OptimisticAdam<4>, _, _>(),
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
