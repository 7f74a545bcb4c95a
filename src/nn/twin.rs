//! Checking an f32 executor against the CPU executor in f64, one operation at a time.
//!
//! Whole trajectories cannot be compared, since a rounding can flip a ReLU and training then takes
//! another path. So each operation starts from what the executor really held, and its result must
//! lie within what WGSL guarantees for that operation.

use super::{Cpu, Curve, Executor, Finish, Layout, Op, Tensor, View};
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
    let (mut twin, mut coverage) = (Cpu::<f64>::new(layout, seeds), Coverage::default());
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
            _ => check_op(executor, &mut twin, op, step),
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
    op: &Op,
    step: u32,
) -> Result<Coverage> {
    let (inputs, out) = op.views();
    let tensors: Vec<_> = inputs.iter().chain(&out).map(|view| view.tensor).collect();
    let held = read_all(executor, &tensors)?;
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
        let radii = radii(twin, run, op, out);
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
fn radii(twin: &mut Cpu<f64>, run: usize, op: &Op, out: View) -> Vec<f64> {
    let mut sizes = |view: View| Vec::from_iter(twin.values(run, view).iter().map(|x| x.abs()));
    // A sum of n products and a bias rounds each term at most n + 1 times, and has 4n + 2 places to
    // be flushed, each enlarged by at most the largest factor. ReLU and its gate add no error.
    let sum = |magnitudes: Vec<f64>, n: usize, factor: f64| {
        let flushes = (4 * n + 2) as f64 * Wgsl::FLUSH * factor.max(1.0);
        magnitudes.into_iter().map(|size| Wgsl::gamma(n as f64 + 1.0) * size + flushes).collect()
    };
    match *op {
        Op::Product { left, right, finish, .. } => {
            let (a, b) = (sizes(left), sizes(right));
            let factor = largest(a.iter().chain(&b).copied());
            let mut magnitudes = vec![0.0; out.size()];
            let biased = finish.operand().filter(|_| !matches!(finish, Finish::Gate(_)));
            let (finish, bias) =
                biased.map_or((Finish::Plain, vec![]), |v| (Finish::Bias(v), sizes(v)));
            super::primitives::product([(left, &a), (right, &b)], finish, &bias, &mut magnitudes);
            sum(magnitudes, left.columns, factor)
        }
        Op::ColumnSums { input, .. } => {
            let mut magnitudes = vec![0.0; out.size()];
            super::primitives::column_sums(&sizes(input), &mut magnitudes);
            sum(magnitudes, input.rows, 1.0)
        }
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
        Op::Slope { .. } | Op::Copy { .. } | Op::Watch { .. } | Op::Update { .. } => {
            vec![0.0; out.size()]
        }
    }
}

fn name(op: &Op) -> &'static str {
    match op {
        Op::Draw { .. } => "noise",
        Op::Product { .. } => "a matrix product",
        Op::ColumnSums { .. } => "column sums",
        Op::Slope { .. } => "the loss's slope",
        Op::Copy { .. } => "a copy",
        Op::Watch { .. } => "the watch for overflow",
        Op::Update { .. } => "the optimizer's update",
    }
}
