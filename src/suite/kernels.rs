//! The `kernels` group: every rule's kernel on the device, element by element.

use super::check::{Check, Evidence, Group};
use super::options::Options;
use super::property::rejection;
use super::stream::Stream;
use crate::conformance::mutants::{MUTANTS, Mutant};
use crate::conformance::{self, Accuracy, Case, Checker, Coverage, OnDevice, Resident, Tally};
use crate::conformance::{edge_cases, limit_cases};
use crate::error::{Result, ensure};
use crate::gpu::{Gpu, Kernel};
use crate::program::Method;
use crate::rules::METHODS;
use crate::scalar::largest;
use std::time::Duration;

/// A device that takes this long over one batch has hung. Lavapipe needs under a second.
pub(super) const TIMEOUT: Duration = Duration::from_secs(120);

type Body = fn(&Options, &Gpu, &'static Method) -> Result<Evidence>;

pub(super) fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::on_adapter(Group::Kernels, "root-of-zero", |_, gpu| {
            let coverage = Some(conformance::check_root_of_zero(&gpu.with_timeout(TIMEOUT))?);
            Ok(Evidence { coverage, ..Evidence::tested("sqrt(0) is 0 here, as the bounds assume") })
        }),
        Check::on_adapter(Group::Kernels, "arithmetic", |_, gpu| {
            arithmetic(&gpu.with_timeout(TIMEOUT))
        }),
    ];
    for method in METHODS {
        let row = |name: &str, body: Body| {
            let name = format!("{}/{name}", method.label());
            Check::on_adapter(Group::Kernels, &name, move |options, gpu| {
                body(options, &gpu.with_timeout(TIMEOUT), method)
            })
        };
        let mut rows = [row("edges", edges), row("stream", stream), row("limits", limits)];
        rows.iter_mut().for_each(|row| row.kernel = Some(method));
        rows[1].is_stream = true;
        // Printed kernels share their indexing, so one of them stands for all in the short form.
        rows[2].is_thorough_only = method.shader.is_none() && !std::ptr::eq(method, &METHODS[0]);
        checks.extend(rows);
        if mutants_of(method).next().is_some() {
            checks.push(row("mutants", mutants));
        }
    }
    checks
}

fn arithmetic(gpu: &Gpu) -> Result<Evidence> {
    let accuracy = Accuracy::measure(gpu)?;
    accuracy.conforms()?;
    // The loosest entry of the table is 2^-11, for results of up to 1.
    for wrong in Accuracy::measure_times(gpu, 1.002)?.operations {
        ensure!(wrong.worst_share > 1.0, Rejected, "`{}` passes when 0.2% off", wrong.name);
    }
    let worst_share = largest(accuracy.operations.iter().map(|operation| operation.worst_share));
    let [fuses, _, flushes, ..] = accuracy.habits();
    let details = accuracy.operations.iter().map(ToString::to_string);
    Ok(Evidence {
        coverage: Some(Coverage {
            element_steps: Accuracy::RESULTS,
            worst_share,
            ..Coverage::default()
        }),
        details: details.chain([accuracy.habits().join(", ")]).collect(),
        ..Evidence::tested(format!("within WGSL's accuracy table; {fuses}, {flushes}"))
    })
}

/// What `tally` shows of `what`, or of the one case that took its place.
pub(super) fn evidence(what: &str, options: &Options, tally: &Tally) -> Evidence {
    let what = if options.case.is_some() { "one case" } else { what };
    let coverage = tally.coverage.clone();
    match &tally.failure {
        Some((case, error)) => {
            Evidence { case: Some(case.clone()), coverage: Some(coverage), ..Evidence::of(error) }
        }
        None => Evidence::covering(what, coverage),
    }
}

fn on_host(what: &str, options: &Options, kernel: &Kernel, cases: Vec<Case>) -> Evidence {
    let cases = options.case.clone().map_or(cases, |case| vec![case]);
    evidence(what, options, &Tally::on_host(&mut OnDevice::new(kernel), cases))
}

fn edges(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    let cases = edge_cases(method, options.seed)?;
    Ok(on_host("momenta, step counts, lengths", options, &Kernel::new(gpu, method)?, cases))
}

fn stream(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    Ok(Stream::run(options, gpu, method)?.evidence(options))
}

fn limits(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    let cases = limit_cases(method, options.seed, gpu.limits(), options.thorough)?;
    Ok(on_host("dispatch and binding limits", options, &Kernel::new(gpu, method)?, cases))
}

fn mutants_of(method: &Method) -> impl Iterator<Item = &'static Mutant> {
    MUTANTS.iter().filter(|mutant| mutant.rule == method.name)
}

/// The coverage is that of the harmless rewrites, which show that these cases can be passed.
fn mutants(options: &Options, gpu: &Gpu, method: &'static Method) -> Result<Evidence> {
    let (mut coverage, mut details, mut harmless) = (Coverage::default(), Vec::new(), 0);
    let resident = match options.checker {
        Some(Checker::Host) => None,
        _ => Resident::new(gpu, method, None)?,
    };
    let cases = edge_cases(method, options.seed)?;
    for mutant in mutants_of(method) {
        let (kernel, host) =
            (Kernel::from_source(gpu, method, &mutant.wgsl(method)?)?, mutant.host());
        let by_host = conformance::check(&mut OnDevice::with_host(&kernel, host), cases.clone());
        let name = format!("the mutant `{}`", mutant.name);
        if mutant.is_harmless() {
            let by_device = resident
                .as_ref()
                .map(|resident| resident.run(&kernel, host, cases.clone()).passed());
            for outcome in std::iter::once(by_host).chain(by_device) {
                coverage.merge(
                    outcome.map_err(|error| error.within(&format!("{name} is harmless, yet")))?,
                );
            }
            harmless += 1;
        } else {
            details.push(format!("{}: {}", mutant.name, rejection(&name, by_host)?));
            if let Some(resident) = &resident {
                let by_device = resident.run_alone(&kernel, host, cases.clone()).passed();
                rejection(&format!("{name} on the device"), by_device)?;
            }
        }
    }
    let by = if resident.is_some() { "both checkers" } else { "the host" };
    let message =
        format!("{} wrong kernels rejected by {by}, {harmless} reorderings passed", details.len());
    Ok(Evidence { coverage: Some(coverage), details, ..Evidence::tested(message) })
}
