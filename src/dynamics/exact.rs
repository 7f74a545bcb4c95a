//! A round of play in exact arithmetic, with symbols in the rules and in the game.

use super::{LinearPlay, Move, Order};
use crate::algebra::{Matrix, Polynomial, characteristic_polynomial};
use crate::error::{Result, ensure};
use crate::program::ExactRule;

/// Linear rules playing the game whose joint gradient is `J x`, at any step after the first.
///
/// The state of play is the parameters, and then each parameter's own buffers in turn.
#[derive(Clone, Debug)]
pub struct ExactPlay {
    jacobian: Matrix,
    /// Each parameter's player.
    owners: Vec<usize>,
    rules: Vec<ExactRule>,
    moves: Vec<Move>,
}

impl ExactPlay {
    /// `players` gives each player's rule and its number of parameters.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if a rule is not linear, or the players do not fit the
    /// Jacobian or the order.
    pub fn new(jacobian: Matrix, players: &[(&ExactRule, usize)], order: &Order) -> Result<Self> {
        let mut owners = Vec::new();
        for (player, &(rule, size)) in players.iter().enumerate() {
            super::linearise::require_linear(rule.method.name, &rule.update)?;
            owners.extend(std::iter::repeat_n(player, size));
        }
        let n = owners.len();
        let fits = jacobian.len() == n && jacobian.iter().all(|row| row.len() == n);
        ensure!(fits, Input, "the players have {n} parameters; give a Jacobian of {n} x {n}");
        let rules = players.iter().map(|&(rule, _)| rule.clone()).collect();
        Ok(Self { jacobian, owners, rules, moves: order.moves(players.len())? })
    }

    /// One mode of any game: a single player whose gradient is `eigenvalue * x`. Unless play
    /// alternates, a game's characteristic polynomial is the product of those of its modes.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn mode(eigenvalue: Polynomial, rule: &ExactRule, order: &Order) -> Result<Self> {
        Self::new(vec![vec![eigenvalue]], &[(rule, 1)], order)
    }

    /// `min_x max_y sigma x y`.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn bilinear(sigma: Polynomial, rules: [&ExactRule; 2], order: &Order) -> Result<Self> {
        let jacobian = vec![vec![0.into(), sigma.clone()], vec![-sigma, 0.into()]];
        Self::new(jacobian, &rules.map(|rule| (rule, 1)), order)
    }

    /// The length of the state.
    pub fn size(&self) -> usize {
        self.owners.iter().map(|&owner| 1 + self.rules[owner].method.state.len()).sum()
    }

    /// The state after one round from `state`.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) for a state of another length.
    /// [`Error::Undecided`](crate::Error::Undecided) if a coefficient is not a polynomial in the keys.
    pub fn round(&self, state: Vec<Polynomial>) -> Result<Vec<Polynomial>> {
        ensure!(state.len() == self.size(), Input, "give a state of {} values", self.size());
        self.with_play(|play| play.round(state))
    }

    fn with_play<R>(&self, read: impl FnOnce(LinearPlay<Polynomial>) -> R) -> Result<R> {
        let rules = &self.rules.iter().map(ExactRule::weights).collect::<Result<Vec<_>>>()?;
        let jacobian = &transposed(&self.jacobian).concat();
        Ok(read(LinearPlay { jacobian, owners: &self.owners, rules, moves: &self.moves }))
    }

    /// The matrix of one round.
    ///
    /// # Errors
    /// As [`round`](Self::round).
    pub fn matrix(&self) -> Result<Matrix> {
        self.with_play(|play| transposed(&play.columns()))
    }

    /// That matrix's characteristic polynomial in `z`, with `i` as the imaginary unit.
    ///
    /// # Errors
    /// As [`round`](Self::round).
    pub fn polynomial(&self) -> Result<Polynomial> {
        Ok(characteristic_polynomial(&self.matrix()?).reduce())
    }
}

fn transposed(square: &Matrix) -> Matrix {
    (0..square.len()).map(|column| square.iter().map(|row| row[column].clone()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::method;

    fn rule(name: &str) -> ExactRule {
        ExactRule::new(method(name).unwrap()).unwrap()
    }

    #[test]
    fn each_order_has_its_polynomial() {
        let (momentum, sigma) = (rule("momentum"), Polynomial::symbol("sigma"));
        for (order, expected) in [
            (Order::Simultaneous, "(z - 1)^2*(z - beta)^2 + lr^2*sigma^2*z^2"),
            (Order::ALTERNATING, "(z - 1)^2*(z - beta)^2 + lr^2*sigma^2*z^3"),
        ] {
            let play = ExactPlay::bilinear(sigma.clone(), [&momentum; 2], &order).unwrap();
            assert_eq!(play.polynomial().unwrap(), expected.parse().unwrap());
        }
        let play = ExactPlay::mode(sigma, &rule("sgd"), &Order::Extragradient).unwrap();
        assert_eq!(play.polynomial().unwrap(), "z - 1 + lr*sigma - lr^2*sigma^2".parse().unwrap());
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        let (sgd, order) = (rule("sgd"), Order::Simultaneous);
        let zeros = |rows, columns| vec![vec![Polynomial::default(); columns]; rows];
        assert!(ExactPlay::new(zeros(2, 1), &[(&sgd, 2)], &order).is_err());
        assert!(ExactPlay::new(zeros(1, 2), &[(&sgd, 2)], &order).is_err());
        assert!(ExactPlay::mode(1.into(), &rule("adam"), &order).is_err());
        assert!(ExactPlay::mode(1.into(), &sgd, &order).unwrap().round(vec![]).is_err());
    }
}
