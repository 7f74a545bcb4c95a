//! Checking that an f32 implementation of a rule is that rule, one step at a time.
//!
//! A [`Subject`] runs a [`Case`]. After each step every element of every buffer is compared with
//! the [interval](crate::scalar::Bounded) that follows from the state which the subject held.

mod cases;
mod compare;
#[cfg(feature = "gpu")]
mod device;
#[cfg(feature = "wgsl")]
mod equivalence;
mod inputs;
pub mod mutants;
mod rig;

pub use cases::{Case, edge_cases, limit_cases, sample_spec, stream_cases};
pub use compare::{Coverage, compare};
#[cfg(feature = "gpu")]
pub use device::{OnDevice, Verified, check_root_of_zero};
#[cfg(feature = "wgsl")]
pub use equivalence::prove_kernel;
pub use rig::{OnCpu, Subject, Visit, check};
