//! Orders of play, the loop that follows one, and its iteration matrix.

mod linearise;
mod order;
mod play;

pub use linearise::iteration_matrix;
pub use order::{Move, Order};
pub use play::Play;
