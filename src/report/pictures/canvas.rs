//! A picture, as a kuva scene, and the marks that are put on it.

use super::style::{
    ADVANCE, BODY, DENSITY, FONTS, Format, GREY, INK, MARGIN, Mark, Pen, SMALL, TITLE, WHITE,
};
use crate::error::{Error, Result};
use crate::formats::write_atomically;
use kuva::backend::{png::PngBackend, svg::SvgBackend};
use kuva::render::color::Color;
pub use kuva::render::render::TextAnchor as Anchor;
use kuva::render::render::{PathData, Primitive, Scene};
use kuva::render::render_utils::wrap_text;
use std::f64::consts::TAU;
use std::path::Path;

/// Across and down, on a picture; across and up, in a panel.
pub type Point = [f64; 2];

/// A finished drawing.
///
/// ```
/// use unspiral::analysis::{Scheme, analyze};
/// use unspiral::{Order, report::analysis_picture};
///
/// let scheme = Scheme::new(["sgd:lr=0.5".parse()?], Order::Simultaneous);
/// let picture = analysis_picture(&analyze(&"dirac-gan".parse()?, &scheme)?);
/// assert!(picture.svg().starts_with("<svg") && picture.png()?.starts_with(b"\x89PNG"));
/// assert!(picture.save("roots.gif".as_ref()).is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Debug)]
pub struct Picture {
    scene: Scene,
}

impl Picture {
    /// The picture as an SVG document, which has no script and refers to nothing outside itself.
    pub fn svg(&self) -> String {
        let Scene { width, height, .. } = self.scene;
        // Without a view box it would be cut off, not scaled. Round ends match those of the PNG.
        let opening = format!(
            r#"<svg viewBox="0 0 {width} {height}" stroke-linecap="round" stroke-linejoin="round" "#
        );
        SvgBackend::new().render_scene(&self.scene).replacen("<svg ", &opening, 1)
    }

    /// The picture as a PNG file, with two pixels to each unit of the SVG.
    ///
    /// # Errors
    /// [`Error::Undecided`] if the encoder fails.
    pub fn png(&self) -> Result<Vec<u8>> {
        let encoded = PngBackend::new().with_scale(DENSITY).render_scene(&self.scene);
        encoded.map_err(|cause| Error::Undecided(format!("no PNG: {cause}; ask for an SVG")))
    }

    /// Writes it whole or not at all, in the [`Format`] that the extension of `path` names.
    ///
    /// # Errors
    /// As [`Format::of`], [`png`](Self::png) and [`write_atomically`].
    pub fn save(&self, path: &Path) -> Result<()> {
        match Format::of(path)? {
            Format::Png => write_atomically(path, &self.png()?),
            Format::Svg => write_atomically(path, self.svg().as_bytes()),
        }
    }

    /// A picture with `height` of room below its title and subtitle, and where that room starts.
    pub(in crate::report) fn new(size: Point, title: &str, subtitle: &str) -> (Self, f64) {
        let [width, height] = size;
        let mut picture = Self { scene: Scene::new(width, height) };
        picture.scene.font_family = Some(FONTS.into());
        let mut top = 12.0;
        for (text, size, colour) in [(title, TITLE, INK), (subtitle, SMALL, GREY)] {
            let letters = (width - 2.0 * MARGIN) / (0.95 * ADVANCE * f64::from(size));
            for line in wrap_text(text, letters as usize) {
                top += f64::from(size) + 7.0;
                picture.text([MARGIN, top - 7.0], &line, size, Anchor::Start, colour);
            }
        }
        picture.scene.height += top;
        (picture, top)
    }

    /// What `draw` adds gets the class `name` in an SVG.
    pub(in crate::report) fn group(&mut self, name: &'static str, draw: impl FnOnce(&mut Self)) {
        self.group_with(format!(r#"class="{name}""#), draw);
    }

    fn group_with(&mut self, attributes: String, draw: impl FnOnce(&mut Self)) {
        let extra_attrs = Some(attributes);
        self.scene.add(Primitive::GroupStart { transform: None, title: None, extra_attrs });
        draw(self);
        self.scene.add(Primitive::GroupEnd);
    }

    /// One line of text, whose middle is level with `at`.
    pub(in crate::report) fn text(
        &mut self,
        [x, y]: Point,
        text: &str,
        size: u32,
        anchor: Anchor,
        colour: &str,
    ) {
        self.letter([x, y + 0.35 * f64::from(size)], text, size, anchor, colour, None);
    }

    /// Text that reads upwards, with its centre at `at`.
    pub(in crate::report) fn upright(&mut self, [x, y]: Point, text: &str) {
        self.letter([x + 0.35 * f64::from(BODY), y], text, BODY, Anchor::Middle, INK, Some(-90.0));
    }

    fn letter(
        &mut self,
        [x, y]: Point,
        text: &str,
        size: u32,
        anchor: Anchor,
        colour: &str,
        rotate: Option<f64>,
    ) {
        // kuva reads what stands between dollars as a formula, and XML has no control characters.
        let content = text.replace('$', "\\$").replace(char::is_control, " ");
        let color = Some(colour.into());
        self.scene.add(Primitive::Text { x, y, content, size, anchor, rotate, bold: false, color });
    }

    pub(in crate::report) fn block(&mut self, [x, y]: Point, [width, height]: Point, fill: &str) {
        let (fill, stroke, stroke_width, opacity) = (fill.into(), None, None, None);
        self.scene.add(Primitive::Rect {
            x,
            y,
            width,
            height,
            fill,
            stroke,
            stroke_width,
            opacity,
        });
    }

    /// Rows that are one unit high, each from a point and of a length.
    pub(super) fn rows(&mut self, rows: &[(Point, usize)], fill: &str) {
        let row = |&([x, y], length): &(Point, usize)| format!("M{x} {y}h{length}v1h-{length}z");
        // Smoothed edges would leave seams between the rows once the SVG is scaled.
        self.group_with(r#"shape-rendering="crispEdges""#.into(), |picture| {
            picture.path(rows.iter().map(row).collect(), Some(fill), None);
        });
    }

    /// A line through the points of each of `strokes`.
    pub(in crate::report) fn lines(&mut self, strokes: &[Vec<Point>], pen: Pen) {
        let pieces = strokes.iter().flat_map(|stroke| dashes(stroke, pen.dash));
        self.path(pieces.map(|piece| outline(&piece)).collect(), None, Some(pen));
    }

    pub(in crate::report) fn rule(&mut self, from: Point, to: Point, pen: Pen) {
        self.lines(&[vec![from, to]], pen);
    }

    fn path(&mut self, d: String, fill: Option<&str>, pen: Option<Pen>) {
        self.scene.add(Primitive::Path(Box::new(PathData {
            d,
            fill: fill.map(Color::from),
            stroke: pen.map_or(Color::None, |pen| pen.colour.into()),
            stroke_width: pen.map_or(0.0, |pen| pen.width),
            opacity: None,
            stroke_dasharray: None,
        })));
    }

    pub(in crate::report) fn mark(&mut self, [x, y]: Point, mark: Mark, colour: &'static str) {
        let mut circle = |r, fill: Color, rim: Option<f64>| {
            let (stroke, fill_opacity) = (rim.map(|_| colour.into()), None);
            let stroke_width = rim;
            self.scene.add(Primitive::Circle {
                cx: x,
                cy: y,
                r,
                fill,
                fill_opacity,
                stroke,
                stroke_width,
            });
        };
        // A polygon's corners, their distances from its centre in turn, and where the first is.
        let (corners, reach, turn) = match mark {
            Mark::Dot => return circle(1.8, colour.into(), None),
            Mark::Disc => return circle(4.0, colour.into(), None),
            Mark::Hollow => return circle(4.0, WHITE.into(), Some(1.6)),
            Mark::Ring => return circle(9.0, Color::None, Some(2.2)),
            Mark::Cross => {
                let bar = |slope: f64| vec![[x - 5.0, y - slope], [x + 5.0, y + slope]];
                return self.lines(&[bar(5.0), bar(-5.0)], Pen::solid(colour, 2.2));
            }
            Mark::Square => (4, [5.0; 2], 0.125),
            Mark::Diamond => (4, [5.4; 2], 0.0),
            Mark::Triangle => (3, [5.8; 2], 0.0),
            Mark::Wedge => (3, [5.8; 2], 0.5),
            Mark::Star => (10, [10.0, 4.3], 0.0),
        };
        let corner = |k: usize| {
            let (sin, cos) = (TAU * (turn + k as f64 / corners as f64)).sin_cos();
            [x + reach[k % 2] * sin, y - reach[k % 2] * cos]
        };
        let rim = matches!(mark, Mark::Star).then_some(Pen::solid(INK, 1.0));
        self.path(outline(&(0..=corners).map(corner).collect::<Vec<_>>()), Some(colour), rim);
    }

    /// One entry of a legend, which starts at `at`.
    pub(in crate::report) fn key(
        &mut self,
        [x, y]: Point,
        line: Option<Pen>,
        mark: Option<(Mark, &'static str)>,
        text: &str,
    ) {
        let length = if line.is_some() { 36.0 } else { 18.0 };
        if let Some(pen) = line {
            self.rule([x, y], [x + length, y], pen);
        }
        if let Some((mark, colour)) = mark {
            self.mark([x + length / 2.0, y], mark, colour);
        }
        self.text([x + length + 7.0, y], text, SMALL, Anchor::Start, INK);
    }
}

fn outline(points: &[Point]) -> String {
    let step =
        |(k, [x, y]): (usize, &Point)| format!("{}{x:.1} {y:.1}", if k == 0 { 'M' } else { 'L' });
    points.iter().enumerate().map(step).collect()
}

/// The parts of a line that `dash` draws. kuva's PNGs start a dash anew at each point, which makes
/// a smooth curve solid.
fn dashes(points: &[Point], dash: &[f64]) -> Vec<Vec<Point>> {
    let (Some(&(mut left)), Some(&first)) = (dash.first(), points.first()) else {
        return vec![points.to_vec()];
    };
    let (mut parts, mut part) = (Vec::new(), vec![first]);
    for pair in points.windows(2) {
        let (mut from, to) = (pair[0], pair[1]);
        let mut length = (to[0] - from[0]).hypot(to[1] - from[1]);
        while length > left {
            from = between(from, to, left / length);
            part.push(from);
            parts.push(std::mem::replace(&mut part, vec![from]));
            (length, left) = (length - left, dash[parts.len() % dash.len()]);
        }
        part.push(to);
        left -= length;
    }
    parts.into_iter().chain([part]).step_by(2).collect()
}

pub(super) fn between(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|k| from[k] + (to[k] - from[k]) * share)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dash_carries_on_round_a_corner() {
        let found = super::dashes(&[[0.0, 0.0], [4.0, 0.0], [4.0, 2.0]], &[2.0, 1.0]);
        let last = vec![[3.0, 0.0], [4.0, 0.0], [4.0, 1.0]];
        assert_eq!(found, [vec![[0.0, 0.0], [2.0, 0.0]], last]);
    }
}
