//! The settings with the least radius.

use super::assess::assess_within;
use super::dials::Dials;
use super::landscape::{Landscape, Purpose};
use super::lanes::LANES;
use super::objective::Radius;
use super::problem::Problem;
use super::scheme::{Scheme, evaluations};
use super::search::{Budget, minimise};
use super::verdict::{Behaviour, Verdict};
use crate::dynamics::Order;
use crate::error::{Result, ensure};
use crate::program::Method;
use crate::rules::{METHODS, Pattern};
use num_complex::Complex64;
use rayon::prelude::*;
use serde::Serialize;

/// The longest state whose tuned verdict is certified, which takes some milliseconds.
const MOST_CERTIFIED: usize = 96;
/// The longest state whose matrix is solved at every setting of a ranking.
const MOST_RANKED: usize = 24;

/// What a search is for.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The answer must still converge, at a tenth of its rate or more, when the game is scaled by
    /// this share either way. With 0 it is the bare optimum, which sits on a cliff.
    pub margin: f64,
    /// Whether a step size that may be complex is searched as such.
    pub complex_lr: bool,
    /// See [`Scheme::scaling`].
    pub scaling: Option<f64>,
    /// The seed of the search.
    pub seed: u64,
}

impl Default for Goal {
    fn default() -> Self {
        Self { margin: 0.1, complex_lr: false, scaling: None, seed: 0 }
    }
}

/// The best settings found for one method.
#[derive(Clone, Debug, Serialize)]
pub struct Tuned {
    /// The settings.
    #[serde(flatten)]
    pub scheme: Scheme,
    /// Whether they converge within the margin, to the equilibrium or a set of equilibria.
    pub converges: bool,
    /// The radius at exactly these settings.
    pub spectral_radius: f64,
    /// Whether its side of 1 is rigorous.
    pub certified: bool,
    /// The radius on the modes that are not null, which is what was made least.
    pub rate: f64,
    /// The same for each gradient evaluation.
    pub rate_per_evaluation: f64,
    /// The largest such radius as the game is scaled within the margin.
    pub rate_within_margin: f64,
    /// The eigenvalues of the Jacobian that are zero, which no setting moves.
    pub null_modes: usize,
    /// What these figures rest on.
    #[serde(skip)]
    pub notes: Vec<String>,
}

/// The settings of `patterns` with the least radius on `problem`. The search is global but not
/// exhaustive; the radius that is returned is computed anew from the rounded settings.
///
/// # Errors
/// As [`assess`](super::assess), for a margin outside `[0, 1)`, and where every setting needs the
/// eigenvalues of a matrix above 1024 x 1024.
///
/// ```
/// use unspiral::analysis::{Goal, Problem, tune};
/// use unspiral::Order;
///
/// let game = Problem::from_spectrum(vec![1.0.into(), 9.0.into()])?;
/// let bare = Goal { margin: 0.0, ..Goal::default() };
/// let best = tune(&game, &["momentum".parse()?], &Order::Simultaneous, &bare)?;
/// assert!((best.spectral_radius - 0.5).abs() < 1e-5); // heavy ball's (3 - 1) / (3 + 1)
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn tune(problem: &Problem, patterns: &[Pattern], order: &Order, goal: &Goal) -> Result<Tuned> {
    Search::new(problem, patterns, order, goal)?.run()
}

pub(super) struct Search<'a> {
    problem: &'a Problem,
    goal: Goal,
    dials: Dials,
    landscape: Landscape<'a>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        problem: &'a Problem,
        patterns: &[Pattern],
        order: &Order,
        goal: &Goal,
    ) -> Result<Self> {
        let margin = goal.margin;
        ensure!(
            (0.0..1.0).contains(&margin),
            Input,
            "the margin is {margin}; give a share from 0 to below 1, such as 0.1"
        );
        let specs: Vec<_> = patterns.iter().map(|pattern| pattern.base().clone()).collect();
        let base = Scheme { specs, order: order.clone(), scaling: goal.scaling };
        problem.players(&base)?;
        let dials = Dials::new(base, patterns, goal.complex_lr, problem.norm()?);
        let landscape = Landscape::new(problem, &dials.base, &dials.knobs(), Purpose::Search)?;
        Ok(Self { problem, goal: *goal, dials, landscape })
    }

    /// Whether a search takes a few seconds at most.
    pub(super) fn is_quick(&self) -> bool {
        self.landscape.solved_size().is_none_or(|size| size <= MOST_RANKED)
    }

    pub(super) fn run(&self) -> Result<Tuned> {
        self.report(&self.find(false))
    }

    /// Good settings that converge, if there are any, ten times as fast.
    pub(super) fn run_roughly(&self) -> Option<Tuned> {
        let found = Some(self.find(true)).filter(|found| self.value(found) < 1.0)?;
        self.report(&found).ok().filter(|tuned| tuned.converges)
    }

    fn objective(&self) -> Radius<'_> {
        Radius::new(&self.landscape, &self.dials, self.goal.margin)
    }

    fn value(&self, setting: &[Complex64]) -> f64 {
        self.objective().worst(setting).0
    }

    /// The best setting, in its plainest form that keeps nearly all of the rate.
    fn find(&self, is_rough: bool) -> Vec<Complex64> {
        let slack = match self.goal.margin > 0.0 {
            _ if is_rough => 3e-2,
            true => 1e-4,
            false => 1e-9,
        };
        let search = |dials: &Dials| match dials.dimensions() {
            0 => dials.setting(&[]),
            count => {
                let objective = Radius::new(&self.landscape, dials, self.goal.margin);
                dials.setting(&minimise(
                    &objective,
                    count,
                    self.budget(count, is_rough, slack),
                    self.goal.seed,
                ))
            }
        };
        // A complex momentum is often best when it is real, on an edge that a search seldom follows.
        let all = self.dials.with_real_momenta().into_iter().chain([self.dials.clone()]);
        let found =
            all.map(|dials| search(&dials)).min_by(|a, b| self.value(a).total_cmp(&self.value(b)));
        let found = found.expect("one search or two");
        let best = self.value(&found);
        let is_good = |setting: &Vec<_>| self.value(setting) <= best + slack * (1.0 - best).abs();
        // On a bilinear game only the product of the players' steps counts.
        let even = self.dials.with_equal_steps(&found).filter(is_good).unwrap_or(found);
        (2..17).map(|digits| self.dials.rounded(&even, digits)).find(is_good).unwrap_or(even)
    }

    fn report(&self, setting: &[Complex64]) -> Result<Tuned> {
        let Self { problem, dials, landscape, .. } = self;
        let (objective, scheme) = (self.objective(), dials.base.turned(&dials.knobs(), setting)?);
        let frozen = Scheme { scaling: scheme.scaling.or(Some(1.0)), ..problem.merged(&scheme)? };
        let assessment = assess_within(problem, &frozen, MOST_CERTIFIED)?;
        let reaches_a_set =
            assessment.marginal_behaviour == Some(Behaviour::ConvergesToEquilibriumSet);
        let rate = assessment
            .rate_on_other_modes
            .filter(|_| reaches_a_set)
            .unwrap_or(assessment.spectral_radius);
        let scaled = objective.scales().iter().filter(|&&scale| scale != 1.0);
        let rate_within_margin =
            scaled.map(|&scale| landscape.worst_at(setting, scale).0).fold(rate, f64::max);
        let cost = evaluations(&scheme.order.moves(problem.players(&scheme)?.len())?);
        let null = (landscape.null_modes > 0).then(|| {
            format!(
                "{} of the Jacobian's eigenvalues are zero, to its precision. No setting moves \
                 those, so the rate is that of the other modes.",
                landscape.null_modes
            )
        });
        Ok(Tuned {
            notes: [scheme.caveat(), problem.caveat(), null].into_iter().flatten().collect(),
            converges: (assessment.verdict == Verdict::Converges || reaches_a_set)
                && self.value(setting) < 1.0,
            spectral_radius: assessment.spectral_radius,
            certified: assessment.certified,
            rate,
            rate_per_evaluation: rate.powf(1.0 / cost as f64),
            rate_within_margin,
            null_modes: landscape.null_modes,
            scheme,
        })
    }

    fn budget(&self, dimensions: usize, is_rough: bool, tolerance: f64) -> Budget {
        let populations = if is_rough { 2 } else { [2, 6, 12, 16][dimensions.min(4) - 1] };
        let generations = if is_rough { 30 } else { 80 } * dimensions;
        let full = Budget { populations, size: LANES, generations, tolerance: tolerance / 10.0 };
        let Some(size) = self.landscape.solved_size().map(|size| size as f64) else { return full };
        // A search gets about five seconds of solves, but never less than a floor.
        let nanoseconds = size.powi(3) + 60.0 * size * size + 3e3;
        let solves = (if is_rough { 1e7 } else { 5e9 } / nanoseconds) as usize;
        match solves / (LANES * generations) {
            0 => Budget {
                populations: 1,
                size: 12,
                generations: (solves / 18).clamp(12 * dimensions, generations),
                ..full
            },
            affordable => Budget { populations: populations.min(affordable as u64), ..full },
        }
    }
}

/// Every linear method at its best.
#[derive(Clone, Debug)]
pub struct Ranking {
    /// The methods by their rate for each gradient evaluation, those that converge first.
    pub methods: Vec<Tuned>,
    /// Why alternating play is not among them, if it is not.
    pub left_out: Option<&'static str>,
}

/// The registered rules that are linear, with every key open that has no default.
pub(super) fn linear_patterns() -> Result<Vec<Pattern>> {
    let is_linear = |method: &&Method| method.graph().is_linear();
    METHODS.iter().filter(is_linear).map(|method| method.name.parse()).collect()
}

/// Tunes every linear rule in `order`, or in each order that the game allows.
///
/// # Errors
/// As [`tune`].
///
/// ```
/// use unspiral::analysis::{Goal, rank};
///
/// let ranking = rank(&"bilinear".parse()?, None, &Goal::default())?;
/// let last = ranking.methods.last().expect("a method");
/// assert!(ranking.methods[0].converges && !last.converges);
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn rank(problem: &Problem, order: Option<&Order>, goal: &Goal) -> Result<Ranking> {
    let (mut searches, mut left_out, patterns) = (Vec::new(), None, linear_patterns()?);
    let under = |order: &Order| -> Result<Vec<_>> {
        patterns.chunks(1).map(|pattern| Search::new(problem, pattern, order, goal)).collect()
    };
    if let Some(order) = order {
        searches = under(order)?;
    } else {
        searches
            .extend(under(&Order::Simultaneous)?.into_iter().chain(under(&Order::Extragradient)?));
        match problem
            .own_players()
            .filter(|players| players.len() > 1)
            .map(|_| under(&Order::ALTERNATING))
        {
            Some(Ok(more)) if more.iter().all(Search::is_quick) => searches.extend(more),
            Some(_) => {
                left_out =
                    Some("it is slow on a game of this size; ask for it with --order alternating")
            }
            None => left_out = Some("it needs a Jacobian and its players' sizes"),
        }
    }
    let mut methods = searches.par_iter().map(|search| search.run()).collect::<Result<Vec<_>>>()?;
    methods.sort_by(|a, b| {
        b.converges.cmp(&a.converges).then(a.rate_per_evaluation.total_cmp(&b.rate_per_evaluation))
    });
    Ok(Ranking { methods, left_out })
}
