//! Small square matrices of polynomials.

use super::{Polynomial, Rational};

/// The rows of a matrix.
pub type Matrix = Vec<Vec<Polynomial>>;

/// The product of two square matrices of one size.
pub fn product(left: &Matrix, right: &Matrix) -> Matrix {
    let entry = |row: &[Polynomial], column: usize| {
        row.iter()
            .zip(right)
            .fold(Polynomial::default(), |sum, (a, other)| sum + a * &other[column])
    };
    left.iter().map(|row| (0..right.len()).map(|column| entry(row, column)).collect()).collect()
}

/// `det(z I - matrix)`, by the Faddeev-LeVerrier recursion, which divides only by integers.
pub fn characteristic_polynomial(matrix: &Matrix) -> Polynomial {
    let (n, z) = (matrix.len(), Polynomial::symbol("z"));
    let (mut polynomial, mut work) = (Polynomial::from(1), matrix.clone());
    for k in 1..=n {
        let trace = (0..n).fold(Polynomial::default(), |sum, i| sum + &work[i][i]);
        let coefficient = trace * Polynomial::from(Rational::new((-1).into(), k.into()));
        polynomial = polynomial * &z + &coefficient;
        (0..n).for_each(|i| work[i][i] = work[i][i].clone() + &coefficient);
        if k < n {
            work = product(matrix, &work);
        }
    }
    polynomial
}

/// The determinant of a matrix whose entries do not hold `z`.
pub fn determinant(matrix: &Matrix) -> Polynomial {
    let at_zero = characteristic_polynomial(matrix).substitute("z", &0.into());
    if matrix.len().is_multiple_of(2) { at_zero } else { -at_zero }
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
