//! Small square matrices over a ring.

use super::{Polynomial, Ring, dot};

/// The rows of a matrix.
pub type Matrix = Vec<Vec<Polynomial>>;

/// The product of two square matrices of one size.
pub fn product<T: Ring>(left: &[Vec<T>], right: &[Vec<T>]) -> Vec<Vec<T>> {
    let entry = |row, column: usize| dot(row, right.iter().map(|other| &other[column]));
    left.iter().map(|row| (0..right.len()).map(|column| entry(row, column)).collect()).collect()
}

/// The coefficients of `det(z I - matrix)` from the constant term up, by Berkowitz's recursion over
/// the leading blocks, which never divides.
pub fn characteristic<T: Ring>(matrix: &[Vec<T>]) -> Vec<T> {
    let mut descending = vec![T::integer(1)];
    for (k, row) in matrix.iter().enumerate() {
        let mut series = vec![T::integer(1), row[k].negated()];
        let mut column: Vec<T> = matrix[..k].iter().map(|above| above[k].negated()).collect();
        for power in 1..=k {
            series.push(dot(row, &column));
            if power < k {
                column = matrix[..k].iter().map(|above| dot(above, &column)).collect();
            }
        }
        descending = (0..k + 2).map(|n| dot(series[..=n].iter().rev(), &descending)).collect();
    }
    descending.reverse();
    descending
}

/// `det(z I - matrix)`.
pub fn characteristic_polynomial(matrix: &Matrix) -> Polynomial {
    let (z, highest_first) = (Polynomial::symbol("z"), characteristic(matrix).into_iter().rev());
    highest_first.fold(Polynomial::default(), |sum, coefficient| sum * &z + coefficient)
}

/// The determinant.
pub fn determinant<T: Ring>(matrix: &[Vec<T>]) -> T {
    let at_zero = characteristic(matrix).swap_remove(0);
    if matrix.len().is_multiple_of(2) { at_zero } else { at_zero.negated() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_three_by_three_matrix_by_hand() {
        let p = |text: &str| text.parse::<Polynomial>().unwrap();
        let matrix = [["a", "b", "0"], ["c", "d", "0"], ["x", "y", "e"]]
            .map(|row| row.map(p).to_vec())
            .to_vec();
        assert_eq!(characteristic_polynomial(&matrix), p("((z - a)*(z - d) - b*c)*(z - e)"));
        assert_eq!(determinant(&matrix), p("(a*d - b*c)*e"));
    }
}
