//! The radius over two keys, with the boundary of the settings that converge.

use super::bands::Bands;
use super::canvas::{Anchor, Picture, Point, between};
use super::panel::{Panel, arc};
use super::scale::{Scale, ends};
use super::style::{
    ADVANCE, BODY, DASHED, DOTTED, GREY, INK, MARGIN, Mark, Pen, SMALL, WHITE, described, frozen,
    number, radius,
};
use crate::analysis::{Axis, Map};
use crate::error::{Result, ensure};
use crate::rules::{Part, brief, parse_complex};
use rayon::prelude::*;
use std::f64::consts::TAU;

/// The longer side of the frame. The map is read once in each unit of it, whatever its own size.
const SIDE: f64 = 520.0;
const LEFT: f64 = 100.0;
/// A larger radius, or an infinite one, is drawn as this much above 1.
const CEILING: f64 = 1e3;
/// Equal axes whose lengths differ by more than this would leave only a sliver.
const MOST_ASPECT: f64 = 5.0;
const BOUNDARY: Pen = Pen::solid(INK, 1.7);
const CIRCLE: Pen = Pen::solid(INK, 1.1).dashed(DASHED);

/// The picture of `unspiral map`: the radius in bands of colour, the boundary of the settings that
/// converge, and the best of them. Between the map's points the radius is interpolated, so the
/// boundary is within one step of the grid.
///
/// The modulus and the angle of one key get polar axes. Its real and imaginary parts get equal
/// axes and the unit circle.
///
/// # Errors
/// [`Error::Input`](crate::Error::Input) if the radii or the best point do not fit the axes.
///
/// ```
/// use unspiral::{Order, analysis::map, report::map_picture};
///
/// let axes = ["beta.arg=-pi:pi:90".parse()?, "beta.abs=0:1:40".parse()?];
/// let rule = ["complex-momentum:lr=0.1".parse()?];
/// let found = map(&"dirac-gan".parse()?, &rule, &Order::Simultaneous, None, axes, &|_| {})?;
/// assert!(map_picture(&found)?.svg().contains("π/2"));
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn map_picture(map: &Map) -> Result<Picture> {
    let title = format!("{}% of these settings converge", number(100.0 * map.stable_share(), 4));
    // A grid's points have 17 digits, and the text of the command has them all.
    let mut best = map.best.clone();
    for key in map.axes.iter().flat_map(|axis| axis.key.split('.')) {
        for spec in &mut best.specs {
            let short = spec.get(key).and_then(|value| parse_complex(&brief(value)));
            *spec = short.and_then(|value| spec.with(key, value).ok()).unwrap_or(spec.clone());
        }
    }
    titled_map(map, &title, &format!("Least radius at {}{}", described(&best), frozen(&best)))
}

pub fn titled_map(map: &Map, title: &str, subtitle: &str) -> Result<Picture> {
    let counts = [0, 1].map(|k| map.axes[k].values.len());
    let fits =
        counts[0] * counts[1] == map.radii.len() && (0..2).all(|k| map.least_at[k] < counts[k]);
    ensure!(fits, Input, "the map's radii do not fit its axes; give one that `map` returned");
    let view = View::of(&map.axes);
    let (scales, size) = view.frame(&map.axes);
    let height = size[1].max(340.0);
    let (mut picture, top) = Picture::new([LEFT + SIDE + 220.0, height + 136.0], title, subtitle);
    let corner =
        [LEFT + ((SIDE - size[0]) / 2.0).floor(), top + 44.0 + ((height - size[1]) / 2.0).floor()];
    let panel = Panel { corner, size, scales };

    let ranges = [0, 1].map(|k| ends(map.axes[k].values.iter().copied()));
    let width = size[0] as usize;
    let centre =
        |k: usize| [corner[0] + (k % width) as f64 + 0.5, corner[1] + (k / width) as f64 + 0.5];
    let read =
        |k| view.setting(panel.point(centre(k)), ranges).map_or(f64::NAN, |at| excess(map, at));
    let field: Vec<f64> = (0..width * size[1] as usize).into_par_iter().map(read).collect();

    let bands = Bands::of(&field);
    paint(&mut picture, corner, &field, width, &bands);
    bands.bar(&mut picture, [LEFT + SIDE + 94.0, top + 44.0], height);
    let keys = top + height + 114.0;
    match view {
        View::Polar { angle } => polar_axes(&mut picture, &panel, &map.axes, angle),
        View::Plane => {
            picture.group("circle", |picture| panel.line(picture, arc(1.0, [0.0, TAU]), CIRCLE));
            picture.key([MARGIN + 460.0, keys], Some(CIRCLE), None, "unit circle");
            panel.axes(&mut picture);
        }
        View::Plain => panel.axes(&mut picture),
    }
    let segments = boundary(&field, width, centre);
    picture.group("boundary", |picture| picture.lines(&segments, BOUNDARY));
    let best = view.point([0, 1].map(|k| map.axes[k].values[map.least_at[k]]));
    picture.group("best", |picture| panel.marks(picture, [best], Mark::Star, WHITE));
    picture.key([MARGIN, keys], Some(BOUNDARY), None, "stability boundary");
    let least = format!("least radius, {}", radius(settled(map.least)));
    picture.key([MARGIN + 210.0, keys], None, Some((Mark::Star, WHITE)), &least);
    Ok(picture)
}

/// How the two keys are laid out.
#[derive(Clone, Copy)]
enum View {
    Plain,
    /// They are the real and the imaginary part of one key.
    Plane,
    /// They are the modulus and the angle of one key, and this axis is the angle.
    Polar {
        angle: usize,
    },
}

/// An axis's key without its part, and the part.
fn parts(axis: &Axis) -> (&str, Option<Part>) {
    let part = |(key, _)| Some((key, Part::split(&axis.key[str::len(key)..]).ok()?.1));
    axis.key.rsplit_once('.').and_then(part).unwrap_or((&axis.key, None))
}

impl View {
    fn of(axes: &[Axis; 2]) -> Self {
        let [(first, across), (second, up)] = [parts(&axes[0]), parts(&axes[1])];
        let ranges = [0, 1].map(|k| ends(axes[k].values.iter().copied()));
        let is_area = first == second && ranges.iter().all(|[low, high]| low < high);
        match (across, up) {
            (Some(Part::Re), Some(Part::Im)) | (Some(Part::Im), Some(Part::Re)) if is_area => {
                Self::Plane
            }
            (Some(Part::Arg), Some(Part::Abs)) if is_area && ranges[1][0] >= 0.0 => {
                Self::Polar { angle: 0 }
            }
            (Some(Part::Abs), Some(Part::Arg)) if is_area && ranges[0][0] >= 0.0 => {
                Self::Polar { angle: 1 }
            }
            _ => Self::Plain,
        }
    }

    /// The scales of the frame and its size, in whole units.
    fn frame(self, axes: &[Axis; 2]) -> ([Scale; 2], Point) {
        let mut scales = [scale(&axes[0]), scale(&axes[1])];
        if let Self::Polar { angle } = self {
            let (angles, moduli) = (turn(scales[angle].range), scales[1 - angle].range);
            let rim: Vec<_> = moduli.into_iter().flat_map(|modulus| arc(modulus, angles)).collect();
            scales = [0, 1].map(|k| Scale::linear("", ends(rim.iter().map(|point| point[k]))));
        }
        let [width, height] = [0, 1].map(|k| scales[k].range[1] - scales[k].range[0]);
        let is_equal =
            !matches!(self, Self::Plain) && width.max(height) <= MOST_ASPECT * width.min(height);
        let equal = [width, height].map(|length| (SIDE * length / width.max(height)).round());
        (scales, if is_equal { equal } else { [SIDE, 440.0] })
    }

    /// The panel's point for the values of the two keys.
    fn point(self, setting: Point) -> Point {
        let Self::Polar { angle } = self else { return setting };
        polar(setting[1 - angle], setting[angle])
    }

    /// The values of the two keys at a point of the panel, if the map covers it.
    fn setting(self, [x, y]: Point, ranges: [[f64; 2]; 2]) -> Option<Point> {
        let Self::Polar { angle } = self else { return Some([x, y]) };
        let mut setting = [x.hypot(y); 2];
        setting[angle] = ranges[angle][0] + (y.atan2(x) - ranges[angle][0]).rem_euclid(TAU);
        (0..2).all(|k| (ranges[k][0]..=ranges[k][1]).contains(&setting[k])).then_some(setting)
    }
}

fn polar(modulus: f64, angle: f64) -> Point {
    [modulus * angle.cos(), modulus * angle.sin()]
}

/// At most one turn of a range of angles.
fn turn([from, to]: [f64; 2]) -> [f64; 2] {
    [from, to.min(from + TAU)]
}

fn scale(axis: &Axis) -> Scale {
    match ends(axis.values.iter().copied()) {
        [low, high] if low == high => Scale::around(&axis.key, [low]).ticked([low]),
        range if parts(axis).1 == Some(Part::Arg) => Scale::angular(&axis.key, range),
        range => Scale::linear(&axis.key, range),
    }
}

/// A radius less 1, which is zero where the radius counts as 1.
fn settled(radius: f64) -> f64 {
    if (radius - 1.0).abs() <= Map::NEUTRAL { 0.0 } else { radius - 1.0 }
}

/// The same at `setting`, from the four points of the map around it.
fn excess(map: &Map, setting: Point) -> f64 {
    let [columns, rows] = [0, 1].map(|k| {
        let (values, wanted) = (&map.axes[k].values, setting[k]);
        let (last, rises) = (values.len() - 1, values[0] <= values[values.len() - 1]);
        let after = values.partition_point(|&value| (value < wanted) == rises).min(last);
        let before = after.saturating_sub(1);
        let gap = values[after] - values[before];
        let share = if gap == 0.0 { 0.0 } else { (wanted - values[before]) / gap };
        [(before, 1.0 - share), (after, share)]
    });
    let value =
        |x: usize, y: usize| settled(map.radii[y * map.axes[0].values.len() + x]).min(CEILING);
    rows.iter().flat_map(|&(y, up)| columns.map(|(x, across)| up * across * value(x, y))).sum()
}

/// Fills each unit of `field` that is a number with its band's colour.
fn paint(picture: &mut Picture, [left, top]: Point, field: &[f64], width: usize, bands: &Bands) {
    let mut runs = vec![Vec::new(); bands.colours.len()];
    for (y, row) in field.chunks(width).enumerate() {
        let own: Vec<_> = row.iter().map(|&x| (!x.is_nan()).then(|| bands.index(x))).collect();
        let mut x = 0;
        for run in own.chunk_by(|a, b| a == b) {
            if let Some(band) = run[0] {
                runs[band].push(([left + x as f64, top + y as f64], run.len()));
            }
            x += run.len();
        }
    }
    runs.iter().zip(&bands.colours).for_each(|(runs, colour)| picture.rows(runs, colour));
}

/// The edge of where `field` is negative, by marching squares.
fn boundary(field: &[f64], width: usize, centre: impl Fn(usize) -> Point) -> Vec<Vec<Point>> {
    let mut segments = Vec::new();
    for first in (0..field.len() - width).filter(|k| k % width + 1 < width) {
        let corners = [first, first + 1, first + width + 1, first + width];
        if corners.iter().any(|&k| field[k].is_nan()) {
            continue;
        }
        let crossing = |side: usize| {
            let (a, b) = (corners[side], corners[(side + 1) % 4]);
            let share = || field[a] / (field[a] - field[b]);
            ((field[a] < 0.0) != (field[b] < 0.0)).then(|| between(centre(a), centre(b), share()))
        };
        let crossings: Vec<_> = (0..4).filter_map(crossing).collect();
        segments.extend(crossings.chunks(2).map(<[Point]>::to_vec));
    }
    segments
}

/// Rings, spokes and their names.
fn polar_axes(picture: &mut Picture, panel: &Panel, axes: &[Axis; 2], angle: usize) {
    let moduli = scale(&axes[1 - angle]);
    let angles = Scale::angular(&axes[angle].key, turn(scale(&axes[angle]).range));
    let ([inner, outer], [from, to]) = (moduli.range, angles.range);
    let is_whole = to - from > 0.999 * TAU;
    let (rim, grid) = (Pen::solid(GREY, 1.0), Pen::solid(GREY, 0.9).dashed(DOTTED));
    let spoke = |angle: f64| [polar(inner, angle), polar(outer, angle)];
    // The place that is `gap` from a point in this direction, and further for a long name.
    let beside = |point: Point, direction: f64, name: &str| {
        let ([x, y], half) = (panel.place(point), half_width(name));
        [x + (8.0 + half) * direction.cos(), y - 14.0 * direction.sin()]
    };
    picture.group("frame", |picture| panel.line(picture, arc(outer, angles.range), rim));
    panel.line(picture, arc(inner, angles.range), rim);
    for edge in angles.range.into_iter().filter(|_| !is_whole) {
        panel.line(picture, spoke(edge), rim);
    }
    let is_repeat = |angle: f64| is_whole && angle - from < 1e-6 && to - from >= TAU - 1e-6;
    for (angle, name) in angles.ticks.iter().filter(|(angle, _)| !is_repeat(*angle)) {
        panel.line(picture, spoke(*angle), grid);
        picture.text(beside(polar(outer, *angle), *angle, name), name, SMALL, Anchor::Middle, INK);
    }
    for (modulus, name) in &moduli.ticks {
        panel.line(picture, arc(*modulus, angles.range), grid);
        if !is_whole {
            let at = beside(polar(*modulus, from), from - TAU / 4.0, name);
            picture.text(at, name, SMALL, Anchor::Middle, GREY);
        } else if *modulus < outer {
            let ([x, y], half) = (panel.place([*modulus, 0.0]), half_width(name) + 3.0);
            picture.block([x - half, y - 8.0], [2.0 * half, 16.0], WHITE);
            picture.text([x, y], name, SMALL, Anchor::Middle, INK);
        }
    }
    let label =
        format!("rings: {}, up to {}; spokes: {}", moduli.label, number(outer, 6), angles.label);
    let foot = [panel.corner[0] + panel.size[0] / 2.0, panel.corner[1] + panel.size[1] + 40.0];
    picture.text(foot, &label, BODY, Anchor::Middle, INK);
}

fn half_width(name: &str) -> f64 {
    name.chars().count() as f64 * ADVANCE * f64::from(SMALL) / 2.0
}
