//! Orders of play, the loop that follows one, and its iteration matrix.

mod exact;
mod linear;
mod linearise;
mod order;
mod play;

pub use exact::ExactPlay;
pub(crate) use linear::LinearPlay;
pub use linearise::iteration_matrix;
pub use order::{Move, Order};
pub use play::Play;
#[cfg(feature = "faer")]
pub(crate) use play::require_one_or_each;
