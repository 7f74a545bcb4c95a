//! The verdicts of `analyze`, against reference values and against a second exact route.

use super::reference::GameCase;
use crate::algebra::{Polynomial, Rational};
use crate::analysis::{Problem, Scheme, Verdict, assess};
use crate::dynamics::{ExactPlay, Order};
use crate::error::{Error, Result, ensure};
use crate::program::ExactRule;
use crate::random::Sequence;
use crate::rules::Spec;
use crate::suite::check::{Evidence, Options, Status};
use crate::suite::property::mostly_rejected;
use nalgebra::DMatrix;
use num_complex::Complex64;
use serde_json::json;

/// What is promised of a small game's radius, at multiple roots too.
const ACCURACY: f64 = 1e-9;

pub(super) fn reference(_: &Options) -> Result<Evidence> {
    let (cases, mut wrong) = (GameCase::all()?, Vec::new());
    for case in &cases {
        let (jacobian, specs, order) = case.play()?;
        let scheme = Scheme::new(specs, order);
        let matches = |jacobian| -> Result<_> {
            let found = assess(&Problem::from_jacobian(jacobian, Some(&case.blocks))?, &scheme)?;
            let is_right = found.certified
                && found.verdict.name() == case.verdict
                && json!(found.marginal_behaviour) == case.marginal_behaviour
                && (found.spectral_radius - case.spectral_radius).abs() <= ACCURACY;
            Ok((is_right, found))
        };
        let (is_right, found) = matches(jacobian.clone())?;
        let GameCase { name, verdict, spectral_radius, .. } = case;
        ensure!(is_right, Rejected, "{name} {verdict} with {spectral_radius}, but got {found:?}");
        wrong.push(!matches(jacobian * (1.0 + 1e-5))?.0);
    }
    let fails = mostly_rejected("a game scaled by 1 + 1e-5", wrong)?;
    let count = cases.len();
    Ok(Evidence::new(
        Status::Certified,
        format!("{count} verdicts, radii to {ACCURACY:e}; scaling by 1 + 1e-5 changes {fails}"),
    ))
}

/// Random games at the two floats on either side of their largest stable step, where the radius is
/// within about 1e-16 of 1. Sturm sequences on fractions, which enclose nothing, must agree.
pub(super) fn certificates(options: &Options) -> Result<Evidence> {
    let (mut random, count) = (Sequence::new(options.seed, 0), options.cases(6));
    for _ in 0..count {
        let mut draw = |low, high| (random.uniform(low, high) * 64.0).round() / 64.0;
        let jacobian = DMatrix::from_fn(2, 2, |i, j| draw(-0.5, 0.5) + 1.5 * f64::from(i == j));
        let beta = Complex64::new(draw(-0.5, 0.5), draw(0.0, 0.25));
        let order: Order = random
            .pick(["simultaneous", "alternating", "alternating:2,1", "extragradient"])
            .parse()?;
        let problem = Problem::from_jacobian(jacobian.clone(), Some(&[1, 1]))?;
        let keys = |lr: f64| [("lr", lr.into()), ("beta", beta)];
        let spec = |lr| Spec::new("complex-momentum", &keys(lr));
        let found = |lr| assess(&problem, &Scheme::new([spec(lr)?], order.clone()));
        let mut ends = [1e-3_f64, 64.0];
        while ends[0].next_up() < ends[1] {
            let middle = ends[0].midpoint(ends[1]);
            ends[usize::from(found(middle)?.verdict != Verdict::Converges)] = middle;
        }
        let exact =
            |x: &f64| Rational::from_float(*x).ok_or_else(|| Error::Undecided(format!("{x}")));
        let row = |i| jacobian.row(i).iter().map(|x| exact(x).map(Polynomial::from)).collect();
        let rows: Vec<_> = (0..2).map(row).collect::<Result<_>>()?;
        for (lr, converges) in ends.into_iter().zip([true, false]) {
            let rule = ExactRule::new(spec(lr)?.method())?.with(&keys(lr))?;
            let play = ExactPlay::new(rows.clone(), &[(&rule, 1); 2], &order)?;
            let location = play.polynomial()?.locate(&exact(&1.0)?)?;
            ensure!(
                found(lr)?.certified && location.all_inside() == converges,
                Rejected,
                "`{}` under {order} play on {jacobian:?} gets {:?}, but its roots are {location:?}",
                spec(lr)?,
                found(lr)?
            );
        }
    }
    Ok(Evidence::tested(format!(
        "{count} games get the right verdict one float either side of their limit"
    )))
}
