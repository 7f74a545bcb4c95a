//! The colours of a map. Each side of 1 has its own hue and its own levels, which are spaced by
//! the distance from 1, so that a radius of 0.9999 is as plainly blue as one of 0.5.

use super::canvas::{Anchor, Picture, Point};
use super::style::{GREY, INK, Pen, SMALL, radius};
use kuva::plot::ColorMap;
use kuva::render::render_utils::generate_ticks;

/// The most levels on one side of 1.
const MOST_LEVELS: usize = 7;
const NEUTRAL: &str = "#bdbdbd";

/// Bands of the radius less 1, from the fastest convergence up.
pub struct Bands {
    /// The values between the bands. Two zeros enclose the band of a radius of exactly 1.
    levels: Vec<f64>,
    pub colours: Vec<String>,
}

impl Bands {
    /// Bands for these values, of which any that is not a number is left out.
    pub fn of(excesses: &[f64]) -> Self {
        let side = |sign: f64, hue: ColorMap, darkest: f64| {
            let levels = levels(excesses.iter().map(|x| sign * x).filter(|&x| x > 0.0).collect());
            let shade =
                |k: usize| hue.map(0.22 + (darkest - 0.22) * k as f64 / levels.len().max(1) as f64);
            let colours: Vec<_> = (0..=levels.len()).map(shade).collect();
            (levels.iter().map(|level| sign * level).collect::<Vec<_>>(), colours)
        };
        let (below, above) =
            (side(-1.0, ColorMap::Blues, 0.95), side(1.0, ColorMap::Oranges, 0.75));
        Self {
            levels: below.0.into_iter().rev().chain([0.0; 2]).chain(above.0).collect(),
            colours: below.1.into_iter().rev().chain([NEUTRAL.into()]).chain(above.1).collect(),
        }
    }

    /// The band that holds `excess`.
    pub fn index(&self, excess: f64) -> usize {
        self.levels.partition_point(|&level| level < excess) + usize::from(excess == 0.0)
    }

    /// The colour bar, with its top left corner at `corner`.
    pub fn bar(&self, picture: &mut Picture, [left, top]: Point, height: f64) {
        const BREADTH: f64 = 20.0;
        const THIN: f64 = 12.0;
        // A side with few bands still needs the room for its word.
        let neutral = self.index(0.0);
        let counts = [neutral, self.colours.len() - neutral - 1].map(|count| count as f64);
        let below = (height - THIN) * (counts[0] / (counts[0] + counts[1])).clamp(0.3, 0.7);
        let lengths = [below, height - THIN - below];
        let mut y = top + height;
        for (band, colour) in self.colours.iter().enumerate() {
            let side = usize::from(band > neutral);
            let tall = if band == neutral { THIN } else { lengths[side] / counts[side] };
            picture.block([left, y - tall], [BREADTH, tall], colour);
            y -= tall;
            let (level, at) = match self.levels.get(band) {
                Some(_) if band == neutral => (0.0, y + THIN / 2.0),
                Some(&level) if level != 0.0 => (level, y),
                _ => continue,
            };
            picture.rule([left + BREADTH, at], [left + BREADTH + 4.0, at], Pen::solid(GREY, 1.0));
            picture.text([left + BREADTH + 8.0, at], &radius(level), SMALL, Anchor::Start, INK);
        }
        picture.upright([left - 14.0, top + height - lengths[0] / 2.0], "converges");
        picture.upright([left - 14.0, top + lengths[1] / 2.0], "diverges");
        picture.text([left - 22.0, top - 16.0], "spectral radius", SMALL, Anchor::Start, INK);
    }
}

/// Round numbers that divide `distances`, in rising order. The nearest twentieth share a band, as do
/// all beyond 1 unless most are, and all beyond 100.
fn levels(mut distances: Vec<f64>) -> Vec<f64> {
    distances.sort_unstable_by(f64::total_cmp);
    let Some(&farthest) = distances.last() else { return Vec::new() };
    let low = distances[distances.len() / 20];
    let high = farthest.min(distances[distances.len() / 2].max(1.01)).min(100.0);
    let is_inside = |level: &f64| low < *level && *level < high;
    if high < 8.0 * low {
        let ticks = if high > 1.02 * low { generate_ticks(low, high, 5) } else { Vec::new() };
        return ticks.into_iter().filter(is_inside).collect();
    }
    let spaced = |digits: &[f64], stride: usize| -> Vec<f64> {
        let decades = (-12..=3).step_by(stride).map(|power| 10.0_f64.powi(power));
        decades
            .flat_map(|unit| digits.iter().map(move |digit| digit * unit))
            .filter(is_inside)
            .collect()
    };
    let choices = [spaced(&[1.0, 2.0, 5.0], 1), spaced(&[1.0, 3.0], 1), spaced(&[1.0], 1)];
    choices
        .into_iter()
        .find(|levels| levels.len() <= MOST_LEVELS)
        .unwrap_or_else(|| spaced(&[1.0], 2))
}
