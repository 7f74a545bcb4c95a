//! The leading eigenvalues of a GAN.

use super::canvas::Picture;
use super::panel::{Panel, arc};
use super::scale::Scale;
use super::style::{BLUE, GREEN, GREY, MARGIN, Mark, ORANGE, Pen, RED, WIDTH};
use crate::gan::GameSpectrum;
use crate::report::spectrum::standing;
use crate::spectrum::Estimate;
use std::f64::consts::TAU;

const SIDE: f64 = 370.0;

/// The picture of `unspiral train --spectrum`: the eigenvalues in the plane, by the player that
/// holds two thirds of their vectors, and each one's modulus above its residual.
pub fn spectrum_picture(spectrum: &GameSpectrum) -> Picture {
    let GameSpectrum { seed, step, players: [first, second], ref eigenvalues, .. } = *spectrum;
    let title = format!(
        "The game's Jacobian at step {step}: its {} leading eigenvalues",
        eigenvalues.len()
    );
    let subtitle = format!("Seed {seed}, {first} + {second} parameters. {}", standing(spectrum));
    let (mut picture, top) = Picture::new([WIDTH, SIDE + 128.0], &title, &subtitle);
    let (corner, below) = (|left| [left, top + 40.0], top + SIDE + 104.0);

    let point = |found: &Estimate| [found.value.re, found.value.im];
    let least = eigenvalues.last().map_or(0.0, |found| found.value.norm());
    let held = Vec::from_iter(eigenvalues.iter().map(point).chain([[-least; 2], [least; 2]]));
    let scales = Scale::square(["Re λ", "Im λ"], &held);
    let plane = Panel::on(&mut picture, corner(96.0), [SIDE; 2], scales);
    plane.title(&mut picture, "The others lie within the circle", &[]);
    plane.origin(&mut picture);
    plane.line(&mut picture, arc(least, [0.0, TAU]), Pen::solid(GREY, 1.0));

    let ranked = |size: fn(&Estimate) -> f64| {
        eigenvalues.iter().zip(1_u32..).map(move |(own, rank)| [rank.into(), size(own).log10()])
    };
    let (moduli, residuals) = (ranked(|own| own.value.norm()), ranked(|own| own.residual));
    let heights = moduli.clone().chain(residuals.clone()).map(|[_, height]| height);
    let ranks = Scale::linear("rank", [0.0, eigenvalues.len() as f64 + 1.0]);
    let sizes =
        Panel::on(&mut picture, corner(566.0), [SIDE; 2], [ranks, Scale::logarithmic("", heights)]);
    sizes.title(&mut picture, "Modulus and residual", &[]);
    sizes.marks(&mut picture, residuals, Mark::Cross, RED);
    picture.key([566.0, below], None, Some((Mark::Cross, RED)), "residual, |J v − λ v|");

    // Under a zero-sum loss, the vector of a complex eigenvalue is half in each player.
    for (third, mark, colour, name, left) in [
        (2, Mark::Disc, BLUE, "vector in the discriminator", MARGIN),
        (1, Mark::Square, GREEN, "in both", 250.0),
        (0, Mark::Diamond, ORANGE, "in the generator", 350.0),
    ] {
        let is_own = |found: &Estimate| ((3.0 * found.shares[0]) as usize).min(2) == third;
        let own = eigenvalues.iter().zip(moduli.clone()).filter(|(found, _)| is_own(found));
        plane.marks(&mut picture, own.clone().map(|(found, _)| point(found)), mark, colour);
        sizes.marks(&mut picture, own.map(|(_, modulus)| modulus), mark, colour);
        picture.key([left, below], None, Some((mark, colour)), name);
    }
    picture
}
