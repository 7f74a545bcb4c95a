//! One axis: its range, its ticks and its label.

use super::canvas::Point;
use super::style::number;
use kuva::render::render_utils::{compute_tick_step, generate_ticks};
use std::f64::consts::PI;

/// Values beyond this are left out of a range, whose length must be finite.
const FARTHEST: f64 = 1e300;
/// The least length of a range as a share of its ends, at which ticks still have short names.
const FINEST: f64 = 1e-4;

#[derive(Clone)]
pub struct Scale {
    pub label: String,
    pub range: [f64; 2],
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    pub fn linear(label: &str, range: [f64; 2]) -> Self {
        let ticks = generate_ticks(range[0], range[1], 5).into_iter();
        Self { label: label.into(), range, ticks: ticks.map(|x| (x, number(x, 15))).collect() }
    }

    /// A range that holds `values`, with some room either side.
    pub fn around(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let [middle, reach] = spread(values);
        let reach = if reach > 0.0 { reach } else { 1.0 };
        Self::linear(label, [middle - reach, middle + reach])
    }

    /// Two ranges of one length that hold `points`.
    pub fn square(labels: [&str; 2], points: &[Point]) -> [Self; 2] {
        let spreads = [0, 1].map(|k| spread(points.iter().map(|point| point[k])));
        let reach = spreads[0][1].max(spreads[1][1]);
        let reach = if reach > 0.0 { reach } else { 1.0 };
        [0, 1].map(|k| Self::linear(labels[k], [spreads[k][0] - reach, spreads[k][0] + reach]))
    }

    /// An axis whose values are logarithms to the base 10. It holds these, and a decade at least.
    pub fn logarithmic(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let [middle, reach] = spread(values);
        let range = [middle - reach.max(0.5), middle + reach.max(0.5)];
        let step = compute_tick_step(range[0], range[1], 6).ceil() as i32;
        let digits: &[f64] = if reach < 1.2 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = (range[0].floor() as i32..=range[1] as i32).filter(|power| power % step == 0);
        let values = powers.flat_map(|power| digits.iter().map(move |x| x * 10.0_f64.powi(power)));
        let ticks = values.map(|value| (value.log10(), number(value, 1)));
        let ticks = ticks.filter(|(at, _)| (range[0]..=range[1]).contains(at)).collect();
        Self { label: label.into(), range, ticks }
    }

    /// An axis in radians, with ticks at simple shares of pi where it is long enough for some.
    pub fn angular(label: &str, [low, high]: [f64; 2]) -> Self {
        let count = |parts: i32| (high - low) * f64::from(parts) / PI;
        let fits = |&parts: &i32| (3.0..8.01).contains(&count(parts)) && low.abs() < 1e3;
        let Some(parts) = [64, 32, 16, 8, 4, 2, 1].into_iter().find(fits) else {
            return Self::linear(label, [low, high]);
        };
        let name = |k: i32| {
            let common = 1 << k.trailing_zeros().min(parts.trailing_zeros());
            let above = match k / common {
                0 => return "0".into(),
                1 => String::new(),
                -1 => "−".into(),
                other => number(other.into(), 9),
            };
            if parts == common {
                format!("{above}π")
            } else {
                format!("{above}π/{}", parts / common)
            }
        };
        let step = PI / f64::from(parts);
        let all = (low / step - 1e-9).ceil() as i32..=(high / step + 1e-9).floor() as i32;
        let ticks = all.map(|k| (f64::from(k) * step, name(k))).collect();
        Self { label: label.into(), range: [low, high], ticks }
    }

    /// This scale with ticks at `values`.
    pub fn ticked(self, values: impl IntoIterator<Item = f64>) -> Self {
        Self { ticks: values.into_iter().map(|x| (x, number(x, 6))).collect(), ..self }
    }

    /// How far along the range `value` lies.
    pub fn share(&self, value: f64) -> f64 {
        (value - self.range[0]) / (self.range[1] - self.range[0])
    }
}

/// The least and the largest of `values`, or zeros if none can be shown.
pub fn ends(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let shown = values.into_iter().filter(|value| value.abs() <= FARTHEST).map(|value| [value; 2]);
    shown.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
}

/// The middle of `values`, and a reach from it that holds them with room to spare.
fn spread(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let [low, high] = ends(values);
    let middle = (low + high) / 2.0;
    [middle, (0.55 * (high - low)).max(FINEST * middle.abs())]
}
