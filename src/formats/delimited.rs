//! A square matrix in delimited text, with whatever titles, headers and row labels surround it.

use super::cells::{self, Line, Separator};
use super::jacobian::{LARGEST_JACOBIAN, check_size};
use crate::error::Cause;
use rayon::prelude::*;

/// Lines of titles and headers that may stand above the largest matrix.
const LONGEST_PREAMBLE: usize = 100;

struct Row<'a> {
    line: Line<'a>,
    /// `NaN` where a cell is no finite number.
    values: Vec<f64>,
    first: &'a str,
    /// How many cells are neither numbers nor marks for a missing one.
    words: usize,
    /// How many cells are numbers or such marks.
    numbers: usize,
}

impl<'a> Row<'a> {
    fn read(line: Line<'a>, separator: Separator) -> Self {
        let (mut words, mut numbers) = (0, 0);
        let read = |cell: &str| {
            let value = cells::real(cell);
            match value.is_some() || cells::is_missing(cell) {
                true => numbers += 1,
                false => words += usize::from(!cell.is_empty()),
            }
            value.filter(|value| value.is_finite()).unwrap_or(f64::NAN)
        };
        let values = separator.split(line.text).take(LARGEST_JACOBIAN + 2).map(read).collect();
        Self {
            line,
            values,
            first: separator.split(line.text).next().unwrap_or(""),
            words,
            numbers,
        }
    }

    fn is_labelled(&self) -> bool {
        self.words > 0 && !self.first.is_empty() && cells::real(self.first).is_none()
    }
}

/// Whether `cells` are the whole numbers from `start` up, written as such.
fn count_from<'a>(start: usize, cells: impl Iterator<Item = &'a str>) -> bool {
    cells.zip(start..).all(|(cell, number)| cell.parse() == Ok(number))
}

/// The size and the entries, row after row. What was left out on a guess is told in `notes`.
pub(super) fn read(text: &str, notes: &mut Vec<String>) -> Result<(usize, Vec<f64>), Cause> {
    match unbracketed(text) {
        Some(rows) => {
            table(&rows, notes).map_err(|cause| format!("with each row as a line, {cause}").into())
        }
        None => table(text, notes),
    }
}

fn table(text: &str, notes: &mut Vec<String>) -> Result<(usize, Vec<f64>), Cause> {
    let most = LARGEST_JACOBIAN + LONGEST_PREAMBLE;
    let lines: Vec<_> = cells::lines(text).take(most + 1).collect();
    let has_digit = |line: &&Line| line.text.contains(|c: char| c.is_ascii_digit());
    let last = lines.iter().rfind(has_digit).or(lines.last()).ok_or("it is empty")?;
    // The last row may have been cut short before its first separator.
    let divided = lines.iter().rev().filter(has_digit).take(2).find_map(|line| {
        Some(Separator::of(line.text)).filter(|own| own.split(line.text).nth(1).is_some())
    });
    let separator = divided.unwrap_or(Separator(' '));
    let width = separator.split(last.text).count();
    if lines.len() > most || width > LARGEST_JACOBIAN + 1 {
        check_size(&[cells::lines(text).count(), width])?;
    }
    let all: Vec<_> = lines.par_iter().map(|&line| Row::read(line, separator)).collect();
    let (rows, skipped) = body(&all, separator, notes)?;
    for row in rows {
        if let Some(column) = row.values.iter().skip(skipped).position(|value| value.is_nan()) {
            let cell = separator.split(row.line.text).nth(column + skipped).unwrap_or("");
            let (line, column) = (row.line.number, column + skipped + 1);
            return Err(format!("line {line}, column {column}: {}", cells::fault(cell)).into());
        }
    }
    let width = |row: &Row| separator.split(row.line.text).count() - skipped;
    if let Some(row) = rows.iter().find(|row| row.values.len() != rows[0].values.len()) {
        return Err(format!(
            "its rows are ragged: line {} has {} values where line {} has {}",
            row.line.number,
            width(row),
            rows[0].line.number,
            width(&rows[0])
        )
        .into());
    }
    check_size(&[rows.len(), width(&rows[0])]).map_err(|cause| {
        let lines =
            format!("lines {} to {}", rows[0].line.number, rows[rows.len() - 1].line.number);
        match separator.0 == ',' && width(&rows[0]) == 2 * rows.len() {
            true => format!("{cause} ({lines}; decimal commas need semicolons between cells)"),
            false => format!("{cause} ({lines})"),
        }
    })?;
    let inner_mark = if separator.0 == ',' { '"' } else { ',' };
    if rows.iter().any(|row| row.line.text.contains(inner_mark)) {
        let cells = rows.iter().flat_map(|row| {
            separator.split(row.line.text).skip(skipped).map(|cell| (row.line.number, cell))
        });
        cells::check_marks(separator, cells)?;
    }
    Ok((rows.len(), rows.iter().map(|row| &row.values[skipped..]).collect::<Vec<_>>().concat()))
}

/// The rows of the matrix, and how many cells of each are its label.
fn body<'a, 'b>(
    all: &'a [Row<'b>],
    separator: Separator,
    notes: &mut Vec<String>,
) -> Result<(&'a [Row<'b>], usize), Cause> {
    let Some(mut start) = all.iter().position(|row| row.numbers > 0) else {
        let (line, fault) = (all[0].line.number, cells::fault(all[0].first));
        return Err(format!("it holds no real numbers: on line {line}, {fault}").into());
    };
    let width = all[all.len() - 1].values.len();
    // A title may hold numbers. A damaged row is told from one by being needed for the square.
    let is_title = |row: &&Row| row.words > 0 && row.values.len() != width;
    let spare = (all.len() - start).saturating_sub(width - usize::from(width > 1));
    start += all[start..].iter().take(spare).take_while(is_title).count();
    if let Some(start) = labelled(all, start, separator, notes) {
        return Ok((&all[start..], 1));
    }
    while all.len() - start >= width {
        let (row, left) = (&all[start], all.len() - start - 1);
        let counts = row.values.len() == width && count_from(0, separator.split(row.line.text));
        let (number, text) = (row.line.number, cells::quote(row.line.text));
        if left < width && counts && width > 2 {
            notes.push(format!("Line {number}, {text}, was read as a row, and not as a header."));
        }
        if left < width || row.words == 0 && !(counts && left == width) {
            break;
        }
        notes.push(format!("Line {number}, {text}, was read as a header."));
        start += 1;
    }
    Ok((&all[start..], 0))
}

/// Where the rows start, if each begins with a name or an index. No row above `start` has values.
fn labelled(
    all: &[Row],
    start: usize,
    separator: Separator,
    notes: &mut Vec<String>,
) -> Option<usize> {
    let size = all[all.len() - 1].values.len().checked_sub(1).filter(|&size| size > 0)?;
    let counts = |from: usize, rows: &[Row]| count_from(from, rows.iter().map(|row| row.first));
    let are_names = |rows: &[Row]| rows.iter().all(Row::is_labelled);
    let (first, below) = all[start..].split_first()?;
    // pandas numbers the columns, and leaves the corner above the index empty or names it.
    let has_corner = first.values.len() == size + 1 && cells::real(first.first).is_none();
    let is_index =
        |from: f64| below.iter().zip(0..).all(|(row, i)| row.values[0] == from + f64::from(i));
    let numbers = || separator.split(first.line.text).skip(usize::from(has_corner));
    if (has_corner || first.values.len() == size)
        && !below.is_empty()
        && (count_from(0, numbers()) || count_from(1, numbers()))
        && (is_index(0.0)
            || is_index(1.0)
            || are_names(below) && (below.len() == size || first.first.is_empty()))
        && (first.values.len() != size || below.len() == size)
    {
        return Some(start + 1);
    }
    let (header, rows) = (all[..start].last(), &all[start..]);
    let is_found = match header.map(|header| (header.values.len(), header.first)) {
        _ if are_names(rows) => true,
        Some((len, "")) if len == size + 1 => true,
        // R gives the index no cell in the header, and counts from 1.
        Some((len, _)) if len == size && rows.len() == size && counts(1, rows) => true,
        _ if rows.len() == size && (size > 1 || header.is_some()) && counts(0, rows) => {
            notes.push("The first column counts from 0, so it was read as an index.".into());
            true
        }
        _ => false,
    };
    is_found.then_some(start)
}

/// A matrix in square brackets, as Python, NumPy, MATLAB or Julia writes one, with a row a line.
fn unbracketed(text: &str) -> Option<String> {
    let (name, _) = cells::lines(text).next()?.text.split_once('[')?;
    let name = name.trim();
    let inside = text.split_once('[')?.1.rsplit_once(']')?.0;
    let is_nested = inside.trim_start().starts_with('[');
    let is_whole =
        is_nested || !inside.contains('[') && text.trim_end().trim_end_matches(';').ends_with(']');
    if !is_whole || !(name.is_empty() || name.ends_with(['=', '('])) {
        return None;
    }
    let ends: &[char] = if is_nested { &[']'] } else { &[';', '\n'] };
    let rows = inside.split(ends).map(|row| row.replace(['[', ',', '\r', '\n'], " "));
    Some(rows.filter(|row| !row.trim().is_empty()).collect::<Vec<_>>().join("\n"))
}
