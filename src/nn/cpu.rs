//! The executor that needs no adapter.

use super::primitives::{self, Source};
use super::{Executor, Layout, Op, Real, Tensor, View};
use crate::error::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use std::marker::PhantomData;
use std::ops::Range;

/// Steps whose coefficients are computed at a time, for all runs to share.
const STEPS: usize = 256;

/// Tensors are made of cache lines, so that no vector load straddles two.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Runs operations on the CPU in `f32` or `f64`. A run stays on one thread for many steps, so its
/// tensors stay in that core's cache, and its results do not depend on the number of threads.
#[derive(Clone, Debug)]
pub struct Cpu<T> {
    sizes: Vec<usize>,
    runs: Vec<Run<T>>,
}

#[derive(Clone, Debug)]
struct Run<T> {
    seed: u64,
    tensors: Vec<Vec<Line>>,
    diverged: Option<u32>,
    scalar: PhantomData<T>,
}

impl<T: Real> Cpu<T> {
    /// One run for each seed, with every tensor at zero.
    pub fn new(layout: &Layout, seeds: &[u64]) -> Self {
        let lines = |&size: &usize| vec![Line::zeroed(); (size * size_of::<T>()).div_ceil(64)];
        let run = |&seed| {
            let tensors = layout.sizes.iter().map(lines).collect();
            Run { seed, tensors, diverged: None, scalar: PhantomData }
        };
        Self { sizes: layout.sizes.clone(), runs: seeds.iter().map(run).collect() }
    }

    /// One run's values in `view`, at full precision.
    pub(crate) fn values(&mut self, run: usize, view: View) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.runs[run].tensors[view.tensor.0])[view.range()]
    }
}

impl<T: Real> Executor for Cpu<T> {
    fn write(&mut self, tensor: Tensor, values: &[f32]) -> Result<()> {
        for (run, values) in self.runs.iter_mut().zip(values.chunks(self.sizes[tensor.0])) {
            let target: &mut [T] = bytemuck::cast_slice_mut(&mut run.tensors[tensor.0]);
            target.iter_mut().zip(values).for_each(|(to, &from)| *to = T::constant(from.into()));
        }
        Ok(())
    }

    fn read(&mut self, tensor: Tensor) -> Result<Vec<f32>> {
        let mut values = Vec::with_capacity(self.runs.len() * self.sizes[tensor.0]);
        for run in &self.runs {
            let own: &[T] = &bytemuck::cast_slice(&run.tensors[tensor.0])[..self.sizes[tensor.0]];
            values.extend(own.iter().map(|&value| Into::<f64>::into(value) as f32));
        }
        Ok(values)
    }

    fn run(&mut self, ops: &[Op], steps: Range<u32>) -> Result<()> {
        for first in steps.clone().step_by(STEPS) {
            let block = (first..steps.end).take(STEPS);
            let each = |step| (step, ops.iter().map(|op| op.coefficients(step)).collect());
            let block: Vec<(u32, Vec<_>)> = block.map(each).collect();
            self.runs.par_iter_mut().with_max_len(1).for_each(|run| {
                for (step, coefficients) in &block {
                    if run.diverged.is_some() {
                        break;
                    }
                    let mut all = ops.iter().zip(coefficients);
                    if !all
                        .all(|(op, coefficients)| run.apply(op, *step, coefficients, &self.sizes))
                    {
                        run.diverged = Some(*step);
                    }
                }
            });
        }
        Ok(())
    }

    fn diverged(&mut self) -> Result<Vec<Option<u32>>> {
        Ok(self.runs.iter().map(|run| run.diverged).collect())
    }
}

impl<T: Real> Run<T> {
    fn get(&self, view: View) -> &[T] {
        &bytemuck::cast_slice(&self.tensors[view.tensor.0])[view.range()]
    }

    /// Lends out `view` for writing, beside the other tensors for reading.
    fn write<R>(&mut self, view: View, write: impl FnOnce(&Self, &mut [T]) -> R) -> R {
        let mut tensor = std::mem::take(&mut self.tensors[view.tensor.0]);
        let result = write(self, &mut bytemuck::cast_slice_mut(&mut tensor)[view.range()]);
        self.tensors[view.tensor.0] = tensor;
        result
    }

    /// Returns whether the run is still healthy.
    fn apply(&mut self, op: &Op, step: u32, coefficients: &[f64], sizes: &[usize]) -> bool {
        match *op {
            Op::Draw { out, stream, spread, table } => self.write(out, |run, values| {
                let source = Source { seed: run.seed, step, stream };
                let table = table.map_or(&[][..], |table| run.get(table));
                primitives::draw(source, spread, table, out.columns, values);
            }),
            Op::Product { left, right, out, finish } => {
                return self.write(out, |run, out| {
                    let operand = finish.operand().map_or(&[][..], |view| run.get(view));
                    let factors = [left, right].map(|view| (view, run.get(view)));
                    primitives::product(factors, finish, operand, out)
                });
            }
            Op::ColumnSums { input, out } => {
                self.write(out, |run, out| primitives::column_sums(run.get(input), out));
            }
            Op::Slope { logits, out, curve, sign, scale } => {
                self.write(out, |run, out| {
                    primitives::slope(run.get(logits), curve, [sign, scale], out)
                });
            }
            Op::Copy { input, out } => {
                self.write(out, |run, out| out.copy_from_slice(run.get(input)))
            }
            Op::Watch { input, limit } => return primitives::is_within(self.get(input), limit),
            Op::Update { ref spec, ref buffers, .. } => {
                let mut taken: Vec<_> = buffers
                    .iter()
                    .map(|tensor| std::mem::take(&mut self.tensors[tensor.0]))
                    .collect();
                let len = sizes[buffers[0].0];
                let mut slices: Vec<&mut [T]> = taken
                    .iter_mut()
                    .map(|lines| &mut bytemuck::cast_slice_mut(lines)[..len])
                    .collect();
                if let [params, grads, state @ ..] = &mut slices[..] {
                    spec.method().apply(coefficients, params, grads, state);
                }
                buffers
                    .iter()
                    .zip(taken)
                    .for_each(|(tensor, lines)| self.tensors[tensor.0] = lines);
            }
        }
        true
    }
}
