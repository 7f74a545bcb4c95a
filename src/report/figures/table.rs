//! The first talk's table, with the second talk's method below it.

use super::scheme;
use crate::analysis::{Goal, Problem, Verdict, assess, tune};
use crate::dynamics::Order;
use crate::error::Result;
use crate::report::pictures::style::{
    BODY, FAINT, GREY, INK, MARGIN, Pen, SMALL, WIDTH, radius, verdict_colour,
};
use crate::report::pictures::{Anchor, Picture};

const ROW: f64 = 60.0;
const COLUMNS: [f64; 4] = [MARGIN, 280.0, 560.0, 760.0];

pub fn draw() -> Result<Picture> {
    let (together, in_turn) = (|| Order::Simultaneous, || Order::ALTERNATING);
    let (plain, negative) = ("sgd:lr=0.5", "momentum:lr=0.5,beta=-0.5");
    let (step, momentum) = ("η = 0.5", "η = 0.5, β = −0.5");
    let rows = [
        (["Simultaneous gradient", step], ["θ′ = θ − ηφ", "φ′ = φ + ηθ"], plain, together()),
        (
            ["Simultaneous, with momentum", momentum],
            ["θ′ = θ − ηφ + βΔθ", "φ′ = φ + ηθ + βΔφ"],
            negative,
            together(),
        ),
        (["Alternating gradient", step], ["θ′ = θ − ηφ", "φ′ = φ + ηθ′"], plain, in_turn()),
        (
            ["Alternating, with momentum", momentum],
            ["θ′ = θ − ηφ + βΔθ", "φ′ = φ + ηθ′ + βΔφ"],
            negative,
            in_turn(),
        ),
        (
            ["Complex momentum", "η = 0.5, β = 0.25 + 0.6i"],
            ["μ′ = βμ − φ,  θ′ = θ + η Re μ′", "ν′ = βν + θ,  φ′ = φ + η Re ν′"],
            "complex-momentum:lr=0.5,beta=0.25+0.6i",
            together(),
        ),
    ];
    let (mut picture, top) = Picture::new(
        [WIDTH, 60.0 + ROW * rows.len() as f64],
        "Which updates converge on θφ",
        "A prime marks the new value, and Δ the last move. ρ is the spectral radius.",
    );
    let headings = ["Method and settings", "Update", "At these settings", "At the best settings"];
    for (heading, x) in headings.into_iter().zip(COLUMNS) {
        picture.text([x, top + 28.0], heading, SMALL, Anchor::Start, GREY);
    }
    let game: Problem = "bilinear".parse()?;
    for (k, ([name, settings], update, spec, order)) in rows.into_iter().enumerate() {
        let scheme = scheme(spec, order)?;
        let found = assess(&game, &scheme)?;
        let open = [scheme.specs[0].method().name.parse()?];
        let best = tune(&game, &open, &scheme.order, &Goal { margin: 0.0, ..Goal::default() })?;

        let sign = if found.verdict == Verdict::Converges { '✓' } else { '✗' };
        let verdict = format!("{sign} {}", found.verdict.name());
        let strength = if found.certified { ", certified" } else { "" };
        let rate = format!("ρ = {}{strength}", radius(found.excess));
        let (tuned, colour, least) = match best.converges {
            true => ("✓ converges", Verdict::Converges, format!("ρ = {}", radius(best.rate - 1.0))),
            false => ("✗ none converges", Verdict::Diverges, "of those searched".into()),
        };
        let cells = [
            [(name, BODY, INK), (settings, SMALL, GREY)],
            update.map(|line| (line, BODY, INK)),
            [(&*verdict, BODY, verdict_colour(found.verdict)), (&*rate, SMALL, GREY)],
            [(tuned, BODY, verdict_colour(colour)), (&*least, SMALL, GREY)],
        ];
        let y = top + 44.0 + ROW * k as f64;
        let rule = Pen::solid(if k == 0 { GREY } else { FAINT }, 1.0);
        picture.rule([MARGIN, y], [WIDTH - MARGIN, y], rule);
        picture.group("row", |picture| {
            for (cell, x) in cells.into_iter().zip(COLUMNS) {
                for ((text, size, colour), down) in cell.into_iter().zip([19.0, 41.0]) {
                    picture.text([x, y + down], text, size, Anchor::Start, colour);
                }
            }
        });
    }
    Ok(picture)
}
