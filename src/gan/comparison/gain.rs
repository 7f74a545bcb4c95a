//! How far an optimizer moves under a steady gradient, and step sizes that make that equal.

use crate::error::{Error, Result, ensure, suggest};
use crate::program::Linearised;
use crate::rules::{Spec, round_to_digits};
use crate::spectrum::eigenvalues;
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use serde::Serialize;
use std::str::FromStr;

/// The digits of a step size that is worked out. It is run as it is printed.
const DIGITS: usize = 6;

/// What is made the same as in the first optimizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Equal {
    /// The step size, `lr`.
    Step,
    /// The step size times the [`gain`].
    Gain,
}

/// The factor by which an optimizer's momentum scales its step under a steady gradient, such as
/// `Re 1 / (1 - beta1)` for `complex-adam` and 1 for `adam`. It is read from the rule itself.
/// There is none if the buffers never settle, or if `lr` is 0.
pub fn gain(spec: &Spec) -> Option<f64> {
    let weights = Linearised::new(spec.method(), 1.0).ok()?.weights(spec.parts());
    let buffers = weights.len() - 1;
    let mut moved = weights[0][1];
    if buffers > 0 {
        let kept = DMatrix::from_fn(buffers, buffers, |i, j| weights[1 + i][2 + j]);
        // A momentum of modulus 1, such as `1@pi/8`, can be rounded to just under it.
        let spectrum = eigenvalues(&kept).ok()?;
        (spectrum.radius() + spectrum.backward_error < 1.0).then_some(())?;
        let fed = DVector::from_fn(buffers, |i, _| weights[1 + i][1]);
        let steady = (DMatrix::identity(buffers, buffers) - kept).lu().solve(&fed)?;
        moved += steady.iter().zip(&weights[0][2..]).map(|(x, weight)| x * weight).sum::<f64>();
    }
    Some(-moved / step_size(spec).norm()).filter(|gain| gain.is_finite())
}

/// The distance that a steady gradient of 1 moves a parameter in a step.
pub fn steady_step(spec: &Spec) -> Option<f64> {
    Some(gain(spec)? * step_size(spec).norm())
}

fn step_size(spec: &Spec) -> Complex64 {
    spec.get("lr").unwrap_or_default()
}

impl Equal {
    /// `spec` with the step size that makes it equal to `first`. A complex one keeps its angle.
    ///
    /// ```
    /// use unspiral::gan::comparison::Equal;
    ///
    /// let (first, heavy) = ("sgd:lr=0.01".parse()?, "momentum:lr=1,beta=0.8".parse()?);
    /// assert_eq!(Equal::Step.apply(&first, &heavy)?.to_string(), "momentum:lr=0.01,beta=0.8");
    /// assert_eq!(Equal::Gain.apply(&first, &heavy)?.to_string(), "momentum:lr=0.002,beta=0.8");
    /// assert!(Equal::Gain.apply(&first, &"adam:lr=1".parse()?).is_err());
    /// # Ok::<(), unspiral::Error>(())
    /// ```
    ///
    /// # Errors
    /// At equal gain, [`Error::Input`] unless both have a positive one, and both or neither divide
    /// by the gradient's size.
    pub fn apply(self, first: &Spec, spec: &Spec) -> Result<Spec> {
        if spec == first {
            return Ok(spec.clone());
        }
        let (mut size, own) = (step_size(first).norm(), step_size(spec));
        let direction = if own == Complex64::ZERO { Complex64::ONE } else { own / own.norm() };
        if self == Self::Gain {
            ensure!(
                first.method().graph().is_linear() == spec.method().graph().is_linear(),
                Input,
                "only one of `{first}` and `{spec}` divides by the gradient's size, so no step size makes their gains equal; compare them as given"
            );
            let positive = |spec: &Spec| {
                gain(spec).filter(|&gain| gain > 0.0).ok_or_else(|| {
                    Error::Input(format!(
                        "`{spec}` has no positive gain; give a positive lr and a momentum of modulus under 1, or compare at equal step"
                    ))
                })
            };
            let [theirs, own] = [positive(first)?, positive(&spec.with("lr", direction)?)?];
            if round_to_digits(theirs / own, DIGITS) != 1.0 {
                size = round_to_digits(size * theirs / own, DIGITS);
            }
        }
        spec.with("lr", direction * size)
    }
}

impl FromStr for Equal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "step" | "lr" => Ok(Self::Step),
            "gain" => Ok(Self::Gain),
            other => {
                let advice = suggest(other, &["step", "gain"]);
                Err(Error::Input(format!("`{text}` cannot be made equal; {advice}")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Optimizer;

    #[test]
    fn the_gain_is_what_the_optimizer_moves_by() {
        for text in [
            "sgd:lr=0.5",
            "momentum:lr=0.5,beta=-0.5,dampening=0.25,nesterov=true",
            "complex-momentum:lr=0.5@pi/4,beta=0.9@pi/8",
            "complex-adam:lr=0.5,beta1=0.8@pi/8,eps=0",
            "adam:lr=0.5,beta1=-0.5,eps=0,amsgrad=true",
            "optimistic-adam:lr=0.5,eps=0",
            "optimistic:lr=0.5",
            "rmsprop:lr=0.5,beta2=0.5,eps=0",
        ] {
            let spec: Spec = text.parse().unwrap();
            let (mut optimizer, mut x) = (Optimizer::new(&spec, 1), [0.0_f64]);
            for _ in 0..400 {
                x = [0.0];
                optimizer.step(&mut x, &[1.0]).unwrap();
            }
            // What is left of the start is 0.9^400, and each step rounds a few values under 10.
            let distance = (steady_step(&spec).unwrap() + x[0]).abs();
            assert!(distance <= 400.0 * 40.0 * f64::EPSILON, "{text}");
        }
    }

    #[test]
    fn a_buffer_that_never_settles_has_no_gain() {
        for text in
            ["momentum:lr=1,beta=1", "momentum:lr=1,beta=-2", "complex-momentum:lr=1,beta=1@pi/8"]
        {
            let spec = text.parse().unwrap();
            assert!(Equal::Gain.apply(&"sgd:lr=1".parse().unwrap(), &spec).is_err(), "{text}");
        }
    }
}
