//! The backward pass against central differences of the loss, in f64.

use crate::error::{Result, ensure};
use crate::gan::{Config, Loss, Plan};
use crate::nn::{Cpu, Executor, Finish, Op};
use crate::scalar::largest;
use crate::suite::check::{Evidence, Options};
use crate::suite::property::mostly_rejected;
use rayon::prelude::*;

/// The step from which the batch is drawn. Training up to it makes the biases non-zero.
const STEP: u32 = 20;
/// Half-widths of the difference. A narrower one is tried when a kink lies inside the wider.
const WIDTHS: [f64; 3] = [1e-5, 1e-6, 1e-7];

/// One forward pass.
struct Pass {
    logits: Vec<f64>,
    /// Which side of its kink each ReLU and each hinge is on.
    sides: Vec<bool>,
}

fn forward(cpu: &mut Cpu<f64>, plan: &Plan, ops: &[Op]) -> Result<Pass> {
    cpu.run(ops, STEP..STEP + 1)?;
    let logits = cpu.values(0, plan.logits).to_vec();
    let mut sides: Vec<_> = logits.iter().map(|logit| logit.abs() > 1.0).collect();
    for op in ops {
        if let Op::Product { out, finish: Finish::BiasRelu(..), .. } = *op {
            sides.extend(cpu.values(0, out).iter().map(|&value| value > 0.0));
        }
    }
    Ok(Pass { logits, sides })
}

pub(super) fn finite_differences(options: &Options) -> Result<Evidence> {
    let mut verdicts = Vec::new();
    for loss in Loss::ALL {
        let plan = Plan::new(&Config { loss, ..Config::default() })?;
        let mut cpu = Cpu::<f64>::new(&plan.layout, &[options.seed]);
        plan.load_data(&mut cpu, 1)?;
        cpu.run(&plan.initialise, 0..1)?;
        cpu.run(&plan.step, 1..STEP)?;
        for player in 0..2 {
            verdicts.extend(check_player(&mut cpu, &plan, loss, player)?);
        }
    }
    let (all, checked) = (verdicts.len(), verdicts.iter().flatten().count());
    let skipped = all - checked;
    ensure!(20 * skipped < all, Undecided, "{skipped} of {all} parameters lie on a kink");
    mostly_rejected("a gradient 0.1% off", verdicts.into_iter().flatten())?;
    Ok(Evidence::tested(format!(
        "{checked} derivatives of 3 losses match finite differences; {skipped} skipped at a kink"
    )))
}

/// For each parameter, whether a gradient 0.1% off would have failed; `None` on a kink.
fn check_player(
    cpu: &mut Cpu<f64>,
    plan: &Plan,
    loss: Loss,
    player: usize,
) -> Result<Vec<Option<bool>>> {
    let (network, mut ops) = (&plan.networks[player], plan.forward(0));
    forward(cpu, plan, &ops)?;
    cpu.run(&plan.backward(player), STEP..STEP + 1)?;
    // A logit comes from 8 layers of at most 33 roundings, each of about the largest activation.
    let views = ops.iter().filter_map(|op| op.views().1);
    let size = largest(views.map(|view| largest(cpu.values(0, view).iter().map(|x| x.abs()))));
    let rounding = 8.0 * 33.0 * f64::EPSILON * (1.0 + size);
    ops.retain(|op| !matches!(op, Op::Draw { .. }));

    let grads = cpu.values(0, network.grads).to_vec();
    let check = |cpu: &mut Cpu<f64>, (i, &gradient): (usize, &f64)| {
        let centre = cpu.values(0, network.params)[i];
        for width in WIDTHS {
            let [above, below] = [width, -width].map(|offset| {
                cpu.values(0, network.params)[i] = centre + offset;
                forward(cpu, plan, &ops)
            });
            cpu.values(0, network.params)[i] = centre;
            let (above, below) = (above?, below?);
            if above.sides != below.sides {
                continue;
            }
            let value = |pass: &Pass| {
                let (real, generated) = pass.logits.split_at(pass.logits.len() / 2);
                loss.values(real, generated)[player]
            };
            let difference = (value(&above) - value(&below)) / (2.0 * width);
            // Between kinks each logit is affine in one parameter, and softplus has a third
            // derivative below 0.1. A loss has two terms, and the difference errs by h^2 f''' / 6.
            let moved = above.logits.iter().zip(&below.logits).map(|(a, b)| (a - b).abs());
            let slope = largest(moved) / (2.0 * width);
            let allowed = width * width * 0.2 * slope.powi(3) / 6.0 + rounding / width;
            ensure!(
                (gradient - difference).abs() <= allowed,
                Rejected,
                "{loss} loss, player {player}, parameter {i}: the gradient is {gradient:e}, but the difference is {difference:e} ± {allowed:.1e}"
            );
            return Ok(Some((1.001 * gradient - difference).abs() > allowed));
        }
        Ok(None)
    };
    grads.par_iter().enumerate().with_min_len(128).map_init(|| cpu.clone(), check).collect()
}
