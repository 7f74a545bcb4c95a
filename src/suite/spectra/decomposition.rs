//! The closed forms against a numeric eigendecomposition, and Theorem 3's Taylor terms.

use super::jacobians::{Family, Mode, Recipe, recipes};
use crate::dynamics::{Order, iteration_matrix};
use crate::error::{Result, ensure};
use crate::games::LinearGame;
use crate::random::mix;
use crate::rules::Spec;
use crate::scalar::largest;
use crate::spectrum::{
    Solver, augmented_jacobian, complex_momentum_roots, eigenvalues, momentum_roots,
    momentum_taylor, worst_share,
};
use crate::suite::check::{Evidence, Options};
use crate::suite::property::{mostly_rejected, sample};
use nalgebra::DMatrix;
use num_complex::Complex64;
use proptest::prelude::*;
use std::f64::consts::PI;

/// Cases of each family in the short form. A Jordan block costs half the digits or more, and no
/// balancing removes all of a bad scaling. Those two families make up under a fifth of the cases.
const FAMILIES: [(Family, u32); 6] = [
    (Family::General, 68),
    (Family::Skew, 68),
    (Family::Symmetric, 68),
    (Family::RankDeficient, 68),
    (Family::BadlyScaled, 30),
    (Family::Jordan, 30),
];
/// A case with a tolerance above this is loose. It still has to pass, and it is counted.
const LOOSE: f64 = 1e-6;

/// A step size and a momentum.
type Keys = [Complex64; 2];
/// Builds the matrix of one step from the game's Jacobian.
type Operator = fn(&DMatrix<f64>, Keys) -> Result<DMatrix<f64>>;
/// That matrix's eigenvalues for one eigenvalue of the Jacobian.
type ClosedForm = fn(Keys, Complex64) -> Vec<Complex64>;

const THEOREM_3: ClosedForm = |[step_size, momentum], eigenvalue| {
    momentum_roots(step_size.re, momentum.re, eigenvalue).into()
};

fn real_keys() -> impl Strategy<Value = Keys> {
    let momentum = prop_oneof![1 => Just(0.0), 1 => Just(-1.0), 14 => -1.1..1.1];
    (0.01..1.5, momentum)
        .prop_map(|(step_size, momentum): (f64, f64)| [step_size.into(), momentum.into()])
}

/// A momentum near zero or the real axis would make two of the cubic's roots meet at a null
/// eigenvalue. The reference cases cover those.
pub(super) fn complex_keys() -> impl Strategy<Value = Keys> {
    let keys = (0.02..1.0, -1.5..1.5, 0.3..1.0, 0.3..PI - 0.3, any::<bool>());
    keys.prop_map(|(size, tilt, modulus, phase, below): (f64, f64, f64, f64, bool)| {
        [
            Complex64::from_polar(size, tilt),
            Complex64::from_polar(modulus, if below { -phase } else { phase }),
        ]
    })
}

pub(super) fn printed_operator(options: &Options) -> Result<Evidence> {
    let printed: Operator = |jacobian, [step_size, momentum]| {
        Ok(augmented_jacobian(jacobian, step_size.re, momentum.re))
    };
    compare(options, real_keys().boxed(), printed, THEOREM_3)
}

/// The same seed gives the same Jacobians as in [`printed_operator`], so the two matrices match
/// one closed form and therefore each other.
pub(super) fn momentum_rule(options: &Options) -> Result<Evidence> {
    compare(
        options,
        real_keys().boxed(),
        |jacobian, keys| linearised("momentum", jacobian, keys),
        THEOREM_3,
    )
}

pub(super) fn complex_momentum_rule(options: &Options) -> Result<Evidence> {
    compare(
        options,
        complex_keys().boxed(),
        |jacobian, keys| linearised("complex-momentum", jacobian, keys),
        |[step_size, momentum], eigenvalue| {
            complex_momentum_roots(step_size, momentum, eigenvalue).into()
        },
    )
}

fn linearised(rule: &str, jacobian: &DMatrix<f64>, [lr, beta]: Keys) -> Result<DMatrix<f64>> {
    let game = LinearGame::new(jacobian.clone(), &[jacobian.nrows()])?;
    iteration_matrix(
        &game,
        &[Spec::new(rule, &[("lr", lr), ("beta", beta)])?],
        &Order::Simultaneous,
    )
}

struct Match {
    share: f64,
    is_loose: bool,
    by_nalgebra: bool,
    rejects_mutant: bool,
}

fn compare(
    options: &Options,
    keys: BoxedStrategy<Keys>,
    operator: Operator,
    closed_form: ClosedForm,
) -> Result<Evidence> {
    let test = |(recipe, keys): (Recipe, Keys)| {
        let (jacobian, grades) = recipe.jacobian();
        let found = eigenvalues(&operator(&jacobian, keys)?)?;
        // What the solver's balancing leaves of the grading enlarges its error.
        let left = found.balance.iter().zip(grades.iter().cycle());
        let left = left.filter_map(|(balance, grade)| balance.map(|balance| balance - grade));
        let spread = left.clone().max().zip(left.min()).map_or(0, |(high, low)| high - low);
        let solving = found.backward_error * 2.0_f64.powi(spread);
        let tolerances = tolerances(&recipe, solving, keys, operator, closed_form)?;
        let share = |keys: Keys| {
            let roots =
                recipe.spectrum().into_iter().flat_map(|mode| closed_form(keys, mode.eigenvalue));
            worst_share(&found.values, &roots.zip(tolerances.iter().copied()).collect::<Vec<_>>())
        };
        let matched = Match {
            share: share(keys),
            is_loose: largest(tolerances.iter().copied()) > LOOSE,
            by_nalgebra: found.solver == Solver::Nalgebra,
            rejects_mutant: share([keys[0] * 1.001, keys[1] * 1.001]) > 1.0,
        };
        let share = matched.share;
        ensure!(
            share <= 1.0,
            Rejected,
            "an eigenvalue is {share:.1e} tolerances from the closed form"
        );
        Ok(matched)
    };
    let (mut all, mut details) = (Vec::new(), Vec::new());
    for (family, quick) in FAMILIES {
        let (seed, cases) = (mix(options.seed, family as u64), options.cases(quick));
        let matches = sample(seed, cases, (recipes(family), keys.clone()), test)?;
        let rejected = matches.iter().filter(|case| case.rejects_mutant).count();
        let loose = matches.iter().filter(|case| case.is_loose).count();
        details.push(format!(
            "{family:?}: {cases} cases, {loose} loose, {rejected} reject keys 0.1% off"
        ));
        all.extend(matches);
    }
    mostly_rejected(
        "a closed form with keys 0.1% off",
        all.iter().map(|case| case.rejects_mutant),
    )?;
    let (cases, loose) = (all.len(), all.iter().filter(|case| case.is_loose).count());
    ensure!(
        5 * loose < cases,
        Undecided,
        "{loose} of {cases} cases have a tolerance above {LOOSE:e}"
    );
    let by_nalgebra = all.iter().filter(|case| case.by_nalgebra).count();
    let worst = largest(all.iter().map(|case| case.share));
    details.push(format!("the worst eigenvalue is at {worst:.1e} of its tolerance"));
    let message = format!(
        "{cases} Jacobians, {by_nalgebra} solved by nalgebra; {loose} with a tolerance above {LOOSE:e}"
    );
    Ok(Evidence { details, ..Evidence::tested(message) })
}

/// How far the solver may put each root of the closed form, from the conditioning of the problem.
///
/// The recipe's S turns the step's matrix into d x d blocks `M = M0 + lambda M1`, which a Jordan
/// chain joins by `M1`. It also enlarges the errors of `solving` and of forming the matrix by its
/// condition number, to `noise`. A computed eigenvalue z then has a resolvent of at least
/// `1 / noise` in some chain, and the resolvent of a block is `adj(M - z) / p(z)`. That bounds
/// `|p(z)|`, and so the distance from z to a root of p.
fn tolerances(
    recipe: &Recipe,
    solving: f64,
    keys: Keys,
    operator: Operator,
    closed_form: ClosedForm,
) -> Result<Vec<f64>> {
    let modes = recipe.spectrum();
    let constant = operator(&DMatrix::zeros(1, 1), keys)?;
    let slope = operator(&DMatrix::identity(1, 1), keys)? - &constant;
    // The Jacobian comes from four products of n terms each, around a stretch.
    let size = recipe.condition * (1.0 + largest(modes.iter().map(|mode| mode.eigenvalue.norm())));
    let forming = 4.0 * modes.len() as f64 * f64::EPSILON * size * slope.norm();
    let noise = recipe.condition * (solving + forming);

    let mut discs = Vec::new();
    for Mode { eigenvalue, chain } in modes {
        // A chain's resolvent is the sum of R (M1 R)^i for i below its length, so one of those
        // terms is at least 1 / (chain noise). This is the most that 1 / |R| can then be.
        let term =
            |i: i32| (chain as f64 * noise * slope.norm().powi(i)).powf(1.0 / f64::from(i + 1));
        let nearness = largest((0..chain as i32).map(term));
        let block = constant.zip_map(&slope, |constant, slope| constant + eigenvalue * slope);
        let roots = closed_form(keys, eigenvalue);
        for &root in &roots {
            // The adjugate's norm is the product of the d - 1 largest singular values of M - z.
            // Adding 1 covers the distance from the root to z; a disc that large is refused below.
            let shifted = &block - DMatrix::identity(roots.len(), roots.len()) * root;
            let value = nearness * (shifted.norm() + 1.0).powi(roots.len() as i32 - 1);
            // If this root is the nearest to z, each other is at least as far, and at least half
            // its gap away. So for each m, |z - root|^m times the other half gaps is at most |p|.
            let mut gaps: Vec<_> = roots.iter().map(|other| (other - root).norm() / 2.0).collect();
            gaps.sort_by(f64::total_cmp);
            let radius =
                |m: usize| (value / gaps[m..].iter().product::<f64>()).powf(1.0 / m as f64);
            let radius = (1..=roots.len()).map(radius).fold(f64::INFINITY, f64::min);
            ensure!(radius < 1.0, Undecided, "the root {root} is too ill-conditioned to compare");
            discs.push((root, radius));
        }
    }
    Ok(reach_of_clusters(&discs))
}

/// A connected cluster of discs holds as many eigenvalues as centres, but they may lie anywhere in
/// it. Gives the distance from each centre to the far side of its cluster.
fn reach_of_clusters(discs: &[(Complex64, f64)]) -> Vec<f64> {
    let mut cluster: Vec<usize> = (0..discs.len()).collect();
    for (i, (centre, radius)) in discs.iter().enumerate() {
        for (j, (other, reach)) in discs[..i].iter().enumerate() {
            let (from, to) = (cluster[i], cluster[j]);
            if from != to && (centre - other).norm() <= radius + reach {
                cluster.iter_mut().filter(|label| **label == from).for_each(|label| *label = to);
            }
        }
    }
    let reach = |((centre, _), label): (&(Complex64, f64), &usize)| {
        let members = discs.iter().zip(&cluster).filter(|&(_, other)| other == label);
        largest(members.map(|((other, radius), _)| (centre - other).norm() + radius))
    };
    discs.iter().zip(&cluster).map(reach).collect()
}

/// With x = eta lambda and u = 1 - x, the series goes on with `∓ x beta^2 / u^3`. Each later term
/// is smaller by at least `q = |beta| (1 + sqrt|x|)^2 / |u|^2`. So the error of the slide's terms
/// is that square term, to within a share `q / (1 - q)` of it.
pub(super) fn taylor_terms(options: &Options) -> Result<Evidence> {
    let product = (-1.0..3.0, -3.0..3.0).prop_map(|(re, im)| Complex64::new(re, im));
    let product = product.prop_filter("near 0 or 1", |x| x.norm() > 0.1 && (1.0 - x).norm() > 0.1);
    let strategy = (0.01..1.5, product, prop_oneof![Just(-1.0), Just(1.0)]);
    let test = |(step_size, x, sign): (f64, Complex64, f64)| {
        let (u, eigenvalue, mut rejects_mutant) = (1.0 - x, x / step_size, true);
        for q in (3..=12).map(|halvings| 0.5_f64.powi(halvings)) {
            let momentum = sign * q * u.norm_sqr() / (1.0 + x.norm().sqrt()).powi(2);
            let square = x * momentum * momentum / (u * u * u);
            // Each side is a dozen roundings of values no larger than 1 + |x|.
            let allowed = square.norm() * q / (1.0 - q) + 24.0 * f64::EPSILON * (1.0 + x.norm());
            let [plus, minus] = momentum_roots(step_size, momentum, eigenvalue);
            let off = |[first, second]: [Complex64; 2]| {
                largest([(plus - first + square).norm(), (minus - second - square).norm()])
                    / allowed
            };
            let share = off(momentum_taylor(step_size, momentum, eigenvalue));
            ensure!(
                share <= 1.0,
                Rejected,
                "at beta = {momentum:e} the error is not the square term"
            );
            rejects_mutant &= off(momentum_taylor(step_size, -momentum, eigenvalue)) > 1.0;
        }
        Ok(rejects_mutant)
    };
    let verdicts = sample(options.seed, options.cases(512), strategy, test)?;
    let cases = verdicts.len();
    mostly_rejected("a first-order term of the wrong sign", verdicts)?;
    Ok(Evidence::tested(format!(
        "the error falls as beta squared over 10 halvings, in {cases} cases"
    )))
}
