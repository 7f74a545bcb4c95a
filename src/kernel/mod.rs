//! Checking anyone's optimizer shader, unmodified.
//!
//! The layout is read from the shader, and the meanings from its names and a [`Request`]. The
//! shader is run on a device and on an interpreter, one step at a time, over many steps and lengths.
//! Where it is plain enough, it is also proved to be the optimizer.

mod advice;
mod algebra;
mod bench;
mod cases;
mod check;
mod device;
mod diagnosis;
mod faults;
mod finding;
mod fit;
mod formula;
mod interpret;
mod meanings;
mod memory;
mod proof;
mod reading;
mod symbols;

pub use check::{Request, check};
pub use finding::{Evidence, Finding};
