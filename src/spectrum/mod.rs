//! Eigenvalues: in closed form, from a guarded numeric solver, and the comparison of the two.

mod assignment;
mod closed_form;
mod derivation;
mod eigen;
mod residual;

pub use assignment::worst_share;
pub use closed_form::{
    augmented_jacobian, complex_momentum_roots, momentum_roots, momentum_taylor,
};
pub use derivation::{Abbreviation, Derivation, Setting, derive};
pub use eigen::{Solver, Spectrum, eigenvalues};

/// `value * 2^exponent`, exact unless the result leaves the normal range.
fn scale(value: f64, exponent: i32) -> f64 {
    // 2^exponent itself can overflow when the product does not.
    let half = exponent / 2;
    value * 2.0_f64.powi(half) * 2.0_f64.powi(exponent - half)
}

/// The power of two nearest to a positive `size`, as an exponent; 0 for any other value.
fn exponent(size: f64) -> i32 {
    if size > 0.0 && size.is_finite() { size.log2().round() as i32 } else { 0 }
}

fn scale_complex(value: num_complex::Complex64, exponent: i32) -> num_complex::Complex64 {
    num_complex::Complex64::new(scale(value.re, exponent), scale(value.im, exponent))
}
