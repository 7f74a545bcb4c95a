//! Adapters, buffers and dispatch, over wgpu.

mod adapter;
mod context;
mod kernel;
mod shader;

pub use adapter::{Choice, Device, INSTALL_LAVAPIPE, Kind, devices};
pub use context::Gpu;
pub use kernel::{Kernel, Launch};
pub(crate) use shader::{Blocks, Shader};
