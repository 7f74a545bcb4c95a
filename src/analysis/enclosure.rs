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

/// No further attempt is made to shrink an enclosure of this width.
const NARROW: f64 = 1e-8;

/// A bound on the relative error of `operations` roundings, twice the usual one to first order.
/// The second half covers the higher orders and the rounding of the bounds themselves.
fn gamma(operations: usize) -> f64 {
    (operations + 4) as f64 * f64::EPSILON
}

/// The eigenvalues of a round of `block` with the best discs that are found, or with none.
pub(super) fn enclose(block: &Block, rules: &Rules) -> Result<Finding> {
    let matrix = block.matrix(&rules.floats, &rules.moves)?;
    let attempt = |nearby: &DMatrix<f64>, is_careful| {
        let (values, vectors) = eigenvectors(nearby, is_careful)?;
        discs(block, rules, &matrix, &values, vectors)
    };
    let finding = |roots| Finding::new(roots, Evidence::Enclosure);
    let width = |finding: &Finding| finding.bounds()[1] - finding.bounds()[0];
    let mut decisive = None;
    for is_careful in [false, true] {
        match attempt(&matrix, is_careful).map(finding) {
            Some(found) if width(&found) <= NARROW * (1.0 + found.excess()).max(1.0) => {
                return Ok(found);
            }
            found => decisive = found.filter(|found| found.verdict.is_some()).or(decisive),
        }
    }
    if let Some(found) = decisive {
        return Ok(found);
    }
    // A defective eigenvalue has too few vectors, but those of a matrix nearby will do. Each disc
    // is then widened about the nearest of the matrix's own values, which are the better ones.
    let (estimate, mut random) = (block.estimate(rules)?, Sequence::new(0, 0));
    let recentred = |disc: Root| {
        let distance = |root: &&Root| (root.value - disc.value).norm();
        let own = estimate.roots.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        own.map_or(disc, |own| {
            Root::near(own.value, (disc.error + distance(&own)) * (1.0 + gamma(0)))
        })
    };
    let nearby = matrix.map(|entry| entry + 1e-13 * random.uniform(-1.0, 1.0));
    let found =
        attempt(&nearby, true).map(|discs| finding(discs.into_iter().map(recentred).collect()));
    Ok(found.filter(|found| found.verdict.is_some() || width(found) <= NARROW).unwrap_or(estimate))
}

/// The discs about `values`, if `vectors` can be shown to be independent.
fn discs(
    block: &Block,
    rules: &Rules,
    matrix: &DMatrix<f64>,
    values: &[Complex64],
    mut vectors: DMatrix<Complex64>,
) -> Option<Vec<Root>> {
    let n = values.len();
    vectors.column_iter_mut().for_each(|mut vector| _ = vector.normalize_mut());
    let inverse = large::inverse(&vectors);
    let stretched = DMatrix::from_fn(n, n, |i, j| vectors[(i, j)] * values[j]);
    let residual = large::product(&matrix.map(Complex64::from), &vectors) - &stretched;

    // Row sums suffice, so each bound on a matrix is only applied to a vector. A part of a complex
    // product of n terms is a real one of 2n, and |re| + |im| bounds the terms of both parts.
    let sizes = |matrix: &DMatrix<Complex64>| matrix.map(|entry| entry.l1_norm() + UNDERFLOW);
    let sums = |matrix: &DMatrix<Complex64>| sizes(matrix).column_sum();
    let (vector_sums, inverse_sizes, rounding) = (sums(&vectors), sizes(&inverse), gamma(2 * n));
    let residual_error = (matrix.abs() * &vector_sums + sums(&residual)) * rounding
        + sums(&stretched) * gamma(2)
        + matrix_error(block, rules, &vector_sums);
    let first_order = sums(&large::product(&inverse, &residual)) + &inverse_sizes * residual_error;
    let defect = sums(&(DMatrix::identity(n, n) - large::product(&inverse, &vectors)))
        + &inverse_sizes * &vector_sums * rounding;
    let is_finite = first_order.iter().chain(&defect).all(|bound| bound.is_finite());
    (is_finite && defect.max() <= 0.5).then_some(())?;
    // With W for the computed inverse, E = W (A V - V D) + (I - W V) E.
    let rows = &first_order + &defect * (first_order.max() / (1.0 - defect.max()));
    let disc = |(&value, row): (&Complex64, &f64)| Root::near(value, row * (1.0 + gamma(4 * n)));
    Some(values.iter().zip(&rows).map(disc).collect())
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
            let (values, vectors) = eigenvectors(&matrix, false).unwrap();
            let shrunk: Vec<_> = values.iter().map(|value| value * 0.999).collect();
            let wrong = discs(&block, &rules, &matrix, &shrunk, vectors.clone()).unwrap();
            assert!(holds(Root::enclose(&wrong), truth), "seed {seed}");
            let parallel = DMatrix::from_fn(7, 7, |i, _| vectors[(i, 0)]);
            assert!(discs(&block, &rules, &matrix, &values, parallel).is_none());
        }
    }
}
