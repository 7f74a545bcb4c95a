//! Generated images, side by side.

use crate::error::Cause;
use crate::gan::SAMPLES;
use image::{ImageFormat, Rgb, RgbImage};
use std::io::Cursor;

/// Runs that get a panel, and how many of those stand in a row.
const PANELS: usize = 16;
const ACROSS: usize = 4;
/// Pixels between images. Panels are four times as far apart.
const GAP: usize = 2;
/// A panel has about this many pixels a side at most.
const PANEL: usize = 680;

/// A panel of the first samples for each of the first runs. A run that diverged is black.
pub(super) fn grid_png(
    [channels, height, width]: [usize; 3],
    samples: &[f32],
) -> Result<Vec<u8>, Cause> {
    let size = channels * height * width;
    let runs = (samples.len() / (SAMPLES * size)).clamp(1, PANELS);
    let (side, across) = (height.max(width), if runs == 4 { 2 } else { runs.min(ACROSS) });
    // Small images are enlarged by whole pixels, so that a viewer need not blur them.
    let zoom = (64 / side).max(1);
    let count = (PANEL / (zoom * side)).clamp(3, if runs == 1 { 10 } else { 6 });
    let cell = [height, width].map(|len| zoom * len + GAP);
    let panel = cell.map(|len| count * len + 3 * GAP);
    let [high, wide] =
        [runs.div_ceil(across) * panel[0], across * panel[1]].map(|len| len - 2 * GAP);
    let mut picture = RgbImage::from_pixel(wide as u32, high as u32, Rgb([255; 3]));
    for (run, samples) in samples.chunks(SAMPLES * size).take(runs).enumerate() {
        for (i, sample) in samples.chunks(size).take(count * count).enumerate() {
            let top = run / across * panel[0] + i / count * cell[0] + GAP;
            let left = run % across * panel[1] + i % count * cell[1] + GAP;
            for (y, x) in (0..zoom * height).flat_map(|y| (0..zoom * width).map(move |x| (y, x))) {
                let value =
                    |c: usize| sample[(c % channels * height + y / zoom) * width + x / zoom];
                let colour = [0, 1, 2].map(|c| (127.5 * (value(c) + 1.0)).round() as u8);
                picture.put_pixel((left + x) as u32, (top + y) as u32, Rgb(colour));
            }
        }
    }
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, ImageFormat::Png)?;
    Ok(bytes.into_inner())
}

/// The first three samples as lines of text, in which brighter pixels get heavier marks.
pub(super) fn grid_text([channels, height, width]: [usize; 3], samples: &[f32]) -> String {
    const MARKS: [char; 8] = [' ', '.', ':', '-', '+', '*', '#', '@'];
    // A character is about twice as tall as it is wide.
    let (columns, rows) = (width.min(24), (height * width.min(24) / width).min(32).div_ceil(2));
    let line = |row: usize| {
        let each = samples.chunks(channels * height * width).take(3).map(|sample| {
            let mark = |column: usize| {
                let pixel = (2 * row + 1) * height / (2 * rows) * width + column * width / columns;
                let sum: f32 = sample[pixel..].iter().step_by(height * width).sum();
                MARKS[((sum / channels as f32 + 1.0) * 3.999) as usize % MARKS.len()]
            };
            String::from_iter((0..columns).map(mark))
        });
        Vec::from_iter(each).join(" | ").trim_end().to_owned()
    };
    Vec::from_iter((0..rows).map(line)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pixel_keeps_its_place_and_its_colour() {
        // The second sample of 40 x 50 is red in row 3, column 7, and all else is black.
        let mut samples = vec![-1.0; SAMPLES * 6000];
        samples[6000 + 3 * 50 + 7] = 1.0;
        let picture = image::load_from_memory(&grid_png([3, 40, 50], &samples).unwrap()).unwrap();
        let pixels = picture.into_rgb8();
        let red = pixels.enumerate_pixels().filter(|(_, _, colour)| colour.0 == [255, 0, 0]);
        assert_eq!(Vec::from_iter(red.map(|(x, y, _)| [x, y])), [[2 + 52 + 7, 2 + 3]]);
    }
}
