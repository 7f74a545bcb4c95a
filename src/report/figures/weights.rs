//! Equation 5 of the second talk: how an update weighs the gradients before it.

use crate::error::Result;
use crate::report::pictures::style::{BLUE, Mark, Pen, RED, WIDTH};
use crate::report::pictures::{Panel, Picture, Scale};
use crate::rules::Optimizer;

const STEP: usize = 50;
const SIZE: [f64; 2] = [370.0, 170.0];

pub fn draw() -> Result<Picture> {
    let (mut picture, top) = Picture::new(
        [WIDTH, 2.0 * (SIZE[1] + 92.0) + 6.0],
        "The weight of each gradient in the update of step 50",
        "Read from the running rule. Equation 5 gives the gradient of k steps ago the weight |β|ᵏ cos(k arg β).",
    );
    let momenta = [
        ("Classical: β = 0.9", "0.9"),
        ("Negative: β = −0.9", "-0.9"),
        ("Complex: β = 0.9 at π/8", "0.9@pi/8"),
        ("Complex: β = 0.9 at π/2", "0.9@pi/2"),
    ];
    for (k, (name, beta)) in momenta.into_iter().enumerate() {
        let corner =
            [96.0 + 470.0 * (k % 2) as f64, top + 38.0 + (SIZE[1] + 92.0) * (k / 2) as f64];
        let scales = [
            Scale::linear("step of the gradient", [-1.0, STEP as f64 + 1.5]),
            Scale::linear("weight", [-1.1, 1.1]),
        ];
        let panel = Panel::on(&mut picture, corner, SIZE, scales);
        panel.title(&mut picture, name, &[]);
        for (step, weight) in weights(beta)?.into_iter().enumerate() {
            let (tip, colour) = ([step as f64, weight], if weight < -1e-9 { RED } else { BLUE });
            panel.line(&mut picture, [[tip[0], 0.0], tip], Pen::solid(colour, 2.0));
            panel.marks(&mut picture, [tip], Mark::Dot, colour);
        }
    }
    Ok(picture)
}

/// Parameter k gets a gradient of 1 at step k and none otherwise, so its last move is that weight.
fn weights(beta: &str) -> Result<[f64; STEP + 1]> {
    let mut optimizer =
        Optimizer::new(&format!("complex-momentum:lr=1,beta={beta}").parse()?, STEP + 1);
    let mut moves = [0.0; STEP + 1];
    for step in 0..=STEP {
        moves.fill(0.0);
        let gradients: [f64; STEP + 1] = std::array::from_fn(|k| f64::from(k == step));
        optimizer.step(&mut moves, &gradients)?;
    }
    Ok(moves.map(|moved| -moved))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_weights_are_those_of_equation_5() {
        for (ago, weight) in (0..).zip(super::weights("0.9@pi/8").unwrap().into_iter().rev()) {
            let expected = 0.9_f64.powi(ago) * (f64::from(ago) * std::f64::consts::FRAC_PI_8).cos();
            // Each of 50 complex products, and the momentum itself, is within two roundings.
            assert!((weight - expected).abs() <= 200.0 * f64::EPSILON, "{ago}");
        }
    }
}
