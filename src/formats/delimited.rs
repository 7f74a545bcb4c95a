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
        let row = &all[all.len() - 1];
        let fault = cells::fault(row.first);
        return Err(
            format!("it holds no real numbers: on line {}, {fault}", row.line.number).into()
        );
    };
    let width = all[all.len() - 1].values.len();
    let firsts = |size: usize| all[all.len() - size..].iter().map(|row| row.first);
    // Labels take a column, so with them the matrix is the last `width - 1` rows.
    let size = width - 1;
    let has_labels = (1..=all.len() - start).contains(&size) && {
        let (above, rows) = all.split_at(all.len() - size);
        let header = above.last().filter(|header| header.values.len() + 1 >= width);
        let has_corner = header.is_some_and(|header| {
            header.first.is_empty() && !header.values[1..].is_empty() || header.values.len() == size
        });
        let is_header = |header: &Row| {
            let names = || separator.split(header.line.text).skip(header.values.len() - size);
            header.numbers < size.min(2)
                || cells::real(header.first).is_none() | (header.values.len() == size)
                    && (count_from(0, names()) || count_from(1, names()))
        };
        let is_bare = above[start..].iter().all(|row| row.words > 0 && row.values.len() != width);
        let is_named = header.is_some_and(is_header);
        let counts = count_from(0, firsts(size)) && (is_named || is_bare && size > 1)
            || is_named && has_corner && count_from(1, firsts(size))
            || has_corner && header.is_some_and(|header| header.numbers == 0);
        if counts && !is_named {
            notes.push("The first column counts from 0, so it was read as an index.".into());
        }
        let is_found = counts || (is_named || is_bare) && rows.iter().all(Row::is_labelled);
        if is_found && is_named && above[start..].iter().rev().skip(1).all(|row| row.words > 0) {
            start = above.len();
        }
        is_found
    };
    // Names on every row are labels even where the matrix is not square.
    let skipped = usize::from(has_labels || width > 1 && all[start..].iter().all(Row::is_labelled));
    let size = width - skipped;
    while all.len() - start > size {
        let (row, is_last) = (&all[start], all.len() - start == size + 1);
        let is_title = row.words > usize::from(skipped == 1 && row.values.len() == width);
        let counts =
            is_last && row.values.len() == size && count_from(0, separator.split(row.line.text));
        if !is_title && !counts {
            break;
        }
        if row.values.len() == width {
            let (number, text) = (row.line.number, cells::quote(row.line.text));
            notes.push(format!("Line {number}, {text}, was read as a header."));
        }
        start += 1;
    }
    Ok((&all[start..], skipped))
}
