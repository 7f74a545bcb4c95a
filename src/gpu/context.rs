//! An open adapter: its buffers, its queue and its errors.

use super::{Choice, Device, adapter};
use crate::error::{Error, Result};
use crate::partition::{Limits, chunks};
use bytemuck::Pod;
use std::ops::Range;
use std::sync::{Arc, OnceLock, mpsc};
use wgpu::{Buffer, BufferUsages};

/// Elements in one transfer, which bounds the staging memory.
const TRANSFER: u64 = 1 << 20;

/// An open adapter, which may be hardware or software. Clones share it.
///
/// wgpu reports errors apart from the calls that caused them. The first is kept, and from then on
/// every wait fails with it, so work that did not run is never read as a result.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    description: Device,
    failure: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Opens the first adapter of the chosen kind, hardware first. `adapter` narrows the choice by
    /// an index in [`devices`](super::devices) or a part of a name. Gives `None` for the CPU, and
    /// for [`Choice::Auto`] on a machine with no adapter.
    ///
    /// # Errors
    /// [`Error::NoDevice`] if what was asked for is missing; [`Error::Device`] if it will not open.
    pub fn open(choice: Choice, adapter: Option<&str>) -> Result<Option<Self>> {
        let Some(adapter) = adapter::select(choice, adapter)? else { return Ok(None) };
        let description = Device::of(&adapter);
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|cause| Error::Device(format!("{description} did not open: {cause}")))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, why| drop(on_loss.set(format!("lost: {why}"))));
        Ok(Some(Self { device, queue, description, failure }))
    }

    /// The adapter's name, kind and driver.
    pub fn description(&self) -> &Device {
        &self.description
    }

    /// How long a dispatch and a binding may be.
    ///
    /// Both are capped at wgpu's defaults, so every device splits a tensor at the same places, and
    /// those places can be checked in little memory.
    pub fn limits(&self) -> Limits {
        let (own, usual) = (self.device.limits(), wgpu::Limits::default());
        let bytes = own.max_storage_buffer_binding_size.min(usual.max_storage_buffer_binding_size);
        let groups = usual.max_compute_workgroups_per_dimension;
        Limits {
            groups: own.max_compute_workgroups_per_dimension.min(groups),
            binding: bytes / 4 / Limits::ALIGNMENT * Limits::ALIGNMENT,
        }
    }

    /// A storage buffer of `len` 32-bit zeros.
    pub fn storage(&self, len: u64) -> Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.buffer(4 * len.max(1), usage)
    }

    pub(crate) fn buffer(&self, size: u64, usage: BufferUsages) -> Buffer {
        let label = None;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Writes `values` to the start of `buffer`, ahead of any work submitted later.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has failed.
    pub fn write<T: Pod>(&self, buffer: &Buffer, values: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        for (part, range) in chunks(0..bytes.len() as u64, 4 * TRANSFER).enumerate() {
            if part > 0 {
                self.submit(|_| {});
                self.wait()?;
            }
            let part = &bytes[range.start as usize..range.end as usize];
            self.queue.write_buffer(buffer, range.start, part);
        }
        self.health()
    }

    /// Shows `visit` the first `len` 32-bit elements of `buffers`, one window at a time, once all
    /// submitted work is done.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has failed, or the first error of `visit`.
    pub fn inspect<T: Pod>(
        &self,
        buffers: &[Buffer],
        len: u64,
        mut visit: impl FnMut(Range<usize>, &[&[T]]) -> Result<()>,
    ) -> Result<()> {
        let stride = 4 * len.clamp(1, TRANSFER);
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = self.buffer(stride * buffers.len() as u64, usage);
        for window in chunks(0..len, TRANSFER) {
            let bytes = 4 * (window.end - window.start);
            self.submit(|encoder| {
                for (i, buffer) in (0..).zip(buffers) {
                    encoder.copy_buffer_to_buffer(
                        buffer,
                        4 * window.start,
                        &staging,
                        i * stride,
                        bytes,
                    );
                }
            });
            let (sender, receiver) = mpsc::channel();
            staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
            self.wait()?;
            receiver.recv().map_err(failed)?.map_err(failed)?;
            let view = staging.get_mapped_range(..).map_err(failed)?;
            let parts = view.chunks(stride as usize).map(|part| &part[..bytes as usize]);
            let parts: Vec<&[T]> = parts.map(bytemuck::cast_slice).collect();
            visit(window.start as usize..window.end as usize, &parts)?;
            drop(view);
            staging.unmap();
        }
        Ok(())
    }

    /// The first `len` 32-bit elements of `buffer`, once all submitted work is done.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has failed.
    pub fn read<T: Pod>(&self, buffer: &Buffer, len: u64) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(len as usize);
        self.inspect(std::slice::from_ref(buffer), len, |_, parts| {
            values.extend_from_slice(parts[0]);
            Ok(())
        })?;
        Ok(values)
    }

    /// Submits one compute pass, in which each dispatch sees the writes of the earlier ones.
    pub fn compute(&self, encode: impl FnOnce(&mut wgpu::ComputePass)) {
        self.submit(|encoder| encode(&mut encoder.begin_compute_pass(&Default::default())));
    }

    pub(crate) fn submit(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encode(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// Waits until all submitted work is done.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has failed.
    pub fn wait(&self) -> Result<()> {
        self.health()?;
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(failed)?;
        self.health()
    }

    fn health(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |message| Err(failed(message)))
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Device(cause.to_string())
}
