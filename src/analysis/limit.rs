//! The largest step size at which a scheme still converges.

use super::assess::assess_within;
use super::landscape::{Knob, Landscape, Purpose};
use super::problem::Problem;
use super::scheme::Scheme;
use super::verdict::Verdict;
use crate::error::Result;
use crate::scalar::largest;
use num_complex::Complex64;
use rayon::prelude::*;

/// Steps are tried between these multiples of one over the Jacobian's size. Below the first, a
/// rotation's growth is lost in rounding.
const RANGE: [f64; 2] = [1e-6, 1e4];
/// The longest state whose limit gets nine digits. A longer one's gets three.
const QUICK: usize = 64;

/// Each optimizer's step size at the end of the stable range that holds the scheme's own, or
/// failing that the nearest one, with all of them scaled together. Null modes are left out.
///
/// A scheme that converges at no step size may still stay bounded, as alternating descent does on a
/// bilinear game. The end of that range is given then.
pub(super) fn largest_stable_steps(
    problem: &Problem,
    scheme: &Scheme,
    verdict: Verdict,
) -> Result<Option<Vec<Complex64>>> {
    let is_quick = Landscape::new(problem, scheme, &[], Purpose::Map)?
        .solved_size()
        .is_none_or(|size| size <= QUICK);
    let found = match last_stable(problem, scheme, false)? {
        None if verdict == Verdict::Marginal || is_quick => {
            // Slow growth at a small step passes for an orbit, so a step well inside the range is tried.
            let is_orbit = |(knobs, limits): &(Vec<Knob>, Vec<Complex64>)| {
                let inside: Vec<_> = limits.iter().map(|limit| limit * 0.75).collect();
                let found =
                    scheme.turned(knobs, &inside).and_then(|own| assess_within(problem, &own, 32));
                found.is_ok_and(|found| found.verdict == Verdict::Marginal)
            };
            last_stable(problem, scheme, true)?.filter(is_orbit)
        }
        found => found,
    };
    Ok(found.map(|(_, limits)| limits))
}

/// The step sizes as knobs, and their limits. With `allows_orbits`, a radius of 1 counts as stable.
fn last_stable(
    problem: &Problem,
    scheme: &Scheme,
    allows_orbits: bool,
) -> Result<Option<(Vec<Knob>, Vec<Complex64>)>> {
    let (mut knobs, mut steps) = (Vec::new(), Vec::new());
    for (spec, own) in scheme.specs.iter().enumerate() {
        let Some(step) = own.get("lr") else { return Ok(None) };
        knobs.push(Knob { spec, key: own.method().position("lr")?, is_real: step.im == 0.0 });
        steps.push(step);
    }
    let frozen = scheme.scaling.filter(|_| scheme.is_adaptive()).unwrap_or(1.0);
    let size = largest(steps.iter().map(|step| step.norm())) * problem.norm()? / frozen;
    if !size.is_normal() {
        return Ok(None);
    }
    let landscape = Landscape::new(problem, scheme, &knobs, Purpose::Search)?;
    let scaled = |factor: f64| steps.iter().map(|step| step * factor).collect::<Vec<_>>();
    // An orbit's radius is 1 give or take the rounding of a double root.
    let ceiling = if allows_orbits { 1.0 + 1e-6 + problem.rounding.sqrt() } else { 1.0 };
    let is_stable = |&factor: &f64| landscape.worst_at(&scaled(factor), 1.0).0 < ceiling;
    let is_slow = landscape.solved_size().is_some_and(|size| size > QUICK);
    let (ratio, accuracy) = if is_slow { (4.0, 1e-3) } else { (2.0_f64.sqrt(), 1e-9) };

    let [least, most] = RANGE.map(|end| end / size);
    let ladder = |from: f64, ratio: f64| -> Vec<f64> {
        let rungs = std::iter::successors(Some(from), |factor| Some(factor * ratio));
        rungs
            .take_while(|&factor| if ratio > 1.0 { factor <= most } else { factor >= least })
            .collect()
    };
    let first = |rungs: &[f64], wanted: bool| {
        rungs.chunks(2).find_map(|pair| {
            pair.par_iter().copied().find_first(|factor| is_stable(factor) == wanted)
        })
    };
    let start = most.min(1.0);
    let nearby =
        [vec![start], ladder(start / ratio, 1.0 / ratio), ladder(start * ratio, ratio)].concat();
    let Some(stable) = first(&nearby, true) else { return Ok(None) };
    let Some(mut high) = first(&ladder(stable * ratio, ratio), false) else { return Ok(None) };
    let mut low = high / ratio;
    while high - low > accuracy * low {
        let thirds = [low + (high - low) / 3.0, high - (high - low) / 3.0];
        (low, high) = match first(&thirds, false) {
            Some(unstable) if unstable == thirds[0] => (low, unstable),
            Some(unstable) => (thirds[0], unstable),
            None => (thirds[1], high),
        };
    }
    Ok(Some((knobs, scaled(low))))
}
