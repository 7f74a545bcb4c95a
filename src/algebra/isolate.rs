//! The roots of an exact polynomial, each in a disc, as accurate at a multiple root as at a simple
//! one: the polynomial is evaluated exactly, so only the corrections are rounded.

use super::{Dyadic, Ring, Univariate, dot};
use crate::scalar::{exponent, largest, scale};
use num_complex::Complex64;

/// Each disc shrinks to this share of the largest root.
const ACCURACY: f64 = 1e-13;
/// A disc that touches the unit circle shrinks further, down to this. Below it the root is most
/// likely on the circle, which no disc can show.
const SMALLEST: f64 = 1e-45;
/// A k-fold root is approached by a factor (k - 1) / (k + 1) each time, so this takes a 32-fold one
/// to the accuracy above.
const MOST_ITERATIONS: usize = 600;

/// An approximate root. Together the discs of radius `error` hold every root, and a group of discs
/// that is apart from the others holds as many as it has members.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    /// The centre of its disc, rounded.
    pub value: Complex64,
    /// The centre's modulus less 1, which keeps its digits where the modulus itself would read 1.
    pub excess: f64,
    /// The radius of its disc, with the rounding of `excess`. It is infinite where nothing is known.
    pub error: f64,
}

impl Root {
    /// A root within `error` of `value`.
    pub fn near(value: Complex64, error: f64) -> Self {
        let modulus = value.norm();
        Self { value, excess: modulus - 1.0, error: error + 2.0 * f64::EPSILON * modulus.max(1.0) }
    }

    /// Bounds on the largest modulus less 1. Discs that overlap may trade their roots, so only a
    /// whole chain of them vouches for a lower bound.
    pub fn enclose(roots: &[Self]) -> [f64; 2] {
        let mut spans: Vec<_> =
            roots.iter().map(|root| [root.excess - root.error, root.excess + root.error]).collect();
        if spans.iter().flatten().any(|end| end.is_nan()) {
            return [-1.0, f64::INFINITY];
        }
        spans.sort_by(|a, b| b[1].total_cmp(&a[1]));
        let [first, high] = spans.first().copied().unwrap_or([-1.0; 2]);
        let chained =
            |low: f64, span: &[f64; 2]| if span[1] >= low { low.min(span[0]) } else { low };
        [spans.iter().fold(first, chained).max(-1.0), high]
    }
}

type Exact = [Dyadic; 2];

/// A complex number as a float of modulus near 1, and a power of two.
fn split(value: &Exact) -> (Complex64, i64) {
    let order = value.iter().filter_map(Dyadic::order).max().unwrap_or(0);
    (rounded(value, -order), order)
}

fn rounded(value: &Exact, exponent: i64) -> Complex64 {
    Complex64::new(value[0].to_float(exponent), value[1].to_float(exponent))
}

/// `value` cut to 50 bits of its modulus, so that a tiny part does not lengthen every product.
fn shortened(value: Complex64) -> Exact {
    let unit = exponent(value.l1_norm()) - 50;
    [value.re, value.im].map(|x| Dyadic::from_float(scale(x, -unit).round()).scaled(unit.into()))
}

/// The roots of a monic `polynomial` by the Ehrlich-Aberth iteration, which starts from `guesses`
/// if there is one for each root. The discs have n times the Weierstrass correction as their
/// radius, and are the Gershgorin discs of a matrix with this characteristic polynomial.
pub fn isolate(polynomial: &Univariate, guesses: &[Complex64]) -> Vec<Root> {
    let (a, n) = (polynomial.coefficients(), polynomial.degree());
    // In units of 2^unit the largest root is between 1 / 4n and 2.
    let bound = |k: usize| Some(a[n - k].order()?.div_euclid(k as i64) + 1);
    let unit = (1..=n).filter_map(bound).max().unwrap_or(0);
    let a: Vec<Exact> =
        (0..n).map(|k| [a[k].scaled(-unit * (n - k) as i64), Dyadic::default()]).collect();
    let scaled = |x: f64, by: i64| scale(x, by.clamp(-2000, 2000) as i32);
    let start = |i: usize| {
        let guess =
            guesses.get(i).map(|z| Complex64::new(scaled(z.re, -unit), scaled(z.im, -unit)));
        // The offset parts equal guesses, and takes real ones off the axis that would trap them.
        let offset = Complex64::cis(2.4 * i as f64 + 0.7);
        shortened(guess.filter(|z| z.norm() <= 4.0).map_or(offset * 0.5, |z| z + offset * 1e-7))
    };
    let mut points: Vec<Exact> = (0..n).map(start).collect();
    let mut values: Vec<_> = points.iter().map(|point| evaluate(&a, point)).collect();
    let gaps = |points: &[Exact], i: usize| -> Vec<Complex64> {
        let gap =
            |j: usize| rounded(&[0, 1].map(|part| points[i][part].minus(&points[j][part])), 0);
        (0..n).filter(|&j| j != i).map(gap).collect()
    };

    let mut roots = Vec::new();
    for _ in 0..MOST_ITERATIONS {
        let root = |i: usize| {
            let apart: f64 = gaps(&points, i).iter().map(|gap| gap.norm().log2()).sum();
            // The logarithms are good to far better than the hundredth that is added.
            let error = 1.01 * n as f64 * (values[i].0 - apart + unit as f64).exp2();
            let (point, value) = (&points[i], rounded(&points[i], unit));
            let square = dot(point, point).scaled(2 * unit).minus(&Dyadic::integer(1));
            let excess = match value.norm() {
                modulus if modulus < 2.0 => square.to_float(0) / (modulus + 1.0),
                modulus => modulus - 1.0,
            };
            Root {
                value,
                excess,
                error: error + 8.0 * f64::EPSILON * excess.abs() + f64::MIN_POSITIVE,
            }
        };
        roots = (0..n).map(root).collect();
        let accuracy = ACCURACY * largest(roots.iter().map(|root| root.value.norm())).max(0.125);
        let is_done = |root: &Root| root.error <= accuracy.min(root.excess.abs() / 64.0 + SMALLEST);
        if roots.iter().all(is_done) {
            break;
        }
        for i in (0..n).filter(|&i| !is_done(&roots[i])) {
            let pull: Complex64 = gaps(&points, i).iter().map(|gap| gap.inv()).sum();
            let step = values[i].1 / (1.0 - values[i].1 * pull);
            if step.is_finite() {
                points[i].add_product(&shortened(step), &Ring::integer(-1));
                values[i] = evaluate(&a, &points[i]);
            }
        }
    }
    roots
}

/// The base 2 logarithm of the polynomial's modulus at `point`, and Newton's correction there.
/// `lower` holds every coefficient but the leading 1.
fn evaluate(lower: &[Exact], point: &Exact) -> (f64, Complex64) {
    let (mut value, mut slope) = (Exact::integer(1), Exact::integer(0));
    for coefficient in lower.iter().rev() {
        let (mut next_value, mut next_slope) = (coefficient.clone(), value.clone());
        next_value.add_product(point, &value);
        next_slope.add_product(point, &slope);
        (value, slope) = (next_value, next_slope);
    }
    let ((value, value_order), (slope, slope_order)) = (split(&value), split(&slope));
    let correction = value / slope * ((value_order - slope_order) as f64).exp2();
    (value.norm().log2() + value_order as f64, correction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiple_and_far_apart_roots_are_enclosed_tightly() {
        for (roots, radius) in [
            (&[0.3; 8][..], 0.3),
            (&[0.9, 0.9, 0.9, -0.9, 1e-200], 0.9),
            (&[-1e250, 1.5, 1e-250], 1e250),
        ] {
            let [low, high] = Root::enclose(&isolate(&Univariate::with_roots(roots), &[]));
            assert!(low <= radius - 1.0 && radius - 1.0 <= high, "{roots:?}");
            assert!(high - low <= 2.0 * roots.len() as f64 * ACCURACY * radius, "{roots:?}");
        }
    }

    #[test]
    fn the_side_of_the_circle_is_found_where_a_float_reads_one() {
        // (z - 1)^2 + 2^-100 has the modulus sqrt(1 + 2^-100).
        let mut polynomial = Univariate::with_roots(&[1.0, 1.0]);
        let lift = Univariate::new(vec![Dyadic::integer(1).scaled(-100)]);
        polynomial.add_product(&lift, &Ring::integer(1));
        let [low, high] = Root::enclose(&isolate(&polynomial, &[1.0.into(); 2]));
        assert!(0.0 < low && low <= scale(1.0, -101) && scale(1.0, -101) <= high);
    }

    #[test]
    fn only_a_whole_chain_of_discs_gives_a_lower_bound() {
        let root = |excess, error| Root { value: Complex64::ZERO, excess, error };
        assert_eq!(Root::enclose(&[root(0.5, 0.25), root(-0.5, 0.25)]), [0.25, 0.75]);
        assert_eq!(Root::enclose(&[root(0.5, 0.25), root(0.0, 0.25)]), [-0.25, 0.75]);
        assert_eq!(Root::enclose(&[root(-0.5, f64::NAN)]), [-1.0, f64::INFINITY]);
    }
}
