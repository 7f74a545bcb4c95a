//! Exact algebra over the rationals: polynomials, normal forms, stability conditions and the
//! location of roots. The symbol `i` is the imaginary unit wherever a function says so.

mod criteria;
mod matrix;
mod notation;
mod parse;
mod polynomial;
mod reals;
mod roots;

pub use criteria::{jury, schur_cohn};
pub use matrix::{Matrix, characteristic_polynomial, determinant, product};
pub use notation::{Factored, Notation};
pub use num_rational::BigRational as Rational;
pub use polynomial::Polynomial;
pub use reals::{Fraction, Reals};
pub use roots::{Gaussian, Location, locate};
