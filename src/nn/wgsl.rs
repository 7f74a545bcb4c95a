//! The executor that runs on an adapter.

use super::{Executor, Finish, LARGEST, Layout, Op, Tensor, View};
use crate::conformance::Verified;
use crate::error::{Error, Result, ensure};
use crate::gpu::{Blocks, Gpu, Launch, Shader};
use crate::partition::fold;
use bytemuck::{Pod, Zeroable};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use wgpu::{BindGroup, Buffer, ComputePass};

/// Steps in one submission. Some drivers silently drop a submission that runs for seconds.
const STEPS: usize = 50;
/// Invocations in a workgroup of `common.wgsl`.
const WORKGROUP: usize = 64;
/// lavapipe 22 silently ends an invocation's loops after this many iterations.
const LONGEST_LOOP: usize = 65_535;
/// The entry in `diverged` of a run that has not.
const HEALTHY: u32 = u32::MAX;

macro_rules! source {
    ($name:literal) => {
        concat!(
            include_str!("../../shaders/network/common.wgsl"),
            include_str!(concat!("../../shaders/network/", $name, ".wgsl"))
        )
    };
}

/// `Operation` in `common.wgsl`, which says what the fields mean. A test compares the layouts.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Operation {
    first: [u32; 4],
    second: [u32; 4],
    third: [u32; 4],
    out: [u32; 4],
    runs: u32,
    items: u32,
    rows: u32,
    columns: u32,
    depth: u32,
    choice: u32,
    scale: f32,
    sign: f32,
}

/// Runs operations as WGSL shaders, with every run in each dispatch.
#[derive(Debug)]
pub struct Wgsl {
    gpu: Gpu,
    sizes: Vec<usize>,
    runs: usize,
    tensors: Vec<Buffer>,
    seeds: Buffer,
    diverged: Buffer,
    optimizers: Vec<Verified>,
    shaders: HashMap<(&'static str, Option<u32>), Shader>,
}

/// One operation, ready to be dispatched for each step of a submission.
enum Prepared {
    Network { shader: Shader, bindings: BindGroup, slot: usize, grid: [u32; 2] },
    Update(Launch),
}

/// How one operation maps onto a shader.
struct Call<'a> {
    source: &'static str,
    /// The value of the product shader's `finish`.
    finish: Option<u32>,
    inputs: Vec<&'a Buffer>,
    operation: Operation,
}

impl Wgsl {
    /// One run for each seed, with every tensor at zero. Updates use `optimizers` and nothing else.
    ///
    /// # Errors
    /// [`Error::Input`] if a kernel was verified on another device, or a tensor of all the runs
    /// does not fit one binding.
    pub fn new(
        gpu: &Gpu,
        layout: &Layout,
        seeds: &[u64],
        optimizers: Vec<Verified>,
    ) -> Result<Self> {
        let here = optimizers.iter().all(|verified| verified.kernel().gpu().device == gpu.device);
        ensure!(here, Input, "a kernel was verified on another device; verify it on this one");
        let (runs, largest) = (seeds.len(), layout.sizes.iter().copied().max().unwrap_or(0).max(1));
        let most = gpu.limits().binding / largest as u64;
        ensure!(
            runs as u64 <= most,
            Input,
            "{runs} runs do not fit this device; use at most {most}"
        );
        let executor = Self {
            gpu: gpu.clone(),
            sizes: layout.sizes.clone(),
            runs,
            tensors: layout.sizes.iter().map(|size| gpu.storage((runs * size) as u64)).collect(),
            seeds: gpu.storage(2 * runs as u64),
            diverged: gpu.storage(runs as u64),
            optimizers,
            shaders: HashMap::new(),
        };
        let halves: Vec<_> = seeds.iter().map(|&seed| [seed as u32, (seed >> 32) as u32]).collect();
        gpu.write(&executor.seeds, &halves)?;
        gpu.write(&executor.diverged, &vec![HEALTHY; runs])?;
        Ok(executor)
    }

    /// The shader call of any operation but an update.
    fn call(&self, op: &Op) -> Option<Call<'_>> {
        let (views, out) = op.views();
        let place = |view: Option<&View>| {
            view.map_or([0; 4], |view| {
                let [row, column] = view.strides();
                [self.sizes[view.tensor.0], view.offset, row, column].map(|value| value as u32)
            })
        };
        let (rows, columns) = out.map_or((0, 0), |out| (out.rows, out.columns));
        let mut inputs: Vec<_> = views.iter().map(|view| &self.tensors[view.tensor.0]).collect();
        let mut operation = Operation {
            first: place(views.first()),
            second: place(views.get(1)),
            third: place(views.get(2)),
            out: place(out.as_ref()),
            runs: self.runs as u32,
            rows: rows as u32,
            columns: columns as u32,
            ..Operation::default()
        };
        let mut variant = None;
        // A binding that an operation does not use is filled with the seeds.
        let (source, items, depth) = match *op {
            Op::Draw { stream, spread, table, .. } => {
                (operation.choice, operation.scale) = (stream, spread);
                inputs.resize(2, &self.seeds);
                (source!("draw"), (rows * columns).div_ceil(2), table.map_or(0, |table| table.rows))
            }
            Op::Product { left, finish, .. } => {
                operation.scale = LARGEST;
                variant = Some(match finish {
                    Finish::Plain => 0,
                    Finish::Bias(_) => 1,
                    Finish::BiasRelu(_) => 2,
                    Finish::Gate(_) => 3,
                });
                inputs.resize(3, &self.seeds);
                (source!("product"), rows.div_ceil(4) * columns.div_ceil(4), left.columns)
            }
            Op::ColumnSums { input, .. } => (source!("column_sums"), columns, input.rows),
            Op::Slope { curve, sign, scale, .. } => {
                (operation.choice, operation.sign, operation.scale) = (curve as u32, sign, scale);
                (source!("slope"), rows * columns, 0)
            }
            Op::Copy { .. } => (source!("copy"), rows * columns, 0),
            Op::Watch { input, limit } => {
                operation.scale = limit;
                (source!("watch"), input.size().div_ceil(16), input.size())
            }
            Op::Update { .. } => return None,
        };
        (operation.items, operation.depth) = (items as u32, depth as u32);
        inputs.extend(out.map(|out| &self.tensors[out.tensor.0]));
        Some(Call { source, finish: variant, inputs, operation })
    }

    fn prepare(&mut self, ops: &[Op], steps: &[u32]) -> Result<Vec<Prepared>> {
        let mut shaders = std::mem::take(&mut self.shaders);
        let (gpu, limits) = (&self.gpu, self.gpu.limits());
        let calls: Vec<_> = ops.iter().map(|op| self.call(op)).collect();
        let words = |call: &Option<Call>| {
            let operation = call.as_ref().map(|call| call.operation).unwrap_or_default();
            bytemuck::cast_slice(&[operation]).to_vec()
        };
        let operations = Blocks::new(gpu, calls.iter().map(words))?;
        let numbers = Blocks::new(gpu, steps.iter().map(|&step| vec![step]))?;

        let mut prepared = Vec::new();
        for (slot, (op, call)) in ops.iter().zip(calls).enumerate() {
            if let Op::Product { left: View { columns: sum, .. }, .. }
            | Op::ColumnSums { input: View { rows: sum, .. }, .. } = *op
            {
                ensure!(sum < LONGEST_LOOP, Input, "a sum of {sum} terms is too long; split it");
            }
            let Some(call) = call else {
                prepared.push(Prepared::Update(self.launch(op, steps)?));
                continue;
            };
            let shader = match shaders.entry((call.source, call.finish)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(room) => {
                    let constants = Vec::from_iter(call.finish.map(|n| ("finish", f64::from(n))));
                    room.insert(Shader::compile(gpu, call.source, &constants)?)
                }
            };
            let storage = std::iter::once(&self.diverged).chain(call.inputs);
            let uniforms = [operations.binding(), numbers.binding()].into_iter();
            let bindings =
                shader.bind(gpu, uniforms.chain(storage.map(Buffer::as_entire_buffer_binding)));
            let groups = (self.runs * call.operation.items as usize).div_ceil(WORKGROUP);
            let grid = fold(groups as u32, limits.groups);
            prepared.push(Prepared::Network { shader: shader.clone(), bindings, slot, grid });
        }
        self.shaders = shaders;
        Ok(prepared)
    }

    fn launch(&self, op: &Op, steps: &[u32]) -> Result<Launch> {
        let Op::Update { spec, buffers, .. } = op else {
            unreachable!("only updates have no call")
        };
        let mut kernels = self.optimizers.iter().map(Verified::kernel);
        let kernel = kernels.find(|kernel| std::ptr::eq(kernel.method(), spec.method()));
        let kernel = kernel.ok_or_else(|| {
            Error::Input(format!("no kernel for `{spec}` has passed on this device; verify one"))
        })?;
        let len = (self.runs * self.sizes[buffers[0].0]) as u64;
        let buffers: Vec<_> = buffers.iter().map(|tensor| self.tensors[tensor.0].clone()).collect();
        let coefficients: Vec<_> = steps.iter().map(|&step| op.coefficients(step)).collect();
        kernel.prepare(&buffers, 0..len, &coefficients, self.gpu.limits())
    }
}

impl Prepared {
    fn encode(&self, pass: &mut ComputePass, step: usize) {
        match self {
            Self::Network { shader, bindings, slot, grid: [columns, rows] } => {
                pass.set_pipeline(&shader.pipeline);
                pass.set_bind_group(0, bindings, &[Blocks::offset(*slot), Blocks::offset(step)]);
                pass.dispatch_workgroups(*columns, *rows, 1);
            }
            Self::Update(launch) => launch.encode(pass, step),
        }
    }
}

impl Executor for Wgsl {
    fn write(&mut self, tensor: Tensor, values: &[f32]) -> Result<()> {
        self.gpu.write(&self.tensors[tensor.0], values)
    }

    fn read(&mut self, tensor: Tensor) -> Result<Vec<f32>> {
        self.gpu.read(&self.tensors[tensor.0], (self.runs * self.sizes[tensor.0]) as u64)
    }

    fn run(&mut self, ops: &[Op], steps: Range<u32>) -> Result<()> {
        for first in steps.clone().step_by(STEPS) {
            let block: Vec<_> = (first..steps.end).take(STEPS).collect();
            let prepared = self.prepare(ops, &block)?;
            self.gpu.compute(|pass| {
                for step in 0..block.len() {
                    prepared.iter().for_each(|op| op.encode(pass, step));
                }
            });
        }
        self.gpu.wait()
    }

    fn diverged(&mut self) -> Result<Vec<Option<u32>>> {
        let steps = self.gpu.read::<u32>(&self.diverged, self.runs as u64)?;
        Ok(steps.into_iter().map(|step| (step != HEALTHY).then_some(step)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::mem::offset_of;

    #[test]
    fn the_host_and_the_shaders_lay_out_an_operation_alike() {
        macro_rules! fields {
            ($($name:ident)*) => { vec![$((stringify!($name), offset_of!(Operation, $name))),*] };
        }
        let host = fields!(first second third out runs items rows columns depth choice scale sign);
        let module = crate::wgsl::parse(source!("copy")).unwrap();
        let mut types = module.types.iter().map(|(_, ty)| ty);
        let operation = types.find(|ty| ty.name.as_deref() == Some("Operation")).unwrap();
        let naga::TypeInner::Struct { members, .. } = &operation.inner else { panic!() };
        let shader: Vec<_> =
            members.iter().map(|m| (m.name.as_deref().unwrap(), m.offset as usize)).collect();
        assert_eq!(host, shader);
    }
}
