//! Orders of play, the loop that follows one, and its iteration matrix.

mod exact;
mod linearise;
mod order;
mod play;

pub use exact::ExactPlay;
pub use linearise::iteration_matrix;
pub use order::{Move, Order};
pub use play::Play;
