//! Delimited text as lines and cells, and the numbers in them.

use crate::error::Cause;
use std::borrow::Cow;

/// What spreadsheets and data frames write for a value that they lack.
const MISSING: [&str; 12] = [
    "na", "n/a", "null", "none", "missing", "#n/a", "#div/0!", "#value!", "#ref!", "#num!",
    "#name?", "#null!",
];

/// A line that holds something, without its comment.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// From 1.
    pub number: usize,
    pub text: &'a str,
}

/// Every line of `text`, under any of the three line ends.
pub(super) fn all_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    lines.zip(1..).map(|(text, number)| Line { number, text })
}

/// The lines of `text` that are not blank, bare separators, comments, code fences or Excel's `sep=`.
pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    all_lines(text).filter_map(|line| {
        let is_error = |rest: &str| {
            let starts =
                |own: &&str| rest.get(..own.len()).is_some_and(|s| s.eq_ignore_ascii_case(own));
            MISSING.iter().any(starts)
        };
        let comment = line.text.match_indices('#').find(|&(at, _)| !is_error(&line.text[at..]));
        let text = &line.text[..comment.map_or(line.text.len(), |(at, _)| at)];
        let start = text.trim_start_matches(|c: char| c.is_whitespace() || ",;\"|".contains(c));
        let is_skipped =
            start.is_empty() || ["%", "```", "sep="].iter().any(|mark| start.starts_with(mark));
        (!is_skipped).then_some(Line { text, ..line })
    })
}

/// Whether `cell` stands where a value should be, and so is no title or name.
pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|own| own.eq_ignore_ascii_case(cell))
}

/// `text` in backticks, cut to a length that suits a message.
pub(super) fn quote(text: &str) -> String {
    let short: String = text.trim().chars().take(40).filter(|c| !c.is_control()).collect();
    format!("`{short}{}`", if text.trim().chars().nth(40).is_some() { "..." } else { "" })
}

/// What stands between cells. A space stands for any run of white space.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Separator(pub char);

impl Separator {
    /// The separator of `row`, which is a row of values.
    pub fn of(row: &str) -> Self {
        let divides = |separator: &Self| {
            let is_whole = |cell: &str| {
                let is_value = |part: &str| real(part.trim_end_matches(',')).is_some();
                !cell.ends_with(',')
                    && cell.split_ascii_whitespace().filter(|p| is_value(p)).count() < 2
            };
            separator.split(row).nth(1).is_some() && separator.split(row).take(64).all(is_whole)
        };
        [';', '\t', '|', ','].map(Self).into_iter().find(divides).unwrap_or(Self(' '))
    }

    /// The cells of `line` without their quotes and spaces, and without the empty ones at its end.
    pub fn split(self, line: &str) -> impl Iterator<Item = &str> {
        let line = line.trim_end_matches(|c: char| c.is_whitespace() || c == self.0);
        let line = if self.0 == '|' { line.trim_start().trim_start_matches('|') } else { line };
        let pieces: Box<dyn Iterator<Item = &str>> = match (line.contains('"'), self.0) {
            (false, ' ') => Box::new(line.split_ascii_whitespace()),
            (false, separator) => Box::new(line.split(separator)),
            (true, separator) => {
                let mut is_quoted = false;
                let pieces = line.split(move |c: char| {
                    is_quoted ^= c == '"';
                    !is_quoted && (c == separator || separator == ' ' && c == '\t')
                });
                Box::new(pieces.filter(move |piece| separator != ' ' || !piece.is_empty()))
            }
        };
        pieces.map(|cell| cell.trim().trim_matches('"').trim())
    }
}

/// The nearest f64 to `cell`, which may have a decimal comma, a typographic minus or Fortran's `D`.
pub(super) fn real(cell: &str) -> Option<f64> {
    cell.parse().ok().or_else(|| {
        let plain = |c| match c {
            ',' => '.',
            '\u{2212}' => '-',
            'd' | 'D' => 'e',
            c => c,
        };
        cell.chars().map(plain).collect::<String>().parse().ok()
    })
}

/// Why `cell` is not a finite real number.
pub(super) fn fault(cell: &str) -> Cow<'static, str> {
    let bare = cell.trim_matches(['(', ')']).replace("im", "i");
    let what = match (real(cell), crate::rules::parse_complex(&bare)) {
        _ if cell.is_empty() => return "the cell is empty".into(),
        (Some(_), _) => "is not finite",
        (_, Some(value)) if value.im != 0.0 || bare.ends_with(['i', 'j']) => "is complex",
        _ if real(&cell.replace([',', '.', ' ', '\u{a0}', '\u{202f}', '\''], "")).is_some() => {
            "is not a plain number (leave out any thousands separator)"
        }
        _ => "is not a number",
    };
    format!("{} {what}", quote(cell)).into()
}

/// Refuses values in which a comma or a point might group thousands. Each comes with its line.
pub(super) fn check_marks<'a>(
    separator: Separator,
    cells: impl Iterator<Item = (usize, &'a str)>,
) -> Result<(), Cause> {
    let could_group = |cell: &str| {
        cell.trim_start_matches(['-', '+']).split_once(',').is_some_and(|(high, low)| {
            (1..=3).contains(&high.len())
                && !high.starts_with('0')
                && low.len() == 3
                && low.bytes().all(|byte| byte.is_ascii_digit())
        })
    };
    // Semicolons separate cells exactly where the comma is the decimal mark.
    let (mut comma, mut point, mut is_decimal) = (None, None, separator.0 == ';');
    for (line, cell) in cells {
        if cell.contains(',') {
            comma = comma.or(Some((line, cell)));
            is_decimal = is_decimal || !could_group(cell);
        } else if cell.contains('.') {
            point = point.or(Some((line, cell)));
        }
    }
    let Some((line, cell)) = comma else { return Ok(()) };
    let reason = match point {
        Some((line, other)) => format!("line {line} has {} with a point", quote(other)),
        None if is_decimal => return Ok(()),
        None => "no other value settles it".into(),
    };
    let cell = quote(cell);
    Err(format!(
        "line {line}: {cell} is ambiguous: its comma may be a decimal comma or a thousands \
         separator, and {reason}"
    )
    .into())
}
