#![warn(missing_docs)]
//! x
pub mod error;
pub mod scalar;
pub mod random;
pub mod partition;
pub mod program;
pub mod rules;
pub mod games;
pub mod dynamics;
pub mod spectrum;

pub use dynamics::{Order, Play};
pub use error::{Error, Result};
pub use nalgebra::DMatrix;
pub use num_complex::Complex64;
pub use rules::{Optimizer, Spec};
