//! The `kernels` group: every rule's kernel on the device, element by element.

use super::check::{Check, Evidence, Group, Options};
use super::property::rejection;
use crate::conformance::mutants::{MUTANTS, Mutant};
use crate::conformance::{
    self, Coverage, OnDevice, Verified, edge_cases, limit_cases, stream_cases,
};
use crate::error::Result;
use crate::gpu::{Gpu, Kernel};
use crate::program::Method;
use crate::rules::METHODS;

type Body = fn(&Options, &Gpu, &'static Method) -> Result<Evidence>;

pub(super) fn checks() -> Vec<Check> {
    let mut checks = vec![Check::on_adapter(Group::Kernels, "root-of-zero", |_, gpu| {
        let coverage = Some(conformance::check_root_of_zero(gpu)?);
        Ok(Evidence { coverage, ..Evidence::tested("sqrt(0) is 0 here, as the bounds assume") })
    })];
    for method in METHODS {
        let row = |name: &str, body: Body| {
            let name = format!("{}/{name}", method.label());
            Check::on_adapter(Group::Kernels, &name, move |options, gpu| body(options, gpu, method))
        };
        let mut streaming = row("stream", stream);
        streaming.is_stream = true;
        // Printed kernels share their indexing, so one of them stands for all in the short form.
        let mut longest = row("limits", limits);
        longest.is_thorough_only = method.shader.is_none() && !std::ptr::eq(method, &METHODS[0]);
        checks.extend([row("edges", edges), streaming, longest]);
        if mutants_of(method).next().is_some() {
            checks.push(row("mutants", mutants));
        }
    }
    checks
}

fn edges(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    let verified = Verified::new(Kernel::new(gpu, method)?, options.seed)?;
    Ok(Evidence::covering("momenta, step counts, lengths", verified.coverage().clone()))
}

fn stream(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    let (kernel, elements) = (Kernel::new(gpu, method)?, options.shard.range(options.elements()));
    let what = format!("elements {} to {}", elements.start, elements.end - 1);
    let cases = stream_cases(method, options.seed, elements, options.steps())?;
    Ok(Evidence::covering(&what, conformance::check(&mut OnDevice::new(&kernel), cases)?))
}

fn limits(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    let cases = limit_cases(method, options.seed, gpu.limits(), options.thorough)?;
    let coverage = conformance::check(&mut OnDevice::new(&Kernel::new(gpu, method)?), cases)?;
    Ok(Evidence::covering("dispatch and binding limits", coverage))
}

fn mutants_of(method: &Method) -> impl Iterator<Item = &'static Mutant> {
    MUTANTS.iter().filter(|mutant| mutant.rule == method.name)
}

/// The coverage is that of the harmless rewrites, which show that these cases can be passed.
fn mutants(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    let (mut coverage, mut details, mut harmless) = (Coverage::default(), Vec::new(), 0);
    for mutant in mutants_of(method) {
        let kernel = Kernel::from_source(gpu, method, &mutant.wgsl(method)?)?;
        let subject = &mut OnDevice::with_host(&kernel, mutant.host());
        let outcome = conformance::check(subject, edge_cases(method, options.seed)?);
        let name = format!("the mutant `{}`", mutant.name);
        if mutant.is_harmless() {
            coverage
                .merge(outcome.map_err(|error| error.within(&format!("{name} is harmless, yet")))?);
            harmless += 1;
        } else {
            details.push(format!("{}: {}", mutant.name, rejection(&name, outcome)?));
        }
    }
    let message =
        format!("{} wrong kernels rejected, {harmless} reorderings passed", details.len());
    Ok(Evidence { coverage: Some(coverage), details, ..Evidence::tested(message) })
}
