//! The talks' eigenvalues under simultaneous play, for one eigenvalue of the game's Jacobian.
//!
//! The talks' eta and alpha are `step_size`, beta is `momentum`, and lambda is `eigenvalue`.

use super::{exponent, scale_complex};
use nalgebra::DMatrix;
use num_complex::Complex64;

/// Theorem 3's `[mu+, mu-]`: the roots of `z^2 - B z + beta`, with `B = 1 - eta lambda + beta`.
///
/// The slide has `B (1 ± sqrt(D)) / 2` with `D = 1 - 4 beta / B^2`, which divides by zero at
/// `B = 0`, overflows for large `B` and cancels in `mu-`. This form does none of those, and keeps
/// the slide's labels: `sqrt(D)` has a positive real part, or is `i sqrt(-D)` for negative `D`.
/// So `mu+` is never the smaller root. At `B = 0` it is the principal root of `-beta`.
///
/// ```
/// use unspiral::spectrum::momentum_roots;
///
/// // B = 0 here, where the printed formula has no value.
/// assert_eq!(momentum_roots(1.0, -0.25, 0.75.into()), [0.5.into(), (-0.5).into()]);
/// ```
pub fn momentum_roots(step_size: f64, momentum: f64, eigenvalue: Complex64) -> [Complex64; 2] {
    quadratic_roots(1.0 - step_size * eigenvalue + momentum, momentum.into())
}

/// Theorem 3's `[mu+, mu-]` to first order in the momentum. It needs `eta lambda != 1`.
pub fn momentum_taylor(step_size: f64, momentum: f64, eigenvalue: Complex64) -> [Complex64; 2] {
    let x = step_size * eigenvalue;
    [1.0 - x - momentum * x / (1.0 - x), momentum / (1.0 - x)]
}

/// The Jacobian of the slide's operator on `(x_t, x_{t-1})`, for a square `jacobian` J:
///
/// ```text
/// | I  0 |  - eta | J  0 |  + beta | I  -I |
/// | I  0 |        | 0  0 |         | 0   0 |
/// ```
pub fn augmented_jacobian(jacobian: &DMatrix<f64>, step_size: f64, momentum: f64) -> DMatrix<f64> {
    let identity = DMatrix::identity(jacobian.nrows(), jacobian.ncols());
    let blocks = |pattern: [f64; 4], block: &DMatrix<f64>| {
        DMatrix::from_row_slice(2, 2, &pattern).kronecker(block)
    };
    blocks([1.0, 0.0, 1.0, 0.0], &identity) - blocks([1.0, 0.0, 0.0, 0.0], jacobian) * step_size
        + blocks([1.0, -1.0, 0.0, 0.0], &identity) * momentum
}

/// The three eigenvalues of simultaneous complex momentum, largest first: the roots of
/// `(z - 1)(z - beta)(z - conj beta) + lambda z (Re(alpha) z - Re(alpha conj beta))`.
pub fn complex_momentum_roots(
    step_size: Complex64,
    momentum: Complex64,
    eigenvalue: Complex64,
) -> [Complex64; 3] {
    let (twice_real, square) = (2.0 * momentum.re, momentum.norm_sqr());
    let a = eigenvalue * step_size.re - 1.0 - twice_real;
    let b = square + twice_real - eigenvalue * (step_size * momentum.conj()).re;
    cubic_roots(a, b, (-square).into())
}

/// The roots of a monic polynomial of degree 1 to 3, from its other coefficients, the constant
/// term first. A quadratic's are labelled as in [`momentum_roots`]; a cubic's come largest first.
#[cfg(feature = "faer")]
pub(crate) fn small_roots(lower: &[Complex64]) -> Option<Vec<Complex64>> {
    match *lower {
        [constant] => Some(vec![-constant]),
        [product, linear] => Some(quadratic_roots(-linear, product).into()),
        [c, b, a] => Some(cubic_roots(a, b, c).into()),
        _ => None,
    }
}

/// The roots of `z^3 + a z^2 + b z + c`, largest first.
fn cubic_roots(a: Complex64, b: Complex64, c: Complex64) -> [Complex64; 3] {
    let first = largest_cubic_root(a, b, c);
    // Dividing out the largest root is stable from the constant term upwards.
    let product = divide(-c, first);
    let [second, third] = quadratic_roots(divide(b - product, first), product);
    let mut roots = [first, second, third];
    roots.sort_by(|a, b| b.norm().total_cmp(&a.norm()));
    roots
}

/// The roots of `z^2 - sum z + product`, labelled as in [`momentum_roots`].
fn quadratic_roots(sum: Complex64, product: Complex64) -> [Complex64; 2] {
    let shift = exponent(sum.norm().max(product.norm().sqrt()));
    let b = scale_complex(sum, -shift);
    let root = principal_root(b * b - 4.0 * scale_complex(product, -2 * shift));
    // root / b is the slide's sqrt(D), and this product points the same way.
    let direction = root * scale_complex(sum, -exponent(sum.norm())).conj();
    let wrong_branch = direction.re < 0.0 || (direction.re == 0.0 && direction.im < 0.0);
    let plus = scale_complex(if wrong_branch { b - root } else { b + root }, shift - 1);
    [plus, divide(product, plus)]
}

/// Both parts are accurate, which the polar form's are not near the cut, and the sign of a zero
/// imaginary part does not choose the branch.
fn principal_root(z: Complex64) -> Complex64 {
    let large = ((z.norm() + z.re.abs()) / 2.0).sqrt();
    let small = if large == 0.0 { 0.0 } else { z.im.abs() / (2.0 * large) };
    let (re, im) = if z.re >= 0.0 { (large, small) } else { (small, large) };
    Complex64::new(re, if z.im < 0.0 { -im } else { im })
}

/// A quotient by the largest root, which is zero only when the numerator is zero too.
fn divide(numerator: Complex64, root: Complex64) -> Complex64 {
    if root == Complex64::ZERO {
        return root;
    }
    let shift = exponent(root.norm());
    scale_complex(numerator / scale_complex(root, -shift), -shift)
}

/// The largest root of `z^3 + a z^2 + b z + c`, the one that Cardano's formula does not cancel in.
fn largest_cubic_root(a: Complex64, b: Complex64, c: Complex64) -> Complex64 {
    let shift = exponent(a.norm().max(b.norm().sqrt()).max(c.norm().cbrt()));
    let [a, b, c] = [(a, 1), (b, 2), (c, 3)].map(|(x, power)| scale_complex(x, -power * shift));
    let (p, q) = (b - a * a / 3.0, 2.0 * a * a * a / 27.0 - a * b / 3.0 + c);
    let u = quadratic_roots(-q, -p * p * p / 27.0)[0].cbrt();
    let candidates = [0.0, 1.0, -1.0].map(|turns| {
        let u = u * Complex64::cis(turns * std::f64::consts::TAU / 3.0);
        u - divide(p / 3.0, u) - a / 3.0
    });
    let larger = |x: Complex64, y: Complex64| if y.norm() > x.norm() { y } else { x };
    scale_complex(larger(larger(candidates[0], candidates[1]), candidates[2]), shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn c(re: f64, im: f64) -> Complex64 {
        Complex64::new(re, im)
    }

    #[test]
    fn the_labels_by_hand() {
        for (momentum, x, roots) in [
            (-0.375, c(-0.625, 0.0), [c(1.5, 0.0), c(-0.25, 0.0)]),
            (-0.375, c(1.875, 0.0), [c(-1.5, 0.0), c(0.25, 0.0)]),
            (1.0, c(-0.25, -1.75), [c(2.0, 2.0), c(0.25, -0.25)]),
            (0.0, c(1.0, 0.0), [c(0.0, 0.0); 2]),
            // Delta is negative in these, so the footnote decides.
            (1.25, c(1.25, 0.0), [c(0.5, 1.0), c(0.5, -1.0)]),
            (1.25, c(3.25, 0.0), [c(-0.5, -1.0), c(-0.5, 1.0)]),
            (-1.25, c(-0.25, -1.0), [c(-1.0, 0.5), c(1.0, 0.5)]),
            (-1.25, c(-0.25, 1.0), [c(1.0, -0.5), c(-1.0, -0.5)]),
            (0.25, c(1.25, 0.0), [c(0.0, 0.5), c(0.0, -0.5)]),
        ] {
            assert_eq!(momentum_roots(0.5, momentum, 2.0 * x), roots, "beta {momentum}, x {x}");
        }
    }

    #[test]
    fn nothing_overflows_underflows_or_cancels() {
        let (huge, tiny) = (2.0_f64.powi(900), 2.0_f64.powi(-900));
        assert_eq!(momentum_roots(1.0, 0.5, c(0.0, huge)), [c(1.5, -huge), c(0.0, 0.5 * tiny)]);
        assert_eq!(momentum_roots(1.0, tiny, c(0.5, 0.0)), [c(0.5, 0.0), c(2.0 * tiny, 0.0)]);
        assert_eq!(momentum_roots(1.0, 0.0, c(huge, 0.0)), [c(-huge, 0.0), c(0.0, 0.0)]);
        assert_eq!(momentum_roots(1.0, 1.0, c(2.0, tiny))[0], c(0.0, -1.0));
        let [plus, minus] = momentum_roots(1.0, -f64::MAX, c(-f64::MAX, 0.0));
        assert!(plus.re > 1e154 && minus.re < -1e154 && plus.is_finite());
        let largest = complex_momentum_roots(c(1.0, 0.0), c(0.5, 0.5), c(huge, 0.0))[0];
        assert!((largest / huge + 1.0).norm() <= 4.0 * f64::EPSILON);
    }

    #[test]
    fn the_taylor_terms_and_the_operator_by_hand() {
        assert_eq!(momentum_taylor(0.25, 0.125, c(3.0, 0.0)), [c(-0.125, 0.0), c(0.5, 0.0)]);
        let operator = augmented_jacobian(&DMatrix::from_element(1, 1, 3.0), 0.25, 0.125);
        assert_eq!(operator, DMatrix::from_row_slice(2, 2, &[0.375, -0.125, 1.0, 0.0]));
    }

    /// The roots must give back each coefficient, to 32 roundings of its terms.
    #[test]
    fn the_cubics_roots_have_its_coefficients() {
        let mut random = crate::random::Sequence::new(0, 0);
        for case in 0..5000 {
            let mut draw = |size: f64| c(random.uniform(-size, size), random.uniform(-size, size));
            let (lr, beta, lambda) = (draw(1.0), draw(1.0), draw([1e-9, 3.0, 1e9][case % 3]));
            let [x, y, z] = complex_momentum_roots(lr, beta, lambda);
            let second = beta.norm_sqr() + 2.0 * beta.re - lambda * (lr * beta.conj()).re;
            for (terms, coefficient) in [
                ([x, y, z], 1.0 + 2.0 * beta.re - lambda * lr.re),
                ([x * y, x * z, y * z], second),
                ([x * y * z, c(0.0, 0.0), c(0.0, 0.0)], beta.norm_sqr().into()),
            ] {
                let size: f64 = terms.iter().map(|term| term.norm()).sum();
                let error = (terms.iter().sum::<Complex64>() - coefficient).norm();
                assert!(error <= 32.0 * f64::EPSILON * size, "{lr}, {beta}, {lambda}");
            }
            assert!(x.norm() >= y.norm() && y.norm() >= z.norm());
        }
    }
}
