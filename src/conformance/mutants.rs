//! Deliberately wrong kernels that the checks must reject, and harmless rewrites that they must
//! pass. Each wrong one is a kind of fault that has been reported in a public optimizer.

use crate::error::{Error, Result};
use crate::program::Method;
use crate::rules::Spec;

/// Computes a kernel's coefficients for a step.
pub type Host = fn(&Spec, u64) -> Vec<f64>;

/// What a mutant changes.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// What one element computes.
    Arithmetic,
    /// Only the precision, so that over the reals it may be right.
    Rounding,
    /// Which elements are computed.
    Indexing,
    /// The coefficients that the host sends; the shader is right.
    Coefficients(Host),
    /// Only the order of evaluation. This one must pass.
    Harmless,
}

/// An edited copy of one of the kernels in `shaders/`.
#[derive(Clone, Copy, Debug)]
pub struct Mutant {
    /// The rule that it claims to be.
    pub rule: &'static str,
    /// What was done to it.
    pub name: &'static str,
    /// The kind of change.
    pub change: Change,
    edits: Edits,
}

type Edits = &'static [(&'static str, &'static str)];

impl Mutant {
    /// The edited source of `method`'s kernel.
    ///
    /// # Errors
    /// [`Error::Undecided`] if the kernel no longer holds the text that an edit replaces.
    pub fn wgsl(&self, method: &Method) -> Result<String> {
        self.edits.iter().try_fold(method.wgsl().into_owned(), |source, (old, new)| {
            match source.matches(old).count() {
                1 => Ok(source.replace(old, new)),
                count => Err(Error::Undecided(format!(
                    "the kernel has `{old}` {count} times, not once; update the mutant `{}`",
                    self.name
                ))),
            }
        })
    }

    /// What computes its coefficients.
    pub fn host(&self) -> Host {
        match self.change {
            Change::Coefficients(host) => host,
            _ => Spec::coefficients,
        }
    }

    /// Whether the checks must pass it.
    pub fn is_harmless(&self) -> bool {
        matches!(self.change, Change::Harmless)
    }
}

const fn arithmetic(rule: &'static str, name: &'static str, edits: Edits) -> Mutant {
    Mutant { rule, name, change: Change::Arithmetic, edits }
}

const fn rounding(rule: &'static str, name: &'static str, edits: Edits) -> Mutant {
    Mutant { rule, name, change: Change::Rounding, edits }
}

const fn indexing(rule: &'static str, name: &'static str, edits: Edits) -> Mutant {
    Mutant { rule, name, change: Change::Indexing, edits }
}

const fn host(rule: &'static str, name: &'static str, host: Host) -> Mutant {
    Mutant { rule, name, change: Change::Coefficients(host), edits: &[] }
}

const fn harmless(rule: &'static str, name: &'static str, edits: Edits) -> Mutant {
    Mutant { rule, name, change: Change::Harmless, edits }
}

const REAL: &str = "momentum";
const COMPLEX: &str = "complex-momentum";
const ADAM: &str = "complex-adam";
const DENOMINATOR: &str = "sqrt(square) * block.root_scale + block.eps";
const BOUNDS: &str = "if i >= block.len {";

/// Every mutant.
#[rustfmt::skip]
pub static MUTANTS: &[Mutant] = &[
    arithmetic(REAL, "negative-momentum-ignored", &[("block.momentum *", "max(block.momentum, 0.0) *")]),
    arithmetic(REAL, "momentum-sign-lost", &[("block.momentum *", "abs(block.momentum) *")]),
    arithmetic(REAL, "ascent", &[("= x - (", "= x + (")]),
    arithmetic(REAL, "state-not-kept", &[("m[i] = buffer;", "")]),
    arithmetic(REAL, "weight-decay-dropped", &[(" + block.weight_decay * x", "")]),
    arithmetic(REAL, "weight-decay-decoupled", &[
        (" + block.weight_decay * x", ""),
        ("= x - (", "= x - block.buffer_step * block.weight_decay * x - ("),
    ]),
    arithmetic(REAL, "gradient-overwritten", &[
        ("read> grads", "read_write> grads"),
        ("m[i] = buffer;", "m[i] = buffer; grads[i] = gradient;"),
    ]),
    arithmetic(REAL, "fields-swapped", &[(
        "buffer_step: f32,\n    gradient_step: f32,",
        "gradient_step: f32,\n    buffer_step: f32,",
    )]),
    indexing(REAL, "last-element-skipped", &[(BOUNDS, "if i + 1u >= block.len {")]),
    indexing(REAL, "one-past-the-end", &[(BOUNDS, "if i > block.len {")]),
    indexing(REAL, "zero-gradient-skipped", &[(BOUNDS, "if i >= block.len || grads[i] == 0.0 {")]),
    host(REAL, "first-step-dampened", |spec, step| spec.coefficients(step.max(2))),
    harmless(REAL, "distributed", &[(
        "x - (block.buffer_step * buffer + block.gradient_step * gradient)",
        "x - block.buffer_step * block.momentum * old
            - (block.buffer_step * block.gradient_weight + block.gradient_step) * gradient",
    ), ("let x = params[i];", "let x = params[i]; let old = m[i];")]),
    harmless(REAL, "fused", &[(
        "block.momentum * m[i] + block.gradient_weight * gradient",
        "fma(m[i], block.momentum, gradient * block.gradient_weight)",
    )]),

    arithmetic(COMPLEX, "imaginary-dropped", &[("m_im[i] = im;", "m_im[i] = 0.0;")]),
    arithmetic(COMPLEX, "product-sign", &[("- block.momentum_im * old_im", "+ block.momentum_im * old_im")]),
    arithmetic(COMPLEX, "in-place-multiply", &[("block.momentum_im * old_re", "block.momentum_im * re")]),
    arithmetic(COMPLEX, "step-conjugated", &[("- block.step_size_im", "+ block.step_size_im")]),
    arithmetic(COMPLEX, "step-real-only", &[(" - block.step_size_im * im", "")]),
    arithmetic(COMPLEX, "stale-momentum", &[("_re * re - block.step_size_im * im", "_re * old_re - block.step_size_im * old_im")]),
    indexing(COMPLEX, "no-bounds-check", &[(BOUNDS, "if false {")]),
    indexing(COMPLEX, "tail-skipped", &[(BOUNDS, "if i >= (block.len & ~3u) {")]),
    indexing(COMPLEX, "neighbours-gradient", &[("grads[i];", "grads[i ^ 1u];")]),
    indexing(COMPLEX, "rows-ignored", &[("id.y * groups.x * 256u + id.x", "id.x")]),
    harmless(COMPLEX, "gradient-first", &[(
        "block.momentum_re * old_re - block.momentum_im * old_im - gradient",
        "(block.momentum_re * old_re - gradient) - old_im * block.momentum_im",
    )]),
    harmless(COMPLEX, "parameter-first", &[("params[i] +=", "params[i] = params[i] +")]),

    arithmetic(ADAM, "no-bias-correction", &[(" * block.root_scale", "")]),
    arithmetic(ADAM, "eps-before-correction", &[(DENOMINATOR, "(sqrt(square) + block.eps) * block.root_scale")]),
    arithmetic(ADAM, "eps-inside-sqrt", &[(DENOMINATOR, "sqrt(square * block.root_scale * block.root_scale + block.eps)")]),
    arithmetic(ADAM, "eps-dropped", &[(" + block.eps", "")]),
    arithmetic(ADAM, "stale-momentum", &[("block.step_size * re", "block.step_size * old_re")]),
    arithmetic(ADAM, "root-of-the-momentum", &[("sqrt(square)", "sqrt(abs(re))")]),
    arithmetic(ADAM, "modulus-for-real-part", &[("block.step_size * re", "block.step_size * sqrt(re * re + im * im)")]),
    rounding(ADAM, "complement-formed-in-f32", &[("block.square_weight *", "(1.0 - block.decay) *")]),
    arithmetic(ADAM, "step-size-off-by-0.001%", &[("block.step_size * re", "1.00001 * block.step_size * re")]),
    rounding(ADAM, "variance-in-bf16", &[("v[i] = square;", "v[i] = bitcast<f32>(bitcast<u32>(square) & 0xffff0000u);")]),
    host(ADAM, "counter-from-zero", |spec, step| spec.coefficients(step - 1)),
    host(ADAM, "counter-per-tensor", |spec, step| spec.coefficients(2 * step - 1)),
    host(ADAM, "counter-stops-at-2^8", |spec, step| spec.coefficients(step.min(1 << 8))),
    host(ADAM, "counter-stops-at-2^24", |spec, step| spec.coefficients(step.min(1 << 24))),
    host(ADAM, "counter-wraps-at-2^32", |spec, step| spec.coefficients((step % (1 << 32)).max(1))),
    host(ADAM, "coefficients-in-bf16", |spec, step| {
        let cut = |c: f64| f64::from(f32::from_bits((c as f32).to_bits() & 0xffff_0000));
        spec.coefficients(step).into_iter().map(cut).collect()
    }),
    harmless(ADAM, "square-first", &[("* gradient * gradient", "* (gradient * gradient)")]),
    harmless(ADAM, "reciprocal", &[("block.step_size * re / (", "re * block.step_size * (1.0 / ("), ("+ block.eps)", "+ block.eps))")]),
    harmless(ADAM, "step-size-divided-first", &[("block.step_size * re / (", "re * (block.step_size / ("), ("+ block.eps)", "+ block.eps))")]),
];
