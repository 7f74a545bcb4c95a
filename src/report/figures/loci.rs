//! Theorem 3's roots as the step grows, without momentum and with a negative one.

use super::scheme;
use crate::analysis::{Goal, Problem, modes, tune};
use crate::dynamics::Order;
use crate::error::Result;
use crate::report::pictures::style::{
    BLUE, DASHED, DOTTED, GREEN, INK, Mark, Pen, RED, SOLID, WIDTH, number, radius,
};
use crate::report::pictures::{Panel, Picture, Point, Scale, arc};
use num_complex::Complex64;
use std::f64::consts::TAU;

const SIDE: f64 = 370.0;
/// The step runs from 0 to 2 in this many parts.
const PARTS: u32 = 200;

pub fn draw() -> Result<Picture> {
    let (mut picture, top) = Picture::new(
        [WIDTH, SIDE + 172.0],
        "The roots of heavy ball in the unit disc, as the step η grows from 0 to 2",
        "Each line is one eigenvalue λ of modulus 1. Dots mark η = 0, 0.25, 0.5 and so on, and a star the best η.",
    );
    let eigenvalues = [(15.0, GREEN, DOTTED), (45.0, RED, DASHED), (70.0, BLUE, SOLID)];
    for (beta, left) in [(0.0, 96.0), (-0.25, 566.0)] {
        let scales = ["Re z", "Im z"].map(|label| Scale::linear(label, [-1.15, 1.15]));
        let panel = Panel::on(&mut picture, [left, top + 40.0], [SIDE; 2], scales);
        panel.title(&mut picture, &format!("β = {}", number(beta, 3)), &[]);
        panel.line(&mut picture, arc(1.0, [0.0, TAU]), Pen::solid(INK, 1.3));
        for (k, (degrees, colour, dash)) in eigenvalues.into_iter().enumerate() {
            let lambda = Complex64::cis(f64::to_radians(degrees));
            let pen = Pen::solid(colour, 2.0).dashed(dash);
            // Without momentum the second root stays at zero.
            for branch in &branches(lambda, beta)?[..if beta == 0.0 { 1 } else { 2 }] {
                for side in [1.0, -1.0] {
                    let points = branch.iter().map(|z| [z.re, side * z.im]);
                    panel.line(&mut picture, points.clone(), pen);
                    panel.marks(
                        &mut picture,
                        points.step_by(PARTS as usize / 8),
                        Mark::Disc,
                        colour,
                    );
                }
            }
            let (game, open) =
                (Problem::from_spectrum(vec![lambda])?, format!("momentum:beta={beta}"));
            let bare = Goal { margin: 0.0, ..Goal::default() };
            let best = tune(&game, &[open.parse()?], &Order::Simultaneous, &bare)?;
            let root = modes(&[lambda], &best.scheme)?[0].roots[0];
            let stars: [Point; 2] = [[root.re, root.im], [root.re, -root.im]];
            panel.marks(&mut picture, stars, Mark::Star, colour);
            let step = best.scheme.specs[0].get("lr").unwrap_or_default().re;
            let text =
                format!("arg λ = ±{degrees}°: radius {} at η = {step:.2}", radius(best.rate - 1.0));
            picture.key([left, top + SIDE + 104.0 + 22.0 * k as f64], Some(pen), None, &text);
        }
    }
    Ok(picture)
}

/// The two roots at each step, each in the list of the nearer root of the step before.
fn branches(lambda: Complex64, beta: f64) -> Result<[Vec<Complex64>; 2]> {
    // Only the product of the step and the eigenvalue matters.
    let scaled: Vec<_> =
        (0..=PARTS).map(|k| lambda * 2.0 * f64::from(k) / f64::from(PARTS)).collect();
    let mut branches: [Vec<Complex64>; 2] = Default::default();
    for mode in
        modes(&scaled, &scheme(&format!("momentum:lr=1,beta={beta}"), Order::Simultaneous)?)?
    {
        let gap = |k: usize| branches[0].last().map_or(0.0, |last| (mode.roots[k] - last).norm());
        let nearer = usize::from(gap(1) < gap(0));
        branches[0].push(mode.roots[nearer]);
        branches[1].push(mode.roots[1 - nearer]);
    }
    Ok(branches)
}
