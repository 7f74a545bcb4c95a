//! The executor that runs on an adapter.

mod call;

use super::{Executor, Layout, Op, Tensor};
use crate::conformance::Verified;
use crate::error::{Error, Result, ensure};
use crate::formats::Images;
use crate::gpu::{Blocks, Gpu, Launch, Shader};
use crate::partition::fold;
use call::{Binding, Call, Caller};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use wgpu::{BindGroup, Buffer, ComputePass};

/// The most steps in one submission, and the multiplications after which one is closed. Some
/// drivers silently drop a submission that runs for seconds.
const STEPS: usize = 50;
const WORK: usize = 1 << 34;
/// Invocations in a workgroup of `common.wgsl`.
const WORKGROUP: usize = 64;
/// The entry in `diverged` of a run that has not.
const HEALTHY: u32 = u32::MAX;

/// Runs operations as WGSL shaders, with every run in each dispatch.
#[derive(Debug)]
pub struct Wgsl {
    gpu: Gpu,
    caller: Caller,
    tensors: Vec<Buffer>,
    /// The parts of a long sum.
    scratch: Buffer,
    /// The bytes of the shared images, as many whole ones to a binding as fit, and their labels.
    pixels: Vec<Buffer>,
    labels: Buffer,
    seeds: Buffer,
    diverged: Buffer,
    optimizers: Vec<Verified>,
    shaders: HashMap<(&'static str, [u32; 2]), Shader>,
}

/// One dispatch, ready for each step of a submission.
enum Prepared {
    Network { shader: Shader, bindings: BindGroup, slot: usize, grid: [u32; 2], work: usize },
    Update(Launch),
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
        let (runs, largest) = (seeds.len(), layout.largest().max(1));
        ensure_fits(gpu, runs, largest)?;
        let images = layout.examples.0.as_deref();
        let (pixels, per_binding) = upload(gpu, images)?;
        let known = images.and_then(|images| images.labels.as_deref()).unwrap_or(&[]);
        let count = images.map_or(0, Images::len);
        let labels = gpu.storage(count as u64);
        gpu.write(&labels, known)?;
        let shape = images.map_or([0; 3], |images| images.shape);
        let executor = Self {
            gpu: gpu.clone(),
            caller: Caller { sizes: layout.sizes.clone(), runs, count, per_binding, shape },
            tensors: layout.sizes.iter().map(|size| gpu.storage((runs * size) as u64)).collect(),
            scratch: gpu.storage(1),
            pixels,
            labels,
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

    fn prepare(&mut self, ops: &[Op], steps: &[u32]) -> Result<Vec<Prepared>> {
        let (gpu, runs) = (&self.gpu, self.caller.runs);
        let calls = ops.iter().map(|op| self.caller.calls(op)).collect::<Result<Vec<_>>>()?;
        let scratch = calls.iter().flatten().map(Call::scratch).max().unwrap_or(0);
        if self.scratch.size() < 4 * (runs * scratch) as u64 {
            ensure_fits(gpu, runs, scratch)?;
            self.scratch = gpu.storage((runs * scratch) as u64);
        }
        let words = |call: &Call| bytemuck::cast_slice(&[call.operation]).to_vec();
        let operations = Blocks::new(gpu, calls.iter().flatten().map(words))?;
        let numbers = Blocks::new(gpu, steps.iter().map(|&step| vec![step]))?;

        let (mut prepared, mut slots) = (Vec::new(), 0..);
        for (op, calls) in ops.iter().zip(calls) {
            if let Op::Update { .. } = op {
                prepared.push(Prepared::Update(self.launch(op, steps)?));
            }
            for (call, slot) in calls.into_iter().zip(&mut slots) {
                let shader = match self.shaders.entry((call.source, call.constants)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(room) => {
                        let [form, finish] = call.constants.map(f64::from);
                        let constants = [("form", form), ("finish", finish)];
                        room.insert(Shader::compile(gpu, call.source, &constants)?)
                    }
                };
                let own = call.bindings.iter().map(|&binding| match binding {
                    Binding::Tensor(tensor) => &self.tensors[tensor.0],
                    Binding::Seeds => &self.seeds,
                    Binding::Scratch => &self.scratch,
                    Binding::Pixels(part) => &self.pixels[part],
                    Binding::Labels => &self.labels,
                });
                let storage = std::iter::once(&self.diverged).chain(own);
                let uniforms = [operations.binding(), numbers.binding()].into_iter();
                let bindings =
                    shader.bind(gpu, uniforms.chain(storage.map(Buffer::as_entire_buffer_binding)));
                let groups = (runs * call.operation.items as usize).div_ceil(WORKGROUP);
                let grid = fold(groups as u32, gpu.limits().groups);
                let work = runs * op.out().map_or(0, |out| out.size()) * op.depth();
                let shader = shader.clone();
                prepared.push(Prepared::Network { shader, bindings, slot, grid, work });
            }
        }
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
        let len = (self.caller.runs * self.caller.sizes[buffers[0].0]) as u64;
        let buffers: Vec<_> = buffers.iter().map(|tensor| self.tensors[tensor.0].clone()).collect();
        let coefficients: Vec<_> = steps.iter().map(|&step| op.coefficients(step)).collect();
        kernel.prepare(&buffers, 0..len, &coefficients, self.gpu.limits())
    }
}

fn ensure_fits(gpu: &Gpu, runs: usize, size: usize) -> Result<()> {
    let limit = gpu.limits().binding;
    let most = limit / size as u64;
    ensure!(
        most > 0,
        Input,
        "a tensor of {size} values is over this device's {limit}; use a smaller width or batch"
    );
    ensure!(runs as u64 <= most, Input, "{runs} runs do not fit this device; use at most {most}");
    Ok(())
}

/// The bindings that hold `images`, and the number of images in each.
fn upload(gpu: &Gpu, images: Option<&Images>) -> Result<(Vec<Buffer>, usize)> {
    let Some(images) = images else { return Ok((Vec::new(), 1)) };
    let size = images.shape.iter().product::<usize>().max(1);
    let per_binding = (4 * gpu.limits().binding as usize / size).max(1);
    let part = |bytes: &[u8]| {
        let mut words = vec![0_u32; bytes.len().div_ceil(4)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        let buffer = gpu.storage(words.len() as u64);
        gpu.write(&buffer, &words).map(|()| buffer)
    };
    Ok((images.pixels.chunks(per_binding * size).map(part).collect::<Result<_>>()?, per_binding))
}

impl Prepared {
    /// Returns about how many multiplications it added to `pass`.
    fn encode(&self, pass: &mut ComputePass, step: usize) -> usize {
        match self {
            Self::Network { shader, bindings, slot, grid: [columns, rows], work } => {
                pass.set_pipeline(&shader.pipeline);
                pass.set_bind_group(0, bindings, &[Blocks::offset(*slot), Blocks::offset(step)]);
                pass.dispatch_workgroups(*columns, *rows, 1);
                *work
            }
            Self::Update(launch) => {
                launch.encode(pass, step);
                0
            }
        }
    }
}

impl Executor for Wgsl {
    fn write(&mut self, tensor: Tensor, values: &[f32]) -> Result<()> {
        self.gpu.write(&self.tensors[tensor.0], values)
    }

    fn read(&mut self, tensor: Tensor) -> Result<Vec<f32>> {
        self.gpu
            .read(&self.tensors[tensor.0], (self.caller.runs * self.caller.sizes[tensor.0]) as u64)
    }

    fn run(&mut self, ops: &[Op], steps: Range<u32>) -> Result<()> {
        for first in steps.clone().step_by(STEPS) {
            let block: Vec<_> = (first..steps.end).take(STEPS).collect();
            let prepared = self.prepare(ops, &block)?;
            let each = |step| prepared.iter().map(move |dispatch| (step, dispatch));
            let mut dispatches = (0..block.len()).flat_map(each).peekable();
            while dispatches.peek().is_some() {
                self.gpu.compute(|pass| {
                    let mut work = 0;
                    while let Some((step, dispatch)) = dispatches.next_if(|_| work < WORK) {
                        work += dispatch.encode(pass, step);
                    }
                });
            }
        }
        self.gpu.wait()
    }

    fn diverged(&mut self) -> Result<Vec<Option<u32>>> {
        let steps = self.gpu.read::<u32>(&self.diverged, self.caller.runs as u64)?;
        Ok(steps.into_iter().map(|step| (step != HEALTHY).then_some(step)).collect())
    }
}
