//! Why a scheme diverges, and one that converges instead.

use super::block::Block;
use super::problem::Problem;
use super::scheme::{Rules, Scheme};
use super::tune::{Goal, Search, Tuned, linear_patterns};
use crate::dynamics::Order;
use crate::error::Result;
use crate::rules::{Pattern, brief};
use nalgebra::DMatrix;
use num_complex::Complex64;
use rayon::prelude::*;

/// The cause of divergence, given the stable `limits` of the step sizes and the `limiting`
/// eigenvalue, where there are any.
pub(super) fn cause(
    problem: &Problem,
    scheme: &Scheme,
    limits: Option<&[Complex64]>,
    limiting: Option<Complex64>,
) -> Result<String> {
    let rules = Rules::new(scheme, problem.players(scheme)?.len())?;
    for (player, spec) in scheme.specs.iter().enumerate() {
        let idle =
            Block { jacobian: DMatrix::zeros(1, 1), owners: vec![player] }.estimate(&rules)?;
        if idle.excess() > 1e-6 {
            return Ok(format!(
                "`{spec}` grows by {} a round on its own, with no gradient at all, so its momentum \
                 or its weight decay is too large.",
                brief((1.0 + idle.excess()).into())
            ));
        }
    }
    if let Some((limit, step)) =
        limits.and_then(|limits| limits.first().zip(scheme.specs[0].get("lr")))
    {
        let ratio = step.norm() / limit.norm();
        return Ok(match ratio >= 1.0 {
            true => format!(
                "The step is too large: {} times the largest stable one.",
                brief(ratio.into())
            ),
            false => {
                "The step is too small for this method, which converges here only at larger ones."
                    .into()
            }
        });
    }
    let (values, blur) = (problem.eigenvalues()?, problem.blur()?);
    let moving = values.iter().filter(|value| value.norm() > blur);
    let upper = moving.map(|value| Complex64::new(value.re, value.im.abs()));
    let steepest = upper.max_by(|a, b| a.arg().total_cmp(&b.arg()));
    Ok(match limiting.filter(|value| value.re < -blur).or(steepest) {
        Some(value) if value.re < -blur => format!(
            "The game has the eigenvalue {}, whose real part is negative: the equilibrium repels \
             gradient flow along it, and no step size of this method holds it.",
            brief(value)
        ),
        Some(value) if value.re <= blur => format!(
            "The game rotates without damping, at the eigenvalue {}. This method turns that \
             rotation into an outward spiral at every step size.",
            brief(value)
        ),
        _ => "No step size was found at which these momenta converge in this order of play.".into(),
    })
}

/// A scheme that converges with a margin, from a rough search. The scheme's own rules and order
/// come first, then the other orders, and last a step size for each player.
pub(super) fn alternative(problem: &Problem, scheme: &Scheme) -> Result<Option<Tuned>> {
    let (all, goal) = (linear_patterns()?, Goal::default());
    let each = |order: Order| {
        all.iter().map(|pattern| (vec![pattern.clone()], order.clone())).collect::<Vec<_>>()
    };
    let mut stages = vec![each(Order::Simultaneous), each(Order::Extragradient)];
    if !scheme.is_adaptive() {
        let retuned = |spec: &crate::rules::Spec| {
            let mut required = spec.method().keys.iter().filter(|key| key.default.is_none());
            required.try_fold(Pattern::from(spec.clone()), |pattern, key| pattern.opening(key.name))
        };
        stages.insert(
            0,
            vec![(scheme.specs.iter().map(retuned).collect::<Result<_>>()?, scheme.order.clone())],
        );
    }
    let players = problem.players(&Scheme { order: Order::ALTERNATING, ..scheme.clone() });
    if let Ok(players @ 2..=4) = players.map(|players| players.len()) {
        let apart = [Order::Simultaneous, Order::ALTERNATING]
            .map(|order| (vec![all[0].clone(); players], order));
        stages.extend([each(Order::ALTERNATING), apart.into()]);
    }
    for stage in stages {
        let attempt = |(patterns, order): &(Vec<Pattern>, Order)| {
            let search =
                Search::new(problem, patterns, order, &goal).ok().filter(Search::is_quick)?;
            search.run_roughly()
        };
        let found = stage.par_iter().filter_map(attempt);
        if let Some(best) =
            found.min_by(|a, b| a.rate_per_evaluation.total_cmp(&b.rate_per_evaluation))
        {
            return Ok(Some(best));
        }
    }
    Ok(None)
}
