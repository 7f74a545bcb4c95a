//! Rigorous discs about the eigenvalues of one round, in floating point.
//!
//! Let A be the exact matrix of a round, V computed eigenvectors and D the computed eigenvalues.
//! Then `V^-1 A V = D + E` with `E = V^-1 (A V - V D)`, and Gershgorin's theorem puts the true
//! eigenvalues in discs about D whose radii are the row sums of `|E|`. Nothing is assumed of V and
//! D: bad ones only give large discs.

use super::block::{Block, Finding};
use super::scheme::{Rules, converted};
use super::verdict::Evidence;
use crate::algebra::Root;
use crate::dynamics::Move;
use crate::error::Result;
use crate::random::Sequence;
use crate::spectrum::{eigenvectors, large};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;

/// Covers whatever underflows, which no relative bound does.
const UNDERFLOW: f64 = 1e-200;

/// A bound on the relative error of `operations` roundings, twice the usual one to first order.
/// The second half covers the higher orders and the rounding of the bounds themselves.
fn gamma(operations: usize) -> f64 {
    (operations + 4) as f64 * f64::EPSILON
}

/// The eigenvalues of a round of `block` with the best discs that are found, or with none.
pub(super) fn enclose(block: &Block, rules: &Rules) -> Result<Finding> {
    let matrix = block.matrix(&rules.floats, &rules.moves)?;
    // At a repeated eigenvalue the solver's vectors can be parallel. Those of a matrix nearby are not.
    let mut random = Sequence::new(0, 0);
    let attempts = [0.0, 1e-14, 1e-11].into_iter().filter_map(|nudge| {
        let nearby = matrix.map(|entry| entry + nudge * random.uniform(-1.0, 1.0));
        let (values, vectors) = eigenvectors(&nearby)?;
        Some(Finding::new(discs(block, rules, &matrix, &values, vectors)?, Evidence::Enclosure))
    });
    let width = |finding: &Finding| finding.bounds()[1] - finding.bounds()[0];
    let mut best: Option<Finding> = None;
    for (attempt, finding) in attempts.enumerate() {
        let rank = |finding: &Finding| (finding.verdict.is_none(), width(finding));
        let kept = best.take().filter(|best| rank(best) <= rank(&finding)).unwrap_or(finding);
        // A further nudge cannot help discs that are already as small as it would make them.
        let is_final = width(&kept) <= 1e-8 || (attempt > 0 && kept.verdict.is_some());
        best = Some(kept);
        if is_final {
            break;
        }
    }
    match best {
        Some(best) if width(&best) <= 1e-8 || best.verdict.is_some() => Ok(best),
        _ => block.estimate(rules),
    }
}

/// The discs about `values`, if `vectors` can be shown to be independent.
fn discs(
    block: &Block,
    rules: &Rules,
    matrix: &DMatrix<f64>,
    values: &[Complex64],
    mut vectors: DMatrix<f64>,
) -> Option<Vec<Root>> {
    let n = values.len();
    // D is real: a conjugate pair a ± i b is the block [[a, b], [-b, a]].
    let (mut diagonal, mut groups, mut start) = (DMatrix::zeros(n, n), Vec::new(), 0);
    while let Some(&value) = values.get(start) {
        let len = if value.im == 0.0 { 1 } else { 2 };
        (start + len <= n).then_some(())?;
        let pair = [[value.re, value.im], [-value.im, value.re]];
        diagonal.view_mut((start, start), (len, len)).copy_from(&DMatrix::from_fn(
            len,
            len,
            |i, j| pair[i][j],
        ));
        let length = vectors.columns(start, len).norm();
        vectors.columns_mut(start, len).unscale_mut(length);
        groups.push((start, len, value));
        start += len;
    }
    let inverse = large::inverse(&vectors);
    let residual = large::product(matrix, &vectors) - large::product(&vectors, &diagonal);

    // Row sums suffice, so each bound on a matrix is only applied to a vector.
    let sums = |matrix: &DMatrix<f64>| matrix.abs().column_sum();
    let (vector_sums, inverse_size) = (sums(&vectors), inverse.abs());
    let residual_error = matrix.abs() * &vector_sums * gamma(n)
        + vectors.abs() * sums(&diagonal) * gamma(2)
        + sums(&residual) * gamma(n)
        + matrix_error(block, rules, &vector_sums);
    let first_order = sums(&large::product(&inverse, &residual)) + &inverse_size * residual_error;
    let defect = sums(&(DMatrix::identity(n, n) - large::product(&inverse, &vectors)))
        + &inverse_size * &vector_sums * gamma(n);
    let is_finite = first_order.iter().chain(&defect).all(|bound| bound.is_finite());
    (is_finite && defect.max() <= 0.5).then_some(())?;
    // With W for the computed inverse, E = W (A V - V D) + (I - W V) E.
    let rows = &first_order + &defect * (first_order.max() / (1.0 - defect.max()));

    // The unitary change of basis that makes a pair's block diagonal mixes its two rows.
    let disc = |&(start, len, value): &(usize, usize, Complex64)| {
        let radius = rows.rows(start, len).sum() * (1.0 + gamma(4 * n)) + UNDERFLOW;
        [value, value.conj()].into_iter().take(len).map(move |value| Root::near(value, radius))
    };
    Some(groups.iter().flat_map(disc).collect())
}

/// A bound on `|A - rounded A| * vector`.
///
/// Each entry of A is a sum of products of weights and entries of the Jacobian, and each of those
/// terms meets at most `depth` roundings. The same round with every sign dropped sums their sizes.
fn matrix_error(block: &Block, rules: &Rules, vector: &DVector<f64>) -> DVector<f64> {
    let buffers = rules.floats.iter().map(Vec::len).max().unwrap_or(0);
    let roundings = |action: &Move| match action {
        Move::Gradient(_) => block.owners.len(),
        _ => buffers + 4,
    };
    let depth = rules.moves.iter().map(roundings).sum();
    let size = |value: &f64| value.abs() + UNDERFLOW;
    let weights: Vec<_> = rules.floats.iter().map(|own| converted(own, size)).collect();
    let jacobian: Vec<_> = block.jacobian.iter().map(size).collect();
    let terms =
        block.play(&jacobian, &weights, &rules.moves).round(vector.iter().map(size).collect());
    (DVector::from_vec(terms) * gamma(depth)).add_scalar(UNDERFLOW)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::{Scheme, exact};
    use crate::dynamics::Order;

    fn case(seed: u64) -> (Block, Rules) {
        let mut random = Sequence::new(seed, 0);
        let jacobian = DMatrix::from_fn(3, 3, |_, _| random.uniform(-1.0, 1.0));
        let specs = ["complex-momentum:lr=0.3,beta=0.6+0.3i", "momentum:lr=0.2,beta=-0.4"];
        let scheme =
            Scheme::new(specs.map(|spec| spec.parse().unwrap()), Order::Alternating(vec![2, 1]));
        (Block { jacobian, owners: vec![0, 1, 1] }, Rules::new(&scheme, 2).unwrap())
    }

    fn holds(outer: [f64; 2], inner: [f64; 2]) -> bool {
        outer[0] <= inner[1] && inner[0] <= outer[1]
    }

    #[test]
    fn the_discs_hold_the_exact_radius_however_bad_the_solver() {
        for seed in 0..40 {
            let (block, rules) = case(seed);
            let truth = exact::decide(&block, &rules, &[], f64::INFINITY).unwrap().bounds();
            let found = enclose(&block, &rules).unwrap().bounds();
            assert!(holds(found, truth) && found[1] - found[0] < 1e-10, "seed {seed}");

            let matrix = block.matrix(&rules.floats, &rules.moves).unwrap();
            let (values, vectors) = eigenvectors(&matrix).unwrap();
            let shrunk: Vec<_> = values.iter().map(|value| value * 0.999).collect();
            let wrong = discs(&block, &rules, &matrix, &shrunk, vectors.clone()).unwrap();
            assert!(holds(Root::enclose(&wrong), truth), "seed {seed}");
            let parallel = DMatrix::from_fn(7, 7, |i, _| vectors[(i, 0)]);
            assert!(discs(&block, &rules, &matrix, &values, parallel).is_none());
        }
    }
}
