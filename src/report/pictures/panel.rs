//! A frame with two axes, and what is drawn inside it.

use super::canvas::{Anchor, Picture, Point, between};
use super::scale::Scale;
use super::style::{ADVANCE, BODY, FAINT, GREY, INK, Mark, Pen, SMALL};
use std::collections::HashSet;

pub struct Panel {
    /// The top left corner of the frame.
    pub corner: Point,
    pub size: Point,
    pub scales: [Scale; 2],
}

impl Panel {
    /// A panel that is drawn at once, with its grid and its axes.
    pub fn on(picture: &mut Picture, corner: Point, size: Point, scales: [Scale; 2]) -> Self {
        let panel = Self { corner, size, scales };
        let [across, up] = &panel.scales;
        for (x, _) in &across.ticks {
            panel.line(picture, up.range.map(|y| [*x, y]), Pen::solid(FAINT, 1.0));
        }
        for (y, _) in &up.ticks {
            panel.line(picture, across.range.map(|x| [x, *y]), Pen::solid(FAINT, 1.0));
        }
        panel.axes(picture);
        panel
    }

    pub fn axes(&self, picture: &mut Picture) {
        let ([left, top], [width, height], [across, up]) = (self.corner, self.size, &self.scales);
        let (right, bottom, pen) = (left + width, top + height, Pen::solid(GREY, 1.0));
        let frame =
            vec![[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]];
        picture.group("frame", |picture| picture.lines(&[frame], pen));
        let widest = |scale: &Scale| {
            let letters = scale.ticks.iter().map(|(_, name)| name.chars().count()).max();
            letters.unwrap_or(0) as f64 * ADVANCE * f64::from(SMALL)
        };
        let room = width / across.ticks.len() as f64;
        let stride = ((widest(across) + 6.0) / room).ceil().max(1.0) as usize;
        for (value, name) in across.ticks.iter().step_by(stride) {
            let x = left + width * across.share(*value);
            picture.rule([x, bottom], [x, bottom + 4.0], pen);
            picture.text([x, bottom + 15.0], name, SMALL, Anchor::Middle, GREY);
        }
        for (value, name) in &up.ticks {
            let y = bottom - height * up.share(*value);
            picture.rule([left - 4.0, y], [left, y], pen);
            picture.text([left - 8.0, y], name, SMALL, Anchor::End, GREY);
        }
        picture.text([left + width / 2.0, bottom + 36.0], &across.label, BODY, Anchor::Middle, INK);
        let beside = [(left - 24.0 - widest(up)).max(12.0), top + height / 2.0];
        match up.label.chars().count() {
            1 => picture.text([beside[0] + 8.0, beside[1]], &up.label, BODY, Anchor::Middle, INK),
            _ => picture.upright(beside, &up.label),
        }
    }

    /// A title above the frame, and smaller lines between the two.
    pub fn title(&self, picture: &mut Picture, title: &str, notes: &[&str]) {
        let middle = self.corner[0] + self.size[0] / 2.0;
        let line = |k: usize| [middle, self.corner[1] - 14.0 - 18.0 * (notes.len() - k) as f64];
        picture.text(line(0), title, BODY, Anchor::Middle, INK);
        for (k, note) in notes.iter().enumerate() {
            picture.text(line(k + 1), note, SMALL, Anchor::Middle, GREY);
        }
    }

    /// Where `point` is on the picture.
    pub fn place(&self, [x, y]: Point) -> Point {
        let ([left, top], [width, height], [across, up]) = (self.corner, self.size, &self.scales);
        [left + width * across.share(x), top + height * (1.0 - up.share(y))]
    }

    /// The point that is at this place on the picture.
    pub fn point(&self, [x, y]: Point) -> Point {
        let shares =
            [(x - self.corner[0]) / self.size[0], 1.0 - (y - self.corner[1]) / self.size[1]];
        [0, 1].map(|k| {
            let [low, high] = self.scales[k].range;
            low + (high - low) * shares[k]
        })
    }

    /// What lies in the frame of a line through `points`. One that is not finite breaks it.
    pub fn line(&self, picture: &mut Picture, points: impl IntoIterator<Item = Point>, pen: Pen) {
        let mut places: Vec<_> = points.into_iter().map(|point| self.place(point)).collect();
        places.dedup_by(|a, b| (a[0] - b[0]).hypot(a[1] - b[1]) < 0.4);
        let mut strokes: Vec<Vec<Point>> = Vec::new();
        for [from, to] in places.windows(2).filter_map(|pair| self.clipped(pair[0], pair[1])) {
            match strokes.last_mut() {
                Some(stroke) if stroke.last() == Some(&from) => stroke.push(to),
                _ => strokes.push(vec![from, to]),
            }
        }
        picture.lines(&strokes, pen);
    }

    /// A mark at each of `points` that is in the frame. Those that fall together get one.
    pub fn marks(
        &self,
        picture: &mut Picture,
        points: impl IntoIterator<Item = Point>,
        mark: Mark,
        colour: &'static str,
    ) {
        let mut taken = HashSet::new();
        for place in points.into_iter().map(|point| self.place(point)) {
            if self.holds(place) && taken.insert(place.map(|x| (x / 2.0) as i32)) {
                picture.mark(place, mark, colour);
            }
        }
    }

    /// The lines on which one of the two values is zero.
    pub fn origin(&self, picture: &mut Picture) {
        let pen = Pen::solid("#b0b4b9", 1.0);
        self.line(picture, self.scales[0].range.map(|x| [x, 0.0]), pen);
        self.line(picture, self.scales[1].range.map(|y| [0.0, y]), pen);
    }

    /// The frame's edges along one direction, with room for a point that rounding put outside.
    fn edges(&self, k: usize) -> [f64; 2] {
        [self.corner[k] - 0.01, self.corner[k] + self.size[k] + 0.01]
    }

    fn holds(&self, place: Point) -> bool {
        (0..2).all(|k| (self.edges(k)[0]..=self.edges(k)[1]).contains(&place[k]))
    }

    /// The part of a segment that is in the frame, by Liang and Barsky's method.
    fn clipped(&self, from: Point, to: Point) -> Option<[Point; 2]> {
        let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
        for k in 0..2 {
            let [a, b] = self.edges(k).map(|edge| (edge - from[k]) / (to[k] - from[k]));
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
        let ends =
            [between(from, to, enters), if leaves < 1.0 { between(from, to, leaves) } else { to }];
        // Far from the frame, rounding can leave an end that is not on it.
        let is_near =
            |end: &Point| (0..2).all(|k| (end[k] - self.corner[k]).abs() <= self.size[k] + 1.0);
        (enters <= leaves && ends.iter().all(is_near)).then_some(ends)
    }
}

/// Points on the circle of this radius about zero, from one angle to the other.
pub fn arc(radius: f64, [from, to]: [f64; 2]) -> impl Iterator<Item = Point> {
    let angles = (0..=180).map(move |k| from + (to - from) * f64::from(k) / 180.0);
    angles.map(move |angle| [radius * angle.cos(), radius * angle.sin()])
}
