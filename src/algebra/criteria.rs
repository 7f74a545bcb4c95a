//! Conditions on a polynomial's coefficients under which all its roots lie strictly inside the
//! unit circle. The polynomial is in `z`, and its leading coefficient is 1.

use super::reals::times;
use super::{Polynomial, Ring, determinant, dot};
use crate::error::{Error, Result};

/// The Schur-Cohn determinants: every root is inside exactly when all are positive. The symbol `i`
/// is the imaginary unit, and all others are real.
///
/// # Errors
/// [`Error::Undecided`] if they are too large to expand.
pub fn schur_cohn(polynomial: &Polynomial) -> Result<Vec<Polynomial>> {
    let (mut a, mut determinants) =
        (polynomial.reduce().coefficients("z"), Vec::<Polynomial>::new());
    while a.len() > 1 && !determinants.last().is_some_and(Polynomial::is_zero) {
        // By Rouche's theorem, if the leading coefficient outweighs the constant one, then this
        // combination of p and its reflection has one root fewer inside, and one degree less.
        let n = a.len() - 1;
        let next = (1..=n).map(|k| {
            let value =
                (times(&a[n].conjugate(), &a[k])? - times(&a[0], &a[n - k].conjugate())?).reduce();
            // The determinant before last always divides it, and is positive where it matters.
            match determinants.iter().rev().nth(1) {
                Some(earlier) => {
                    value.divide(earlier).ok_or_else(|| Error::Undecided("an inexact step".into()))
                }
                None => Ok(value),
            }
        });
        a = next.collect::<Result<_>>()?;
        determinants.push(a[n - 1].clone());
    }
    Ok(determinants)
}

/// Jury's conditions, for real coefficients: every root is inside exactly when all are positive.
/// They are factors of the Schur-Cohn determinants, and much shorter.
pub fn jury(polynomial: &Polynomial) -> Vec<Polynomial> {
    jury_conditions(&polynomial.coefficients("z"))
}

/// [`jury`] for coefficients from the constant term up, of which the last is positive.
pub fn jury_conditions<T: Ring>(a: &[T]) -> Vec<T> {
    let n = a.len().saturating_sub(1);
    let inner = |size: usize, sign: i64| -> Vec<Vec<T>> {
        let entry = |i: usize, j: usize| {
            let mut toeplitz = j.checked_sub(i).map_or(T::integer(0), |k| a[n - k].clone());
            if let Some(k) = (i + j + 1).checked_sub(size) {
                toeplitz.add_product(&a[k], &T::integer(sign));
            }
            toeplitz
        };
        (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect()
    };
    let sizes = (1 + n % 2..n).step_by(2);
    let inners = sizes.flat_map(|size| [-1, 1].map(|sign| determinant(&inner(size, sign))));
    let at = |z: i64| dot(a.iter().rev(), [T::integer(1), T::integer(z)].iter().cycle());
    [at(1), at(-1)].into_iter().chain(inners).collect()
}
