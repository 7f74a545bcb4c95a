//! Pooling and its transposes. A piece of work is a few whole images.

use super::work::{PIECE, in_pieces};
use super::{Matrix, Real};
use crate::nn::Window;

/// Fills the images `out`, which have `pixels` each, with `start`. Then calls `visit` for each of
/// their filter's positions, with the small pixel's number and those of the large ones under it.
/// `visit` also gets a part of `out`, and the number of that part's first pixel.
fn slide<T: Real>(
    window: Window,
    [pixels, channels]: [usize; 2],
    (start, out): (f64, &mut [T]),
    visit: impl Fn(usize, &[usize], (usize, &mut [T])) + Sync,
) {
    let ([large, small], size) = (window.pixels(), pixels * channels);
    in_pieces(out, PIECE.div_ceil(large * channels) * size, |first, out| {
        out.fill(T::constant(start));
        let mut under = Vec::with_capacity(window.taps());
        for example in first / size..(first + out.len()) / size {
            for position in 0..small {
                let across = window.covered(1, position % window.small[1]);
                under.clear();
                for y in window.covered(0, position / window.small[1]) {
                    under.extend(across.clone().map(|x| example * large + y * window.large[1] + x));
                }
                visit(example * small + position, &under, (first / channels, out));
            }
        }
        true
    });
}

pub(super) fn pool<T: Real>(window: Window, scale: f64, input: Matrix<T>, out: &mut [T]) {
    let (channels, scale) = (input.view.columns, T::constant(scale));
    slide(window, [window.pixels()[1], channels], (0.0, out), |small, under, (first, out)| {
        let out = &mut out[(small - first) * channels..][..channels];
        for &large in under {
            out.iter_mut().zip(input.row(large)).for_each(|(sum, &x)| *sum += scale * x);
        }
    });
}

pub(super) fn spread<T: Real>(window: Window, scale: f64, input: Matrix<T>, out: &mut [T]) {
    let (channels, scale) = (input.view.columns, T::constant(scale));
    slide(window, [window.pixels()[0], channels], (0.0, out), |small, under, (first, out)| {
        for &large in under {
            let out = &mut out[(large - first) * channels..];
            out.iter_mut().zip(input.row(small)).for_each(|(sum, &x)| *sum += scale * x);
        }
    });
}

pub(super) fn max_pool<T: Real>(window: Window, input: Matrix<T>, out: &mut [T]) {
    let (channels, lowest) = (input.view.columns, f64::NEG_INFINITY);
    slide(window, [window.pixels()[1], channels], (lowest, out), |small, under, (first, out)| {
        let out = &mut out[(small - first) * channels..][..channels];
        for &large in under {
            let each = out.iter_mut().zip(input.row(large));
            each.for_each(|(most, &x)| *most = if x > *most { x } else { *most });
        }
    });
}

pub(super) fn route<T: Real>(window: Window, values: &[T], input: Matrix<T>, out: &mut [T]) {
    let channels = input.view.columns;
    slide(window, [window.pixels()[0], channels], (0.0, out), |small, under, (first, out)| {
        for (channel, &slope) in input.row(small).iter().enumerate() {
            let places = under.iter().map(|large| large * channels + channel);
            let best = places.reduce(|best, i| if values[i] > values[best] { i } else { best });
            best.inspect(|best| out[best - first * channels] += slope);
        }
    });
}
