//! A game as families of small games that play apart from each other.

use super::problem::{Problem, Shape, ZeroSum};
use super::scheme::Scheme;
use crate::error::Result;
use nalgebra::DMatrix;
use num_complex::Complex64;

/// The kind of game that each value of a family stands for.
#[derive(Clone, Debug)]
pub(super) enum Form<'a> {
    /// One mode of `player`, with the value as its eigenvalue.
    Mode { player: usize },
    /// The Jacobian `[[a, s], [-s, d]]` of two players, with the value as `s`.
    Pair { diagonal: [f64; 2] },
    /// A game that does not fall apart. The value means nothing.
    Whole { jacobian: &'a DMatrix<f64>, owners: Vec<usize> },
}

#[derive(Clone, Debug)]
pub(super) enum Values {
    List(Vec<Complex64>),
    /// Every value between two.
    Segment([Complex64; 2]),
}

#[derive(Clone, Debug)]
pub(super) struct Family<'a> {
    pub(super) form: Form<'a>,
    pub(super) values: Values,
}

impl Form<'_> {
    /// The real Jacobian at `value`, and each parameter's player. A complex eigenvalue comes with
    /// its conjugate, whose roots have the same moduli.
    pub(super) fn game(&self, value: Complex64) -> (DMatrix<f64>, Vec<usize>) {
        let pair = |[a, d]: [f64; 2], s: f64| DMatrix::from_row_slice(2, 2, &[a, s, -s, d]);
        match *self {
            Self::Mode { player } if value.im == 0.0 => {
                (DMatrix::from_element(1, 1, value.re), vec![player])
            }
            Self::Mode { player } => (pair([value.re; 2], value.im), vec![player; 2]),
            Self::Pair { diagonal } => (pair(diagonal, value.re), vec![0, 1]),
            Self::Whole { jacobian, ref owners } => (jacobian.clone(), owners.clone()),
        }
    }

    /// An eigenvalue of the game at `value`, if the value settles it.
    pub(super) fn eigenvalue(&self, value: Complex64) -> Option<Complex64> {
        match *self {
            Self::Mode { .. } => Some(value),
            Self::Pair { diagonal } => {
                Some(super::problem::pair_eigenvalues(diagonal, value.re)[0])
            }
            Self::Whole { .. } => None,
        }
    }
}

impl Values {
    /// The distinct values, each conjugate pair once.
    fn distinct(values: impl IntoIterator<Item = Complex64>) -> Self {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by(|a, b| a.re.total_cmp(&b.re).then(a.im.abs().total_cmp(&b.im.abs())));
        values.dedup_by(|a, b| a.re == b.re && a.im.abs() == b.im.abs());
        Self::List(values)
    }

    fn between(ends: [Complex64; 2]) -> Self {
        if ends[0] == ends[1] { Self::List(vec![ends[0]]) } else { Self::Segment(ends) }
    }

    /// All of a list, or `count` points of a segment that crowd towards its ends and include them.
    pub(super) fn sample(&self, count: usize) -> Vec<Complex64> {
        match *self {
            Self::List(ref values) => values.clone(),
            Self::Segment([from, to]) => {
                let angle = |k: usize| std::f64::consts::PI * k as f64 / (count - 1) as f64;
                let inner =
                    (1..count - 1).map(|k| from + (to - from) * (1.0 - angle(k).cos()) / 2.0);
                std::iter::once(from).chain(inner).chain([to]).collect()
            }
        }
    }
}

/// Each parameter's player.
pub(super) fn owners(players: &[usize]) -> Vec<usize> {
    players.iter().enumerate().flat_map(|(player, &size)| vec![player; size]).collect()
}

/// The smallest games into which `problem` falls under `scheme`. For a Jacobian they come from its
/// computed eigenvalues or singular values, and so are rounded.
pub(super) fn families<'a>(problem: &'a Problem, scheme: &Scheme) -> Result<Vec<Family<'a>>> {
    let (players, mode) = (problem.players(scheme)?, |player| Form::Mode { player });
    let one = |form, values| Ok(vec![Family { form, values }]);
    match (&problem.shape, scheme.is_shared()) {
        (&Shape::Mixture { damping, couplings }, true) => {
            one(mode(0), Values::between(couplings.map(|s| Complex64::new(damping, s))))
        }
        (&Shape::Mixture { damping, couplings }, false) => {
            one(Form::Pair { diagonal: [damping; 2] }, Values::between(couplings.map(Into::into)))
        }
        (Shape::Matrix { jacobian, .. }, false) => match problem.zero_sum() {
            Some(ZeroSum { sizes, diagonal, couplings }) if players == sizes => {
                let values = Values::distinct(couplings.iter().map(Into::into));
                let pairs = Family { form: Form::Pair { diagonal: *diagonal }, values };
                // What the larger player has beyond the other's size is coupled to nothing.
                let alone =
                    (0..2).filter(|&player| sizes[player] > couplings.len()).map(|player| Family {
                        form: mode(player),
                        values: Values::List(vec![diagonal[player].into()]),
                    });
                Ok(std::iter::once(pairs).chain(alone).collect())
            }
            _ => one(
                Form::Whole { jacobian, owners: owners(&players) },
                Values::List(vec![0.0.into()]),
            ),
        },
        _ => one(mode(0), Values::distinct(problem.eigenvalues()?.iter().copied())),
    }
}
