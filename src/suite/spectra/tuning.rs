//! Tuned methods: how much of heavy ball's acceleration is left at a phase, and the optima that are
//! known in closed form.

use crate::analysis::{Goal, Problem, tune};
use crate::error::{Result, ensure};
use crate::scalar::largest;
use crate::suite::check::{Evidence, Options};

/// The Jacobian's eigenvalues fill the interval from 1 / KAPPA to 1.
const KAPPA: f64 = 100.0;

fn best_radius(problem: &Problem, patterns: &[&str], order: &str, seed: u64) -> Result<f64> {
    let patterns = patterns.iter().map(|pattern| pattern.parse()).collect::<Result<Vec<_>>>()?;
    let goal = Goal { margin: 0.0, seed, ..Goal::default() };
    Ok(tune(problem, &patterns, &order.parse()?, &goal)?.spectral_radius)
}

/// A radius below an optimum would be a false one, and a search that is 1% short is a poor one.
pub(super) fn optima(options: &Options) -> Result<Evidence> {
    let (scalar, wide) = (Problem::mixture(0.0, 1.0)?, Problem::mixture(0.0, 10.0)?);
    let cooperative = Problem::from_spectrum(vec![1.0.into(), KAPPA.into()])?;
    let rows: [(_, &[_], _, f64); 7] = [
        (&cooperative, &["sgd"], "simultaneous", 99.0 / 101.0),
        (&cooperative, &["momentum"], "simultaneous", 9.0 / 11.0),
        (&scalar, &["optimistic"], "simultaneous", 0.5_f64.sqrt()),
        (&scalar, &["momentum", "momentum:beta=0"], "alternating", 0.5),
        (&scalar, &["momentum"], "alternating", 2.0 * 3.0_f64.sqrt() - 3.0),
        (&wide, &["sgd"], "extragradient", (1.0 - 100.0 / 101.0_f64.powi(2)).sqrt()),
        (&wide, &["momentum"], "simultaneous", 1.0),
    ];
    let mut shortfalls = Vec::new();
    for (problem, patterns, order, optimum) in rows {
        let found = best_radius(problem, patterns, order, options.seed)?;
        let allowed = if optimum < 1.0 { 0.01 * (1.0 - optimum) } else { 1e-6 };
        // Each optimum is a few roundings from its formula, and each radius is good to 1e-10.
        ensure!(
            (-1e-10..=allowed).contains(&(found - optimum)),
            Rejected,
            "{patterns:?} under {order} play is tuned to {found}, where the optimum is {optimum}"
        );
        shortfalls.push(found - optimum);
    }
    let (count, worst) = (shortfalls.len(), largest(shortfalls));
    Ok(Evidence::tested(format!(
        "{count} optima in closed form are reached, the worst to {worst:.0e}"
    )))
}

/// Heavy ball's best radius is `(sqrt(kappa) - 1) / (sqrt(kappa) + 1)`. A phase keeps the
/// acceleration if it needs under 1.1 times as many steps, and loses it at over twice as many.
pub(super) fn phases(options: &Options) -> Result<Evidence> {
    let heavy_ball = (KAPPA.sqrt() - 1.0) / (KAPPA.sqrt() + 1.0);
    let problem =
        Problem::from_spectrum((0..5).map(|k| KAPPA.powf(-f64::from(k) / 4.0).into()).collect())?;
    let at = |phase| {
        best_radius(
            &problem,
            &[&format!("complex-momentum:beta.arg={phase}")],
            "simultaneous",
            options.seed,
        )
    };
    let (near, far) = (at("pi/64")?, at("pi/8")?);
    let steps = |radius: f64| heavy_ball.ln() / radius.ln();
    let message = format!(
        "tuned radius at kappa {KAPPA}: {near:.3} at pi/64, {far:.3} at pi/8, heavy ball {heavy_ball:.3}"
    );
    ensure!((1.0..1.1).contains(&steps(near)) && steps(far) > 2.0, Rejected, "{message}");
    Ok(Evidence::tested(message))
}
