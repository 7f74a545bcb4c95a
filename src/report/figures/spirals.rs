//! The path of each method on the bilinear game.

use super::scheme;
use crate::analysis::{Problem, Run, assess, simulate};
use crate::dynamics::Order;
use crate::error::Result;
use crate::report::pictures::style::{INK, Mark, Pen, WIDTH, radius, verdict_colour};
use crate::report::pictures::{Panel, Picture, Scale};

const SIDE: f64 = 172.0;

pub fn draw() -> Result<Picture> {
    use Order::{Extragradient, Simultaneous};
    let methods = [
        ("Simultaneous gradient", "sgd:lr=0.3", Simultaneous),
        ("Alternating gradient", "sgd:lr=0.3", Order::ALTERNATING),
        ("Simultaneous, β = 0.3", "momentum:lr=0.3,beta=0.3", Simultaneous),
        ("Simultaneous, β = −0.5", "momentum:lr=0.3,beta=-0.5", Simultaneous),
        ("Alternating, β = −0.5", "momentum:lr=0.3,beta=-0.5", Order::ALTERNATING),
        ("Complex, β = 0.8 at π/8", "complex-momentum:lr=0.1,beta=0.8@pi/8", Simultaneous),
        ("Extragradient", "sgd:lr=0.3", Extragradient),
        ("Optimistic gradient", "optimistic:lr=0.3", Simultaneous),
    ];
    let run = Run { steps: 300, start: Some(vec![1.0, 0.0]), ..Run::default() };
    let (mut picture, top) = Picture::new(
        [WIDTH, 2.0 * (SIDE + 102.0) + 8.0],
        "Spirals on the bilinear game, min over θ and max over φ of θφ",
        "300 steps from the circle at (1, 0). The step size is 0.3, or 0.1 for complex momentum. ρ is the spectral radius.",
    );
    let game: Problem = "bilinear".parse()?;
    for (k, (name, spec, order)) in methods.into_iter().enumerate() {
        let scheme = scheme(spec, order)?;
        let (found, path) = (assess(&game, &scheme)?, simulate(&game, &scheme, &run)?.path);
        let corner = [62.0 + 232.0 * (k % 4) as f64, top + 54.0 + (SIDE + 102.0) * (k / 4) as f64];
        let scales =
            ["θ", "φ"].map(|label| Scale::linear(label, [-2.4, 2.4]).ticked([-2.0, 0.0, 2.0]));
        let panel = Panel::on(&mut picture, corner, [SIDE; 2], scales);
        let verdict = format!("{}, ρ = {}", found.verdict.name(), radius(found.excess));
        panel.title(&mut picture, name, &[&verdict]);
        let pen = Pen::solid(verdict_colour(found.verdict), 1.5);
        panel.line(&mut picture, path.iter().copied(), pen);
        panel.marks(&mut picture, [path[0]], Mark::Hollow, INK);
    }
    Ok(picture)
}
