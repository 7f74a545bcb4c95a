//! A GAN on a ring of eight Gaussians, trained by the verified kernels.

mod checkpoint;
mod config;
mod loss;
mod plan;
pub mod ring;
mod trainer;

pub use checkpoint::Checkpoint;
pub use config::Config;
pub use loss::Loss;
pub use plan::Plan;
pub use trainer::{Metrics, Trainer};
