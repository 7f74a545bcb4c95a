//! What the rules do when they run.

use super::decomposition::complex_keys;
use crate::conformance::{Coverage, OnCpu, check, edge_cases};
use crate::dynamics::{Order, Play};
use crate::error::{Result, ensure};
use crate::games::LinearGame;
use crate::rules::{METHODS, Optimizer, Spec};
use crate::spectrum::{complex_momentum_roots, momentum_roots};
use crate::suite::check::{Evidence, Options};
use crate::suite::property::{mostly_rejected, sample};
use nalgebra::DMatrix;
use num_complex::Complex64;
use proptest::prelude::*;
use std::f64::consts::PI;

/// Equation 5: the buffer's real part weighs the gradient of k steps ago by
/// `-cos(k arg beta) |beta|^k`.
pub(super) fn cosine_weights(options: &Options) -> Result<Evidence> {
    let strategy = (0.0..1.0, -PI..PI, prop::collection::vec(-10.0..10.0, 3..60));
    let test = |(modulus, phase, grads): (f64, f64, Vec<f64>)| {
        let momentum = Complex64::from_polar(modulus, phase);
        let spec = Spec::new("complex-momentum", &[("lr", 1.0.into()), ("beta", momentum)])?;
        let (mut optimizer, mut rejects_mutant) = (Optimizer::new(&spec, 1), false);
        for (step, &g) in grads.iter().enumerate() {
            optimizer.step(&mut [0.0], &[g])?;
            let past = || (0..).map(f64::from).zip(grads[..=step].iter().rev());
            let sum = |weight: &dyn Fn(f64) -> f64| {
                past().map(|(k, g)| -weight(k) * modulus.powf(k) * g).sum::<f64>()
            };
            // On either side a term passes through at most 4 roundings for each step so far.
            let size: f64 = past().map(|(k, g)| modulus.powf(k) * g.abs()).sum();
            let allowed = 8.0 * (step + 1) as f64 * f64::EPSILON * size;
            let (found, expected) = (optimizer.state()[0][0], sum(&|k| (k * phase).cos()));
            ensure!(
                (found - expected).abs() <= allowed,
                Rejected,
                "Re m is {found} at step {}, not {expected}",
                step + 1
            );
            rejects_mutant |= (found - sum(&|k| phase.cos().powf(k))).abs() > allowed;
        }
        Ok(rejects_mutant)
    };
    let verdicts = sample(options.seed, options.cases(256), strategy, test)?;
    let cases = verdicts.len();
    mostly_rejected("a buffer without its imaginary part", verdicts)?;
    Ok(Evidence::tested(format!("equation 5 holds at every step of {cases} sequences")))
}

/// On the scalar mixed game, `z = x + i y` follows one eigenvalue, so after t steps from fresh
/// state it is the sum of `c_j mu_j^t` over the roots. Here `c_j` is the residue at `mu_j` of
/// `q / p`, where p has those roots and q has the momentum and, if it is complex, its conjugate.
pub(super) fn decay(options: &Options) -> Result<Evidence> {
    const STEPS: i32 = 150;
    let modes = |alpha: f64, sigma: f64, [lr, beta]: [Complex64; 2]| {
        let eigenvalue = Complex64::new(2.0 * alpha, -(1.0 - alpha) * sigma);
        match beta.im == 0.0 {
            true => ("momentum", momentum_roots(lr.re, beta.re, eigenvalue).to_vec(), vec![beta]),
            false => (
                "complex-momentum",
                complex_momentum_roots(lr, beta, eigenvalue).to_vec(),
                vec![beta, beta.conj()],
            ),
        }
    };
    let real = (0.02..1.0, -0.95..0.95).prop_map(|(lr, beta): (f64, f64)| [lr.into(), beta.into()]);
    let strategy = (0.0..1.0, 0.1..2.0, prop_oneof![real, complex_keys()]);
    let strategy = strategy.prop_filter("roots too close", move |&(alpha, sigma, keys)| {
        let roots = modes(alpha, sigma, keys).1;
        (0..roots.len()).all(|i| (0..i).all(|j| (roots[i] - roots[j]).norm() > 0.1))
    });
    let test = |(alpha, sigma, keys): (f64, f64, [Complex64; 2])| {
        let (rule, roots, zeros) = modes(alpha, sigma, keys);
        let game = LinearGame::quadratic(alpha, &DMatrix::from_element(1, 1, sigma))?;
        let spec = Spec::new(rule, &[("lr", keys[0]), ("beta", keys[1])])?;
        let mut play = Play::new(&game, &[spec], &Order::Simultaneous, &[1.0, 0.0])?;
        (0..STEPS).try_for_each(|_| play.round())?;
        let distance = play.point()[0].hypot(play.point()[1]);

        let product = |z: Complex64, others: &[Complex64]| {
            others
                .iter()
                .filter(|&&other| other != z)
                .map(|other| (z - other).norm())
                .product::<f64>()
        };
        let weight = |z: Complex64| {
            zeros.iter().map(|zero| (z - zero).norm()).product::<f64>() / product(z, &roots)
        };
        let radius = roots[0].norm();
        let transient: f64 =
            roots[1..].iter().map(|&z| weight(z) * (z.norm() / radius).powi(STEPS)).sum();
        // A step rounds under 16 times, on entries below 4. The dominant mode amplifies that, and
        // the error of the root itself, by at most 8 / gap for each other root.
        let amplification = 8.0_f64.powi(roots.len() as i32 - 1) / product(roots[0], &roots);
        let size: f64 = roots.iter().map(|&z| weight(z)).sum();
        let rounding = 64.0 * f64::from(STEPS) * f64::EPSILON * amplification * size / radius;
        let fits = |radius: f64| {
            (distance / radius.powi(STEPS) - weight(roots[0])).abs() <= transient + rounding
        };
        let rate = distance.powf(1.0 / f64::from(STEPS));
        ensure!(
            fits(radius),
            Rejected,
            "the distance changes by {rate} a step; the radius is {radius}"
        );
        Ok((radius < 1.0, !fits(radius * 1.001)))
    };
    let results = sample(options.seed, options.cases(512), strategy, test)?;
    mostly_rejected("a radius 0.1% off", results.iter().map(|result| result.1))?;
    let decays = results.iter().filter(|result| result.0).count();
    let grows = results.len() - decays;
    Ok(Evidence::tested(format!(
        "{decays} trajectories decay and {grows} grow at the predicted rate"
    )))
}

pub(super) fn single_precision(options: &Options) -> Result<Evidence> {
    let mut coverage = Coverage::default();
    for method in METHODS {
        coverage.merge(check(&mut OnCpu::default(), edge_cases(method, options.seed)?)?);
    }
    Ok(Evidence::covering("every rule on the CPU", coverage))
}
