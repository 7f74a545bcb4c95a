//! A check of an eigensolver's answer that does not rely on the solver. faer discards the status
//! of its iteration, and nalgebra can give NaN for a nearly double eigenvalue.

use nalgebra::DMatrix;
use num_complex::Complex64;
use rayon::prelude::*;

/// Whether `values` can be the spectrum of a matrix within `distance` of `matrix`.
///
/// Each value must make `matrix - value` that close to singular. Their sum and the sum of their
/// squares must match the traces too, which catches a value that stands in for another.
pub(super) fn confirms(matrix: &DMatrix<f64>, values: &[Complex64], distance: f64) -> bool {
    let n = matrix.nrows();
    if !matches_traces(matrix, values, distance) {
        return false;
    }
    // Column-major storage of the transpose gives the Hessenberg form's rows.
    let rows = matrix.clone().hessenberg().unpack_h().transpose();
    // A real matrix treats a value and its conjugate alike.
    let twin = |z: &&Complex64| z.im < 0.0 && values.contains(&z.conj());
    let own: Vec<_> = values.iter().filter(|z| !twin(z)).collect();
    own.par_iter()
        .with_min_len(64)
        .map_init(
            || vec![Complex64::ZERO; n * n],
            |work, &&value| is_nearly_singular(rows.as_slice(), n, value, distance, work),
        )
        .all(|near| near)
}

/// The quick half of [`confirms`]: the count of the values, their sum and that of their squares.
pub(super) fn matches_traces(matrix: &DMatrix<f64>, values: &[Complex64], distance: f64) -> bool {
    let n = matrix.nrows() as f64;
    // |trace(E)| <= n |E| and |trace(A E)| <= sqrt(n) |A|_F |E|, for the spectral norm of E.
    let first = values.iter().sum::<Complex64>() - matrix.trace();
    let second = values.iter().map(|z| z * z).sum::<Complex64>() - matrix.tr_dot(matrix);
    values.len() == matrix.nrows()
        && first.norm() <= n * distance
        && second.norm() <= 3.0 * n.sqrt() * matrix.norm() * distance
}

/// Whether the smallest singular value of `hessenberg - shift` is shown to be at most `distance`.
fn is_nearly_singular(
    hessenberg: &[f64],
    n: usize,
    shift: Complex64,
    distance: f64,
    r: &mut [Complex64],
) -> bool {
    for (i, (row, source)) in r.chunks_mut(n).zip(hessenberg.chunks(n)).enumerate() {
        let from = i.saturating_sub(1);
        row[from..].iter_mut().zip(&source[from..]).for_each(|(to, &from)| *to = from.into());
        row[i] -= shift;
    }
    // Rotations make it triangular and keep its singular values. No diagonal entry of a triangular
    // matrix is below the smallest of them.
    for i in 0..n - 1 {
        let (upper, lower) = r[i * n..(i + 2) * n].split_at_mut(n);
        let length = upper[i].norm().hypot(lower[i].re);
        if length <= distance {
            return true;
        }
        let (cos, sin) = (upper[i] / length, lower[i].re / length);
        for (a, b) in upper[i..].iter_mut().zip(&mut lower[i..]) {
            (*a, *b) = (cos.conj() * *a + sin * *b, cos * *b - sin * *a);
        }
    }
    if r[n * n - 1].norm() <= distance {
        return true;
    }
    // Inverse iteration. Any solve with R or its adjoint that lengthens a vector by 1 / distance
    // settles the matter, so an entry that large ends it before it can overflow.
    let mut x: Vec<_> = (0..n).map(|i| Complex64::cis(i as f64)).collect();
    for adjoint in [false, true, false, true] {
        let length = norm(&x);
        x.iter_mut().for_each(|x| *x *= distance / length);
        for step in 0..n {
            let i = if adjoint { step } else { n - 1 - step };
            let (row, (head, tail)) = (&r[i * n + i..(i + 1) * n], x[i..].split_at_mut(1));
            if adjoint {
                head[0] /= row[0].conj();
                tail.iter_mut().zip(&row[1..]).for_each(|(x, r)| *x -= r.conj() * head[0]);
            } else {
                let known: Complex64 = tail.iter().zip(&row[1..]).map(|(x, r)| r * x).sum();
                head[0] = (head[0] - known) / row[0];
            }
            if head[0].norm_sqr() >= 1.0 {
                return true;
            }
        }
        if norm(&x) >= 1.0 {
            return true;
        }
    }
    false
}

fn norm(vector: &[Complex64]) -> f64 {
    vector.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_answers_are_refused() {
        let cycle = DMatrix::from_fn(6, 6, |i, j| f64::from(i == (j + 1) % 6));
        let sixth = |k: i32| Complex64::cis(f64::from(k) * std::f64::consts::TAU / 6.0);
        let accepts = |values: [Complex64; 6]| confirms(&cycle, &values, 1e-13);
        assert!(accepts([0, 1, 2, 3, 4, 5].map(sixth)));
        // A stalled iteration leaves the diagonal, which has both traces right.
        assert!(!accepts([Complex64::ZERO; 6]));
        assert!(!accepts([0, 1, 2, 3, 4, 5].map(|k| sixth(k) * (1.0 + 1e-11))));
        assert!(!accepts([0, 0, 2, 3, 4, 5].map(sixth)));
        assert!(!accepts([f64::NAN.into(); 6]));
    }
}
