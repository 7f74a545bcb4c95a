//! Eigenvalues, verdicts, tuning and maps.

use super::{Timed, calls_a_second, noise};
use crate::analysis::{Goal, Problem, Scheme, Verdict, analyze, assess, map, tune};
use crate::dynamics::Order;
use crate::error::{Error, Result, ensure};
use crate::formats::write_npy;
use crate::spectrum::{complex_momentum_roots, eigenvalues};
use nalgebra::DMatrix;
use num_complex::Complex64;

/// A Jacobian whose eigenvalues fill a disc of radius 0.87 about 1.
fn jacobian(n: usize) -> DMatrix<f64> {
    DMatrix::from_row_iterator(n, n, noise(n * n)) * (1.5 / (n as f64).sqrt())
        + DMatrix::identity(n, n)
}

/// `eigenvalues` checks each of its own answers.
pub(super) fn all_eigenvalues(n: usize) -> Result<Timed> {
    let matrix = jacobian(n);
    let radius = eigenvalues(&matrix)?.radius();
    Ok((calls_a_second(|| eigenvalues(&matrix).map(drop))?, Some(radius)))
}

pub(super) fn analysis(n: usize) -> Result<Timed> {
    let scheme = Scheme::new(["momentum:lr=0.3,beta=-0.2".parse()?], Order::Simultaneous);
    let (matrix, mut radius) = (jacobian(n), f64::NAN);
    let rate = calls_a_second(|| {
        let found = analyze(&Problem::from_jacobian(matrix.clone(), None)?, &scheme)?.assessment;
        ensure!(found.verdict == Verdict::Converges, Rejected, "a stable game gets {found:?}");
        radius = found.spectral_radius;
        Ok(())
    })?;
    Ok((rate, Some(radius)))
}

pub(super) fn tuning(n: usize) -> Result<Timed> {
    let (matrix, patterns) = (jacobian(n), ["complex-momentum".parse()?]);
    let problem = || Problem::from_jacobian(matrix.clone(), None);
    let search = || {
        tune(&problem()?, &patterns, &Order::Simultaneous, &Goal { margin: 0.0, ..Goal::default() })
    };
    let tuned = search()?;
    let found = assess(&problem()?, &tuned.scheme)?;
    ensure!(
        found.certified && found.verdict == Verdict::Converges,
        Rejected,
        "tuning gives {found:?}"
    );
    Ok((calls_a_second(|| search().map(drop))?, Some(found.spectral_radius)))
}

/// The map over complex beta on the scalar bilinear game, with its file written.
pub(super) fn mapping(side: usize) -> Result<Timed> {
    let (problem, patterns) = (Problem::mixture(0.0, 1.0)?, ["complex-momentum:lr=0.1".parse()?]);
    let axes = [format!("beta.arg=0:pi:{side}").parse()?, format!("beta.abs=0:1:{side}").parse()?];
    let folder = tempfile::tempdir()
        .map_err(|cause| Error::file(&std::env::temp_dir(), cause, "set TMPDIR"))?;
    let draw = || {
        let found = map(&problem, &patterns, &Order::Simultaneous, None, axes.clone(), &|_| {})?;
        write_npy(&folder.path().join("map.npy"), &[side as u64; 2], &found.radii).map(|()| found)
    };
    let found = draw()?;
    for (at, radius) in found.radii.iter().enumerate().step_by(97) {
        let beta = Complex64::from_polar(axes[1].values[at / side], axes[0].values[at % side]);
        let expected = complex_momentum_roots(0.1.into(), beta, Complex64::I)[0].norm();
        ensure!(
            (radius - expected).abs() <= 1e-6,
            Rejected,
            "the map has {radius} at {beta}, not {expected}"
        );
    }
    Ok(((side * side) as f64 * calls_a_second(|| draw().map(drop))?, Some(found.least)))
}
