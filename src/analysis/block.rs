//! One game that does not fall apart further, and what is found about it.

use super::scheme::Rules;
use super::verdict::{Behaviour, Evidence, Verdict};
use crate::algebra::{Ring, Root};
use crate::dynamics::{LinearPlay, Move};
use crate::error::{Result, ensure};
use crate::program::Weights;
use crate::spectrum::estimate;
use nalgebra::DMatrix;

/// A Jacobian, with each parameter's player.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub(super) jacobian: DMatrix<f64>,
    pub(super) owners: Vec<usize>,
}

impl From<(DMatrix<f64>, Vec<usize>)> for Block {
    fn from((jacobian, owners): (DMatrix<f64>, Vec<usize>)) -> Self {
        Self { jacobian, owners }
    }
}

impl Block {
    /// Play with `jacobian`, which is this block's in some ring.
    pub(super) fn play<'a, T: Ring>(
        &'a self,
        jacobian: &'a [T],
        rules: &'a [Weights<T>],
        moves: &'a [Move],
    ) -> LinearPlay<'a, T> {
        LinearPlay { jacobian, owners: &self.owners, rules, moves }
    }

    /// The length of the state of play.
    pub(super) fn size(&self, rules: &Rules) -> usize {
        self.play(&[], &rules.floats, &[]).size()
    }

    /// The matrix of one round, rounded.
    pub(super) fn matrix(&self, rules: &[Weights<f64>], moves: &[Move]) -> Result<DMatrix<f64>> {
        let columns = self.play(self.jacobian.as_slice(), rules, moves).columns();
        let matrix = DMatrix::from_vec(columns.len(), columns.len(), columns.concat());
        ensure!(
            matrix.iter().all(|entry| entry.is_finite()),
            Undecided,
            "one round overflows an f64; give a smaller step size"
        );
        Ok(matrix)
    }

    /// The eigenvalues of one round, with no bound on their errors.
    pub(super) fn estimate(&self, rules: &Rules) -> Result<Finding> {
        let values = estimate(&self.matrix(&rules.floats, &rules.moves)?)?;
        let roots = values.into_iter().map(|value| Root::near(value, f64::INFINITY)).collect();
        Ok(Finding::new(roots, Evidence::FloatingPoint))
    }

    /// The groups of parameters that no entry of `jacobian` joins.
    pub(super) fn components(jacobian: &DMatrix<f64>) -> Vec<Vec<usize>> {
        let n = jacobian.nrows();
        let mut labels: Vec<_> = (0..n).collect();
        for (j, column) in jacobian.column_iter().enumerate() {
            for i in (0..n).filter(|&i| column[i] != 0.0) {
                let (old, new) = (labels[i], labels[j]);
                if old != new {
                    labels.iter_mut().filter(|label| **label == old).for_each(|label| *label = new);
                }
            }
        }
        let mut groups = vec![Vec::new(); n];
        (0..n).for_each(|i| groups[labels[i]].push(i));
        groups.retain(|group| !group.is_empty());
        groups
    }
}

/// What is known of one block.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub(super) roots: Vec<Root>,
    pub(super) evidence: Evidence,
    /// The verdict, if it is rigorous.
    pub(super) verdict: Option<Verdict>,
    /// What iterates do, if that is rigorous.
    pub(super) behaviour: Option<Behaviour>,
}

impl Finding {
    /// `roots`, with the verdict that their discs give.
    pub(super) fn new(roots: Vec<Root>, evidence: Evidence) -> Self {
        let verdict = match Root::enclose(&roots) {
            [low, _] if low > 0.0 => Some(Verdict::Diverges),
            [_, high] if high < 0.0 => Some(Verdict::Converges),
            _ => None,
        };
        Self { roots, evidence, verdict, behaviour: None }
    }

    /// The root with the largest modulus.
    pub(super) fn limiting(&self) -> Root {
        let order = |a: &&Root, b: &&Root| {
            a.excess.total_cmp(&b.excess).then(a.value.im.total_cmp(&b.value.im))
        };
        *self.roots.iter().max_by(order).expect("a block has a parameter")
    }

    /// Bounds on the radius less 1.
    pub(super) fn bounds(&self) -> [f64; 2] {
        if self.verdict == Some(Verdict::Marginal) { [0.0; 2] } else { Root::enclose(&self.roots) }
    }

    /// The radius less 1.
    pub(super) fn excess(&self) -> f64 {
        if self.verdict == Some(Verdict::Marginal) { 0.0 } else { self.limiting().excess }
    }
}
