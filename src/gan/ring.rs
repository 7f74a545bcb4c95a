//! The data, eight Gaussians on a circle, and the score of samples against it.

use std::f64::consts::TAU;

/// The number of Gaussians.
pub const MODES: usize = 8;
/// The circle's radius.
pub const RADIUS: f64 = 2.0;
/// Each Gaussian's standard deviation.
pub const SIGMA: f64 = 0.05;
/// A sample this near to a centre is good. Of the true data, 98.9% is.
pub const REACH: f64 = 3.0 * SIGMA;

/// The centres, at the multiples of pi/4.
pub fn centres() -> [[f64; 2]; MODES] {
    std::array::from_fn(|mode| {
        let (sin, cos) = (mode as f64 * TAU / MODES as f64).sin_cos();
        [RADIUS * cos, RADIUS * sin]
    })
}

/// The mode for which each sample is good, if there is one.
pub fn modes(samples: &[[f32; 2]]) -> impl Iterator<Item = Option<usize>> {
    let centres = centres();
    samples.iter().map(move |&[x, y]| {
        let square = |[a, b]: &[f64; 2]| (f64::from(x) - a).powi(2) + (f64::from(y) - b).powi(2);
        centres.iter().position(|centre| square(centre) <= REACH * REACH)
    })
}

/// The number of modes for which at least 1% of the samples are good, and the share of samples
/// that are good. Read them together: a generator that collapses scores high on the second.
pub fn score(samples: &[[f32; 2]]) -> (usize, f64) {
    let mut counts = [0; MODES];
    modes(samples).flatten().for_each(|mode| counts[mode] += 1);
    let total = samples.len().max(1);
    let covered = counts.iter().filter(|&&count| 100 * count >= total).count();
    (covered, counts.iter().sum::<usize>() as f64 / total as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_needs_one_sample_in_a_hundred_within_three_sigma() {
        let mut samples = vec![[2.0, 0.149]; 100];
        samples.extend([[0.0, -2.0]; 2]);
        samples.push([-2.0, 0.0]);
        samples.extend([[0.0, 2.151]; 47]);
        samples.extend([[f32::NAN, 2.0]; 50]);
        assert_eq!(score(&samples), (2, 103.0 / 200.0));
    }
}
