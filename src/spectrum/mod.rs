//! Eigenvalues: in closed form, from a guarded numeric solver, and the comparison of the two.

#[cfg(feature = "faer")]
mod arnoldi;
mod assignment;
mod closed_form;
mod derivation;
mod eigen;
#[cfg(feature = "faer")]
pub(crate) mod large;
mod residual;

use crate::scalar::{exponent, scale};

#[cfg(feature = "faer")]
pub use arnoldi::{Arnoldi, Estimate};
pub use assignment::worst_share;
#[cfg(feature = "faer")]
pub(crate) use closed_form::small_roots;
pub use closed_form::{
    augmented_jacobian, complex_momentum_roots, momentum_roots, momentum_taylor,
};
pub use derivation::{Abbreviation, Derivation, Setting, derive};
#[cfg(feature = "faer")]
pub(crate) use eigen::{LARGEST, eigenvectors, estimate};
pub use eigen::{Solver, Spectrum, eigenvalues};

fn scale_complex(value: num_complex::Complex64, exponent: i32) -> num_complex::Complex64 {
    num_complex::Complex64::new(scale(value.re, exponent), scale(value.im, exponent))
}
