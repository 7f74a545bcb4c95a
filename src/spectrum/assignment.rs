//! Comparing two lists of eigenvalues. Sorting pairs them wrongly when moduli or real parts tie.

use num_complex::Complex64;

/// The worst distance, as a share of its tolerance, under the best one-to-one assignment of
/// `found` to `expected` values with their tolerances. At most 1 means that the lists match.
///
/// It is infinite if the lengths differ, or a value or tolerance is not finite.
///
/// ```
/// use unspiral::spectrum::worst_share;
///
/// let expected = [(1.0.into(), 0.5), (2.0.into(), 0.5)];
/// assert_eq!(worst_share(&[2.25.into(), 1.0.into()], &expected), 0.5);
/// assert_eq!(worst_share(&[1.0.into(), 1.0.into()], &expected), 2.0);
/// assert_eq!(worst_share(&[1.0.into(), f64::NAN.into()], &expected), f64::INFINITY);
/// ```
pub fn worst_share(found: &[Complex64], expected: &[(Complex64, f64)]) -> f64 {
    let n = found.len();
    if n != expected.len() {
        return f64::INFINITY;
    }
    let share =
        |value: Complex64, (target, tolerance): (Complex64, f64)| match (value - target).norm() {
            _ if !(0.0..f64::INFINITY).contains(&tolerance) => f64::INFINITY,
            0.0 => 0.0,
            distance if distance.is_nan() => f64::INFINITY,
            distance => distance / tolerance.abs(),
        };
    let shares: Vec<f64> =
        found.iter().flat_map(|&value| expected.iter().map(move |&e| share(value, e))).collect();
    let mut levels = shares.clone();
    levels.sort_by(f64::total_cmp);
    let lowest =
        levels.partition_point(|&level| !is_perfect(n, &|i, j| shares[i * n + j] <= level));
    levels.get(lowest).copied().unwrap_or(0.0)
}

type Allowed<'a> = &'a dyn Fn(usize, usize) -> bool;

/// Whether every row can have a column of its own, by Kuhn's augmenting paths.
fn is_perfect(n: usize, allowed: Allowed) -> bool {
    let mut owners = vec![None; n];
    (0..n).all(|row| place(row, allowed, &mut owners, &mut vec![false; n]))
}

fn place(row: usize, allowed: Allowed, owners: &mut [Option<usize>], seen: &mut [bool]) -> bool {
    let mut columns = 0..owners.len();
    let free = columns.clone().find(|&column| owners[column].is_none() && allowed(row, column));
    let column = free.or_else(|| {
        columns.find(|&column| {
            allowed(row, column)
                && !std::mem::replace(&mut seen[column], true)
                && owners[column].is_some_and(|owner| place(owner, allowed, owners, seen))
        })
    });
    column.map(|column| owners[column] = Some(row)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_partner_is_given_up_when_another_needs_it() {
        let expected = [(0.0.into(), 1.0), (1.0.into(), 1.0)];
        assert_eq!(worst_share(&[0.25.into(), (-0.5).into()], &expected), 0.75);
    }

    #[test]
    fn a_missing_value_or_a_void_tolerance_fails() {
        let one = Complex64::ONE;
        assert_eq!(worst_share(&[one], &[]), f64::INFINITY);
        for tolerance in [f64::INFINITY, f64::NAN, -1.0] {
            assert_eq!(worst_share(&[one], &[(one, tolerance)]), f64::INFINITY);
        }
    }
}
