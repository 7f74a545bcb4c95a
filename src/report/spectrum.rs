//! The leading eigenvalues of a GAN, as text and as a file.

use crate::formats::{Exported, spectrum_npz};
use crate::gan::GameSpectrum;
use crate::spectrum::Estimate;
use std::io;

/// The bytes of the npz file that `analyze --spectrum` and `tune --spectrum` read.
///
/// # Errors
/// If the file cannot be encoded.
pub fn spectrum_file(spectrum: &GameSpectrum) -> io::Result<Vec<u8>> {
    let GameSpectrum { rounding, stationarity, stationary, step, .. } = *spectrum;
    let (values, residuals): (Vec<_>, Vec<_>) =
        spectrum.eigenvalues.iter().map(|found| (found.value, found.residual)).unzip();
    spectrum_npz(&values, &residuals, Exported { rounding, stationarity, stationary, step })
}

/// A table of the eigenvalues, and what they must be read with.
pub fn spectrum_text(spectrum: &GameSpectrum) -> String {
    let GameSpectrum { seed, step, batches, sought, products, ref eigenvalues, .. } = *spectrum;
    let mut lines = vec![
        format!(
            "Leading eigenvalues of the game's Jacobian, for seed {seed} at step {step} \
             (batches {batches}, products {products}):\n"
        ),
        format!(
            "{:>12}  {:>12}  {:>10}  {:>6}  {:>8}  in the discriminator",
            "real", "imaginary", "modulus", "angle", "residual"
        ),
    ];
    let upper = eigenvalues.iter().filter(|found| found.value.im >= 0.0);
    lines.extend(upper.map(|&Estimate { value, residual, ref shares }| {
        let imaginary = if value.im == 0.0 { "0".into() } else { format!("±{:.4e}", value.im) };
        let (modulus, angle, share) = (value.norm(), value.arg().to_degrees(), 100.0 * shares[0]);
        format!(
            "{:>12.4e}  {imaginary:>12}  {modulus:>10.3e}  {angle:>5.1}°  {residual:>8.1e}  {share:>3.0}%",
            value.re
        )
    }));
    lines.push(String::new());
    if eigenvalues.len() < sought {
        lines.push(format!("Only the first {} of {sought} converged.", eigenvalues.len()));
    }
    lines.extend([kinds(spectrum), gradients(spectrum), standing(spectrum)]);
    lines.join("\n")
}

/// How many eigenvalues turn, and how many repel.
pub(super) fn kinds(spectrum: &GameSpectrum) -> String {
    let values = || spectrum.eigenvalues.iter().map(|found| found.value);
    format!(
        "Of these {}, {} are complex, {} lie nearer to the imaginary axis than to the real one, \
         and {} have a negative real part.",
        values().count(),
        values().filter(|value| value.im != 0.0).count(),
        values().filter(|value| value.im.abs() > value.re.abs()).count(),
        values().filter(|value| value.re < 0.0).count()
    )
}

fn gradients(spectrum: &GameSpectrum) -> String {
    let [first, second] = spectrum.gradient_norms;
    let noise = spectrum.gradient_noise.map_or(String::new(), |[first, second]| {
        format!("; the batches' noise alone would give {first:.2e} and {second:.2e}")
    });
    format!("The gradients of D and G have lengths {first:.2e} and {second:.2e}{noise}.")
}

/// How far the point is from stationary.
pub(super) fn standing(spectrum: &GameSpectrum) -> String {
    let distance = match spectrum.stationarity {
        f64::INFINITY => "the linearised game has no equilibrium".to_owned(),
        share => format!("an equilibrium is at least {share:.1e} of the parameters' length away"),
    };
    match spectrum.stationary {
        true => format!("The point may be stationary: {distance}, which rounding can explain."),
        false => format!("The point is not stationary: {distance}."),
    }
}
