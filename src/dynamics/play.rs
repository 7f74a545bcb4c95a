//! The loop that plays a game.

use super::{Move, Order};
use crate::error::{Result, ensure};
use crate::games::Game;
use crate::rules::{Optimizer, Spec};
use num_complex::Complex64;
use std::ops::Range;

/// A game in progress, with an optimizer for each player.
///
/// ```
/// use unspiral::{Order, Play, games::DiracGan};
///
/// let spec = "complex-momentum:lr=0.1,beta=0.9@pi/8".parse()?;
/// let mut play = Play::new(&DiracGan, &[spec], &Order::Simultaneous, &[0.5, 0.5])?;
/// for _ in 0..2000 {
///     play.round()?;
/// }
/// assert!(play.point().iter().all(|x| x.abs() < 1e-6));
/// # Ok::<(), unspiral::Error>(())
/// ```
pub struct Play<'a> {
    game: &'a dyn Game,
    moves: Vec<Move>,
    pub(super) ranges: Vec<Range<usize>>,
    pub(super) optimizers: Vec<Optimizer<f64>>,
    pub(super) point: Vec<f64>,
    gradient: Vec<f64>,
}

impl<'a> Play<'a> {
    /// Starts at `start` with fresh state. One spec serves every player; several, each in turn.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if the specs, the order or the start do not fit the
    /// game's players.
    pub fn new(game: &'a dyn Game, specs: &[Spec], order: &Order, start: &[f64]) -> Result<Self> {
        let players = game.players().len();
        require_one_or_each(specs.len(), players)?;
        let (mut ranges, mut optimizers, mut size) = (Vec::new(), Vec::new(), 0);
        for (&len, spec) in game.players().iter().zip(specs.iter().cycle()) {
            ranges.push(size..size + len);
            optimizers.push(Optimizer::new(spec, len));
            size += len;
        }
        ensure!(start.len() == size, Input, "the start has {} values; give {size}", start.len());
        let (point, gradient) = (start.to_vec(), vec![0.0; size]);
        Ok(Self { game, moves: order.moves(players)?, ranges, optimizers, point, gradient })
    }

    /// Every player's parameters, end to end.
    pub fn point(&self) -> &[f64] {
        &self.point
    }

    /// Each player's optimizer.
    pub fn optimizers(&self) -> &[Optimizer<f64>] {
        &self.optimizers
    }

    /// Plays one round.
    ///
    /// # Errors
    /// None for a game whose players keep their sizes.
    pub fn round(&mut self) -> Result<()> {
        self.follow(None)
    }

    /// Plays one round with a step size for each player in place of its `lr`, as a schedule does.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) unless each player gets one that its rule takes.
    /// Nothing changes then.
    pub fn round_with(&mut self, step_sizes: &[Complex64]) -> Result<()> {
        let players = self.optimizers.len();
        ensure!(step_sizes.len() == players, Input, "give one step size to each of {players}");
        for (optimizer, &step_size) in self.optimizers.iter().zip(step_sizes) {
            optimizer.spec().with("lr", step_size)?;
        }
        self.follow(Some(step_sizes))
    }

    fn follow(&mut self, step_sizes: Option<&[Complex64]>) -> Result<()> {
        let mut saved = None;
        for action in &self.moves {
            match *action {
                Move::Gradient(_) => self.game.gradient(&self.point, &mut self.gradient),
                Move::Update { player, .. } => {
                    let (own, optimizer) = (&self.ranges[player], &mut self.optimizers[player]);
                    let (x, g) = (&mut self.point[own.clone()], &self.gradient[own.clone()]);
                    match step_sizes {
                        Some(step_sizes) => optimizer.step_with(step_sizes[player], x, g)?,
                        None => optimizer.step(x, g)?,
                    }
                }
                Move::Save => saved = Some((self.point.clone(), self.optimizers.clone())),
                Move::Restore => {
                    if let Some(saved) = saved.take() {
                        (self.point, self.optimizers) = saved;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Requires `given` optimizers to be one for all of `players`, or one for each.
pub(crate) fn require_one_or_each(given: usize, players: usize) -> Result<()> {
    ensure!(
        given == 1 || given == players,
        Input,
        "got {given} optimizers for {players} players; give one for all, or one each"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::LinearGame;
    use nalgebra::DMatrix;

    fn product() -> LinearGame {
        LinearGame::bilinear(&DMatrix::identity(1, 1)).unwrap()
    }

    /// The point and each player's step count after `rounds` rounds on min-max x y from (1, 1).
    fn after(rounds: usize, specs: &[&str], order: &str) -> (Vec<f64>, Vec<u64>) {
        let specs: Vec<Spec> = specs.iter().map(|spec| spec.parse().unwrap()).collect();
        let game = product();
        let mut play = Play::new(&game, &specs, &order.parse().unwrap(), &[1.0, 1.0]).unwrap();
        (0..rounds).for_each(|_| play.round().unwrap());
        (play.point().to_vec(), play.optimizers().iter().map(Optimizer::steps).collect())
    }

    #[test]
    fn each_order_by_hand() {
        let sgd = ["sgd:lr=0.5"];
        assert_eq!(after(1, &sgd, "simultaneous"), (vec![0.5, 1.5], vec![1, 1]));
        assert_eq!(after(1, &sgd, "alternating"), (vec![0.5, 1.25], vec![1, 1]));
        assert_eq!(after(1, &sgd, "alternating:4,1"), (vec![-1.0, 0.5], vec![4, 1]));
        assert_eq!(after(1, &["sgd:lr=0.5", "sgd:lr=2"], "simultaneous").0, [0.5, 3.0]);
    }

    #[test]
    fn extragradient_discards_the_look_ahead_state() {
        // Round 1 looks at (0.5, 1.5) and keeps m = (1.5, -0.5); round 2 looks at (-0.75, 1.5).
        let momentum = ["momentum:lr=0.5,beta=0.5"];
        assert_eq!(after(1, &momentum, "extragradient"), (vec![0.25, 1.25], vec![1, 1]));
        assert_eq!(after(2, &momentum, "extragradient"), (vec![-0.875, 1.0], vec![2, 2]));
    }

    #[test]
    fn a_schedule_replaces_the_step_size_or_changes_nothing() {
        let (game, spec) = (product(), ["sgd:lr=9".parse().unwrap()]);
        let mut play = Play::new(&game, &spec, &Order::Simultaneous, &[1.0, 1.0]).unwrap();
        assert!(play.round_with(&[0.5.into(), Complex64::I]).is_err());
        play.round_with(&[0.5.into(), 2.0.into()]).unwrap();
        assert_eq!(play.point(), [0.5, 3.0]);
    }

    #[test]
    fn what_does_not_fit_the_players_is_refused() {
        let (game, specs) = (product(), vec!["sgd:lr=1".parse::<Spec>().unwrap(); 3]);
        assert!(Play::new(&game, &specs, &Order::Simultaneous, &[1.0, 1.0]).is_err());
        assert!(Play::new(&game, &specs[..1], &Order::Simultaneous, &[1.0]).is_err());
        for steps in [vec![1], vec![0, 1], vec![1, 101]] {
            assert!(Play::new(&game, &specs[..1], &Order::Alternating(steps), &[1.0; 2]).is_err());
        }
    }
}
