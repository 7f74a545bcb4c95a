//! Networks as lists of primitive operations, and the two executors that run them.
//!
//! Every tensor exists once for each of several independent runs. [`Cpu`] gives each run to a
//! thread; [`Wgsl`] covers all runs with each dispatch.

mod cpu;
mod mlp;
mod op;
mod primitives;
mod twin;
mod wgsl;

pub use cpu::Cpu;
pub use mlp::Mlp;
pub use op::{Curve, Executor, Finish, LARGEST, Layout, Op, Tensor, View};
pub use primitives::Real;
pub use twin::check_against_twin;
pub use wgsl::Wgsl;
