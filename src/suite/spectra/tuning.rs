//! How much of heavy ball's acceleration is left at a phase, by numeric search.

use crate::error::{Result, ensure};
use crate::scalar::largest;
use crate::spectrum::complex_momentum_roots;
use crate::suite::check::{Evidence, Options};
use num_complex::Complex64;
use std::f64::consts::PI;

/// The Jacobian's eigenvalues fill the interval from 1 / KAPPA to 1.
const KAPPA: f64 = 100.0;

/// The least of `f` on `[low, high]`, from a grid that closes in on its best point.
fn minimum(mut low: f64, mut high: f64, f: impl Fn(f64) -> f64) -> f64 {
    let mut best = (f64::INFINITY, low);
    for _ in 0..5 {
        let spacing = (high - low) / 20.0;
        let grid = (0..=20).map(|k| low + spacing * f64::from(k)).map(|x| (f(x), x));
        best = grid.fold(best, |best, next| if next.0 < best.0 { next } else { best });
        (low, high) = (low.max(best.1 - spacing), high.min(best.1 + spacing));
    }
    best.0
}

fn best_radius(phase: f64) -> f64 {
    minimum(0.0, 1.0, |modulus| {
        minimum(0.0, 4.0, |step_size| {
            let momentum = Complex64::from_polar(modulus, phase);
            let eigenvalues = (0..5).map(|k| KAPPA.powf(-f64::from(k) / 4.0));
            largest(eigenvalues.map(|lambda| {
                complex_momentum_roots(step_size.into(), momentum, lambda.into())[0].norm()
            }))
        })
    })
}

/// Heavy ball's best radius is `(sqrt(kappa) - 1) / (sqrt(kappa) + 1)`. A phase keeps the
/// acceleration if it needs under 1.1 times as many steps, and loses it at over twice as many.
pub(super) fn phases(_: &Options) -> Result<Evidence> {
    let heavy_ball = (KAPPA.sqrt() - 1.0) / (KAPPA.sqrt() + 1.0);
    let (near, far) = (best_radius(PI / 64.0), best_radius(PI / 8.0));
    let steps = |radius: f64| heavy_ball.ln() / radius.ln();
    let message = format!(
        "tuned radius at kappa {KAPPA}: {near:.3} at pi/64, {far:.3} at pi/8, heavy ball {heavy_ball:.3}"
    );
    ensure!((1.0..1.1).contains(&steps(near)) && steps(far) > 2.0, Rejected, "{message}");
    Ok(Evidence::tested(message))
}
