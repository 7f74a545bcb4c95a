//! Checking an f32 executor against the CPU executor in f64, one operation at a time.
//!
//! Whole trajectories cannot be compared, since a rounding can flip a ReLU and training then takes
//! another path. So each operation starts from what the executor really held, and its result must
//! lie within what WGSL guarantees for that operation.

use super::{Cpu, Curve, Executor, Finish, Layout, Op, Pass, Tensor, View};
use crate::conformance::{Coverage, compare};
use crate::error::{Result, ensure};
use crate::scalar::{Arithmetic, Wgsl, largest};
use rayon::prelude::*;

/// Elements that one thread compares at a time.
const PIECE: usize = 1 << 16;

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
    let mut twin = Twin { exact: Cpu::empty(layout, seeds), sizes: Cpu::empty(layout, seeds) };
    let mut coverage = Coverage::default();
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
            _ => twin.check(executor, layout, op, step),
        };
        let part = outcome.map_err(|error| error.within(&place()))?;
        coverage.add(part.element_steps, part.worst_share, place);
    }
    let (found, expected) = (executor.diverged()?, twin.exact.diverged()?);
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

/// The CPU executor in f64, which holds the tensors of one operation at a time.
struct Twin {
    exact: Cpu<f64>,
    /// In the place of each element of the output, the size that its radius grows with.
    sizes: Cpu<f64>,
}

/// An element may be `slope * size + floor` from the twin's.
#[derive(Clone, Copy)]
struct Radius {
    slope: f64,
    floor: f64,
}

impl Twin {
    fn check(
        &mut self,
        executor: &mut dyn Executor,
        layout: &Layout,
        op: &Op,
        step: u32,
    ) -> Result<Coverage> {
        let (mut inputs, out) = op.views();
        inputs.extend(out.filter(|_| matches!(op, Op::Average { .. })));
        inputs.dedup();
        let mut factors = vec![1.0_f64; self.exact.diverged()?.len()];
        self.exact.clear();
        self.sizes.clear();
        self.sizes.revive();
        for &view in &inputs {
            let held = executor.read(view.tensor)?;
            let keeps_signs = matches!(*op, Op::Route { values, .. } if values == view);
            let each = held.chunks(layout.whole(view.tensor).size()).zip(&mut factors);
            self.allocate(view);
            for (run, (held, factor)) in each.enumerate() {
                let targets = [self.exact.values(run, view), self.sizes.values(run, view)];
                *factor = factor.max(widen(&held[view.range()], targets, keeps_signs));
            }
        }
        // A whole tensor has nothing beside it.
        let partial = out.filter(|out| out.size() < layout.whole(out.tensor).size());
        let before = partial.map(|out| executor.read(out.tensor)).transpose()?;
        out.inspect(|&out| self.allocate(out));
        let alone = std::slice::from_ref(op);
        executor.run(alone, step..step + 1)?;
        self.exact.run(alone, step..step + 1)?;
        let Some(out) = out else { return Ok(Coverage::default()) };

        let (found, diverged) = (executor.read(out.tensor)?, self.exact.diverged()?);
        let (size, radius) = (found.len() / diverged.len().max(1), self.radius(op, out)?);
        let mut coverage = Coverage::default();
        for run in (0..diverged.len()).filter(|&run| diverged[run].is_none()) {
            let beside = (0..out.range().start).chain(out.range().end..size);
            let kept = before.as_ref().is_none_or(|before| {
                beside.map(|i| run * size + i).all(|i| found[i].to_bits() == before[i].to_bits())
            });
            ensure!(kept, Rejected, "run {run} was written beside the output");
            let found = &found[run * size..][out.range()];
            let (exact, sizes) = (self.exact.values(run, out), self.sizes.values(run, out));
            let share = worst_share(found, exact, sizes, radius(factors[run]), run)?;
            coverage.add(found.len() as u64, share, String::new);
        }
        Ok(coverage)
    }

    fn allocate(&mut self, view: View) {
        self.exact.allocate(view.tensor);
        self.sizes.allocate(view.tensor);
    }

    /// Fills `out` in `sizes`, which holds the sizes of the inputs. Returns the radius, given the
    /// largest of those in a run.
    fn radius(&mut self, op: &Op, out: View) -> Result<impl Fn(f64) -> Radius + use<>> {
        let runs = 0..self.exact.diverged()?.len();
        let (unsigned, extra) = without_signs(op.clone());
        if extra.is_some() {
            self.sizes.run(&[unsigned], 0..1)?;
        }
        for run in runs.filter(|_| extra.is_none()) {
            let input = match *op {
                Op::Average { input, .. } | Op::Slope { logits: input, .. } => {
                    self.sizes.values(run, input).to_vec()
                }
                _ => Vec::new(),
            };
            let each = self.sizes.values(run, out).iter_mut().zip(self.exact.values(run, out));
            for (i, (size, exact)) in each.enumerate() {
                *size = match op {
                    Op::Average { .. } => input[i] + 2.0 * *size,
                    // exp is within 3 + 2|y| ULP; then come one addition and a division, perhaps by
                    // reciprocal.
                    Op::Slope { .. } => {
                        Wgsl::gamma(3.0 + 2.0 * input[i].min(80.0) + 1.0 + 3.5) * exact.abs()
                    }
                    _ => exact.abs(),
                };
            }
        }
        let (n, own) = (op.depth() as f64, elementwise(op));
        Ok(move |factor| match extra {
            // A sum of n products and a bias rounds each term at most n + 1 times. With a scale it
            // has under 6n + 2 places to be flushed, each enlarged by at most the largest factor.
            Some(extra) => Radius::of(n + 1.0 + extra, (6.0 * n + 2.0) * factor),
            None => own,
        })
    }
}

/// Copies `held` and its sizes to f64, and returns the largest size.
fn widen(held: &[f32], [exact, sizes]: [&mut [f64]; 2], keeps_signs: bool) -> f64 {
    let pieces = (held.par_chunks(PIECE), exact.par_chunks_mut(PIECE), sizes.par_chunks_mut(PIECE));
    let largest = pieces.into_par_iter().map(|(held, exact, sizes)| {
        let mut most = 0;
        for ((&held, exact), size) in held.iter().zip(exact).zip(sizes) {
            (*exact, *size) = (held.into(), if keeps_signs { held } else { held.abs() }.into());
            most = held.abs().to_bits().max(most);
        }
        most
    });
    f32::from_bits(largest.max().unwrap_or(0)).into()
}

/// The largest distance from `found` to `exact`, as a share of its radius, which none exceeds.
fn worst_share(found: &[f32], exact: &[f64], sizes: &[f64], by: Radius, run: usize) -> Result<f64> {
    let piece = |piece: usize| {
        let mut worst = 0.0;
        for i in piece * PIECE..found.len().min((piece + 1) * PIECE) {
            let (found, exact, radius) = (found[i], exact[i], by.slope * sizes[i] + by.floor);
            let distance = (f64::from(found) - exact).abs();
            ensure!(
                distance <= radius && radius.is_finite(),
                Rejected,
                "element {i} of run {run} is {found:e}, outside [{:.8e}, {:.8e}]",
                exact - radius,
                exact + radius
            );
            if distance > worst * radius {
                worst = distance / radius;
            }
        }
        Ok(worst)
    };
    let pieces: Vec<_> = (0..found.len().div_ceil(PIECE)).into_par_iter().map(piece).collect();
    Ok(largest(pieces.into_iter().collect::<Result<Vec<_>>>()?))
}

impl Radius {
    /// For this many roundings of the size, and this many flushes.
    fn of(units: f64, flushes: f64) -> Self {
        Self { slope: Wgsl::gamma(units), floor: flushes * Wgsl::FLUSH }
    }

    fn absolute(floor: f64) -> Self {
        Self { slope: 0.0, floor }
    }
}

/// The radius of an operation that is no sum. Copies, labels and constant slopes are exact.
fn elementwise(op: &Op) -> Radius {
    match *op {
        Op::Rectify { .. } => Radius::of(2.0, 2.0),
        // The shift and the sum round, of which the root keeps half. inverseSqrt is within 2 ULP.
        Op::InverseRoot { .. } => Radius::of(3.0, 1.0),
        // WGSL allows 1e-5, or the error of sinh / cosh, which is less up to 10: 53 units. The
        // shader stops there, where 1 - tanh is under 5e-9.
        Op::Tanh { .. } => Radius::absolute(1e-5 + 5e-9),
        // The share takes a conversion and a division; a difference, a product and a sum follow.
        Op::Average { .. } => Radius::of(7.5, 5.0),
        // A byte less 127.5, over 127.5: in any order, terms of at most 2 and 1 pass a division,
        // perhaps by reciprocal, and a sum.
        Op::Pixels { .. } => Radius::absolute(3.0 * Wgsl::gamma(4.5)),
        // Terms of at most twice the bound and the bound pass two sums and two products.
        Op::Uniform { bound, .. } => Radius::absolute(3.0 * f64::from(bound) * Wgsl::gamma(4.0)),
        // Its size already counts the roundings, which depend on the logit.
        Op::Slope { curve: Curve::Softplus, .. } => Radius { slope: 1.0, floor: 2.0 * Wgsl::FLUSH },
        // log is within 2^-21 near 1, which the root can enlarge to 2^-10. The radius is at most
        // sqrt(48 ln 2) < 5.8; sin and cos are within 2^-11; and the angle, the logarithm, the
        // root and the products round fewer than 32 units in all. One more rounding adds the row.
        Op::Draw { spread, .. } => {
            let noise =
                f64::from(spread) * (1.0 / 1024.0 + 5.8 * (1.0 / 2048.0 + Wgsl::gamma(32.0)));
            Radius { slope: Wgsl::gamma(1.0), floor: noise + Wgsl::gamma(1.0) * noise }
        }
        Op::MaxPool { .. } => Radius::of(0.0, 1.0),
        _ => Radius::absolute(0.0),
    }
}

/// If `op` is a sum: the operation that sums the sizes of its terms when it is given the sizes of
/// its inputs, and the roundings that its scale adds, one to store it and one to apply it. ReLU and
/// its gate enlarge no error.
fn without_signs(mut op: Op) -> (Op, Option<f64>) {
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
        Op::Route { .. } => false,
        _ => return (op, None),
    };
    (op, Some(if scaled { 2.0 } else { 0.0 }))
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
        Op::Join { .. } => "a join of channels",
        Op::Watch { .. } => "the watch for overflow",
        Op::Update { .. } => "the optimizer's update",
    }
}
