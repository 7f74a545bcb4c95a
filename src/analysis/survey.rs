//! A large Jacobian reduced to its eigenvalues, with only those that set the radius made sharp.

use super::block::Block;
use super::landscape::{Landscape, Purpose};
use super::problem::{Problem, Shape};
use super::scheme::Scheme;
use crate::error::Result;
use crate::scalar::largest;
use crate::spectrum::large::Survey;
use num_complex::Complex64;
use rayon::prelude::*;

/// Up to this size a solve in f64 takes a third of a second, and the whole may still be certified.
const SMALL: usize = super::assess::MOST_ENCLOSED;
/// Values are sharpened two at a time. More than this many take longer than a solve in f64.
const MOST_SHARPENED: usize = 6;

/// The spectrum of a large `problem`, if a survey in f32 settles its radius under `scheme`. It does
/// not where many modes are nearly as slow as the slowest, or the radius is nearly 1.
pub(super) fn condense(problem: &Problem, scheme: &Scheme) -> Result<Option<Problem>> {
    let Shape::Matrix { jacobian, .. } = &problem.shape else { return Ok(None) };
    let is_worthwhile = jacobian.nrows() > SMALL
        && scheme.is_shared()
        && problem.zero_sum().is_none()
        && Block::components(jacobian).iter().any(|group| group.len() > SMALL);
    match is_worthwhile.then(|| Survey::new(jacobian)).flatten() {
        Some(survey) => sharpened(&survey, scheme, problem.rounding),
        None => Ok(None),
    }
}

fn sharpened(survey: &Survey, scheme: &Scheme, rounding: f64) -> Result<Option<Problem>> {
    let spectrum =
        |values, error| Problem::of(Shape::Spectrum { values, is_partial: false, error }, rounding);
    // A quarter of the survey's error is also the most that rounding each entry to f32 can do.
    let rough = spectrum(survey.values.clone(), survey.error / 4.0);
    let landscape = Landscape::new(&rough, scheme, &[], Purpose::Map)?;
    // The least and the largest radius of each mode over a square of this `error` about it.
    let ranges = |values: &[Complex64], error: f64| -> Vec<[f64; 2]> {
        let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(re, im)| {
            let moved: Vec<_> = values.iter().map(|z| z + Complex64::new(re, im) * error).collect();
            landscape.along(0, &[], &moved, 1.0)
        });
        let at = |i: usize| corners.iter().map(move |radii| radii[i]);
        (0..values.len()).map(|i| [at(i).fold(f64::INFINITY, f64::min), largest(at(i))]).collect()
    };
    // Numbers that were no better than f32 to begin with leave a radius this near 1 open anyway.
    let given = ranges(&survey.values, rough.blur()?);
    let [low, high] = [0, 1].map(|end| largest(given.iter().map(|range| range[end])));
    if rounding >= f32::EPSILON.into() && low <= 1.0 && 1.0 <= high {
        return Ok(Some(rough));
    }

    let (mut open, mut sharp, mut error) = (survey.values.clone(), Vec::new(), survey.error);
    open.retain(|value| value.im >= 0.0);
    let mut seen = 0.0_f64;
    loop {
        let floor = largest(landscape.along(0, &[], &sharp, 1.0));
        let mut ranked: Vec<_> = ranges(&open, error).into_iter().zip(open).collect();
        ranked.sort_by(|a, b| b.0[1].total_cmp(&a.0[1]));
        let floor = ranked.iter().map(|(range, _)| range[0]).fold(floor, f64::max);
        let contenders = ranked.iter().take_while(|(range, _)| range[1] >= floor).count();
        let is_near_one =
            ranked[..contenders].iter().any(|([low, high], _)| *low <= 1.0 && 1.0 <= *high);
        open = ranked.into_iter().map(|(_, value)| value).collect();
        if contenders == 0 {
            let with_conjugate =
                |z: Complex64| [z, z.conj()].into_iter().take(1 + usize::from(z.im != 0.0));
            return Ok(Some(spectrum(
                open.into_iter().chain(sharp).flat_map(with_conjugate).collect(),
                error,
            )));
        }
        if is_near_one
            || sharp.len() >= MOST_SHARPENED
            || (!sharp.is_empty() && contenders > MOST_SHARPENED)
        {
            return Ok(None);
        }
        let next: Vec<_> = open.drain(..contenders.min(2)).collect();
        let Some(found) =
            next.par_iter().map(|&value| survey.sharpen(value)).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        // The survey's bound is generous. Its neighbours are off about as much as these were.
        seen = next
            .iter()
            .zip(&found)
            .map(|(rough, sharp)| (rough - sharp).norm())
            .fold(seen, f64::max);
        error = (8.0 * seen).clamp(survey.error / 16.0, survey.error);
        sharp.extend(found);
    }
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
        let condensed = |jacobian: &DMatrix<f64>| {
            sharpened(&Survey::new(jacobian).unwrap(), &scheme, 0.0).unwrap()
        };
        let radius = |problem: &Problem| assess(problem, &scheme).unwrap().spectral_radius;

        let jacobian = &noise + DMatrix::identity(80, 80);
        let full = radius(&Problem::from_jacobian(jacobian.clone(), None).unwrap());
        assert!((radius(&condensed(&jacobian).unwrap()) - full).abs() <= 1e-9);
        let thin = noise.columns(0, 79);
        assert!(condensed(&(thin * thin.transpose())).is_none(), "a null mode needs f64");
    }
}
