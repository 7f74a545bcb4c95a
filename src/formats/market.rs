//! Matrix Market, as NIST's "The Matrix Market Exchange Formats: Initial Design" defines it.

use super::cells::{self, Line};
use super::jacobian::check_size;
use crate::error::Cause;

const BANNER: &str = "%matrixmarket";

/// Whether `text` opens with the format's banner. Some writers give it one `%` only.
pub(super) fn recognises(text: &str) -> bool {
    let start: String = text.trim_start().chars().take(BANNER.len() + 1).collect();
    start.to_ascii_lowercase().contains(BANNER)
}

/// The size and the entries, row after row. Entries given twice for one place are summed.
pub(super) fn read(text: &str) -> Result<(usize, Vec<f64>), Cause> {
    let banner = cells::all_lines(text.trim_start()).next().map_or("", |line| line.text);
    let lower = banner.to_ascii_lowercase();
    let unknown = || format!("its banner {} is not that of a real matrix", cells::quote(banner));
    let [_, "matrix", format, field, symmetry] =
        lower.split_whitespace().take(6).collect::<Vec<_>>()[..]
    else {
        return Err(unknown().into());
    };
    match field {
        "real" | "double" | "integer" | "unsigned-integer" => {}
        "complex" => return Err("line 1 says that the matrix is complex".into()),
        "pattern" => return Err("line 1 says that it is a pattern, which has no values".into()),
        _ => return Err(unknown().into()),
    }
    // The factor between an entry and its mirror image.
    let mirror = match symmetry {
        "general" => None,
        "symmetric" | "hermitian" => Some(1.0),
        "skew-symmetric" => Some(-1.0),
        _ => return Err(unknown().into()),
    };
    let mut lines = cells::lines(text);
    let sizes = lines.next().ok_or("it is empty after its banner")?;
    let counts: Option<Vec<usize>> =
        sizes.text.split_whitespace().take(4).map(|word| word.parse().ok()).collect();
    let (rows, columns, listed) = match (format, counts.as_deref()) {
        ("array", Some(&[rows, columns])) => (rows, columns, None),
        ("coordinate", Some(&[rows, columns, count])) => (rows, columns, Some(count)),
        ("array" | "coordinate", _) => return Err(at(sizes, "it does not give the matrix's size")),
        _ => return Err(unknown().into()),
    };
    let size = check_size(&[rows, columns])?;
    // An array goes down each column, from the diagonal or below it if it has a mirror image.
    let top = |column: usize| mirror.map_or(0, |sign| column + usize::from(sign < 0.0));
    let mut places = (0..size).flat_map(|column| (top(column)..size).map(move |row| (row, column)));
    let expected = listed.unwrap_or_else(|| (0..size).map(|column| size - top(column)).sum());
    let miscounted =
        |found: String| format!("line {} promises {expected} entries, and {found}", sizes.number);
    if expected > text.len() {
        return Err(miscounted("the file is truncated".into()).into());
    }

    let (mut values, mut found) = (vec![0.0; size * size], 0);
    let mut mirrored = vec![false; mirror.map_or(0, |_| size * size)];
    for line in lines {
        let mut words = line.text.split_ascii_whitespace();
        while let Some(first) = words.next() {
            let index =
                |word: &str| word.parse::<usize>().ok()?.checked_sub(1).filter(|&i| i < size);
            let entry = match listed {
                _ if found == expected => {
                    return Err(miscounted(format!("line {} has more", line.number)).into());
                }
                None => places.next().map(|place| (place, first)),
                Some(_) => index(first).zip(words.next().and_then(index)).zip(words.next()),
            };
            let ((row, column), word) = entry.ok_or_else(|| {
                at(line, &format!("it is not a row and a column from 1 to {size}, and a value"))
            })?;
            let value = cells::real(word).filter(|value| value.is_finite());
            let value =
                value.ok_or_else(|| format!("line {}: {}", line.number, cells::fault(word)))?;
            values[row * size + column] += value;
            match mirror {
                Some(sign) if row == column && sign * value != value => {
                    return Err(at(line, "a skew-symmetric matrix has zeros on its diagonal"));
                }
                Some(_) if mirrored[row * size + column] => {
                    return Err(at(
                        line,
                        &format!(
                            "it is ambiguous: a {symmetry} file gives one of each mirrored pair, and this gives both"
                        ),
                    ));
                }
                Some(sign) if row != column => {
                    values[column * size + row] += sign * value;
                    mirrored[column * size + row] = true;
                }
                _ => {}
            }
            found += 1;
        }
    }
    match found == expected {
        true => Ok((size, values)),
        false => Err(miscounted(format!("the file is truncated after {found}")).into()),
    }
}

fn at(line: Line, fault: &str) -> Cause {
    format!("line {} is {}: {fault}", line.number, cells::quote(line.text)).into()
}
