//! The Jacobian's eigenvalues, and the roots of a round.

use super::canvas::{Picture, Point};
use super::panel::{Panel, arc};
use super::scale::Scale;
use super::style::{BLUE, INK, Mark, Pen, RED, WIDTH, described, frozen, radius};
use crate::analysis::Analysis;
use crate::rules::brief;
use num_complex::Complex64;
use std::f64::consts::TAU;

const SIDE: f64 = 370.0;

/// The picture of `unspiral analyze --plot`: the Jacobian's eigenvalues, and the roots of a round
/// against the unit circle. The one of each that sets the radius has a ring.
///
/// ```
/// use unspiral::analysis::{Scheme, analyze};
/// use unspiral::{Order, report::analysis_picture};
///
/// let scheme = Scheme::new(["momentum:lr=0.5,beta=-0.5".parse()?], Order::ALTERNATING);
/// let analysis = analyze(&"bilinear:kappa=2".parse()?, &scheme)?;
/// assert!(analysis_picture(&analysis).svg().contains("converges"));
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn analysis_picture(analysis: &Analysis) -> Picture {
    let found = &analysis.assessment;
    let strength = if found.certified { "certified" } else { "not certified" };
    let title =
        format!("{} ({strength}): spectral radius {}", found.verdict.name(), radius(found.excess));
    let subtitle = described(&analysis.scheme) + &frozen(&analysis.scheme);
    let (mut picture, top) = Picture::new([WIDTH, SIDE + 128.0], &title, &subtitle);

    // A spectrum is taken as given, where the assessment also has the roots of its conjugates.
    let (roots, limiting_root) = match &analysis.modes {
        Some(modes) => {
            let limiting =
                modes.iter().find(|mode| Some(mode.lambda) == analysis.limiting_eigenvalue);
            let roots = modes.iter().flat_map(|mode| &mode.roots).copied().collect();
            (roots, limiting.map(|mode| mode.roots[0]))
        }
        None => (found.roots.clone(), Some(found.limiting_root)),
    };
    let sides = [
        (
            "Eigenvalues of the Jacobian",
            "λ",
            &analysis.eigenvalues,
            analysis.limiting_eigenvalue,
            0.0,
        ),
        ("Roots of a round, and the unit circle", "z", &roots, limiting_root, 1.0),
    ];
    for ((title, letter, values, limiting, circle), left) in sides.into_iter().zip([96.0, 566.0]) {
        let point = |value: &Complex64| [value.re, value.im];
        let points: Vec<Point> = values.iter().chain(&limiting).map(point).collect();
        let labels = ["Re", "Im"].map(|part| format!("{part} {letter}"));
        let held = [&points[..], &[[-circle; 2], [circle; 2]]].concat();
        let scales = Scale::square([&labels[0], &labels[1]], &held);
        let panel = Panel::on(&mut picture, [left, top + 40.0], [SIDE; 2], scales);
        panel.title(&mut picture, title, &[]);
        panel.origin(&mut picture);
        panel.line(&mut picture, arc(circle, [0.0, TAU]), Pen::solid(INK, 1.3));
        let mark = if points.len() > 200 { Mark::Dot } else { Mark::Disc };
        picture.group("values", |picture| panel.marks(picture, points, mark, BLUE));

        let key = [left, top + SIDE + 104.0];
        if let Some(value) = limiting {
            picture.group("limiting", |picture| {
                panel.marks(picture, [point(&value)], Mark::Ring, RED)
            });
            let text = format!("sets the radius: {}", brief(value));
            picture.key(key, None, Some((Mark::Ring, RED)), &text);
        } else {
            picture.key(key, None, None, "this play mixes the modes: none sets the radius");
        }
    }
    picture
}
