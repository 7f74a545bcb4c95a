//! How real and complex values are spelled.

use num_complex::Complex64;
use std::f64::consts::PI;

/// Reads `0.5`, `0.8+0.3i`, `0.8+0.3j`, `1i`, or a modulus and an angle such as `0.8@pi/8`.
/// A number means the nearest f64.
///
/// ```
/// use unspiral::{Complex64, rules::parse_complex};
///
/// assert_eq!(parse_complex("1e-3-2j"), Some(Complex64::new(0.001, -2.0)));
/// assert_eq!(parse_complex("0.5@pi"), Some(Complex64::new(-0.5, 0.0)));
/// assert_eq!(parse_complex("0.8+0.3"), None);
/// ```
pub fn parse_complex(text: &str) -> Option<Complex64> {
    let text = text.trim().to_ascii_lowercase();
    if let Some((modulus, angle)) = text.split_once('@') {
        return Some(direction(parse_real(angle)?) * real(modulus)?);
    }
    let Some(body) = text.strip_suffix(['i', 'j']) else {
        return real(&text).map(Complex64::from);
    };
    let sign = body.rmatch_indices(['+', '-']).find(|&(at, _)| !body[..at].ends_with('e'));
    let (re, im) = body.split_at(sign.map_or(0, |(at, _)| at));
    Some(Complex64::new(if re.is_empty() { 0.0 } else { real(re)? }, factor(im)?))
}

/// A short spelling that [`parse_complex`] reads back as `value`.
pub fn format_complex(value: Complex64) -> String {
    let exact = polar_spellings(value).filter(|text| parse_complex(text) == Some(value));
    std::iter::once(rectangular(value)).chain(exact).min_by_key(String::len).unwrap_or_default()
}

/// `value` to six digits, without a part that is lost among them.
pub fn brief(value: Complex64) -> String {
    let part = |x: f64| if x.abs() < 1e-6 * value.norm() { 0.0 } else { round_to_digits(x, 6) };
    rectangular(Complex64::new(part(value.re), part(value.im)))
}

/// Spellings of round numbers near `value`, the roundest first, and at last `value` itself.
pub fn nearby_spellings(value: Complex64) -> Vec<String> {
    let round = round_to_digits;
    let mut all = Vec::new();
    for digits in 1..=17 {
        all.extend(
            [0.0, round(value.im, digits)]
                .map(|im| rectangular(Complex64::new(round(value.re, digits), im))),
        );
    }
    // A small modulus rounds to zero, which is not near it.
    all.extend(polar_spellings(value).filter(|text| parse_complex(text) != Some(Complex64::ZERO)));
    // Significant digits count, and those of an exponent do not.
    let digits = |text: &String| {
        let text = text.replace("e-", "e").replace(['.', 'i', 'p'], "");
        let numbers = text.split(['+', '-', '@', '/']).flat_map(|number| number.split('e').next());
        numbers.map(|number| number.trim_matches('0').len()).sum::<usize>()
    };
    all.sort_by_key(digits);
    let mut seen = std::collections::HashSet::new();
    all.retain(|text| seen.insert(text.clone()));
    all
}

/// Short moduli with short angles, and with the nearest simple fraction of pi.
fn polar_spellings(value: Complex64) -> impl Iterator<Item = String> {
    let (modulus, angle) = value.to_polar();
    let fraction = |parts: f64| match (angle / PI * parts).round() {
        1.0 => format!("pi/{parts}"),
        multiple => format!("{multiple}pi/{parts}"),
    };
    let nearest = [3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 32.0, 64.0].map(fraction);
    let angles: Vec<_> =
        nearest.into_iter().chain((1..=4).map(|digits| format!("{angle:.digits$}"))).collect();
    let moduli =
        (1..=4).filter(move |_| value.im != 0.0).map(move |digits| format!("{modulus:.digits$}"));
    moduli.flat_map(move |modulus| {
        angles.clone().into_iter().map(move |angle| format!("{modulus}@{angle}"))
    })
}

fn rectangular(value: Complex64) -> String {
    let spell = |x: f64| match x == 0.0 || (1e-4..1e16).contains(&x.abs()) {
        true => format!("{x}"),
        false => format!("{x:e}"),
    };
    let sign = if value.im < 0.0 { '-' } else { '+' };
    match (value.re, value.im) {
        (re, 0.0) => spell(re),
        (0.0, im) => format!("{}i", spell(im)),
        (re, im) => format!("{}{sign}{}i", spell(re), spell(im.abs())),
    }
}

fn real(text: &str) -> Option<f64> {
    text.trim().parse().ok()
}

/// The number in front of `i` or `pi`, where a bare sign stands for 1.
fn factor(text: &str) -> Option<f64> {
    let text = text.trim();
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => (-1.0, digits),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    Some(sign * if digits.is_empty() { 1.0 } else { real(digits)? })
}

/// Reads a real number, or a multiple of pi such as `-15pi/16`.
pub fn parse_real(text: &str) -> Option<f64> {
    let text = text.to_ascii_lowercase();
    let Some((multiple, divisor)) = text.split_once("pi") else {
        return real(&text);
    };
    let divisor = match divisor.trim() {
        "" => 1.0,
        divisor => real(divisor.strip_prefix('/')?)?,
    };
    Some(factor(multiple.trim().trim_end_matches('*'))? / divisor * PI)
}

/// The unit number at `angle`. On an axis its other part is exactly zero, not the sine of a
/// rounded pi.
pub fn direction(angle: f64) -> Complex64 {
    let (unit, on_axis) = (Complex64::cis(angle), (2.0 * angle / PI).round() / 2.0 * PI == angle);
    if on_axis { Complex64::new(unit.re.round(), unit.im.round()) } else { unit }
}

/// `value` rounded to so many significant `digits`.
pub fn round_to_digits(value: f64, digits: usize) -> f64 {
    real(&format!("{value:.*e}", digits.saturating_sub(1))).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_read() {
        let polar = |turns: f64| Complex64::cis(turns * PI) * 0.8;
        for (text, value) in [
            ("0.8+0.3i", Complex64::new(0.8, 0.3)),
            (" 0.8 - 0.3J ", Complex64::new(0.8, -0.3)),
            ("1e+2+1e-2i", Complex64::new(100.0, 0.01)),
            ("-1e-2i", Complex64::new(0.0, -0.01)),
            ("-i", Complex64::new(0.0, -1.0)),
            ("0.8@pi/8", polar(0.125)),
            ("0.8@-15*pi/16", polar(-0.9375)),
            ("0.8@3pi/2", Complex64::new(0.0, -0.8)),
            ("0.8@0.5", Complex64::cis(0.5) * 0.8),
        ] {
            assert_eq!(parse_complex(text), Some(value), "{text}");
        }
    }

    #[test]
    fn a_value_is_spelled_briefly() {
        for text in [
            "0",
            "0.5",
            "1e-5",
            "1e16",
            "-2i",
            "0.8+0.3i",
            "1e-9-0.25i",
            "0.8@pi/8",
            "0.95@-3pi/4",
            "0.7@1.25",
        ] {
            assert_eq!(format_complex(parse_complex(text).unwrap()), text);
        }
    }

    #[test]
    fn nearby_spellings_go_from_round_to_exact() {
        assert_eq!(nearby_spellings(0.001249.into()), ["0.001", "0.0012", "0.00125", "0.001249"]);
        assert_eq!(nearby_spellings(1.26e-9.into()), ["1e-9", "1.3e-9", "1.26e-9"]);
        assert_eq!(
            nearby_spellings(Complex64::new(1.2e-9, -3.4e-13))[..3],
            ["1e-9", "1e-9-3e-13i", "1.2e-9"]
        );
        let all = nearby_spellings(Complex64::new(0.7391, 0.3061));
        let at = |text: &str| all.iter().position(|own| own == text).unwrap();
        assert!(
            at("0.7") < at("0.7+0.3i")
                && at("0.8@pi/8") < at("0.74+0.31i")
                && at("0.74+0.31i") < at("0.7391+0.3061i")
        );
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "abc", "1+2", "1 2", "1i+2", "1+2+3i", "@", "1@", "1@pi8", "pi", "é+éi"]
        {
            assert_eq!(parse_complex(text), None, "{text}");
        }
    }
}
