//! One check from end to end.

use super::bench::Bench;
use super::cases::{LAST_STEP, Plan};
use super::device::Runner;
use super::diagnosis::Inquiry;
use super::finding::{Evidence, Finding};
use super::formula::{Formula, Moment};
use super::interpret::Interpreter;
use super::meanings::Meanings;
use super::memory::{Memory, Overrides};
use super::proof::prove;
use super::reading::{Reading, forming, live_buffers};
use crate::error::{Error, Result, ensure};
use crate::gpu::{Device, Gpu, INSTALL_LAVAPIPE, Kind};
use crate::rules::Spec;
use crate::trace::{Declared, REQUIRED_RESOLUTION, Verdict};
use crate::wgsl::Outline;
use std::time::Duration;

/// The most invocations in a workgroup, on any device.
const LARGEST_WORKGROUP: u64 = 1024;
const USUAL: Moment = Moment { step: 1, len: 1024, grid: [1, 1] };
/// At every step, a step size this far off must fail. WGSL's `pow` leaves the first steps this loose
/// only for a decay within 1e-5 of 1.
const LOOSEST_RESOLUTION: f64 = 0.05;

/// What a check needs to know beside the shader and the optimizer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The entry point, if there are several.
    pub entry: Option<String>,
    /// Names in the shader, each with its meaning.
    pub binds: Vec<(String, String)>,
    /// The only length, for a shader that has it built in.
    pub elements: Option<usize>,
    /// The workgroups that the host dispatches, as a formula over `len`. Without it, there is an
    /// invocation for each element of an array.
    pub workgroups: Option<String>,
    /// The key of the generated values.
    pub seed: u64,
    /// How long one dispatch may take. After that the device is given up, and the check is inconclusive.
    pub timeout: Duration,
}

impl Default for Request {
    fn default() -> Self {
        let timeout = Duration::from_secs(20);
        Self { entry: None, binds: Vec::new(), elements: None, workgroups: None, seed: 0, timeout }
    }
}

impl Request {
    /// This request, for the entry point `name`.
    #[must_use]
    pub fn entry(mut self, name: &str) -> Self {
        self.entry = Some(name.into());
        self
    }

    /// This request, with a meaning for a buffer (`params`, `grads`, `m`), or for a field or an
    /// override (`len`, or arithmetic over the optimizer's keys and `t`).
    #[must_use]
    pub fn bind(mut self, name: &str, meaning: &str) -> Self {
        self.binds.push((name.into(), meaning.into()));
        self
    }
}

/// Checks that the WGSL in `source` is the optimizer `declared`. Without a device, only a proof
/// can make it pass.
///
/// # Errors
/// [`Error::Input`] with naga's diagnostic if it does not compile; and if the entry point or a
/// meaning is missing or wrong, with the names that were found. [`Error::Undecided`] if its buffers
/// have types that cannot be filled.
///
/// ```
/// use unspiral::kernel::{Evidence, Request, check};
///
/// let source = "
///     struct Settings { count: u32, lr: f32 }
///     @group(0) @binding(0) var<storage, read_write> weights: array<f32>;
///     @group(0) @binding(1) var<storage, read> grads: array<f32>;
///     @group(1) @binding(0) var<uniform> settings: Settings;
///
///     @compute @workgroup_size(64)
///     fn main(@builtin(global_invocation_id) id: vec3<u32>) {
///         if id.x < settings.count { weights[id.x] -= settings.lr * grads[id.x]; }
///     }";
/// let request = Request::default().bind("weights", "params").bind("count", "len");
/// let sgd = "sgd:lr=0.1".parse()?;
/// assert_eq!(check(source, &sgd, &request, None)?.require_pass()?.evidence, [Evidence::Proof]);
///
/// let wrong = source.replace("id.x <", "id.x <=");
/// assert_eq!(check(&wrong, &sgd, &request, None)?.diagnosis, Some("out-of-bounds-write"));
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn check(
    source: &str,
    declared: &Declared,
    request: &Request,
    gpu: Option<&Gpu>,
) -> Result<Finding> {
    let outline = &Outline::read(source, request.entry.as_deref())?;
    let (spec, readings) = (declared.spec(), Reading::all(declared.models()));
    ensure!(
        !readings.is_empty(),
        Input,
        "the variants of `{declared}` are for traces; leave them out"
    );
    let is_live = live_buffers(&readings[0].model);
    let rebind = |spec: &Spec| Meanings::resolve(outline, spec, &request.binds, &is_live);
    let meanings = &rebind(spec)?;
    let overrides = Memory::overrides(meanings, USUAL)?;
    let size = workgroup_size(outline, &overrides)?;
    let mut runner = gpu.map(|gpu| Runner::new(gpu.with_timeout(request.timeout), source, outline));
    // A shader that this device cannot run may still be proved, or refuted.
    let refusal = runner.as_mut().and_then(|runner| runner.pipeline(&overrides).err());
    let workgroups = request
        .workgroups
        .as_deref()
        .map(|text| Formula::parse(text, spec).map_err(|error| error.within("--workgroups")));
    let group = size.iter().product::<u32>() as usize;
    let mut bench = Bench {
        outline,
        plan: Plan::new(
            outline,
            meanings,
            group,
            request.elements,
            workgroups.transpose()?,
            request.seed,
        )?,
        runner: runner.filter(|_| refusal.is_none()),
        is_live: is_live.clone(),
        forming: forming(outline),
        readings,
        coverage: Default::default(),
        unfollowed: None,
        work: 0,
    };
    let ran = bench.limit_steps(meanings).and_then(|()| bench.run(meanings));

    let coverage = &bench.coverage;
    let mut finding = Finding {
        verdict: Verdict::Inconclusive,
        optimizer: declared.to_string(),
        entry: outline.entry_name().into(),
        evidence: Vec::new(),
        device: gpu.map_or_else(Device::cpu, |gpu| gpu.description().clone()),
        first_step: None,
        len: None,
        buffer: None,
        index: None,
        value: None,
        allowed: None,
        diagnosis: None,
        explanation: String::new(),
        element_steps: coverage.element_steps,
        longest: coverage.longest,
        worst_share: coverage.worst_share,
        resolution: coverage
            .resolutions
            .iter()
            .copied()
            .reduce(f64::min)
            .filter(|share| share.is_finite()),
    };
    match ran {
        Ok(None) => {
            let proof = prove(outline, meanings, &bench.plan, size, &bench.readings[0], &is_live);
            conclude(&mut finding, &bench, proof, refusal);
            finding.explanation += &remarks(&bench, meanings).concat();
        }
        Ok(Some(failure)) => {
            let mut inquiry =
                Inquiry { bench: &mut bench, declared, failure: &failure, samples: Vec::new() };
            // The failure stands even if the further cases cannot be run.
            let explanation = inquiry.explain(meanings, &rebind).ok().flatten();
            finding.fail(&failure, &spec.method().buffers(), explanation);
            if matches!(finding.diagnosis, Some("out-of-bounds-write" | "tail-skipped")) {
                finding.explanation += &length_hint(&bench, meanings);
            }
        }
        Err(error @ (Error::Undecided(_) | Error::Device(_))) => {
            finding.explanation =
                format!("`{}` could not be run to the end: {error}.", finding.entry);
        }
        Err(other) => return Err(other),
    }
    Ok(finding)
}

fn workgroup_size(outline: &Outline, overrides: &Overrides) -> Result<[u32; 3]> {
    let memory = Memory { words: Vec::new(), overrides: overrides.clone() };
    let size = Interpreter::new(outline, memory, USUAL)?.workgroup_size();
    let invocations = size.iter().fold(1_u64, |product, &side| product.saturating_mul(side.into()));
    ensure!(
        (1..=LARGEST_WORKGROUP).contains(&invocations),
        Input,
        "its workgroup has {invocations} invocations; give it from 1 to {LARGEST_WORKGROUP}"
    );
    Ok(size)
}

/// The verdict on a shader that no case has failed.
fn conclude(finding: &mut Finding, bench: &Bench, proof: Result<()>, refusal: Option<Error>) {
    let coverage = &bench.coverage;
    let (resolution, device) = (finding.resolution.unwrap_or(f64::INFINITY), &finding.device);
    let is_sharp = resolution <= REQUIRED_RESOLUTION
        && coverage.resolutions.iter().all(|&share| share <= LOOSEST_RESOLUTION);
    let unfollowed = bench
        .unfollowed
        .as_ref()
        .filter(|_| bench.outline.usage.has_loop && device.kind == Kind::Software);
    let tested = match (device.kind, unfollowed, refusal) {
        (.., Some(why)) => Err(format!("Not tested on {device}, as {why}")),
        (Kind::Cpu, ..) => Err(format!(
            "Not tested on a device, as it had no adapter. If there is none, {INSTALL_LAVAPIPE}."
        )),
        (_, Some(why), _) => Err(format!(
            "Nothing was wrong on {device}, but a software adapter may cut an endless loop short, and its loops could not be followed: {why}."
        )),
        _ if !is_sharp => Err(format!(
            "Nothing was wrong on {device}, but under these keys the bounds are too wide to show a wrong step size."
        )),
        _ => Ok(format!(
            "Tested on {device}: {} element-steps, at lengths up to {} and steps up to {}. The worst error is {:.2} of its \
             bound, and a step size off by {:.0e} of itself would have failed.",
            coverage.element_steps,
            coverage.longest,
            coverage.last_step,
            coverage.worst_share,
            // One digit, rounded so that the sentence stays true.
            1.5 * resolution
        )),
    };
    let proved = proof
        .map(|()| {
            format!(
                "Proved over the reals, for all values, steps up to 2^30 and {}.",
                match bench.plan.fixed {
                    Some(len) => format!("the length {len}"),
                    None if bench.plan.folds() => "every length that a buffer can have".into(),
                    None => "every length that one row of workgroups covers".into(),
                }
            )
        })
        .map_err(|why| format!("Not proved: {why}."));
    finding.evidence.extend(proved.is_ok().then_some(Evidence::Proof));
    finding.evidence.extend(tested.is_ok().then_some(Evidence::Device));
    let verb = if finding.evidence.is_empty() { "may be" } else { "is" };
    if !finding.evidence.is_empty() {
        finding.verdict = Verdict::Pass;
    }
    let [proved, tested] = [proved, tested].map(|line| line.unwrap_or_else(|line| line));
    finding.explanation =
        format!("`{}` {verb} `{}`.\n{proved}\n{tested}", finding.entry, finding.optimizer);
}

/// What a pass does not cover, and what it took the shader to mean.
fn remarks(bench: &Bench, meanings: &Meanings) -> Vec<String> {
    let (plan, convention) = (&bench.plan, &bench.readings[0].convention);
    let (width, unbounded) = (meanings.width(), bench.coverage.unbounded);
    let remarks = [
        (
            convention.factor != "1",
            format!(
                "Its buffer is the rule's times {}, which changes no parameter.",
                convention.factor
            ),
        ),
        (
            convention.is_conjugate,
            "Its buffer is the conjugate of the rule's, which changes no parameter.".into(),
        ),
        (
            width > 1,
            format!(
                "Its arrays hold {width} elements in each vector; the spare lanes of the last may be written."
            ),
        ),
        (plan.skips_lengths(), "Only lengths at which its counts are whole were run.".into()),
        (
            plan.last_step < LAST_STEP,
            format!("Its loops grow with the step, so no step after {} was run.", plan.last_step),
        ),
        (
            unbounded > 0,
            format!(
                "{unbounded} updates were left out, as the rule may divide by zero there; give eps a positive value."
            ),
        ),
    ];
    remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| format!("\n{text}")).collect()
}

fn length_hint(bench: &Bench, meanings: &Meanings) -> String {
    match meanings.width() {
        _ if !bench.plan.is_told_the_length() && bench.plan.fixed.is_none() => {
            "\nIt is never told the length. If it is written for one length, give that as --elements N.".into()
        }
        1 => String::new(),
        width => format!("\n`len` counts numbers. If the shader's count is of vectors, bind it to `ceil(len/{width})`."),
    }
}
