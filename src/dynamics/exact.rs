//! A round of play in exact arithmetic, with symbols in the rules and in the game.

use super::{Move, Order};
use crate::algebra::{Fraction, Matrix, Polynomial, Reals, characteristic_polynomial};
use crate::error::{Result, ensure};
use crate::program::{ExactRule, When};

/// Linear rules playing the game whose joint gradient is `J x`, at any step after the first.
///
/// The state of play is the parameters, and then each parameter's own buffers in turn.
#[derive(Clone, Debug)]
pub struct ExactPlay {
    jacobian: Matrix,
    /// For each parameter, its player and that player's rule.
    owners: Vec<(usize, ExactRule)>,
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
            owners.extend(std::iter::repeat_n((player, rule.clone()), size));
        }
        let n = owners.len();
        let fits = jacobian.len() == n && jacobian.iter().all(|row| row.len() == n);
        ensure!(fits, Input, "the players have {n} parameters; give a Jacobian of {n} x {n}");
        Ok(Self { jacobian, owners, moves: order.moves(players.len())? })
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
        self.owners.iter().map(|(_, rule)| 1 + rule.method.state.len()).sum()
    }

    /// The state after one round from `state`.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) for a state of another length.
    /// [`Error::Undecided`](crate::Error::Undecided) if a coefficient is not a polynomial in the keys.
    pub fn round(&self, mut state: Vec<Polynomial>) -> Result<Vec<Polynomial>> {
        ensure!(state.len() == self.size(), Input, "give a state of {} values", self.size());
        let (mut gradient, mut saved) = (Vec::new(), state.clone());
        for action in &self.moves {
            match *action {
                Move::Gradient(_) => {
                    let entry = |row: &Vec<Polynomial>| {
                        row.iter()
                            .zip(&state)
                            .fold(Polynomial::default(), |sum, (a, x)| sum + a * x)
                    };
                    gradient = self.jacobian.iter().map(entry).collect();
                }
                Move::Update { player, .. } => self.update(player, &gradient, &mut state)?,
                Move::Save => saved.clone_from(&state),
                Move::Restore => state.clone_from(&saved),
            }
        }
        Ok(state)
    }

    fn update(
        &self,
        player: usize,
        gradient: &[Polynomial],
        state: &mut [Polynomial],
    ) -> Result<()> {
        let mut next_buffer = self.owners.len();
        for (i, (owner, rule)) in self.owners.iter().enumerate() {
            let buffers = next_buffer..next_buffer + rule.method.state.len();
            next_buffer = buffers.end;
            if *owner == player {
                let inputs = [&state[i], &gradient[i]].into_iter().chain(&state[buffers.clone()]);
                let inputs: Vec<Fraction> = inputs.map(|input| input.clone().into()).collect();
                let outputs = rule.step(&mut Reals::default(), &When::default(), &inputs)?;
                for (place, output) in std::iter::once(i).chain(buffers).zip(outputs) {
                    state[place] = output.polynomial()?;
                }
            }
        }
        Ok(())
    }

    /// The matrix of one round.
    ///
    /// # Errors
    /// As [`round`](Self::round).
    pub fn matrix(&self) -> Result<Matrix> {
        let n = self.size();
        let image =
            |column| self.round((0..n).map(|row| i64::from(row == column).into()).collect());
        let columns = (0..n).map(image).collect::<Result<Vec<_>>>()?;
        Ok((0..n).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect())
    }

    /// That matrix's characteristic polynomial in `z`, with `i` as the imaginary unit.
    ///
    /// # Errors
    /// As [`round`](Self::round).
    pub fn polynomial(&self) -> Result<Polynomial> {
        Ok(characteristic_polynomial(&self.matrix()?).reduce())
    }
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
