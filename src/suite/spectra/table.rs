//! The rows of the negative-momentum talk's table of methods on bilinear games.
//!
//! Each row is judged twice, by its spectral radius and by playing it, on couplings from 1 x 1 to
//! 6 x 6 with singular values from 1/2 to 1. One judge gives all three verdicts.

use super::jacobians::orthogonal;
use crate::dynamics::{Order, Play, iteration_matrix};
use crate::error::{Result, ensure};
use crate::games::LinearGame;
use crate::random::Sequence;
use crate::rules::Spec;
use crate::spectrum::eigenvalues;
use crate::suite::check::{Evidence, Options};
use crate::suite::property::sample;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Diverges,
    Circles,
    Converges,
}

/// A coupling's singular values, the seed of its singular vectors, the step size and a momentum.
type Setting = (Vec<f64>, u64, f64, f64);

/// Requires both judges to give `expected`, and returns the radius.
fn judge(setting: &Setting, momenta: [f64; 2], order: &Order, expected: Fate) -> Result<f64> {
    let (singular_values, seed, step_size, _) = setting;
    let (n, mut random) = (singular_values.len(), Sequence::new(*seed, 0));
    let diagonal = DMatrix::from_diagonal(&DVector::from_column_slice(singular_values));
    let game = LinearGame::bilinear(
        &(orthogonal(n, &mut random) * diagonal * orthogonal(n, &mut random)),
    )?;
    let spec =
        |beta: f64| Spec::new("momentum", &[("lr", step_size.into()), ("beta", beta.into())]);
    let specs = [spec(momenta[0])?, spec(momenta[1])?];

    // Alternating play keeps x^2 + y^2 - eta sigma x y, so with eta sigma <= 0.8 the distance stays
    // within a factor sqrt(1.4 / 0.6) < 2, and that also bounds the eigenvalues' condition number.
    let spectrum = eigenvalues(&iteration_matrix(&game, &specs, order)?)?;
    let (radius, allowed) = (spectrum.radius(), 2.0 * spectrum.backward_error);
    let fate = |value: f64, low: f64, high: f64| match value {
        value if value < low => Some(Fate::Converges),
        value if value <= high => Some(Fate::Circles),
        value => (value > high).then_some(Fate::Diverges),
    };
    let by_radius = fate(radius, 1.0 - allowed, 1.0 + allowed);
    ensure!(
        by_radius == Some(expected),
        Rejected,
        "the radius is {radius}, but the row says {expected:?}"
    );

    // The slowest row changes the distance by over 0.1% a round, so by over e^6 in these rounds.
    let start = DVector::from_fn(2 * n, |_, _| random.uniform(-1.0, 1.0)).normalize();
    let (mut play, mut distance) = (Play::new(&game, &specs, order, start.as_slice())?, 1.0);
    for _ in 0..6000 {
        play.round()?;
        distance = DVector::from_column_slice(play.point()).norm();
        if !(1e-3..1e3).contains(&distance) {
            break;
        }
    }
    let by_play = fate(distance, 0.5, 2.0);
    ensure!(
        by_play == Some(expected),
        Rejected,
        "play ends {distance:e} away, but the row says {expected:?}"
    );
    Ok(radius)
}

fn row(
    options: &Options,
    verdict: &str,
    test: impl Fn(Setting) -> Result<f64>,
) -> Result<Evidence> {
    let settings = (prop::collection::vec(0.5..1.0, 1..=6), any::<u64>(), 0.4..0.8, -0.5..-0.05);
    let radii = sample(options.seed, options.cases(48), settings, test)?;
    let [low, high] = [f64::min, f64::max].map(|pick| radii.iter().copied().fold(f64::NAN, pick));
    Ok(Evidence::tested(format!(
        "{verdict} on {} games; radius {low:.3} to {high:.3}",
        radii.len()
    )))
}

pub(super) fn simultaneous(options: &Options) -> Result<Evidence> {
    row(options, "diverges", |setting| {
        judge(&setting, [0.0; 2], &Order::Simultaneous, Fate::Diverges)
    })
}

pub(super) fn simultaneous_negative(options: &Options) -> Result<Evidence> {
    row(options, "diverges, but more slowly,", |setting| {
        let radius =
            |momentum| judge(&setting, [momentum; 2], &Order::Simultaneous, Fate::Diverges);
        let (with, without) = (radius(setting.3)?, radius(0.0)?);
        ensure!(
            with < without,
            Rejected,
            "the radius is {with} with momentum and {without} without"
        );
        Ok(with)
    })
}

pub(super) fn alternating(options: &Options) -> Result<Evidence> {
    row(options, "circles", |setting| judge(&setting, [0.0; 2], &Order::ALTERNATING, Fate::Circles))
}

/// Equal momenta need `eta sigma < 2 (1 + beta)`, which these settings meet.
pub(super) fn alternating_negative(options: &Options) -> Result<Evidence> {
    row(options, "converges", |setting| {
        judge(&setting, [-0.5, 0.0], &Order::ALTERNATING, Fate::Converges)?;
        judge(&setting, [setting.3; 2], &Order::ALTERNATING, Fate::Converges)
    })
}
