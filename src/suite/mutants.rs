//! Wrong readings of the talks, which the checks must tell from the right ones.

use crate::program::{Key, Method, Rule, State, Step, Values};
use crate::rules::ComplexAdam;
use crate::scalar::Scalar;
use num_complex::Complex64;

/// Theorem 3 computed just as the slide prints it.
pub(super) fn printed_roots(
    step_size: f64,
    momentum: f64,
    eigenvalue: Complex64,
) -> [Complex64; 2] {
    let b = 1.0 - step_size * eigenvalue + momentum;
    let root = (1.0 - 4.0 * momentum / (b * b)).sqrt();
    [b * (1.0 + root) / 2.0, b * (1.0 - root) / 2.0]
}

/// Algorithm 1 read literally, so that it moves with the buffer from before the step.
pub(super) static STALE_ADAM: [Method; 1] = [Method::of::<StaleAdam, _, _>()];

struct StaleAdam;

impl Rule<7, 3> for StaleAdam {
    const NAME: &str = ComplexAdam::NAME;
    const KEYS: &[Key] = ComplexAdam::KEYS;
    const COEFFICIENTS: [&str; 7] = ComplexAdam::COEFFICIENTS;
    const STATE: [State; 3] = ComplexAdam::STATE;

    fn coefficients<S: Scalar>(keys: Values<S>, step: &impl Step<S>) -> [S; 7] {
        ComplexAdam::coefficients(keys, step)
    }

    fn update<S: Scalar>(coefficients: [S; 7], x: S, g: S, old: [S; 3]) -> (S, [S; 3]) {
        let ([step_size, .., root_scale, eps], (_, new)) =
            (coefficients, ComplexAdam::update(coefficients, x, g, old));
        (x + step_size * old[0] / (new[2].sqrt() * root_scale + eps), new)
    }
}
