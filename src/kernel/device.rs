//! Running someone else's shader on a device, with the bindings that it declares.

use super::memory::{Memory, Overrides};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::wgsl::{Outline, Resource};
use naga::{AddressSpace, Override, StorageAccess};
use std::collections::BTreeSet;
use wgpu::{BufferBindingType, BufferUsages, ComputePipeline};

pub(super) struct Runner<'a> {
    gpu: Gpu,
    source: &'a str,
    outline: &'a Outline,
    /// The last pipeline, after the overrides that it was made with.
    pipeline: Option<(Overrides, ComputePipeline)>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(gpu: Gpu, source: &'a str, outline: &'a Outline) -> Self {
        Self { gpu, source, outline, pipeline: None }
    }

    /// The position, binding and address space of each resource that the entry point uses in `group`.
    fn bound(&self, group: u32) -> impl Iterator<Item = (usize, u32, AddressSpace)> {
        self.used().filter_map(move |(position, resource)| {
            let variable = &self.outline.module.global_variables[resource.handle];
            let binding = variable.binding.as_ref().filter(|binding| binding.group == group)?;
            Some((position, binding.binding, variable.space))
        })
    }

    fn used(&self) -> impl Iterator<Item = (usize, &'a Resource)> + use<'a> {
        self.outline.resources.iter().enumerate().filter(|(_, resource)| resource.is_used)
    }

    fn groups(&self) -> BTreeSet<u32> {
        let variables =
            self.used().map(|(_, resource)| &self.outline.module.global_variables[resource.handle]);
        variables.filter_map(|variable| Some(variable.binding.as_ref()?.group)).collect()
    }

    /// The resource that is sent as immediate data, or push constants.
    fn immediate(&self) -> Option<(usize, &'a Resource)> {
        self.used().find(|(_, own)| {
            self.outline.module.global_variables[own.handle].space == AddressSpace::Immediate
        })
    }

    fn compile(&self, overrides: &Overrides) -> Result<ComputePipeline> {
        let (device, label) = (&self.gpu.device, None);
        let refused = |why: String| {
            Error::Undecided(format!("the device refuses the shader: {}", why.trim()))
        };
        let count = self.groups().last().map_or(0, |last| last.saturating_add(1));
        if count > device.limits().max_bind_groups {
            return Err(refused(format!(
                "it has only {} bind groups",
                device.limits().max_bind_groups
            )));
        }
        let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let entry = |(_, binding, space)| {
            let ty = match space {
                AddressSpace::Storage { access } => {
                    BufferBindingType::Storage { read_only: !access.contains(StorageAccess::STORE) }
                }
                _ => BufferBindingType::Uniform,
            };
            let ty =
                wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            }
        };
        let layout = |group| {
            let entries: Vec<_> = self.bound(group).map(entry).collect();
            (!entries.is_empty()).then(|| {
                device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                    label,
                    entries: &entries,
                })
            })
        };
        let layouts: Vec<_> = (0..count).map(layout).collect();
        // An override with an `@id` goes by that number.
        let key = |own: &Override| {
            own.id.map(|id| id.to_string()).or(own.name.clone()).unwrap_or_default()
        };
        let keys: Vec<_> = overrides
            .iter()
            .map(|&(handle, _)| key(&self.outline.module.overrides[handle]))
            .collect();
        let constants: Vec<_> =
            keys.iter().zip(overrides).map(|(key, (_, value))| (&key[..], value.real())).collect();
        let source = wgpu::ShaderSource::Wgsl(self.source.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &layouts.iter().map(Option::as_ref).collect::<Vec<_>>(),
                immediate_size: self.immediate().map_or(0, |(_, resource)| 4 * resource.words),
            })),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some(self.outline.entry_name()),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            cache: None,
        });
        pollster::block_on(scope.pop())
            .map_or(Ok(pipeline), |error| Err(refused(error.to_string())))
    }

    /// The pipeline for `overrides`, which is compiled unless it was the last.
    pub(super) fn pipeline(&mut self, overrides: &Overrides) -> Result<ComputePipeline> {
        let pipeline = match self.pipeline.take() {
            Some((last, pipeline)) if last == *overrides => pipeline,
            _ => self.compile(overrides)?,
        };
        Ok(self.pipeline.insert((overrides.clone(), pipeline)).1.clone())
    }

    /// The words of each resource after one dispatch.
    pub(super) fn run(
        &mut self,
        memory: &Memory,
        [columns, rows]: [u32; 2],
    ) -> Result<Vec<Vec<u32>>> {
        let pipeline = self.pipeline(&memory.overrides)?;
        let (gpu, mut written, mut groups) = (&self.gpu, Vec::new(), Vec::new());
        for group in self.groups() {
            let mut buffers = Vec::new();
            for (position, binding, space) in self.bound(group) {
                let words = &memory.words[position];
                let buffer = match space {
                    AddressSpace::Uniform => gpu.buffer(
                        4 * words.len() as u64,
                        BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                    ),
                    _ => gpu.storage(words.len() as u64),
                };
                gpu.write(&buffer, words)?;
                if matches!(space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE))
                {
                    written.push((position, buffer.clone()));
                }
                buffers.push((binding, buffer));
            }
            let entries = buffers.iter().map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding: *binding,
                resource: buffer.as_entire_binding(),
            });
            let (layout, entries) =
                (&pipeline.get_bind_group_layout(group), &entries.collect::<Vec<_>>());
            groups.push((
                group,
                gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries,
                }),
            ));
        }
        gpu.compute(|pass| {
            pass.set_pipeline(&pipeline);
            groups.iter().for_each(|(group, bindings)| pass.set_bind_group(*group, bindings, &[]));
            if let Some((position, _)) = self.immediate() {
                pass.set_immediates(0, bytemuck::cast_slice(&memory.words[position]));
            }
            pass.dispatch_workgroups(columns, rows, 1);
        });
        if let Err(error) = gpu.wait() {
            // Closing the device or the buffers would wait for the work, which may never end.
            std::mem::forget((gpu.clone(), groups));
            return Err(error);
        }
        let after = |(position, words): (usize, &Vec<u32>)| match written
            .iter()
            .find(|(own, _)| *own == position)
        {
            Some((_, buffer)) => gpu.read(buffer, words.len() as u64),
            None => Ok(words.clone()),
        };
        memory.words.iter().enumerate().map(after).collect()
    }
}
