//! The values that a case feeds to a rule. Each follows from the seed and the element's position.
//!
//! An element has a scale of its own, which its gradients and state share. For half the elements
//! it is anything from subnormal to 1e17. For the others it lies from 2^-30 to 2^4, which takes in
//! eps and its root.
//!
//! `shaders/checker.wgsl` is the twin of this file. Only a gradient that is chosen to cancel comes
//! from floating-point arithmetic; every other value has the same bits on both sides.

use super::Case;
use crate::random::{mix, mix32};
use multiversion::multiversion;
use rayon::prelude::*;

/// The largest gradient. Its square leaves room below overflow for the sums that it enters.
pub(super) const LARGEST_GRADIENT: f32 = 1e17;
/// A parameter or buffer above this is set back between steps, since an unstable optimizer would
/// take it to where WGSL guarantees nothing. A buffer of squares may reach its square.
const LARGEST_VALUE: f32 = 1e18;
/// The kinds of gradient below this are chosen to cancel.
pub(super) const CANCELLING: u32 = 6;
/// Elements for one thread at a time.
const BLOCK: usize = 1 << 13;

/// The traits that an element keeps through a case.
#[derive(Clone, Copy)]
struct Element(u32);

impl Element {
    /// The biased f32 exponent of the element's scale.
    #[inline(always)]
    fn exponent(self) -> u32 {
        let fraction = self.0 & 0xffff;
        if self.0 >> 16 & 1 == 0 { (fraction * 185) >> 16 } else { 97 + ((fraction * 35) >> 16) }
    }

    /// The exponent of a value at most 8 times below the element's scale.
    #[inline(always)]
    fn below(self, bits: u32) -> u32 {
        self.exponent().saturating_sub(bits >> 23 & 3)
    }

    /// One of 32 kinds of gradient. Those below [`CANCELLING`] cancel where they can.
    #[inline(always)]
    fn kind(self) -> u32 {
        self.0 >> 17 & 31
    }
}

/// The value with the sign and fraction of `bits`, cut down to `largest`.
#[inline(always)]
fn with_exponent(exponent: u32, bits: u32, largest: f32) -> f32 {
    f32::from_bits((bits & 0x7f_ffff | exponent << 23).min(largest.to_bits()) | bits & 1 << 31)
}

/// The key of the elements' traits.
pub(super) fn traits_key(case: &Case) -> u64 {
    mix(case.seed, 0)
}

/// The key of the values that the buffer at `position` starts with.
pub(super) fn start_key(case: &Case, position: usize) -> u64 {
    mix(!case.seed, position as u64)
}

/// The key of the gradients of `step`.
pub(super) fn gradient_key(case: &Case, step: u64) -> u64 {
    mix(case.seed.rotate_left(32), step)
}

/// Fills the buffer at `position` among the rule's with its values before the first step.
pub(super) fn start(case: &Case, position: usize, buffer: &mut [f32]) {
    let state = position.checked_sub(2).map(|i| case.spec.method().state[i]);
    if state.is_some() && case.steps.start == 1 {
        return buffer.fill(0.0);
    }
    let keys = [traits_key(case), start_key(case, position)];
    buffer.par_chunks_mut(BLOCK).enumerate().for_each(|(block, values)| {
        let first = case.elements.start + (block * BLOCK) as u64;
        fill_start(keys, first, state.map(|state| state.is_square), values);
    });
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn fill_start(keys: [u64; 2], first: u64, is_square: Option<bool>, values: &mut [f32]) {
    for (i, value) in values.iter_mut().enumerate() {
        let index = first.wrapping_add(i as u64);
        let (element, bits) = (Element(mix32(keys[0], index)), mix32(keys[1], index));
        let (exponent, choice) = (element.below(bits), bits >> 25 & 7);
        let (squared, largest) = ((2 * exponent).saturating_sub(127), LARGEST_GRADIENT);
        *value = match is_square {
            // A parameter at zero shows the whole error of its update; one near 1 is the usual case.
            None if choice < 3 => 0.0,
            None if choice < 6 => with_exponent(126, bits, largest),
            Some(_) if choice == 0 => 0.0,
            Some(true) => with_exponent(squared, bits & 0x7f_ffff, largest * largest),
            _ => with_exponent(exponent, bits, largest),
        };
    }
}

/// Fills `grads` for `step`. `others` are the parameters and the state, as they stand before it.
///
/// Some gradients are zero, always or now and then. Some are chosen so that the terms of the new
/// parameter, or of the first buffer of state, cancel.
pub(super) fn gradients(case: &Case, step: u64, others: &[&[f32]], grads: &mut [f32]) {
    let weights = [0, 1].map(|output| cancelling_weights(case, step, output));
    let keys = [traits_key(case), gradient_key(case, step)];
    grads.par_chunks_mut(BLOCK).enumerate().for_each(|(block, grads)| {
        let start = block * BLOCK;
        let others: Vec<_> = others.iter().map(|buffer| &buffer[start..][..grads.len()]).collect();
        fill_gradients(keys, case.elements.start + start as u64, &weights, &others, grads);
    });
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn fill_gradients(
    keys: [u64; 2],
    first: u64,
    weights: &[Vec<f32>; 2],
    others: &[&[f32]],
    grads: &mut [f32],
) {
    let mut sums = [vec![0.0; grads.len()], vec![0.0; grads.len()]];
    for (sums, weights) in sums.iter_mut().zip(weights) {
        for (weight, buffer) in weights.iter().zip(others) {
            sums.iter_mut().zip(*buffer).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    let cancelling = sums[0].iter().zip(&sums[1]);
    for (i, (gradient, (&parameter, &state))) in grads.iter_mut().zip(cancelling).enumerate() {
        let index = first.wrapping_add(i as u64);
        let (element, bits) = (Element(mix32(keys[0], index)), mix32(keys[1], index));
        let (kind, usual) =
            (element.kind(), with_exponent(element.below(bits), bits, LARGEST_GRADIENT));
        let wanted = if kind < 2 { parameter } else { state };
        let cancels = (kind < CANCELLING) & (wanted != 0.0) & (wanted.abs() <= LARGEST_GRADIENT);
        let value = if cancels { wanted } else { usual };
        *gradient = if (kind == 31) | (bits >> 25 & 15 == 0) { 0.0 } else { value };
    }
}

/// Weights on the parameter and the state that give the gradient at which `output` is zero, if it
/// is linear. For an output that is not, they are merely another way to draw a gradient.
pub(super) fn cancelling_weights(case: &Case, step: u64, output: usize) -> Vec<f32> {
    let (graph, coefficients) = (case.spec.method().graph(), case.spec.coefficients(step));
    let inputs = graph.outputs.len() + 1;
    let slope = |input: usize| {
        let unit: Vec<f64> = (0..inputs).map(|i| f64::from(i == input)).collect();
        graph.evaluate(&coefficients, &unit).get(output).copied().unwrap_or(f64::NAN)
    };
    let others = (0..inputs).filter(|&input| input != 1);
    let weights: Vec<_> = others.map(|input| (-slope(input) / slope(1)) as f32).collect();
    if weights.iter().all(|weight| weight.is_finite()) { weights } else { vec![0.0; inputs - 1] }
}

/// The first buffer and position at which `held`, which a device generated for `step`, is not what
/// the case calls for. `case` has just the elements of `held`.
#[cfg(feature = "gpu")]
pub(super) fn first_stray(case: &Case, step: u64, held: &[&[f32]]) -> Option<(usize, usize)> {
    let mut others = held.to_vec();
    let mut due = vec![0.0; others.remove(1).len()];
    let is_fixed = |i: usize| {
        Element(mix32(traits_key(case), case.elements.start + i as u64)).kind() >= CANCELLING
    };
    (0..held.len()).find_map(|position| {
        match position {
            1 => gradients(case, step, &others, &mut due),
            _ if step == case.steps.start => start(case, position, &mut due),
            _ => return None,
        }
        let differs = |&i: &usize| due[i].to_bits() != held[position][i].to_bits();
        let stray = (0..due.len()).filter(differs).find(|&i| position != 1 || is_fixed(i));
        stray.map(|i| (position, i))
    })
}

/// The size past which a value is set back between steps.
pub(super) fn largest_value(is_square: bool) -> f32 {
    if is_square { LARGEST_VALUE * LARGEST_VALUE } else { LARGEST_VALUE }
}

/// Copies `found` to `held`, setting back what has grown too large. Returns whether any was.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn carry(found: &[f32], held: &mut [f32], is_square: bool) -> bool {
    let (limit, mut changed) = (largest_value(is_square), false);
    for (held, &found) in held.iter_mut().zip(found) {
        changed |= found.abs() > limit;
        *held = if found.abs() > limit { 1.0 } else { found };
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The buffer before a step of negative momentum, and that step's gradients.
    fn generate(elements: std::ops::Range<u64>) -> [Vec<f32>; 2] {
        let (spec, len) = ("momentum:lr=0.1,beta=-0.7".parse().unwrap(), elements.clone().count());
        let case = Case { spec, steps: 5..6, elements, seed: 1, limits: None };
        let [mut params, mut grads, mut buffer] = [(); 3].map(|()| vec![0.0; len]);
        start(&case, 0, &mut params);
        start(&case, 2, &mut buffer);
        gradients(&case, 5, &[&params, &buffer], &mut grads);
        [buffer, grads]
    }

    #[test]
    fn gradients_span_the_range_and_cancel() {
        let [buffer, grads] = generate(0..20_000);
        assert!(grads.contains(&0.0) && grads.contains(&1e17) && grads.contains(&-1e17));
        assert!(grads.iter().any(|g| g.is_subnormal()) && grads.iter().all(|g| g.abs() <= 1e17));
        for decade in -37..17 {
            assert!(grads.iter().any(|g| g.abs().log10().floor() == decade as f32), "1e{decade}");
        }
        let cancels = |(m, g): &(&f32, &f32)| (-0.7 * **m + **g).abs() < 1e-6 * g.abs();
        assert!(buffer.iter().zip(&grads).filter(cancels).count() > 1000);
    }

    #[test]
    fn values_follow_the_position_in_all_64_bits() {
        assert_eq!(generate(0..20_000)[1][9_000..], generate(9_000..20_000)[1]);
        assert_ne!(generate(0..100), generate(1 << 32..(1 << 32) + 100));
    }
}
