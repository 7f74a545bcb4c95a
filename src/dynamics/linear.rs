//! A round of linear play over any ring: floats, exact numbers, symbols or a traced circuit.

use super::Move;
use crate::algebra::{Ring, dot};
use crate::program::Weights;

/// Linear rules playing the game whose joint gradient is `J x`, at any step after the first.
///
/// The state of play is the parameters, and then each parameter's own buffers in turn.
#[derive(Clone, Debug)]
pub(crate) struct LinearPlay<'a, T> {
    /// The Jacobian, column after column.
    pub(crate) jacobian: &'a [T],
    /// Each parameter's player, in ascending order.
    pub(crate) owners: &'a [usize],
    /// Each player's rule.
    pub(crate) rules: &'a [Weights<T>],
    pub(crate) moves: &'a [Move],
}

impl<T: Ring> LinearPlay<'_, T> {
    /// The length of the state.
    pub(crate) fn size(&self) -> usize {
        self.owners.iter().map(|&owner| self.rules[owner].len()).sum()
    }

    /// The state after one round from `state`.
    pub(crate) fn round(&self, mut state: Vec<T>) -> Vec<T> {
        let n = self.owners.len();
        let (mut gradient, mut saved) = (vec![T::integer(0); n], Vec::new());
        for action in self.moves {
            match action {
                Move::Gradient(players) => {
                    let first = |player| self.owners.partition_point(|&owner| owner < player);
                    let rows = first(players.start)..first(players.end);
                    gradient[rows.clone()].fill(T::integer(0));
                    let columns = self.jacobian.chunks(n).zip(&state);
                    for (column, x) in columns.filter(|(_, x)| !x.vanishes()) {
                        let sums = gradient[rows.clone()].iter_mut().zip(&column[rows.clone()]);
                        sums.for_each(|(sum, entry)| sum.add_product(entry, x));
                    }
                }
                Move::Update { player, .. } => self.update(*player, &gradient, &mut state),
                Move::Save => saved.clone_from(&state),
                Move::Restore => state.clone_from(&saved),
            }
        }
        state
    }

    fn update(&self, player: usize, gradient: &[T], state: &mut [T]) {
        let (mut next_buffer, mut outputs) = (self.owners.len(), Vec::new());
        for (i, &owner) in self.owners.iter().enumerate() {
            let buffers = next_buffer..next_buffer + self.rules[owner].len() - 1;
            next_buffer = buffers.end;
            if owner == player {
                let inputs =
                    || [&state[i], &gradient[i]].into_iter().chain(&state[buffers.clone()]);
                outputs.extend(self.rules[owner].iter().map(|row| dot(row, inputs())));
                let places = std::iter::once(i).chain(buffers);
                places.zip(outputs.drain(..)).for_each(|(place, output)| state[place] = output);
            }
        }
    }

    /// The columns of the matrix of one round. As rows they have the same characteristic polynomial.
    pub(crate) fn columns(&self) -> Vec<Vec<T>> {
        let n = self.size();
        let unit = |column| (0..n).map(|row| T::integer((row == column).into())).collect();
        (0..n).map(|column| self.round(unit(column))).collect()
    }
}
