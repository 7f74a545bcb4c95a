//! The matrix of one round near an equilibrium.

use super::{Order, Play};
use crate::error::{Error, Result, ensure};
use crate::games::{Game, LinearGame};
use crate::program::Graph;
use crate::rules::Spec;
use nalgebra::DMatrix;

/// The Jacobian of one round at the game's equilibrium, after the first step.
///
/// It is read off the loop itself, by playing a round from each unit vector, so it describes the
/// step that the rules really take. The state is the parameters, and then each player's buffers
/// in turn.
///
/// # Errors
/// [`Error::Input`] as for [`Play::new`], if the game has no Jacobian, or if a rule is not linear:
/// Adam's effective step grows as the gradient vanishes, so no matrix describes it there.
pub fn iteration_matrix(game: &dyn Game, specs: &[Spec], order: &Order) -> Result<DMatrix<f64>> {
    let jacobian = game.jacobian().ok_or_else(|| {
        Error::Input("the game gives no Jacobian; implement `Game::jacobian`".into())
    })?;
    specs.iter().try_for_each(|spec| require_linear(spec.method().name, &spec.method().graph()))?;
    let params = jacobian.nrows();
    let game = LinearGame::new(jacobian, game.players())?;
    let mut play = Play::new(&game, specs, order, &vec![0.0; params])?;
    let size = flatten(&play).count();

    let mut columns = Vec::with_capacity(size * size);
    for column in 0..size {
        let mut unit = (0..size).map(|row| f64::from(row == column));
        play.point = unit.by_ref().take(params).collect();
        for (optimizer, own) in play.optimizers.iter_mut().zip(&play.ranges) {
            let buffers = 0..optimizer.state().len();
            optimizer
                .restore(1, buffers.map(|_| unit.by_ref().take(own.len()).collect()).collect())?;
        }
        play.round()?;
        columns.extend(flatten(&play));
    }
    Ok(DMatrix::from_vec(size, size, columns))
}

pub(super) fn require_linear(name: &str, update: &Graph) -> Result<()> {
    ensure!(
        update.is_linear(),
        Input,
        "`{name}` is not linear in the gradient, so no matrix or polynomial describes it; use a \
         linear rule, such as `momentum` or `complex-momentum`"
    );
    Ok(())
}

fn flatten(play: &Play) -> impl Iterator<Item = f64> {
    let state = play.optimizers.iter().flat_map(|optimizer| optimizer.state().iter().flatten());
    play.point.iter().chain(state).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::DiracGan;

    fn matrix(spec: &str) -> Result<DMatrix<f64>> {
        iteration_matrix(&DiracGan, &[spec.parse()?], &Order::Simultaneous)
    }

    #[test]
    fn gradient_descent_by_hand() {
        let expected = DMatrix::from_row_slice(2, 2, &[1.0, -0.25, 0.25, 1.0]);
        assert_eq!(matrix("sgd:lr=0.5").unwrap(), expected);
    }

    #[test]
    fn adaptive_rules_are_refused() {
        assert!(matrix("adam:lr=0.1").is_err() && matrix("complex-adam:lr=1,beta1=0").is_err());
    }
}
