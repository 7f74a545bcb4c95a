//! Checking a kernel on its own device, which generates the inputs, computes each bound in f64 and
//! sends back two words for each tile of elements.
//!
//! The host trusts none of that alone. Each tile must leave a mark that counts its elements, and at
//! each step the host draws one tile, copies it out and checks it again.

mod batch;
mod source;
mod symbol;

use super::mutants::Host;
use super::rig::{LEAD, TRAIL, guard};
use super::{Case, Fault, LONG_CASE, SHORT_CASE, Tally};
use crate::error::{Error, Result, ensure};
use crate::gpu::{Blocks, Gpu, Kernel, Kind, Reply, Shader};
use crate::partition::chunks;
use crate::program::Method;
use batch::Batch;
use source::{Source, TILE};
use std::num::NonZeroU64;
use std::ops::Range;
use wgpu::{Buffer, BufferBinding, CommandEncoder};

/// The most steps in a batch.
const MOST_STEPS: u64 = 64;
/// A batch holds this many steps of the longest case. Desktop drivers reset a GPU after 2 s of one.
const BATCH: u64 = 8;

/// The checker of one rule, compiled for one device.
#[derive(Debug)]
pub struct Resident {
    gpu: Gpu,
    method: &'static Method,
    source: Source,
    start: Shader,
    check: Shader,
    fault: Option<Fault>,
}

/// The device's memory for cases of up to `stride` elements.
struct Memory {
    stride: u64,
    buffers: Vec<Buffer>,
    before: Buffer,
}

impl Resident {
    /// The checker of `method`, or `None` if the device has no sound f64 or too few bindings.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has failed.
    pub fn new(gpu: &Gpu, method: &'static Method, fault: Option<Fault>) -> Result<Option<Self>> {
        let bindings = 2 + method.buffers().len();
        if !gpu.has_sound_f64()? || bindings > gpu.adapter().limits.storage_buffers as usize {
            return Ok(None);
        }
        let source = Source::new(method);
        let check = fault.map_or(source.check(), |fault| fault.spoil_checker(&source.check()));
        let [start, check] = [source.start(), check].map(|text| Shader::compile(gpu, &text, &[]));
        Ok(Some(Self { gpu: gpu.clone(), method, source, start: start?, check: check?, fault }))
    }

    /// The length of case that suits the device.
    pub fn best_size(&self) -> u64 {
        let is_hardware = self.gpu.description().kind == Kind::Gpu;
        if is_hardware && LONG_CASE <= self.longest() { LONG_CASE } else { SHORT_CASE }
    }

    fn longest(&self) -> u64 {
        self.gpu.limits().binding / self.method.buffers().len() as u64
    }

    /// Runs `cases` on `kernel`, which gets its coefficients from `host`, until one does not pass.
    pub fn run(&self, kernel: &Kernel, host: Host, cases: impl IntoIterator<Item = Case>) -> Tally {
        self.run_with(true, kernel, host, &mut cases.into_iter())
    }

    /// As [`run`](Self::run) with no recheck, to test the device's checker by itself.
    pub fn run_alone(
        &self,
        kernel: &Kernel,
        host: Host,
        cases: impl IntoIterator<Item = Case>,
    ) -> Tally {
        self.run_with(false, kernel, host, &mut cases.into_iter())
    }

    fn run_with(
        &self,
        rechecks: bool,
        kernel: &Kernel,
        host: Host,
        cases: &mut dyn Iterator<Item = Case>,
    ) -> Tally {
        let batches = cases.flat_map(|case| {
            let steps = (BATCH * self.best_size() / case.size().max(1)).clamp(1, MOST_STEPS);
            let (first, count) =
                (case.steps.start, case.steps.end.saturating_sub(case.steps.start));
            let batch =
                move |part: Range<u64>| Batch::new(&case, first + part.start..first + part.end);
            chunks(0..count, steps).map(batch)
        });
        let (mut tally, mut memory, mut earlier) = (Tally::default(), None, None);
        // The device works on one batch while the host judges the one before it.
        let sent =
            batches.map(|batch| Some((self.submit(kernel, host, &batch, &mut memory), batch)));
        for latest in sent.chain([None]) {
            let Some((reply, batch)) = std::mem::replace(&mut earlier, latest) else { continue };
            let words = reply.and_then(|reply: Reply| reply.wait(&self.gpu));
            let judge = |words: wgpu::BufferView| {
                batch.judge(bytemuck::cast_slice(&words), rechecks, &mut tally)
            };
            if let Err(error) = words.and_then(judge) {
                tally.failure = Some((batch.case, error));
                break;
            }
        }
        tally
    }

    fn submit(
        &self,
        kernel: &Kernel,
        host: Host,
        batch: &Batch,
        memory: &mut Option<Memory>,
    ) -> Result<Reply> {
        let (gpu, case, len) = (&self.gpu, &batch.case, batch.case.size());
        let is_own = [kernel.method(), case.spec.method()].map(Method::label)
            == [self.method; 2].map(Method::label);
        ensure!(is_own, Input, "give a kernel and cases of `{}`", self.method.label());
        if len > self.longest() {
            let most = self.longest();
            return Err(Error::Input(format!("a device checks at most {most} elements at once")));
        }
        let count = self.method.buffers().len() as u64;
        memory.take_if(|memory| memory.stride < len);
        let memory = &*memory.get_or_insert_with(|| Memory {
            stride: len,
            buffers: (0..count).map(|_| gpu.storage((LEAD + TRAIL) as u64 + len)).collect(),
            before: gpu.storage(count * len),
        });
        let data = LEAD as u64..LEAD as u64 + len;
        for (position, buffer) in memory.buffers.iter().enumerate().filter(|_| batch.is_first()) {
            let guards: Vec<_> = (0..LEAD + TRAIL).map(|n| guard(position, n)).collect();
            gpu.queue.write_buffer(buffer, 0, bytemuck::cast_slice(&guards[..LEAD]));
            gpu.queue.write_buffer(buffer, 4 * data.end, bytemuck::cast_slice(&guards[LEAD..]));
        }

        let steps: Vec<_> = batch.steps.clone().map(|step| host(&case.spec, step)).collect();
        let limits = case.limits.unwrap_or(gpu.limits());
        let launch = kernel.prepare(&memory.buffers, data.clone(), &steps, limits)?;
        let words = (batch.steps.start..=batch.steps.end).flat_map(|next| {
            self.source.block(case, next, memory.stride as u32, batch.place(next))
        });
        let words: Vec<_> = words.collect();
        let blocks = Blocks::new(gpu, words.chunks(Blocks::WORDS).map(<[u32]>::to_vec))?;
        let (records, slots) = (gpu.storage(batch.summary_len()), self.source.slots());
        let [start, check] = [&self.start, &self.check].map(|shader| {
            let size = NonZeroU64::new(Blocks::offset(slots).into());
            let storage = [&records, &memory.before].into_iter().chain(&memory.buffers);
            let storage = storage.map(Buffer::as_entire_buffer_binding);
            let block = BufferBinding { size, ..blocks.binding() };
            (shader, shader.bind(gpu, std::iter::once(block).chain(storage)))
        });
        let tiles = len.div_ceil(TILE.into()) as u32;
        let tiles = self.fault.map_or(tiles, |fault| fault.spoil_dispatch(tiles));
        let pass = |encoder: &mut CommandEncoder, (shader, bindings): &(&Shader, _), number| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&shader.pipeline);
            pass.set_bind_group(0, bindings, &[Blocks::offset(number * slots)]);
            pass.dispatch_workgroups(tiles, 1, 1);
        };

        Ok(gpu.request(batch.reply_len(), |encoder, reply| {
            let mut filled = batch.summary_len();
            let mut send = |encoder: &mut CommandEncoder, from: &Buffer, start: u64, len: u64| {
                encoder.copy_buffer_to_buffer(from, 4 * start, reply, 4 * filled, 4 * len);
                filled += len;
            };
            if batch.is_first() {
                pass(encoder, &start, 0);
            }
            for (number, step) in batch.steps.clone().enumerate() {
                for (b, buffer) in (0..).zip(&memory.buffers) {
                    let to = 4 * b * memory.stride;
                    encoder.copy_buffer_to_buffer(
                        buffer,
                        4 * data.start,
                        &memory.before,
                        to,
                        4 * len,
                    );
                }
                launch.encode(&mut encoder.begin_compute_pass(&Default::default()), number);
                let Range { start, end } = batch.rechecked(step);
                for (b, buffer) in (0..).zip(&memory.buffers) {
                    send(encoder, &memory.before, b * memory.stride + start, end - start);
                    send(encoder, buffer, data.start + start, end - start);
                }
                pass(encoder, &check, number + 1);
            }
            for buffer in &memory.buffers {
                send(encoder, buffer, 0, LEAD as u64);
                send(encoder, buffer, data.end, TRAIL as u64);
            }
            encoder.copy_buffer_to_buffer(&records, 0, reply, 0, 4 * batch.summary_len());
        }))
    }
}
