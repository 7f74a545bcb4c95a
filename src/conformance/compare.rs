//! One f32 step against its bound.

use crate::error::{Error, Result, ensure};
use crate::program::Method;
use crate::scalar::{Bounded, Scalar};
use rayon::prelude::*;

/// Elements measured at a time; their shares stay in the first-level cache.
const BLOCK: usize = 2048;

/// How much was checked, and how close it came to failing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    /// Elements checked, summed over steps.
    pub element_steps: u64,
    /// The largest error, as a share of its bound.
    pub worst_share: f64,
    /// Where that was.
    pub worst_at: String,
}

impl Coverage {
    /// Adds `elements` more, whose worst share was `share` at the place that `at` describes.
    pub fn add(&mut self, elements: u64, share: f64, at: impl FnOnce() -> String) {
        self.element_steps += elements;
        if share > self.worst_share || share.is_nan() {
            (self.worst_share, self.worst_at) = (share, at());
        }
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: Self) {
        self.add(other.element_steps, other.worst_share, || other.worst_at);
    }
}

/// Checks one step of `method` from `before` to `after`, which are ordered as
/// [`Method::buffers`]. Messages count the elements from `first_index`.
///
/// # Errors
/// [`Error::Rejected`] for a value outside its interval, NaN included, or a gradient whose bits
/// changed. [`Error::Undecided`] for an element on which WGSL guarantees nothing.
/// [`Error::Input`] if the buffers or coefficients are not the rule's.
///
/// ```
/// use unspiral::{Spec, conformance::compare};
///
/// let sgd: Spec = "sgd:lr=0.5".parse()?;
/// let step = |x: f32| compare(sgd.method(), &sgd.coefficients(1), &[&[1.0], &[4.0]], &[&[x], &[4.0]], 0);
/// assert!(step(-1.0).is_ok());
/// assert!(step(-1.00001).is_err() && step(f32::NAN).is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn compare(
    method: &Method,
    coefficients: &[f64],
    before: &[&[f32]],
    after: &[&[f32]],
    first_index: u64,
) -> Result<Coverage> {
    let (names, len) = (method.buffers(), before.first().map_or(0, |buffer| buffer.len()));
    let fits = |side: &[&[f32]]| side.len() == names.len() && side.iter().all(|b| b.len() == len);
    ensure!(
        fits(before) && fits(after) && coefficients.len() == method.coefficients.len(),
        Input,
        "give the coefficients of `{}`, and the buffers {} at one length",
        method.label(),
        names.join(", ")
    );
    if let Some(i) = first_difference(before[1], after[1]) {
        let (index, was, is) = (first_index + i as u64, before[1][i], after[1][i]);
        return Err(Error::Rejected(format!("grads[{index}] changed from {was:e} to {is:e}")));
    }

    let measure = |shares: &mut Vec<f64>, block: usize| {
        let range = block * BLOCK..len.min((block + 1) * BLOCK);
        let [before, after] = [before, after]
            .map(|side| side.iter().map(|buffer| &buffer[range.clone()]).collect::<Vec<_>>());
        shares.resize(range.len(), 0.0);
        method.measure(coefficients, &before, &after, shares);
        // Shares are not negative, so their bits sort as they do, with NaN last.
        let rank = |share: &f64| share.abs().to_bits();
        let worst = shares.iter().map(rank).max().unwrap_or(0);
        let at = shares.iter().position(|share| rank(share) == worst).unwrap_or(0);
        (worst, std::cmp::Reverse(range.start + at))
    };
    let blocks = (0..len.div_ceil(BLOCK)).into_par_iter().with_min_len(4);
    let Some((worst, std::cmp::Reverse(i))) = blocks.map_init(Vec::new, measure).max() else {
        return Ok(Coverage::default());
    };
    let (worst_share, index) = (f64::from_bits(worst), first_index + i as u64);
    if worst_share <= 1.0 {
        return Ok(Coverage {
            element_steps: len as u64,
            worst_share,
            worst_at: format!("index {index}"),
        });
    }

    let coefficients: Vec<_> = coefficients.iter().map(|&c| Bounded::constant(c)).collect();
    let inputs: Vec<_> = before.iter().map(|buffer| Bounded::exact(buffer[i])).collect();
    let held: Vec<_> = names
        .iter()
        .zip(before)
        .map(|(name, buffer)| format!("{name} = {:e}", buffer[i]))
        .collect();
    let held = held.join(", ");
    let written = (0..names.len()).filter(|&buffer| buffer != 1);
    let outputs = method.graph().evaluate(&coefficients, &inputs);
    // The state comes first, because a wrong parameter often follows from a wrong state.
    for (buffer, bound) in written.rev().zip(outputs.into_iter().rev()) {
        let (name, found) = (names[buffer], after[buffer][i]);
        let (low, high) = (bound.value() - bound.radius(), bound.value() + bound.radius());
        if bound.share(found) > 1.0 {
            return Err(Error::Rejected(format!(
                "{name}[{index}] is {found:e}, outside [{low:.8e}, {high:.8e}]; before the step, {held}"
            )));
        }
    }
    Err(Error::Undecided(format!(
        "element {index} may overflow or divide by zero, so WGSL guarantees nothing; it held {held}"
    )))
}

/// The first position at which two slices of one length differ in their bits.
pub(super) fn first_difference(a: &[f32], b: &[f32]) -> Option<usize> {
    let (a, b): (&[u32], &[u32]) = (bytemuck::cast_slice(a), bytemuck::cast_slice(b));
    if a == b { None } else { a.iter().zip(b).position(|(a, b)| a != b) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Spec;

    /// Gradient descent on ones, with `fault` applied to the results.
    fn judge(gradient: f32, fault: impl Fn(&mut [f32], &mut [f32])) -> Result<Coverage> {
        let sgd: Spec = "sgd:lr=4".parse().unwrap();
        let (params, grads) = (vec![1.0; 3 * BLOCK + 1], vec![gradient; 3 * BLOCK + 1]);
        let (mut moved, mut kept) = (vec![1.0 - 4.0 * gradient; params.len()], grads.clone());
        fault(&mut moved, &mut kept);
        compare(sgd.method(), &sgd.coefficients(1), &[&params, &grads], &[&moved, &kept], 1 << 32)
    }

    #[test]
    fn one_wrong_element_is_found_and_named() {
        assert_eq!(judge(0.5, |_, _| {}).unwrap().element_steps, 3 * BLOCK as u64 + 1);
        for (index, wrong) in [(0, 1.0), (BLOCK, f32::NAN), (3 * BLOCK, -1.00001)] {
            let Err(Error::Rejected(message)) = judge(0.5, |x, _| x[index] = wrong) else {
                panic!()
            };
            assert!(
                message.contains(&format!("params[{}]", (1 << 32) + index as u64)),
                "{message}"
            );
        }
    }

    #[test]
    fn a_gradient_keeps_even_the_sign_of_its_zero() {
        assert!(matches!(judge(0.0, |_, g| g[7] = -0.0), Err(Error::Rejected(_))));
    }

    #[test]
    fn an_overflow_is_undecided() {
        assert!(matches!(judge(1e38, |_, _| {}), Err(Error::Undecided(_))));
    }
}
