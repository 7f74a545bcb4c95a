//! What must pass on a device before it trains.

use super::{Config, Plan};
use crate::conformance::{Coverage, OnCpu, Verified, check, edge_cases};
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Kernel};
use crate::nn::{Cpu, Executor, Op, Wgsl, check_against_twin};
use crate::program::Method;

/// An executor that holds the first weights, and what its kernels passed. `source` gives the WGSL
/// of each optimizer kernel.
pub(super) fn pass(
    config: &Config,
    plan: &Plan,
    gpu: Option<&Gpu>,
    source: impl Fn(&Method) -> Result<String>,
) -> Result<(Box<dyn Executor>, Coverage)> {
    let seeds = config.seeds()?;
    let refusal = |error: Error| error.within("training did not start, as a kernel did not pass");
    let mut methods = Vec::from(config.specs().map(|spec| spec.method()));
    methods.dedup_by(|a, b| std::ptr::eq(*a, *b));

    let (mut verified, mut kernels) = (Coverage::default(), Vec::new());
    for method in methods {
        if let Some(gpu) = gpu {
            let kernel = Kernel::from_source(gpu, method, &source(method)?)?;
            let kernel = Verified::new(kernel, config.seed).map_err(refusal)?;
            verified.merge(kernel.coverage().clone());
            kernels.push(kernel);
        } else {
            let cases = edge_cases(method, config.seed)?;
            verified.merge(check(&mut OnCpu::default(), cases).map_err(refusal)?);
        }
    }
    let mut executor: Box<dyn Executor> = match gpu {
        Some(gpu) => Box::new(Wgsl::new(gpu, &plan.layout, &seeds, kernels)?),
        None => Box::new(Cpu::<f32>::new(&plan.layout, &seeds)),
    };

    // The networks' kernels are checked on the real start and on a step that moves no player. An
    // operation that comes again is checked once.
    plan.load_data(&mut *executor, seeds.len())?;
    let mut ops: Vec<Op> = Vec::new();
    for op in plan.initialise.iter().chain(&plan.step) {
        if !matches!(op, Op::Update { .. }) && !ops.contains(op) {
            ops.push(op.clone());
        }
    }
    let networks = check_against_twin(&mut *executor, &plan.layout, &seeds, &ops, 0);
    verified.merge(networks.map_err(refusal)?);
    executor.run(&plan.initialise, 0..1)?;
    Ok((executor, verified))
}
