//! A large Jacobian reduced to its eigenvalues, with only those that set the radius made sharp.

use super::landscape::{Landscape, Purpose};
use super::problem::{Problem, Shape};
use super::scheme::Scheme;
use crate::error::Result;
use crate::spectrum::large::Survey;
use num_complex::Complex64;
use rayon::prelude::*;

/// Up to this size a solve in f64 takes a third of a second, and the whole may still be certified.
const SMALL: usize = super::assess::MOST_ENCLOSED;
/// Sharpening more values than this takes longer than a solve in f64.
const MOST_SHARPENED: usize = 4;

/// The spectrum of a large `problem`, if a survey in f32 settles its radius under `scheme`. It does
/// not where many modes are nearly as slow as the slowest, or the radius is nearly 1.
pub(super) fn condense(problem: &Problem, scheme: &Scheme) -> Result<Option<Problem>> {
    let Shape::Matrix { jacobian, .. } = &problem.shape else { return Ok(None) };
    let is_worthwhile = jacobian.nrows() > SMALL
        && scheme.is_shared()
        && problem.zero_sum().is_none()
        && super::block::Block::components(jacobian).iter().any(|group| group.len() > SMALL);
    match is_worthwhile.then(|| Survey::new(jacobian)).flatten() {
        Some(survey) => sharpened(&survey, scheme),
        None => Ok(None),
    }
}

fn sharpened(survey: &Survey, scheme: &Scheme) -> Result<Option<Problem>> {
    let error = survey.error;
    let spectrum = |values| Problem::of(Shape::Spectrum { values, is_partial: false, error }, 0.0);
    let rough = spectrum(survey.values.clone());
    let landscape = Landscape::new(&rough, scheme, &[], Purpose::Map)?;
    // The radius of each mode at the corners of a square about its disc of error.
    let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(re, im)| {
        let moved: Vec<_> =
            survey.values.iter().map(|z| z + Complex64::new(re, im) * error).collect();
        landscape.along(0, &[], &moved, 1.0)
    });
    let at = |i: usize| corners.iter().map(move |radii| radii[i]);
    let upper: Vec<_> = (0..survey.values.len()).filter(|&i| survey.values[i].im >= 0.0).collect();
    let floor = upper.iter().map(|&i| at(i).fold(f64::INFINITY, f64::min)).fold(0.0, f64::max);
    let contenders: Vec<_> =
        upper.iter().filter(|&&i| at(i).any(|radius| radius >= floor)).collect();
    let is_clear = floor > 1.0 || contenders.iter().all(|&&i| at(i).all(|radius| radius < 1.0));
    if contenders.len() > MOST_SHARPENED || !is_clear {
        return Ok(None);
    }
    let sharp: Option<Vec<_>> = contenders.par_iter().map(|&&i| survey.sharpen(i)).collect();
    let others = upper.iter().filter(|i| !contenders.contains(i)).map(|&i| survey.values[i]);
    let with_conjugate =
        |z: Complex64| [z, z.conj()].into_iter().take(1 + usize::from(z.im != 0.0));
    Ok(sharp.map(|sharp| spectrum(others.chain(sharp).flat_map(with_conjugate).collect())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::assess;
    use crate::dynamics::Order;
    use crate::random::Sequence;
    use nalgebra::DMatrix;

    #[test]
    fn a_survey_gives_the_radius_of_a_full_solve_or_declines() {
        let mut random = Sequence::new(3, 0);
        let noise = DMatrix::from_fn(80, 80, |_, _| random.uniform(-0.1, 0.1));
        let scheme =
            Scheme::new(["momentum:lr=0.5,beta=-0.2".parse().unwrap()], Order::Simultaneous);
        let condensed =
            |jacobian: &DMatrix<f64>| sharpened(&Survey::new(jacobian).unwrap(), &scheme).unwrap();
        let radius = |problem: &Problem| assess(problem, &scheme).unwrap().spectral_radius;

        let jacobian = &noise + DMatrix::identity(80, 80);
        let full = radius(&Problem::from_jacobian(jacobian.clone(), None).unwrap());
        assert!((radius(&condensed(&jacobian).unwrap()) - full).abs() <= 1e-9);
        let thin = noise.columns(0, 79);
        assert!(condensed(&(thin * thin.transpose())).is_none(), "a null mode needs f64");
    }
}
