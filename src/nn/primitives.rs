//! The operations on the CPU, for one run. Each is the twin of a shader in `shaders/network/`.

use super::{Curve, Finish, LARGEST, View};
use crate::random::threefry;
use crate::scalar::Float;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use multiversion::multiversion;

/// Columns that are summed together, in registers.
const LANES: usize = 16;
/// Counters whose random bits are computed together.
const DRAWS: usize = 64;

/// The scalars that networks run on: `f32`, and `f64` for checks.
pub trait Real: Float + faer::traits::RealField + bytemuck::Pod + num_traits::Float {}
impl Real for f32 {}
impl Real for f64 {}

/// Returns whether every result was at most [`LARGEST`].
pub(super) fn product<T: Real>(
    [left, right]: [(View, &[T]); 2],
    finish: Finish,
    operand: &[T],
    out: &mut [T],
) -> bool {
    // faer is fastest on a column-major output, so it is given the transposed problem.
    fn transposed<T>((view, values): (View, &[T])) -> MatRef<'_, T> {
        match view.transposed {
            true => MatRef::from_row_major_slice(values, view.columns, view.rows),
            false => MatRef::from_column_major_slice(values, view.columns, view.rows),
        }
    }
    let mut accumulate = Accum::Replace;
    if let Finish::Bias(_) | Finish::BiasRelu(_) = finish {
        // Rows are short, so the bias is spread by doubling, and the product is added to it.
        out[..operand.len()].copy_from_slice(operand);
        let mut filled = operand.len();
        while filled < out.len() {
            out.copy_within(..filled.min(out.len() - filled), filled);
            filled *= 2;
        }
        accumulate = Accum::Add;
    }
    let target = MatMut::from_column_major_slice_mut(out, right.0.columns, left.0.rows);
    matmul(target, accumulate, transposed(right), transposed(left), T::constant(1.0), Par::Seq);
    match finish {
        Finish::Plain | Finish::Bias(_) => is_within(out, LARGEST),
        Finish::BiasRelu(_) => gate(None, out),
        Finish::Gate(_) => gate(Some(operand), out),
    }
}

/// Clears `values` where `by`, or else the value itself, is not positive. Returns whether all
/// were at most [`LARGEST`] before that.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn gate<T: Real>(by: Option<&[T]>, values: &mut [T]) -> bool {
    let (zero, mut largest) = (T::constant(0.0), 0);
    if let Some(by) = by {
        for (value, &by) in values.iter_mut().zip(by) {
            largest = size_bits(*value).max(largest);
            *value = if by > zero { *value } else { zero };
        }
    } else {
        for value in values {
            largest = size_bits(*value).max(largest);
            *value = if *value > zero { *value } else { zero };
        }
    }
    largest <= LARGEST.to_bits()
}

/// Sizes are compared by their bits, in which NaN is above infinity.
#[inline(always)]
fn size_bits<T: Real>(value: T) -> u32 {
    (Into::<f64>::into(value) as f32).abs().to_bits()
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn is_within<T: Real>(values: &[T], limit: f32) -> bool {
    values.iter().fold(0, |largest, &value| size_bits(value).max(largest)) <= limit.to_bits()
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn column_sums<T: Real>(input: &[T], out: &mut [T]) {
    let (columns, zero) = (out.len(), T::constant(0.0));
    let (groups, rest) = out.as_chunks_mut::<LANES>();
    for (group, out) in groups.iter_mut().enumerate() {
        let mut sums = [zero; LANES];
        for row in input.chunks_exact(columns) {
            let values = row.as_chunks::<LANES>().0[group];
            for lane in 0..LANES {
                sums[lane] += values[lane];
            }
        }
        *out = sums;
    }
    for (column, out) in (columns - rest.len()..).zip(rest) {
        *out = input[column..].iter().step_by(columns).fold(zero, |sum, &value| sum + value);
    }
}

pub(super) fn slope<T: Real>(logits: &[T], curve: Curve, [sign, scale]: [f32; 2], out: &mut [T]) {
    let [zero, one, edge] = [0.0, 1.0, 80.0].map(T::constant);
    let [sign, scale] = [sign, scale].map(|value| T::constant(value.into()));
    for (out, &logit) in out.iter_mut().zip(logits) {
        let y = sign * logit;
        *out = match curve {
            Curve::Softplus => scale / (one + (-y.clamp(-edge, edge)).exp()),
            Curve::Hinge if y > -one => scale,
            Curve::Hinge => zero,
            Curve::Linear => scale,
        };
    }
}

/// Where the random numbers of one draw come from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) seed: u64,
    pub(super) step: u32,
    pub(super) stream: u32,
}

impl Source {
    /// The bits of the values numbered from `DRAWS * group`. The counter holds the stream, one bit
    /// that tells noise from the choice of rows, and the value's number.
    fn bits(self, for_rows: bool, group: usize) -> [[u32; DRAWS]; 2] {
        let first = self.stream << 21 | u32::from(for_rows) << 20 | (DRAWS * group) as u32;
        let [mut low, mut high] = [[0; DRAWS]; 2];
        consecutive_bits(self.seed, [self.step, first], &mut low, &mut high);
        [low, high]
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn consecutive_bits(seed: u64, [step, first]: [u32; 2], low: &mut [u32], high: &mut [u32]) {
    for (i, (low, high)) in low.iter_mut().zip(high).enumerate() {
        [*low, *high] = threefry(seed, [step, first + i as u32]);
    }
}

/// Normal noise comes in pairs, by the Box-Muller transform.
pub(super) fn draw<T: Real>(
    source: Source,
    spread: f32,
    table: &[T],
    columns: usize,
    out: &mut [T],
) {
    let [spread, half, turn] = [spread.into(), 0.5, std::f64::consts::TAU].map(T::constant);
    // The midpoints of 2^23 equal parts of (0, 1), which f32 holds exactly.
    let unit = |bits: u32| (T::constant((bits >> 9).into()) + half) * T::constant(0.5_f64.powi(23));
    for (group, values) in out.chunks_mut(2 * DRAWS).enumerate() {
        let [first, second] = source.bits(false, group);
        for ((pair, first), second) in values.chunks_mut(2).zip(first).zip(second) {
            let radius = spread * num_traits::Float::sqrt(T::constant(-2.0) * unit(first).ln());
            let (sin, cos) = ((unit(second) - half) * turn).sin_cos();
            pair.iter_mut().zip([cos, sin]).for_each(|(out, part)| *out = radius * part);
        }
    }
    let choices = (table.len() / columns) as u32;
    for (group, rows) in out.chunks_mut(columns * DRAWS).enumerate().filter(|_| choices > 0) {
        for (row, bits) in rows.chunks_mut(columns).zip(source.bits(true, group)[0]) {
            let chosen = &table[(bits % choices) as usize * columns..];
            row.iter_mut().zip(chosen).for_each(|(out, &value)| *out += value);
        }
    }
}
