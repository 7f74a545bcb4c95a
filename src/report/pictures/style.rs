//! What all pictures share: colours, sizes, the spelling of numbers and the file formats.

use crate::analysis::{Scheme, Verdict};
use crate::error::{Error, Result};
use crate::rules::round_to_digits;
use std::path::Path;

// The six hues are Okabe and Ito's, which colour-blind readers can tell apart.
pub const BLUE: &str = "#0072b2";
pub const RED: &str = "#d55e00";
pub const GREEN: &str = "#009e73";
pub const PURPLE: &str = "#cc79a7";
pub const ORANGE: &str = "#e69f00";
pub const SKY: &str = "#56b4e9";
pub const INK: &str = "#1a1a1a";
pub const GREY: &str = "#5f6368";
pub const FAINT: &str = "#e3e5e8";
pub const WHITE: &str = "#ffffff";

/// kuva's PNGs carry the first of these, which is also the widest.
pub const FONTS: &str = "DejaVu Sans, Verdana, Arial, sans-serif";
/// Sizes of type, in the units of a picture.
pub const TITLE: u32 = 19;
pub const BODY: u32 = 15;
pub const SMALL: u32 = 13;
/// About the width of a character, as a share of its size.
pub const ADVANCE: f64 = 0.6;
/// The width of a picture, and its margin.
pub const WIDTH: f64 = 960.0;
pub const MARGIN: f64 = 24.0;
/// Pixels of a PNG to a unit.
pub const DENSITY: f32 = 2.0;

/// A dash is the lengths that are drawn and left out in turn.
pub const SOLID: &[f64] = &[];
pub const DASHED: &[f64] = &[8.0, 6.0];
pub const DOTTED: &[f64] = &[1.0, 4.5];

/// How a line is drawn.
#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: &'static str,
    pub width: f64,
    pub dash: &'static [f64],
}

impl Pen {
    pub const fn solid(colour: &'static str, width: f64) -> Self {
        Self { colour, width, dash: SOLID }
    }

    pub const fn dashed(self, dash: &'static [f64]) -> Self {
        Self { dash, ..self }
    }
}

/// How a point is drawn.
#[derive(Clone, Copy)]
pub enum Mark {
    Dot,
    Disc,
    Hollow,
    Ring,
    Square,
    Diamond,
    Triangle,
    Wedge,
    Star,
    Cross,
}

pub fn verdict_colour(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Converges => BLUE,
        Verdict::Diverges => RED,
        Verdict::Marginal | Verdict::Inconclusive => GREY,
    }
}

/// `value` to so many digits, with a power of ten where that is shorter.
pub fn number(value: f64, digits: usize) -> String {
    let value = round_to_digits(value, digits) + 0.0;
    let is_plain = value == 0.0 || (1e-3..1e6).contains(&value.abs());
    if is_plain { format!("{value}") } else { format!("{value:e}") }.replace('-', "−")
}

/// The radius `1 + excess`, with three digits of its distance from 1.
pub fn radius(excess: f64) -> String {
    match excess.abs() {
        0.0 => "1".into(),
        distance @ ..1e-4 => {
            format!("1 {} {}", if excess < 0.0 { '−' } else { '+' }, number(distance, 3))
        }
        distance => {
            let zeros = -distance.log10().floor().min(-1.0) - 1.0;
            number(1.0 + excess, 3 + zeros as usize + usize::from(excess > 0.0))
        }
    }
}

/// The optimizers and their order.
pub fn described(scheme: &Scheme) -> String {
    let specs: Vec<_> = scheme.specs.iter().map(ToString::to_string).collect();
    format!("{}, {}", specs.join(" and "), scheme.order)
}

/// What must follow a radius of `scheme`, if it has an adaptive rule.
pub fn frozen(scheme: &Scheme) -> String {
    let scaling = scheme.is_adaptive().then(|| scheme.scaling.unwrap_or(1.0));
    scaling.map_or(String::new(), |scaling| format!(", scaling frozen at {}", number(scaling, 6)))
}

/// The kind of a picture's file.
///
/// ```
/// use unspiral::report::Format;
///
/// assert_eq!(Format::of("map.SVG".as_ref())?, Format::Svg);
/// assert!(Format::of("map.jpg".as_ref()).is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Pixels, which look the same on every machine.
    Png,
    /// Lines and text.
    Svg,
}

impl Format {
    /// The format that the extension of `path` names, in any letter case.
    ///
    /// # Errors
    /// [`Error::File`] for any other extension, or none.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => Ok(Self::Png),
            Some("svg") => Ok(Self::Svg),
            _ => Err(Error::file(
                path,
                "its extension names no format of a picture",
                "end the name in .png or .svg",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_radius_shows_its_side_of_one() {
        let shown = [-1.0, -0.5, -1.234e-4, -2e-7, 0.0, 3e-12, 0.0198, 1.0, 2e9].map(super::radius);
        let expected = ["0", "0.5", "0.999877", "1 − 2e−7", "1", "1 + 3e−12", "1.0198", "2", "2e9"];
        assert_eq!(shown, expected);
    }
}
