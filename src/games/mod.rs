//! Games: who owns which parameters, and the gradient that each player descends.

mod dirac;
mod linear;

pub use dirac::DiracGan;
pub use linear::LinearGame;

use nalgebra::DMatrix;

/// A smooth game. The players' parameters lie end to end in one vector.
pub trait Game {
    /// The number of parameters of each player, in the order of play.
    fn players(&self) -> &[usize];

    /// Writes the joint gradient at `point`: each player's gradient of its own loss with respect
    /// to its own parameters. Both slices hold every player.
    fn gradient(&self, point: &[f64], gradient: &mut [f64]);

    /// A measure of how far `point` is from an equilibrium: by default, the joint gradient's norm.
    fn residual(&self, point: &[f64]) -> f64 {
        let mut gradient = vec![0.0; point.len()];
        self.gradient(point, &mut gradient);
        gradient.into_iter().fold(0.0, f64::hypot)
    }

    /// The Jacobian of the joint gradient at the equilibrium, if the game knows it.
    fn jacobian(&self) -> Option<DMatrix<f64>> {
        None
    }
}
