//! A list of complex numbers as people type it, or as Python, NumPy, MATLAB or Julia prints it.

use super::cells::{self, Line};
use super::eigenvalues::check_count;
use crate::error::Cause;
use crate::rules::parse_complex;
use num_complex::Complex64;

/// What languages print around their numbers, once a module's name and a width are taken off.
const WRAPPERS: [&str; 8] = ["array", "tensor", "complex", "complexf", "float", "int", "any", "c"];

/// Reads a list a line at a time.
#[derive(Default)]
pub(super) struct Listing {
    pub values: Vec<Complex64>,
    /// Whether something showed that the lines are one list, and not the rows of a table.
    pub is_wrapped: bool,
    /// The power of ten that MATLAB took out of all the values.
    scale: i32,
    /// Whether a keyword such as `dtype=` has ended the values.
    has_ended: bool,
}

impl Listing {
    /// Adds the values on `line`.
    pub fn read(&mut self, line: &str) -> Result<(), Cause> {
        let line = line.trim().to_ascii_lowercase().replace('\u{2212}', "-");
        if line.contains("...") || line.contains(['\u{2026}', '\u{22ee}']) {
            return Err("the list was printed with some values left out (`...`)".into());
        }
        if let Some(factor) = line.strip_suffix('*') {
            let power =
                factor.trim().strip_prefix("1.0e").and_then(|power| power.parse::<i16>().ok());
            self.scale = power
                .ok_or_else(|| format!("{} is not a power of ten", cells::quote(&line)))?
                .into();
            return Ok(());
        }
        let is_heading = line.contains("-element ")
            || line.strip_prefix("column").is_some_and(|rest| rest.starts_with([' ', 's']));
        self.is_wrapped |= is_heading || line.contains('[') || line.ends_with(',');
        if is_heading {
            return Ok(());
        }
        let mut line = &line[..];
        if let Some((name, rest)) = line.split_once('=')
            && self.values.is_empty()
            && name.trim().chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            line = rest;
        }
        if line.contains("complex(") || is_pair(line) {
            return Err("a pair in brackets is ambiguous; write a complex number as 1+2i".into());
        }
        let has_commas = line.contains([',', ';']);
        let pieces: Vec<_> = line.split([',', ';']).collect();
        for (index, piece) in pieces.iter().enumerate() {
            self.has_ended |= !self.values.is_empty() && piece.contains('=');
            if self.has_ended {
                self.has_ended = !piece.ends_with(')') || piece.contains('(');
            } else if piece.trim().is_empty()
                && pieces[index..].iter().any(|rest| !rest.trim().is_empty())
            {
                return Err(format!("value {} is empty", self.values.len() + 1).into());
            } else {
                self.read_piece(piece, has_commas)?;
            }
        }
        Ok(())
    }

    /// Adds the values in `piece`, between which there is only white space.
    fn read_piece(&mut self, piece: &str, has_commas: bool) -> Result<(), Cause> {
        let bracketed = piece.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        if bracketed.is_some_and(|inside| inside.parse::<f64>().is_ok_and(|x| x > 0.0)) {
            let piece = cells::quote(piece);
            return Err(
                format!("{piece} is ambiguous: a spreadsheet's brackets mean a minus").into()
            );
        }
        let is_wrapper = |word: &str| {
            let name = word.rsplit('.').next().unwrap_or(word);
            WRAPPERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit()))
        };
        let words = piece.split(|c: char| c.is_whitespace() || "[](){}\"'".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty() && !is_wrapper(word)).collect();
        let is_imaginary = |word: &str| word.ends_with(['i', 'j', 'm']);
        let mut rest = &words[..];
        while !rest.is_empty() {
            let taken = match *rest {
                [_, "+" | "-", _, ..] => 3,
                ["+" | "-", _, ..] => 2,
                [re, im, ..]
                    if !is_imaginary(re) && im.starts_with(['+', '-']) && is_imaginary(im) =>
                {
                    // NumPy pads the real part with spaces, but to MATLAB [1 -2i] is two values.
                    let is_numpy = re.contains('.') && im.contains('.') && im.ends_with('j');
                    if !is_numpy && !(words.len() == 2 && (has_commas || !piece.contains('['))) {
                        let both = cells::quote(&format!("{re} {im}"));
                        return Err(
                            format!("{both} is ambiguous: it may be one value or two").into()
                        );
                    }
                    2
                }
                _ => 1,
            };
            check_count(self.values.len() + 1)?;
            self.values.push(value(&rest[..taken].concat(), self.scale)?);
            rest = &rest[taken..];
        }
        Ok(())
    }
}

/// Whether `line` has pairs such as `[[1, 2], [3, 4]]` or `(1,2) (3,4)`.
fn is_pair(line: &str) -> bool {
    let groups = line.split(['[', '(']).skip(1).filter_map(|rest| rest.split_once([']', ')']));
    let is_two = |inside: &str| {
        let mut parts = inside.split([',', ' ']).filter(|part| !part.is_empty());
        parts.clone().count() == 2 && parts.all(|part| part.parse::<f64>().is_ok())
    };
    let pairs = groups.filter(|(inside, _)| is_two(inside)).count();
    pairs > 1 || pairs == 1 && (line.contains("[[") || line.contains("[("))
}

/// The finite number `word`, times ten to the `scale`.
fn value(word: &str, scale: i32) -> Result<Complex64, Cause> {
    // Julia writes `im`, and `f` for an f32's exponent. Older NumPy writes `+-`.
    let plain = || {
        word.replace("im", "i")
            .replace("*i", "i")
            .replace("*j", "j")
            .replace("+-", "-")
            .replace('f', "e")
    };
    let Some(value) = parse_complex(word).or_else(|| parse_complex(&plain())) else {
        return Err(format!("{} is not a number", cells::quote(word)).into());
    };
    // Moving the decimal point, unlike multiplying, gives the nearest f64.
    let scaled = |x: f64| if scale == 0 { x } else { format!("{x}e{scale}").parse().unwrap_or(x) };
    let value = Complex64::new(scaled(value.re), scaled(value.im));
    match value.is_finite() {
        true => Ok(value),
        false => Err(format!("{} is not finite", cells::quote(word)).into()),
    }
}

/// `cause` with the line that it is about.
pub(super) fn on(line: Line, cause: impl std::fmt::Display) -> Cause {
    format!("line {}: {cause}", line.number).into()
}
