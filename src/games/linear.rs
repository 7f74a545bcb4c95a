use super::Game;
use crate::error::{Result, ensure};
use nalgebra::{DMatrix, DVectorView, DVectorViewMut};

/// A game whose joint gradient is `J x`, with its equilibrium at zero.
#[derive(Clone, Debug)]
pub struct LinearGame {
    jacobian: DMatrix<f64>,
    players: Vec<usize>,
}

impl LinearGame {
    /// The game with this Jacobian, whose rows are shared out among `players` in turn.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) unless the matrix is square and finite, and the
    /// players, none of them empty, add up to its size.
    pub fn new(jacobian: DMatrix<f64>, players: &[usize]) -> Result<Self> {
        Self::validate(&jacobian, players)?;
        Ok(Self { jacobian, players: players.to_vec() })
    }

    pub(crate) fn validate(jacobian: &DMatrix<f64>, players: &[usize]) -> Result<()> {
        let (rows, columns) = jacobian.shape();
        ensure!(rows == columns, Input, "the Jacobian is {rows} x {columns}; give a square one");
        let finite = jacobian.iter().all(|entry| entry.is_finite());
        ensure!(finite, Input, "the game's matrix holds NaN or infinity; give finite entries");
        let total = players.iter().try_fold(0_usize, |sum, &size| sum.checked_add(size));
        ensure!(
            total == Some(rows) && rows > 0 && !players.contains(&0),
            Input,
            "players of sizes {players:?} do not share out {rows} parameters; give positive sizes \
             that add up to the Jacobian's"
        );
        Ok(())
    }

    /// `min_x max_y x' M y`, for a `coupling` M of any shape. The Jacobian's eigenvalues are
    /// `±i sigma` for each singular value sigma.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if the matrix is empty or not finite.
    pub fn bilinear(coupling: &DMatrix<f64>) -> Result<Self> {
        Self::quadratic(0.0, coupling)
    }

    /// The negative-momentum talk's mixture, `min_x max_y a |x|^2 + (1 - a) x' M y - a |y|^2`,
    /// with `alpha` for a. The Jacobian's eigenvalues are `2a ± i (1 - a) sigma`.
    ///
    /// # Errors
    /// As [`bilinear`](Self::bilinear), and if `alpha` is outside `[0, 1]`.
    pub fn quadratic(alpha: f64, coupling: &DMatrix<f64>) -> Result<Self> {
        ensure!((0.0..=1.0).contains(&alpha), Input, "alpha is {alpha}; give one from 0 to 1");
        let (first, second) = coupling.shape();
        let mut jacobian = DMatrix::identity(first + second, first + second) * (2.0 * alpha);
        let coupling = coupling * (1.0 - alpha);
        jacobian.view_mut((0, first), (first, second)).copy_from(&coupling);
        jacobian.view_mut((first, 0), (second, first)).copy_from(&-coupling.transpose());
        Self::new(jacobian, &[first, second])
    }
}

impl Game for LinearGame {
    fn players(&self) -> &[usize] {
        &self.players
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) {
        DVectorViewMut::from(gradient).gemv(1.0, &self.jacobian, &DVectorView::from(point), 0.0);
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        Some(self.jacobian.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mixed_game_by_hand() {
        let game =
            LinearGame::quadratic(0.25, &DMatrix::from_row_slice(1, 2, &[4.0, 8.0])).unwrap();
        let mut gradient = [f64::NAN; 3];
        game.gradient(&[2.0, 1.0, -1.0], &mut gradient);
        assert_eq!(gradient, [1.0 + 3.0 - 6.0, 0.5 - 6.0, -0.5 - 12.0]);
    }

    #[test]
    fn malformed_games_are_refused() {
        let square = || DMatrix::identity(2, 2);
        assert!(LinearGame::new(DMatrix::zeros(2, 3), &[1, 1]).is_err());
        assert!(LinearGame::new(square() * f64::NAN, &[1, 1]).is_err());
        for players in [&[1][..], &[0, 2], &[usize::MAX, 3]] {
            assert!(LinearGame::new(square(), players).is_err());
        }
        assert!(LinearGame::bilinear(&DMatrix::zeros(0, 2)).is_err());
        assert!(LinearGame::quadratic(1.5, &square()).is_err());
    }
}
