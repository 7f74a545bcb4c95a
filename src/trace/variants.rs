//! Named departures from a rule: what a failed check diagnoses, and what a user may declare.

use super::model::Model;
use super::rewrites::*;

/// When a variant is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Before any key is fitted, and also when identifying.
    Shape,
    /// Before any key is fitted. It is the same as another rule or other keys, so identifying a
    /// trace has no need of it.
    Alias,
    /// After the keys, since one wrong key is the plainer explanation.
    Late,
    /// It happens at one step, which a check finds and a spelling cannot name.
    Event,
}

/// A named departure from a rule.
#[derive(Debug)]
pub struct Variant {
    /// Its name, as in `variant=NAME`.
    pub name: &'static str,
    /// What the optimizer does.
    pub meaning: &'static str,
    /// What to change.
    pub fix: &'static str,
    pub(crate) stage: Stage,
    /// Its forms for a model and the step at which it may happen; none if it does not apply.
    pub(crate) forms: fn(&Model, u64) -> Option<Vec<Model>>,
}

impl Variant {
    /// Whether a spelling may name it.
    pub fn is_declarable(&self) -> bool {
        self.stage != Stage::Event
    }
}

use Stage::{Alias, Event, Late, Shape};

const fn row(
    name: &'static str,
    stage: Stage,
    forms: fn(&Model, u64) -> Option<Vec<Model>>,
    meaning: &'static str,
    fix: &'static str,
) -> Variant {
    Variant { name, meaning, fix, stage, forms }
}

/// Every variant, in the order in which a diagnosis tries them.
#[rustfmt::skip]
pub static VARIANTS: &[Variant] = &[
    row("maximize", Shape, |m, _| edit(m, maximize),
        "it climbs the gradient", "negate the gradient or the update"),
    row("eps-inside-sqrt", Shape, |m, _| edit(m, eps_inside_sqrt),
        "eps stands under the root", "add eps after taking the root"),
    row("eps-before-correction", Shape, |m, _| edit(m, eps_before_correction),
        "eps is added before the root is bias-corrected", "correct v first, then add eps"),
    row("no-bias-correction", Shape, |m, _| uncorrected(m),
        "a running mean is not bias-corrected", "divide each mean by 1 - beta^t"),
    row("bias-off-by-one", Shape, |m, _| counted(m, |t| t + 1),
        "the bias correction uses t + 1", "count the first step as t = 1"),
    row("max-after-correction", Shape, |m, _| edit(m, max_after_correction),
        "AMSGrad's maximum is of the corrected v, as in optax", "take the maximum of v, then correct it"),
    row("first-step", Shape, |m, _| edit(m, plain_first_step),
        "the first step is treated as any other, with zero history", "start the buffer from the first gradient"),
    row("stale-momentum", Shape, |m, _| edit(m, stale_momentum),
        "it moves with the buffer from before this gradient", "update the buffer before the parameter"),
    row("modulus", Shape, |m, _| edit(m, modulus),
        "it moves by the buffer's modulus", "use the real part"),
    row("in-place-multiply", Shape, |m, _| edit(m, in_place_multiply),
        "the imaginary part is computed from the new real part", "keep the old real part until both are computed"),
    row("zero-gradient-skipped", Shape, |m, _| edit(m, |m| set(&mut m.skips_zeros)),
        "an element whose gradient is zero is left alone", "update every element at every step"),
    row("decay-after-update", Shape, |m, _| edit(m, decay_after_update),
        "the weights decay after the update", "decay them before it"),
    row("imaginary-dropped", Alias, |m, _| edit(m, |m| forget(m, ".im")),
        "the buffer's imaginary part is not kept", "store it, in a complex or a second real buffer"),
    row("dampened", Alias, |m, _| edit(m, dampened),
        "the gradient enters the buffer times 1 - |beta|", "add the gradient as it is"),
    row("decoupled-weight-decay", Alias, |m, _| renamed(m, "adam", "adamw"),
        "weight decay shrinks the parameters directly", "add it to the gradient, or declare `adamw`"),
    row("coupled-weight-decay", Alias, |m, _| renamed(m, "adamw", "adam"),
        "weight decay is added to the gradient", "shrink the parameters directly, or declare `adam`"),
    row("tail-skipped", Alias, |m, _| edit(m, |m| set(&mut m.skips_elements)),
        "some elements are never updated", "handle the elements after the last whole block, and check the length that is passed"),
    row("low-precision-state", Late, |m, _| low_precision(m),
        "its state is stored in 16 bits", "keep the state in f32"),
    row("overflow", Late, |m, _| overflow(m),
        "a squared gradient overflows f32, and that element stops moving", "clip the gradients, or scale the loss down"),
    row("state-not-kept", Late, |m, _| edit(m, |m| forget(m, "")),
        "every step starts from zero state", "write the new state back"),
    row("counter-from-zero", Late, |m, _| counted(m, |t| t - 1),
        "the bias correction uses t - 1, and divides by zero", "count the first step as t = 1"),
    row("counter-stops", Late, |m, _| Some([counted(m, |t| t.min(256))?, counted(m, |t| t.min(2048))?, counted(m, |_| 1)?].concat()),
        "the step count stops growing", "hold it in an integer, and store it back"),
    row("decay-without-lr", Late, |m, _| edit(m, decay_without_lr),
        "weight decay is not multiplied by the step size", "shrink by 1 - lr weight_decay"),
    row("betas-in-bf16", Late, |m, _| short_betas(m),
        "the decay rates are cut to bf16", "pass them as f32 or f64"),
    row("previous-point", Late, |m, _| edit(m, previous_point),
        "it adds beta (x - x_previous) and keeps no buffer", "keep a buffer, which rounds less and follows a schedule differently"),
    row("single-precision", Late, |m, _| edit(m, |m| set(&mut m.is_single)),
        "the parameters are f64, but the update is only as exact as f32", "keep the state and the coefficients in f64"),
    row("state-reset", Event, |m, step| lost(m, step, &[(Some(""), true), (Some(""), false)]),
        "the state is lost at one step, as when a checkpoint is loaded", "save and restore every buffer"),
    row("imaginary-reset", Event, |m, step| lost(m, step, &[(Some(".im"), false)]).filter(|_| m.complex_buffer().is_some()),
        "the buffer loses its imaginary part at one step, as when a checkpoint is loaded",
        "store it as two real buffers, since PyTorch's load_state_dict casts state to the parameter's type"),
    row("counter-reset", Event, |m, step| lost(m, step, &[(None, true)]),
        "the step count starts again at one step, as when a checkpoint is loaded", "save and restore the count"),
];
