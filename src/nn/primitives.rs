//! The operations on the CPU, for one run. Each is the twin of a shader in `shaders/network/`.

use super::{Curve, Finish, LARGEST, View};
use crate::random::threefry;
use crate::scalar::Float;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use multiversion::multiversion;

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
    let target = MatMut::from_column_major_slice_mut(out, right.0.columns, left.0.rows);
    let one = T::constant(1.0);
    matmul(target, Accum::Replace, transposed(right), transposed(left), one, Par::Seq);
    finish_product(finish, operand, out)
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn finish_product<T: Real>(finish: Finish, operand: &[T], out: &mut [T]) -> bool {
    let zero = T::constant(0.0);
    if let Finish::Bias(_) | Finish::BiasRelu(_) = finish {
        for row in out.chunks_exact_mut(operand.len()) {
            row.iter_mut().zip(operand).for_each(|(value, &bias)| *value = *value + bias);
        }
    }
    let healthy = is_within(out, LARGEST);
    match finish {
        Finish::BiasRelu(_) => out.iter_mut().for_each(|x| *x = if *x > zero { *x } else { zero }),
        Finish::Gate(_) => {
            out.iter_mut().zip(operand).for_each(|(x, &by)| *x = if by > zero { *x } else { zero });
        }
        _ => {}
    }
    healthy
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn is_within<T: Real>(values: &[T], limit: f32) -> bool {
    let limit = T::constant(limit.into());
    values.iter().fold(true, |all, value| all & (value.abs() <= limit))
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn column_sums<T: Real>(input: &[T], out: &mut [T]) {
    out.fill(T::constant(0.0));
    for row in input.chunks_exact(out.len()) {
        out.iter_mut().zip(row).for_each(|(sum, &value)| *sum = *sum + value);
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
    /// The counter holds the stream, one bit that tells noise from the choice of rows, and the index.
    #[inline(always)]
    fn bits(self, for_rows: bool, index: usize) -> [u32; 2] {
        threefry(
            self.seed,
            [self.step, self.stream << 21 | u32::from(for_rows) << 20 | index as u32],
        )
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
    // The midpoints of 2^23 equal parts of (0, 1), which f32 holds exactly.
    let unit = |bits: u32| T::constant((f64::from(bits >> 9) + 0.5) / f64::from(1 << 23));
    let [spread, half, turn] = [spread.into(), 0.5, std::f64::consts::TAU].map(T::constant);
    for (index, pair) in out.chunks_mut(2).enumerate() {
        let [first, second] = source.bits(false, index).map(unit);
        let radius = spread * num_traits::Float::sqrt(T::constant(-2.0) * first.ln());
        let (sin, cos) = ((second - half) * turn).sin_cos();
        pair.iter_mut().zip([cos, sin]).for_each(|(out, part)| *out = radius * part);
    }
    if !table.is_empty() {
        for (index, row) in out.chunks_mut(columns).enumerate() {
            let chosen = source.bits(true, index)[0] as usize % (table.len() / columns);
            row.iter_mut().zip(&table[chosen * columns..]).for_each(|(out, &x)| *out = *out + x);
        }
    }
}
