//! Guessing the value of one key from what a shader did. The bounds then judge each guess.

use super::bench::{Bench, Observation};
use super::reading::Reading;
use crate::program::Key;
use crate::rules::round_to_digits;
use num_complex::Complex64;

/// Elements of each case that are fitted.
const ELEMENTS: usize = 96;
const ROUNDS: usize = 40;

/// Values for `key`, the roundest first.
pub(super) fn candidates(
    bench: &Bench,
    samples: &[Observation],
    reading: &Reading,
    key: &Key,
) -> Vec<Complex64> {
    let samples = &samples[..samples.len().min(4)];
    // Each result is weighed by its interval under the declared keys.
    let weights = samples.iter().map(|Observation { case, table, .. }| {
        reading.intervals(case.at.step, table, case.at.len.min(ELEMENTS), bench.forming)
    });
    let weights: Vec<_> = weights.collect();
    let residuals = |value: Complex64| {
        let mut reading = reading.clone();
        reading.model.spec = reading.model.spec.with(key.name, value).ok()?;
        let mut all = Vec::new();
        for (sample, weights) in samples.iter().zip(&weights) {
            let centres = reading.centres(sample.case.at.step);
            for index in 0..weights[0].len() {
                let centres = centres(&sample.table, index);
                for (buffer, values) in
                    sample.outcome.results.iter().filter(|(buffer, _)| bench.is_live[*buffer])
                {
                    let residual = (centres[buffer.saturating_sub(1)] - f64::from(values[index]))
                        / weights[*buffer][index][1];
                    all.push(if residual.is_finite() { residual } else { 0.0 });
                }
            }
        }
        Some(all)
    };
    let Some(mut value) = reading.model.spec.get(key.name) else { return Vec::new() };
    // Gauss-Newton on one part at a time. A step that leaves the key's range is halved.
    let parts =
        [Complex64::ONE, Complex64::I].into_iter().take(1 + usize::from(key.domain.is_complex()));
    for part in parts.cycle().take(ROUNDS) {
        let nudge = part * 1e-7 * if value.norm() == 0.0 { 1e-3 } else { value.norm() };
        let Some((here, there)) = residuals(value).zip(residuals(value + nudge)) else { break };
        // A result that is far off says as much as any other, and no more.
        let sum = |term: fn(f64, f64) -> f64| {
            here.iter().zip(&there).map(|(&a, &b)| term(a, b - a) / (1.0 + a.abs())).sum::<f64>()
        };
        let step = nudge * -sum(|residual, slope| residual * slope) / sum(|_, slope| slope * slope);
        let mut tries = (0..8).map(|halvings| value + step / f64::from(1 << halvings));
        let Some(next) = tries.find(|&next| key.domain.objection(next).is_none()) else { break };
        value = next;
    }
    let round = |digits| {
        let part = |part: f64| {
            if part.abs() < 1e-6 * value.norm() { 0.0 } else { round_to_digits(part, digits) }
        };
        Complex64::new(part(value.re), part(value.im))
    };
    let mut values: Vec<_> = std::iter::once(Complex64::ZERO).chain((1..=9).map(round)).collect();
    values.dedup();
    values
}
