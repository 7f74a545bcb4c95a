//! Whether rounding, in the game's numbers or in ours, explains a radius's distance from 1.

use super::block::{Block, Finding};
use super::scheme::Rules;
use super::verdict::{Behaviour, Evidence, Verdict};
use crate::algebra::Root;
use crate::error::Result;
use crate::random::Sequence;
use crate::scalar::largest;
use crate::spectrum::large;
use rayon::prelude::*;

/// How far each entry of a block's Jacobian may be off.
#[derive(Clone, Copy, Debug)]
pub(super) struct Doubt {
    /// As a share of the entry.
    pub(super) relative: f64,
    /// Whatever the entry.
    pub(super) absolute: f64,
    /// Both together, as a share of the whole game's size.
    pub(super) overall: f64,
}

impl Doubt {
    /// For entries that are stored with a relative error of `rounding`. Automatic differentiation
    /// leaves an error of one or two such roundings. Trials draw theirs evenly from up to this
    /// many, so that the largest of a few trials nearly always exceeds it.
    pub(super) fn in_entries(rounding: f64) -> Self {
        Self { relative: 8.0 * rounding, absolute: 0.0, overall: 8.0 * rounding }
    }
}

/// A block's verdict once rounding is allowed for.
#[derive(Clone, Debug)]
pub(super) struct Judgement {
    pub(super) verdict: Verdict,
    /// How far rounding can move the roots that are near the circle.
    pub(super) reach: f64,
    pub(super) behaviour: Option<Behaviour>,
}

impl Judgement {
    /// Whether `root` is on the circle, as far as can be told.
    pub(super) fn is_neutral(&self, root: &Root) -> bool {
        root.excess.abs() <= self.reach + if root.error.is_finite() { root.error } else { 0.0 }
    }
}

/// Judges `block`. With `is_suspect`, a radius that is not rigorous is tried for its conditioning
/// even when it is far from 1.
pub(super) fn judge(
    block: &Block,
    rules: &Rules,
    finding: &Finding,
    mut doubt: Doubt,
    is_suspect: bool,
) -> Result<Judgement> {
    let (excess, is_open) = (finding.excess(), finding.verdict.is_none());
    let mut noise = 0.0;
    if is_open {
        // The solver's own rounding acts as a change of the entries, and leaves this much besides.
        doubt.relative = doubt.relative.max(8.0 * f64::EPSILON);
        doubt.overall = doubt.overall.max(64.0 * f64::EPSILON);
        noise = 16.0 * (finding.roots.len() as f64).sqrt() * f64::EPSILON;
    }
    let mut judgement = Judgement {
        verdict: finding.verdict.unwrap_or(Verdict::of(excess)),
        reach: 0.0,
        behaviour: finding.behaviour,
    };
    // Even a double root moves by only about the square root of a change.
    let is_near = doubt.overall > 0.0 && excess.abs() <= 16.0 * doubt.overall.sqrt();
    if is_near || (is_open && is_suspect) {
        // Exact roots resolve what a solver cannot, so their trials are magnified to be seen.
        let zoom =
            if finding.evidence == Evidence::Exact { (1e-7 / doubt.overall).max(1.0) } else { 1.0 };
        let shifts = shifts(block, rules, finding, doubt, zoom)?;
        let crossing = shifts.iter().filter(|(excess, shift)| excess.abs() <= shift + 1e-12);
        judgement.reach = largest(crossing.map(|(_, shift)| shift / zoom)) + noise;
        // Past this the radius is ill-conditioned, and not even nearly known.
        if is_open && shifts[0].1.max(judgement.reach) > (1e3 * doubt.overall).max(1e-6) {
            judgement.verdict = Verdict::Inconclusive;
        } else if excess.abs() <= judgement.reach {
            judgement.verdict = Verdict::Marginal;
        }
    }
    if judgement.verdict == Verdict::Marginal {
        judgement.behaviour = Some(behaviour(block, rules, finding, doubt, &judgement)?);
    }
    Ok(judgement)
}

/// For each root from the largest down, its excess and the most that it moves in a few trials.
fn shifts(
    block: &Block,
    rules: &Rules,
    finding: &Finding,
    doubt: Doubt,
    zoom: f64,
) -> Result<Vec<(f64, f64)>> {
    let descending = |finding: &Finding| {
        let mut all: Vec<_> = finding.roots.iter().map(|root| root.excess).collect();
        all.sort_by(|a, b| b.total_cmp(a));
        all
    };
    let trial = |stream| {
        let (mut random, mut nearby) = (Sequence::new(0, stream), block.clone());
        nearby.jacobian.apply(|entry| {
            *entry +=
                zoom * random.uniform(-1.0, 1.0) * (doubt.relative * entry.abs() + doubt.absolute);
        });
        Ok(descending(&nearby.estimate(rules)?))
    };
    let count = if finding.roots.len() > 100 { 4 } else { 8 };
    let trials = (0..count).into_par_iter().map(trial).collect::<Result<Vec<_>>>()?;
    let moved =
        |(i, own): (usize, f64)| (own, largest(trials.iter().map(|all| (all[i] - own).abs())));
    Ok(descending(finding).into_iter().enumerate().map(moved).collect())
}

/// What the iterates of a marginal block do.
fn behaviour(
    block: &Block,
    rules: &Rules,
    finding: &Finding,
    doubt: Doubt,
    judgement: &Judgement,
) -> Result<Behaviour> {
    let neutral: Vec<_> = finding.roots.iter().filter(|root| judgement.is_neutral(root)).collect();
    // A null mode that rounding has turned into a slow rotation leaves the circle only by the square.
    let is_at_one = |root: &&Root| (root.value - 1.0).norm() <= judgement.reach.sqrt();
    let found = match finding.behaviour {
        Some(exact) => exact,
        None if grows(block, rules, judgement.reach)? => Behaviour::PolynomialGrowth,
        None if neutral.iter().all(is_at_one) => Behaviour::ConvergesToEquilibriumSet,
        None => Behaviour::BoundedOscillation,
    };
    if found != Behaviour::ConvergesToEquilibriumSet {
        return Ok(found);
    }
    let values = large::singular_values(&block.jacobian).unwrap_or_default();
    let share = doubt.relative.max(64.0 * f64::EPSILON);
    let floor = 16.0 * (share * largest(values.iter().copied()) + doubt.absolute);
    let null = values.iter().filter(|&&value| value <= floor).count();
    Ok(if neutral.len() > null { Behaviour::Stalls } else { found })
}

/// Whether the norm of the round's powers still doubles with the exponent, at the last two
/// doublings before a drift of `reach` a round would show.
fn grows(block: &Block, rules: &Rules, reach: f64) -> Result<bool> {
    let mut power = block.matrix(&rules.floats, &rules.moves)?;
    let mut doublings = 0;
    for _ in 0..(0.01 / reach).log2().clamp(2.0, 22.0) as usize {
        let next = large::product(&power, &power);
        doublings = if next.norm() >= 1.9 * power.norm() { doublings + 1 } else { 0 };
        power = next;
    }
    Ok(doublings >= 2)
}
