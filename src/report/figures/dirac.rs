//! Dirac-GAN: three runs, and the radius over every complex momentum.

use super::scheme;
use crate::analysis::{self, Problem, Run, simulate};
use crate::dynamics::Order;
use crate::error::Result;
use crate::report::pictures::style::{
    BLUE, DASHED, GREEN, INK, Mark, Pen, RED, WIDTH, number, radius,
};
use crate::report::pictures::{Panel, Picture, Scale, decades, prediction, titled_map};

const SIDE: f64 = 240.0;
const STEPS: u64 = 1000;

pub fn paths() -> Result<Picture> {
    let methods = [
        ("Simultaneous gradient", "step 0.1", "sgd:lr=0.1", Order::Simultaneous, RED, Mark::Square),
        (
            "Alternating negative momentum",
            "step 0.5, β = −0.5",
            "momentum:lr=0.5,beta=-0.5",
            Order::ALTERNATING,
            GREEN,
            Mark::Triangle,
        ),
        (
            "Complex momentum",
            "step 0.1, β = 0.9 at π/8",
            "complex-momentum:lr=0.1,beta=0.9@pi/8",
            Order::Simultaneous,
            BLUE,
            Mark::Disc,
        ),
    ];
    let (mut picture, top) = Picture::new(
        [WIDTH, SIDE + 386.0],
        "Dirac-GAN",
        "1,000 steps on the nonlinear game, from the circle at (1, 1). ρ is the spectral radius at the equilibrium.",
    );
    let (game, run): (Problem, _) = ("dirac-gan".parse()?, Run { steps: STEPS, ..Run::default() });
    let scales =
        [Scale::linear("step", [0.0, STEPS as f64]), Scale::logarithmic("distance", [-6.0, 0.7])];
    let lower = Panel::on(&mut picture, [92.0, top + SIDE + 122.0], [524.0, 206.0], scales);
    let key = |k: usize| [644.0, lower.corner[1] + 50.0 + 32.0 * k as f64];
    let predicted = Pen::solid(INK, 1.0).dashed(DASHED);
    for (k, (name, settings, spec, order, colour, mark)) in methods.into_iter().enumerate() {
        let found = simulate(&game, &scheme(spec, order)?, &run)?;
        let scales = ["generator", "discriminator"]
            .map(|label| Scale::linear(label, [-3.0, 3.0]).ticked([-2.0, 0.0, 2.0]));
        let panel =
            Panel::on(&mut picture, [66.0 + 315.0 * k as f64, top + 56.0], [SIDE; 2], scales);
        let rate = found.predicted_rate.map(|rate| format!(": ρ = {}", radius(rate - 1.0)));
        panel.title(&mut picture, name, &[&format!("{settings}{}", rate.unwrap_or_default())]);
        panel.line(&mut picture, found.path.iter().copied(), Pen::solid(colour, 1.3));
        panel.marks(&mut picture, [found.path[0]], Mark::Hollow, INK);

        let (distances, pen) = (decades(&found), Pen::solid(colour, 2.0));
        lower.line(&mut picture, distances.iter().copied(), pen);
        lower.marks(&mut picture, distances.into_iter().skip(100).step_by(200), mark, colour);
        lower.line(&mut picture, prediction(&found).into_iter().flatten(), predicted);
        picture.key(key(k), Some(pen), Some((mark, colour)), name);
    }
    picture.key(key(3), Some(predicted), None, "The rate ρ");
    Ok(picture)
}

pub fn map() -> Result<Picture> {
    let axes = ["beta.arg=-pi:pi:721".parse()?, "beta.abs=0:1:301".parse()?];
    let (game, rule) = ("dirac-gan".parse()?, ["complex-momentum:lr=0.1".parse()?]);
    let found = analysis::map(&game, &rule, &Order::Simultaneous, None, axes, &|_| {})?;
    let [angle, modulus] = [0, 1].map(|k| found.axes[k].values[found.least_at[k]]);
    let subtitle = format!(
        "Simultaneous play with the step 0.1. The best β has the modulus {} and the angle ±{}π.",
        number(modulus, 3),
        number(angle.abs() / std::f64::consts::PI, 2)
    );
    titled_map(&found, "Complex momentum on Dirac-GAN, over every β in the unit disc", &subtitle)
}
