//! Checking an f32 executor against the CPU executor in f64, one operation at a time.
//!
//! Whole trajectories cannot be compared, since a rounding can flip a ReLU and training then takes
//! another path. So each operation starts from what the executor really held, and its result must
//! lie within what WGSL guarantees for that operation.

use super::{Cpu, Curve, Executor, Finish, Layout, Op, Pass, Tensor, View};
use crate::conformance::{Coverage, compare};
use crate::error::{Result, ensure};
use crate::scalar::{Arithmetic, Wgsl, largest};

/// Runs `ops` for `step` on `executor`, whose runs have `seeds`, and checks every value written.
///
/// # Errors
/// [`Error::Rejected`](crate::Error::Rejected) for a value outside its bound, a write beside the
/// output, or a run that only one side takes to have diverged.
pub fn check_against_twin(
    executor: &mut dyn Executor,
    layout: &Layout,
    seeds: &[u64],
    ops: &[Op],
    step: u32,
) -> Result<Coverage> {
    let (mut twin, mut coverage) = (Cpu::<f64>::empty(layout, seeds), Coverage::default());
    for (position, op) in ops.iter().enumerate() {
        let place = || format!("operation {position} of step {step} ({})", name(op));
        let outcome = match op {
            Op::Update { spec, buffers, .. } => {
                let before = read_all(executor, buffers)?;
                executor.run(std::slice::from_ref(op), step..step + 1)?;
                let after = read_all(executor, buffers)?;
                let [before, after] =
                    [&before, &after].map(|all| all.iter().map(Vec::as_slice).collect::<Vec<_>>());
                compare(spec.method(), &op.coefficients(step), &before, &after, 0)
            }
            _ => check_op(executor, &mut twin, layout, op, step),
        };
        let part = outcome.map_err(|error| error.within(&place()))?;
        coverage.add(part.element_steps, part.worst_share, place);
    }
    let (found, expected) = (executor.diverged()?, twin.diverged()?);
    ensure!(
        found == expected,
        Rejected,
        "runs diverged at {found:?}, but at {expected:?} on the CPU"
    );
    Ok(coverage)
}

fn read_all(executor: &mut dyn Executor, tensors: &[Tensor]) -> Result<Vec<Vec<f32>>> {
    tensors.iter().map(|&tensor| executor.read(tensor)).collect()
}

fn check_op(
    executor: &mut dyn Executor,
    twin: &mut Cpu<f64>,
    layout: &Layout,
    op: &Op,
    step: u32,
) -> Result<Coverage> {
    let (inputs, out) = op.views();
    let tensors: Vec<_> = inputs.iter().chain(&out).map(|view| view.tensor).collect();
    let held = read_all(executor, &tensors)?;
    twin.clear();
    for (&tensor, values) in tensors.iter().zip(&held) {
        twin.write(tensor, values)?;
    }
    let alone = std::slice::from_ref(op);
    executor.run(alone, step..step + 1)?;
    twin.run(alone, step..step + 1)?;
    let (Some(out), Some(before)) = (out, held.last()) else { return Ok(Coverage::default()) };

    let (found, diverged) = (executor.read(out.tensor)?, twin.diverged()?);
    let size = found.len() / diverged.len().max(1);
    let mut coverage = Coverage::default();
    for run in (0..diverged.len()).filter(|&run| diverged[run].is_none()) {
        let (found, before) = (&found[run * size..][..size], &before[run * size..][..size]);
        let mut beside = (0..out.range().start).chain(out.range().end..size);
        let kept = beside.all(|i| found[i].to_bits() == before[i].to_bits());
        ensure!(kept, Rejected, "run {run} was written beside the output");
        let radii = radii(twin, run, layout, op, (out, &before[out.range()]))?;
        let each = found[out.range()].iter().zip(&*twin.values(run, out)).zip(radii);
        for (i, ((&found, &exact), radius)) in each.enumerate() {
            let distance = (f64::from(found) - exact).abs();
            ensure!(
                distance <= radius && radius.is_finite(),
                Rejected,
                "element {i} of run {run} is {found:e}, outside [{:.8e}, {:.8e}]",
                exact - radius,
                exact + radius
            );
            coverage.add(1, if distance == 0.0 { 0.0 } else { distance / radius }, String::new);
        }
    }
    Ok(coverage)
}

/// How far each element of `out` may be from the twin's, which has just computed it.
fn radii(
    twin: &mut Cpu<f64>,
    run: usize,
    layout: &Layout,
    op: &Op,
    (out, before): (View, &[f32]),
) -> Result<Vec<f64>> {
    let mut sizes = |view: View| Vec::from_iter(twin.values(run, view).iter().map(|x| x.abs()));
    let relative = |sizes: Vec<f64>, units: f64, flushes: f64| {
        sizes.into_iter().map(|size| Wgsl::gamma(units) * size + flushes * Wgsl::FLUSH).collect()
    };
    Ok(match *op {
        Op::Product { .. }
        | Op::Convolve { .. }
        | Op::Pool { .. }
        | Op::Spread { .. }
        | Op::Route { .. }
        | Op::ColumnSums { .. }
        | Op::Blend { .. } => {
            let (op, extra) = without_signs(op.clone());
            let (mut positive, mut factor) = (Cpu::<f64>::empty(layout, &[0]), 1.0_f64);
            let inputs = op.views().0;
            for view in inputs.iter().chain([&out]) {
                positive.write(view.tensor, &[])?;
            }
            for view in inputs {
                let values = positive.values(0, view);
                values.copy_from_slice(twin.values(run, view));
                if !matches!(op, Op::Route { values, .. } if values == view) {
                    values.iter_mut().for_each(|x| *x = x.abs());
                }
                factor = factor.max(largest(values.iter().copied()));
            }
            positive.run(std::slice::from_ref(&op), 0..1)?;
            // A sum of n products and a bias rounds each term at most n + 1 times. With a scale it
            // has under 6n + 2 places to be flushed, each enlarged by at most the largest factor.
            let n = op.depth() as f64;
            relative(positive.values(0, out).to_vec(), n + 1.0 + extra, (6.0 * n + 2.0) * factor)
        }
        Op::Rectify { .. } => relative(sizes(out), 2.0, 2.0),
        // The shift and the sum round, of which the root keeps half. inverseSqrt is within 2 ULP.
        Op::InverseRoot { .. } => relative(sizes(out), 3.0, 1.0),
        // WGSL allows 1e-5, or the error of sinh / cosh, which is less up to 10: 53 units. The
        // shader stops there, where 1 - tanh is under 5e-9.
        Op::Tanh { .. } => vec![1e-5 + 5e-9; out.size()],
        // The share takes a conversion and a division; a difference, a product and a sum follow.
        Op::Average { input, .. } => {
            let each = sizes(input).into_iter().zip(before);
            relative(each.map(|(new, old)| new + 2.0 * f64::from(old.abs())).collect(), 7.5, 5.0)
        }
        // A byte less 127.5, over 127.5: in any order, terms of at most 2 and 1 pass a division,
        // perhaps by reciprocal, and a sum.
        Op::Pixels { .. } => vec![3.0 * Wgsl::gamma(4.5); out.size()],
        // Terms of at most twice the bound and the bound pass two sums and two products.
        Op::Uniform { bound, .. } => vec![3.0 * f64::from(bound) * Wgsl::gamma(4.0); out.size()],
        // exp is within 3 + 2|y| ULP; then come one addition and a division, perhaps by reciprocal.
        Op::Slope { logits, curve: Curve::Softplus, .. } => {
            let units = sizes(logits).into_iter().map(|y| 3.0 + 2.0 * y.min(80.0) + 1.0 + 3.5);
            units
                .zip(sizes(out))
                .map(|(units, size)| Wgsl::gamma(units) * size + 2.0 * Wgsl::FLUSH)
                .collect()
        }
        // log is within 2^-21 near 1, which the root can enlarge to 2^-10. The radius is at most
        // sqrt(48 ln 2) < 5.8; sin and cos are within 2^-11; and the angle, the logarithm, the
        // root and the products round fewer than 32 units in all. One more rounding adds the row.
        Op::Draw { spread, .. } => {
            let noise =
                f64::from(spread) * (1.0 / 1024.0 + 5.8 * (1.0 / 2048.0 + Wgsl::gamma(32.0)));
            sizes(out).into_iter().map(|size| noise + Wgsl::gamma(1.0) * (size + noise)).collect()
        }
        Op::MaxPool { .. } => vec![Wgsl::FLUSH; out.size()],
        Op::Labels { .. }
        | Op::Slope { .. }
        | Op::Copy { .. }
        | Op::Watch { .. }
        | Op::Update { .. } => vec![0.0; out.size()],
    })
}

/// The operation that sums the sizes of the terms of `op` when it is given the sizes of its inputs,
/// and the roundings that its scale adds: one to store it and one to apply it. ReLU and its gate
/// enlarge no error.
fn without_signs(mut op: Op) -> (Op, f64) {
    let scaled = match &mut op {
        Op::Product { finish, .. } | Op::Convolve { finish, .. } => {
            let leak;
            (*finish, leak) = match *finish {
                Finish::BiasRelu(bias, leak) => (Finish::Bias(bias), leak),
                Finish::Gate(_, leak) => (Finish::Plain, leak),
                linear => (linear, 0.0),
            };
            leak != 0.0
        }
        Op::Pool { scale, .. } | Op::Spread { scale, .. } | Op::ColumnSums { scale, .. } => {
            *scale = scale.abs();
            *scale != 1.0
        }
        Op::Blend { terms, .. } => {
            terms.iter_mut().for_each(|term| term.scale = term.scale.abs());
            true
        }
        _ => false,
    };
    (op, if scaled { 2.0 } else { 0.0 })
}

fn name(op: &Op) -> &'static str {
    match op {
        Op::Draw { .. } | Op::Uniform { .. } => "noise",
        Op::Pixels { .. } => "a batch of images",
        Op::Labels { .. } => "a batch of labels",
        Op::Product { .. } => "a matrix product",
        Op::Convolve { pass: Pass::Forward, .. } => "a convolution",
        Op::Convolve { pass: Pass::Transposed, .. } => "a transposed convolution",
        Op::Convolve { pass: Pass::Weights, .. } => "the gradient of a convolution's weights",
        Op::Pool { .. } | Op::MaxPool { .. } => "pooling",
        Op::Spread { .. } | Op::Route { .. } => "the transpose of pooling",
        Op::ColumnSums { .. } => "column sums",
        Op::Blend { .. } => "a sum of elementwise products",
        Op::Rectify { .. } => "a ReLU",
        Op::Tanh { .. } => "tanh",
        Op::InverseRoot { .. } => "an inverse root",
        Op::Average { .. } => "the running average",
        Op::Slope { .. } => "the loss's slope",
        Op::Copy { .. } => "a copy",
        Op::Watch { .. } => "the watch for overflow",
        Op::Update { .. } => "the optimizer's update",
    }
}
