//! What an assessment says.

use num_complex::Complex64;
use serde::Serialize;

/// Whether play converges near the equilibrium.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The spectral radius is below 1.
    Converges,
    /// It is 1, or as near as rounding can put it.
    Marginal,
    /// The computation cannot tell, or the rule has no fixed linearisation.
    Inconclusive,
    /// It is above 1.
    Diverges,
}

impl Verdict {
    /// The verdict on a radius that is `excess` above 1.
    pub(super) fn of(excess: f64) -> Self {
        excess.partial_cmp(&0.0).map_or(Self::Inconclusive, |side| {
            [Self::Converges, Self::Marginal, Self::Diverges][(side as i8 + 1) as usize]
        })
    }

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        ["converges", "marginal", "inconclusive", "diverges"][self as usize]
    }
}

/// What iterates do at a radius of 1, from a generic state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Behaviour {
    /// They reach a set of equilibria, at a point that depends on the start.
    ConvergesToEquilibriumSet,
    /// They come to rest where the gradient need not vanish, as at a step size of zero.
    Stalls,
    /// They stay bounded and keep moving.
    BoundedOscillation,
    /// They grow as a power of the number of steps.
    PolynomialGrowth,
}

/// How a radius was found, from the weakest way to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// A floating-point eigensolver.
    FloatingPoint,
    /// Discs that are shown to hold the eigenvalues, every rounding included.
    Enclosure,
    /// The characteristic polynomial in exact arithmetic.
    Exact,
}

/// The verdict on a scheme and a game.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// Whether it converges.
    pub verdict: Verdict,
    /// The largest modulus among the eigenvalues of one round.
    pub spectral_radius: f64,
    /// Whether the verdict is rigorous for the numbers given.
    pub certified: bool,
    /// How the radius was found.
    pub evidence: Evidence,
    /// Rigorous bounds on the radius, where there are any.
    pub radius_bounds: Option<[f64; 2]>,
    /// The radius less 1, which keeps its digits where the radius itself reads 1.
    pub excess: f64,
    /// How far rounding can move the radius, where that is why the verdict is marginal.
    pub rounding_reach: Option<f64>,
    /// What iterates do, if the verdict is marginal.
    pub marginal_behaviour: Option<Behaviour>,
    /// Then, the largest modulus among the eigenvalues that are clear of the circle.
    pub rate_on_other_modes: Option<f64>,
    /// The eigenvalue of one round that has the largest modulus.
    pub limiting_root: Complex64,
    /// The eigenvalues of one round. A repeated mode, or one of a continuum, may be left out.
    #[serde(skip)]
    pub roots: Vec<Complex64>,
}
