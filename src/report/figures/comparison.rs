//! Each method at its best, as the game turns from cooperative to adversarial.

use crate::analysis::{Goal, Problem, tune};
use crate::dynamics::Order;
use crate::error::Result;
use crate::report::pictures::style::{
    BLUE, DASHED, DOTTED, GREEN, GREY, INK, Mark, ORANGE, PURPLE, Pen, RED, SKY, SMALL, SOLID,
    WIDTH,
};
use crate::report::pictures::{Anchor, Panel, Picture, Scale};
use crate::rules::direction;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

/// The eigenvalues' moduli, and their angles from the real axis in degrees.
const MODULI: [f64; 3] = [0.1, 0.5, 1.0];
const ANGLES: [f64; 11] = [0.0, 15.0, 30.0, 45.0, 60.0, 70.0, 80.0, 85.0, 88.0, 89.0, 90.0];

pub fn draw() -> Result<Picture> {
    use Order::{Extragradient, Simultaneous};
    let methods = [
        ("Gradient descent", "sgd", Simultaneous, GREY, DOTTED, Mark::Hollow),
        ("Momentum of either sign", "momentum", Simultaneous, ORANGE, SOLID, Mark::Square),
        ("Alternating momentum", "momentum", Order::ALTERNATING, GREEN, DASHED, Mark::Triangle),
        ("Complex momentum", "complex-momentum", Simultaneous, BLUE, SOLID, Mark::Dot),
        (
            "Complex, angle π/8",
            "complex-momentum:beta.arg=pi/8",
            Simultaneous,
            SKY,
            DASHED,
            Mark::Disc,
        ),
        ("Extragradient", "sgd", Extragradient, RED, DOTTED, Mark::Diamond),
        ("Optimistic gradient", "optimistic", Simultaneous, PURPLE, SOLID, Mark::Wedge),
    ];
    let curve = |pattern, order| {
        let point = |(k, angle)| Ok([k as f64, cost(angle, pattern, order)?.log10()]);
        ANGLES.into_par_iter().enumerate().map(point).collect::<Result<Vec<_>>>()
    };
    let curves = methods.par_iter().map(|method| curve(method.1, &method.2));
    let curves = curves.collect::<Result<Vec<_>>>()?;

    let (mut picture, top) = Picture::new(
        [WIDTH, 516.0],
        "Tuned methods, from cooperative to adversarial games",
        "The eigenvalues have the moduli 0.1, 0.5 and 1. Each method is tuned anew at each angle. Lower is faster.",
    );
    let costs = curves.iter().flatten().map(|point| point[1]);
    // Most of the change is in the last degrees, so the angles are set evenly apart.
    let ticks = ANGLES.iter().enumerate().map(|(k, angle)| (k as f64, format!("{angle}°")));
    let label = "angle of the eigenvalues (not to scale)".into();
    let scales = [
        Scale { label, range: [-0.3, ANGLES.len() as f64 - 0.7], ticks: ticks.collect() },
        Scale::logarithmic("gradient evaluations to get 10 times nearer", costs),
    ];
    let panel = Panel::on(&mut picture, [96.0, top + 18.0], [600.0, 440.0], scales);
    picture.text([96.0, top + 494.0], "cooperative", SMALL, Anchor::Start, GREY);
    picture.text([696.0, top + 494.0], "adversarial", SMALL, Anchor::End, GREY);
    let key = |k: usize| [716.0, top + 34.0 + 30.0 * k as f64];
    let ceiling = panel.scales[1].range[1];
    for (k, ((name, _, _, colour, dash, mark), curve)) in methods.iter().zip(curves).enumerate() {
        // Complex momentum mostly lies on real momentum, whose line is wide enough to show round it.
        let pen = Pen::solid(colour, if *colour == ORANGE { 5.0 } else { 2.0 }).dashed(dash);
        panel.line(&mut picture, curve.iter().copied(), pen);
        panel.marks(&mut picture, curve.iter().copied(), *mark, colour);
        picture.key(key(k), Some(pen), Some((*mark, colour)), name);
        // Where no setting converges, the line runs on to a cross at the top of the frame.
        for pair in curve.windows(2).filter(|pair| pair[1][1].is_infinite()) {
            let cross = [pair[1][0], ceiling];
            panel.line(&mut picture, [pair[0], cross], pen);
            panel.marks(&mut picture, [cross], Mark::Cross, INK);
        }
    }
    let [left, level] = key(methods.len());
    picture.key([left + 9.0, level], None, Some((Mark::Cross, INK)), "No setting converges");
    Ok(picture)
}

/// The gradient evaluations for each factor of ten at the best settings, or infinity.
fn cost(degrees: f64, pattern: &str, order: &Order) -> Result<f64> {
    let turn = direction(degrees.to_radians());
    let rotation = DMatrix::from_row_slice(2, 2, &[turn.re, turn.im, -turn.im, turn.re]);
    let jacobian = rotation.kronecker(&DMatrix::from_diagonal(&DVector::from_row_slice(&MODULI)));
    let game = Problem::from_jacobian(jacobian, Some(&[MODULI.len(); 2]))?;
    let best = tune(&game, &[pattern.parse()?], order, &Goal { margin: 0.0, ..Goal::default() })?;
    Ok(if best.converges { -1.0 / best.rate_per_evaluation.log10() } else { f64::INFINITY })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_ends_cost_what_the_closed_forms_say() {
        let root = 10.0_f64.sqrt();
        let known = [
            (0.0, "sgd", Order::Simultaneous, 9.0 / 11.0),
            (0.0, "momentum", Order::Simultaneous, (root - 1.0) / (root + 1.0)),
            (90.0, "sgd", Order::Extragradient, (1.0 - 100.0 / 101.0_f64.powi(2)).powf(0.25)),
        ];
        for (degrees, pattern, order, rate) in known {
            // A search promises 1% of the distance from 1.
            let share = cost(degrees, pattern, &order).unwrap() * -f64::log10(rate);
            assert!((share - 1.0).abs() <= 0.01, "{pattern} at {degrees}: {share}");
        }
        assert_eq!(cost(90.0, "momentum", &Order::Simultaneous).unwrap(), f64::INFINITY);
    }
}
